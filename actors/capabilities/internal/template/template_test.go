package template_test

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/actors/capabilities/internal/template"
)

func TestTemplate(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "template")
}

var _ = DescribeTable("a template yields",
	func(text string, want any) {
		parsed, err := template.Parse(text)
		Expect(err).NotTo(HaveOccurred())
		Expect(parsed.Value(template.Scope{"input": map[string]any{"n": json.Number("7"), "größe": []any{true, "{{ input.n }}"}}})).To(Equal(want))
	},
	Entry("the value itself when it is the whole string", "{{input.n}}", json.Number("7")),
	Entry("text when it is not", " {{ input.n }}", " 7"),
	Entry("an item of a list, either way", "{{ input.größe[0] }}{{ input.größe.0 }}", "truetrue"),
	Entry("a value that looks like a template, as it is", "{{ input.größe[1] }}!", "{{ input.n }}!"),
	Entry("braces around it as text", "{{{ input.n }}} }}", "{7} }}"),
	Entry("nothing of nothing", "", ""),
)

var _ = DescribeTable("a malformed template is refused",
	func(text string) { Expect(template.Parse(text)).Error().To(HaveOccurred()) },
	Entry(nil, "{{ input.a"), Entry(nil, "{{}}"), Entry(nil, "{{ env.HOME }}"), Entry(nil, "{{ input..a }}"), Entry(nil, "{{ input.a | upper }}"),
	Entry(nil, "{{ secrets }}"), Entry(nil, "{{ steps }}"), Entry(nil, "{{ input.a[-1] }}"), Entry(nil, "{{ input.a[0 }}"), Entry(nil, "{{ input.{{ input.a }} }}"),
)

// FuzzParse holds that what parses reads back the same, and that an escaped value adds no path segment.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"", "/a/{{ input }}/b", "{{{input.a[0][1].b}}}", "{{ secrets.a-b }}{{ steps.x }}", "{{", "}}{", "{{ input.é }}\xff"} {
		f.Add(seed, "../{{ secrets.a-b }}?x#y")
	}
	f.Fuzz(func(t *testing.T, text, input string) {
		parsed, err := template.Parse(text)
		if err != nil {
			return
		}
		if again, err := template.Parse(parsed.String()); err != nil || again.String() != parsed.String() {
			t.Fatalf("%q is written as %q, which reads as %q, %v", text, parsed, again, err)
		}
		filled, err := parsed.Text(template.Scope{"input": input}, url.PathEscape)
		for _, mark := range []string{"/", "?", "#"} {
			if err == nil && strings.Count(filled, mark) != strings.Count(text, mark) {
				t.Fatalf("%q with %q gives %q", text, input, filled)
			}
		}
	})
}
