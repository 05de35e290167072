package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"net/url"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/messages/rules"
	"github.com/troupe-agent/troupe/persistence/secrets"
)

// origin is the layer, and the place in it, that last set a key.
type origin struct {
	layer string
	node  *node
}

// decoder checks layers against the schema and lays them over a Config.
type decoder struct {
	home, repository string
	layer            string
	origins          map[string]origin
	ignored          []string // inert keys and tables that the layers set
}

// apply lays l, whose keys are written under path, over c.
func (d *decoder) apply(c *Config, l layer, path string) error {
	d.layer = l.name
	return d.decode(schema(), reflect.ValueOf(c).Elem(), l.root, path)
}

func (d *decoder) decode(k *key, v reflect.Value, n *node, path string) error {
	entries, isTable := n.value.(table)
	_, isList := n.value.([]*node)
	var err error
	switch {
	case k.freeForm() && isTable:
		n = merge(d.origins[path].node, n)
		err = setJSON(v, n)
	case k.kind() == reflect.Struct && isTable:
		return d.decodeFields(k, v, entries, path)
	case k.kind() == reflect.Map && isTable:
		return d.decodeNamed(k, v, entries, path)
	case k.kind() == reflect.Slice && isList && !k.freeForm():
		return d.decodeList(k, v, n, path)
	default:
		err = d.setScalar(k, v, n.value)
	}
	if err != nil {
		return fmt.Errorf("%s: %s %w", n.place(), shortened(path), err)
	}
	d.origins[path] = origin{d.layer, n}
	return nil
}

// decodeList replaces the list of the layers below, or for a key that adds, goes on from it.
func (d *decoder) decodeList(k *key, v reflect.Value, n *node, path string) error {
	list, whole := reflect.MakeSlice(k.typ, 0, 0), *n
	var written []*node
	if earlier := d.origins[path].node; earlier != nil && k.is("adds") {
		list, written = reflect.AppendSlice(list, v), slices.Clone(earlier.value.([]*node))
	}
	for _, item := range n.value.([]*node) {
		if k.is("adds") && slices.ContainsFunc(written, func(other *node) bool { return reflect.DeepEqual(plain(other), plain(item)) }) {
			continue
		}
		value := reflect.New(k.elem.typ).Elem()
		if k.elem.fields != nil {
			k.elem.setDefaults(value)
		}
		if err := d.decode(k.elem, value, item, path); err != nil {
			return err
		}
		if hook, ok := value.Interface().(Hook); ok {
			if err := hook.check(path, item); err != nil {
				return err
			}
		}
		list, written = reflect.Append(list, value), append(written, item)
	}
	whole.value = written
	v.Set(list)
	d.origins[path] = origin{d.layer, &whole}
	return nil
}

// inOrder lists a table's keys as its file does, so that the first fault is the one reported.
func inOrder(entries table) []string {
	return slices.SortedFunc(maps.Keys(entries), func(a, b string) int {
		return cmp.Or(cmp.Compare(entries[a].line, entries[b].line), cmp.Compare(a, b))
	})
}

func (d *decoder) decodeFields(k *key, v reflect.Value, entries table, path string) error {
	for _, name := range inOrder(entries) {
		n, full := entries[name], join(path, name)
		i := slices.IndexFunc(k.fields, func(field *key) bool { return field.name == name })
		if i < 0 && k.is("open") {
			d.ignored = append(d.ignored, fmt.Sprintf("%s: unknown key %s has no effect; %s", n.place(), shortened(full), advice(k, n, path, name)))
			continue
		}
		if i < 0 {
			return fmt.Errorf("%s: unknown key %s; %s", n.place(), shortened(full), advice(k, n, path, name))
		}
		if err := d.decode(k.fields[i], v.Field(i), n, full); err != nil {
			return err
		}
		if k.fields[i].is("inert") {
			d.ignored = append(d.ignored, fmt.Sprintf("%s: %s has no effect in this version", n.place(), full))
		}
	}
	return nil
}

func advice(k *key, n *node, path, name string) string {
	_, isTable := n.value.(table)
	switch {
	case k.typ == reflect.TypeFor[Provider]() && name == "api_key":
		return "put the key in secrets.toml (`troupe config set --secret`), or name its variable in api_key_env"
	case k.typ == reflect.TypeFor[Model]() && isTable:
		return `a model id with a dot needs quotes, as in models."gpt-4.1"`
	}
	return "did you mean " + shortened(k.suggest(path, name)) + "?"
}

func (d *decoder) decodeNamed(k *key, v reflect.Value, entries table, path string) error {
	if v.IsNil() && len(entries) > 0 {
		v.Set(reflect.MakeMap(k.typ))
	}
	for _, name := range inOrder(entries) {
		item := reflect.New(k.elem.typ).Elem()
		full, earlier := join(path, name), v.MapIndex(reflect.ValueOf(name))
		// A server that a repository described must not come by the token or the grants of another of its name.
		if k.elem.typ == reflect.TypeFor[MCPServer]() && entries[name].child("imported_from") != nil {
			earlier = reflect.Value{}
			maps.DeleteFunc(d.origins, func(key string, _ origin) bool { return strings.HasPrefix(key, full+".") })
		}
		if earlier.IsValid() {
			item.Set(earlier)
		} else {
			k.elem.setDefaults(item)
		}
		if err := d.decode(k.elem, item, entries[name], full); err != nil {
			return err
		}
		if k.elem.fields != nil {
			d.origins[full] = origin{d.layer, entries[name]}
		}
		v.SetMapIndex(reflect.ValueOf(name), item)
	}
	return nil
}

func (d *decoder) setScalar(k *key, v reflect.Value, value any) error {
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(k.typ.Elem()))
		v = v.Elem()
	}
	if value == "off" && k.is("off") {
		value = int64(0)
	}
	switch value := value.(type) {
	case string:
		if v.Kind() == reflect.String {
			text, err := d.checkText(k, value)
			v.SetString(text)
			return err
		}
	case bool:
		if v.Kind() == reflect.Bool {
			v.SetBool(value)
			return nil
		}
	case int64:
		if setNumber(k, v, float64(value)) {
			return nil
		}
	case float64:
		if setNumber(k, v, value) {
			return nil
		}
	}
	return mismatch(k, value)
}

func setNumber(k *key, v reflect.Value, number float64) bool {
	least, _ := k.bound("min")
	most, bounded := k.bound("max")
	if !bounded {
		most = math.MaxFloat64
	}
	switch inRange := least <= number && number <= most; {
	case !inRange && (number != -1 || !k.is("unlimited")):
		return false
	case v.CanFloat():
		v.SetFloat(number)
	case v.CanInt() && number == math.Trunc(number) && number <= 1<<53:
		v.SetInt(int64(number))
	default:
		return false
	}
	return true
}

// mismatch quotes a string only for an enum: any other could be a secret.
func mismatch(k *key, value any) error {
	got, example := fmt.Sprint(value), ""
	switch value := value.(type) {
	case string:
		got = "a string"
		if k.tag.Get("enum") != "" {
			got = quote(shortened(value))
		} else if k.kind() == reflect.Slice && !k.freeForm() {
			example = `; write each item in its own quotes, as in ["one", "two"]`
		}
	case table:
		got = "a table"
		if k.kind() == reflect.Slice && !k.freeForm() && k.elem.fields != nil {
			example = "; write its header in [[double brackets]]"
		}
	case []*node:
		got = "a list"
	case date:
		got = "a date"
	}
	return fmt.Errorf("must be %s, not %s%s", k.allowed(), got, example)
}

func (d *decoder) checkText(k *key, text string) (string, error) {
	if from, to, ok := strings.Cut(k.tag.Get("alias"), "="); ok && text == from {
		return to, nil
	}
	switch enum := strings.Fields(k.tag.Get("enum")); {
	case len(enum) > 0 && !slices.Contains(enum, text):
		return "", mismatch(k, text)
	case k.is("anchored") && !filepath.IsAbs(text) && !strings.HasPrefix(text, "~"):
		return "", errors.New("must hold paths that are absolute or start with ~/, so that they mean the same from any directory")
	case k.is("paths"):
		return d.absolute(text)
	case k.is("expands") && HasReference(text):
	case k.is("url"):
		text = strings.TrimSpace(text)
		if WebAddress(text) == nil {
			return "", errors.New(`must be an http or https address, such as "http://127.0.0.1:8080/v1"`)
		}
	case k.is("pattern"):
		return text, checkPattern(text)
	case k.is("rule"):
		if err := rules.Check(text); err != nil {
			return "", fmt.Errorf(`has the bad rule %s: %w; write one as "go test *"`, quote(shortened(secrets.Shown(text))), err)
		}
	case k.is("variables"):
		return checkVariablePattern(strings.TrimSpace(text))
	case k.is("variable"):
		text = strings.TrimSpace(text)
		if strings.ContainsFunc(text, func(r rune) bool { return r == '-' || !isBare(r) }) {
			return "", errors.New(`must be the name of a variable, such as "MY_API_KEY"; a key itself goes in secrets.toml`)
		}
	}
	return text, nil
}

func checkVariablePattern(text string) (string, error) {
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return r != '*' && r != '.' && !isBare(r) }) {
		return "", errors.New(`must hold names of variables, such as "DATABASE_URL" or "MYAPP_*", and no values`)
	}
	return text, nil
}

func checkPattern(text string) error {
	pattern, err := regexp.Compile(text)
	switch {
	case err != nil:
		return fmt.Errorf("must be a regular expression in RE2 syntax: %s", quote(shortened(err.Error())))
	case pattern.NumSubexp() != 1:
		return fmt.Errorf(`must have one group, around the number, as in 'score: ([0-9.]+)'; it has %d`, pattern.NumSubexp())
	}
	return nil
}

// WebAddress reads an http or https URL that has a host. It returns nil for any other text.
func WebAddress(text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil
	}
	return u
}

// Loopback says whether an address is this machine's.
func Loopback(address *url.URL) bool {
	ip, _ := netip.ParseAddr(address.Hostname()) // a name is no loopback IP
	return ip.IsLoopback() || strings.EqualFold(address.Hostname(), "localhost")
}

func (d *decoder) absolute(path string) (string, error) {
	switch first, rest, _ := strings.Cut(path, "/"); {
	case first == "~" && d.home != "":
		return filepath.Join(d.home, rest), nil
	case path == "", strings.HasPrefix(first, "~"), strings.HasPrefix(first, "$"):
		return "", fmt.Errorf("has %s, which cannot be expanded; write an absolute path or start it with ~/", quote(shortened(path)))
	case filepath.IsAbs(path):
		return filepath.Clean(path), nil
	}
	return filepath.Abs(filepath.Join(d.repository, path))
}

func setJSON(v reflect.Value, n *node) error {
	data, err := json.Marshal(plain(n))
	if err != nil {
		return errors.New("holds nan or inf, which JSON cannot carry")
	}
	v.SetBytes(data)
	return nil
}

// plain strips the places from a value.
func plain(n *node) any {
	switch value := n.value.(type) {
	case table:
		entries := make(map[string]any, len(value))
		for name, item := range value {
			entries[name] = plain(item)
		}
		return entries
	case []*node:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = plain(item)
		}
		return items
	case date:
		return string(value)
	}
	return n.value
}
