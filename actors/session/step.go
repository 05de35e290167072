package session

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/provider"
	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/config"
	"github.com/troupe-agent/troupe/sandbox"
)

// step decides a session's next move from its state alone. It does no I/O, and is
// asked again after every event, so a restart needs nothing but the fold.
type step struct {
	*state
	policy
	busy busy
	// spent counts against the budget: the execution's, or for a child its whole group's.
	spent messages.Usage
	// withheld says that the next model call has no grant yet.
	withheld bool
	// capped is the end of a task that has spent its share.
	capped *messages.Stopping
}

// policy is the execution's settings. It changes only with the session's tools or its model.
type policy struct {
	tools            tools.Policy
	offered          []provider.Tool
	room             room
	review           config.Review
	harness          config.Harness
	budget           config.Budget
	hooks            config.Hooks
	priced, confined bool
	// unsurveyed says that the server may know more of the model.
	unsurveyed bool
	// blind says that the model is known to take no images.
	blind bool
}

// busy lists the effects that are in flight, and those that have finished since the actor last started.
// A commit runs beside the model call that follows it, and an aside beside anything. A jail opens beside the first model call.
type busy struct {
	work, commit, aside, opening bool
	// The shell is opened and the MCP tools are listed first; last the execution is closed and, under git.auto_merge, landed.
	opened, listed, closed, landed bool
	// relisted says that they have been listed since the last call to the model.
	relisted bool
	// group says that the work is a group, and halted that a stop has reached its children.
	group, halted bool
	// settled is how many tasks a list had when its group was last set to work, once that has returned.
	settled int
	// exploring says that the group is one of explorers, which an urgent steer cuts short.
	exploring bool
	// asking says that the work is a call to the model, and summing that it is for a summary.
	asking, summing bool
	// readying says that the work is what any turn needs first, and so is not cut short with one.
	readying bool
	// alarm is the time that the last alarm was set for, and rung that of the last to have come.
	alarm, rung time.Time
	// surveyed is the model that the server was last asked about, since it was last away.
	surveyed  string
	surveying bool
	// resurveyAt is the turn after which a server that has not said is asked again, and misses counts the turns before which it did not.
	resurveyAt, misses int
	// screened is the place, from the end of the reply, of the call that the before_tool hooks last saw.
	// announcing says that those of a wait or the end run.
	screened   int
	announcing bool
}

func (b *busy) lane(work effect) *bool {
	switch work := work.(type) {
	case openShell:
		if work.beside {
			return &b.opening
		}
	case commit:
		return &b.commit
	case aside:
		return &b.aside
	case announce:
		return &b.announcing
	}
	return &b.work
}

func (b *busy) begin(work effect) {
	switch work := work.(type) {
	case alarm:
		b.alarm = work.at
		return
	case runGroup:
		b.group, b.exploring = true, len(work.explorers) > 0
	case runList:
		b.group = true
	case setUp, listTools:
		b.readying = true
	case survey:
		b.asking, b.surveying, b.readying = true, true, true
	case callModel:
		b.asking, b.screened, b.relisted = true, 0, false
	case summarise:
		b.asking, b.summing = true, true
	}
	*b.lane(work) = true
}

func (b *busy) end(work effect) {
	switch work := work.(type) {
	case alarm:
		if work.at.Equal(b.alarm) {
			b.rung, b.surveyed = work.at, ""
		}
		return
	case survey:
		b.asking, b.surveying, b.readying, b.surveyed = false, false, false, work.model
	case callModel, summarise:
		b.asking, b.summing = false, false
	case runGroup:
		b.group, b.halted = false, work.stopping
	case runList:
		b.group, b.halted, b.settled = false, work.stopping, len(work.parent.List.Tasks)
	case openShell:
		b.opened = true
	case setUp:
		b.readying = false
	case listTools:
		b.listed, b.relisted, b.readying = true, true, false
	case screen:
		b.screened = work.left
	case giveBack:
		b.closed = true
	case land:
		b.landed = true
	}
	*b.lane(work) = false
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
	case !s.View.Live:
		return wait
	case len(s.Asides) > 0 && !s.busy.aside:
		return s.nextAside()
	case s.busy.work:
		return wait
	case s.Gate.Running:
		return record(s.Gate.cutShort())
	case s.View.List != nil:
		return s.nextOfList()
	case s.OwnRunning != "":
		return move{events: ownResult(s.OwnRunning, tools.Lost())}
	case s.awaitsJail():
		return wait
	case s.stopping():
		return s.windDown()
	case s.View.Traits().Convenes: // it needs no jail and no tools
		return s.runGroup()
	case !s.busy.opened && !s.busy.opening:
		return move{effect: openShell{beside: s.opensBeside()}}
	}
	if next, due := s.setUp(); due {
		return next
	}
	if !s.busy.listed && (len(s.tools.Servers) > 0 || len(s.Outside.Tools) > 0) {
		return move{effect: listTools{known: s.Outside.Tools}}
	}
	return s.work()
}

// work is the next move of a session that has its jail and its tools.
func (s step) work() move {
	switch {
	case s.Groups.Open != nil && s.Groups.Dropped && s.busy.halted:
		return record(messages.GroupFinished{Group: s.Groups.Open.Group})
	case s.Groups.Open != nil:
		return s.runGroup()
	case len(s.calls) > 0 && s.UserEditsUntaken:
		return s.takeUserEdits()
	case len(s.calls) > 0:
		return s.nextCall()
	case s.Tree.Unread && !s.busy.commit:
		return s.commit()
	case s.ownCommandDue():
		return s.runOwnCommand()
	case s.tools.HandsBack && !s.Exchange.Owed && !s.Exchange.Replying:
		return s.handBack()
	case strings.TrimSpace(s.Closing) != "" && len(s.Talk.Inbox) == 0 && len(s.Groups.Asked) == 0:
		if next, owed := s.callOwed(); owed {
			return next
		}
		return s.finishSilently()
	}
	return s.betweenTurns()
}

// awaitsJail says that the session has come to something that a jail which fails to open must prevent.
func (s step) awaitsJail() bool {
	return s.busy.opening && (s.stopping() || len(s.calls) > 0 || s.Closing != "")
}

// opensBeside says that nothing needs the jail before the model's first reply. The launch has already proved its level.
func (s step) opensBeside() bool {
	plain := s.View.Turn == 0 && s.View.Isolation == string(sandbox.Full) && s.View.Worktree == nil
	return plain && s.Groups.Open == nil && len(s.tools.Servers) == 0 && !s.gateDue() && !s.sampleDue()
}

// betweenTurns is the harness's own work, and then the next turn.
func (s step) betweenTurns() move {
	if next, due := s.groupDue(); due {
		return next
	}
	if s.gateDue() {
		if next, done := s.check(forTurn); !done {
			return next
		}
	}
	if s.sampleDue() {
		if next, denied := s.measure(nil); !denied {
			return next
		}
	}
	if next, held := s.hold(); held {
		return next
	}
	if next, due := s.userEditsDue(); due {
		return next
	}
	return s.nextTurn()
}

// hold stops or pauses the session between turns, for the operator.
func (s step) hold() (next move, held bool) {
	if s.Stop != nil && (!s.Awaiting || s.View.Outage.Waits()) {
		return record(messages.Stopping{Reason: s.Stop.Reason, Detail: s.Stop.Detail}), true
	}
	return wait, s.View.Paused && s.Stop == nil
}

// nextTurn calls the model, unless the budget or a guard ends the session first.
func (s step) nextTurn() move {
	if s.surveyDue() {
		return move{effect: survey{model: s.View.Model}}
	}
	if s.withheld {
		return wait
	}
	if end, spent := s.overBudget(); spent {
		return end
	}
	if next, waiting := s.waitOut(); waiting {
		return next
	}
	if len(s.tools.Servers) > 0 && !s.busy.relisted {
		return move{effect: listTools{known: s.Outside.Tools, again: true}}
	}
	turn, number := move{events: s.toolNews(), effect: callModel{}}, s.View.Turn
	if !s.Awaiting {
		number++
		turn.events = append(turn.events, s.briefing()...)
		for _, guard := range guards {
			if verdict := guard(s); verdict.end != "" {
				return s.endBy(verdict)
			} else if verdict.text != "" {
				turn.events = append(turn.events, mail.Say(messages.KindNotice, verdict.text))
			}
		}
	}
	if next, needed := s.makeRoom(); needed {
		return next
	}
	if s.overflowing() {
		return stop(messages.EndProviderError, "%s; it cannot be made shorter, so use a model with a larger window", s.Context.Cause)
	}
	if s.blind && slices.ContainsFunc(s.Talk.Inbox, entry.hasImage) {
		turn.events = append(turn.events, warning(s.View.Model+" takes no images, so it gets your message without them; /model or --model chooses one that does"))
	}
	turn.events = append(turn.events, messages.Event{Body: messages.TurnStarted{Turn: number, Retry: s.Awaiting && s.View.Outage != nil}})
	return turn
}

func (s step) request(conversation []*messages.Message) provider.Request {
	return provider.Request{
		System: s.Talk.System.message.Text(messages.BlockText), Tools: s.offered, Messages: conversation,
		Session: s.View.SessionID, Pauses: s.mayPause(), Resent: s.Refused,
	}
}

// mayPause says that a person may keep the next request waiting.
func (s step) mayPause() bool {
	approves := s.tools.Commands == host.Ask && s.away() == messages.AwayWait
	return approves || s.tools.HandsBack || s.tools.Converses
}

func (s step) overBudget() (move, bool) {
	spent := s.spent
	if limit := s.budget.MaxUSD; limit >= 0 && spent.CostUSD >= limit && (s.priced || spent.CostUSD > 0) {
		return stop(messages.EndBudgetExhausted, "spent %s of $%g; raise budget.max_usd or pass --max-usd", spent.Dollars(4), limit), true
	}
	if limit := s.budget.MaxTokensFallback; limit >= 0 && !s.priced && spent.UnpricedTokens >= limit {
		return stop(messages.EndBudgetExhausted, "used %d of %d tokens on a model with no price; raise budget.max_tokens_fallback or pass --max-tokens-fallback",
			spent.UnpricedTokens, limit), true
	}
	if s.capped != nil {
		return record(*s.capped), true
	}
	return wait, false
}
