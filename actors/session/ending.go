package session

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/plan"
	"github.com/troupe-agent/troupe/supervisor"
)

func (s *state) stopping() bool { return s.Stop != nil && !s.Stop.AfterTurn }

func (s *state) stoppedByOperator() bool {
	return s.stopping() && (s.Stop.Reason == messages.EndUndone || s.Stop.Reason == messages.EndLeft || s.Stop.End(messages.EndFacts{}).ExitCode >= messages.ExitStopped)
}

// windDown answers every open call, puts the execution away, and records its end.
func (s step) windDown() move {
	switch {
	case s.Groups.Open != nil && !s.busy.halted:
		return s.runGroup()
	case len(s.calls) > 0 && (!s.keepsCalls() || s.Stop.Reason == messages.EndUndone):
		return s.abandon(s.calls[0], "the session stopped")
	case s.busy.commit || s.busy.aside:
		return wait
	case !s.Saved:
		return move{effect: s.putAway()}
	case !s.busy.closed && s.View.Traits().Commits:
		unsaved := s.Tree.Failed && (s.Stop.Reason == messages.EndInterrupted || s.Stop.Reason == messages.EndLeft || s.View.OwnTree != "")
		return move{effect: giveBack{tree: s.View.Tree, unsaved: unsaved, undone: s.UndoneAt}}
	}
	end := s.Stop.End(messages.EndFacts{
		Gate:         s.View.Gate,
		GateRequired: s.harness.Verify.When != "never",
		NoTests:      s.foundNoTests(),
		TestsChanged: s.View.TestsChanged,
		Uncommitted:  s.tools.CommitsTurns && s.Tree.Failed,
		Passed:       s.PassedTree == s.View.Tree && !s.Tree.Failed,
		NoResult:     s.View.LacksResult(),
	})
	if s.tools.AutoMerges && s.endedByFinish(end.Reason) && end.ExitCode == messages.ExitOK && s.View.Unmerged && !s.busy.landed {
		view := s.View
		view.EndSummary = end.Summary
		return move{effect: land{view}}
	}
	if next, due := s.announceEnd(end); due {
		return next
	}
	return record(end)
}

// putAway ends every command, and saves what they left. It is safe to repeat.
type putAway struct {
	commit  *commit
	undo    *undo
	plan    string
	refused []messages.HostAccess
}

type undo struct {
	messages.Undone
	to, tip string
	turn    int
}

func (s step) putAway() putAway {
	effect := putAway{plan: s.Stop.Plan, refused: s.View.Hosts.Refused}
	if s.View.Traits().Commits && (s.View.Turn > s.FirstTurn || s.Tree.Unread) {
		last := s.nextCommit()
		effect.commit = &last
	}
	if s.Stop.Reason == messages.EndUndone && s.View.UndoneText == "" && len(s.Marks) > 0 {
		back := s.Marks[len(s.Marks)-1]
		effect.undo = &undo{Undone: messages.Undone{Before: back.Seq, Text: cmp.Or(back.Words, s.Talk.textAt(back.Seq))}, to: back.Tip, turn: s.View.Turn, tip: s.View.TipSHA}
	}
	return effect
}

func (p putAway) run(ctx, interrupt context.Context, with *Wiring) (events []messages.Event) {
	if with.Host.Profile.Borrows {
		return mail.Events(messages.WorkSaved{})
	}
	with.closeServers(ctx)
	if _, err := supervisor.Insist(ctx, with.Shell, &mail.CloseShell{}); err != nil {
		events = append(events, warning(fmt.Sprintf("some commands may still be running: %v", err)))
	}
	if p.plan != "" {
		if err := plan.Write(with.Ledger.StateDir, with.Start.Key(), p.plan); err != nil {
			events = append(events, stop(messages.EndPlanUnreadable, "the plan could not be saved: %v; `troupe sessions transcript` has it", err).events...)
		}
	}
	if p.commit != nil {
		events = append(events, p.commit.run(ctx, interrupt, with)...)
	}
	if p.undo != nil {
		events = append(events, p.undo.run(ctx, interrupt, with)...)
	}
	events = append(events, with.reportHosts(p.refused)...)
	return append(events, messages.Event{Body: messages.WorkSaved{}})
}

// giveBack closes the chain and returns the checkout to the user. It is safe to repeat.
type giveBack struct {
	tree string
	// unsaved says that the last commit failed, and that a resume is to find the edits where they are.
	unsaved bool
	undone  time.Time
}

func (g giveBack) run(ctx, _ context.Context, with *Wiring) (events []messages.Event) {
	defer with.finishing(ctx)()
	if err := with.Host.Publish(ctx, &with.Start); err != nil {
		events = append(events, warning(fmt.Sprintf("the branch is still only in the worktree: %v", err)))
	}
	if altered, err := supervisor.Insist(ctx, with.Workspace, &mail.Inspect{Tree: g.tree}); err == nil {
		events = append(events, messages.Event{Body: messages.Inspected{Altered: altered}})
	}
	warnings, err := supervisor.Insist(ctx, with.Workspace, &mail.CloseWorkspace{Tree: g.tree, Unsaved: g.unsaved, Undone: g.undone})
	if err != nil && with.Start.OwnTree != "" {
		warnings = append(warnings, fmt.Sprintf("what the run did outside git is still in %s, and a resume delivers it: %v", with.Start.OwnTree, err))
	}
	for _, text := range warnings {
		events = append(events, warning(text))
	}
	return events
}

// finishing has a stop wait until done is called.
func (w *Wiring) finishing(ctx context.Context) (done func()) {
	until, done := context.WithCancel(ctx)
	w.Registry.Tell(mail.Finishing{Key: w.Start.Key(), Until: until})
	return done
}

// run puts the files back with one more commit, so that what is undone stays on the branch.
func (u undo) run(ctx, interrupt context.Context, with *Wiring) (events []messages.Event) {
	if with.Start.Traits().Commits {
		if _, err := supervisor.Insist(ctx, with.Workspace, &mail.Restore{Commit: u.to}); err != nil {
			return stop(messages.EndSteerAbort, "nothing was undone: %v", err).events
		}
		events = commit{turn: u.turn, subject: "Undo: " + subjectLine(u.Text), tip: u.tip}.run(ctx, interrupt, with)
	}
	return append(events, messages.Event{Body: u.Undone})
}
