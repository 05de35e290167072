package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/troupe-agent/troupe/actors/internal/value"
	"github.com/troupe-agent/troupe/persistence/textfile"
)

// maxForResult bounds a schema that is sent with every request.
const maxForResult = 128 << 10

// shaping are the keywords of which any schema that describes a value has one at its top.
var shaping = []string{"type", "properties", "required", "items", "prefixItems", "enum", "const", "$ref", "allOf", "anyOf", "oneOf", "not", "if",
	"additionalProperties", "patternProperties"}

// ForResult checks a file as the schema of a session's result, and returns it on one line, with its keys in their order.
func ForResult(saved []byte) (json.RawMessage, error) {
	written, err := value.Parse(saved)
	if err != nil {
		return nil, fmt.Errorf("%w; it must be a JSON Schema, written as JSON", err)
	}
	if err := describesValue(written); err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, bytes.TrimPrefix(textfile.Decode(saved), []byte("\uFEFF"))); err != nil {
		return nil, err
	}
	if compact.Len() > maxForResult {
		return nil, fmt.Errorf("it is over the limit of %d KiB; leave out what a result does not need", maxForResult>>10)
	}
	if _, fault := Compile(written); fault != nil {
		return nil, fault
	}
	return compact.Bytes(), nil
}

// describesValue refuses what is a schema only by accident, and would let every result through: an example of a result, or a vendor's wrapper.
func describesValue(written any) error {
	keywords, isObject := written.(map[string]any)
	has := func(keyword string) bool { return keywords[keyword] != nil }
	switch {
	case !isObject:
		return errors.New(`it is not an object; write one such as {"type": "object"}`)
	case len(keywords) == 0:
	case has("schema") && !has("properties") || has("json_schema"):
		return errors.New(`it is a wrapper around a schema; keep only what is under "schema"`)
	case !slices.ContainsFunc(shaping, has):
		return errors.New(`it says nothing of a result, so any would fit; give it a "type"`)
	}
	return nil
}
