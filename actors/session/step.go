package session

import (
	"fmt"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/config"
)

// step decides a session's next move from its state alone. It does no I/O, and is
// asked again after every event, so a restart needs nothing but the fold.
type step struct {
	*state
	policy
	busy busy
}

// policy is what stays the same for a whole execution.
type policy struct {
	tools    tools.Policy
	harness  config.Harness
	budget   config.Budget
	priced   bool
	confined bool
	commits  bool
}

// busy is what this life of the actor has in flight, and has got behind it.
// A commit runs beside the model call that follows it; nothing else overlaps.
type busy struct {
	work, commit bool
	// opened and closed say that the shell is ready, and that the execution is put away.
	opened, closed bool
}

// move is events to journal, and then an effect to start. The zero move waits.
type move struct {
	events []messages.Event
	effect effect
}

var wait move

func record(bodies ...messages.Body) move { return move{events: mail.Events(bodies...)} }

func stop(reason messages.EndReason, format string, args ...any) move {
	return record(messages.Stopping{Reason: reason, Detail: fmt.Sprintf(format, args...)})
}

func (s step) next() move {
	switch {
	case !s.View.Live || s.busy.work:
		return wait
	case s.Gate.Running:
		return record(messages.GateFinished{Tree: s.View.Tree, Word: messages.GateUnverified, Output: "troupe was interrupted while the gate ran"})
	case s.stopping():
		return s.windDown()
	case !s.busy.opened:
		return move{effect: openShell{}}
	case len(s.calls) > 0:
		return s.nextCall()
	case s.Tree.Unread && !s.busy.commit:
		return s.commit()
	case strings.TrimSpace(s.Closing) != "" && len(s.talk.inbox) == 0:
		return s.finishSilently()
	case s.gateDue():
		if next, done := s.check(true); !done {
			return next
		}
	}
	return s.nextTurn()
}

// nextTurn calls the model, unless something ends or holds the session first.
func (s step) nextTurn() move {
	interactive := s.View.Launcher.Interactive && !s.Awaiting
	switch {
	case s.Stop != nil && !s.Awaiting:
		return record(messages.Stopping{Reason: s.Stop.Reason, Detail: s.Stop.Detail})
	case interactive && s.busy.commit:
		return wait
	case interactive && s.PauseDue:
		return record(messages.Paused{AfterCommit: true})
	case s.View.Paused && s.Stop == nil:
		return wait
	}
	if end, spent := s.overBudget(); spent {
		return end
	}
	turn := move{effect: callModel{}}
	number := s.View.Turn
	if !s.Awaiting {
		number++
		for _, guard := range guards {
			switch verdict := guard(s); {
			case verdict.end != "" && s.busy.commit:
				return wait // the commit may show that the turn did get somewhere
			case verdict.end != "":
				return stop(verdict.end, "%s", verdict.text)
			case verdict.text != "":
				turn.events = append(turn.events, mail.Say(messages.KindNotice, verdict.text))
			}
		}
	}
	turn.events = append(turn.events, messages.Event{Body: messages.TurnStarted{Turn: number}})
	return turn
}

func (s step) overBudget() (move, bool) {
	if limit := s.budget.MaxUSD; limit >= 0 && s.Spent.CostUSD >= limit && (s.priced || s.Spent.CostUSD > 0) {
		return stop(messages.EndBudgetExhausted, "spent $%.4f of $%g; raise budget.max_usd or pass --max-usd", s.Spent.CostUSD, limit), true
	}
	if limit := s.budget.MaxTokensFallback; limit >= 0 && !s.priced && s.Spent.UnpricedTokens >= limit {
		return stop(messages.EndBudgetExhausted, "used %d of %d tokens on a model with no price; raise budget.max_tokens_fallback or pass --max-tokens-fallback",
			s.Spent.UnpricedTokens, limit), true
	}
	return wait, false
}

func (s step) commit() move { return move{effect: s.nextCommit()} }

func (s *state) nextCommit() commit {
	return commit{turn: s.Tree.Turn, subject: s.Tree.Subject, tip: s.View.TipSHA, byProducts: s.Tree.ByProducts}
}

func (s *state) stopping() bool { return s.Stop != nil && !s.Stop.AfterTurn }

// windDown answers every open call, puts the execution away, and records its end.
func (s step) windDown() move {
	switch {
	case len(s.calls) > 0:
		return s.abandon(s.calls[0], "the session stopped")
	case s.busy.commit:
		return wait
	case !s.busy.closed:
		return move{effect: s.putAway()}
	}
	return record(s.Stop.End(messages.Standing{
		Gate:         s.View.Gate,
		GateRequired: s.harness.Verify.When != "never",
		Uncommitted:  s.commits && s.Tree.Failed,
	}))
}

func (s step) putAway() putAway {
	var effect putAway
	if s.Tree.Written {
		last := s.nextCommit()
		effect.commit = &last
	}
	if s.Stop.Reason == messages.EndUndone && s.View.UndoneText == "" && len(s.Marks) > 0 {
		back := s.Marks[len(s.Marks)-1]
		effect.undo = &undo{Undone: messages.Undone{Before: back.Seq, Text: s.talk.textAt(back.Seq)}, to: back.Tip, turn: s.View.Turn, tip: s.View.TipSHA}
	}
	return effect
}
