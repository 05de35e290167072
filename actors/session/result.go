package session

import (
	"encoding/json"
	"errors"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
)

// resultReminders bounds how often a session that owes a result is told so after a reply with no call.
const resultReminders = 2

// checkResult says how a finish's result departs from the session's schema, if it has one.
func (s step) checkResult(result json.RawMessage) error {
	if len(s.View.ResultSchema) == 0 {
		return nil
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(s.View.ResultSchema, &schema); err != nil {
		return err
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return err
	}
	var value any
	if json.Unmarshal(result, &value) != nil || value == nil {
		return errors.New("there is none")
	}
	return resolved.Validate(value)
}

func (s step) remindOfResult() (next move, due bool) {
	if len(s.View.ResultSchema) == 0 || s.Finishes.ForResult >= resultReminders {
		return wait, false
	}
	next = record(messages.HandedBack{For: messages.ForResult})
	next.events = append(next.events, mail.Say(messages.KindNotice, "Not finished: call finish_session, with a result that fits the result schema."))
	return next, true
}
