package tui_test

import (
	"context"
	"fmt"
	"image/color"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/screen"
	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

func TestTUI(t *testing.T) { world.RunSuite(t, "The full-screen view") }

// Escape is sent as the kitty protocol has it, so that it cannot be read as Alt with the next key.
const (
	enter, tab, esc       = "\r", "\t", "\x1b[27u"
	up, down, right       = "\x1b[A", "\x1b[B", "\x1b[C"
	pageUp, pageDown      = "\x1b[5~", "\x1b[6~"
	ctrlC, ctrlG, ctrlO   = "\x03", "\x07", "\x0f"
	ctrlP, ctrlR, ctrlX   = "\x10", "\x12", "\x18"
	ctrlJ, ctrlU, rubOut  = "\n", "\x15", "\x7f"
	pasteStart, pasteDone = "\x1b[200~", "\x1b[201~"
)

type args = map[string]any

var finish = scripted.Finish("all done")

// terminal is troupe on a screen of 80 by 24.
type terminal struct{ *screen.Screen }

func open(w *world.World, words ...string) terminal {
	GinkgoHelper()
	return openOn(w, color.Black, words...)
}

func openOn(w *world.World, background color.Color, words ...string) terminal {
	GinkgoHelper()
	s, err := screen.Start(w.With("TERM=xterm-256color", "COLORTERM=truecolor").Command(w.Binary, words...), 80, 24, background)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(s.HangUp)
	return terminal{s}
}

// sees waits until one screen has all the texts.
func (t terminal) sees(texts ...string) terminal {
	GinkgoHelper()
	t.until(fmt.Sprintf("%q", texts), func(shown string) bool {
		for _, text := range texts {
			if !strings.Contains(shown, text) {
				return false
			}
		}
		return true
	})
	return t
}

func (t terminal) loses(text string) terminal {
	GinkgoHelper()
	t.until("no "+text, func(shown string) bool { return !strings.Contains(shown, text) })
	return t
}

func (t terminal) until(what string, holds func(shown string) bool) {
	GinkgoHelper()
	Eventually(func() bool { return holds(t.Text()) }).Should(BeTrue(), func() string { return "wanted " + what + " on:\n" + t.Text() })
}

func (t terminal) types(keys string) terminal {
	GinkgoHelper()
	Expect(t.Type(keys)).To(Succeed())
	return t
}

func (t terminal) resized(width, height int) terminal {
	GinkgoHelper()
	Expect(t.Resize(width, height)).To(Succeed())
	return t
}

func (t terminal) exits(code int) terminal {
	GinkgoHelper()
	Eventually(t.Exited).Should(BeClosed(), t.Text)
	Expect(t.Cmd.ProcessState.ExitCode()).To(Equal(code), t.Text)
	return t
}

// held is a model that finishes only once it has been told the word, and until then says that it is thinking.
func held(word string) scripted.Script {
	return func(_ context.Context, r scripted.Request) scripted.Reply {
		if strings.Contains(r.UserText(), word) {
			return finish
		}
		return scripted.Reply{Text: "Let me **think** about it.", Hang: true}
	}
}

func lastRequest(w *world.World) scripted.Request {
	requests := w.Model.Requests()
	return requests[len(requests)-1]
}

// finished leaves a session named s that gave these replies and then finished.
func finished(replies ...scripted.Reply) *world.World {
	GinkgoHelper()
	w := world.New()
	w.Script(append(replies, finish)...)
	w.Run("--session-id", "s").Exits(0)
	return w
}

// reopen shows a session from the list, once it is on the screen.
func reopen(t terminal) terminal {
	GinkgoHelper()
	return t.sees("SESSION", "do the task").types(enter).sees("Tasks")
}
