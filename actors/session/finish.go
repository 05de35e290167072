package session

import (
	"fmt"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/actors/session/graph"
	"github.com/troupe-agent/troupe/messages"
)

// taskReminders bounds how often a finish is handed back for open tasks.
const taskReminders = 2

// finishState counts the finishes that were handed back.
type finishState struct {
	ForGate, ForTasks, ForResult, ForMessage int
	// Checked is the commit-msg hook's last word, and Told the digest of the messages whose rejection the model has had.
	Checked messages.HookChecked
	Told    string
	// Rounds counts the returns to the standing goal, Barren those in a row that changed nothing, and Tree is the last one's.
	Rounds, Barren int
	Tree           string
	// CallFailed says that a call of the latest reply failed, which a finish in that reply was written without knowing.
	CallFailed bool
}

func (f *finishState) apply(event messages.Event, tree string) {
	switch body := event.Body.(type) {
	case messages.ModelReplied:
		f.CallFailed = false
	case messages.ToolFinished:
		f.CallFailed = f.CallFailed || !body.OK
	case messages.TaskAdded:
		if body.Task.Operator {
			f.ForTasks = 0
		}
	case messages.HookChecked:
		f.Checked = body
	case messages.HandedBack:
		switch body.For {
		case messages.ForGate:
			f.ForGate++
		case messages.ForTasks:
			f.ForTasks++
		case messages.ForResult:
			f.ForResult++
		case messages.ForMessage:
			f.ForMessage, f.Told = f.ForMessage+1, f.Checked.Digest
		default:
			*f = finishState{Rounds: f.Rounds + 1, Barren: f.barren(tree), Tree: tree}
		}
	}
}

// barren counts the rounds in a row that changed nothing, if the one under way ends on this tree.
func (f *finishState) barren(tree string) int {
	if f.Rounds > 0 && tree == f.Tree {
		return f.Barren + 1
	}
	return 0
}

// judge decides on a finish. A refusal is what to tell the model, and next then records why.
// staleGate is the model's proposal, if it holds that the gate itself is out of date.
func (s step) judge(end messages.Stopping, staleGate string) (next move, refusal string, decided bool) {
	open := graph.List(&s.View, func(task messages.Task) bool { return task.Open() && !task.Standing })
	switch {
	case s.busy.commit:
		return wait, "", false
	case open != "" && s.Finishes.ForTasks < taskReminders:
		return record(messages.HandedBack{For: messages.ForTasks}), "Not finished: do these tasks and mark them with update_task, or drop those that are not needed.\n" + open, true
	case s.Tree.Unread:
		return s.commit(), "", false
	}
	if next, done := s.certify(); !done {
		return next, "", false
	}
	failed := s.gated() && !s.succeeded() && s.Gate.Runs > 0 && s.Gate.Last.Word != messages.GateGreen && s.Gate.Committed.Cuts < maxGateCuts
	if failed && staleGate == "" && s.Finishes.ForGate < s.harness.Verify.Retries {
		return record(messages.HandedBack{For: messages.ForGate}), "Not finished: fix the cause, then call finish_session. " + gateReport(s.Gate.Last), true
	}
	if next, refusal, decided := s.reviewFinish(); !decided || refusal != "" {
		return next, refusal, decided
	}
	if refusal := s.standingGoalDue(); refusal != "" {
		return record(messages.HandedBack{For: messages.ForStanding}), refusal, true
	}
	return s.checkMessages(end)
}

// standingGoalDue is what sends the model back to the standing goal, if it is to go.
func (s step) standingGoalDue() string {
	goal, patience := s.View.StandingGoal(), s.harness.StandingPatience
	if goal == nil || s.View.Planning || patience >= 0 && s.Finishes.barren(s.View.Tree) >= patience {
		return ""
	}
	return fmt.Sprintf("That is done. Turn to the standing goal (round %d): %s", s.Finishes.Rounds+1, goal.Title)
}

func (s step) finish(c call, arguments *tools.FinishSession) move {
	if s.Talk.operatorSpoke() || len(s.Groups.Asked) > 0 {
		return answer(c, tools.Result{Text: operatorSpoke})
	}
	if s.Finishes.CallFailed {
		return answer(c, tools.Failed(callFailed))
	}
	if s.Talk.instructionsWait() {
		return answer(c, tools.Result{Text: instructionsUnread})
	}
	result, err := s.fitResult(arguments.Result)
	if err != nil && s.mayAskForResult() {
		return handBackResult(c, err)
	}
	if s.tools.HandsBack {
		return s.finishReply(c, arguments)
	}
	if !s.View.Traits().Commits {
		end := messages.Stopping{Reason: messages.EndFinishSession, Summary: tools.Clip(arguments.Summary), Result: result}
		if s.View.Traits().Converses {
			end.Reason = messages.EndAnswered
		}
		return accept(c, end)
	}
	staleGate := messages.Headline(arguments.StaleGate, 500)
	end := messages.Stopping{
		Reason: messages.EndFinishSession, Summary: tools.Clip(arguments.Summary), Result: result,
		CommitMessage: commitMessage(arguments.CommitMessage), Detail: s.verdictDetail(),
	}
	next, refusal, decided := s.judge(end, staleGate)
	switch {
	case !decided:
		return next
	case refusal != "":
		return move{events: append(next.events, resultEvents(c, tools.Result{Text: refusal})...)}
	}
	switch gate := s.View.Gate; {
	case gate == messages.GateGreen || gate == messages.GateNone:
	case staleGate != "":
		end.Reason, end.Detail = messages.EndGateStale, "the model holds that the gate is out of date and proposes: "+staleGate+"; if you agree, set harness.verify.command"
	case gate == messages.GateRed && s.View.BaselineOK != nil && !*s.View.BaselineOK:
		end.Reason, end.Detail = messages.EndGateRedAtBase, "the gate is red, as it was before the run changed anything"
	}
	return accept(c, end)
}

const (
	operatorSpoke = "Not finished: the operator has sent you a message. Deal with it first."
	callFailed    = "Not finished: another call in this reply failed. Read its result, and then put it right, or finish with this call alone and say what is not done."
)

func accept(c call, end messages.Stopping) move {
	return move{events: append(resultEvents(c, tools.Result{Text: "The session is finished."}), messages.Event{Body: end})}
}

func (s step) finishPlanning(c call, arguments *tools.FinishPlanning) move {
	switch {
	case s.Talk.operatorSpoke():
		return answer(c, tools.Result{Text: operatorSpoke})
	case s.Finishes.CallFailed:
		return answer(c, tools.Failed(callFailed))
	case strings.TrimSpace(arguments.PlanMarkdown) == "" || len(arguments.PlanMarkdown) >= messages.MaxText:
		return answer(c, tools.Failed("plan_markdown must hold the plan, in under 1 MiB"))
	}
	if s.tools.HandsBack {
		return yield(c, messages.Yielded{Reason: messages.EndFinishPlanning, Plan: arguments.PlanMarkdown})
	}
	result, err := s.fitResult(arguments.Result)
	if err != nil && s.mayAskForResult() {
		return handBackResult(c, err)
	}
	return accept(c, messages.Stopping{Reason: messages.EndFinishPlanning, Summary: tools.Clip(arguments.Summary), Plan: arguments.PlanMarkdown, Result: result})
}

// finishSilently takes a reply with no call as the end. In a plan session its text is the plan.
func (s step) finishSilently() move {
	end := messages.Stopping{Reason: messages.EndSilentFinish, Summary: tools.Clip(s.Closing), Result: s.closingResult()}
	reminder, owed := s.remindOfResult()
	switch {
	case s.View.Paused && s.Stop == nil:
		return wait
	case owed && end.Result == nil:
		return reminder
	case s.tools.HandsBack:
		return s.endReply()
	case s.View.Traits().Converses:
		end.Reason = messages.EndAnswered
	case s.View.Traits().Plans && !s.View.Planned:
		end.Plan = end.Summary
	case s.View.Traits().Commits:
		next, refusal, decided := s.judge(end, "")
		if refusal != "" {
			next.events = append(next.events, mail.Say(messages.KindNotice, tools.Clip(refusal)))
		}
		if refusal != "" || !decided {
			return next
		}
		end.Detail = s.verdictDetail()
	}
	return record(end)
}
