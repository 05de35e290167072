package landing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
)

// chosen returns the tasks of a list that the merge is for, in the order in which they landed.
func (m Merge) chosen() ([]messages.ListTask, error) {
	view := m.View
	if view.List == nil {
		if len(m.Tasks) > 0 {
			return nil, messages.Refuse("session %s is no task list, so it lands whole; leave --task out", view.SessionID)
		}
		return nil, nil
	}
	landed := view.List.With(messages.ListLanded)
	if len(m.Tasks) == 0 {
		return landed, nil
	}
	var ids []string
	for _, name := range m.Tasks {
		name = strings.TrimPrefix(strings.TrimSpace(name), view.SessionID+"-")
		task := view.List.Find("t" + strings.TrimPrefix(name, "t"))
		switch {
		case task == nil:
			return nil, messages.Refuse("session %s has no task %q; `troupe sessions show %[1]s` lists them", view.SessionID, messages.Headline(name, 40))
		case task.Status != messages.ListLanded:
			return nil, messages.Refuse("%s has not landed on %s; `troupe sessions show %s` says why", task.ID, view.Branch, view.SessionID)
		}
		ids = append(ids, task.ID)
	}
	return slices.DeleteFunc(landed, func(task messages.ListTask) bool { return !slices.Contains(ids, task.ID) }), nil
}

// cutList has the merge of a list keep a commit for each task, and take only those that were chosen.
func (m Merge) cutList(ctx context.Context, repo *git.Repo, tasks []messages.ListTask, options *git.MergeOptions) error {
	unmerged, err := repo.Unmerged(ctx, *options)
	if err != nil {
		return err
	}
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(task messages.ListTask) bool {
		_, left := unmerged[task.Commit]
		return !left
	})
	options.Message, options.Steps = cmp.Or(m.Message, m.listMessage(tasks)), nil
	if len(m.Tasks) > 0 {
		options.Only = []string{}
	}
	for i, task := range tasks {
		if len(m.Tasks) > 0 {
			options.Only = append(options.Only, task.Commit)
		}
		step := git.Step{Commit: task.Commit, Message: m.taskMessage(task)}
		if unmerged[task.Commit] && i > 0 { // a merge commit, which brings all before it at once
			step.Message = m.listMessage(tasks[:i])
		}
		if m.Message == "" {
			options.Steps = append(options.Steps, step)
		}
	}
	return nil
}

func (m Merge) taskMessage(task messages.ListTask) string {
	text, _, _ := strings.Cut(cmp.Or(task.CommitMessage, task.Title), "\nTroupe-Session: ")
	return m.Host.Redact(SignedOff(m.View, text))
}

// listMessage is for one commit that brings several tasks to a branch.
func (m Merge) listMessage(tasks []messages.ListTask) string {
	if len(tasks) == 1 {
		return m.taskMessage(tasks[0])
	}
	lines := []string{messages.Headline(m.View.Task, subjectRunes), ""}
	for _, task := range tasks {
		lines = append(lines, "- "+firstLine(m.taskMessage(task)))
	}
	return SignedOff(m.View, strings.Join(lines, "\n"))
}

// listNotes say what the chosen tasks did to tests.
func listNotes(tasks []messages.ListTask) (notes []string) {
	for _, task := range tasks {
		if len(task.Altered) == 0 {
			continue
		}
		note := fmt.Sprintf("a green gate proves less here, as %s %s", task.ID, messages.Alterations(task.Altered))
		if task.TestsChanged {
			note = fmt.Sprintf("the gate fails with the original tests, and %s %s", task.ID, messages.Alterations(task.Altered))
		}
		notes = append(notes, note)
	}
	return notes
}

// chooseMore is the way on when some tasks cannot land alone.
const chooseMore = "they may need another of the list's tasks, so choose that too, or merge them all"

func idsOf(tasks []messages.ListTask) (ids []string) {
	for _, task := range tasks {
		ids = append(ids, task.ID)
	}
	return ids
}
