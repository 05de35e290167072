package container

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/sandbox"
)

var errUnwatched = errors.New("the shell that waited for the command was killed")

// process is a command in a box. Only the box's reader changes it.
type process struct {
	box *box
	id  uint64
	// started receives the kind of frame that answered the request.
	started chan string
	pid     string
	// open counts the outputs that have yet to bring the exit code.
	open   int
	exited chan struct{}
	code   int
	err    error
}

func (b *box) Start(ctx context.Context, command sandbox.Command) (sandbox.Process, error) {
	dir := command.Dir
	if !path.IsAbs(dir) {
		dir = cmp.Or(path.Join(b.workspace, dir), ".")
	}
	words := slices.Concat([]string{dir}, slices.DeleteFunc(slices.Clone(command.Env), func(entry string) bool { return !assignable(entry) }), []string{"--"}, command.Argv)
	switch {
	case len(command.Argv) == 0 || strings.HasPrefix(command.Argv[0], "-"):
		return nil, fmt.Errorf("%w: %q names no program", sandbox.ErrUnexecutable, command.Argv)
	case command.Stdin != nil:
		return nil, errors.New("a command in a container takes no input")
	case slices.ContainsFunc(words, func(word string) bool { return strings.ContainsRune(word, 0) }):
		return nil, errors.New("an argument holds a NUL byte")
	}
	how, outputs, mark := "troupe_split", []*os.File{command.Stdout, command.Stderr}, rand.Text()
	if command.Stdout == command.Stderr {
		how, outputs = "troupe_merged", outputs[:1]
	}
	p, err := b.register(mark, outputs)
	if err != nil {
		return nil, err
	}
	// A shell that does not answer is of no use to any command.
	watchdog := time.AfterFunc(answerLimit, b.link.sever)
	answered := make(chan string, 1)
	go func() {
		defer watchdog.Stop()
		b.send(request(append([]string{"troupe_start", how, mark, strconv.FormatUint(p.id, 10)}, words...)...))
		select {
		case kind := <-p.started:
			answered <- kind
		case <-b.done:
			answered <- ""
		}
	}()
	select {
	case kind := <-answered:
		return p.outcome(kind, command.Argv[0], dir)
	case <-ctx.Done():
		go func() {
			if <-answered == frameStarted {
				p.Kill()
			}
		}()
		return nil, ctx.Err()
	}
}

func (p *process) outcome(kind, program, dir string) (sandbox.Process, error) {
	switch kind {
	case frameStarted:
		return p, nil
	case frameUnexecutable:
		return nil, fmt.Errorf("%w: the container has no program %q", sandbox.ErrUnexecutable, program)
	case frameNoDirectory:
		return nil, fmt.Errorf("%w: the container has no directory %q that its user can enter", sandbox.ErrUnexecutable, dir)
	}
	return nil, errEnded
}

// register gives a command an id, and readies its outputs.
func (b *box) register(mark string, outputs []*os.File) (*process, error) {
	var files []*os.File
	var err error
	for _, output := range outputs {
		file, failure := duplicate(output)
		files, err = append(files, file), errors.Join(err, failure)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.streams == nil {
		err = errEnded
	} else if b.serial == maxCommand {
		b.link.sever()
		err = errEnded
	}
	if err != nil {
		for _, file := range files {
			file.Close()
		}
		return nil, err
	}
	b.serial++
	p := &process{box: b, id: b.serial, started: make(chan string, 1), open: len(files), exited: make(chan struct{})}
	b.starting[strconv.FormatUint(p.id, 10)] = p
	for i, file := range files {
		b.streams[fmt.Sprintf("%d.%d", p.id, i+1)] = &stream{process: p, file: file, mark: []byte(markStart + mark)}
	}
	return p, nil
}

func (p *process) outputEnded(code int, err error) {
	p.code, p.err = code, errors.Join(p.err, err)
	if p.open--; p.open == 0 {
		close(p.exited)
	}
}

func (p *process) Wait() (int, error) {
	select {
	case <-p.exited:
	case <-p.box.done:
	}
	if !p.over() {
		return -1, errEnded
	}
	return p.code, p.err
}

func (p *process) over() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Kill also ends the box if the program outlasts it, so that Wait always returns.
func (p *process) Kill() {
	tag := strconv.FormatUint(p.box.tags.box+p.id, 10)
	words := []string{"troupe_kill", tag, tag}
	if !p.over() {
		words = append(words, p.pid)
	}
	go p.box.send(request(words...))
	time.AfterFunc(answerLimit, func() {
		if !p.over() {
			p.box.link.sever()
		}
	})
}
