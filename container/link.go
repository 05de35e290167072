package container

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/troupe-agent/troupe/sandbox"
)

// link is the input and output of one `sh` in a container.
type link struct {
	input    io.Writer
	endInput func() error
	output   io.Reader
	// sever drops both ends, and may be called again.
	sever func()

	errors tail
	// errorsEnded is closed once errors is complete.
	errorsEnded chan struct{}
}

func (c Container) dial(ctx context.Context, runner sandbox.Runner) (*link, error) {
	switch {
	case c.prefix != nil:
		return pipeTo(ctx, runner, sandbox.Command{Argv: slices.Concat(c.prefix, []string{"sh"})})
	case c.engine.Command == nil:
		return c.engine.attach(ctx, c.ID, c.User)
	}
	argv := slices.Concat(c.engine.Command, []string{"exec", "-i"})
	if c.User != "" {
		argv = append(argv, "--user="+c.User)
	}
	return pipeTo(ctx, runner, sandbox.Command{Argv: append(argv, c.ID, "sh"), Dir: "/"})
}

// pipeTo links to a command. The link lasts as long as its pipes, whatever becomes of the runner.
func pipeTo(ctx context.Context, runner sandbox.Runner, command sandbox.Command) (*link, error) {
	stdin, input, inErr := os.Pipe()
	output, stdout, outErr := os.Pipe()
	complaints, stderr, errErr := os.Pipe()
	defer closeAll(stdin, stdout, stderr)
	command.Stdin, command.Stdout, command.Stderr = stdin, stdout, stderr
	var process sandbox.Process
	err := errors.Join(inErr, outErr, errErr)
	if err == nil {
		process, err = runner.Start(ctx, command)
	}
	if err != nil {
		closeAll(input, output, complaints)
		// A runtime that is missing must not pass for a program that the container lacks.
		if errors.Is(err, sandbox.ErrUnexecutable) {
			err = errors.New(err.Error())
		}
		return nil, err
	}
	l := &link{input: input, endInput: input.Close, output: output, errorsEnded: make(chan struct{})}
	go func() {
		_, _ = io.Copy(&l.errors, complaints)
		close(l.errorsEnded)
	}()
	go func() { _, _ = process.Wait() }()
	l.sever = sync.OnceFunc(func() {
		closeAll(input, output, complaints)
		// It gets time to pass the end of its input on, which is what kills the commands.
		time.AfterFunc(closeLimit, process.Kill)
	})
	return l, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// complaint is what a link that failed wrote to stderr.
func (l *link) complaint() []byte {
	select {
	case <-l.errorsEnded:
		return l.errors
	case <-time.After(time.Second):
		return nil
	}
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const keep = 4 << 10
	if *t = append(*t, p...); len(*t) > 2*keep {
		*t = slices.Clone((*t)[len(*t)-keep:])
	}
	return len(p), nil
}

// lastWords is the end of a program's output, as part of a one-line message.
func lastWords(output []byte) string {
	const limit = 400
	text := strings.Join(strings.Fields(string(output)), " ")
	if len(text) > limit {
		text = "…" + text[len(text)-limit:]
	}
	return strings.ToValidUTF8(text, "")
}
