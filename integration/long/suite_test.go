package long_test

import (
	"context"
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

func TestLong(t *testing.T) { world.RunSuite(t, "long, unattended work") }

type args = map[string]any

// each gives every turn the reply that reply makes of its number, from 0.
func each(reply func(turn int) scripted.Reply) scripted.Script {
	return func(_ context.Context, r scripted.Request) scripted.Reply { return reply(r.Turn()) }
}

// idle changes nothing, and is never the same call twice.
func idle(turn int) scripted.Reply { return scripted.Run(fmt.Sprintf("echo %d", turn)) }

// held waits for the channel before it gives the reply of one turn.
func held(turn int, release <-chan struct{}, script scripted.Script) scripted.Script {
	return func(ctx context.Context, r scripted.Request) scripted.Reply {
		if r.Turn() == turn && len(r.Tools) > 0 {
			select {
			case <-release:
			case <-ctx.Done():
			}
		}
		return script(ctx, r)
	}
}

func lastRequest(w *world.World) scripted.Request {
	requests := w.Model.Requests()
	return requests[len(requests)-1]
}

func expectEnd(w *world.World, run *world.Process, reason messages.EndReason, headline string, code int) {
	GinkgoHelper()
	Expect(run.Exits(code).Output()).To(ContainSubstring(headline))
	view := w.Show()
	Expect(*view.StopReason).To(Equal(reason))
	Expect(view.Status).To(Equal(headline))
	Expect(*view.ExitCode).To(Equal(code))
}

func count[B messages.Body](events []messages.Event) (n int) {
	for _, event := range events {
		if _, ok := event.Body.(B); ok {
			n++
		}
	}
	return n
}
