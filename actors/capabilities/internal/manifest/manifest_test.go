package manifest_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/actors/capabilities/internal/manifest"
)

func TestManifest(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "manifest")
}

const good = `version: 1
name: shop
type: http
services:
  api:
    baseURL: https://shop.example.com
capabilities:
  read:
    service: api
    method: GET
    path: /orders
    request:
      query:
        id: "{{ input.id }}"
    inputSchema:
      type: object
    outputSchema: {}
workflows:
  twice:
    inputSchema: {}
    outputSchema: true
    steps:
      - id: first
        use: read
`

var _ = DescribeTable("a bad manifest names its line and field",
	func(old, replacement string, line int, field, cause string) {
		Expect(good).To(ContainSubstring(old))
		_, err := manifest.Parse(strings.Replace(good, old, replacement, 1))
		fault, _ := errors.AsType[*manifest.Fault](err)
		Expect(fault).To(And(HaveField("Line", line), HaveField("Field", HaveSuffix(field)), HaveField("Text", ContainSubstring(cause))))
	},
	Entry("another version", "version: 1", "version: 2", 1, "version", "must be 1"),
	Entry("a name that is a path", "name: shop", "name: ../shop", 2, "name", "kebab-case"),
	Entry("an unknown type", "type: http", "type: grpc", 3, "type", "http, mcp or a2a"),
	Entry("another type's field", "type: http", "type: http\nexecutable: /x", 4, "executable", "unknown field"),
	Entry("a misspelt field", "baseURL", "baseUrl", 6, "services.api.baseUrl", "did you mean baseURL"),
	Entry("a duplicate key", "    path:", "    method: PUT\n    path:", 11, "read.method", "line 10"),
	Entry("an alias", "outputSchema: true", "description: &a x\n    outputSchema: *a", 22, "outputSchema", "aliases"),
	Entry("a second document", "workflows:", "---\nworkflows:", 18, "", "second document"),
	Entry("a tab", "    method", "\tmethod", 10, "", "tab"),
	Entry("a line that is indented too little", "    outputSchema: {}", "   outputSchema: {}", 17, "", "not valid YAML"),
	Entry("a quote that is never closed", "use: read", "use: 'read", 24, "", "not valid YAML"),
	Entry("an alias of nothing", "use: read", "use: *read", 24, "", "unknown anchor"),
	Entry("a no-break space after a colon", "name: shop", "name:\u00a0shop", 2, "", "no-break space"),
	Entry("no-break spaces for indentation", "    path", "\u00a0\u00a0\u00a0\u00a0path", 11, "", "no-break space"),
	Entry("plain HTTP", "https://shop.example.com", "http://127.0.0.1.example.com", 6, "baseURL", "HTTPS"),
	Entry("a password in a URL", "https://", "https://me:pw@", 6, "baseURL", "password"),
	Entry("a timeout with no unit", "    baseURL", "    timeout: 10\n    baseURL", 6, "timeout", "10s"),
	Entry("another integration's secret", "services:", "credentials: {a: {secret: bank.key}}\nservices:", 4, "credentials.a.secret", "shop.KEY"),
	Entry("an undeclared secret", "input.id", "secrets.key", 14, "query.id", "not declared"),
	Entry("an unquoted template", `"{{ input.id }}"`, "{{ input.id }}", 14, "query.id", "quotes"),
	Entry("a template for a key", "id: ", `"{{ input.key }}": `, 14, "", "cannot be a template"),
	Entry("a number that YAML versions read differently", `"{{ input.id }}"`, "0210", 14, "query.id", "quotes"),
	Entry("an unknown service", "service: api", "service: web", 9, "service", "api"),
	Entry("a path that climbs", "/orders", "/a/%2e%2e/b", 11, "path", ".."),
	Entry("a path with a host", "/orders", "//other/x", 11, "path", "one slash"),
	Entry("a path with a query", "/orders", "/orders?a=b", 11, "path", "request.query"),
	Entry("no schema", "    outputSchema: {}\n", "", 8, "read.outputSchema", "required"),
	Entry("an external reference", "type: object", "$ref: other.json", 16, "inputSchema.$ref", "external"),
	Entry("a reference to itself", "type: object", `allOf: [{$ref: "#"}]`, 15, "inputSchema.$ref", "circle"),
	Entry("a type that JSON lacks", "type: object", "properties:\n        a: {type: int}", 17, "properties.a.type", "integer"),
	Entry("a keyword of the wrong kind", "type: object", "properties:\n        a: {required: true}", 17, "properties.a.required", "kind of value"),
	Entry("nesting past the limit", "type: object", "const: "+strings.Repeat("[", 100)+strings.Repeat("]", 100), 16, "0", "100 levels"),
	Entry("a broken jq expression", "    request:", "    hooks: {afterResponse: [{transform: {language: jq, expression: '.['}}]}\n    request:", 12, "expression", "jq"),
	Entry("a hook with two actions", "    request:", "    hooks: {beforeRequest: [{removeHeaders: [A], setHeaders: {B: c}}]}\n    request:", 12, "beforeRequest.0", "exactly one"),
	Entry("an executable hook that is not allowed", "    request:", "    hooks: {beforeRequest: [{exec: {command: [/x], env: []}}]}\n    request:", 12, "exec", "allowExecutableHooks"),
	Entry("a step that reads itself", "use: read", "use: read\n        input: '{{ steps.first }}'", 25, "input", "earlier step"),
	Entry("a workflow that uses itself", "use: read", "use: twice", 24, "use", "not a workflow"),
)

var _ = It("reads the same however it is saved", func() {
	wide := "\xff\xfe" + strings.Join(strings.Split(good, ""), "\x00") + "\x00"
	for _, saved := range []string{"\uFEFF" + good, strings.ReplaceAll(good, "\n", "\r\n"), wide} {
		Expect(manifest.Source([]byte(saved))).To(Equal(good))
	}
	Expect(manifest.Parse("---\n" + good + "---\n")).Error().NotTo(HaveOccurred())
})

var _ = It("checks values against a schema that refers to itself through a property", func() {
	m, err := manifest.Parse(strings.Replace(good, "type: object", `{type: object, properties: {$ref: {type: string}, child: {$ref: "#"}}}`, 1))
	Expect(err).NotTo(HaveOccurred())
	Expect(m.Capabilities["read"].Input.Check(map[string]any{"child": map[string]any{"$ref": "x"}})).To(Succeed())
	Expect(m.Capabilities["read"].Input.Check(map[string]any{"child": map[string]any{"child": "x"}})).NotTo(Succeed())
})

var _ = It("takes a price as a multiple of a cent", func() {
	m, err := manifest.Parse(strings.Replace(good, "type: object", `properties: {prices: {items: {multipleOf: 0.01}}}`, 1))
	Expect(err).NotTo(HaveOccurred())
	Expect(m.Capabilities["read"].Input.Check(map[string]any{"prices": []any{json.Number("19.99"), json.Number("0.07"), "free"}})).To(Succeed())
	Expect(m.Capabilities["read"].Input.Check(map[string]any{"prices": []any{json.Number("19.991")}})).To(MatchError("prices[]: 19.991 is not a multiple of 0.01"))
})

// FuzzParse holds that any text gives a manifest or a located fault. Its seeds are the good one with each line cut short or left out.
func FuzzParse(f *testing.F) {
	for line := range strings.Lines(good) {
		key, _, _ := strings.Cut(line, ":")
		for _, other := range []string{"", key + ":\n", key + ": []\n", key + ": [~]\n", key + ": {}\n", key + ": x\n"} {
			f.Add(strings.Replace(good, line, other, 1))
		}
	}
	f.Fuzz(func(t *testing.T, source string) {
		_, err := manifest.Parse(source)
		if fault, located := errors.AsType[*manifest.Fault](err); err != nil && (!located || fault.Line < 1) {
			t.Fatalf("%q: %v", source, err)
		}
	})
}
