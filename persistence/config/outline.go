package config

import (
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// statement is a [header] or a key = value, and where it is in the text.
type statement struct {
	path []string // the whole key
	// scope is how many parts of path come from the header or inline table around it.
	scope             int
	header, array     bool
	start, value, end int // a header has only start
	inline            bool
	members           []statement // of an inline table
}

// outline lists the statements of a text that is known to parse.
func outline(text string) (statements []statement) {
	var parser unstable.Parser
	parser.Reset([]byte(text))
	var section []string
	for parser.NextExpression() {
		expr := parser.Expression()
		if expr.Kind == unstable.KeyValue {
			statements = append(statements, assignment(text, expr, section))
			continue
		}
		var keyEnd int
		section, keyEnd = keyOf(expr)
		statements = append(statements, statement{
			path: section, header: true, array: expr.Kind == unstable.ArrayTable,
			start: lineStart(text, keyEnd), end: len(text) - len(strings.TrimLeft(strings.TrimLeft(text[keyEnd:], blanks), "]")),
		})
	}
	return statements
}

func assignment(text string, expr *unstable.Node, scope []string) statement {
	key, keyEnd := keyOf(expr)
	s := statement{
		path: slices.Concat(scope, key), scope: len(scope), inline: expr.Value().Kind == unstable.InlineTable,
		start: int(expr.Raw.Offset), end: int(expr.Raw.Offset + expr.Raw.Length),
		value: len(text) - len(strings.TrimLeft(text[keyEnd:], blanks+"=")),
	}
	for members := expr.Value().Children(); s.inline && members.Next(); {
		s.members = append(s.members, assignment(text, members.Node(), s.path))
	}
	return s
}

func keyOf(expr *unstable.Node) (key []string, end int) {
	for parts := expr.Key(); parts.Next(); {
		key, end = append(key, string(parts.Node().Data)), int(parts.Node().Raw.Offset+parts.Node().Raw.Length)
	}
	return key, end
}

const blanks = " \t"

func lineStart(text string, at int) int { return strings.LastIndexByte(text[:at], '\n') + 1 }

// lineEnd is the offset just past the line that holds at.
func lineEnd(text string, at int) int {
	if i := strings.IndexByte(text[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(text)
}

// commaAfter finds the comma that follows a member of an inline table.
func commaAfter(text string, at int) (int, bool) {
	for {
		at = len(text) - len(strings.TrimLeft(text[at:], blanks+"\r\n"))
		if text[at] != '#' {
			return at, text[at] == ','
		}
		at = lineEnd(text, at)
	}
}

// shared counts the leading parts that two keys have in common.
func shared(a, b []string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

func under(path, prefix []string) bool { return shared(path, prefix) == len(prefix) }

func dotted(path []string) (key string) {
	for _, name := range path {
		key = join(key, name)
	}
	return key
}
