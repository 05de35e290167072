package tools

import (
	"encoding/json"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/troupe-agent/troupe/messages"
)

// member is an argument, with its name as the model wrote it.
type member struct {
	name string
	gjson.Result
}

// members are the arguments in one object that have not been read yet, by their keys.
type members map[string]member

// membersOf leaves out what is null. The last value of a name counts, as for encoding/json.
func membersOf(object gjson.Result) members {
	all := members{}
	for name, value := range object.ForEach {
		if value.Type != gjson.Null {
			all[messages.ArgumentKey(name.Str)] = member{name.Str, value}
		}
	}
	return all
}

func (m members) get(name string) member { return m[messages.ArgumentKey(name)] }

// take removes and returns the first of the names that is given.
func (m members) take(names ...string) member {
	for _, name := range names {
		if found := m.get(name); found.Exists() {
			delete(m, messages.ArgumentKey(name))
			return found
		}
	}
	return member{}
}

// takeAs is take for a value of one type, perhaps in a string. Any other stays, to be refused.
func (m members) takeAs(kind string, names ...string) member {
	for _, name := range names {
		found := m.get(name)
		if found.Result = unquoted(found.Result, &jsonschema.Schema{Type: kind}); typeOf(found.Result) == kind {
			delete(m, messages.ArgumentKey(name))
			return found
		}
	}
	return member{}
}

func (m members) set(name string, value any) {
	m[messages.ArgumentKey(name)] = member{name, asJSON(value)}
}

func asJSON(value any) gjson.Result {
	text, _ := json.Marshal(value) // what has no JSON, such as an infinite number, counts as not given
	return gjson.ParseBytes(text)
}

// stringsOf returns a list of strings, and nil for anything else.
func stringsOf(value gjson.Result) (words []string) {
	if !value.IsArray() {
		return nil
	}
	for _, item := range value.Array() {
		if item.Type != gjson.String {
			return nil
		}
		words = append(words, item.Str)
	}
	return words
}
