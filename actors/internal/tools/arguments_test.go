package tools

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/messages"
)

func TestTools(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "tools")
}

func named(name string) *Tool {
	return table[slices.IndexFunc(table, func(tool *Tool) bool { return tool.Name == name })]
}

func encoded(value any) string {
	GinkgoHelper()
	text, err := json.Marshal(value)
	Expect(err).NotTo(HaveOccurred())
	return string(text)
}

// written makes a value that fits a schema, and the same as a careless model might write it.
func written(random *rand.Rand, schema *jsonschema.Schema) (exact, careless any) {
	switch schema.Type {
	case "string":
		text := []string{"a", "", "7", "true", "null", "[]", `{"a": "<é>"}`}[random.IntN(7)]
		return text, text
	case "integer", "number":
		exact = random.IntN(1000)
		careless = exact
	case "boolean":
		exact = random.IntN(2) == 0
		careless = exact
	case "array":
		item, carelessItem := written(random, schema.Items)
		exact, careless = []any{item}, []any{nil, carelessItem}
		if schema.Items.Type == "object" && random.IntN(2) == 0 {
			careless = carelessItem
		}
	default:
		exact, careless = writtenObject(random, schema)
	}
	if _, quoted := careless.(string); !quoted && random.IntN(2) == 0 {
		careless = encoded(careless)
	}
	return exact, careless
}

func writtenObject(random *rand.Rand, schema *jsonschema.Schema) (exact, careless map[string]any) {
	exact, careless = map[string]any{}, map[string]any{}
	for _, name := range schema.PropertyOrder {
		switch property := schema.Properties[name]; {
		case slices.Contains(schema.Required, name) || random.IntN(2) == 0:
			exact[name], careless[name] = written(random, property)
		case property.Type == "array":
			careless[name] = []any{nil, "", map[string]any{}}[random.IntN(3)]
		default:
			careless[name] = []any{nil, "", []any{}}[random.IntN(3)]
		}
	}
	return exact, careless
}

var _ = Describe("a call's arguments", func() {
	It("mean what they would with the right types, for every tool", func() {
		random := rand.New(rand.NewPCG(18, 1))
		for _, tool := range slices.Concat(table, sessionTools) {
			for range 50 {
				exact, careless := writtenObject(random, tool.schema())
				want := tool.blank()
				Expect(json.Unmarshal([]byte(encoded(exact)), want)).To(Succeed())
				Expect(tool.decode(encoded(exact))).To(Equal(want))
				Expect(tool.decode(encoded(careless))).To(Equal(want), "%s %s", tool.Name, encoded(careless))
			}
		}
	})

	It("are refused for any name that nobody uses, by every tool", func() {
		random := rand.New(rand.NewPCG(21, 1))
		for _, tool := range slices.Concat(table, sessionTools) {
			for _, value := range []any{"", 0, false, "x", []any{}} {
				given, _ := writtenObject(random, tool.accepted())
				given["Some_Other"] = value
				Expect(tool.decode(encoded(given))).Error().To(MatchError("there is no Some_Other"), tool.Name)
			}
		}
	})

	It("are read under every synonym, in every tool", func() {
		random := rand.New(rand.NewPCG(21, 2))
		for _, tool := range slices.Concat(table, sessionTools) {
			schema := tool.accepted()
			for _, own := range schema.PropertyOrder {
				for _, other := range slices.DeleteFunc(messages.Synonyms(own), func(name string) bool { return schema.Properties[name] != nil }) {
					given, _ := writtenObject(random, schema)
					given[own], _ = written(random, schema.Properties[own])
					want, err := tool.decode(encoded(given))
					Expect(err).NotTo(HaveOccurred())
					given[other] = given[own]
					delete(given, own)
					Expect(tool.decode(encoded(given))).To(Equal(want), "%s %s", tool.Name, other)
				}
			}
		}
	})

	DescribeTable("of another harness keep their meaning", func(name, given, want string) {
		Expect(named(name).fit(given)).To(MatchJSON(want))
	}, EntryDescription("%s %s as %s"),
		Entry(nil, "read_file", `{"filePath": "a", "offset": "300", "limit": 5}`, `{"path": "a", "start_line": 300, "limit": 5}`),
		Entry(nil, "read_file", `{"path": "a", "startLine": "3", "endLine": "4"}`, `{"path": "a", "start_line": 3, "limit": 2}`),
		Entry(nil, "read_file", `{"path": "a", "view_range": "[3, -1]"}`, `{"path": "a", "start_line": 3}`),
		Entry(nil, "read_file", `{"target_file": "a", "start_line_one_indexed": 5, "end_line_one_indexed_inclusive": 6, "should_read_entire_file": true, "explanation": "x"}`, `{"path": "a"}`),
		Entry(nil, "list_dir", `{"dir_path": "a", "ignore": ["*.o"], "recursive": false}`, `{"path": "a", "exclude": ["*.o"]}`),
		Entry(nil, "search", `{"pattern": "a", "-i": true, "-n": true, "-A": 1, "-C": 2, "type": "rust", "output_mode": "content", "head_limit": 9}`,
			`{"pattern": "(?i)a", "after": 1, "context": 2, "glob": "*.{rs}", "limit": 9}`),
		Entry(nil, "search", `{"query": "a(", "isRegexp": false, "include": ["*.c", "*.h"], "output_mode": "files_with_matches"}`,
			`{"pattern": "a\\(", "glob": "*.c,*.h", "files_only": true}`),
		Entry(nil, "search", `{"pattern": "a.", "regex": false, "caseSensitive": true}`, `{"pattern": "a\\."}`),
		Entry(nil, "find_files", `{"glob_pattern": "*.go", "target_directory": "a"}`, `{"pattern": "*.go", "path": "a"}`),
		Entry(nil, "apply_edit", `{"filePath": "a", "oldString": "b", "newString": "", "replaceAll": true}`,
			`{"path": "a", "edits": [{"old_string": "b", "new_string": "", "replace_all": true}]}`),
		Entry(nil, "apply_edit", `{"path": "a", "edits": "[{\"oldText\": \"b\", \"newText\": \"c\"}]"}`, `{"path": "a", "edits": [{"old_string": "b", "new_string": "c"}]}`),
		Entry(nil, "apply_edit", `{"file_path": "a", "content": "b"}`, `{"path": "a", "edits": [{"new_string": "b", "kind": "overwrite"}]}`),
		Entry(nil, "apply_edit", `{"path": "a", "old_str": "b", "content": "c"}`, `{"path": "a", "edits": [{"old_string": "b", "new_string": "c"}]}`),
		Entry(nil, "apply_edit", `{"command": "str_replace", "path": "a", "content": "c"}`, `{"path": "a", "edits": [{"new_string": "c"}]}`),
		Entry(nil, "apply_edit", `{"path": "a", "content": "c", "replace_all": true}`, `{"path": "a", "edits": [{"new_string": "c", "replace_all": true}]}`),
		Entry(nil, "apply_edit", `{"command": "create", "path": "a", "file_text": "b"}`, `{"path": "a", "edits": [{"new_string": "b", "kind": "create"}]}`),
		Entry(nil, "run_command", `{"command": ["bash", "-lc", "a | b"], "cwd": "sub", "timeout_ms": 1500}`, `{"command": "a | b", "workdir": "sub", "timeout_s": 1.5}`),
		Entry(nil, "run_command", `{"cmd": ["rm", "a b", "*", "$x;y"]}`, `{"command": "rm 'a b' '*' '$x;y'"}`),
		Entry(nil, "run_command", `{"command": "[\"ls\", \"-l\"]", "run_in_background": true, "description": "x"}`, `{"command": "ls -l", "background": true}`),
		Entry(nil, "run_command", `{"command": "[ \"a\" ]", "timeout": 120000}`, `{"command": "[ \"a\" ]", "timeout_s": 120}`),
		Entry(nil, "run_command", `{"command": ["ls -l"], "timeout": 1800}`, `{"command": "ls -l", "timeout_s": 1800}`),
		Entry(nil, "read_background", `{"task_id": "bg1", "block": true, "timeout": 5000}`, `{"id": "bg1", "wait_s": 5}`),
		Entry(nil, "add_task", `{"subject": "a", "description": "b", "activeForm": "c"}`, `{"title": "a: b"}`),
		Entry(nil, "update_task", `{"taskId": "t1", "status": "completed"}`, `{"id": "t1", "status": "done"}`),
		Entry(nil, "ask_user", `{"question": "a", "header": "h", "options": [{"label": "b", "description": "c"}]}`, `{"questions": [{"question": "a", "options": ["b: c"]}]}`),
		Entry(nil, "finish_session", `{"result": "a"}`, `{"summary": "a"}`),
	)

	It("keep the bytes of an object that is not troupe's to read", func() {
		const result = `{"z": null, "id": 12345678901234567890, "list": "[]"}`
		Expect(named(NameFinish).decode(`{"summary": "", "result": ` + result + `}`)).To(HaveField("Result", BeEquivalentTo(result)))
	})

	DescribeTable("are read", func(name, given, field string, want any) {
		Expect(named(name).decode(given)).To(HaveField(field, want))
	},
		Entry("with a whole number that has a point", "read_file", `{"path": "a", "limit": 2.0}`, "Limit", 2),
		Entry("with one that is too large", "read_file", `{"path": "a", "limit": 1e30}`, "Limit", 1<<31-1),
		Entry("with Python's word for true", "run_command", `{"command": "a", "background": "True"}`, "Background", true),
		Entry("with one word for a list of them", "add_task", `{"title": "a", "depends_on": "t1"}`, "DependsOn", []string{"t1"}),
		Entry("by the last of two values", "run_command", `{"command": "a", "Command": "b"}`, "Command", "b"),
	)

	DescribeTable("are refused with every fault", func(name, given, faults string) {
		Expect(named(name).decode(given)).Error().To(MatchError(faults))
	},
		Entry("of a list", "list_dir", `[]`, "they must be one JSON object"),
		Entry("of what is not JSON", "list_dir", `{"path"`, "they must be one JSON object"),
		Entry("of null for what is required", "read_file", `{"path": null}`, "path is missing"),
		Entry("of an empty value for it", "read_file", `{"path": []}`, "path must be a string, not []"),
		Entry("of types", "read_file", `{"path": 1, "start_line": "top", "limit": 1.5}`,
			`path must be a string, not 1; start_line must be a whole number, not "top"; limit must be a whole number, not 1.5`),
		Entry("of words for a flag", "run_command", `{"command": "a", "background": "no"}`, `background must be true or false, not "no"`),
		Entry("of names in a list", "apply_edit", `{"path": "a", "edits": [{"new_string": ""}, {"from": "a", "to": "b"}]}`,
			"edits[1].new_string is missing; there is no edits[1].from or edits[1].to"),
		Entry("of a name that would change what runs", "run_command", `{"command": "rm -r data", "env": {"A": "b"}, "tty": true}`, "there is no env or tty"),
		Entry("of two names that disagree", "run_command", `{"command": "a", "cwd": "x", "workdir": "y"}`, "workdir and cwd mean the same, and differ"),
		Entry("of a unit in words", "run_command", `{"command": "a", "timeout": "5m"}`, "there is no timeout"),
		Entry("of a range that runs backwards", "read_file", `{"path": "a", "start_line": 9, "end_line": 3}`, "end_line ends before the first line to read"),
		Entry("of a trial run", "apply_edit", `{"path": "a", "content": "b", "dryRun": true}`, "there is no dryRun"),
		Entry("of an append", "apply_edit", `{"path": "a", "content": "b", "mode": "append"}`, "there is no mode"),
		Entry("of an insertion", "apply_edit", `{"command": "insert", "path": "a", "insert_line": 3, "new_str": "b"}`, "there is no command or insert_line"),
		Entry("of two paths", "search", `{"pattern": "a", "paths": ["b", "c"]}`, `paths must be a string, not ["b", "c"]`),
	)
})
