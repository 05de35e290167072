package config

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

const masked = "***"

// Entry is one key's effective value, safe to print.
type Entry struct {
	Key    string `json:"key"`
	Value  any    `json:"value"`  // nil when the key is unset
	Origin string `json:"origin"` // default, environment, global, repo, file, preset or flag
	Source string `json:"source"` // path:line, a variable or a flag; "" for a default
	Doc    string `json:"doc"`
	Inert  bool   `json:"inert"` // accepted, but without effect in this version
}

// TOML writes the value on one line. It is "" for an unset key, as TOML has no null.
func (e Entry) TOML() string { return inline(e.Value) }

// Inside returns the entry for a key within this one's free-form table.
func (e Entry) Inside(key string) (Entry, bool) {
	rest, found := strings.CutPrefix(key, e.Key+".")
	if !found {
		return Entry{}, false
	}
	for _, name := range splitKey(rest) {
		entries, _ := e.Value.(map[string]any)
		e.Value = entries[name]
	}
	e.Key = key
	return e, e.Value != nil
}

// Entries lists every key in order, with secrets masked.
func (l *Loaded) Entries() []Entry {
	entries := l.appendEntries(nil, schema(), reflect.ValueOf(l.Config), "")
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Key, b.Key) })
	return entries
}

func (l *Loaded) appendEntries(entries []Entry, k *key, v reflect.Value, path string) []Entry {
	switch k.kind() {
	case reflect.Struct:
		for i, field := range k.fields {
			entries = l.appendEntries(entries, field, v.Field(i), join(path, field.name))
		}
		return entries
	case reflect.Map:
		for name, item := range v.Seq2() {
			entries = l.appendEntries(entries, k.elem, item, join(path, name.String()))
		}
		return entries
	}
	entry := Entry{Key: path, Origin: "default", Doc: k.tag.Get("doc"), Inert: k.inert}
	from, set := l.origins[path]
	if set {
		entry.Origin, entry.Source = from.layer, from.node.place()
	}
	switch {
	case set && (k.freeForm() || k.elem != nil && k.elem.fields != nil):
		entry.Value = maskTree(plain(from.node), k.is("secret"))
	case k.elem != nil:
		list, _ := v.Interface().([]string)
		entry.Value = shownList(list, k.is("secret"))
	case set || !v.IsZero() || k.tag.Get("default") != "":
		entry.Value = shownScalar(k, reflect.Indirect(v))
	}
	return append(entries, entry)
}

// shownList keeps a secret command's program and masks its arguments.
func shownList(list []string, secret bool) []string {
	shown := append([]string{}, list...)
	for i := 1; secret && i < len(shown); i++ {
		shown[i] = masked
	}
	return shown
}

func shownScalar(k *key, v reflect.Value) any {
	switch {
	case k.is("secret"):
		return masked
	case k.is("url"):
		return maskURL(v.String())
	}
	return v.Interface()
}

func maskURL(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return masked
	}
	if u.RawQuery != "" {
		u.RawQuery = masked
	}
	if u.User == nil {
		return u.String()
	}
	u.User = nil
	return strings.Replace(u.String(), "://", "://"+masked+"@", 1)
}

// maskTree masks the strings of a free-form table that sit under a name that suggests a secret.
func maskTree(value any, secret bool) any {
	switch value := value.(type) {
	case map[string]any:
		for name, item := range value {
			value[name] = maskTree(item, secret || suggestsSecret(name))
		}
	case []any:
		for i, item := range value {
			value[i] = maskTree(item, secret)
		}
	case string:
		if secret {
			return masked
		}
	}
	return value
}

func suggestsSecret(name string) bool {
	words := []string{"key", "token", "secret", "pass", "auth", "credential", "cookie", "header", "query", "url", "mcp"}
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(name), word) })
}

func inline(value any) string {
	var parts []string
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return quote(value)
	case float64:
		if value > -1e15 && value < 1e15 {
			return strconv.FormatFloat(value, 'f', -1, 64)
		}
		return strconv.FormatFloat(value, 'e', -1, 64)
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, join("", name)+" = "+inline(value[name]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []string, []any:
		for _, item := range reflect.ValueOf(value).Seq2() {
			parts = append(parts, inline(item.Interface()))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return fmt.Sprint(value)
}
