package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/group/members"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/actors/session/commands"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/supervisor"
)

// groupState is the session's children. A group of attempts stays open across a stop, for a resume to go on with.
type groupState struct {
	Count int
	Open  *messages.GroupStarted
	// Asked are the /parallel directives that wait their turn.
	Asked []string
	// Joined is set when the group of `run --parallel` has been joined, so that only the gate and the review are left.
	Joined bool
	// Dropped says that the open group is to be given up, as its conversation's turn was cut short.
	Dropped bool

	// Last is the latest review, Fresh says that the model has not replied since, and Rejections counts the finishes that reviews sent back.
	Last       *messages.Review
	Fresh      bool
	Rejections int
}

func (g *groupState) apply(event messages.Event) {
	switch body := event.Body.(type) {
	case messages.ExecutionStarted:
		if g.Joined, g.Rejections = false, 0; g.Open != nil && g.Open.Task == "" {
			g.Open = nil
		}
	case messages.Directed:
		if body.Name == messages.DirectiveParallel {
			g.Asked = append(g.Asked, body.Text)
		}
	case messages.GroupStarted:
		if g.Count, g.Open = g.Count+1, &body; body.Task != "" && !body.Whole && body.CallID == "" {
			g.Asked = g.Asked[min(1, len(g.Asked)):]
		}
	case messages.Yielded:
		g.Dropped, g.Asked = g.Open != nil, nil
	case messages.GroupFinished:
		g.Dropped = false
		if body.Review == nil {
			g.Joined = g.Open != nil && g.Open.Whole && body.Ranking != nil && body.Ranking.Joined != ""
		}
		if g.Open = nil; body.Review != nil {
			g.Last, g.Fresh = body.Review, true
		}
	case messages.ModelReplied:
		g.Fresh = false
	case messages.HandedBack:
		if body.For == messages.ForReview {
			g.Joined, g.Rejections = false, g.Rejections+1
		}
	}
}

// startGroup opens a group once the tree is committed, as children start from the branch.
func (s step) startGroup(group messages.GroupStarted) move {
	switch {
	case s.busy.commit:
		return wait
	case s.Tree.Unread:
		return s.commit()
	}
	group.Group = fmt.Sprint("g", s.Groups.Count+1)
	return record(group)
}

// parallel starts the group that a call asks for.
func (s step) parallel(c call, arguments *tools.Parallel) move {
	if strings.TrimSpace(arguments.Task) == "" {
		return answer(c, tools.Failed("the task is empty"))
	}
	spec := cmp.Or(arguments.Spec, "2")
	next := s.startGroup(messages.GroupStarted{Task: arguments.Task, Spec: spec, CallID: c.CallID})
	if len(next.events) == 0 {
		return next
	}
	return move{effect: checkGroup{call: c, spec: spec, start: next.events}}
}

// checkGroup lets a group start if its spec can be honoured.
type checkGroup struct {
	call  call
	spec  string
	start []messages.Event
}

func (c checkGroup) run(_, interrupt context.Context, with *Wiring) []messages.Event {
	if err := with.checkSpec(c.spec); err != nil {
		return resultEvents(c.call, tools.Failed("%v", err))
	}
	if interrupt.Err() != nil {
		return nil
	}
	return c.start
}

// checkSpec says what is wrong with a spec of children, if anything is.
func (w *Wiring) checkSpec(spec string) error {
	if w.Host.Profile.OnDevice { // the delegation may have expired since the tool was offered
		if _, err := w.Host.Delegation(); err != nil {
			return err
		}
	}
	_, err := members.Attempts(w.Host, spec, w.Start.Model)
	return err
}

func (s step) runGroup() move {
	effect := runGroup{group: *s.Groups.Open, parent: s.View, spent: s.Spent, stopping: s.stopping() || s.Groups.Dropped}
	if at := slices.IndexFunc(s.calls, func(c call) bool { return c.CallID == effect.group.CallID }); at >= 0 {
		asked := s.calls[at]
		effect.call = &asked
	}
	for _, c := range s.calls {
		if slices.Contains(effect.group.Explores, c.CallID) {
			effect.explorers, effect.questions = append(effect.explorers, c), append(effect.questions, s.questionFor(c))
		}
	}
	return move{effect: effect}
}

// groupDue is the move that a group or a review needs between turns, if any.
func (s step) groupDue() (next move, due bool) {
	switch {
	case s.Groups.Joined:
		return s.endRanked(), true
	case s.Awaiting || s.Stop != nil:
		return wait, false
	case len(s.Groups.Asked) > 0:
		spec, task := commands.SplitParallel(s.Groups.Asked[0])
		return s.startGroup(messages.GroupStarted{Task: task, Spec: spec}), true
	}
	if !s.tools.Reviewed {
		return wait, false
	}
	reviewedAt := s.FirstTurn
	if s.Groups.Last != nil {
		reviewedAt = max(reviewedAt, s.Groups.Last.Turn)
	}
	periodic := s.review.When == "periodic" && s.View.Turn-reviewedAt >= s.review.IntervalTurns
	switch red := s.review.When == "verify_fail" && (s.View.Gate == messages.GateRed || s.View.Gate == messages.GateTimedOut); {
	case (periodic || red) && s.busy.commit:
		return wait, true
	case (periodic || red) && s.unreviewed():
		return s.startGroup(messages.GroupStarted{}), true
	}
	return wait, false
}

func (s step) unreviewed() bool {
	return s.View.Tree != s.BaseTree && (s.Groups.Last == nil || s.Groups.Last.Tree != s.View.Tree)
}

// reviewFinish has a finish reviewed. Once review.max_rejections have been sent back, the next goes through.
func (s step) reviewFinish() (next move, refusal string, decided bool) {
	last := s.Groups.Last
	switch {
	case !s.tools.Reviewed || s.review.When != "finish" || s.View.Tree == s.BaseTree:
	case s.unreviewed() || last.Blocks && !s.Groups.Fresh:
		return s.startGroup(messages.GroupStarted{Finishing: true}), "", false
	case last.Blocks && s.Groups.Rejections < s.review.MaxRejections:
		return record(messages.HandedBack{For: messages.ForReview}), "Not finished: deal with what blocks, then call finish_session. " + findingsReport(last), true
	}
	return wait, "", true
}

func findingsReport(review *messages.Review) string {
	lines := []string{"Reviewers read your changes, and found:"}
	for _, finding := range review.Findings {
		lines = append(lines, finding.String())
	}
	return strings.Join(lines, "\n")
}

// endRanked ends `run --parallel`, unless reviewers block the joined work. Then the parent's own model mends it, as in any run.
func (s step) endRanked() move {
	if next, done := s.certify(); !done {
		return next
	}
	next, refusal, decided := s.reviewFinish()
	if refusal != "" {
		next.events = append(next.events, mail.Say(messages.KindNotice, tools.Clip(refusal)))
	}
	if refusal != "" || !decided {
		return next
	}
	end := messages.Stopping{Reason: messages.EndChildrenRanked, Summary: "Joined the work of " + s.View.Ranking.Joined + ".", Detail: s.verdictDetail()}
	end.CommitMessage, end.Result = s.View.Ranking.Attempts[0].CommitMessage, s.View.Ranking.Attempts[0].Result
	return record(end)
}

type runGroup struct {
	group    messages.GroupStarted
	parent   messages.View
	spent    messages.Usage
	call     *call
	stopping bool
	// explorers are the calls of explore that the group answers, each with its question.
	explorers []call
	questions []string
}

// haltOf is what stops a group's children: the operator, and never a crash of this actor.
func haltOf(ctx, interrupt context.Context, stopping bool) (halt context.Context, release func() bool) {
	halt, stopChildren := context.WithCancel(context.WithoutCancel(ctx))
	if stopping {
		stopChildren()
	}
	return halt, context.AfterFunc(interrupt, func() {
		if ctx.Err() == nil {
			stopChildren()
		}
	})
}

func (g runGroup) run(ctx, interrupt context.Context, with *Wiring) []messages.Event {
	halt, release := haltOf(ctx, interrupt, g.stopping)
	defer release()
	outcome, err := supervisor.Insist(ctx, with.Group, &mail.RunGroup{
		Group: g.group, Parent: g.parent, Spent: g.spent, Interrupt: halt, Questions: g.questions,
		Report: func(change messages.Body) {
			_, _ = supervisor.Insist(ctx, with.session, &mail.Record{Bodies: []messages.Body{change}})
		}, // a session that is gone is told by the next run of the group
	})
	if len(g.group.Explores) > 0 && !errors.Is(err, supervisor.ErrStopped) {
		return g.explored(outcome, err)
	}
	if halt.Err() != nil || errors.Is(err, supervisor.ErrStopped) {
		return nil
	}
	outcome.Finished.Group = g.group.Group
	if g.group.Change != nil {
		return reviewedChange(outcome, err)
	}
	if g.group.Task == "" {
		return g.reviewed(outcome.Finished, err)
	}
	if g.parent.Traits().OnDevice {
		return g.reported(outcome, err)
	}
	if err == nil && outcome.Failure == nil {
		_, err = supervisor.Insist(ctx, with.Workspace, &mail.Join{Child: outcome.Winner, From: cmp.Or(outcome.Winner.StartSHA, g.parent.TipSHA)})
	}
	if err != nil {
		outcome.Failure = &messages.Stopping{Reason: messages.EndNoChildResult, Detail: "no child's work could be joined: " + err.Error()}
	}
	return g.attempted(ctx, outcome, with)
}

// reported hands the subagents' reports to the call that asked for them.
func (g runGroup) reported(outcome mail.Outcome, err error) []messages.Event {
	report := errOr(err, outcome.Reports)
	if g.call == nil || g.call.stale {
		return []messages.Event{{Body: outcome.Finished}, mail.Say(messages.KindNotice, tools.Clip("Subagents report:\n"+report))}
	}
	return append(mail.Events(outcome.Finished), resultEvents(*g.call, tools.Result{Text: report, IsError: err != nil})...)
}

func (g runGroup) reviewed(finished messages.GroupFinished, err error) (events []messages.Event) {
	if err != nil {
		finished.Review = &messages.Review{Turn: g.parent.Turn, Tree: g.parent.Tree}
		events = append(events, warning("the review did not take place: "+err.Error()))
	}
	events = append(events, messages.Event{Body: finished})
	if len(finished.Review.Findings) > 0 && !g.group.Finishing {
		events = append(events, mail.Say(messages.KindNotice, tools.Clip(findingsReport(finished.Review))))
	}
	return events
}

func reviewedChange(outcome mail.Outcome, err error) []messages.Event {
	if err != nil {
		outcome.End = messages.Stopping{Reason: messages.EndReviewIncomplete, Detail: "the review did not take place: " + err.Error()}
	}
	return mail.Events(outcome.Finished, outcome.End)
}

func (g runGroup) attempted(ctx context.Context, outcome mail.Outcome, with *Wiring) (events []messages.Event) {
	var report string
	if winner := outcome.Winner; outcome.Failure == nil {
		outcome.Finished.Ranking.Joined = winner.SessionID
		report = fmt.Sprintf("Parallel attempts were made at: %s\nThe best, %s (gate %s), is now in the workspace. It says: %s", g.group.Task, winner.SessionID, winner.Gate, winner.EndSummary)
		events = commit{turn: g.parent.Turn, subject: "Join " + winner.SessionID + ": " + subjectLine(g.group.Task), tip: g.parent.TipSHA}.run(ctx, ctx, with)
	} else {
		report = fmt.Sprintf("Parallel attempts were made at: %s\nThe workspace is unchanged: %s", g.group.Task, outcome.Failure.Detail)
	}
	switch {
	case g.staysOpen(outcome):
		return mail.Events(*outcome.Failure)
	case g.call != nil && !g.call.stale:
		return slices.Concat(events, mail.Events(outcome.Finished), resultEvents(*g.call, tools.Result{Text: report}))
	}
	events = append(events, messages.Event{Body: outcome.Finished}, mail.Say(messages.KindNotice, tools.Clip(report)))
	if g.group.Whole && outcome.Failure != nil {
		events = append(events, messages.Event{Body: *outcome.Failure})
	}
	return events
}

// staysOpen says that the session ends with the group's failure, for a resume to go on with the children.
// A session with work of its own goes on without them if only their provider failed, and not its own.
func (g runGroup) staysOpen(outcome mail.Outcome) bool {
	switch {
	case outcome.Failure == nil:
		return false
	case outcome.Failure.Reason == messages.EndProviderError:
		return g.group.Whole || slices.Contains(outcome.FailedProviders, messages.ProviderOf(g.parent.Model))
	}
	return g.group.Whole && outcome.Failure.Reason == messages.EndBudgetExhausted
}

// endedByFinish says that the work's author called it finished: this session's model, the attempt that was joined, or each task's child.
func (s step) endedByFinish(reason messages.EndReason) bool {
	if reason == messages.EndChildrenRanked {
		return s.View.Ranking.Attempts[0].Finished
	}
	return reason == messages.EndFinishSession || reason == messages.EndTasksLanded
}
