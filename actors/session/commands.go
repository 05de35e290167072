package session

import (
	"slices"

	"github.com/troupe-agent/troupe/actors/internal/answers"
	"github.com/troupe-agent/troupe/actors/internal/directives"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
)

// Each function here turns an operator's command into events, or refuses it.

func (s *state) steer(command *messages.Steer) ([]messages.Event, error) {
	switch {
	case s.repeated(command.RequestID):
		return nil, nil
	case !s.View.Live || s.stopping():
		return nil, mail.NotLive(&s.View)
	}
	return directives.Apply(&s.View, command)
}

func (s *state) answer(command *messages.Answer) ([]messages.Event, error) {
	if s.repeated(command.RequestID) {
		return nil, nil
	}
	if !s.View.Live {
		return nil, mail.NotLive(&s.View)
	}
	return answers.Apply(&s.View, command)
}

func (s *state) stop(command *messages.Stop) ([]messages.Event, error) {
	undo := command.Reason == messages.EndUndone
	switch {
	case !s.View.Live || s.stopping():
		return nil, nil
	case undo && len(s.Marks) == 0:
		return nil, messages.Refuse("there is no message of yours to take back")
	}
	return mail.Events(messages.Stopping{Reason: command.Reason, AfterTurn: command.AfterTurn, ClosedPipe: command.ClosedPipe, Detail: command.Detail}), nil
}

func (s *state) pause(command *messages.Pause) ([]messages.Event, error) {
	switch {
	case !s.View.Live || s.View.Paused != command.Lift:
		return nil, nil
	case command.Lift:
		return mail.Events(messages.Continued{}), nil
	}
	return mail.Events(messages.Paused{}), nil
}

func (s *state) repeated(requestID string) bool { return slices.Contains(s.Requests, requestID) }
