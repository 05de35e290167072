package draw

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/troupe-agent/troupe/cmd/internal/render"
)

// Span is untrusted text in one style.
type Span struct {
	Style Style
	Text  string
}

// cell is one character, as the reader sees it.
type cell struct {
	text  string
	style Style
	width int
}

// Wrap is Flow for text in one style.
func (p Pen) Wrap(style Style, text string, width int) []string {
	return p.Flow(width, Span{style, text})
}

// Flow breaks text into lines of at most width cells: at its newlines, then between
// words or wide characters, and within a word that is too long.
func (p Pen) Flow(width int, spans ...Span) []string { return p.flow(width, true, spans) }

// Chop breaks text where the line is full, and drops no space. It is for code.
func (p Pen) Chop(style Style, text string, width int) []string {
	return p.flow(width, false, []Span{{style, text}})
}

func (p Pen) flow(width int, words bool, spans []Span) (lines []string) {
	var line []cell
	used, breakAt := 0, 0
	emit := func(count int) {
		lines = append(lines, paint(line[:count]))
		line, used, breakAt = append(line[:0], line[count:]...), 0, 0
		for _, kept := range line {
			used += kept.width
		}
	}
	for _, span := range spans {
		for text := strings.ReplaceAll(render.Plain(span.Text), "\t", tab); text != ""; {
			character, cells := ansi.FirstGraphemeCluster(text, p.Method)
			text = text[len(character):]
			full := used+cells > width && len(line) > 0
			if character == "\n" || full && words && character == " " {
				emit(len(line))
				continue
			}
			if full && breakAt > 0 {
				emit(breakAt)
			}
			if used+cells > width && len(line) > 0 {
				emit(len(line))
			}
			line, used = append(line, cell{character, span.Style, cells}), used+cells
			if words && (character == " " || cells > 1) {
				breakAt = len(line)
			}
		}
	}
	emit(len(line))
	return lines
}

func paint(cells []cell) string {
	var line, run strings.Builder
	for i, c := range cells {
		if run.WriteString(c.text); i == len(cells)-1 || cells[i+1].style != c.style {
			line.WriteString(c.style.Under(run.String()))
			run.Reset()
		}
	}
	return line.String()
}
