package tools

import (
	"encoding/json"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"
)

const resultArgument = "result"

// withResult is a finishing tool that asks for a result of a schema's type. It takes any, or none, as the session checks it.
// The schema itself is in the prompt, since providers differ in the keywords that they allow a tool.
func (t *Tool) withResult(wanted json.RawMessage) *Tool {
	changed := *t
	changed.schema = func() *jsonschema.Schema {
		result := &jsonschema.Schema{Type: gjson.GetBytes(wanted, "type").Str, Description: "must fit the result schema"}
		if result.Type == "array" {
			result.Items = &jsonschema.Schema{Type: gjson.GetBytes(wanted, "items.type").Str, Description: "as the result schema says"}
		}
		if result.Items != nil && result.Items.Type == "array" { // OpenAI refuses an array that does not describe its items
			result.Items.Type = ""
		}
		offered := withProperty(t.schema(), resultArgument, result)
		offered.Required = append(slices.Clip(offered.Required), resultArgument)
		return offered
	}
	changed.accepted = func() *jsonschema.Schema { return withProperty(t.accepted(), resultArgument, &jsonschema.Schema{}) }
	return &changed
}

func withProperty(schema *jsonschema.Schema, name string, property *jsonschema.Schema) *jsonschema.Schema {
	changed := schema.CloneSchemas()
	changed.Properties[name] = property
	if !slices.Contains(changed.PropertyOrder, name) {
		changed.PropertyOrder = append(slices.Clip(changed.PropertyOrder), name)
	}
	return changed
}
