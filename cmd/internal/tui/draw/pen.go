// Package draw owns how text becomes the lines of a full screen: colours, wrapping, boxes,
// Markdown and diffs. Text enters through Style.Text or Pen.Flow, which spell out whatever
// a terminal would act on. Every line carries its own styles, so lines can be cut and reordered.
//
// It does without Lip Gloss and Bubbles because their package init would be paid by every
// command: it reads terminfo, searches PATH for clipboard programs, and inside tmux runs `tmux info`.
package draw

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/troupe-agent/troupe/cmd/internal/render"
)

// Style is a list of SGR parameters, each led by a semicolon, so that styles add up with +.
type Style string

// The styles that need no colour.
const (
	Plain     Style = ""
	Bold      Style = ";1"
	faint     Style = ";2"
	Italic    Style = ";3"
	underline Style = ";4"
	Reverse   Style = ";7"
	struck    Style = ";9"
)

const (
	reset = "\x1b[m"
	tab   = "    "
)

// Text paints untrusted text, on one line.
func (s Style) Text(text string) string {
	return s.Under(strings.ReplaceAll(render.Line(text), "\t", tab))
}

// Textf is Text with a format.
func (s Style) Textf(format string, args ...any) string { return s.Text(fmt.Sprintf(format, args...)) }

// Under puts the style beneath a line that is already painted.
func (s Style) Under(line string) string {
	if s == Plain || line == "" {
		return line
	}
	start := "\x1b[" + string(s[1:]) + "m"
	return start + strings.ReplaceAll(line, reset, reset+start) + reset
}

// Palette gives each meaning a style. Words and signs carry the meaning too, so colour can be left out.
type Palette struct {
	Dim, Rule, Accent, Good, Bad, Alert, Code Style
	// Badge sets a label off. The others are backgrounds, and are Plain where the terminal's own is unknown.
	Badge, Panel, Added, Removed Style
}

// The palettes. Basic has the terminal's own sixteen colours, which suit any background.
const (
	Mono = iota
	Basic
	Dark
	Light
)

// Pen draws for one terminal. Two equal pens draw the same lines.
type Pen struct {
	Palette
	// Method is how the terminal counts the cells of a character.
	Method ansi.Method
}

// Colours returns one of the palettes.
func Colours(palette int) Palette {
	rgb := func(layer, c int) Style { return Style(fmt.Sprintf(";%d;2;%d;%d;%d", layer, c>>16, c>>8&0xff, c&0xff)) }
	fg, bg := func(c int) Style { return rgb(38, c) }, func(c int) Style { return rgb(48, c) }
	switch palette {
	case Basic:
		return Palette{Dim: faint, Rule: faint, Accent: ";35", Good: ";32", Bad: ";31", Alert: ";33", Code: ";36", Badge: Bold + Reverse + ";35"}
	case Dark:
		return Palette{
			Dim: fg(0x8b92a8), Rule: fg(0x454b60), Accent: fg(0xb4a0ff), Good: fg(0x7fd88f), Bad: fg(0xff8a8a), Alert: fg(0xf2c572), Code: fg(0x7ccfe6),
			Badge: Bold + fg(0x16161e) + bg(0xb4a0ff), Panel: bg(0x262938), Added: bg(0x1a3026), Removed: bg(0x3a2027),
		}
	case Light:
		return Palette{
			Dim: fg(0x626a7c), Rule: fg(0xbfc4d1), Accent: fg(0x6639d6), Good: fg(0x16702f), Bad: fg(0xbf222e), Alert: fg(0x8f5d00), Code: fg(0x086a8a),
			Badge: Bold + fg(0xffffff) + bg(0x6639d6), Panel: bg(0xeeeef4), Added: bg(0xdcf7e3), Removed: bg(0xffe6e4),
		}
	}
	return Palette{Dim: faint, Rule: faint, Badge: Bold + Reverse}
}
