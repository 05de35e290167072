package tools

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/troupe-agent/troupe/messages"
)

// changesNothing says whether another harness's argument is only a remark, or asks for what troupe does anyway.
func changesNothing(tool, key string, value gjson.Result) bool {
	among := func(names string) bool { return slices.Contains(strings.Fields(messages.ArgumentKey(names)), key) }
	word := strings.ToLower(value.String())
	switch {
	case among("security_risk task_progress active_form"):
		return true
	case among("description explanation justification"): // but where it would be a part of what the model says
		return !Finishes(tool) && !slices.Contains([]string{"ask_user", "remember", "send_message"}, tool)
	case among("tty is_input with_escalated_permissions dangerously_disable_sandbox requires_approval require_user_approval " +
		"multiline no_ignore include_ignored_files dry_run"):
		return word == "false"
	case among("respect_git_ignore hidden"):
		return word == "true"
	}
	switch tool {
	case "run_command", NameReadBackground:
		return among("max_output_tokens max_output_length login prefix_rule") ||
			among("sandbox_permissions") && word == "use_default" || among("shell") && strings.HasSuffix(word, "bash")
	case "apply_edit":
		return among("instruction instructions")
	case "list_dir":
		return among("recursive") && word == "false" || among("depth") && word == "1"
	case "search":
		return among("-n")
	case "fetch":
		return among("prompt") || among("format") && word != "html"
	case "ask_user":
		return among("header id multi_select multiple")
	}
	return false
}
