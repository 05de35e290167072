package tools

import (
	"encoding/json"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
)

func schemaOf[T any]() *jsonschema.Resolved {
	schema, err := jsonschema.For[T](&jsonschema.ForOptions{
		TypeSchemas: map[reflect.Type]*jsonschema.Schema{reflect.TypeFor[json.RawMessage](): {Type: "object"}},
	})
	if err != nil {
		panic(err) // schemas come from our own types
	}
	if schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	plain(schema)
	resolved, err := schema.Resolve(nil)
	if err != nil {
		panic(err)
	}
	return resolved
}

// plain leaves only what every provider accepts: one type for each value, and extra keys allowed.
func plain(schema *jsonschema.Schema) {
	if len(schema.Types) > 0 {
		schema.Type, schema.Types = schema.Types[len(schema.Types)-1], nil
	}
	schema.AdditionalProperties = nil
	for _, property := range schema.Properties {
		plain(property)
	}
	if schema.Items != nil {
		plain(schema.Items)
	}
}

func (t *Tool) decode(text string) (Arguments, error) {
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return nil, err
	}
	dropNulls(value)
	if err := t.schema().Validate(value); err != nil {
		return nil, err
	}
	arguments := t.blank()
	return arguments, json.Unmarshal([]byte(text), arguments)
}

// dropNulls reads null as absent, which is how some models leave out an optional argument.
func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			if member == nil {
				delete(value, key)
			}
			dropNulls(member)
		}
	case []any:
		for _, item := range value {
			dropNulls(item)
		}
	}
}
