package messages

import (
	"encoding/json"
	"strings"
)

// synonyms has, for an argument of any tool, the names that other harnesses give to the same thing.
// A model falls back on those that it was trained with. A tool's own names come first.
var synonyms = []struct{ own, others string }{
	{"path", "file_path file filename absolute_path target_file notebook_path paths dir dir_path directory directory_path " +
		"target_directory target_directories relative_path relative_workspace_path"},
	{"start_line", "offset line_offset start_line_one_indexed line_start from_line"},
	{"limit", "n_lines num_lines max_lines head head_limit max_results total_max_matches"},
	{"pattern", "query regex"},
	{"glob", "include includes include_pattern file_pattern glob_pattern"},
	{"exclude", "excludes exclude_pattern exclude_patterns ignore ignore_globs"},
	{"context", "-C context_lines"},
	{"before", "-B before_context"},
	{"after", "-A after_context"},
	{"files_only", "files_with_matches names_only -l"},
	{"edits", "replacements"},
	{"old_string", "old_str old_text old search"},
	{"new_string", "new_str new_text new replace content contents file_text"},
	{"replace_all", "allow_multiple"},
	{"patch", "input patch_text diff"},
	{"command", "cmd"},
	{"background", "run_in_background is_background"},
	{"workdir", "cwd dir dir_path directory working_dir working_directory"},
	{"timeout_s", "timeout_seconds timeout_secs timeout_sec"},
	{"wait_s", "timeout_s timeout_seconds wait_seconds"},
	{"id", "task_id job_id bash_id shell_id session_id"},
	{"input", "chars stdin text arguments"},
	{"title", "subject content"},
	{"parent", "parent_id"},
	{"depends_on", "dependencies blocked_by"},
	{"task", "prompt"},
	{"question", "prompt query task"},
	{"options", "choices"},
	{"name", "skill skill_name"},
	{"text", "content fact message chars input"},
	{"content", "message text"},
	{"url", "uri"},
	{"summary", "message"},
	{"plan_markdown", "plan"},
}

// Synonyms returns an argument's synonyms.
func Synonyms(own string) []string {
	for _, row := range synonyms {
		if row.own == own {
			return strings.Fields(row.others)
		}
	}
	return nil
}

// ArgumentKey makes one name of file_path, filePath and FilePath.
func ArgumentKey(name string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(name, "_", ""), "-", ""))
}

// Given returns a call's text for an argument, under whichever name it has, and a list as its words. It is for a title:
// only the daemon says what a call means.
func (b Block) Given(own string) string {
	var arguments map[string]json.RawMessage
	_ = json.Unmarshal([]byte(b.Arguments), &arguments) // a malformed call has none
	for _, name := range append([]string{own}, Synonyms(own)...) {
		for given, value := range arguments {
			if ArgumentKey(given) != ArgumentKey(name) {
				continue
			}
			words := []string{""}
			if json.Unmarshal(value, &words[0]) != nil && json.Unmarshal(value, &words) != nil {
				continue
			}
			if text := strings.Join(words, " "); text != "" {
				return text
			}
		}
	}
	return ""
}
