package render

import (
	"fmt"
	"strings"

	"github.com/troupe-agent/troupe/messages"
)

// Transcript writes a session's messages as Markdown, whole and as the model had them. It shows no other event.
type Transcript struct {
	NoThinking bool
	// Tools is both, calls or none.
	Tools string
	// First and Last select turns. A zero Last means all.
	First, Last int

	turn int
}

// Selects says whether an event carries a message of the selected turns. It must see every event, in order.
func (t *Transcript) Selects(event messages.Event) bool {
	turn := t.turn
	switch body := event.Body.(type) {
	case messages.TurnStarted:
		t.turn = body.Turn
	case messages.MessageQueued:
		turn++
	}
	return event.Message != nil && event.Message.Role != messages.RoleSystem && (t.Last == 0 || turn >= t.First && turn <= t.Last)
}

// Text returns a selected event as text.
func (t *Transcript) Text(event messages.Event) string {
	var text strings.Builder
	switch body := event.Body.(type) {
	case messages.MessageQueued:
		fmt.Fprintf(&text, "## User (%s)\n\n", body.Kind)
	case messages.CommandFinished:
		text.WriteString("## User (command)\n\n")
	case messages.ModelReplied:
		fmt.Fprintf(&text, "## Assistant (turn %d)\n\n", t.turn)
	}
	for _, block := range event.Message.Blocks {
		switch {
		case block.Kind == messages.BlockText:
			text.WriteString(strings.TrimSpace(block.Text) + "\n\n")
		case block.Kind == messages.BlockThinking && !t.NoThinking && block.Text != "":
			text.WriteString("> " + strings.ReplaceAll(strings.TrimSpace(block.Text), "\n", "\n> ") + "\n\n")
		case block.Kind == messages.BlockCall && t.Tools != "none":
			call := block.Unwrapped()
			text.WriteString("Call `" + call.Name + "`:\n\n" + indented(call.Arguments))
		case block.Kind == messages.BlockResult && t.Tools == "both":
			label := "Result"
			if block.IsError {
				label = "Error"
			}
			text.WriteString(label + ":\n\n" + indented(block.Text))
		case block.Kind == messages.BlockImage && t.Tools == "both":
			fmt.Fprintf(&text, "(%s, %d bytes)\n\n", block.MediaType, len(block.Data))
		}
	}
	return Plain(text.String())
}

func indented(text string) string {
	return "    " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n    ") + "\n\n"
}
