package diagnostic

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxNesting keeps the recursive parsers' stacks small.
const maxNesting = 500

// parser returns the errors of a text, without their Path.
type parser func(text string) []Error

// Syntax returns the syntax errors that an edit gave a file, if troupe has a parser for it. before is empty for a new one.
func Syntax(name, before, after string) []Error {
	return SyntaxBy(parserFor(name, strings.TrimPrefix(before, "\uFEFF"), strings.TrimPrefix(after, "\uFEFF")), name, before, after)
}

// SyntaxBy is Syntax with a given parser.
// A file that did not parse before may be in a dialect that the parser lacks, so only in Go is more said of it.
func SyntaxBy(parse parser, name, before, after string) (found []Error) {
	defer func() {
		if recover() != nil { // a parser's fault is not the edit's
			found = nil
		}
	}()
	before, after = strings.TrimPrefix(before, "\uFEFF"), strings.TrimPrefix(after, "\uFEFF")
	if parse == nil || !parsable(before) || !parsable(after) || strings.TrimSpace(after) == "" {
		return nil
	}
	now := stateOf(name, after, parse)
	if len(now.Errors) == 0 || addsTemplate(name, before, after) {
		return nil
	}
	if strings.TrimSpace(before) == "" {
		if inFolderOfSamples(name) {
			return nil
		}
		return now.Errors
	}
	was := stateOf(name, before, parse)
	switch {
	case len(was.Errors) == 0:
		return now.Errors
	case path.Ext(name) == ".go" && !inFolderOfSamples(name):
		return OnChangedLines(Introduced(was, now), was, now)
	}
	return nil
}

func stateOf(name, text string, parse parser) State {
	errors := parse(text)
	for i := range errors {
		errors[i].Path, errors[i].Syntax = name, true
	}
	return State{Texts: map[string]string{name: text}, Errors: errors}
}

func parserFor(name, before, after string) parser {
	switch strings.ToLower(path.Ext(name)) {
	case ".go":
		return parseGo
	case ".json", ".jsonc", ".webmanifest":
		return jsonParser(name, before, after)
	case ".toml":
		return parseTOML
	case ".yaml", ".yml":
		return parseYAML
	case ".xml", ".svg", ".xsd", ".xsl", ".xslt", ".csproj", ".props", ".xaml":
		return parseXML
	case ".sh", ".bash":
		if !strings.HasPrefix(after, "#!") || runByBash(after) {
			return parseShell
		}
	case "":
		if runByBash(after) {
			return parseShell
		}
	}
	return nil
}

// runByBash says whether a script's first line names bash, or a shell whose language bash reads.
func runByBash(text string) bool {
	first, _, _ := strings.Cut(text, "\n")
	command, found := strings.CutPrefix(first, "#!")
	return found && slices.ContainsFunc(strings.Fields(command), func(word string) bool {
		return slices.Contains([]string{"sh", "bash", "dash", "ash"}, path.Base(word))
	})
}

func parsable(text string) bool {
	if len(text) > MaxFileBytes || !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return false
	}
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth = max(depth-1, 0)
		}
		if depth > maxNesting {
			return false
		}
	}
	return true
}

// addsTemplate says whether a new line has a mark of Jinja, Helm, ERB or their like, which no parser here expands.
func addsTemplate(name, before, after string) bool {
	marks := []string{"{{", "{%", "<%"}
	switch path.Ext(name) {
	case ".go":
		marks = []string{"{{.", "{{ ", "{{-"}
	case ".json", ".toml":
		marks = append(marks, ": ${", "= ${")
	}
	old := map[string]bool{}
	for line := range strings.Lines(before) {
		old[line] = true
	}
	for line := range strings.Lines(after) {
		plain := strings.ReplaceAll(line, "${{", "") // an expression in a workflow is plain YAML
		if !old[line] && slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(plain, mark) }) {
			return true
		}
	}
	return false
}

// inFolderOfSamples says whether a file lies where broken and partial ones are kept on purpose.
func inFolderOfSamples(name string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(folder string) bool {
		return strings.Contains(folder, "{{") || slices.Contains([]string{"testdata", "fixtures", "__fixtures__", "templates"}, folder)
	})
}
