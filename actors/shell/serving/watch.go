package serving

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/actors/shell/job"
	"github.com/troupe-agent/troupe/messages/lazy"
	"github.com/troupe-agent/troupe/sandbox"
)

const (
	// settle is how long a command that Serves goes on after it has shown an address, so that one which then fails is seen to.
	settle = time.Second
	// idleLimit is how long any other must listen with nothing to say or do.
	idleLimit = 10 * time.Second
	// busyLimit is how long it may listen however much it says or does.
	busyLimit = time.Minute
	// idleTicks is the CPU time that an idle process may still use in a second.
	idleTicks = 3
	// shownAddresses bounds those that a result names.
	shownAddresses = 5
)

var announcement = lazy.Regexp(`(?i)\bhttps?://(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):\d+`)

// Watch follows one command.
type Watch struct {
	Kind Kind
	// Mark must be in the command's environment.
	Mark string
}

// New readies the watch over a command line.
func New(line string) Watch { return Watch{Kind: KindOf(line), Mark: Variable + "=" + rand.Text()} }

// Await returns why the command is not worth waiting for, in words for the model, or nothing once it or ctx has ended.
func (w Watch) Await(ctx context.Context, runner sandbox.Runner, command *job.Job) string {
	if w.Kind == Ends {
		return ""
	}
	pause := idleLimit / 4
	if w.Kind == Serves {
		pause = settle
	}
	seen := history{kind: w.Kind}
	for command.Wait(ctx, pause) == job.TimedOut {
		now := look(ctx, runner, w.Mark)
		if len(now.addresses) == 0 && w.Kind == Serves {
			now.addresses = announcement().FindAllString(command.Latest(), 1)
		}
		if why := seen.add(now, command.Written(), pause); why != "" {
			return why
		}
	}
	return ""
}

// history is what a command has been seen to do.
type history struct {
	kind    Kind
	last    sight
	written int64
	// idle and listening say for how long it has been so, with no break.
	idle, listening time.Duration
}

// add takes in a look that followed the last by pause, and returns why not to wait any longer, if so.
func (h *history) add(now sight, written int64, pause time.Duration) (why string) {
	worked := now.ticks - h.last.ticks
	h.idle, h.listening = h.idle+pause, h.listening+pause
	if written != h.written || worked < 0 || worked > idleTicks*int(pause/time.Second) {
		h.idle = 0
	}
	if !slices.ContainsFunc(now.addresses, func(address string) bool { return slices.Contains(h.last.addresses, address) }) {
		h.listening = 0
	}
	h.last, h.written = now, written
	addresses := strings.Join(now.addresses[:min(len(now.addresses), shownAddresses)], " and ")
	switch {
	case h.listening > 0 && (h.kind == Serves || h.idle >= idleLimit):
		return "It is a server, listening on " + addresses
	case h.listening >= busyLimit:
		return "It may be a server, as it has listened on " + addresses + " for a minute"
	case h.kind == Serves && h.idle >= idleLimit:
		return "It is idle, and may be waiting for input or for changes"
	}
	return ""
}
