package lsp

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/tools/diagnostic"
	"github.com/troupe-agent/troupe/messages/clip"
	"github.com/troupe-agent/troupe/sandbox"
	"github.com/troupe-agent/troupe/supervisor"
)

// parsePython prints the syntax error of its input, and runs none of it.
const parsePython = `import ast, json, sys
try:
    ast.parse(sys.stdin.buffer.read().decode())
except SyntaxError as e:
    json.dump([{"Line": e.lineno, "Column": e.offset, "Message": e.msg}], sys.stdout)
`

// askPython stands in for a server that most projects lack: their own Python knows their syntax.
// It finds nothing if there is none, or it fails.
func (c *checker) askPython(ctx context.Context, root *os.Root, before map[string]string) ([]diagnostic.Error, error) {
	python := checker{Session: c.Session, language: language{commands: [][]string{{"python3", "-I", "-S", "-c", parsePython}}}}
	argv := python.command(root)
	if argv == nil || python.ruledOut(argv) {
		return nil, errAbsent
	}
	texts, err := supervisor.Insist(ctx, c.workspace, &mail.ReadTexts{Paths: slices.Sorted(maps.Keys(before))})
	if err != nil {
		return nil, err
	}
	jail, err := c.Host.OpenJail(ctx, python.policy(argv[0]), nil)
	if err != nil {
		return nil, errAbsent
	}
	defer jail.Close()
	parse := func(text string) (found []diagnostic.Error) {
		var out clip.TailWriter
		code, err := sandbox.Run(ctx, jail, sandbox.Command{Argv: argv}, strings.NewReader(text), &out, nil)
		if err != nil || code != 0 || json.Unmarshal(out, &found) != nil {
			return nil
		}
		return found
	}
	var found []diagnostic.Error
	for path, text := range texts {
		found = append(found, diagnostic.SyntaxBy(parse, path, before[path], text)...)
	}
	return found, nil
}
