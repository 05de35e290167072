package session

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"unicode"

	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/messages"
)

const (
	repeatNudgeAt     = 3
	failingTurnsLimit = 8
	sameRedLimit      = 10
	// shortestCall is in tokens. A reply that is really empty has fewer.
	shortestCall = 10
)

// guards are asked before each turn, in order. The first to end the session decides.
var guards = []func(step) verdict{wentQuiet, toolErrorStuck, loopGuard, noProgress, metricPlateau, settled, maxTurns}

// verdict ends the session, with text for the operator, or else nudges the model with it, if there is any.
type verdict struct {
	end  messages.EndReason
	text string
}

// endBy ends the session on a guard's verdict. An end that counts as finished is gated first.
func (s step) endBy(verdict verdict) move {
	if s.busy.commit {
		return wait // the commit may show that the turn did get somewhere
	}
	if verdict.end == messages.EndMetricPlateau {
		if next, due := s.goBackDue(); due {
			return next
		}
	}
	finished := slices.Contains([]messages.EndReason{messages.EndSettled, messages.EndVerifySettled, messages.EndMetricPlateau}, verdict.end)
	if !finished || s.View.Gate == messages.GateRed || s.View.Gate == messages.GateTimedOut {
		return stop(verdict.end, "%s", verdict.text)
	}
	if next, done := s.certify(); !done {
		return next
	}
	if detail := s.verdictDetail(); detail != "" {
		return stop(verdict.end, "%s; %s", verdict.text, detail)
	}
	return stop(verdict.end, "%s", verdict.text)
}

// guardState counts what the guards watch. Anything that the operator says starts the counts again.
type guardState struct {
	// Quiet counts the replies in a row with no call and no finished text.
	Quiet  int
	CutOff bool
	// Dropped says that the last reply cost tokens and came with nothing. Ollama drops a call that it cannot match to a tool.
	Dropped bool
	// Repeats counts the calls in a row that had the same arguments and the same result.
	Repeats streak
	// FailingTurns counts the turns in a row in which every call was an error.
	FailingTurns int
	// Red counts the gates in a row that failed in the same way, and RedTurn is the last one's turn.
	Red     streak
	RedTurn int
	// ChangedTurn is the last turn that changed the tree, and Tree what it left.
	ChangedTurn int
	Tree        string
	// LearnedTurn is the last turn with a result that Seen, which holds those since the tree changed, did not have.
	LearnedTurn int
	Seen        seenResults
	// Reminders counts how often the model has been told, since its last call, that it wrote one as text.
	Reminders int
}

type streak struct {
	Hash  uint64
	Count int
}

func (s *streak) add(parts ...string) {
	hash := fnv.New64a()
	for _, part := range parts {
		_, _ = hash.Write(append([]byte(part), 0))
	}
	if hash.Sum64() != s.Hash {
		*s = streak{Hash: hash.Sum64()}
	}
	s.Count++
}

func (g *guardState) apply(event messages.Event, s *state) {
	switch body := event.Body.(type) {
	case messages.ExecutionStarted:
		g.Tree = body.Tree
	case messages.MessageQueued:
		if body.Kind != messages.KindNotice {
			*g = guardState{Tree: g.Tree}
		} else if remindsToCall(event) {
			g.Reminders++
		}
	case messages.ModelReplied:
		g.Dropped = body.Usage.OutputTokens >= shortestCall && event.Message != nil && len(event.Message.Blocks) == 0
		if g.Quiet, g.CutOff = g.Quiet+1, body.CutOff; len(s.calls) > 0 || strings.TrimSpace(s.Closing) != "" {
			g.Quiet = 0
		}
		if len(s.calls) > 0 {
			g.FailingTurns, g.Reminders = g.FailingTurns+1, 0
		}
	case messages.ToolFinished:
		g.countResult(event, s.calls)
		if g.ChangedTurn > 0 && g.Seen.learns(event.Message, s.calls) {
			g.LearnedTurn = s.View.Turn
		}
	case messages.GateFinished:
		if body.Word == messages.GateGreen {
			g.Red = streak{}
		} else if body.Word != messages.GateUnverified {
			g.Red.add(strings.Join(strings.FieldsFunc(body.Output, unicode.IsDigit), "")) // timings differ from run to run
			g.RedTurn = s.View.Turn
		}
	case messages.TaskUpdated:
		if g.ChangedTurn > 0 && body.Status == messages.TaskDone {
			g.ChangedTurn = s.View.Turn
		}
	case messages.Committed, messages.TreeRead:
		if s.View.Tree != g.Tree {
			g.Tree, g.ChangedTurn, g.Repeats = s.View.Tree, max(g.ChangedTurn, s.Tree.Turn), streak{}
			g.Seen = nil
		}
	}
}

func (g *guardState) countResult(event messages.Event, open []call) {
	if event.Message == nil {
		return
	}
	result := event.Message.Blocks[0]
	if !result.IsError {
		g.FailingTurns = 0
	}
	for _, c := range open {
		switch {
		case c.CallID != result.CallID:
		case c.Name == tools.NameReadBackground && !result.IsError: // waiting on a job is not a loop
			g.Repeats = streak{}
		default:
			g.Repeats.add(c.Name, c.Arguments, result.Text)
		}
	}
}

func wentQuiet(s step) verdict {
	switch quiet := s.Guards.Quiet; {
	case quiet > s.harness.WentQuietMaxNudges:
		return verdict{messages.EndWentQuiet, fmt.Sprintf("the model gave %d replies in a row with no call and no answer", quiet)}
	case quiet > 0 && s.Guards.CutOff:
		return verdict{text: "Your reply was cut off by the output limit. Go on, in smaller parts."}
	case quiet > 0 && s.Guards.Dropped:
		return verdict{text: "Your reply arrived empty. If it was a call, it was not valid JSON or named no tool of yours. The tools are " + s.tools.Names() + "."}
	case quiet > 0:
		return verdict{text: "Your reply was empty. Call a tool to go on, or finish if the task is done."}
	}
	return verdict{}
}

func toolErrorStuck(s step) verdict {
	switch turns := s.Guards.FailingTurns; {
	case turns >= failingTurnsLimit:
		return verdict{messages.EndToolErrorStuck, fmt.Sprintf("every tool call failed for %d turns in a row", turns)}
	case turns == failingTurnsLimit/2:
		return verdict{text: "Your tool calls keep failing. Read the last error closely, and try another approach."}
	}
	return verdict{}
}

func loopGuard(s step) verdict {
	switch repeats, limit := s.Guards.Repeats.Count, s.harness.LoopGuardKillThreshold; {
	case limit > 0 && repeats >= limit:
		return verdict{messages.EndLoopGuard, fmt.Sprintf("the model made the same call %d times with the same result (harness.loop_guard_kill_threshold)", repeats)}
	case repeats == repeatNudgeAt:
		return verdict{text: "You keep making the same call and getting the same result. Do something different."}
	}
	return verdict{}
}

func noProgress(s step) verdict {
	switch red := s.Guards.Red.Count; {
	case red >= sameRedLimit:
		return verdict{messages.EndNoProgress, fmt.Sprintf("the gate failed in the same way %d times in a row", red)}
	case red == sameRedLimit/2 && s.Guards.RedTurn == s.View.Turn:
		return verdict{text: "The gate keeps failing in the same way. Step back and question your diagnosis."}
	}
	return verdict{}
}

// settled ends a run that changed the tree and then neither changed it nor learned anything.
func settled(s step) verdict {
	const usualLimit = 12
	idle, limit := s.View.Turn-max(s.Guards.ChangedTurn, s.Guards.LearnedTurn), s.harness.SettledStopAfter
	nudgeAt := max(limit/2, 2) // the last turn's commit may still be in flight
	if limit < 0 {
		nudgeAt = usualLimit / 2
	}
	switch {
	case s.Guards.ChangedTurn == 0 || s.tools.HandsBack || s.View.StandingGoal() != nil:
	case limit > 0 && idle >= limit:
		reason := messages.EndSettled
		if s.View.Gate == messages.GateGreen {
			reason = messages.EndVerifySettled
		}
		return verdict{reason, fmt.Sprintf("%d turns in a row changed nothing and found nothing new (harness.settled_stop_after)", idle)}
	case idle == nudgeAt:
		return verdict{text: "Your last turns changed nothing and found nothing new. If the task is done, call finish_session; if not, make the next change."}
	}
	return verdict{}
}

func maxTurns(s step) verdict {
	if limit := s.tools.MaxTurns; limit >= 0 && s.View.Turn-max(s.FirstTurn, s.Exchange.FirstTurn) >= limit {
		setting := "harness.max_turns"
		switch {
		case s.View.Traits().OnDevice:
			setting = "--max-iters"
		case s.tools.Borrows:
			setting = "an explorer's limit"
		case s.View.Options.MaxTurns == limit:
			setting = "--max-turns"
		}
		return verdict{messages.EndMaxTurns, fmt.Sprintf("it used all of its %d turns (%s)", limit, setting)}
	} else if s.tools.Borrows && s.View.Turn >= limit-2 {
		return verdict{text: "You are out of turns. Call no more tools: reply with what you have found, and say what you did not get to."}
	}
	return verdict{}
}
