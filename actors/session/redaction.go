package session

import (
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/messages"
)

// redactionState tells a mark that stands for a key from the same text in a task or a source file.
type redactionState struct {
	// Shown is set once the model has been given that text, and Marked once it is known to hide something.
	Shown, Marked bool
}

func (r *redactionState) apply(event messages.Event) {
	if _, hidden := event.Body.(messages.KeyHidden); hidden {
		r.Marked = true
	}
	if r.Marked || event.Message == nil || event.Message.Role == messages.RoleAssistant {
		return
	}
	if slices.ContainsFunc(event.Message.Blocks, func(block messages.Block) bool { return strings.Contains(block.Text, messages.RedactionMark) }) {
		// Servers and capabilities hide secrets of their own, and a saved fact had its keys hidden by an earlier session.
		finished, _ := event.Body.(messages.ToolFinished)
		r.Shown, r.Marked = true, strings.HasPrefix(finished.Name, "mcp__") || finished.Name == "run_capability" || finished.Name == "remember"
	}
}

// noteHiddenKey journals what only the host knows, so that it outlasts a restart.
func (a *actor) noteHiddenKey() {
	if r := a.state.Redaction; r.Shown && !r.Marked && a.state.View.Live && a.Host.HasRedacted() {
		a.stage(record(messages.KeyHidden{}).events)
	}
	a.policy.tools.Marked = a.state.Redaction.Marked
}
