package tasklist

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/troupe-agent/troupe/messages/lazy"
)

type kind int

const (
	blank kind = iota
	plain
	bullet
	numbered
	checkbox
	heading
	code
	// unseen is a comment, a rule or front matter.
	unseen
)

// line is one line of a list.
type line struct {
	kind           kind
	number, indent int
	// raw is the line as it is, and text what follows its indent and its marker.
	raw, text string
	ticked    bool
	// level is a heading's.
	level int
}

func (l line) marked() bool { return l.kind == bullet || l.kind == numbered || l.kind == checkbox }

const tabWidth = 4

var (
	marker = lazy.Regexp(`^(?:([-*+–—])(?:[\pZ\t]+|$)|([•◦▪‣·])[\pZ\t]*|\(?\d{1,4}(?:\.\d{1,3})*[.)](?:[\pZ\t]+|$))`)
	// box does not match a link, such as [x](URL).
	box     = lazy.Regexp(`^[-*+]?(?:\[[\pZ\t]*([xXхХ×✓✔~/-]?)\x{FE0F}?[\pZ\t]*\]|[☐⬜]|([☑☒✅✓✔]))\x{FE0F}?(?:[\pZ\t]+|$|([^(\[]))`)
	struck  = lazy.Regexp(`^~~[^~]+~~$`)
	rule    = lazy.Regexp(`^(?:(?:[-*_] *){3,}|=+)$`)
	yamlKey = lazy.Regexp(`^[\w-]+:(\s|$)`)
)

// scan says what each line is.
func scan(source string) ([]line, error) {
	var lines []line
	for i, raw := range strings.Split(source, "\n") {
		lines = append(lines, newLine(i+1, raw))
	}
	hideFrontMatter(lines)
	if err := markBlocks(lines); err != nil {
		return nil, err
	}
	for i := range lines {
		switch l := &lines[i]; {
		case l.kind != plain:
		case rule().MatchString(l.text):
			l.kind = unseen
			if i > 0 && lines[i-1].kind == plain && lines[i-1].indent == 0 && (i == 1 || lines[i-2].kind != plain) {
				lines[i-1].kind, lines[i-1].level = heading, 1+strings.Count(l.text[:1], "-")
			}
		default:
			l.readMarker()
		}
	}
	return lines, nil
}

func isSpace(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }

func newLine(number int, raw string) line {
	l := line{number: number, raw: strings.TrimRightFunc(raw, isSpace), text: strings.TrimFunc(raw, isSpace)}
	if l.text == "" {
		return l
	}
	l.kind = plain
	for _, r := range l.raw[:len(l.raw)-len(l.text)] {
		if r == '\t' {
			l.indent += tabWidth - l.indent%tabWidth
		} else if unicode.IsSpace(r) {
			l.indent++
		}
	}
	return l
}

func (l *line) readMarker() {
	if match := marker().FindStringSubmatch(l.text); match != nil {
		l.kind, l.text = numbered, l.text[len(match[0]):]
		if match[1]+match[2] != "" {
			l.kind = bullet
		}
	}
	if match := box().FindStringSubmatch(l.text); match != nil {
		l.kind, l.text = checkbox, match[3]+l.text[len(match[0]):]
		l.ticked = match[1]+match[2] != "" && match[1] != "/" // which editors use for work in progress
	}
	l.ticked = l.ticked || struck().MatchString(l.text)
}

func hideFrontMatter(lines []line) {
	if len(lines) < 3 || lines[0].text != "---" || !yamlKey().MatchString(lines[1].text) {
		return
	}
	end := slices.IndexFunc(lines[1:], func(l line) bool { return l.text == "---" })
	for i := range lines[:end+2] {
		lines[i].kind = unseen
	}
}

// markBlocks finds the headings, fenced code and comments. The parser is shown no indentation and finds no lists:
// by Markdown's rules, a list that is indented a little too much is code, and too little is not nested.
func markBlocks(lines []line) error {
	var source []byte
	var starts []int
	for _, l := range lines {
		starts = append(starts, len(source))
		if l.kind != unseen {
			source = append(source, l.text...)
		}
		source = append(source, '\n')
	}
	lineAt := func(offset int) int {
		next, _ := slices.BinarySearch(starts, offset+1)
		return next - 1
	}
	source = append(source, "\n# end\n"...) // which only a block that is never closed can take in
	blocks := parser.NewParser(parser.WithBlockParsers(
		util.Prioritized(parser.NewATXHeadingParser(), 1), util.Prioritized(parser.NewFencedCodeBlockParser(), 2),
		util.Prioritized(commentParser{parser.NewHTMLBlockParser()}, 3), util.Prioritized(parser.NewParagraphParser(), 4),
	)).Parse(text.NewReader(source))
	if last := blocks.LastChild(); last.Kind() != ast.KindHeading {
		at := lineAt(last.Pos())
		return fmt.Errorf("line %d opens a block with %.4q that is never closed, and would hide the tasks below it; close it", at+1, lines[at].text)
	}
	for block := blocks.FirstChild(); block != blocks.LastChild(); block = block.NextSibling() {
		first := lineAt(block.Pos())
		switch block := block.(type) {
		case *ast.Heading:
			lines[first].kind, lines[first].level, lines[first].text = heading, block.Level, string(block.Lines().Value(source))
		case *ast.FencedCodeBlock:
			mark(lines[first:first+block.Lines().Len()+2], code)
		case *ast.HTMLBlock:
			last := max(first, lineAt(block.ClosureLine.Start))
			mark(lines[first:last+1], unseen)
		}
	}
	return nil
}

// commentParser opens no HTML block but a comment, as a task may well start with a tag.
type commentParser struct{ parser.BlockParser }

func (c commentParser) Open(parent ast.Node, reader text.Reader, context parser.Context) (ast.Node, parser.State) {
	next, _ := reader.PeekLine()
	_, after, _ := strings.Cut(string(next), "-->")
	if !strings.HasPrefix(string(next), "<!--") || strings.TrimSpace(after) != "" {
		return nil, parser.NoChildren
	}
	return c.BlockParser.Open(parent, reader, context)
}

func mark(lines []line, as kind) {
	for i := range lines {
		lines[i].kind = as
	}
}
