// Package schema owns the JSON Schemas of capabilities and of sessions' results: what one may hold, and checking values against it.
package schema

import (
	"encoding/json"
	"errors"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/troupe-agent/troupe/actors/internal/value"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/textform"
)

// Schema is a schema as it was written. Its validator takes many times the memory, so it is made at the first Check.
type Schema struct {
	JSON      json.RawMessage
	validator func() (validator, error)
}

type validator struct {
	*jsonschema.Resolved
	steps []step
}

// Fault is what is wrong with a schema, and the keys that lead there.
type Fault struct {
	Path []string
	Text string
}

func (f *Fault) Error() string {
	return strings.TrimPrefix(strings.Join(f.Path, ".")+": ", ": ") + f.Text
}

// Compile refuses a schema that reaches outside itself, or that validation could never finish with.
func Compile(written any) (*Schema, *Fault) {
	if fault := inspect(written); fault != nil {
		return nil, fault
	}
	s := Trust(written)
	if _, err := s.build(); err != nil {
		return nil, locate(written, err)
	}
	return s, nil
}

// Trust returns a schema that has passed Compile before.
func Trust(written any) *Schema {
	s := &Schema{JSON: textform.MustJSON(written)}
	s.validator = sync.OnceValues(s.build)
	return s
}

func (s *Schema) build() (v validator, err error) {
	written, err := value.Decode(s.JSON)
	if err == nil {
		v.steps = takeSteps(written)
		v.Resolved, err = resolve(inKnownDraft(written))
	}
	return v, err
}

// Read is Compile for a schema that is still text.
func Read(text []byte) (*Schema, error) {
	written, err := value.Decode(text)
	if err != nil {
		return nil, err
	}
	compiled, fault := Compile(written)
	if fault != nil {
		return nil, fault
	}
	return compiled, nil
}

func resolve(written any) (*jsonschema.Resolved, error) {
	var parsed jsonschema.Schema
	if err := json.Unmarshal(textform.MustJSON(written), &parsed); err != nil {
		return nil, err
	}
	return parsed.Resolve(nil)
}

// inKnownDraft reads the drafts up to 07 as 07, and every other as 2020-12.
func inKnownDraft(written any) any {
	keywords, _ := written.(map[string]any)
	draft, named := keywords["$schema"].(string)
	if !named {
		return written
	}
	delete(keywords, "$schema")
	if strings.Contains(draft, "/draft-0") {
		keywords["$schema"] = "http://json-schema.org/draft-07/schema#"
	}
	return keywords
}

// Check says where a value departs from the schema.
func (s *Schema) Check(v any) error {
	validator, err := s.validator()
	if err != nil {
		return err
	}
	err = validator.Validate(value.Map(v, func(leaf any) any {
		if number, ok := leaf.(json.Number); ok {
			return float(number) // the validator holds the schema's own numbers this way too
		}
		return leaf
	}))
	if err == nil {
		return checkSteps(validator.steps, v)
	}
	where, text := "", err.Error()
	for strings.HasPrefix(text, "validating ") {
		where, text, _ = strings.Cut(strings.TrimPrefix(text, "validating "), ": ")
	}
	if where = strings.TrimLeft(strings.NewReplacer("/properties/", ".", "/items", "[]").Replace(where), "."); where != "root" && where != "" {
		text = where + ": " + text
	}
	return errors.New(messages.Headline(textform.Line(text), 400))
}
