package tools

import (
	"cmp"
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/rules"
)

// translate turns the arguments of other harnesses into a tool's own. What it cannot be sure of it leaves, to be refused.
func (f *fitter) translate(given members, schema *jsonschema.Schema, prefix string) {
	if f.tool == "search" && given.get("regex").IsBool() {
		given.set("is_regex", given.take("regex").Bool())
	}
	for _, own := range schema.PropertyOrder {
		for _, other := range messages.Synonyms(own) {
			if schema.Properties[other] == nil {
				f.put(given, own, given.take(other))
			}
		}
	}
	f.duration(given, schema)
	switch {
	case f.tool == "ask_user" && prefix != "":
		labelOptions(given)
	case prefix != "":
	case f.tool == "ask_user":
		nest(given, schema, "questions")
	case f.tool == "read_file":
		f.lineRange(given)
	case f.tool == "search":
		f.searchOptions(given)
	case f.tool == "find_files":
		f.put(given, "pattern", given.take("glob", "glob_pattern", "file_pattern"))
	case f.tool == "apply_edit":
		f.singleEdit(given, schema)
	case f.tool == "run_command":
		f.commandLine(given)
	case f.tool == "add_task":
		describeTask(given)
	case f.tool == nameUpdateTask:
		taskStatus(given)
	case f.tool == NameFinish && !given.get("summary").Exists():
		f.put(given, "summary", given.takeAs("string", "result"))
	case f.tool == NameFinishPlanning && !given.get("summary").Exists() && given.get("plan_markdown").Str != "":
		given.set("summary", messages.Headline(strings.TrimLeft(given.get("plan_markdown").Str, "# \n"), 200))
	}
}

// put gives one of the tool's own arguments a value that came under another name.
func (f *fitter) put(given members, own string, other member) {
	switch has := given.get(own); {
	case !other.Exists():
	case !has.Exists() || isEmpty(has.Result):
		given[messages.ArgumentKey(own)] = other
	case !isEmpty(other.Result) && other.String() != has.String():
		f.fault("%s and %s mean the same, and differ", has.name, other.name)
	}
}

// duration reads a time in milliseconds, or with no unit, as seconds.
func (f *fitter) duration(given members, schema *jsonschema.Schema) {
	own := "timeout_s"
	if schema.Properties[own] == nil {
		own = "wait_s"
	}
	if schema.Properties[own] == nil {
		return
	}
	if ms := given.takeAs("number", "timeout_ms", "yield_time_ms"); ms.Exists() {
		f.put(given, own, member{ms.name, asJSON(ms.Num / 1000)})
	}
	// Some harnesses count this one in seconds, and some in milliseconds. 1800 is half an hour, and 5000 five seconds.
	if bare := given.takeAs("number", "timeout"); bare.Exists() {
		if bare.Num >= 10_000 || math.Mod(bare.Num, 1000) == 0 {
			bare.Result = asJSON(bare.Num / 1000)
		}
		f.put(given, own, bare)
	}
	if own != "wait_s" {
		return
	}
	switch block := given.takeAs("boolean", "block"); {
	case block.Type == gjson.False:
		given.take(own)
	case block.Type == gjson.True && !given.get(own).Exists():
		given.set(own, 30)
	}
}

// nest makes a list of one from an item's arguments that were given with no list round them.
func nest(given members, schema *jsonschema.Schema, list string) {
	if given.get(list).Exists() {
		return
	}
	item := map[string]json.RawMessage{}
	for _, own := range schema.Properties[list].Items.PropertyOrder {
		for _, name := range append(messages.Synonyms(own), own) {
			if found := given.take(name); found.Exists() {
				item[name] = json.RawMessage(found.Raw)
			}
		}
	}
	if len(item) > 0 {
		given.set(list, []any{item})
	}
}

// lineRange reads a last line, which is included, as a limit. One of -1 is the file's last.
func (f *fitter) lineRange(given members) {
	last := given.takeAs("number", "end_line", "end_line_one_indexed_inclusive", "line_end", "to_line")
	for _, name := range []string{"view_range", "read_range", "line_range"} {
		list := &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{Type: "integer"}}
		if ends := unquoted(given.get(name).Result, list).Array(); len(ends) == 2 && ends[1].Type == gjson.Number && !last.Exists() {
			given.take(name)
			f.put(given, "start_line", member{name, ends[0]})
			last = member{name, ends[1]}
		}
	}
	first := max(given.get("start_line").Float(), 1)
	switch {
	case given.takeAs("boolean", "should_read_entire_file").Bool():
		given.take("start_line")
	case !last.Exists() || last.Num == -1:
	case last.Num < first:
		f.fault("%s ends before the first line to read", last.name)
	default:
		f.put(given, "limit", member{last.name, asJSON(last.Num - first + 1)})
	}
}

func (f *fitter) searchOptions(given members) {
	if pattern := given.get("pattern").Str; pattern != "" {
		if given.takeAs("boolean", "literal", "fixed_strings", "-F").Bool() || given.takeAs("boolean", "is_regex", "is_regexp").Type == gjson.False {
			pattern = regexp.QuoteMeta(pattern)
		}
		if given.takeAs("boolean", "-i", "ignore_case", "case_insensitive").Bool() || given.takeAs("boolean", "case_sensitive").Type == gjson.False {
			pattern = "(?i)" + pattern
		}
		given.set("pattern", pattern)
	}
	if globs := stringsOf(given.get("glob").Result); len(globs) > 1 {
		given.set("glob", strings.Join(globs, ","))
	}
	if kind := given.takeAs("string", "type"); kind.Str != "" {
		f.put(given, "glob", member{kind.name, asJSON("*.{" + extensions(kind.Str) + "}")})
	}
	switch mode := given.takeAs("string", "output_mode"); mode.Str {
	case "", "content":
	case "files_with_matches":
		f.put(given, "files_only", member{mode.name, asJSON(true)})
	case "count", "count_matches":
		f.put(given, "count", member{mode.name, asJSON(true)})
	default:
		f.fault("%s must be content, files_with_matches or count", mode.name)
	}
}

// extensions are those of a type of file, as ripgrep names it. Most types are named for their only one.
func extensions(kind string) string {
	return cmp.Or(map[string]string{
		"c": "c,h", "cpp": "cpp,cc,cxx,hpp,hh,hxx,h", "csharp": "cs", "elixir": "ex,exs", "haskell": "hs", "html": "html,htm",
		"js": "js,jsx,mjs,cjs,vue", "javascript": "js,jsx,mjs,cjs", "kotlin": "kt,kts", "markdown": "md,mdx,markdown", "md": "md,mdx,markdown",
		"perl": "pl,pm", "py": "py,pyi", "python": "py,pyi", "ruby": "rb", "rust": "rs", "sh": "sh,bash,zsh",
		"ts": "ts,tsx,mts,cts", "typescript": "ts,tsx,mts,cts", "yaml": "yaml,yml",
	}[kind], kind)
}

// singleEdit reads the call of a tool that makes one replacement, or writes a whole file.
func (f *fitter) singleEdit(given members, schema *jsonschema.Schema) {
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return given.get(name).Exists() })
	}
	replaces := has("old_string", "expected_replacements") || has(messages.Synonyms("old_string")...) || given.get("replace_all").Bool()
	switch command := given.get("command"); command.Str {
	case "str_replace":
		given.take("command")
		replaces = true
	case "create":
		f.put(given, "kind", given.take("command"))
	}
	if has("content", "contents", "file_text") && !has("edits", "kind") && !replaces {
		given.set("kind", "overwrite")
	}
	nest(given, schema, "edits")
}

// commandLine reads a list of words as the line that runs them, so that rules, hooks and the operator see a line.
func (f *fitter) commandLine(given members) {
	if len(stringsOf(given.get("commands").Result)) == 1 {
		f.put(given, "command", given.take("commands"))
	}
	command := given.get("command").Result
	words := stringsOf(command)
	if inner := gjson.Parse(command.Str); json.Valid([]byte(command.Str)) && len(stringsOf(inner)) > 1 {
		words = stringsOf(inner)
	}
	if args := stringsOf(given.get("args").Result); args != nil && command.Type == gjson.String && !strings.ContainsAny(command.Str, " \t\n") {
		given.take("args")
		words = append([]string{command.Str}, args...)
	}
	if len(words) < 2 {
		return
	}
	if len(words) == 3 && slices.Contains([]string{"bash", "sh", "/bin/bash", "/bin/sh"}, words[0]) && (words[1] == "-c" || words[1] == "-lc") {
		given.set("command", words[2])
		return
	}
	given.set("command", rules.Line(words))
}

// labelOptions reads an option with a label and a description as one line.
func labelOptions(question members) {
	options := question.get("options").Array()
	var lines []string
	for _, option := range options {
		if label := option.Get("label").Str; label != "" && option.IsObject() {
			lines = append(lines, strings.TrimSuffix(label+": "+option.Get("description").Str, ": "))
		}
	}
	if len(lines) > 0 && len(lines) == len(options) {
		question.set("options", lines)
	}
}

// describeTask keeps a task's description, which is more than a remark, in its title.
func describeTask(given members) {
	if description := given.takeAs("string", "description").Str; description != "" {
		given.set("title", strings.TrimPrefix(given.get("title").String()+": "+description, ": "))
	}
}

func taskStatus(given members) {
	switch given.get("status").Str {
	case "completed":
		given.set("status", messages.TaskDone)
	case "cancelled", "deleted":
		given.set("status", messages.TaskDropped)
	}
}
