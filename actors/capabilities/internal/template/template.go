// Package template owns the {{ input.name }} strings of a manifest. What a
// reference yields is data: it is never read as a template again.
package template

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/troupe-agent/troupe/actors/internal/value"
	"github.com/troupe-agent/troupe/messages"
)

// Template is literal text and references, in order.
type Template []Piece

// Piece is Text, or if Ref is set the value that it leads to.
type Piece struct {
	Text string
	Ref  Ref
}

// Ref is a path of keys and indexes. It starts with input, secrets or steps.
type Ref []string

func (r Ref) String() string { return strings.Join(r, ".") }

// Scope holds the values that references start from.
type Scope map[string]any

// Parse reads a template. Closing braces with no opening ones are text, as in JSON.
func Parse(text string) (t Template, err error) {
	for text != "" {
		before, after, opens := strings.Cut(text, "{{")
		// In {{{ input.a }}} the outer braces are text.
		braces := len(after) - len(strings.TrimLeft(after, "{"))
		if before += after[:braces]; before != "" {
			t = append(t, Piece{Text: before})
		}
		if !opens {
			break
		}
		inside, rest, closes := strings.Cut(after[braces:], "}}")
		if !closes {
			return nil, errors.New("a template opens with {{ and is never closed with }}")
		}
		ref, err := parseRef(strings.TrimSpace(inside))
		if err != nil {
			return nil, err
		}
		t, text = append(t, Piece{Ref: ref}), rest
	}
	return t, nil
}

func parseRef(text string) (ref Ref, err error) {
	malformed := fmt.Errorf("{{ %s }} is not a template: write input.NAME, secrets.ALIAS or steps.ID.NAME", messages.Headline(text, 60))
	for part := range strings.SplitSeq(text, ".") {
		key, indexes, indexed := strings.Cut(part, "[")
		if key == "" || strings.ContainsFunc(key, unfit) {
			return nil, malformed
		}
		ref = append(ref, key)
		if !indexed {
			continue
		}
		indexes, closed := strings.CutSuffix(indexes, "]")
		for index := range strings.SplitSeq(indexes, "][") {
			if _, err := strconv.ParseUint(index, 10, 31); err != nil || !closed {
				return nil, malformed
			}
			ref = append(ref, index)
		}
	}
	if ref[0] == "input" || ref[0] == "secrets" && len(ref) == 2 || ref[0] == "steps" && len(ref) >= 2 {
		return ref, nil
	}
	return nil, malformed
}

func unfit(r rune) bool {
	return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) && !strings.ContainsRune("_-$@:", r)
}

// Value fills the template in. One that is exactly a reference keeps its JSON type.
func (t Template) Value(scope Scope) (any, error) {
	if len(t) == 1 && t[0].Ref != nil {
		return t[0].Ref.lookUp(scope)
	}
	return t.Text(scope, func(text string) string { return text })
}

// Text fills the template in as a string, with what each reference yields escaped.
func (t Template) Text(scope Scope, escape func(string) string) (string, error) {
	var text strings.Builder
	for _, piece := range t {
		text.WriteString(piece.Text)
		if piece.Ref == nil {
			continue
		}
		found, err := piece.Ref.lookUp(scope)
		if err != nil {
			return "", err
		}
		if found == nil {
			return "", fmt.Errorf("%s is null, where text is needed", piece.Ref)
		}
		text.WriteString(escape(value.Spell(found)))
	}
	return text.String(), nil
}

// String writes the template out again.
func (t Template) String() string {
	var text strings.Builder
	for _, piece := range t {
		text.WriteString(piece.Text)
		if piece.Ref != nil {
			text.WriteString("{{ " + piece.Ref.String() + " }}")
		}
	}
	return text.String()
}

func (r Ref) lookUp(scope Scope) (any, error) {
	var at any = map[string]any(scope)
	for _, key := range r {
		found := false
		switch holder := at.(type) {
		case map[string]any:
			at, found = holder[key]
		case []any:
			if index, err := strconv.ParseUint(key, 10, 31); err == nil && int(index) < len(holder) {
				at, found = holder[index], true
			}
		}
		if !found {
			return nil, fmt.Errorf("%s is missing", r)
		}
	}
	return at, nil
}

// Fill copies a value whose leaves may be Templates, with each filled in.
func Fill(tree any, scope Scope) (any, error) {
	var faults []error
	filled := value.Map(tree, func(leaf any) any {
		t, templated := leaf.(Template)
		if !templated {
			return leaf
		}
		found, err := t.Value(scope)
		if err != nil {
			faults = append(faults, err)
		}
		return found
	})
	if len(faults) > 0 { // the same one each time, whatever the order of a map
		return nil, slices.MinFunc(faults, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	}
	return filled, nil
}
