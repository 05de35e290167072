package group

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/troupe-agent/troupe/actors/group/members"
	"github.com/troupe-agent/troupe/actors/internal/launch"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
)

const (
	// maxTaskFiles bounds the files that a task's state names.
	maxTaskFiles = 50
	// maxCrashes bounds how often a child is taken up again after a crash, which may have been another's doing.
	maxCrashes = 2
)

// follower takes a task's child through one execution and its review. Its Interrupt stops that child alone.
type follower struct {
	job
	repo  *git.Repo
	task  messages.ListTask
	child launch.Child
	// sentBack has the evidence for the child's execution that it names. briefing is for a new child.
	sentBack messages.TaskMoved
	briefing []messages.Event
	// takesIn says that the task is a merge, which counts even if it changes no file.
	takesIn bool
	// failure is set if the child's end bears on other tasks too.
	failure *messages.Stopping
}

// start gives a task a job slot. Its first commit is journaled before its tree is made, so that a crash cannot pair the tree with another.
func (l *list) start(ctx context.Context, task messages.ListTask) error {
	if task.Child == "" {
		task.Child, task.From = l.view.SessionID+"-"+task.ID, l.view.TipSHA
		task.Branch = "troupe/" + task.Child
		if other := l.items[task.ID].Merge; other != "" {
			merge, _, err := l.repo.WriteMerge(ctx, task.From, other, task.Title)
			if err != nil {
				task.TaskState = messages.TaskState{}
				return l.record(setAside(task, messages.CauseTrouble, err.Error()))
			}
			task.From = merge.SHA
		}
	}
	if err := l.record(moved(task, messages.ListWorking)); err != nil {
		return err
	}
	l.follow(ctx, *l.view.List.Find(task.ID))
	return nil
}

func (l *list) follow(ctx context.Context, task messages.ListTask) {
	request := &mail.RunGroup{Group: l.Group, Parent: l.view, Report: l.Report, Record: l.Record}
	request.Interrupt, l.followed[task.ID] = context.WithCancel(l.Interrupt)
	f := &follower{job: l.job, repo: l.repo, task: task, sentBack: l.sentBack[task.ID], briefing: l.briefing()}
	f.RunGroup, f.takesIn = request, l.items[task.ID].Merge != ""
	f.child = launch.Child{
		Member: members.Member{Model: l.view.Model}, ID: task.Child, Task: l.items[task.ID].Text, Mode: messages.ModeRun, Parent: l.view,
		Budget: &mail.Budget{Actor: l.budget.Actor, Cap: l.capOf(task, l.Host.Config.Budget)},
	}
	l.help(ctx, func() func() error {
		bodies, err := f.run(ctx)
		return func() error {
			l.followed[task.ID]()
			delete(l.followed, task.ID)
			if err == nil {
				err = l.record(bodies...)
			}
			l.heed(l.view.List.Find(task.ID).Cause, f.failure)
			return err
		}
	})
}

// heed holds the list back for the shared budget, or for a trouble that keeps coming.
func (l *list) heed(cause messages.Cause, failure *messages.Stopping) {
	if cause == messages.CauseTrouble {
		l.troubles++
		if l.troubles < maxTroubles {
			return
		}
	}
	if cause == messages.CauseBudget {
		failure = l.overBudget(l.Host.Config.Budget)
	}
	l.troubles, l.failure = 0, cmp.Or(l.failure, failure)
}

// run returns the events that the child's end comes to.
func (f *follower) run(ctx context.Context) ([]messages.Body, error) {
	view, missing := f.Ledger.View(f.key(f.child))
	due := !view.Live && (missing != nil || view.Executions <= f.task.Execution)
	if due && f.stopped() {
		return []messages.Body{moved(f.task, messages.ListPending)}, nil
	}
	if due || view.Live && view.Launcher.ID == f.Parent.Launcher.ID { // one that the operator has resumed stands alone
		started, err := f.launch(ctx, &view)
		if err == nil {
			view = started
		} else if due {
			return []messages.Body{f.inTrouble(messages.EndNoChildResult, "it did not start: "+f.Host.Redact(err.Error()))}, ctx.Err()
		}
	}
	view, err := f.attend(ctx, view)
	if err != nil {
		return nil, err
	}
	if move, unfinished := f.unfinished(&view); unfinished {
		move.Execution = view.Executions
		return []messages.Body{move}, nil
	}
	return f.submit(ctx, &view)
}

func (f *follower) launch(ctx context.Context, view *messages.View) (messages.View, error) {
	child := f.child
	child.ResultSchema = f.Parent.ResultSchema
	switch {
	case view.Live:
	case view.Executions == 0:
		from, err := f.repo.FindCommit(ctx, f.task.From)
		if err != nil {
			return *view, err
		}
		child.Parent.BaseSHA, child.Parent.TipSHA, child.Parent.Tree, child.Told = from.SHA, from.SHA, from.Tree, f.briefing
	case view.Executions == f.sentBack.Execution:
		child.Merge, child.Told = f.Parent.Branch, []messages.Event{mail.Say(messages.KindNotice, f.sentBack.Evidence)}
	}
	return launch.StartChild(ctx, f.Sessions, f.Host, child)
}

// attend follows the child to its end, and has the task wait whenever the child does.
func (f *follower) attend(ctx context.Context, view messages.View) (messages.View, error) {
	key := view.Key()
	defer context.AfterFunc(f.Interrupt, func() {
		stop := messages.Stopping{Reason: messages.EndSteerAbort, Detail: "its list stopped it"}
		if now, err := f.Ledger.View(key); err == nil && now.OperatorBlocked {
			stop = messages.Stopping{Reason: messages.EndPaused, Detail: fmt.Sprintf("it waits for an answer: `troupe answer %s`, then `troupe resume %[1]s`", f.Parent.SessionID)}
		}
		f.Registry.Tell(&mail.Halt{Key: key, Stop: stop})
	})()
	return f.follow(ctx, view, func(now *messages.View) {
		move := moved(f.task, messages.ListWorking)
		if now.OperatorBlocked {
			move = movedFor(f.task, messages.ListWaiting, "", asked(now))
		}
		// A child that is being parked has stopped waiting, and has not gone back to work.
		if now.Live && !f.stopped() && (move.Status != f.task.Status || move.Reason != f.task.Reason) {
			f.task.TaskState = move.TaskState
			f.Report(move)
		}
	})
}

// asked is what a child wants to know of the operator.
func asked(child *messages.View) string {
	if child.Approval != nil {
		return "approve: " + child.Approval.Prompt
	}
	var questions []string
	for _, set := range child.Unanswered() {
		for _, question := range set.Questions {
			questions = append(questions, question.Question)
		}
	}
	return strings.Join(questions, " ")
}

// awaitsAnswer says that a child was parked, and has heard nothing since.
func awaitsAnswer(child *messages.View) bool {
	parked := child.LastEvent == (messages.Ended{}).Type() && *child.StopReason == messages.EndPaused
	return parked && (child.Approval != nil || len(child.Unanswered()) > 0)
}

// unfinished is the move for a child whose end leaves nothing for the merge queue.
func (f *follower) unfinished(child *messages.View) (move messages.TaskMoved, is bool) {
	reason, how := *child.StopReason, strings.TrimSuffix(child.Status+": "+child.Detail, ": ")
	f.task.Summary = oneLine(child.EndSummary)
	if child.OwesResult() {
		f.task.Result = child.Result
	}
	switch {
	case awaitsAnswer(child):
		move = movedFor(f.task, messages.ListWaiting, "", asked(child))
		move.Parked = true
	case reason == messages.EndPaused, resumable(child) && (f.stopped() || child.EndedAt.Before(f.Parent.ExecutionAt)):
		move = moved(f.task, messages.ListPending)
	case reason == messages.EndCrashed && f.task.Crashes < maxCrashes:
		f.task.Crashes++
		move = moved(f.task, messages.ListPending)
	case reason == messages.EndBudgetExhausted && f.child.Budget.Cap.ReachedBy(child.Usage):
		move = setAside(f.task, messages.CauseBudget, "it spent the share of the budget that one task may (budget.task_share)")
	case reason == messages.EndBudgetExhausted:
		move, f.failure = moved(f.task, messages.ListPending), budgetSpent()
	case *child.ExitCode >= messages.ExitStopped || reason == messages.EndUndone || reason == messages.EndLeft:
		move = setAside(f.task, messages.CauseStopped, "its child was stopped")
	case resumable(child) || reason == messages.EndGateUnexecutable:
		move = f.inTrouble(reason, how)
	case *child.ExitCode == messages.ExitOK || *child.ExitCode == messages.ExitGate && isRed(child.Gate):
		return move, false
	default:
		move = setAside(f.task, messages.CauseUnfinished, "its child ended as "+how)
	}
	return move, true
}

func isRed(word messages.GateWord) bool {
	return word == messages.GateRed || word == messages.GateTimedOut
}

func (f *follower) inTrouble(reason messages.EndReason, how string) messages.TaskMoved {
	f.failure = &messages.Stopping{Reason: reason, Detail: fmt.Sprintf("%d tasks in a row could not be worked on, the last with: %s", maxTroubles, oneLine(how))}
	return setAside(f.task, messages.CauseTrouble, how)
}

// submit puts a finished child's work in the merge queue, if it has any and its reviewers let it.
func (f *follower) submit(ctx context.Context, child *messages.View) ([]messages.Body, error) {
	var work git.Contribution
	parent, err := f.Ledger.View(f.Parent.Key()) // the child may have been given a later tip than this follower
	if err == nil {
		err = f.Host.Publish(ctx, child)
	}
	if err == nil {
		work, err = f.repo.Contribution(ctx, parent.TipSHA, child.TipSHA)
	}
	if err != nil {
		return []messages.Body{f.inTrouble(messages.EndNoChildResult, "its work cannot be read: "+err.Error())}, ctx.Err()
	}
	task := f.task
	task.Execution, task.Files = child.Executions, work.Files[:min(len(work.Files), maxTaskFiles)]
	switch {
	case len(work.Files) == 0 && !f.takesIn:
		return []messages.Body{setAside(task, messages.CauseUnchanged, strings.TrimSuffix("it changed nothing: "+task.Summary, ": "))}, nil
	case f.Host.Profile.Reviewed && !isRed(child.Gate):
		return f.reviewed(ctx, task, child, work)
	}
	return []messages.Body{moved(task, messages.ListMerging)}, nil
}

// reviewed has the panel read a task's work. A review that was cut short leaves the child's end to be dealt with again.
func (f *follower) reviewed(ctx context.Context, task messages.ListTask, child *messages.View, work git.Contribution) ([]messages.Body, error) {
	panel := f.job
	panel.RunGroup = &mail.RunGroup{Parent: f.Parent, Interrupt: f.Interrupt, Report: f.Report}
	panel.Group.Group = fmt.Sprintf("%se%d", task.ID, child.Executions)
	subject := &panel.Parent
	subject.Task, subject.ContinuedTask, subject.Gate = f.child.Task, "", child.Gate
	subject.FromSHA, subject.TipSHA, subject.Tree = work.Fork, child.TipSHA, work.Tree
	outcome, err := panel.review(ctx)
	switch cut := outcome.Failure; {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return []messages.Body{f.inTrouble(messages.EndNoChildResult, "its review did not take place: "+err.Error())}, ctx.Err()
	case f.stopped():
		return []messages.Body{moved(f.task, messages.ListPending)}, nil
	case cut != nil && cut.Reason == messages.EndBudgetExhausted:
		f.failure = budgetSpent()
		return []messages.Body{moved(f.task, messages.ListPending)}, nil
	case cut != nil:
		return []messages.Body{f.inTrouble(cut.Reason, "its review did not take place: "+cut.Detail)}, nil
	}
	settings, review := f.Host.Config.Review, outcome.Finished.Review
	review.Blocks = review.Blocks && settings.When == "finish"
	if !review.Blocks {
		return []messages.Body{outcome.Finished, moved(task, messages.ListMerging)}, nil
	}
	var findings, blocks []string
	for _, finding := range review.Findings {
		findings = append(findings, finding.String())
		if finding.Severity == "block" {
			blocks = append(blocks, finding.String())
		}
	}
	reason := "reviewers found: " + strings.Join(blocks, "; ")
	if task.Rejections >= settings.MaxRejections {
		return []messages.Body{outcome.Finished, setAside(task, messages.CauseReview, reason)}, nil
	}
	task.Rejections++
	move := movedFor(task, messages.ListPending, messages.CauseReview, reason)
	move.Evidence = evidenceOf("Reviewers read your changes, and found:\n" + strings.Join(findings, "\n"))
	return []messages.Body{outcome.Finished, move}, nil
}
