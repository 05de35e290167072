package tools

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/troupe-agent/troupe/messages"
)

// decode reads a call's arguments. Models get types wrong in ways that leave the meaning plain, so it takes
// null or an empty value for an optional argument as none, JSON in a string as that JSON, and one item as a list of it.
// It also takes the arguments of other harnesses. Its error names everything else that is wrong.
func (t *Tool) decode(text string) (Arguments, error) {
	fitted, err := t.fit(text)
	if err != nil {
		return nil, err
	}
	arguments := t.blank()
	return arguments, json.Unmarshal([]byte(fitted), arguments)
}

func (t *Tool) fit(text string) (string, error) {
	if !json.Valid([]byte(text)) || typeOf(gjson.Parse(text)) != "object" {
		return "", errors.New("they must be one JSON object")
	}
	f := fitter{tool: t.Name}
	fitted := f.object(gjson.Parse(text), t.accepted(), "")
	if len(f.faults) > 0 {
		return "", errors.New(strings.Join(f.faults, "; "))
	}
	return fitted, nil
}

// Argument returns a string of a call as troupe reads it, under whatever name it was given.
func Argument(call messages.Block, name string) string {
	at := slices.IndexFunc(table, func(tool *Tool) bool { return tool.Name == call.Name })
	if at < 0 {
		return ""
	}
	fitted, _ := table[at].fit(call.Arguments) // a call that is refused has none
	return gjson.Get(fitted, name).Str
}

// fitter rewrites JSON to the types of a plain schema, and collects what does not fit.
type fitter struct {
	tool   string
	faults []string
}

func (f *fitter) fault(format string, args ...any) {
	f.faults = append(f.faults, fmt.Sprintf(format, args...))
}

func (f *fitter) value(given gjson.Result, schema *jsonschema.Schema, path string) string {
	if schema.Type == "" {
		return given.Raw
	}
	given = unquoted(given, schema)
	switch has := typeOf(given); {
	case schema.Type == "array" && has == "array":
		return f.list(given.Array(), schema.Items, path)
	case schema.Type == "array" && has == schema.Items.Type:
		return f.list([]gjson.Result{given}, schema.Items, path)
	case schema.Type == "string" && len(stringsOf(given)) == 1:
		return given.Array()[0].Raw
	case schema.Type == "integer" && has == "number" && given.Num == math.Trunc(given.Num):
		return strconv.Itoa(int(min(max(given.Num, math.MinInt32), math.MaxInt32)))
	case schema.Type != has:
		f.fault("%s must be %s, not %s", path, typeNames[schema.Type], messages.Headline(given.Raw, 40))
	case has == "object" && schema.Properties != nil:
		return f.object(given, schema, path+".")
	}
	return given.Raw
}

func (f *fitter) list(given []gjson.Result, schema *jsonschema.Schema, path string) string {
	var items []string
	for i, item := range given {
		if item.Type != gjson.Null {
			items = append(items, f.value(item, schema, fmt.Sprintf("%s[%d]", path, i)))
		}
	}
	return "[" + strings.Join(items, ",") + "]"
}

func (f *fitter) object(object gjson.Result, schema *jsonschema.Schema, prefix string) string {
	given := membersOf(object)
	f.translate(given, schema, prefix)
	var fitted []string
	for _, name := range schema.PropertyOrder {
		member, property, required := given.take(name), schema.Properties[name], slices.Contains(schema.Required, name)
		switch {
		case !member.Exists() && required:
			f.fault("%s is missing", prefix+name)
		case !member.Exists():
		case !required && property.Type != "" && isEmpty(member.Result) && typeOf(member.Result) != property.Type:
		default:
			fitted = append(fitted, strconv.Quote(name)+":"+f.value(member.Result, property, prefix+member.name))
		}
	}
	var unknown []string
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if !changesNothing(f.tool, key, given[key].Result) {
			unknown = append(unknown, prefix+messages.Headline(given[key].name, 40))
		}
	}
	if len(unknown) > 0 {
		f.fault("there is no %s", strings.Join(unknown, " or "))
	}
	return "{" + strings.Join(fitted, ",") + "}"
}

// unquoted returns the JSON in a string, where that is of the type wanted and a string is not.
func unquoted(given gjson.Result, schema *jsonschema.Schema) gjson.Result {
	if given.Type != gjson.String || schema.Type == "string" {
		return given
	}
	text := strings.TrimSpace(given.Str)
	if schema.Type == "boolean" {
		text = strings.ToLower(text)
	}
	if !json.Valid([]byte(text)) {
		return given
	}
	inner := gjson.Parse(text)
	has := typeOf(inner)
	if has == schema.Type || has == "number" && schema.Type == "integer" || has == "object" && schema.Type == "array" && schema.Items.Type == has {
		return inner
	}
	return given
}

func isEmpty(value gjson.Result) bool {
	if value.Type == gjson.JSON {
		return strings.TrimSpace(value.Raw[1:len(value.Raw)-1]) == ""
	}
	return value.Type == gjson.String && value.Str == ""
}

func typeOf(value gjson.Result) string {
	switch {
	case value.IsObject():
		return "object"
	case value.IsArray():
		return "array"
	case value.IsBool():
		return "boolean"
	}
	return strings.ToLower(value.Type.String())
}

var typeNames = map[string]string{
	"object": "an object", "array": "a list", "string": "a string", "boolean": "true or false", "number": "a number", "integer": "a whole number",
}

// signature writes a schema in few tokens, with a question mark after each optional name.
func signature(schema *jsonschema.Schema) string {
	if schema.Items != nil {
		return "[" + signature(schema.Items) + "]"
	}
	if schema.Enum != nil {
		var words []string
		for _, word := range schema.Enum {
			words = append(words, fmt.Sprintf("%q", word))
		}
		return strings.Join(words, "|")
	}
	if schema.Properties == nil {
		return schema.Type
	}
	var members []string
	for _, name := range schema.PropertyOrder {
		mark := "?"
		if slices.Contains(schema.Required, name) {
			mark = ""
		}
		members = append(members, name+mark+": "+signature(schema.Properties[name]))
	}
	return "{" + strings.Join(members, ", ") + "}"
}
