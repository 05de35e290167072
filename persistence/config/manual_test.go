package config

import (
	"cmp"
	"fmt"
	"os"
	"reflect"
	"strings"

	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// keyTables writes the manual's tables of keys: one for each top-level table, then the inert keys.
func keyTables() string {
	var titles []string
	rows := map[string][]string{}
	const inert = "Accepted, but without effect in this version"
	schema().leaves("", func(path string, k *key) {
		title, _, _ := strings.Cut(path, ".")
		switch title = strings.Replace(title, "presets", "preset", 1); {
		case k.inert:
			title = inert
		case title == "models" && !strings.HasPrefix(path, "models.default."):
			return
		case rows[title] == nil:
			titles = append(titles, title)
		}
		value := ""
		if k.tag.Get("default") != "" {
			v := reflect.New(k.typ).Elem()
			k.setDefaults(v)
			value = "`" + inline(v.Interface()) + "`"
		}
		allowed := strings.TrimPrefix(k.allowed(), "one of ")
		if from, to, ok := strings.Cut(k.tag.Get("alias"), "="); ok {
			allowed += fmt.Sprintf(" (%q means %q)", from, to)
		}
		path = strings.NewReplacer("models.default.", "models.<role>.", ".models.<name>", ".models.<id>").Replace(path)
		rows[title] = append(rows[title], fmt.Sprintf("| `%s` | %s | %s | %s |\n", path, cmp.Or(value, "unset"), allowed, k.tag.Get("doc")))
	})
	var b strings.Builder
	for _, title := range append(titles, inert) {
		fmt.Fprintf(&b, "\n### %s\n\n| Key | Default | Values | Meaning |\n|---|---|---|---|\n%s", title, strings.Join(rows[title], ""))
	}
	return b.String()
}

var _ = ginkgo.Describe("The manual", func() {
	ginkgo.It("lists the keys as the struct tags describe them", func() {
		const path, marker = "../../docs/config.md", "<!-- Generated from here on: TROUPE_UPDATE_DOCS=1 go test ./persistence/config -->\n"
		page, err := os.ReadFile(path)
		Expect(err).NotTo(HaveOccurred())
		prose, tables, found := strings.Cut(string(page), marker)
		Expect(found).To(BeTrue())
		if os.Getenv("TROUPE_UPDATE_DOCS") != "" {
			tables = keyTables()
			Expect(os.WriteFile(path, []byte(prose+marker+tables), 0o644)).To(Succeed())
		}
		Expect(tables).To(Equal(keyTables()), "run: TROUPE_UPDATE_DOCS=1 go test ./persistence/config")
	})
	ginkgo.It("has a meaning for every key, and a lower bound for every number", func() {
		schema().leaves("", func(path string, k *key) {
			Expect(k.tag.Get("doc")).NotTo(BeEmpty(), path)
			Expect(k.allowed()).NotTo(MatchRegexp(`from( to|,|$)`), path)
		})
	})
})
