// Package value owns JSON values as capabilities and schemas hold them: nil, bool, string, []any,
// map[string]any, and json.Number, so that every digit survives.
package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/textform"
	"github.com/troupe-agent/troupe/persistence/textfile"
)

// MaxDepth bounds the nesting of what a user writes, and maxReplyDepth that of what a peer sends.
const (
	MaxDepth      = 100
	maxReplyDepth = 500
)

// Text decodes a file as an editor saved it. The error names the line.
func Text(saved []byte) ([]byte, error) {
	if len(saved) > messages.MaxDocument {
		return nil, errors.New("it is over the limit of 8 MiB")
	}
	text := textfile.Decode(saved)
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRune(text[at:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return nil, fmt.Errorf("line %d is not UTF-8 text; save it as UTF-8", lineAt(text, int64(at)))
		}
		at += size
	}
	return text, nil
}

func lineAt(text []byte, offset int64) int {
	return bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n")) + 1
}

// Parse reads a value that a user wrote. A repeated key is an error, since a reviewer could read either.
func Parse(saved []byte) (any, error) {
	text, err := Text(saved)
	if err != nil {
		return nil, err
	}
	parsed, err := decode(text, MaxDepth)
	if err != nil {
		return nil, err
	}
	tokens := json.NewDecoder(bytes.NewReader(text))
	tokens.UseNumber()
	if key, found := repeatedKey(tokens); found {
		return nil, fmt.Errorf("line %d: the key %q appears twice", lineAt(text, tokens.InputOffset()), messages.Headline(key, 60))
	}
	return parsed, nil
}

// repeatedKey reads one value, which is known to be well formed.
func repeatedKey(tokens *json.Decoder) (string, bool) {
	opening, _ := tokens.Token()
	if _, nested := opening.(json.Delim); !nested {
		return "", false
	}
	for seen := map[json.Token]bool{}; tokens.More(); {
		if opening == json.Delim('{') {
			key, _ := tokens.Token()
			if seen[key] {
				return fmt.Sprint(key), true
			}
			seen[key] = true
		}
		if key, found := repeatedKey(tokens); found {
			return key, true
		}
	}
	_, _ = tokens.Token()
	return "", false
}

// Decode reads exactly one value that a program wrote.
func Decode(text []byte) (any, error) {
	return decode(bytes.TrimPrefix(text, []byte("\uFEFF")), maxReplyDepth)
}

func decode(text []byte, maxDepth int) (decoded any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&decoded)
	switch syntax, malformed := errors.AsType[*json.SyntaxError](err); {
	case malformed:
		return nil, fmt.Errorf("line %d: %w", lineAt(text, max(syntax.Offset-1, 0)), err)
	case errors.Is(err, io.EOF):
		return nil, errors.New("it is empty")
	case err != nil:
		return nil, errors.New("it ends in the middle of a value")
	case deeper(decoded, maxDepth):
		return nil, fmt.Errorf("it is nested past the limit of %d levels", maxDepth)
	}
	if rest := bytes.TrimLeft(text[decoder.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return nil, fmt.Errorf("line %d: more follows the first value", lineAt(text, int64(len(text)-len(rest))))
	}
	return decoded, nil
}

func deeper(v any, levels int) bool {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			if deeper(item, levels-1) {
				return true
			}
		}
	case map[string]any:
		for _, item := range v {
			if deeper(item, levels-1) {
				return true
			}
		}
	default:
		return false
	}
	return levels <= 0
}

// Spell returns a string as it is, and anything else as JSON.
func Spell(v any) string {
	if text, ok := v.(string); ok {
		return text
	}
	return string(textform.MustJSON(v))
}

// Map copies a value with each leaf changed.
func Map(v any, change func(leaf any) any) any {
	return MapKeys(v, func(key string) string { return key }, change)
}

// MapKeys is Map that changes keys too.
func MapKeys(v any, rename func(string) string, change func(leaf any) any) any {
	switch v := v.(type) {
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = MapKeys(item, rename, change)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(v))
		for key, item := range v {
			fields[rename(key)] = MapKeys(item, rename, change)
		}
		return fields
	}
	return change(v)
}
