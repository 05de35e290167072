package editor_test

import (
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/troupe-agent/troupe/cmd/internal/tui/draw"
	"github.com/troupe-agent/troupe/cmd/internal/tui/editor"
)

func TestEditor(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "The editor")
}

func ctrl(letter rune) tea.KeyPressMsg { return tea.KeyPressMsg{Code: letter, Mod: tea.ModCtrl} }

var (
	left, up, down = tea.KeyPressMsg{Code: tea.KeyLeft}, tea.KeyPressMsg{Code: tea.KeyUp}, tea.KeyPressMsg{Code: tea.KeyDown}
	rubOut         = tea.KeyPressMsg{Code: tea.KeyBackspace}
	accent         = tea.KeyPressMsg{Code: '\u0301', Text: "\u0301"}
)

var _ = DescribeTable("Keys leave the text, with ^ at the cursor", func(before, after string, keys ...tea.KeyPressMsg) {
	var e editor.Editor
	e.Insert(before)
	for _, key := range keys {
		Expect(e.Key(key)).To(BeTrue())
	}
	e.Insert("^")
	Expect(e.Text()).To(Equal(after))
},
	Entry("a family is one character", "a👩‍👩‍👧", "a^", rubOut),
	Entry("so is a letter with an accent typed after it", "ae", "a^e\u0301", accent, left),
	Entry("so is a long paste", strings.Repeat("x\n", 20), "^", rubOut),
	Entry("a word goes with the blanks after it", "one two  ", "one ^", ctrl('w')),
	Entry("a line is erased to its start", "one\r\ntwo", "one\n^", ctrl('u')),
	Entry("Up keeps the column", "long one\ntwo", "lon^g one\ntwo", up),
	Entry("Down stops at a short line's end", "long one\ntwo", "long one\ntwo^", up, ctrl('e'), down),
)

func TestTheTextAndItsCursorStayInTheWindow(t *testing.T) {
	keys := []tea.KeyPressMsg{left, up, down, rubOut, accent, ctrl('a'), ctrl('d'), ctrl('e'), ctrl('f'), ctrl('j'), ctrl('k'), ctrl('u'), ctrl('w')}
	texts := []string{"word ", "語語語", "\t", "\x1b[2J", "\r\n", strings.Repeat("x", 40), strings.Repeat("x\n", 20)}
	rapid.Check(t, func(t *rapid.T) {
		var e editor.Editor
		var pen draw.Pen
		width := rapid.IntRange(20, 40).Draw(t, "width")
		t.Repeat(map[string]func(*rapid.T){
			"press": func(t *rapid.T) { e.Key(rapid.SampledFrom(keys).Draw(t, "key")) },
			"paste": func(t *rapid.T) { e.Insert(rapid.SampledFrom(texts).Draw(t, "text")) },
			"": func(t *rapid.T) {
				lines, cursor := e.Draw(pen, "", width, 3)
				if len(lines) > 3 || cursor.Y >= len(lines) || cursor.X > width {
					t.Fatalf("the cursor is at %v in %q", cursor, lines)
				}
				for _, line := range lines {
					if pen.Width(line) > width || strings.Contains(line, "\x1b") {
						t.Fatalf("it drew %q", line)
					}
				}
			},
		})
	})
}
