package network

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/troupe-agent/troupe/actors/internal/host/outbound"
	"github.com/troupe-agent/troupe/actors/shell/job"
)

// lookAgain is the shortest that a wait is extended by.
const lookAgain = 100 * time.Millisecond

// Errand is one command line of the model's, as the proxy knows it.
type Errand struct {
	// Env goes over the command's environment.
	Env []string
	// by names the command to the operator. If it is empty, they are not asked.
	by   string
	over chan struct{}
	end  func()

	mu sync.Mutex
	// held has the target of each connection that waits for the operator, as some have since heldSince. heldBefore adds up earlier waits.
	held       []string
	heldSince  time.Time
	heldBefore time.Duration
	// released is closed when none waits any more.
	released chan struct{}
}

func newErrand(by string) *Errand {
	e := &Errand{by: by, over: make(chan struct{})}
	e.end = sync.OnceFunc(func() { close(e.over) })
	return e
}

// hold counts a connection as waiting until release. The context ends once its client has hung up and the errand is over:
// a client that gives up may try again, and what a command leaves running may still want the answer.
func (e *Errand) hold(ctx context.Context, attempt outbound.Attempt) (held context.Context, release func()) {
	held, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for _, next := range []<-chan struct{}{attempt.Gone, e.over} {
			select {
			case <-next:
			case <-held.Done():
			}
		}
	}()
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.held) == 0 {
		e.heldSince, e.released = time.Now(), make(chan struct{})
	}
	e.held = append(e.held, attempt.Target)
	return held, func() {
		cancel()
		e.release(attempt.Target)
	}
}

func (e *Errand) release(target string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	at := slices.Index(e.held, target)
	if e.held = slices.Delete(e.held, at, at+1); len(e.held) == 0 {
		e.heldBefore += time.Since(e.heldSince)
		close(e.released)
	}
}

// waited returns how long connections have been held in all and, if some still are, a channel that is closed when none is.
func (e *Errand) waited() (time.Duration, <-chan struct{}) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.held) == 0 {
		return e.heldBefore, nil
	}
	return e.heldBefore + time.Since(e.heldSince), e.released
}

// Wait is Job.Wait with a clock that stands still while the operator decides. If the command fails before
// they have, it still waits for their answer, which the model needs in order to know what to do next.
func (e *Errand) Wait(interrupt context.Context, command *job.Job, limit time.Duration) job.Waited {
	started := time.Now()
	how := command.Wait(interrupt, limit)
	for how == job.TimedOut {
		held, deciding := e.waited()
		left := limit + held - time.Since(started)
		if left <= 0 && deciding == nil {
			return how
		}
		how = command.Wait(interrupt, max(left, lookAgain))
	}
	if _, deciding := e.waited(); how == job.Exited && deciding != nil {
		if code, err := command.Exit(); code != 0 && err == nil {
			select {
			case <-deciding:
			case <-interrupt.Done():
			}
		}
	}
	return how
}

// End withdraws the questions whose clients have hung up. It returns what to tell the model if any is open.
func (e *Errand) End() (advice string) {
	defer e.end()
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.held) == 0 {
		return ""
	}
	return "The command ended before the operator had decided on " + e.held[0] + "."
}
