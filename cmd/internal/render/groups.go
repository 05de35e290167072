package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/transcript"
)

// maxRedrawn keeps the children's rows within a small terminal's height.
const maxRedrawn = 16

// children is what a Conversation has shown of the open group.
type children struct {
	rows []messages.Child
	// drawn counts the rows at the end of the output, which a terminal redraws in place.
	drawn int
}

func (c *Conversation) paintChild(child messages.Child) {
	group := &c.children
	at := slices.IndexFunc(group.rows, func(row messages.Child) bool { return row.SessionID == child.SessionID })
	moved := at < 0 || childMoved(group.rows[at], child)
	if at < 0 {
		at, group.rows = len(group.rows), append(group.rows, child)
	}
	group.rows[at] = child
	waiting := slices.ContainsFunc(group.rows, func(row messages.Child) bool { return row.Status == messages.StatusWaiting })
	switch {
	case c.Colour && len(group.rows) <= maxRedrawn && !waiting: // a prompt would be in the way
		if group.drawn > 0 {
			fmt.Fprintf(&c.text, "\x1b[%dA\x1b[J", group.drawn)
		}
		for _, row := range group.rows {
			c.line("\x1b[?7l%s\x1b[?7h", Child(c.Style, row))
		}
		group.drawn = len(group.rows)
	case moved:
		c.line("%s", Child(c.Style, child))
	}
}

func childMoved(before, now messages.Child) bool {
	return before.Status != now.Status || before.Turn != now.Turn || before.Outage.Why() != now.Outage.Why()
}

// Child is a child's row.
func Child(style Style, child messages.Child) string {
	status := child.ShownStatus()
	if outage := child.Outage; outage != nil {
		status += fmt.Sprintf(" (%s; %s)", Line(outage.Why()), outage.Until())
	}
	return fmt.Sprintf("  %s  %s  %s", child.SessionID, status, style.Dim(fmt.Sprintf("turn %d · %s · %s", child.Turn, Cost(child.Usage), Line(child.Model))))
}

// Verdict shows what came of a group, if it has finished.
func Verdict(style Style, finished *messages.GroupFinished) string {
	switch {
	case finished == nil:
	case finished.Ranking != nil:
		return Ranking(style, finished.Ranking)
	case finished.Review != nil:
		return Review(style, finished.Review)
	}
	return ""
}

// Ranking shows attempts in their order, and what the order rests on.
func Ranking(style Style, ranking *messages.Ranking) string {
	lines := []string{style.Bold("ranked by the judges, with a green gate above any other")}
	if ranking.By != "judges" {
		lines[0] = style.Bold("ranked mechanically, by gate and then by cost") + ", as no judge gave a usable ranking"
	}
	for i, attempt := range ranking.Attempts {
		line := fmt.Sprintf("  %d. %s  gate %s · %s · %s", i+1, attempt.SessionID, transcript.GateWord(attempt.Gate), Cost(attempt.Usage), Line(attempt.Model))
		if attempt.SessionID == ranking.Joined {
			line += "  " + style.Good("joined")
		}
		lines = append(lines, line)
	}
	for _, reason := range ranking.Reasons {
		lines = append(lines, "    "+style.Dim(Line(reason)))
	}
	return strings.Join(lines, "\n")
}

// Review shows one panel's findings.
func Review(style Style, review *messages.Review) string {
	head := fmt.Sprintf("review at turn %d: %s", review.Turn, transcript.Count(len(review.Findings), "finding"))
	if review.Turn == 0 {
		head = "review: " + transcript.Count(len(review.Findings), "finding")
	}
	if len(review.Abstained) > 0 {
		head += fmt.Sprintf(", %s abstained", transcript.Count(len(review.Abstained), "reviewer"))
	}
	if review.Blocks {
		head += "; " + style.Bad("it blocks")
	}
	lines := []string{head}
	for _, finding := range review.Findings {
		lines = append(lines, "    "+Line(finding.String())+" "+style.Dim(Line(finding.Model)))
	}
	return strings.Join(lines, "\n")
}
