package session

import (
	"github.com/troupe-agent/troupe/actors/session/commands"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/supervisor"
)

// obey journals what a command comes to, before the command is acknowledged.
func (a *actor) obey(command *messages.Command) error {
	if !a.state.View.Live {
		return supervisor.ErrStopped
	}
	command, err := a.prepare(command)
	if err != nil {
		return err
	}
	events, err := commands.Events(&a.state.View, a.state.History, command, a.Host.Redact)
	if err == nil {
		events, err = commands.Composed(a.Host, command, events)
	}
	a.stage(events)
	a.sync()
	if len(events) > 0 && a.busy.work && !a.busy.readying && a.state.overtaken(events[0].Body) {
		a.interrupt()
	}
	return err
}

// prepare does for a command what only a live session can: it checks it against the config and the conversation.
func (a *actor) prepare(command *messages.Command) (*messages.Command, error) {
	if stop := command.Stop; stop != nil {
		if a.state.stopping() {
			a.landingRefused = a.landingRefused || !stop.AfterTurn
		} else if stop.Reason == messages.EndUndone && (len(a.state.Marks) == 0 || a.state.View.List != nil) {
			return nil, messages.Refuse("there is no message of yours to take back")
		}
	}
	steer := command.Steer
	if steer == nil {
		return command, nil
	}
	switch directive, rest := messages.ParseSteer(steer.Text); directive.Name {
	case messages.DirectiveModel:
		if rest != "" {
			_, err := a.routeFor(a.Host.Redact(rest))
			return command, err
		}
	case messages.DirectiveParallel:
		spec, _ := commands.SplitParallel(rest)
		return command, a.checkSpec(spec)
	}
	return command, nil
}
