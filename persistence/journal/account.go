package journal

import (
	"slices"
	"time"

	"github.com/troupe-agent/troupe/messages"
)

const lookFirst = "Commands may have run and files changed that it does not show: look before you repeat anything."

// doubts tell the operator and the model that a session may have gone further than its events.
// The open calls of a live one are taken to have started, so that none runs twice.
func (s *Store) doubts(view messages.View, toOperator, toModel string) (events []messages.Event) {
	if view.Live {
		for _, call := range s.unstartedCalls(view.Key()) {
			events = append(events, messages.Event{Body: messages.ToolStarted{CallID: call.CallID, Name: call.Unwrapped().Name, Summary: "it may have run"}})
		}
	}
	return append(events,
		messages.Event{Body: messages.Noted{Warning: true, Text: toOperator}},
		messages.Event{Body: messages.MessageQueued{Kind: messages.KindNotice}, Message: messages.NewText(messages.RoleUser, toModel)})
}

func (s *Store) unstartedCalls(key string) (calls []messages.Block) {
	without := func(id string) {
		calls = slices.DeleteFunc(calls, func(call messages.Block) bool { return call.Kind != messages.BlockCall || call.CallID == id })
	}
	_ = s.Replay(key, 0, func(event messages.Event) { // a store that is damaged takes no more events
		switch body := event.Body.(type) {
		case messages.ModelReplied:
			if calls = nil; event.Message != nil {
				calls = event.Message.Blocks
			}
			without("")
		case messages.ToolStarted:
			without(body.CallID)
		case messages.ToolFinished:
			without(body.CallID)
		}
	})
	return calls
}

// extend writes events as the next after a view.
func (s *Store) extend(view messages.View, events ...messages.Event) error {
	for i := range events {
		events[i].Seq, events[i].TS = view.Seq+int64(i)+1, time.Now().UTC()
	}
	return s.Write(Batch{Key: view.Key(), Events: events})[0]
}
