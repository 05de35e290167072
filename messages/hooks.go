package messages

// The moments at which hooks run, as config and a hook's input name them.
const (
	HookBeforeTool = "before_tool"
	HookAfterTool  = "after_tool"
	HookOnWait     = "on_wait"
	HookOnEnd      = "on_end"
)

// HooksStarted is synced before the hooks of a wait or an end run, so that a restart does not run them again.
type HooksStarted struct {
	Moment string `json:"moment"`
	// Subject tells one wait from the next.
	Subject string `json:"subject,omitempty"`
}

// Type implements Body.
func (HooksStarted) Type() string { return "hooks.start" }

// ToolNames lists troupe's tools, for config to check a hook against: those that an actor is sent, and the session's own steps.
func ToolNames() (dispatched, own []string) {
	dispatched = []string{
		"read_file", "list_dir", "search", "find_files", "apply_edit", "apply_patch", "run_command", "read_background", "write_background", "stop_background",
		"device_state", "read_inbox", "send_message", "find_capability", "run_capability", "remember", "use_skill", "read_session", "fetch",
	}
	own = []string{
		"run_verify_command", "run_metric_command", "add_task", "update_task", "list_tasks", "parallel", "explore", "find_tools", CallTool, "ask_user",
		"finish_session", "finish_planning", "start_session", "list_sessions", "show_session", "steer_session", "stop_session",
	}
	return dispatched, own
}
