package manifest

import (
	"bytes"
	"fmt"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// syntaxFault locates a parser's error, and names the causes that cannot be seen in an editor.
func syntaxFault(text []byte, err error) *Fault {
	const searchable = 1 << 20
	lines := bytes.SplitAfter(text, []byte("\n"))
	fault := &Fault{Line: 1, Text: strings.TrimPrefix(err.Error(), "yaml: ")}
	if _, unnumbered := fmt.Sscanf(fault.Text, "line %d:", &fault.Line); unnumbered == nil {
		_, fault.Text, _ = strings.Cut(fault.Text, ": ")
	}
	// The parser names the line on which the enclosing block starts, or none. The
	// fault is on the first line with which the text fails in the same way.
	if len(text) <= searchable && !strings.Contains(fault.Text, "end of stream") {
		if first := sort.Search(len(lines), func(last int) bool {
			again := yaml.Unmarshal(bytes.Join(lines[:last+1], nil), new(yaml.Node))
			return again != nil && again.Error() == err.Error()
		}); first < len(lines) {
			fault.Line = first + 1
		}
	}
	fault.Text = "it is not valid YAML: " + fault.Text
	for i := max(fault.Line-2, 0); i < min(fault.Line+1, len(lines)); i++ {
		if bytes.HasPrefix(bytes.TrimLeft(lines[i], " "), []byte("\t")) {
			return &Fault{Line: i + 1, Text: "it is indented with a tab, and YAML needs spaces"}
		}
		if bytes.ContainsRune(lines[i], noBreakSpace) {
			return &Fault{Line: i + 1, Text: noBreakAdvice}
		}
	}
	return fault
}

const (
	noBreakSpace  = '\u00a0'
	noBreakAdvice = "it has a no-break space, as text copied from a page may; type a plain space"
)
