package tui

import (
	"strings"

	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/cmd/internal/tui/draw"
)

// How much of each kind of text shows while it is folded.
const (
	outputLines   = 3
	failureLines  = 8
	diffLines     = 14
	headlineRunes = 200
)

// look is all that decides how an entry is drawn.
type look struct {
	pen              draw.Pen
	width            int
	unfolded, chosen bool
}

type drawnEntry struct {
	look  look
	lines []string
}

func (t tone) style(pen draw.Pen) draw.Style {
	return [...]draw.Style{toneQuiet: pen.Dim, toneGood: pen.Good, toneBad: pen.Bad, toneAlert: pen.Alert, toneBusy: pen.Accent}[t]
}

func (t tone) sign(pen draw.Pen) string {
	return t.style(pen).Text([...]string{toneQuiet: "·", toneGood: "✓", toneBad: "✗", toneAlert: "!", toneBusy: "●"}[t])
}

// folds says whether the entry can have more to show.
func (e *entry) folds() bool {
	return e.kind == kindFold && (e.diff != "" || strings.TrimSpace(e.body) != "") || e.kind == kindSaid && (strings.Count(e.body, "\n") >= e.peek || len(e.body) > 500)
}

func (e *entry) lines(l look) []string {
	if e.drawn.lines == nil || e.drawn.look != l {
		e.drawn = drawnEntry{l, e.draw(l)}
	}
	return e.drawn.lines
}

func (e *entry) draw(l look) []string {
	pen, inner := l.pen, l.width-2
	switch e.kind {
	case kindReply:
		return draw.Indent(pen.Markdown(e.body, inner), "  ", "  ")
	case kindSaid:
		lines := e.shorten(l, pen.Wrap(draw.Bold, strings.TrimSpace(e.body), inner-1))
		for i, line := range lines {
			lines[i] = pen.Panel.Under(pen.Fit(pen.Accent.Text(map[bool]string{true: "▶ ", false: "▌ "}[l.chosen && i == 0])+line, l.width))
		}
		return lines
	case kindNote:
		return draw.Indent(pen.Wrap(e.tone.style(pen), e.title, inner), e.tone.sign(pen)+" ", "  ")
	}
	var below []string
	fact, text := pen.Dim.Text(e.fact), strings.Trim(e.body, "\r\n")
	switch {
	case e.diff != "":
		files := draw.ParseDiff(e.diff)
		if e.fact == "" && len(files) == 1 {
			fact = pen.Stat(files[0].Added, files[0].Deleted)
		}
		if l.unfolded || e.peek > 0 {
			below = pen.Diff(files, len(files) > 1 || len(files) == 1 && files[0].Path != e.about, inner)
		}
	case strings.TrimSpace(text) == "":
	case l.unfolded || e.peek > 0:
		below = draw.Indent(pen.Wrap(pen.Dim, text, inner-2), pen.Rule.Text("│ "), pen.Rule.Text("│ "))
	case e.fact == "" && strings.Contains(text, "\n"):
		fact = pen.Dim.Text(render.Count(strings.Count(text, "\n")+1, "line"))
	}
	return append([]string{e.heading(l, fact)}, draw.Indent(e.shorten(l, below), "  ", "  ")...)
}

func (e *entry) heading(l look, fact string) string {
	pen, title, about, arrow := l.pen, draw.Bold, l.pen.Code, " "
	if e.tone == toneQuiet {
		title, about = pen.Dim, pen.Dim
	}
	if l.chosen {
		title = pen.Badge
	}
	if e.folds() {
		arrow = map[bool]string{true: "▾", false: "▸"}[l.unfolded]
	}
	return pen.Spread(e.tone.sign(pen)+" "+title.Text(e.title)+" "+about.Text(e.about), fact+" "+pen.Dim.Text(arrow), l.width)
}

// shorten leaves of a folded entry's lines those that peek out.
func (e *entry) shorten(l look, lines []string) []string {
	hidden := len(lines) - e.peek
	if l.unfolded || hidden <= 1 {
		return lines
	}
	more := l.pen.Dim.Textf("… %d more lines", hidden)
	if e.tail {
		return append([]string{more}, lines[hidden:]...)
	}
	return append(lines[:e.peek:e.peek], more)
}
