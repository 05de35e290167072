package render

import (
	"fmt"

	"github.com/troupe-agent/troupe/messages"
)

var handedBack = map[string]string{
	messages.ForGate:     "the gate is not green",
	messages.ForTasks:    "tasks are still open",
	messages.ForReview:   "a reviewer's finding blocks it",
	messages.ForStanding: "there is a standing goal",
}

// showContext shows what the harness does around the model's work.
func (c *Conversation) showContext(body messages.Body) {
	aside := func(format string, args ...any) { c.line("%s", c.Dim("· "+fmt.Sprintf(format, args...))) }
	switch body := body.(type) {
	case messages.HandedBack:
		aside("not finished: %s", handedBack[body.For])
	case messages.Elided:
		aside("context: shortened tool results to make room")
	case messages.Overflowed:
		aside("context: the provider found the conversation too long")
	case messages.Compacted:
		if body.Skipped {
			aside("context: there is nothing to summarise yet")
		} else {
			aside("context: summarised the earlier turns")
		}
	case messages.Inspected:
		if len(body.Altered) > 0 {
			c.line("%s the run %s", c.Alert("note:"), Line(messages.Alterations(body.Altered)))
		}
	case messages.Stopping:
		c.block(body.Plan, diffLines, false, func(line string) string { return line })
	case messages.AsideAnswered:
		c.line("%s %s", c.Bold("» btw:"), Line(messages.Headline(body.Question, lineRunes)))
		c.block(body.Answer, diffLines, false, func(line string) string { return line })
	}
}
