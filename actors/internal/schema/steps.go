package schema

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// step is a multipleOf that is checked here, in decimal: the library divides floats, and finds 19.99 no multiple of 0.01.
type step struct {
	// path leads from the top of the schema, through properties and items alone.
	path []string
	size json.Number
}

// takeSteps removes from a schema each fractional multipleOf whose values can be found without the library.
func takeSteps(written any) (steps []step) {
	all := parts(written)
	for _, p := range all {
		if ref, refers := p.keywords["$ref"].(string); refers && !strings.HasPrefix(ref, "#/$defs/") && !strings.HasPrefix(ref, "#/definitions/") || p.keywords["prefixItems"] != nil { // a path no longer says all that a part applies to
			return nil
		}
	}
	for _, p := range all {
		size, _ := p.keywords["multipleOf"].(json.Number)
		if near, err := size.Float64(); err == nil && near > 0 && near != math.Trunc(near) && direct(p.path) {
			delete(p.keywords, "multipleOf")
			steps = append(steps, step{p.path, size})
		}
	}
	return steps
}

func direct(path []string) bool {
	return len(path) == 0 || path[0] == "items" && direct(path[1:]) || path[0] == "properties" && direct(path[2:])
}

func checkSteps(steps []step, v any) error {
	for _, s := range steps {
		if err := s.check(s.path, "", v); err != nil {
			return err
		}
	}
	return nil
}

func (s step) check(path []string, where string, v any) error {
	switch v := v.(type) {
	case map[string]any:
		if len(path) > 0 && path[0] == "properties" {
			return s.check(path[2:], where+"."+path[1], v[path[1]])
		}
	case []any:
		for i := 0; i < len(v) && len(path) > 0 && path[0] == "items"; i++ {
			if err := s.check(path[1:], where+"[]", v[i]); err != nil {
				return err
			}
		}
	case json.Number:
		if len(path) == 0 && !new(big.Rat).Quo(decimal(v), decimal(s.size)).IsInt() {
			return fmt.Errorf("%s%.40s is not a multiple of %s", strings.TrimLeft(where+": ", ".: "), v, s.size)
		}
	}
	return nil
}

// decimal goes through a float, which bounds the digits and the exponent.
func decimal(number json.Number) *big.Rat {
	exact, _ := new(big.Rat).SetString(strconv.FormatFloat(float(number), 'g', -1, 64))
	return exact
}

func float(number json.Number) float64 {
	near, _ := number.Float64() // one that is out of range is infinite
	return max(min(near, math.MaxFloat64), -math.MaxFloat64)
}
