package notebook

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// draft is a cell of an edited text. Its number is that of the cell which it was, or 0.
type draft struct {
	number int
	kind   string
	lines  []string
}

func (d draft) source() string { return strings.TrimSuffix(strings.Join(d.lines, ""), "\n") }

// StartsWithHeading says whether a text is written as cells.
func StartsWithHeading(text string) bool { return strings.HasPrefix(text, shortestFence+" ") }

// Save returns the file for an edit of Sources. A cell keeps its outputs and metadata while it keeps its kind, and its text or its number.
func (n *Notebook) Save(text string) (saved string, renumbered bool, err error) {
	drafts, err := n.drafts(text)
	if err != nil {
		return "", false, err
	}
	renumbered = len(drafts) != len(n.cells)
	var cells []string
	origins := n.origins(drafts)
	for i, d := range drafts {
		if origin, was := origins[i]; was {
			cells = append(cells, n.withSource(origin, d.source()))
		} else {
			cells = append(cells, n.newCell(d.kind, d.source()))
		}
		renumbered = renumbered || d.number != i+1
	}
	return n.head + n.listOf(cells) + n.tail, renumbered, nil
}

// origins has the cell that each draft was, by the draft's index. Text counts before number, as a model that adds
// or deletes a cell often numbers the rest anew.
func (n *Notebook) origins(drafts []draft) map[int]cell {
	origins, used := map[int]cell{}, map[int]bool{}
	pair := func(i, at int) {
		_, paired := origins[i]
		if !paired && at >= 0 && at < len(n.cells) && !used[at] && n.cells[at].kind == drafts[i].kind {
			origins[i], used[at] = n.cells[at], true
		}
	}
	bySource := map[string][]int{}
	for at, c := range n.cells {
		bySource[c.source] = append(bySource[c.source], at)
	}
	for i, d := range drafts {
		if _, unchanged := slices.BinarySearch(bySource[d.source()], d.number-1); unchanged {
			pair(i, d.number-1)
		}
	}
	delete(bySource, "")
	for i, d := range drafts {
		same := bySource[d.source()]
		for j := 0; j < len(same) && origins[i].raw == ""; j++ {
			pair(i, same[j])
		}
	}
	for i, d := range drafts {
		pair(i, d.number-1)
	}
	return origins
}

func (n *Notebook) drafts(text string) (drafts []draft, err error) {
	for line := range strings.Lines(text) {
		title, isHeading := strings.CutPrefix(line, n.fence)
		switch {
		case isHeading:
			d, ok := parseHeading(title)
			if !ok {
				return nil, fmt.Errorf("%.60q is not a cell's heading, such as %q; outputs cannot be written", strings.TrimSpace(line), strings.TrimSpace(n.heading("cell: code")))
			}
			drafts = append(drafts, d)
		case strings.Contains(line, n.fence+" cell"):
			return nil, fmt.Errorf("a cell's heading must start its line, and would not in %.100q", line)
		case len(drafts) > 0:
			drafts[len(drafts)-1].lines = append(drafts[len(drafts)-1].lines, line)
		case strings.TrimSpace(line) != "":
			return nil, fmt.Errorf("the notebook's text must start with a cell's heading, such as %q", strings.TrimSpace(n.heading("cell: code")))
		}
	}
	return drafts, nil
}

// parseHeading reads " cell 3: code >>>", in which the kind alone is needed.
func parseHeading(title string) (d draft, ok bool) {
	for word := range strings.FieldsFuncSeq(title, func(r rune) bool { return strings.ContainsRune(" :>\r\n", r) }) {
		number, err := strconv.Atoi(word)
		switch {
		case d.kind != "":
			return d, false
		case err == nil:
			d.number = number
		case isKind(word):
			d.kind = word
		case word != "cell" && word != "new":
			return d, false
		}
	}
	return d, d.kind != ""
}

func (n *Notebook) withSource(c cell, source string) string {
	if source == c.source {
		return c.raw
	}
	old := gjson.Get(c.raw, "source")
	var value any = source
	if old.IsArray() {
		value = linesOf(source)
	}
	return c.raw[:old.Index] + n.encode(value, 3) + c.raw[old.Index+len(old.Raw):]
}

func (n *Notebook) newCell(kind, source string) string {
	fields := map[string]any{"cell_type": kind, "metadata": struct{}{}, "source": linesOf(source)}
	if kind == "code" {
		fields["execution_count"], fields["outputs"] = nil, []any{}
	}
	if n.hasIDs {
		fields["id"] = strings.ToLower(rand.Text()[:8])
	}
	return n.encode(fields, 2)
}

func linesOf(source string) []string { return slices.AppendSeq([]string{}, strings.Lines(source)) }

// layout returns the file's line ending and one level of its indentation. A file on one line has neither.
func (n *Notebook) layout() (ending, indent string) {
	_, rest, _ := strings.Cut(n.head, "{")
	space, _, _ := strings.Cut(rest, `"`)
	_, indent, broken := strings.Cut(space, "\n")
	switch {
	case !broken:
		return "", ""
	case strings.Contains(space, "\r"):
		return "\r\n", strings.Trim(indent, "\r\n")
	}
	return "\n", strings.Trim(indent, "\n")
}

// encode writes a value as it would stand at some depth in the file.
func (n *Notebook) encode(value any, depth int) string {
	ending, indent := n.layout()
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(strings.Repeat(indent, depth), indent)
	if err := encoder.Encode(value); err != nil {
		panic(err) // it has only strings, lists and maps
	}
	return strings.ReplaceAll(strings.TrimSuffix(b.String(), "\n"), "\n", ending)
}

// listOf joins cells with the spacing that the file has between its own.
func (n *Notebook) listOf(cells []string) string {
	if len(cells) == 0 {
		return "[]"
	}
	ending, indent := n.layout()
	opening, closing := "["+ending+indent+indent, ending+indent+"]"
	if len(n.cells) > 0 {
		opening, _, _ = strings.Cut(n.list, "{")
		closing = n.list[strings.LastIndex(n.list, "}")+1:]
	}
	between := "," + opening[1:]
	if len(n.cells) > 1 {
		between, _, _ = strings.Cut(n.list[len(opening)+len(n.cells[0].raw):], "{")
	}
	return opening + strings.Join(cells, between) + closing
}
