package transcript

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/messages"
)

// Digest is the one page on a task list: what has become of each task, and what the operator can do about it.
type Digest struct {
	// Tally counts the tasks of each status, on one line.
	Tally string `json:"tally"`
	Cost  string `json:"cost"`
	// Sections end with those that need the operator most, as the end is what a terminal leaves in sight. None is empty.
	Sections []DigestSection `json:"sections"`
}

// DigestSection is the tasks of one status, or those that changed tests.
type DigestSection struct {
	// Name is a messages.ListStatus, or SectionTests.
	Name  string      `json:"name"`
	Title string      `json:"title"`
	Tone  Tone        `json:"tone"`
	Rows  []DigestRow `json:"rows"`
	// More counts the rows that Cut left out.
	More int `json:"more,omitempty"`
}

// SectionTests names the section of the tasks that changed tests.
const SectionTests = "tests_changed"

// DigestRow is one task.
type DigestRow struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	// Child is its session, if it has started.
	Child string `json:"child,omitempty"`
	// Facts are its commit or its branch, and its cost.
	Facts string `json:"facts,omitempty"`
	// Notes say why it stands where it does, and Commands move it on.
	Notes    []string `json:"notes,omitempty"`
	Commands []string `json:"commands,omitempty"`
}

// DigestOf sums up a list, and is nil for any other session. cost words what was spent.
func DigestOf(view *messages.View, cost func(messages.Usage) string) *Digest {
	if view.List == nil {
		return nil
	}
	d := digester{view, cost}
	sections := []DigestSection{
		d.section(messages.ListLanded, "landed", ToneGood),
		d.changedTests(),
		d.section(messages.ListPending, "still to do", ToneQuiet),
		d.section(messages.ListWorking, "at work", ToneBusy),
		d.section(messages.ListMerging, "in the merge queue", ToneBusy),
		d.section(messages.ListSetAside, "set aside", ToneBad),
		d.section(messages.ListWaiting, "waiting for an answer", ToneAlert),
	}
	digest := &Digest{Cost: cost(view.Usage), Tally: fmt.Sprintf("%d of %s landed", len(sections[0].Rows), Count(len(view.List.Tasks), "task"))}
	digest.Sections = slices.DeleteFunc(sections, func(section DigestSection) bool { return len(section.Rows) == 0 })
	for _, section := range digest.Sections {
		if section.Name != string(messages.ListLanded) {
			digest.Tally += fmt.Sprintf(" · %d %s", len(section.Rows), section.Title)
		}
	}
	return digest
}

// Cut is the digest with so many rows in a section at most.
func (d Digest) Cut(rows int) *Digest {
	d.Sections = slices.Clone(d.Sections)
	for i, section := range d.Sections {
		if over := len(section.Rows) - rows; over > 0 {
			d.Sections[i].Rows, d.Sections[i].More = section.Rows[:rows], section.More+over
		}
	}
	return &d
}

type digester struct {
	*messages.View
	cost func(messages.Usage) string
}

func (d digester) section(status messages.ListStatus, title string, tone Tone) DigestSection {
	section := DigestSection{Name: string(status), Title: title, Tone: tone}
	for _, task := range d.List.Tasks {
		task = d.answered(task)
		if task.Status == status {
			section.Rows = append(section.Rows, d.row(task))
		}
	}
	return section
}

// answered shows a task that has been answered since its list ended as the pending one that a resume makes it.
func (d digester) answered(task messages.ListTask) messages.ListTask {
	if task.Status != messages.ListWaiting || d.Live {
		return task
	}
	asking := DigestRow{Child: task.Child}
	d.addRequests(&asking, true)
	if len(asking.Commands) == 0 {
		task.Status, task.Reason = messages.ListPending, "it has its answer, and `troupe resume "+d.SessionID+"` goes on with it"
	}
	return task
}

func (d digester) row(task messages.ListTask) DigestRow {
	row := DigestRow{ID: task.ID, Title: task.Title, Child: task.Child, Facts: task.Branch}
	if task.Reason != "" {
		row.Notes = []string{task.Reason}
	}
	switch task.Status {
	case messages.ListLanded:
		row.Facts = Short(task.Commit)
		if task.MergedInto != "" && d.Unmerged {
			row.Facts = joined(" · ", row.Facts, "merged into "+task.MergedInto)
		}
	case messages.ListPending:
		if before := d.List.Find(task.After); before != nil && before.Status != messages.ListLanded {
			row.Facts = joined(" · ", row.Facts, "after "+task.After)
		}
	case messages.ListSetAside:
		row.Commands = d.takeUp(task)
	case messages.ListWorking, messages.ListMerging, messages.ListWaiting:
	}
	d.addRequests(&row, task.Status == messages.ListWaiting)
	if task.Usage != (messages.Usage{}) {
		row.Facts = joined(" · ", row.Facts, d.cost(task.Usage))
	}
	return row
}

// takeUp says how to go on with a task that was set aside.
func (d digester) takeUp(task messages.ListTask) []string {
	resume := "troupe resume " + d.SessionID
	switch {
	case d.Live || task.Retired || task.Cause == messages.CauseParent:
		return nil
	case task.Cause.Resumable() || task.Cause == messages.CauseRedBase || task.Child == "":
		return []string{resume}
	}
	return []string{fmt.Sprintf("troupe resume %s --steer TEXT && %s", task.Child, resume)}
}

// addRequests gives a row what its child has asked and not been told.
func (d digester) addRequests(row *DigestRow, waiting bool) {
	answer := func(id, with string) {
		if waiting {
			row.Commands = append(row.Commands, fmt.Sprintf("troupe answer %s --question %s%s", d.SessionID, id, with))
		}
	}
	for _, approval := range d.ChildApprovals {
		if strings.HasPrefix(approval.ID, row.Child+"/") {
			// The task's reason has only its start, and nobody should approve what they have not read.
			row.Notes = strings.Split("approve: "+strings.TrimSpace(approval.Prompt), "\n")
			answer(approval.ID, " yes")
		}
	}
	for _, set := range d.Questions {
		if set.Answered || !strings.HasPrefix(set.ID, row.Child+"/") {
			continue
		}
		answer(set.ID, strings.Repeat(" TEXT", len(set.Questions)))
		for _, question := range set.Questions {
			if !waiting {
				row.Notes = append(row.Notes, "it asked, and had no answer: "+headline(question.Question))
			} else if len(question.Options) > 0 {
				row.Notes = append(row.Notes, "it suggests: "+headline(strings.Join(question.Options, " | ")))
			}
		}
	}
}

func (d digester) changedTests() DigestSection {
	section := DigestSection{Name: SectionTests, Title: "with changed tests", Tone: ToneAlert}
	for _, task := range d.List.Tasks {
		if task.Status != messages.ListLanded || len(task.Altered) == 0 && !task.TestsChanged {
			continue
		}
		row := DigestRow{ID: task.ID, Title: task.Title, Child: task.Child, Facts: Short(task.Commit)}
		if len(task.Altered) > 0 {
			row.Notes = append(row.Notes, "it "+messages.Alterations(task.Altered))
		}
		if task.TestsChanged {
			row.Notes = append(row.Notes, "the gate fails with the original tests")
			row.Commands = []string{"git show " + Short(task.Commit)}
		}
		section.Rows = append(section.Rows, row)
	}
	return section
}

// takeList words a task's moves.
func (f *Fold) takeList(event messages.Event) {
	switch body := event.Body.(type) {
	case messages.TasksListed:
		text := "queued " + Count(len(body.Items), "task")
		if body.Jobs > 0 {
			text += fmt.Sprintf(", %d at a time", body.Jobs)
		}
		f.add(event, Entry{Text: text})
	case messages.TaskMoved:
		if note := moveNote(body); note.Title != "" {
			note.Title = body.ID + " " + note.Title
			f.add(event, note)
		}
	}
}

func moveNote(move messages.TaskMoved) Entry {
	because := joined(" · ", move.Title, move.Reason)
	switch move.Status {
	case messages.ListWorking:
		return Entry{Title: "at work", Text: move.Title}
	case messages.ListWaiting:
		if !move.Parked {
			return Entry{Tone: ToneAlert, Title: "waits", Text: because}
		}
	case messages.ListLanded:
		return Entry{Tone: ToneGood, Title: "landed", Text: joined(" · ", move.Title, cmp.Or(Short(move.Commit), move.Reason))}
	case messages.ListSetAside:
		return Entry{Tone: ToneBad, Title: "set aside", Text: because}
	case messages.ListPending:
		if move.Cause != "" {
			return Entry{Tone: ToneAlert, Title: "sent back", Text: because}
		}
	case messages.ListMerging:
	}
	return Entry{}
}
