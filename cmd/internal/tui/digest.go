package tui

import (
	"fmt"
	"slices"

	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/cmd/internal/tui/draw"
	"github.com/troupe-agent/troupe/messages"
)

// digest draws a task list, with what needs the operator first. In full, a task has its facts, its notes and its commands.
func (s *session) digest(width int, full bool) []string {
	pen, digest := s.pen, render.DigestOf(&s.view)
	lines := pen.Wrap(draw.Bold, digest.Tally+" · "+digest.Cost, width)
	for _, section := range slices.Backward(digest.Sections) {
		lines = append(lines, "", s.heading(section.Title))
		for _, row := range section.Rows {
			title := tone(section.Tone).sign(pen) + " " + pen.Dim.Text(row.ID) + " " + draw.Plain.Text(row.Title)
			if !full {
				lines = append(lines, pen.Cut(title, width))
				continue
			}
			lines = append(lines, pen.Spread(title, pen.Cut(pen.Dim.Text(row.Facts), width/2), width))
			for _, note := range row.Notes {
				lines = append(lines, draw.Indent(pen.Wrap(pen.Dim, note, width-4), "    ", "    ")...)
			}
			for _, command := range row.Commands {
				lines = append(lines, draw.Indent(pen.Wrap(pen.Code, command, width-4), "  $ ", "    ")...)
			}
		}
	}
	return lines
}

func listCount(list *messages.TaskList) string {
	return fmt.Sprintf("%d/%d", len(list.With(messages.ListLanded)), len(list.Tasks))
}
