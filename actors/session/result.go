package session

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/schema"
	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/actors/internal/value"
	"github.com/troupe-agent/troupe/messages"
)

const (
	// resultReminders bounds how often a session that owes a result is told so after a reply with no call.
	resultReminders = 2
	// resultTries bounds how often it is sent back for its result in all. Then it ends with none.
	resultTries = 3
)

// fitResult returns a finish's result, unless that departs from the session's schema.
func (s step) fitResult(given json.RawMessage) (json.RawMessage, error) {
	if !s.View.OwesResult() {
		return given, nil
	}
	wanted, err := schema.Read(s.View.ResultSchema)
	if err != nil {
		return nil, err
	}
	result, err := value.Decode(given)
	if err != nil || result == nil {
		return nil, errors.New("there is none")
	}
	err = wanted.Check(result)
	if text, quoted := result.(string); err != nil && quoted && json.Valid([]byte(text)) {
		return s.fitResult(json.RawMessage(text)) // models often put JSON in a string
	}
	if err != nil {
		return nil, err
	}
	return given, nil
}

// mayAskForResult leaves a machine's state to the guards, and to its own limits.
func (s step) mayAskForResult() bool {
	return s.Finishes.ForResult < resultTries || s.View.Machine != nil
}

func handBackResult(c call, misfit error) move {
	refusal := tools.Failed("Not finished: the result must fit the result schema: %v", misfit)
	refusal.Events = []messages.Body{messages.HandedBack{For: messages.ForResult}}
	return answer(c, refusal)
}

// closingResult is the answer of an ask, if that is nothing but a result that fits, perhaps in a code block.
func (s step) closingResult() json.RawMessage {
	if !s.View.OwesResult() || !s.View.Traits().Converses {
		return nil
	}
	text := strings.TrimSpace(s.Closing)
	if strings.HasPrefix(text, "```") {
		_, text, _ = strings.Cut(strings.TrimSuffix(text, "```"), "\n")
	}
	if !json.Valid([]byte(text)) {
		return nil
	}
	result, _ := s.fitResult(json.RawMessage(text)) // the reminder asks for one that does fit
	return result
}

func (s step) remindOfResult() (next move, due bool) {
	if !s.View.OwesResult() || s.Finishes.ForResult >= resultReminders {
		return wait, false
	}
	finish := tools.NameFinish
	if s.View.Traits().Plans {
		finish = tools.NameFinishPlanning
	}
	next = record(messages.HandedBack{For: messages.ForResult})
	next.events = append(next.events, mail.Say(messages.KindNotice, "Not finished: call "+finish+", with a result that fits the result schema."))
	return next, true
}
