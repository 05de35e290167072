package terminal

import (
	"context"
	"io"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// ReadSecret reads a line without showing it. Ctrl-C and Ctrl-D give io.EOF.
func ReadSecret(ctx context.Context, prompt string) (string, error) {
	// Echo goes off before the prompt appears, so that a quick paste is hidden too.
	before, err := term.MakeRaw(unix.Stdin)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(unix.Stdin, before) }()
	line, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{keyboard{ctx: ctx, suspend: func() {}}, screen()}, "").ReadPassword(prompt)
	if err != nil {
		_, _ = screen().WriteString("\r\n")
	}
	return strings.TrimSpace(line), err
}
