package project

import (
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// sectionCommand returns the script in the section of a Markdown document with a
// title, given in lower case. Code blocks are the surest sign of one, then inline code, then a line that is no sentence.
func sectionCommand(markdown, title string) string {
	var blocks, listed, mentioned, bare []string
	source, hasBlock := []byte(flattened(markdown)), false
	for _, n := range sectionBlocks(source, title) {
		lines := string(n.Lines().Value(source))
		if n.Kind() == ast.KindFencedCodeBlock || n.Kind() == ast.KindCodeBlock {
			if script := withoutPrompts(lines); script != "" && (len(blocks) == 0 || !isIllustration(n, source)) {
				blocks = append(blocks, script)
			}
			hasBlock = true
			continue
		}
		prose := !isCommand(strings.TrimSpace(lines))
		for line := range strings.Lines(lines) {
			line = strings.TrimSpace(line)
			parts := strings.Split(line, "`")
			switch {
			case len(parts) > 2 && len(strings.Split(strings.Trim(line, "`."), "`")) == 1:
				listed = append(listed, strings.Trim(strings.TrimSuffix(line, "."), "`"))
			case len(parts) > 2:
				for i := 1; i < len(parts)-1; i += 2 {
					mentioned = append(mentioned, parts[i])
				}
			case !prose && isCommand(line):
				bare = append(bare, line)
			}
		}
	}
	if hasBlock {
		return strings.Join(blocks, "\n")
	}
	if len(listed) == 0 && len(mentioned) > 0 { // in a sentence, one word is more often a name than a command
		listed = mentioned[max(slices.IndexFunc(mentioned, func(code string) bool { return strings.Contains(code, " ") }), 0):][:1]
	}
	if len(listed) == 0 {
		listed = bare
	}
	return withoutPrompts(strings.Join(listed, "\n"))
}

// isIllustration says whether a code block is in another language than the shell's, or is introduced as output.
func isIllustration(block ast.Node, source []byte) bool {
	if fenced, ok := block.(*ast.FencedCodeBlock); ok && fenced.Info != nil {
		return !slices.Contains([]string{"sh", "bash", "zsh", "shell", "console", "shell-session"}, strings.ToLower(string(fenced.Language(source))))
	}
	before := block.PreviousSibling()
	if before == nil || before.Kind() != ast.KindParagraph {
		return false
	}
	lead := strings.TrimRight(strings.ToLower(string(before.Lines().Value(source))), ":.* \n")
	return slices.ContainsFunc([]string{"output", "print", "prints", "see"}, func(word string) bool { return strings.HasSuffix(lead, word) })
}

// flattened drops what is slow to parse and means nothing: absurdly deep quotes or lists, and long runs of blank lines.
func flattened(markdown string) string {
	const maxPrefix, maxBlanks = 60, 2
	var b strings.Builder
	blanks := 0
	for line := range strings.Lines(markdown) {
		if blanks++; strings.TrimSpace(line) != "" {
			blanks = 0
		}
		if blanks <= maxBlanks && len(line)-len(strings.TrimLeft(line, " \t>-+*.)0123456789")) <= maxPrefix {
			b.WriteString(line)
		}
	}
	return b.String()
}

// sectionBlocks returns the paragraphs and code blocks under the heading, up to the next heading that is not below it.
func sectionBlocks(source []byte, title string) []ast.Node {
	blocksOnly := parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...))
	var section []ast.Node
	level := 0
	_ = ast.Walk(blocksOnly.Parse(text.NewReader(source)), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		switch heading, isHeading := n.(*ast.Heading); {
		case !entering:
		case isHeading && level >= heading.Level:
			return ast.WalkStop, nil
		case isHeading && level == 0:
			words := strings.FieldsFunc(strings.ToLower(string(n.Lines().Value(source))), func(r rune) bool { return !unicode.IsLetter(r) })
			if strings.TrimSuffix(strings.Join(words, " "), "s") == title {
				level = heading.Level
			}
		case level > 0 && slices.Contains([]ast.NodeKind{ast.KindParagraph, ast.KindTextBlock, ast.KindCodeBlock, ast.KindFencedCodeBlock}, n.Kind()):
			section = append(section, n)
		}
		return ast.WalkContinue, nil
	})
	return section
}

// isCommand tells a bare command from prose, which starts with a capital or ends as a sentence does.
func isCommand(line string) bool {
	first, _, _ := strings.Cut(line, " ")
	if first == "" || slices.Contains([]string{"none", "n/a", "tbd", "todo"}, line) {
		return false
	}
	if stem, ok := strings.CutSuffix(line, "."); strings.HasSuffix(line, ":") || ok && !strings.HasSuffix(stem, ".") && !strings.HasSuffix(stem, " ") {
		return false
	}
	return 'a' <= first[0] && first[0] <= 'z' || strings.ContainsRune("./$", rune(first[0])) || strings.Contains(first, "=")
}

// withoutPrompts cleans a script. Where some lines start with "$ ", the others are their output.
func withoutPrompts(script string) string {
	script = strings.ReplaceAll(script, "\u00a0", " ")
	lines := strings.Split(script, "\n")
	prompted := func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "$ ") }
	session, continued := slices.ContainsFunc(lines, prompted), false
	var kept []string
	for _, line := range lines {
		switch line = strings.TrimRight(line, " \t"); {
		case prompted(line):
			line = strings.TrimSpace(line)[2:]
		case !continued && (session || len(kept) == 0 && strings.HasPrefix(strings.TrimSpace(line)+"#", "#")):
			continue
		}
		kept, continued = append(kept, line), strings.HasSuffix(line, `\`)
	}
	return strings.TrimSpace(strings.Join(kept, "\n"))
}

// argv splits a plain command into words, and hands anything else to a shell.
func (s survey) argv(script string) []string {
	words := strings.Fields(script)
	builtIn := slices.Contains([]string{".", "cd", "source", "export", "exec", "exit", "set", "time", "command"}, words[0])
	if !builtIn && !strings.Contains(words[0], "=") && !strings.ContainsAny(script, "\n|&;<>()$`\\\"'*?[#~!") {
		return words
	}
	shell := "sh"
	if slices.ContainsFunc(words, func(word string) bool { return word == "source" || word == "[[" || word == "pipefail" }) && s.onPath("bash") != "" {
		shell = "bash"
	}
	return []string{shell, "-ec", stoppingAtFailure(script)}
}

// stoppingAtFailure covers a gap in -e, which goes on to the next line when the left side of && fails.
func stoppingAtFailure(script string) string {
	lines := strings.Split(script, "\n")
	for i, line := range lines[:len(lines)-1] {
		words := strings.Fields(line)
		if !slices.Contains(words, "&&") || strings.Contains(script, "<<") {
			continue
		}
		conditional := slices.Contains([]string{"[", "[[", "test", "if", "elif", "while", "until", "for"}, words[0])
		unfinished := strings.ContainsAny(line[len(line)-1:], `\&|{(;`) || strings.Count(line, `"`)%2 == 1 || strings.Count(line, "'")%2 == 1
		if command, _, _ := strings.Cut(line, " #"); !conditional && !unfinished && strings.Count(command, `"`)%2+strings.Count(command, "'")%2 == 0 {
			lines[i] = command + " || exit" + line[len(command):]
		}
	}
	return strings.Join(lines, "\n")
}
