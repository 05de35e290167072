package config

import (
	"flag"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"
)

var (
	anyKey   = rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "org/m-4.1", `q"é`}), 1, 4)
	anyValue = rapid.SampledFrom([]string{
		"1", `"x = [y] #"`, "[\n  1,\n  2,\n]", "'''\n[a]\nb = 1'''", "{}", "{a=1}", "{ a.b = 1 , a.a = 2, b = { a = 3 } }", "{\n a = 1\n , b = 2,\n}",
	})
)

// anyDocument draws statements, and keeps those with which it is still TOML.
func anyDocument(t *rapid.T) (text string) {
	for i := range rapid.IntRange(0, 8).Draw(t, "statements") {
		key := dotted(anyKey.Draw(t, "key"))
		line := "[ " + key + " ]"
		if rapid.Bool().Draw(t, "assigns") {
			line = " " + key + " = " + anyValue.Draw(t, "value")
		}
		line += rapid.SampledFrom([]string{"\n", "\n\n", fmt.Sprintf(" # note %d.\n", i), fmt.Sprintf("\n# note %d.\n", i)}).Draw(t, "end")
		if toml.Unmarshal([]byte(text+line), new(any)) == nil {
			text += line
		}
	}
	if rapid.Bool().Draw(t, "unterminated") {
		text = strings.TrimSuffix(text, "\n")
	}
	return strings.ReplaceAll(text, "\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending"))
}

// values reads a text with go-toml's own decoder, which is stricter than parse.
func values(t *rapid.T, text string) map[string]any {
	var root map[string]any
	if err := toml.Unmarshal([]byte(text), &root); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	flat := map[string]any{}
	var walk func(path string, entries map[string]any)
	walk = func(path string, entries map[string]any) {
		for name, value := range entries {
			if inner, ok := value.(map[string]any); ok {
				walk(join(path, name), inner)
			} else {
				flat[join(path, name)] = value
			}
		}
	}
	walk("", root)
	return flat
}

func TestAnEditChangesItsKeyAlone(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			_ = f.Value.Set(value)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		before, path, sets := anyDocument(t), anyKey.Draw(t, "path"), rapid.Bool().Draw(t, "sets")
		change, want := Unset(dotted(path)), values(t, before)
		maps.DeleteFunc(want, func(key string, _ any) bool { return under(splitKey(key), path) || sets && under(path, splitKey(key)) })
		if sets {
			change, want[dotted(path)] = Set(dotted(path), "new"), "new"
		}
		after, err := change.apply(before)
		if err != nil || !reflect.DeepEqual(values(t, after), want) {
			t.Fatalf("%v: wanted %v from:\n%s\nbut got:\n%s", err, want, before, after)
		}
		if !slices.Equal(notes(before), notes(after)) {
			t.Fatalf("comments changed from:\n%s\nto:\n%s", before, after)
		}
		if strings.Contains(before, "\r\n") && strings.Contains(after, "\r\n") && strings.Count(after, "\n") != strings.Count(after, "\r\n") {
			t.Fatalf("mixed line endings in %q", after)
		}
		if again, _ := change.apply(after); again != after {
			t.Fatalf("a second time changed:\n%s\nto:\n%s", after, again)
		}
	})
}

func notes(text string) (found []string) {
	for _, rest := range strings.Split(text, "# note ")[1:] {
		number, _, _ := strings.Cut(rest, ".")
		found = append(found, number)
	}
	return found
}
