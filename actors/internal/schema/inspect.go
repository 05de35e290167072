package schema

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// maxExpansion bounds the subschemas that one value is checked against.
const maxExpansion = 100_000

// The keywords that hold subschemas: by name, or else alone or in a list. Those inPlace apply to the same value.
var (
	named   = []string{"properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"}
	unnamed = []string{
		"items", "prefixItems", "additionalItems", "contains", "unevaluatedItems", "additionalProperties", "propertyNames",
		"unevaluatedProperties", "contentSchema", "allOf", "anyOf", "oneOf", "not", "if", "then", "else",
	}
	inPlace = []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"}
	types   = []any{"object", "array", "string", "number", "integer", "boolean", "null"}
)

// part is a schema or one of its subschemas.
type part struct {
	path     []string
	keywords map[string]any
	// applies are the parts that check the same value as this one.
	applies []*part
	// size counts those, all the way down. It is negative while it is being counted.
	size int
}

func (p *part) fault(keyword, format string, args ...any) *Fault {
	return &Fault{Path: append(slices.Clip(p.path), keyword), Text: fmt.Sprintf(format, args...)}
}

// parts lists a schema and every subschema, outermost first.
func parts(written any) []*part {
	root, _ := written.(map[string]any)
	all := []*part{{keywords: root}}
	for i := 0; i < len(all); i++ {
		p := all[i]
		add := func(sub any, keys ...string) {
			keywords, isObject := sub.(map[string]any)
			if _, isBool := sub.(bool); !isObject && !isBool {
				return
			}
			all = append(all, &part{path: slices.Concat(p.path, keys), keywords: keywords})
			if slices.Contains(inPlace, keys[0]) {
				p.applies = append(p.applies, all[len(all)-1])
			}
		}
		for _, keyword := range slices.Sorted(maps.Keys(p.keywords)) {
			byName, _ := p.keywords[keyword].(map[string]any)
			listed, _ := p.keywords[keyword].([]any)
			if slices.Contains(named, keyword) {
				for _, name := range slices.Sorted(maps.Keys(byName)) {
					add(byName[name], keyword, name)
				}
			} else if slices.Contains(unnamed, keyword) {
				add(p.keywords[keyword], keyword)
				for index, sub := range listed {
					add(sub, keyword, strconv.Itoa(index))
				}
			}
		}
	}
	return all
}

func inspect(written any) *Fault {
	switch written.(type) {
	case bool, map[string]any:
	default:
		return &Fault{Text: "a schema is a mapping; {} accepts anything"}
	}
	all := parts(written)
	targets, escape := map[string]*part{}, strings.NewReplacer("~", "~0", "/", "~1")
	for _, p := range all {
		pointer := "#"
		for _, key := range p.path {
			pointer += "/" + escape.Replace(key)
		}
		targets[pointer] = p
		if anchor, ok := p.keywords["$anchor"].(string); ok {
			targets["#"+anchor] = p
		}
	}
	for _, p := range all {
		if fault := p.link(targets); fault != nil {
			return fault
		}
	}
	for _, p := range all {
		if !p.count() {
			return p.fault("$ref", "its references go round in a circle, or expand past the limit of %d subschemas", maxExpansion)
		}
	}
	return nil
}

// link checks a part's own keywords, and follows its reference.
func (p *part) link(targets map[string]*part) *Fault {
	if kind, typed := p.keywords["type"]; typed {
		kinds, listed := kind.([]any)
		if !listed {
			kinds = []any{kind}
		}
		for _, kind := range kinds {
			if name, ok := kind.(string); !ok || !slices.Contains(types, any(name)) {
				return p.fault("type", `it must be object, array, string, number, integer, boolean or "null"`)
			}
		}
	}
	if _, dynamic := p.keywords["$dynamicRef"]; dynamic {
		return p.fault("$dynamicRef", "it is not supported; use $ref")
	}
	if _, rebased := p.keywords["$id"]; rebased && len(p.path) > 0 {
		return p.fault("$id", "only the top of a schema may have one")
	}
	ref, refers := p.keywords["$ref"].(string)
	if !refers {
		return nil
	}
	if !strings.HasPrefix(ref, "#") {
		return p.fault("$ref", "an external reference is not allowed; copy the schema under $defs, and refer to #/$defs/NAME")
	}
	if ref, _ = url.PathUnescape(ref); targets[ref] == nil {
		return p.fault("$ref", "it leads to no subschema")
	}
	p.applies = append(p.applies, targets[ref])
	return nil
}

// count fails on a circle, with which the validator would overflow the daemon's stack.
func (p *part) count() bool {
	if p.size != 0 {
		return p.size > 0
	}
	p.size = -1
	size := 1
	for _, sub := range p.applies {
		if !sub.count() {
			return false
		}
		if size += sub.size; size > maxExpansion {
			return false
		}
	}
	p.size = size
	return true
}

// locate finds the keyword that the library refused, since it names none.
func locate(written any, cause error) *Fault {
	for _, p := range slices.Backward(parts(written)) {
		for _, keyword := range slices.Sorted(maps.Keys(p.keywords)) {
			if strings.HasPrefix(keyword, "$") || slices.Contains(named, keyword) || slices.Contains(unnamed, keyword) {
				continue
			}
			if _, err := resolve(map[string]any{keyword: p.keywords[keyword]}); err != nil && keyword == "pattern" {
				return p.fault(keyword, "it is not an RE2 regular expression")
			} else if err != nil {
				return p.fault(keyword, "JSON Schema does not allow this kind of value here")
			}
		}
	}
	return &Fault{Text: "it is not a JSON Schema: " + cause.Error()}
}
