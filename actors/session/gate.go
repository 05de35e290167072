package session

import (
	"fmt"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/messages"
)

const (
	// maxGateRuns lets a gate that rewrote tracked files, as a formatter does, run once
	// more on what it left: a pass must certify the very tree that is committed.
	maxGateRuns = 2
	// maxGateCuts bounds how often a gate that keeps being cut short is started again.
	maxGateCuts = 5
)

type gateState struct {
	Running bool
	// Runs and Cuts count the gate's ends, whole and cut short, for the check under way.
	Runs, Cuts int
	// Ran is set once the gate has ended in this execution.
	Ran  bool
	Last messages.GateFinished
	// Finishing is set while the check is for a finish, and Rejections counts the red ones.
	Finishing  bool
	Rejections int
}

func (g *gateState) apply(event messages.Event) {
	switch body := event.Body.(type) {
	case messages.ToolStarted:
		g.Runs, g.Cuts, g.Finishing = 0, 0, body.Name == tools.NameFinish
	case messages.ModelReplied:
		g.Runs, g.Cuts, g.Finishing = 0, 0, len(callsOf(event.Message)) == 0
	case messages.TurnStarted:
		if g.Finishing && g.Runs > 0 && g.Last.Word != messages.GateGreen {
			g.Rejections++
		}
		g.Finishing = false
	case messages.GateStarted:
		g.Running = true
	case messages.GateFinished:
		g.Running, g.Ran, g.Last = false, true, body
		if body.Word == messages.GateUnverified {
			g.Cuts++
		} else {
			g.Runs++
		}
	}
}

// checks says whether a tool runs the gate, so that the tree must be read first.
func checks(tool string) bool { return tool == tools.NameFinish || tool == tools.NameVerify }

// check drives the gate until there is a word on the tree as it is now, or there
// cannot be one. With announce, the model is told the result in a notice.
func (s step) check(announce bool) (next move, done bool) {
	switch {
	case s.busy.commit:
		return wait, false
	case s.Tree.Unread:
		return s.commit(), false
	case s.Gate.Runs > 0 && (s.View.Gate != messages.GateUnverified || s.Gate.Last.Word != messages.GateGreen),
		s.Gate.Runs >= maxGateRuns, s.Gate.Cuts >= maxGateCuts:
		return wait, true
	case s.tools.Commands == "ask" && !s.confined:
		// The gate runs code that the model wrote, and here nothing else stands in its way.
		if next, decided := s.approve("", "verify gate: "+strings.Join(s.View.PinnedGate.Command, " ")); !decided || !s.approved() {
			return next, decided
		}
	}
	next = record(messages.GateStarted{Tree: s.View.Tree})
	next.effect = runGate{gate: *s.View.PinnedGate, tree: s.View.Tree, announce: announce, decisive: announce || s.Gate.Finishing}
	return next, false
}

func (s step) gated() bool {
	return s.View.PinnedGate != nil && s.tools.Commands != "deny" && s.harness.Verify.When != "never"
}

// gateDue says whether the harness runs the gate before the next turn.
func (s step) gateDue() bool {
	switch {
	case !s.gated() || s.Awaiting || s.Interrupted:
		return false
	case s.View.Turn == s.FirstTurn:
		return s.harness.Verify.AtStart && (!s.Gate.Ran || s.busy.commit)
	}
	return s.harness.Verify.When == "turn" && (s.busy.commit || s.View.Gate == messages.GateUnverified && s.View.Tree != s.StartTree)
}

func (s step) verify(c call) move {
	if s.Gate.Cuts > 0 {
		return answer(c, tools.Lost())
	}
	if next, done := s.check(false); !done {
		return next
	}
	if s.Gate.Runs == 0 {
		return answer(c, tools.Failed("The operator denied running the gate."))
	}
	return answer(c, tools.Result{Text: gateReport(s.Gate.Last), ExitCode: &s.Gate.Last.ExitCode})
}

func gateReport(gate messages.GateFinished) string {
	if gate.Word == messages.GateTimedOut {
		return "The verify gate timed out and was killed.\n" + gate.Output
	}
	return fmt.Sprintf("The verify gate is %s: exit code %d\n%s", gate.Word, gate.ExitCode, gate.Output)
}

// judge decides on a finish. It is handed back, with the reason, while the gate is red and retries are left.
func (s step) judge() (next move, refusal string, decided bool) {
	if s.busy.commit {
		return wait, "", false
	}
	if s.gated() && (s.Tree.Unread || s.View.Gate != messages.GateGreen) {
		if next, done := s.check(false); !done {
			return next, "", false
		}
		if s.Gate.Runs > 0 && s.Gate.Last.Word != messages.GateGreen && s.Gate.Rejections < s.harness.Verify.Retries {
			return wait, "Not finished: fix the cause, then call finish_session. " + gateReport(s.Gate.Last), true
		}
	}
	return wait, "", true
}

func (s step) finish(c call, arguments *tools.FinishSession) move {
	if s.talk.operatorSpoke() {
		return answer(c, tools.Result{Text: "Not finished: the operator has sent you a message. Deal with it first."})
	}
	next, refusal, decided := s.judge()
	switch {
	case !decided:
		return next
	case refusal != "":
		return answer(c, tools.Result{Text: refusal, ExitCode: &s.Gate.Last.ExitCode})
	}
	next = answer(c, tools.Result{Text: "The session is finished."})
	next.events = append(next.events, messages.Event{Body: messages.Stopping{
		Reason: messages.EndFinishSession, Summary: tools.Clip(arguments.Summary), Result: arguments.Result, Detail: s.unverifiedWhy(),
	}})
	return next
}

func (s step) finishSilently() move {
	if s.View.Paused && s.Stop == nil {
		return wait
	}
	next, refusal, decided := s.judge()
	switch {
	case !decided:
		return next
	case refusal != "":
		return move{events: []messages.Event{mail.Say(messages.KindNotice, tools.Clip(refusal))}}
	}
	return record(messages.Stopping{Reason: messages.EndSilentFinish, Summary: tools.Clip(s.Closing), Detail: s.unverifiedWhy()})
}

func (s step) unverifiedWhy() string {
	switch {
	case s.View.Gate != messages.GateUnverified:
		return ""
	case s.tools.Commands == "deny":
		return "the gate did not run, as commands are denied"
	case s.Gate.Runs >= maxGateRuns:
		return "tracked files change each time the gate runs, so no result holds for the final tree"
	}
	return ""
}
