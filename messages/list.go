package messages

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// MaxListTasks bounds a task list, and MaxJobs how many of its tasks are at work at once.
const (
	MaxListTasks = 1000
	MaxJobs      = 64
)

// ListItem is a task as the operator gives it.
type ListItem struct {
	// Text is all that its child is told. The first line is its title.
	Text string `json:"text"`
	// After is the number, from 1, of an earlier task that must land first, or 0.
	After int `json:"after,omitempty"`
	// Merge is a commit that the task takes into the list's branch, for `resume --merge`.
	Merge string `json:"merge,omitempty"`
}

// TasksListed adds to a session's list. The first one makes the session a list, and has Jobs.
type TasksListed struct {
	Jobs  int        `json:"jobs,omitempty"`
	Items []ListItem `json:"items"`
}

// ListStatus is where a task of a list stands.
type ListStatus string

// The statuses of a list's task. In a list that has ended, a resume takes up all but the last two.
const (
	// ListPending waits for a job slot, or for the task that it follows.
	ListPending ListStatus = "pending"
	ListWorking ListStatus = "working"
	// ListWaiting waits for the operator's answer to a question or an approval.
	ListWaiting ListStatus = "waiting"
	// ListMerging is in the merge queue.
	ListMerging  ListStatus = "merging"
	ListLanded   ListStatus = "landed"
	ListSetAside ListStatus = "set_aside"
)

// Cause is the kind of reason for which a task was set aside, or sent back to its child.
type Cause string

// The causes.
const (
	CauseConflict Cause = "conflict"
	CauseGate     Cause = "gate"
	// CauseRedBase is a gate that was red before the task, which is tried again once another has landed, and at a resume.
	CauseRedBase Cause = "red_base"
	CauseReview  Cause = "review"
	// CauseUnchanged is a child that finished with no change, and CauseUnfinished one that gave up or ran out of turns.
	CauseUnchanged  Cause = "unchanged"
	CauseUnfinished Cause = "unfinished"
	// CauseParent is a task that follows one which was set aside.
	CauseParent  Cause = "parent"
	CauseRetired Cause = "retired"
	// CauseBudget is the cap for one task, and CauseTrouble a failure of the provider, the sandbox or the machine.
	CauseBudget  Cause = "budget"
	CauseStopped Cause = "stopped"
	CauseTrouble Cause = "trouble"
)

// Resumable says that the cause is not in the task's work, so that a resume takes the task up again.
func (c Cause) Resumable() bool { return c == CauseBudget || c == CauseStopped || c == CauseTrouble }

// TaskState is what changes about a task as it moves.
type TaskState struct {
	Status ListStatus `json:"status"`
	// Reason says, in one line, why it was set aside or sent back, or what it asks. It may quote the model.
	Cause  Cause  `json:"cause,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Child is its session, and Branch that one's. Both are empty until it starts, at the commit From.
	Child  string `json:"child,omitempty"`
	Branch string `json:"branch,omitempty"`
	From   string `json:"from_sha,omitempty"`
	// Execution is the child's last one whose end has been dealt with.
	Execution int `json:"execution,omitempty"`
	// Mends counts the times that the merge queue sent it back, and Rejections those that reviewers did.
	Mends      int `json:"mends,omitempty"`
	Rejections int `json:"rejections,omitempty"`
	// Crashes counts the times that its child ended as crashed, and was taken up again.
	Crashes int `json:"crashes,omitempty"`
	// Parked says that it waits with its child ended. Files are some that it changes, while it has yet to land.
	Parked bool     `json:"parked,omitempty"`
	Files  []string `json:"files,omitempty"`
	// Summary is the start of the child's closing words.
	Summary string `json:"summary,omitempty"`
	// Result is what the child finished with, if the list has a schema.
	Result json.RawMessage `json:"result,omitempty"`

	// Commit is the one that landed it. It is empty if the branch already had all of its changes.
	Commit        string `json:"commit,omitempty"`
	CommitMessage string `json:"commit_message,omitempty"`
	// Gate is the word on that commit's tree.
	Gate GateWord `json:"gate,omitempty"`
	// Altered are the tests and gate scripts that it changed, and TestsChanged says that it fails them as they were.
	Altered      []Alteration `json:"altered,omitempty"`
	TestsChanged bool         `json:"tests_changed,omitempty"`
}

// TaskMoved gives a task its new state. One that lands is journaled together with its Committed.
type TaskMoved struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	TaskState
	// Evidence is what the child of a task that is sent back is told.
	Evidence string `json:"evidence,omitempty"`
}

// TaskRetired records that the operator wants no more work on a task of a list.
type TaskRetired struct {
	ID string `json:"id"`
}

// Type implements Body.
func (TasksListed) Type() string { return "list.tasks" }

// Type implements Body.
func (TaskMoved) Type() string { return "list.task" }

// Type implements Body.
func (TaskRetired) Type() string { return "list.retire" }

// TaskList is the fold of a task list. Its Tasks are in the operator's order.
type TaskList struct {
	Jobs  int        `json:"jobs"`
	Tasks []ListTask `json:"tasks"`
}

// ListTask is one task of a TaskList. Its ID is t and its number.
type ListTask struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	// After is the id of the task that must land first.
	After string `json:"after,omitempty"`
	TaskState
	Retired bool `json:"retired,omitempty"`
	// MergedInto is the branch that `sessions merge` has taken it to.
	MergedInto string `json:"merged_into,omitempty"`
	// Usage is its child's and its reviewers'.
	Usage Usage `json:"usage"`
	// Seq is the event that last moved it, and so orders the tasks that landed.
	Seq     int64     `json:"seq"`
	MovedAt time.Time `json:"moved_at,omitzero"`
}

// ListTaskID is the id of the task with a number.
func ListTaskID(number int) string { return fmt.Sprint("t", number) }

// Find returns the task with an id, or nil.
func (l *TaskList) Find(id string) *ListTask {
	if at := slices.IndexFunc(l.Tasks, func(task ListTask) bool { return task.ID == id }); at >= 0 {
		return &l.Tasks[at]
	}
	return nil
}

// With returns the tasks that have a status, in the order in which they came to it.
func (l *TaskList) With(status ListStatus) (tasks []ListTask) {
	for _, task := range l.Tasks {
		if task.Status == status {
			tasks = append(tasks, task)
		}
	}
	slices.SortStableFunc(tasks, func(a, b ListTask) int { return cmp.Compare(a.Seq, b.Seq) })
	return tasks
}

// Left counts the tasks that have not landed, and that the operator still wants.
func (l *TaskList) Left() (count int) {
	for _, task := range l.Tasks {
		if task.Status != ListLanded && !task.Retired {
			count++
		}
	}
	return count
}

// changeList gives the view a copy of its list, for changing.
func (v *View) changeList() *TaskList {
	changed := TaskList{}
	if v.List != nil {
		changed = TaskList{Jobs: v.List.Jobs, Tasks: slices.Clone(v.List.Tasks)}
	}
	v.List = &changed
	return v.List
}

func (v *View) applyList(event Event) {
	if listed, is := event.Body.(TasksListed); is {
		v.changeList().add(listed)
	}
	if v.List == nil {
		return
	}
	switch body := event.Body.(type) {
	case ExecutionStarted:
		v.changeList().reopen()
	case TaskMoved:
		if task := v.changeList().Find(body.ID); task != nil {
			task.TaskState, task.Seq, task.MovedAt = body.TaskState, event.Seq, event.TS
		}
		if body.Cause == CauseRetired && body.Child != "" {
			v.withdraw(body.Child)
		}
		v.Deaths, v.TrialDeaths, v.OnTrial = 0, 0, false
	case TaskRetired:
		if task := v.changeList().Find(body.ID); task != nil {
			task.Retired = true
		}
	case ChildChanged:
		if body.Spent != (Usage{}) {
			v.changeList().charge(body.Child.SessionID, body.Spent)
		}
	}
	if slices.ContainsFunc(v.List.Tasks, func(task ListTask) bool { return task.TestsChanged }) {
		v.OriginalsFailOn = v.Tree
	}
}

// withdraw forgets what a child has asked.
func (v *View) withdraw(child string) {
	v.Questions = slices.DeleteFunc(slices.Clone(v.Questions), func(set QuestionSet) bool { return !set.Answered && strings.HasPrefix(set.ID, child+"/") })
	v.ChildApprovals = slices.DeleteFunc(slices.Clone(v.ChildApprovals), func(asked Approval) bool { return strings.HasPrefix(asked.ID, child+"/") })
	if v.HostApproval() == nil {
		v.Approval = v.firstChildApproval()
	}
}

func (l *TaskList) add(listed TasksListed) {
	l.Jobs = cmp.Or(listed.Jobs, l.Jobs)
	for _, item := range listed.Items {
		task := ListTask{ID: ListTaskID(len(l.Tasks) + 1), Title: Headline(item.Text, taskLineRunes), TaskState: TaskState{Status: ListPending}}
		if item.After > 0 {
			task.After = ListTaskID(item.After)
		}
		l.Tasks = append(l.Tasks, task)
	}
}

func (l *TaskList) reopen() {
	for i, task := range l.Tasks {
		switch {
		case task.Status != ListSetAside:
		case task.Cause == CauseRedBase:
			l.Tasks[i].Status = ListMerging
		case task.Cause.Resumable():
			l.Tasks[i].Status, l.Tasks[i].Cause, l.Tasks[i].Reason = ListPending, "", ""
		}
	}
}

// charge finds a session's task. A reviewer's id is that of the task's child, an e, and more.
func (l *TaskList) charge(session string, spent Usage) {
	for i, task := range l.Tasks {
		if task.Child != "" && (session == task.Child || strings.HasPrefix(session, task.Child+"e")) {
			l.Tasks[i].Usage = task.Usage.Plus(spent)
		}
	}
}
