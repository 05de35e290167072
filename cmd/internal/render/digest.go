package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/transcript"
)

// maxAtWork keeps a list's progress within a small terminal's height.
const maxAtWork = 8

// DigestOf sums up a task list, and is nil for any other session.
func DigestOf(view *messages.View) *transcript.Digest { return transcript.DigestOf(view, Cost) }

// Digest shows what has become of each task of a list.
func Digest(style Style, digest *transcript.Digest) string {
	var lines []string
	for _, section := range digest.Sections {
		lines = append(lines, style.Bold(style.tone(section.Tone, fmt.Sprintf("%s (%d)", section.Title, len(section.Rows)+section.More))))
		for _, row := range section.Rows {
			line := fmt.Sprintf("  %-5s %s", row.ID, Line(row.Title))
			if row.Facts != "" {
				line += "  " + style.Dim(Line(row.Facts))
			}
			lines = append(lines, line)
			for _, note := range row.Notes {
				lines = append(lines, "        "+Line(note))
			}
			for _, command := range row.Commands {
				lines = append(lines, "      "+style.Accent("$ "+Line(command)))
			}
		}
	}
	return strings.Join(append(lines, style.Bold(digest.Tally)+" · "+digest.Cost), "\n")
}

// ListProgress is a few lines on a live list: its tally, and the tasks at work.
func ListProgress(view *messages.View) string {
	digest := DigestOf(view)
	lines, working := []string{digest.Tally + " · " + digest.Cost}, view.List.With(messages.ListWorking)
	for _, task := range working[:min(len(working), maxAtWork)] {
		doing := "starting"
		if at := slices.Index(view.Children, task.Child); at >= 0 {
			doing = fmt.Sprint("turn ", view.ChildRows[at].Turn)
		}
		lines = append(lines, fmt.Sprintf("%-5s %-9s %s", task.ID, doing, Line(task.Title)))
	}
	return strings.Join(lines, "\n")
}

// paintOfList leaves out the entries of a list that its tasks' own lines stand for. It says whether it has dealt with the entry.
func (c *Conversation) paintOfList(entry transcript.Entry) bool {
	switch {
	case entry.Kind == transcript.KindChild:
		if c.children.outageIsNews(*entry.Child) {
			c.line("%s", Child(c.Style, *entry.Child))
		}
		c.paintRequests(entry)
		return true
	case entry.Verdict != nil:
		return entry.Verdict.Review != nil && len(entry.Verdict.Review.Findings)+len(entry.Verdict.Review.Abstained) == 0
	}
	if entry.Kind == transcript.KindGate { // a trial's failure is in its child's conversation
		return entry.Tone == transcript.ToneGood || entry.Title != (*messages.Trial)(nil).Title()
	}
	return entry.Kind == transcript.KindCommit
}

// outageIsNews says that a child waits for its provider, and that no other already does for the same cause.
func (c *children) outageIsNews(child messages.Child) bool {
	known := slices.ContainsFunc(c.rows, func(row messages.Child) bool { return row.Outage.Why() == child.Outage.Why() })
	c.rows = slices.DeleteFunc(c.rows, func(row messages.Child) bool { return row.SessionID == child.SessionID })
	if child.Outage == nil {
		return false
	}
	c.rows = append(c.rows, child)
	return !known
}
