package session

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/provider"
	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/actors/session/internal/textcall"
	"github.com/troupe-agent/troupe/messages"
)

const (
	// callReminders bounds how often a model that writes its calls as text is told so before it makes one.
	callReminders = 3
	// notACall opens each reminder, and is how the fold knows one.
	notACall = "Nothing was run: a tool call written as text is not a call. "
)

func remindsToCall(event messages.Event) bool {
	return event.Message != nil && strings.HasPrefix(event.Message.Text(messages.BlockText), notACall)
}

// callOwed keeps a reply that only spells out a call from ending the session. Where a
// tool finishes the session, a model that has been reminded cannot end it by saying so either.
func (s step) callOwed() (next move, owed bool) {
	canFinish := !s.tools.HandsBack && slices.ContainsFunc(s.offered, func(tool provider.Tool) bool { return tools.Finishes(tool.Name) })
	name, written := textcall.Find(s.Closing, s.offered, !canFinish)
	switch reminders := s.Guards.Reminders; {
	case !written && (reminders == 0 || !canFinish), s.closingResult() != nil:
		return wait, false
	case s.View.Paused && s.Stop == nil:
		return wait, true
	case reminders >= callReminders:
		return stop(messages.EndCallsAsText, "the model wrote a tool call as text, and made no call after %d reminders; "+
			"check that the model can call tools, and that its server is set to parse them", reminders), true
	}
	which := "the tool"
	if name != "" {
		which += " " + name
	}
	text := notACall + fmt.Sprintf("Call %s through the tool-calling interface, not in the text of your reply.", which)
	if !canFinish {
		text += " If it was only an example, say so."
	}
	return move{events: []messages.Event{mail.Say(messages.KindNotice, text)}}, true
}
