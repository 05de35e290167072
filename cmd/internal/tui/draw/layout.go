package draw

import (
	"math"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Width counts the cells of a painted line.
func (p Pen) Width(line string) int { return p.Method.StringWidth(line) }

// Cut shortens a painted line to at most width cells, and marks the cut.
func (p Pen) Cut(line string, width int) string {
	if width <= 0 {
		return ""
	}
	if p.Width(line) <= width {
		return line
	}
	// ansi.Truncate lets a joined emoji run over where the terminal counts its parts.
	end := 0
	for end < len(line) {
		next, cells := ansi.FirstGraphemeCluster(line[end:], p.Method)
		if line[end] == ansi.ESC {
			next, cells = line[end:end+strings.IndexByte(line[end:], 'm')+1], 0
		}
		if width -= cells; width < 1 {
			break
		}
		end += max(1, len(next))
	}
	return line[:end] + "…" + reset
}

// Fit makes a painted line exactly width cells wide.
func (p Pen) Fit(line string, width int) string {
	line = p.Cut(line, width)
	return line + Repeat(" ", width-p.Width(line))
}

// Repeat is strings.Repeat for a count that may be negative.
func Repeat(text string, count int) string { return strings.Repeat(text, max(0, count)) }

// Spread puts two painted texts at the ends of a line. The left one gives way.
func (p Pen) Spread(left, right string, width int) string {
	if right == "" {
		return p.Fit(left, width)
	}
	return p.Fit(p.Fit(left, width-p.Width(right)-1)+" "+right, width)
}

// Indent leads the first line with one painted text, and the others with another.
func Indent(lines []string, first, rest string) []string {
	led := make([]string, len(lines))
	for i, line := range lines {
		led[i], first = first+line, rest
	}
	return led
}

// Tall makes lines exactly height many, dropping or adding at the end.
func Tall(lines []string, height int) []string {
	tall := make([]string, max(0, height))
	copy(tall, lines)
	return tall
}

// Box frames lines, with painted titles in its top edge. They have width-4 cells.
func (p Pen) Box(edge Style, title, aside string, lines []string, width int) []string {
	if aside != "" {
		aside = " " + p.Cut(aside, width-8-min(p.Width(title), width/3)) + " "
	}
	if title != "" {
		title = " " + p.Cut(title, width-6-p.Width(aside)) + " "
	}
	boxed := []string{edge.Text("╭─") + title + edge.Text(Repeat("─", width-4-p.Width(title+aside))) + aside + edge.Text("─╮")}
	for _, line := range lines {
		boxed = append(boxed, edge.Text("│ ")+p.Fit(line, width-4)+edge.Text(" │"))
	}
	return append(boxed, edge.Text("╰"+Repeat("─", width-2)+"╯"))
}

// Beside sets lines to the right of others, which are made width cells wide.
func (p Pen) Beside(left []string, width int, gap string, right []string) []string {
	joined := Tall(left, max(len(left), len(right)))
	for i := range joined {
		if joined[i] = p.Fit(joined[i], width) + gap; i < len(right) {
			joined[i] += right[i]
		}
	}
	return joined
}

// Meter draws how much of something is used, and grows more alarming as it fills.
func (p Pen) Meter(used float64, width int) string {
	style := p.Accent
	switch {
	case used >= 0.9:
		style = p.Bad
	case used >= 0.7:
		style = p.Alert
	}
	full := min(width, max(0, int(math.Ceil(used*float64(width)))))
	return style.Text(Repeat("━", full)) + p.Rule.Text(Repeat("─", width-full))
}

// Hints lists keys, each followed by what it does, for as long as they fit.
func (p Pen) Hints(width int, pairs ...string) (line string) {
	for i := 0; i < len(pairs); i += 2 {
		longer := line + " " + Bold.Text(pairs[i]) + " " + p.Dim.Text(pairs[i+1]) + " "
		if p.Width(longer) > width+1 {
			break
		}
		line = longer
	}
	return strings.TrimSuffix(line, " ")
}
