package program

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/persistence/config"
)

func (e *expr) eval(from scope) (value any, err error) {
	switch e.op {
	case opLiteral:
		return e.value, nil
	case opReference:
		return from.read(e.ref)
	case opCompare:
		return e.compare(from)
	case "and", "or":
		for _, operand := range e.operands {
			if value, err = operand.eval(from); err != nil || truthy(value) == (e.op == "or") {
				break
			}
		}
		return value, err
	}
	value, err = e.operands[0].eval(from)
	switch {
	case e.op == "has":
		return err == nil, nil
	case err != nil:
		return nil, err
	case e.op == "not":
		return !truthy(value), nil
	case e.op == "len":
		size, err := length(value)
		return whole(size), err
	}
	return signed(e.op, value)
}

func signed(sign string, value any) (any, error) {
	number, ok := value.(json.Number)
	switch digits, negative := strings.CutPrefix(string(number), "-"); {
	case !ok:
		return nil, fmt.Errorf("%s cannot take a sign", describe(value))
	case sign == "+":
		return number, nil
	case negative:
		return json.Number(digits), nil
	}
	return "-" + number, nil
}

func (e *expr) compare(from scope) (bool, error) {
	left, err := e.operands[0].eval(from)
	if err != nil {
		return false, err
	}
	for i, test := range e.tests {
		right, err := e.operands[i+1].eval(from)
		if err != nil {
			return false, err
		}
		if passed, err := passes(left, test, right); err != nil || !passed {
			return false, err
		}
		left = right
	}
	return true, nil
}

func passes(left any, test string, right any) (bool, error) {
	switch test {
	case "==", "!=":
		return equal(left, right) == (test == "=="), nil
	case "in", "not in":
		found, err := contains(right, left)
		return found == (test == "in"), err
	}
	order, err := ordered(left, right)
	return order < 0 && test[0] == '<' || order > 0 && test[0] == '>' || order == 0 && len(test) == 2, err
}

func contains(container, item any) (bool, error) {
	text, isText := item.(string)
	switch container := container.(type) {
	case []any:
		return slices.ContainsFunc(container, func(other any) bool { return equal(item, other) }), nil
	case map[string]any:
		_, found := container[text]
		return found && isText, nil
	case string:
		if isText {
			return strings.Contains(container, text), nil
		}
	}
	return false, fmt.Errorf("%s cannot be in %s", describe(item), describe(container))
}

func ordered(left, right any) (int, error) {
	switch a := left.(type) {
	case json.Number:
		if b, ok := right.(json.Number); ok {
			return compareNumbers(a, b), nil
		}
	case string:
		if b, ok := right.(string); ok {
			return strings.Compare(a, b), nil
		}
	}
	return 0, fmt.Errorf("%s and %s have no order", describe(left), describe(right))
}

// checker types one predicate.
type checker struct {
	*loader
	at   config.Value
	what string
}

func (c checker) reject(format string, args ...any) {
	c.fail(c.at, "%s: %s", c.what, fmt.Sprintf(format, args...))
}

func (c checker) shapeOf(e *expr) shape {
	shapes := make([]shape, len(e.operands))
	for i, operand := range e.operands {
		shapes[i] = c.shapeOf(operand)
	}
	switch e.op {
	case opLiteral:
		return shapeOfLiteral(e.value)
	case opReference:
		is, err := c.resolve(e.ref, nil)
		if err != nil {
			c.reject("%v", err)
		}
		return is
	case "and", "or":
		if slices.ContainsFunc(shapes, func(other shape) bool { return other.sort != shapes[0].sort }) {
			return shape{}
		}
		return shape{sort: shapes[0].sort, record: shapes[0].record}
	case "len":
		if is := shapes[0]; scalar(is.sort) && is.sort != sortStr || is.sort == sortNone {
			c.reject("len() takes a str, a list, json or a record, not %s", is)
		}
		return shape{sort: sortInt}
	case "-", "+":
		if is := shapes[0]; !is.numeric() && !is.loose() {
			c.reject("%s takes a number, not %s", e.op, is)
		}
		return shape{sort: sortFloat}
	}
	for i, test := range e.tests {
		c.checkTest(shapes[i], test, shapes[i+1])
		if test != "<" && test != "<=" && test != ">" && test != ">=" {
			c.checkEnum(shapes[i], e.operands[i+1], test)
		}
	}
	return shape{sort: sortBool}
}

func shapeOfLiteral(value any) shape {
	switch value := value.(type) {
	case string:
		return shape{sort: sortStr}
	case bool:
		return shape{sort: sortBool}
	case json.Number:
		if _, err := value.Int64(); err == nil {
			return shape{sort: sortInt}
		}
		return shape{sort: sortFloat}
	case []any:
		list := shape{sort: sortList}
		for i, item := range value {
			if sort := shapeOfLiteral(item).sort; i == 0 && scalar(sort) {
				list.item = sort
			} else if sort != list.item {
				return shape{sort: sortList}
			}
		}
		return list
	}
	return shape{sort: sortNone}
}

func alike(a, b shape) bool { return a.takes(b) || b.takes(a) }

func (c checker) checkTest(left shape, test string, right shape) {
	text := shape{sort: sortStr}
	orderly := func(s shape) bool { return s.loose() || s.numeric() || s.sort == sortStr }
	var fits bool
	switch {
	case test == "==" || test == "!=":
		fits = alike(left, right) || left.sort == sortNone || right.sort == sortNone
	case !strings.HasSuffix(test, "in"):
		fits = alike(left, right) && orderly(left) && orderly(right)
	case right.sort == sortList:
		fits = alike(left, shape{sort: right.item})
	default:
		fits = right.loose() || (right.sort == sortStr || right.sort == sortRecord) && alike(left, text)
	}
	if !fits {
		c.reject("the types do not fit: %s %s %s", left, test, right)
	}
}

// checkEnum warns of a literal that a field can never hold.
func (c checker) checkEnum(left shape, right *expr, test string) {
	values, _ := right.value.([]any)
	if !strings.HasSuffix(test, "in") {
		values = []any{right.value}
	}
	for _, value := range values {
		if text, ok := value.(string); ok && len(left.enum) > 0 && !slices.Contains(left.enum, text) {
			c.report.Warn(c.at.Line(), c.state, "%s: %s is not in the field's enum", c.what, quote(text))
		}
	}
}
