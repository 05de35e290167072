package tui

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/cmd/internal/client"
	"github.com/troupe-agent/troupe/cmd/internal/tui/draw"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/transcript"
	"github.com/troupe-agent/troupe/persistence/git"
)

// maxDiff is how much of a run's diff is shown.
const maxDiff = 2 << 20

// diffPane is all of a run's changes.
type diffPane struct {
	pager
	// tree is the one last asked for, and reading is set until its diff has come.
	tree    string
	reading bool
	diff    transcript.Diff
	problem string
	drawn   drawnEntry
	// starts are the lines on which the files begin.
	starts []int
}

// patch keeps the start of a diff, and refuses the rest.
type patch struct {
	kept bytes.Buffer
	cut  bool
}

func (p *patch) Write(more []byte) (int, error) {
	room := maxDiff - p.kept.Len()
	p.kept.Write(more[:min(room, len(more))])
	if len(more) > room {
		p.cut = true
		return room, errors.ErrUnsupported
	}
	return len(more), nil
}

func (d *diffPane) read(s *session) {
	view := s.view
	if tree := cmp.Or(view.Tree, view.TipSHA); d.reading || d.tree == tree {
		return
	}
	d.tree, d.reading = cmp.Or(view.Tree, view.TipSHA), true
	go func() {
		var p patch
		problem := ""
		changes, err := client.ReadChanges(s.life, &view)
		if err == nil {
			err = changes.Patch(s.life, git.DiffOptions{}, &p)
		}
		if p.cut {
			problem = "This is the first 2 MiB; `troupe sessions diff " + view.SessionID + "` prints all."
		} else if err != nil {
			problem = err.Error()
		}
		diff := transcript.ParseDiff(p.kept.String())
		diff.Include(changes.Marks())
		s.post(s.life, func() {
			d.reading, d.diff, d.problem, d.drawn = false, diff, problem, drawnEntry{}
			s.refresh()
		})
	}()
}

func (d *diffPane) input(key string) bool {
	switch at, exact := slices.BinarySearch(d.starts, d.top); {
	case key == "ctrl+p":
		d.top = append([]int{0}, d.starts...)[at]
	case key == "ctrl+n" && exact && at+1 < len(d.starts):
		d.top = d.starts[at+1]
	case key == "ctrl+n" && at < len(d.starts):
		d.top = d.starts[at]
	default:
		return d.scroll(key)
	}
	return true
}

func (d *diffPane) draw(pen draw.Pen, width, height int) []string {
	if d.reading && d.diff.Files == nil {
		return d.show([]string{pen.Dim.Text("Reading the changes…")}, height)
	}
	if l := (look{pen: pen, width: width}); d.drawn.look != l {
		lines := []string{draw.Bold.Text(transcript.Count(len(d.diff.Files), "file")+" changed") + "  " + pen.Stat(d.diff.Added, d.diff.Deleted)}
		if d.problem != "" {
			lines = append(lines, pen.Wrap(pen.Alert, d.problem, width)...)
		}
		d.starts = nil
		for i := range d.diff.Files {
			d.starts = append(d.starts, len(lines)+1)
			lines = append(append(lines, ""), pen.Diff(d.diff.Files[i:i+1], true, width)...)
		}
		d.drawn = drawnEntry{l, lines}
	}
	return d.show(d.drawn.lines, height)
}

func taskCount(tasks []messages.Task) string {
	closed := 0
	for _, task := range tasks {
		if !task.Open() {
			closed++
		}
	}
	return fmt.Sprintf("%d/%d", closed, len(tasks))
}

// plans draws the task graph and the pins.
func (s *session) plans(width int) []string {
	lines := taskGraph(s.pen, s.view.Tasks, width, true)
	if s.view.List != nil {
		lines = s.digest(width, true)
	}
	if len(lines) == 0 {
		lines = s.pen.Wrap(s.pen.Dim, "There are no tasks. /task TEXT queues one.", width)
	}
	if len(s.view.Pins) > 0 {
		lines = append(lines, "", s.heading("pinned"))
	}
	for _, pin := range s.view.Pins {
		lines = append(lines, draw.Indent(s.pen.Wrap(draw.Plain, pin, width-2), s.pen.Accent.Text("• "), "  ")...)
	}
	return lines
}

// taskGraph draws each task with its parts below it. In full, a task has its id, its status and what it waits for.
func taskGraph(pen draw.Pen, tasks []messages.Task, width int, full bool) (lines []string) {
	parts := map[string][]messages.Task{}
	for _, task := range tasks {
		parts[task.Parent] = append(parts[task.Parent], task)
	}
	var below func(parent, indent string)
	below = func(parent, indent string) {
		for i, task := range parts[parent] {
			branch, stem := "├ ", "│ "
			if i == len(parts[parent])-1 {
				branch, stem = "└ ", "  "
			}
			if parent == "" || pen.Width(indent) > width/2 {
				branch, stem = "", ""
			}
			sign, spans := taskSpans(pen, task, full)
			lines = append(lines, draw.Indent(pen.Flow(width-pen.Width(indent+branch)-2, spans...), pen.Rule.Text(indent+branch)+sign+" ", pen.Rule.Text(indent+stem)+"  ")...)
			below(task.ID, indent+stem)
		}
	}
	below("", "")
	return lines
}

func taskSpans(pen draw.Pen, task messages.Task, full bool) (sign string, spans []draw.Span) {
	sign, style := pen.Dim.Text("○"), draw.Plain
	switch task.Status {
	case messages.TaskInProgress:
		sign, style = toneBusy.sign(pen), draw.Bold
	case messages.TaskDone:
		sign, style = toneGood.sign(pen), pen.Dim
	case messages.TaskDropped:
		sign, style = pen.Dim.Text("✗"), pen.Dim
	}
	if !full {
		return sign, []draw.Span{{Style: style, Text: messages.Headline(task.Title, 56)}}
	}
	facts := []string{strings.ReplaceAll(string(task.Status), "_", " ")}
	if task.Standing {
		facts = append(facts, "standing goal")
	}
	if len(task.DependsOn) > 0 {
		facts = append(facts, "after "+strings.Join(task.DependsOn, ", "))
	}
	return sign, []draw.Span{{Style: pen.Code, Text: task.ID + " "}, {Style: style, Text: task.Title}, {Style: pen.Dim, Text: "  " + strings.Join(facts, " · ")}}
}
