// Package terminal owns the operator's terminal: whether there is one, a line
// editor whose prompt can be withdrawn, and getting the operator's attention.
package terminal

import (
	"context"
	"errors"
	"html"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/chzyer/readline"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// ErrInterrupt is Ctrl-C at a prompt.
var ErrInterrupt = readline.ErrInterrupt

// Is says whether a file is a terminal.
func Is(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// screen is where prompts go: whichever of stdout and stderr is a terminal.
func screen() *os.File {
	for _, file := range []*os.File{os.Stdout, os.Stderr} {
		if Is(file) {
			return file
		}
	}
	return nil
}

// Present says whether the operator can be asked: there is a terminal, and this is not a background job.
func Present() bool {
	if !Is(os.Stdin) || screen() == nil {
		return false
	}
	group, err := unix.IoctlGetInt(unix.Stdin, unix.TIOCGPGRP)
	return err != nil || group == unix.Getpgrp()
}

// Discard drops what was typed ahead.
func Discard() {
	_ = flushInput() // with no terminal there is nothing to drop
}

// Colour says whether to paint what goes to a file.
func Colour(file *os.File) bool {
	return Is(file) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// Prompt is one line to be read from the operator.
type Prompt struct {
	Text string
	// Words complete on Tab, and History is what Up and Ctrl-R recall.
	Words, History []string
	// Suspend, if set, is shown for Ctrl-Z, which never suspends.
	Suspend func() string
}

// Read edits a line until Enter, Ctrl-C, end of input, or the end of ctx.
// A paste is part of the line, however many lines it has.
func (p Prompt) Read(ctx context.Context) (string, error) {
	out := screen()
	words := make([]readline.PrefixCompleterInterface, len(p.Words))
	for i, word := range p.Words {
		words[i] = readline.PcItem(word)
	}
	var editor *readline.Instance
	ahead, _ := unix.IoctlGetInt(unix.Stdin, unreadBytes) // if it cannot be told, there is none
	keys := &paster{ahead: ahead}
	keys.keyboard = keyboard{ctx: ctx, suspend: func() {
		if p.Suspend != nil {
			_, _ = io.WriteString(editor.Stdout(), p.Suspend()+"\n")
		}
	}}
	editor, err := readline.NewEx(&readline.Config{
		Prompt: p.Text, AutoComplete: readline.NewPrefixCompleter(words...), HistorySearchFold: true,
		Stdin: io.NopCloser(keys), Stdout: out, Stderr: out, EOFPrompt: "\n",
		FuncGetWidth: func() int {
			if width, _, err := term.GetSize(int(out.Fd())); err == nil && width > 0 {
				return width
			}
			return 80
		},
	})
	if err != nil {
		return "", err
	}
	defer editor.Close()
	for _, line := range p.History {
		_ = editor.SaveHistory(line) // there is no file to fail on
	}
	if os.Getenv("TERM") != "dumb" {
		_, _ = out.WriteString(markPastes)
		defer func() { _, _ = out.WriteString(unmarkPastes) }()
	}
	line, err := editor.Readline()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	return strings.TrimSpace(keys.expand(line)), err
}

// keyboard reads a byte at a time, so that what is typed ahead stays for the next prompt.
// It keeps Ctrl-Z from the editor, which after a filtered key reads on past the line's end.
type keyboard struct {
	ctx     context.Context
	suspend func()
}

func (k keyboard) Read(p []byte) (int, error) {
	for {
		key, err := k.next(time.Hour)
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
		case err != nil:
			return 0, err
		case key == readline.CharCtrlZ:
			k.suspend()
		default:
			return copy(p, []byte{key}), nil
		}
	}
}

// next returns a byte, or os.ErrDeadlineExceeded if none comes in time.
func (k keyboard) next(wait time.Duration) (byte, error) {
	const tick = 20 * time.Millisecond
	for ; k.ctx.Err() == nil; wait -= tick {
		ready, err := awaitInput(max(0, min(wait, tick)))
		switch {
		case ready > 0:
			var key [1]byte
			_, err := os.Stdin.Read(key[:])
			return key[0], err
		case err != nil && !errors.Is(err, unix.EINTR):
			return 0, err
		case err == nil && wait <= tick:
			return 0, os.ErrDeadlineExceeded
		}
	}
	return 0, io.EOF
}

// Alert rings the bell, and sends a desktop notification where notify-send is installed.
func Alert(ctx context.Context, title, body string) {
	if out := screen(); out != nil {
		_, _ = out.WriteString("\a")
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = exec.CommandContext(ctx, "notify-send", "--", title, html.EscapeString(body)).Run() // it is a courtesy
}
