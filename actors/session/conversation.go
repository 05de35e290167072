package session

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/messages"
)

// conversation is the fold of the events' messages: what the model is sent.
// It is left out of checkpoints, so that each message is stored once.
type conversation struct {
	system  string
	history []entry
	// inbox holds the user messages that the next turn delivers.
	inbox []entry
}

type entry struct {
	seq     int64
	kind    messages.MessageKind
	message *messages.Message
}

func (c *conversation) apply(event messages.Event) {
	switch body := event.Body.(type) {
	case messages.SessionStarted:
		c.system = event.Message.Text(messages.BlockText)
	case messages.MessageQueued:
		c.inbox = append(c.inbox, entry{seq: event.Seq, kind: body.Kind, message: event.Message})
	case messages.TurnStarted:
		c.history, c.inbox = append(c.history, c.inbox...), nil
	case messages.ModelReplied, messages.ToolFinished:
		c.history = append(c.history, entry{seq: event.Seq, message: event.Message})
	case messages.Undone:
		if at := indexOf(c.history, body.Before); at >= 0 {
			c.history, c.inbox = c.history[:at], nil
		} else if at := indexOf(c.inbox, body.Before); at >= 0 {
			c.inbox = c.inbox[:at]
		}
	}
}

func indexOf(entries []entry, seq int64) int {
	return slices.IndexFunc(entries, func(e entry) bool { return e.seq == seq })
}

func (c *conversation) messages() []*messages.Message {
	sent := make([]*messages.Message, 0, len(c.history))
	for _, e := range c.history {
		if e.message != nil {
			sent = append(sent, e.message)
		}
	}
	return sent
}

func (c *conversation) lastReply() *messages.Message {
	for _, e := range slices.Backward(c.history) {
		if e.message != nil && e.message.Role == messages.RoleAssistant {
			return e.message
		}
	}
	return nil
}

func (c *conversation) textAt(seq int64) string {
	all := slices.Concat(c.history, c.inbox)
	if at := indexOf(all, seq); at >= 0 {
		return all[at].message.Text(messages.BlockText)
	}
	return ""
}

// operatorSpoke says whether the model has yet to see something that the operator said.
func (c *conversation) operatorSpoke() bool {
	return slices.ContainsFunc(c.inbox, func(e entry) bool { return e.kind != messages.KindNotice })
}

// subject names a turn's commit by what the model said, or else by what it did first.
func subject(turn int, reply *messages.Message, first messages.ToolStarted) string {
	said := cmp.Or(strings.TrimSpace(reply.Text(messages.BlockText)), first.Name+" "+first.Summary)
	printable := strings.FieldsFunc(messages.Headline(said, 64), func(r rune) bool { return r <= ' ' || r >= 0x7f && r <= 0x9f })
	return fmt.Sprintf("Turn %d: %s", turn, strings.Join(printable, " "))
}
