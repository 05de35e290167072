package container

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/troupe-agent/troupe/sandbox"
)

const (
	// answerLimit is how long an engine, or the shell in its container, may take to answer.
	answerLimit = 30 * time.Second
	// closeLimit is how long the shell gets to kill what is left.
	closeLimit = 4 * time.Second
	readBuffer = 128 << 10
)

var errEnded = errors.New("the connection to the container has ended")

// box runs every command of a session through one exec, whose far end is serve.sh.
type box struct {
	link      *link
	tags      tags
	workspace string
	// requests keeps callers from waiting on a shell that has stopped reading.
	requests chan string
	done     chan struct{}

	mu       sync.Mutex
	serial   uint64
	starting map[string]*process
	streams  map[string]*stream
}

// Open starts the exec through which a session's commands run. They get the container's
// environment with env over it, and none of the host's. A relative Command.Dir is under
// Workspace, Command.Stdin must be nil, and NUL bytes are dropped from the output.
//
// session is any name that is the same for each box of one session: Open kills what an
// earlier one left. The context bounds the opening alone.
func (c Container) Open(ctx context.Context, runner sandbox.Runner, session string, env []string) (sandbox.Box, error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	link, err := c.dial(ctx, runner)
	if err != nil {
		return nil, fmt.Errorf("cannot start a shell in the container %s: %w", c.Name, err)
	}
	b := &box{
		link: link, tags: newTags(session), workspace: c.Workspace, requests: make(chan string), done: make(chan struct{}),
		starting: map[string]*process{}, streams: map[string]*stream{},
	}
	exports := slices.DeleteFunc(slices.Concat(c.env, env), func(entry string) bool { return !assignable(entry) })
	go b.write(b.tags.program(), exports)

	frames := bufio.NewReaderSize(link.output, readBuffer)
	stop := context.AfterFunc(ctx, link.sever)
	banner, err := frames.ReadSlice(0)
	if !stop() || err != nil {
		said := cmp.Or(lastWords(append(bytes.Clone(banner), link.complaint()...)), fmt.Sprint(cmp.Or(ctx.Err(), errEnded)))
		link.sever()
		close(b.done)
		return nil, fmt.Errorf("cannot start a shell in the container %s: %s", c.Name, said)
	}
	go b.read(frames)
	return b, nil
}

// write sends the program and then the requests. The shell reads its program in blocks, so
// nothing may follow it until the shell has answered: the exports wait for the first request.
func (b *box) write(program string, exports []string) {
	_, _ = io.WriteString(b.link.input, program) // a broken link shows as the end of its output
	setup := ""
	if len(exports) > 0 {
		setup = request(append([]string{"command", "export"}, exports...)...)
	}
	for {
		select {
		case line := <-b.requests:
			if line == endOfRequests {
				_ = b.link.endInput()
				continue
			}
			_, _ = io.WriteString(b.link.input, setup+line)
			setup = ""
		case <-b.done:
			return
		}
	}
}

// endOfRequests cannot be a request, since none holds a NUL.
const endOfRequests = "\x00"

func (b *box) send(line string) {
	select {
	case b.requests <- line:
	case <-b.done:
	}
}

func (b *box) read(frames *bufio.Reader) {
	for b.readFrame(frames) == nil {
	}
	b.link.sever()
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, stream := range b.streams {
		stream.file.Close()
	}
	b.streams = nil
	close(b.done)
}

// readFrame passes long output on in pieces, so that memory stays bounded.
func (b *box) readFrame(frames *bufio.Reader) error {
	var header [2]string
	for i := range header {
		word, err := frames.ReadSlice(' ')
		if err != nil {
			return err
		}
		header[i] = strings.TrimSuffix(string(word), " ")
	}
	for {
		text, err := frames.ReadSlice(0)
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		if failure := b.deliver(header[0], header[1], bytes.TrimSuffix(text, []byte{0})); failure != nil || err == nil {
			return failure
		}
	}
}

func (b *box) deliver(kind, id string, text []byte) error {
	b.mu.Lock()
	stream, process := b.streams[id], b.starting[id]
	delete(b.starting, id)
	if kind == frameEndOfOutput {
		delete(b.streams, id)
	}
	b.mu.Unlock()
	switch {
	case stream != nil && kind == frameOutput:
		if code, exited := stream.write(text); exited {
			stream.process.outputEnded(code, nil)
		}
	case stream != nil && kind == frameEndOfOutput:
		stream.pass(stream.held)
		stream.file.Close()
		if stream.mark != nil {
			stream.process.outputEnded(-1, errUnwatched)
		}
	case process != nil:
		process.pid = string(text)
		process.started <- kind
	default:
		return errEnded
	}
	return nil
}

func (b *box) Done() <-chan struct{} { return b.done }

// Close returns once the shell has killed every process of the box.
func (b *box) Close() error {
	go b.send(endOfRequests)
	select {
	case <-b.done:
		return nil
	case <-time.After(closeLimit):
	}
	b.link.sever()
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, stream := range b.streams {
		stream.file.Close() // its reader may be what holds everything up
	}
	return errors.New("the container did not confirm that it killed them")
}
