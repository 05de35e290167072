package supervisor

import (
	"context"
	"errors"

	"github.com/troupe-agent/troupe/messages"
)

// The ways in which an actor fails to answer.
var (
	// ErrStopped means that the actor is gone for good.
	ErrStopped = errors.New("the actor has stopped")
	// ErrCrashed means that it took the request and crashed: the outcome is unknown.
	ErrCrashed = errors.New("the actor crashed while it held the request")
)

type asked struct {
	request any
	// taken receives the context of the life that took the request from the mailbox.
	taken chan context.Context
}

// Ask sends a request and waits for its answer, the end of ctx, or the actor's death.
// A request that is still queued when the actor crashes is answered after the restart.
func Ask[R any](ctx context.Context, to *Ref, request messages.Request[R]) (R, error) {
	answer := request.Open()
	taken := make(chan context.Context, 1)
	to.Tell(asked{request: request, taken: taken})
	for holder := to.life; ; {
		select {
		case result := <-answer:
			return result.Value, result.Err
		case holder = <-taken:
		case <-ctx.Done():
			return *new(R), ctx.Err()
		case <-holder.Done():
			select {
			case result := <-answer:
				return result.Value, result.Err
			default:
			}
			if to.life.Err() != nil {
				return *new(R), ErrStopped
			}
			return *new(R), ErrCrashed
		}
	}
}

// Insist is Ask for a request that is safe to repeat: it asks again after a crash.
func Insist[R any](ctx context.Context, to *Ref, request messages.Request[R]) (value R, err error) {
	for range 3 {
		if value, err = Ask(ctx, to, request); !errors.Is(err, ErrCrashed) {
			break
		}
	}
	return value, err
}
