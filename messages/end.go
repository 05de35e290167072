package messages

import "strings"

// EndReason says why an execution ended.
type EndReason string

// The end reasons. Each has one row in ends.
const (
	EndFinishSession      EndReason = "finish_session"
	EndFinishPlanning     EndReason = "finish_planning"
	EndAnswered           EndReason = "answered"
	EndSilentFinish       EndReason = "silent_finish"
	EndWentQuiet          EndReason = "went_quiet"
	EndCallsAsText        EndReason = "calls_as_text"
	EndBudgetExhausted    EndReason = "budget_exhausted"
	EndProviderError      EndReason = "provider_error"
	EndMetricPlateau      EndReason = "metric_plateau"
	EndVerifySettled      EndReason = "verify_settled"
	EndSettled            EndReason = "settled"
	EndNoProgress         EndReason = "no_progress"
	EndToolErrorStuck     EndReason = "tool_error_stuck"
	EndGateUnexecutable   EndReason = "verify_command_unexecutable"
	EndSetupFailed        EndReason = "setup_command_failed"
	EndSandboxUnavailable EndReason = "sandbox_unavailable"
	EndLoopGuard          EndReason = "loop_guard_killed"
	EndInteractiveStop    EndReason = "interactive_stop"
	EndInterrupted        EndReason = "interrupted"
	EndCrashed            EndReason = "crashed"
	EndSteerAbort         EndReason = "steer_abort"
	EndSteerExit          EndReason = "steer_exit"
	EndUndone             EndReason = "undone"
	EndPlanUnreadable     EndReason = "plan_unreadable"
	EndMaxTurns           EndReason = "max_turns"
	EndGateStale          EndReason = "gate_stale"
	EndGateRedAtBase      EndReason = "gate_red_at_base"
	EndChildrenRanked     EndReason = "children_ranked"
	EndNoChildResult      EndReason = "no_child_result"
	EndNoChildPassed      EndReason = "no_child_passed"
	EndDiskFull           EndReason = "disk_full"
	EndNoWorker           EndReason = "no_worker"
	EndPaused             EndReason = "paused"
	// EndTasksLanded is a list with every task on its branch, and EndTasksLeft one with nothing more that it can do.
	EndTasksLanded EndReason = "tasks_landed"
	EndTasksLeft   EndReason = "tasks_left"
	// EndBranchBlocked is a list whose branch is checked out, or was moved by somebody else.
	EndBranchBlocked    EndReason = "branch_blocked"
	EndReviewApproved   EndReason = "review_approved"
	EndReviewBlocked    EndReason = "review_blocked"
	EndReviewIncomplete EndReason = "review_incomplete"
	// EndLeft is a conversation that the operator left, or that gave way to another command.
	EndLeft EndReason = "left"
)

// GateWord is what the gate says of a tree.
type GateWord string

// The gate's words.
const (
	GateNone       GateWord = "none"
	GateUnverified GateWord = "unverified"
	GateGreen      GateWord = "green"
	GateRed        GateWord = "red"
	GateTimedOut   GateWord = "timed_out"
)

type endRow struct {
	headline string
	exit     int
	// green replaces the headline over a green gate.
	green string
	// gated lets a gate that is not green decide the exit code, and with it
	// the headline, unless keepsHeadline is set.
	gated, keepsHeadline bool
	// commits marks the ends that are expected to leave their edits committed.
	commits bool
}

var ends = map[EndReason]endRow{
	EndFinishSession:      {headline: "finished", green: "passed", gated: true, commits: true},
	EndSilentFinish:       {headline: "finished · no finish call", gated: true, commits: true},
	EndMetricPlateau:      {headline: "finished · metric plateau", gated: true, commits: true},
	EndVerifySettled:      {headline: "finished · settled", commits: true},
	EndSettled:            {headline: "finished · unverified", gated: true, commits: true},
	EndGateStale:          {headline: "finished · gate stale", gated: true, keepsHeadline: true},
	EndGateRedAtBase:      {headline: "finished · gate red at base", exit: ExitGate},
	EndChildrenRanked:     {headline: "finished · children ranked", gated: true},
	EndTasksLanded:        {headline: "finished", green: "passed", gated: true},
	EndTasksLeft:          {headline: "finished · tasks left", exit: ExitGate},
	EndBranchBlocked:      {headline: "failed · branch blocked", exit: ExitUnfinished},
	EndFinishPlanning:     {headline: "planned"},
	EndAnswered:           {headline: "answered"},
	EndReviewApproved:     {headline: "approved"},
	EndReviewBlocked:      {headline: "blocked", exit: ExitGate},
	EndReviewIncomplete:   {headline: "failed · review incomplete", exit: ExitUnfinished},
	EndLeft:               {headline: "left"},
	EndUndone:             {headline: "undone"},
	EndBudgetExhausted:    {headline: "failed · budget exhausted", exit: ExitBudget},
	EndSandboxUnavailable: {headline: "failed · sandbox unavailable", exit: ExitRefused},
	EndNoChildPassed:      {headline: "failed · no child passed", exit: ExitGate},
	EndWentQuiet:          {headline: "failed · went quiet", exit: ExitUnfinished},
	EndCallsAsText:        {headline: "failed · tool calls written as text", exit: ExitUnfinished},
	EndProviderError:      {headline: "failed · provider error", exit: ExitUnfinished},
	EndNoProgress:         {headline: "failed · no progress", exit: ExitUnfinished},
	EndToolErrorStuck:     {headline: "failed · tool error stuck", exit: ExitUnfinished},
	EndGateUnexecutable:   {headline: "failed · verify command unexecutable", exit: ExitUnfinished},
	EndSetupFailed:        {headline: "failed · setup command failed", exit: ExitUnfinished},
	EndLoopGuard:          {headline: "failed · loop guard killed", exit: ExitUnfinished},
	EndCrashed:            {headline: "failed · crashed", exit: ExitUnfinished},
	EndPlanUnreadable:     {headline: "failed · plan unreadable", exit: ExitUnfinished},
	EndMaxTurns:           {headline: "failed · max turns", exit: ExitUnfinished},
	EndNoChildResult:      {headline: "failed · no child result", exit: ExitUnfinished},
	EndNoWorker:           {headline: "failed · no worker", exit: ExitUnfinished},
	EndDiskFull:           {headline: "failed · disk full", exit: ExitUnfinished},
	EndPaused:             {headline: "paused", exit: ExitUnfinished},
	EndInteractiveStop:    {headline: "stopped", exit: ExitStopped},
	EndInterrupted:        {headline: "stopped", exit: ExitStopped},
	EndSteerAbort:         {headline: "stopped", exit: ExitStopped},
	EndSteerExit:          {headline: "stopped", exit: ExitStopped},
}

var gateHeadlines = map[GateWord]string{
	GateRed:        "finished · gate red",
	GateTimedOut:   "finished · gate timed out",
	GateUnverified: "finished · unverified",
}

// EndFacts are what, beside its reason, decide how an end reads.
type EndFacts struct {
	Gate GateWord
	// GateRequired is false under harness.verify.when = "never".
	GateRequired bool
	// NoTests is set when the gate found none to run, and TestsChanged when the original ones fail.
	NoTests, TestsChanged bool
	// Uncommitted is set when edits were left that a commit should have taken.
	Uncommitted bool
	// Passed is set when a conversation's tree has met every check of a pass.
	Passed bool
	// NoResult is set when the operator gave a schema, and no result fits it.
	NoResult bool
}

// rowFor gives a conversation that was left the row of a finish, if it earned a pass.
func rowFor(reason EndReason, facts EndFacts) endRow {
	row := ends[reason]
	switch {
	case reason != EndLeft:
	case facts.Passed && facts.Gate == GateGreen:
		return ends[EndFinishSession]
	case facts.Gate == GateRed:
		row.headline += " · gate red"
	}
	return row
}

// End looks the stop up in the end-reason table.
func (s Stopping) End(facts EndFacts) Ended {
	row := rowFor(s.Reason, facts)
	end := Ended{Reason: s.Reason, Headline: row.headline, ExitCode: row.exit, Detail: s.Detail, Summary: s.Summary}
	if headline, failed := gateHeadlines[facts.Gate]; failed && row.gated {
		if !row.keepsHeadline {
			end.Headline = headline
		}
		if facts.Gate != GateUnverified || facts.GateRequired {
			end.ExitCode = ExitGate
		}
	}
	finished := row.gated || row.commits
	switch {
	case finished && facts.NoTests:
		end.Headline = "finished · no tests ran"
	case facts.Gate == GateGreen && row.green != "":
		end.Headline = row.green
	}
	if finished && facts.TestsChanged && (facts.Gate == GateGreen || facts.NoTests) {
		end.Headline += " · tests changed"
	}
	if facts.Uncommitted && row.commits && end.ExitCode == ExitOK {
		end.Headline += " · not committed"
		end.ExitCode = ExitUncommitted
	}
	if facts.NoResult && end.ExitCode == ExitOK && s.Reason != EndUndone {
		end.Headline += " · no result"
		end.ExitCode = ExitUnfinished
		end.Detail = strings.TrimPrefix(end.Detail+"; the model gave no result that fits the schema; `troupe resume` asks for one again", "; ")
	}
	if s.ClosedPipe {
		end.ExitCode = ExitClosedPipe
	}
	return end
}
