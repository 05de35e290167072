package terminal

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/cmd/internal/tui/editor"
	"github.com/troupe-agent/troupe/persistence/config"
)

// ErrInterrupt is Ctrl-C at a prompt.
var ErrInterrupt = errors.New("interrupted")

// Prompt is one line to be read from the operator.
type Prompt struct {
	Text string
	// Words complete on Tab, and History is what Up and Ctrl-R recall.
	Words, History []string
	// MoreWords, if set, gives those that are slow to find, on a Tab after some text.
	MoreWords func(typed string) []string
	// Suspend, if set, is shown for Ctrl-Z, which never suspends.
	Suspend func() string
	// Hidden keeps what is typed off the screen.
	Hidden bool
	// Clears has Ctrl-C empty a line that has text. Escapes has Esc on an empty line interrupt, as Ctrl-C does.
	Clears, Escapes bool
	// Draft is what the line starts with.
	Draft string
	// Images, if set, has an image that is pasted become an @path.
	Images *config.Dirs
}

// Read edits a line until Enter, Ctrl-C, end of input, or the end of ctx.
// A paste is part of the line, however many lines it has.
func (p Prompt) Read(ctx context.Context) (string, error) {
	keys := &keyboard{ctx: ctx, ahead: math.MaxInt} // a secret ends at its first break
	if !p.Hidden {
		keys.ahead, _ = unix.IoctlGetInt(unix.Stdin, unreadBytes) // if it cannot be told, there is none
	}
	// Echo goes off before the prompt appears, so that a quick paste is hidden too.
	cooked, err := term.MakeRaw(unix.Stdin)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(unix.Stdin, cooked) }() // the terminal may be gone
	l := &line{Prompt: p, shown: display{out: screen()}, recalled: len(p.History)}
	if os.Getenv("TERM") != "dumb" && !p.Hidden {
		l.shown.write(markPastes)
		defer l.shown.write(unmarkPastes)
	}
	defer l.shown.leave("")
	l.text.Set(p.Draft)
	for {
		l.draw()
		key, err := keys.key()
		switch name := nameOf(key); {
		case err != nil:
			return "", err
		case name == "ctrl+c" && p.Clears && !l.text.Empty():
			l.text.Set("")
		case name == "ctrl+c", name == "esc" && p.Escapes && l.text.Empty():
			return "", ErrInterrupt
		case name == "ctrl+d" && l.text.Empty():
			return "", io.EOF
		case name == "enter":
			return strings.TrimSpace(keys.expand(l.text.Text())), nil
		case name == "ctrl+v" && p.Images != nil:
			l.pasteClipboard(ctx)
		default:
			l.take(key, keys.expand(key.Text))
		}
	}
}

// nameOf is empty for text, which may spell a key's name.
func nameOf(key tea.KeyPressMsg) string {
	if key.Text != "" {
		return ""
	}
	return key.String()
}

// line is a Prompt that is being answered.
type line struct {
	Prompt
	text  editor.Editor
	shown display
	// recalled is the entry of History that the text came from, or one past the last. unsent is what was typed before.
	recalled int
	unsent   string
	// sought is what Ctrl-R is looking for, while searching.
	searching bool
	sought    string
}

func (l *line) draw() {
	lead := l.Text
	if l.searching {
		lead = "search for " + l.sought + ": "
	}
	if l.Hidden {
		l.shown.draw(lead, lead)
	} else {
		l.shown.draw(lead+render.Line(l.text.Text()), lead+render.Line(l.text.BeforeCursor()))
	}
}

// take inserts text, which may stand for a paste, or else presses a key.
func (l *line) take(key tea.KeyPressMsg, pasted string) {
	if nameOf(key) == "" && !l.searching {
		l.insert(key.Text, pasted)
	} else {
		l.press(key)
	}
}

func (l *line) press(key tea.KeyPressMsg) {
	name := nameOf(key)
	switch {
	case name == "ctrl+r" && l.Hidden: // a search shows what is typed
		return
	case name == "ctrl+r", l.searching && (name == "backspace" || key.Text != ""):
		l.search(name, key.Text)
		return
	case name == "ctrl+g" && l.searching:
		l.recall(len(l.History))
	}
	l.searching = false
	switch name {
	case "up", "ctrl+p":
		l.recall(l.recalled - 1)
	case "down", "ctrl+n":
		l.recall(l.recalled + 1)
	case "alt+enter", "shift+enter": // a line break could not be shown
	case "tab":
		l.complete()
	case "ctrl+l":
		l.shown.leave(ansi.CursorHomePosition + ansi.EraseEntireScreen)
	case "ctrl+z":
		if l.Suspend != nil {
			l.shown.leave(l.Suspend() + "\n")
		}
	default:
		l.text.Key(key)
	}
}

func (l *line) recall(entry int) {
	if entry < 0 || entry > len(l.History) {
		return
	}
	if l.recalled == len(l.History) {
		l.unsent = l.text.Text()
	}
	l.recalled = entry
	if entry == len(l.History) {
		l.text.Set(l.unsent)
	} else {
		l.text.Set(l.History[entry])
	}
}

// search recalls the latest entry that holds what is sought, in either case. Ctrl-R again goes on to an earlier one.
func (l *line) search(name, typed string) {
	from := len(l.History) - 1
	switch {
	case !l.searching:
		l.searching, l.sought = true, ""
		return
	case name == "ctrl+r":
		from = l.recalled - 1
	case name == "backspace":
		_, size := utf8.DecodeLastRuneInString(l.sought)
		l.sought = l.sought[:len(l.sought)-size]
	}
	l.sought += typed
	for entry := from; entry >= 0; entry-- {
		if strings.Contains(strings.ToLower(l.History[entry]), strings.ToLower(l.sought)) {
			l.recall(entry)
			return
		}
	}
}

// complete adds what all the words that start with the text have in common, or else lists them.
func (l *line) complete() {
	typed := l.text.BeforeCursor()
	words := slices.Clone(l.Words)
	if l.MoreWords != nil && typed != "" {
		words = append(words, l.MoreWords(typed)...)
	}
	matches := slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, typed) })
	if len(matches) == 0 {
		return
	}
	common := matches[0] + " "
	for _, word := range matches {
		for !strings.HasPrefix(word+" ", common) || !utf8.ValidString(common) {
			common = common[:len(common)-1]
		}
	}
	if len(common) > len(typed) {
		l.text.Insert(common[len(typed):])
	} else {
		l.shown.leave(render.Line(strings.Join(matches, "  ")) + "\n")
	}
}
