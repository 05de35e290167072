package group

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/config"
)

// minBacklog is the shortest merge queue that holds new tasks back.
const minBacklog = 16

// listState is the fold of a list's journal. Its methods do no I/O.
type listState struct {
	view  messages.View
	items map[string]messages.ListItem
	// sentBack has the last move of each task that came with evidence.
	sentBack map[string]messages.TaskMoved
	// background is the parent's first message, with the plan and the files that the list came with.
	background *messages.Message
	// before is the view as this execution started, from which the budget counts.
	before messages.View
	// draining says that the operator wants it stopped once the tasks at work are done.
	draining bool
}

func (s *listState) apply(event messages.Event) {
	s.view.Apply(event)
	switch body := event.Body.(type) {
	case messages.SessionStarted:
		s.items, s.sentBack = map[string]messages.ListItem{}, map[string]messages.TaskMoved{}
	case messages.ExecutionStarted:
		s.before, s.draining = s.view, false
	case messages.MessageQueued:
		if body.Kind == messages.KindTask && s.background == nil {
			s.background = event.Message
		}
	case messages.TasksListed:
		for _, item := range body.Items {
			s.items[messages.ListTaskID(len(s.items)+1)] = item
		}
	case messages.TaskMoved:
		if body.Evidence != "" {
			s.sentBack[body.ID] = body
		}
	case messages.Stopping:
		s.draining = true
	}
}

// moved gives a task another status, with no reason.
func moved(task messages.ListTask, status messages.ListStatus) messages.TaskMoved {
	task.Status, task.Cause, task.Reason, task.Parked = status, "", "", false
	if status == messages.ListLanded || status == messages.ListSetAside {
		task.Files = nil
	}
	return messages.TaskMoved{ID: task.ID, Title: task.Title, TaskState: task.TaskState}
}

func movedFor(task messages.ListTask, status messages.ListStatus, cause messages.Cause, reason string) messages.TaskMoved {
	move := moved(task, status)
	move.Cause, move.Reason = cause, oneLine(reason)
	return move
}

func setAside(task messages.ListTask, cause messages.Cause, reason string) messages.TaskMoved {
	return movedFor(task, messages.ListSetAside, cause, reason)
}

func oneLine(text string) string {
	return messages.Headline(strings.Join(strings.Fields(text), " "), 400)
}

// consequence is the move that follows for a task from what has become of others, or from the operator's word.
func (s *listState) consequence(task messages.ListTask) (move messages.TaskMoved, due bool) {
	orphaned := task.After != "" && s.view.List.Find(task.After).Status == messages.ListSetAside
	switch aside := task.Status == messages.ListSetAside; {
	case task.Status == messages.ListLanded || task.Cause == messages.CauseRetired:
	case task.Retired:
		return setAside(task, messages.CauseRetired, "the operator retired it"), true
	case task.Status == messages.ListPending && orphaned:
		return setAside(task, messages.CauseParent, "it follows "+task.After+", which was set aside"), true
	case aside && task.Cause == messages.CauseParent && !orphaned:
		return moved(task, messages.ListPending), true
	case aside && task.Cause == messages.CauseRedBase && s.tipIsGreen():
		return movedFor(task, messages.ListMerging, task.Cause, task.Reason), true
	}
	return move, false
}

func (s *listState) tipIsGreen() bool {
	last := s.view.LastVerify
	return last != nil && last.Tree == s.view.Tree && last.Word == messages.GateGreen
}

func (s *listState) nextToStart() (messages.ListTask, bool) {
	// With a long queue, more work would land no sooner, and would only start from an older state.
	queued := len(s.view.List.With(messages.ListMerging))
	if queued >= max(minBacklog, 2*s.view.List.Jobs) {
		return messages.ListTask{}, false
	}
	still := queued == 0 && !slices.ContainsFunc(s.view.List.Tasks, onLastMend)
	for _, task := range s.view.List.Tasks {
		ready := task.Status == messages.ListPending && !task.Retired && (task.Mends < maxMends || still)
		if ready && (task.After == "" || s.view.List.Find(task.After).Status == messages.ListLanded) && !s.contested(task) {
			return task, true
		}
	}
	return messages.ListTask{}, false
}

func (s *listState) nextToMerge() (messages.ListTask, bool) {
	reserved := slices.ContainsFunc(s.view.List.Tasks, onLastMend)
	for _, task := range s.view.List.With(messages.ListMerging) {
		if !task.Retired && (!reserved || onLastMend(task)) && (task.Mends > 0 || !s.contested(task)) {
			return task, true
		}
	}
	return messages.ListTask{}, false
}

// onLastMend says that the branch stands still for a task, so that what passes in its own tree lands, and no task is set aside for being overtaken.
func onLastMend(task messages.ListTask) bool {
	return task.Mends >= maxMends && (task.Status == messages.ListWorking || task.Status == messages.ListMerging)
}

// contested says that another task which changes one of the same files is being mended. Were this one to go
// meanwhile, one of the two would conflict again, and of many tasks on one line most would use up their mends.
func (s *listState) contested(task messages.ListTask) bool {
	return len(task.Files) > 0 && slices.ContainsFunc(s.view.List.Tasks, func(other messages.ListTask) bool {
		mending := other.Mends > 0 && (other.Status == messages.ListWorking || other.Status == messages.ListMerging)
		return mending && other.ID != task.ID && slices.ContainsFunc(other.Files, func(file string) bool { return slices.Contains(task.Files, file) })
	})
}

// patienceLeft is how much longer an operator who is there has to answer the latest question.
func (s *listState) patienceLeft() time.Duration {
	waiting := s.view.List.With(messages.ListWaiting)
	if len(waiting) == 0 || !s.view.Launcher.Attended() {
		return 0
	}
	return answerPatience - min(time.Since(waiting[len(waiting)-1].MovedAt), time.Since(s.view.ExecutionAt))
}

// overBudget is the list's end, if this execution has spent all that it may.
func (s *listState) overBudget(budget config.Budget) *messages.Stopping {
	if spent := s.view.Usage.Minus(s.before.Usage); (mail.Cap{USD: budget.MaxUSD, Tokens: budget.MaxTokensFallback}).ReachedBy(spent) {
		return budgetSpent()
	}
	return nil
}

func budgetSpent() *messages.Stopping {
	return &messages.Stopping{Reason: messages.EndBudgetExhausted, Detail: "the budget ended the list; a resume has it afresh, and --max-usd or --max-tokens-fallback raises it"}
}

// capOf is the most that a task's child may have spent by the end of this execution: its share of the budget, or an even one if that is more.
func (s *listState) capOf(task messages.ListTask, budget config.Budget) *mail.Cap {
	var earlier messages.Usage
	if at := slices.Index(s.before.Children, task.Child); at >= 0 {
		earlier = s.before.ChildRows[at].Usage
	}
	count := len(s.view.List.Tasks)
	if s.before.List != nil {
		count -= len(s.before.List.Tasks) - s.before.List.Left()
	}
	share, limit := max(budget.TaskShare, 1/float64(max(count, 1))), mail.Cap{USD: -1, Tokens: -1}
	if budget.MaxUSD >= 0 {
		limit.USD = earlier.CostUSD + share*budget.MaxUSD
	}
	if budget.MaxTokensFallback >= 0 {
		limit.Tokens = earlier.UnpricedTokens + int64(share*float64(budget.MaxTokensFallback))
	}
	return &limit
}

// briefing is what a task's new child is told after the task itself.
func (s *listState) briefing() []messages.Event {
	said := []messages.Event{mail.Say(messages.KindNotice, "That is one task of a list, and other sessions do the others, some of them now. Do only yours. "+
		"It lands as one commit, and only if the gate is green. If it cannot be done, change nothing, and say why when you finish.")}
	if s.background == nil || len(s.background.Blocks) == 0 {
		return said
	}
	blocks := slices.Clone(s.background.Blocks)
	rest := strings.TrimSpace(strings.TrimPrefix(blocks[0].Text, s.view.Task))
	if rest == "" && len(blocks) == 1 {
		return said
	}
	blocks[0].Text = fmt.Sprintf("The list came with this, which is only background to your task.\n\n%s", rest)
	return append(said, messages.Event{Body: messages.MessageQueued{Kind: messages.KindNotice}, Message: &messages.Message{Role: messages.RoleUser, Blocks: blocks}})
}
