package session

import (
	"fmt"
	"strings"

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
	// Outdated says that something may have changed since then that no tree shows, such as an ignored file.
	Outdated bool
}

func (g *gateState) apply(event messages.Event) {
	switch body := event.Body.(type) {
	case messages.ExecutionStarted:
		g.Outdated = true
	case messages.ToolStarted:
		g.Runs, g.Cuts, g.Outdated = 0, 0, g.Outdated || body.Writes
	case messages.ModelReplied, messages.GroupStarted:
		if started, ok := body.(messages.GroupStarted); ok && started.Task == "" {
			return // a review changes nothing
		}
		g.Runs, g.Cuts = 0, 0
	case messages.GateStarted:
		g.Running = true
	case messages.GateFinished:
		g.Running, g.Ran, g.Last = false, true, body
		if body.Word == messages.GateUnverified {
			g.Cuts++
		} else {
			g.Runs, g.Outdated = g.Runs+1, false
		}
	}
}

// purpose is why the gate runs.
type purpose int

const (
	// forCall is the model's own wish. A missing program does not end the run: the model may yet write it.
	forCall purpose = iota
	// forTurn tells the model the result in a notice.
	forTurn
	forFinish
)

// check drives the gate until there is a word on the tree as it is now, or there cannot be one.
func (s step) check(why purpose) (next move, done bool) {
	read := !s.busy.commit && !s.Tree.Unread
	spoken := s.Gate.Runs > 0 && (s.View.Gate != messages.GateUnverified || s.Gate.Last.Word != messages.GateGreen)
	if read && (spoken || s.Gate.Runs >= maxGateRuns || s.Gate.Cuts >= maxGateCuts) {
		return wait, true
	}
	if next, ready, allowed := s.readyToCheck("verify gate", s.View.PinnedGate.Command); !ready || !allowed {
		return next, ready
	}
	next = record(messages.GateStarted{Tree: s.View.Tree})
	next.effect = runGate{gate: *s.View.PinnedGate, tree: s.View.Tree, why: why, baseline: why != forFinish && s.View.Tree == s.BaseTree}
	return next, false
}

// readyToCheck has the tree read before a check runs on it. A check runs code that the
// model wrote, so where nothing confines it, it needs approval like any command.
func (s step) readyToCheck(what string, command []string) (next move, ready, allowed bool) {
	switch {
	case s.busy.commit:
		return wait, false, false
	case s.Tree.Unread:
		return s.commit(), false, false
	case s.tools.Commands != "ask" || s.confined:
		return wait, true, true
	}
	return s.approve(messages.Approval{Prompt: what + ": " + strings.Join(command, " ")})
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
	if next, done := s.check(forCall); !done {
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
