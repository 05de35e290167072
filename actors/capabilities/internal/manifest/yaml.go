package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/troupe-agent/troupe/actors/internal/value"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/spelling"
)

// Fault is the first thing wrong with a manifest.
type Fault struct {
	Line        int
	Field, Text string
}

func (f *Fault) Error() string {
	if f.Field == "" {
		return fmt.Sprintf("line %d: %s", f.Line, f.Text)
	}
	return fmt.Sprintf("line %d: %s: %s", f.Line, f.Field, f.Text)
}

// field is a place in the document, which may be absent. Reading one that is
// wrong keeps the first fault and yields a zero value, so readers need no error checks.
type field struct {
	node   *yaml.Node
	parent *field
	key    string
	line   int
	fault  *error
}

func parseYAML(text []byte) (*field, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var first yaml.Node
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return nil, &Fault{Line: 1, Text: "the manifest is empty"}
	} else if err != nil {
		return nil, syntaxFault(text, err)
	}
	for {
		var next yaml.Node
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, syntaxFault(text, err)
		} else if body := next.Content[0]; body.Tag != "!!null" || body.Value != "" {
			return nil, &Fault{Line: next.Line, Text: "a second document starts here; a manifest is one document"}
		}
	}
	root := &field{node: first.Content[0], line: first.Content[0].Line, fault: new(error)}
	root.vet(1)
	return root, *root.fault
}

// vet refuses, anywhere in the document, the parts of YAML that a manifest may not use.
func (f *field) vet(depth int) {
	switch node := f.node; {
	case node.Kind == yaml.AliasNode:
		f.fail("aliases are not allowed; write the value out")
	case !slices.Contains([]string{"!!map", "!!seq", "!!str", "!!int", "!!float", "!!bool", "!!null", "!!timestamp"}, node.ShortTag()):
		f.fail("the tag %s is not allowed", messages.Headline(node.Tag, 40))
	case node.Kind == yaml.ScalarNode:
	case depth > value.MaxDepth:
		f.fail("it is nested past the limit of %d levels", value.MaxDepth)
	case node.Kind == yaml.SequenceNode:
		for _, item := range f.items() {
			item.vet(depth + 1)
		}
	default:
		seen := map[string]int{}
		for i := 0; i < len(node.Content); i += 2 {
			key, child := node.Content[i], f.entry(i)
			if key.Kind == yaml.MappingNode {
				f.fail("put quotes around a value that starts with {{")
			} else if key.Kind != yaml.ScalarNode || key.Tag == "!!merge" {
				child.fail("a key must be plain text: aliases and merges are not allowed")
			} else if key.Style == 0 && strings.Trim(key.Value, string(noBreakSpace)) != key.Value {
				child.fail(noBreakAdvice)
			} else if line, repeated := seen[key.Value]; repeated {
				child.fail("this key is a duplicate of the one on line %d", line)
			}
			seen[key.Value] = key.Line
			child.vet(depth + 1)
		}
	}
}

func (f *field) fail(format string, args ...any) {
	if *f.fault != nil {
		return
	}
	var keys []string
	for at := f; at.parent != nil; at = at.parent {
		keys = append(keys, messages.Headline(at.key, 70))
	}
	slices.Reverse(keys)
	*f.fault = &Fault{Line: f.line, Field: messages.Headline(strings.Join(keys, "."), 300), Text: fmt.Sprintf(format, args...)}
}

func (f *field) given() bool { return f.node != nil && f.node.ShortTag() != "!!null" }

func (f *field) required() *field {
	if !f.given() {
		f.fail("it is required")
	}
	return f
}

func (f *field) is(kind yaml.Kind, what string) bool {
	if f.given() && f.node.Kind != kind {
		f.fail("it must be %s", what)
	}
	return f.given() && f.node.Kind == kind
}

func (f *field) entry(i int) *field {
	key := f.node.Content[i]
	return &field{node: f.node.Content[i+1], parent: f, key: key.Value, line: key.Line, fault: f.fault}
}

// entries visits a mapping in the order that it was written.
func (f *field) entries() iter.Seq[*field] {
	return func(yield func(*field) bool) {
		for i := 0; f.is(yaml.MappingNode, "a mapping") && i < len(f.node.Content) && *f.fault == nil && yield(f.entry(i)); i += 2 {
		}
	}
}

func (f *field) items() (items []*field) {
	if f.is(yaml.SequenceNode, "a list") {
		for i, item := range f.node.Content {
			items = append(items, &field{node: item, parent: f, key: strconv.Itoa(i), line: item.Line, fault: f.fault})
		}
	}
	return items
}

func (f *field) get(key string) *field {
	for i := 0; f.is(yaml.MappingNode, "a mapping") && i < len(f.node.Content); i += 2 {
		if f.node.Content[i].Value == key {
			return f.entry(i)
		}
	}
	return &field{parent: f, key: key, line: f.line, fault: f.fault}
}

// at follows keys and indexes.
func (f *field) at(path []string) *field {
	for _, key := range path {
		if index, err := strconv.Atoi(key); err == nil && f.given() && f.node.Kind == yaml.SequenceNode {
			f = f.items()[index]
		} else {
			f = f.get(key)
		}
	}
	return f
}

// only refuses a mapping's unknown keys.
func (f *field) only(known ...string) *field {
	for child := range f.entries() {
		if slices.Contains(known, child.key) {
			continue
		}
		advice := "the fields here are " + strings.Join(known, ", ")
		if meant := spelling.Nearest(child.key, known, 2); meant != "" {
			advice = "did you mean " + meant + "?"
		}
		child.fail("unknown field; %s", advice)
	}
	return f
}

func (f *field) text() string {
	if f.is(yaml.ScalarNode, "text") {
		return strings.TrimSpace(f.node.Value)
	}
	return ""
}

func (f *field) flag() (set bool) {
	if f.given() && f.node.Decode(&set) != nil {
		f.fail("it must be true or false")
	}
	return set
}

func (f *field) duration(otherwise, limit time.Duration) time.Duration {
	if !f.given() {
		return otherwise
	}
	duration, err := time.ParseDuration(f.text())
	if err != nil || duration <= 0 || duration > limit {
		f.fail("it must be a duration such as 500ms or 10s, of at most %s", limit)
	}
	return duration
}

// value converts to JSON, with each string made into what text returns.
func (f *field) value(text func(*field) any) any {
	if !f.given() {
		return nil
	}
	switch f.node.Kind {
	case yaml.MappingNode:
		fields := map[string]any{}
		for child := range f.entries() {
			fields[child.key] = child.value(text)
		}
		return fields
	case yaml.SequenceNode:
		items := []any{}
		for _, item := range f.items() {
			items = append(items, item.value(text))
		}
		return items
	}
	switch f.node.ShortTag() {
	case "!!bool":
		return f.flag()
	case "!!int", "!!float":
		return f.number()
	}
	return text(f)
}

// number keeps the digits as written.
func (f *field) number() json.Number {
	written := strings.TrimPrefix(strings.ReplaceAll(f.node.Value, "_", ""), "+")
	digits := strings.TrimPrefix(written, "-")
	if strings.HasPrefix(digits, ".") {
		written = strings.Replace(written, ".", "0.", 1)
	}
	written = strings.TrimSuffix(written, ".")
	if decoded, _ := value.Decode([]byte(written)); decoded == json.Number(written) {
		return json.Number(written)
	}
	if based, ok := new(big.Int).SetString(written, 0); ok && strings.ContainsAny(digits, "xXoObB") {
		return json.Number(based.String())
	}
	f.fail("%s is not a JSON number; put it in quotes if it is text, or drop its leading zeros", messages.Headline(f.node.Value, 40))
	return "0"
}
