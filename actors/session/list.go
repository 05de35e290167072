package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/supervisor"
)

// nextOfList is the step of a task list's parent, which has no turns: its group works until no task can move.
// A task that was added as the group came to that sets it to work again.
func (s step) nextOfList() move {
	list := s.View.List
	switch left := list.Left(); {
	case s.stopping() && s.busy.halted:
		return s.windDown()
	case !s.stopping() && !s.busy.opened && s.View.Isolation == host.InContainer:
		return move{effect: openShell{}} // whose closing gives the container back
	case s.stopping() || s.busy.settled != len(list.Tasks):
		return move{effect: runList{parent: s.View, spent: s.Spent, stopping: s.stopping()}}
	case left == 0:
		return record(messages.Stopping{Reason: messages.EndTasksLanded, Summary: listSummary(&s.View)})
	case s.Stop != nil:
		return record(messages.Stopping{Reason: s.Stop.Reason, Detail: s.Stop.Detail})
	}
	return record(messages.Stopping{Reason: messages.EndTasksLeft, Summary: listSummary(&s.View)})
}

func listSummary(view *messages.View) string {
	return fmt.Sprintf("%d of %d tasks landed on %s.", len(view.List.With(messages.ListLanded)), len(view.List.Tasks), view.Branch)
}

type runList struct {
	parent   messages.View
	spent    messages.Usage
	stopping bool
}

func (l runList) run(ctx, interrupt context.Context, with *Wiring) []messages.Event {
	halt, release := haltOf(ctx, interrupt, l.stopping)
	defer release()
	journal := func(bodies ...messages.Body) error {
		_, err := supervisor.Ask(ctx, with.session, &mail.Record{Bodies: bodies})
		return err
	}
	outcome, err := supervisor.Insist(ctx, with.Group, &mail.RunGroup{
		Group: messages.GroupStarted{Group: "tasks"}, Parent: l.parent, Spent: l.spent, Interrupt: halt, Record: journal,
		Report: func(change messages.Body) { _ = journal(change) }, // a session that is gone is told by the next run of the group
	})
	switch {
	case halt.Err() != nil || errors.Is(err, supervisor.ErrStopped):
		return nil
	case err != nil:
		return stop(messages.EndCrashed, "the list cannot go on: %v; a resume takes it up", err).events
	case outcome.Failure != nil:
		return mail.Events(*outcome.Failure)
	}
	return nil
}
