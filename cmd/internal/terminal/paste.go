package terminal

import (
	"bytes"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/chzyer/readline"
)

const (
	markPastes, unmarkPastes = "\x1b[?2004h", "\x1b[?2004l"
	pasteStart, pasteEnd     = "\x1b[200~", "\x1b[201~"

	// burstGap is the silence that ends a key's sequence or an unmarked paste, and
	// markedGap that after which a paste's end mark is taken for lost.
	burstGap, markedGap = 50 * time.Millisecond, 2 * time.Second
	// shownPaste is the most bytes of a paste that go into the editor, which redraws its line for each one.
	shownPaste = 500
)

// paster is a keyboard that gives the editor a label in place of a paste that is not one short line.
type paster struct {
	keyboard
	// ahead counts the bytes of lines that were entered before the prompt opened.
	ahead  int
	queued []byte
	// pastes alternates labels and the texts that they stand for.
	pastes []string
}

func (k *paster) Read(p []byte) (int, error) {
	for len(k.queued) == 0 {
		if _, err := k.keyboard.Read(p); err != nil {
			return 0, err
		}
		k.ahead--
		switch key := p[0]; {
		case key == readline.CharEsc:
			k.queued = k.escape()
		case (key == '\r' || key == '\n') && k.ahead < 0:
			k.queued = k.lineBreak(key)
		default:
			k.queued = []byte{key}
		}
	}
	n := copy(p[:1], k.queued)
	k.queued = k.queued[n:]
	return n, nil
}

// gather reads on until a silence, or until what it has is complete.
func (k *paster) gather(keys []byte, gap time.Duration, complete func([]byte) bool) []byte {
	for !complete(keys) {
		key, err := k.next(gap)
		if err != nil {
			break
		}
		keys, k.ahead = append(keys, key), k.ahead-1
	}
	return keys
}

// escape passes a key's sequence on, or takes in a paste that the terminal has marked.
func (k *paster) escape() []byte {
	keys := k.gather([]byte{readline.CharEsc}, burstGap, func(keys []byte) bool {
		return !strings.HasPrefix(pasteStart[:len(pasteStart)-1], string(keys))
	})
	if string(keys) != pasteStart {
		return keys
	}
	text := k.gather(nil, markedGap, func(keys []byte) bool { return bytes.HasSuffix(keys, []byte(pasteEnd)) })
	return k.paste(bytes.TrimSuffix(text, []byte(pasteEnd)))
}

// lineBreak tells Enter from a break in a paste with no marks, behind which more is already waiting.
func (k *paster) lineBreak(key byte) []byte {
	following, err := k.next(0)
	if err != nil {
		return []byte{key}
	}
	text := k.gather([]byte{key, following}, burstGap, func([]byte) bool { return false })
	keys := k.paste(text)
	if last := text[len(text)-1]; last == '\r' || last == '\n' || len(keys) == 0 {
		keys = append(keys, '\r')
	}
	return keys
}

// paste returns what the editor shows of pasted text, none of which acts as a key.
func (k *paster) paste(pasted []byte) []byte {
	text := strings.TrimRight(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(pasted))), "\n")
	if len(text) <= shownPaste && !strings.ContainsAny(text, "\n\t") {
		return []byte(text)
	}
	label := fmt.Sprintf("[paste %d: %d bytes]", len(k.pastes)/2+1, len(text))
	k.pastes = append(k.pastes, label, text)
	return []byte(label)
}

// expand puts the pastes back in an edited line.
func (k *paster) expand(line string) string { return strings.NewReplacer(k.pastes...).Replace(line) }
