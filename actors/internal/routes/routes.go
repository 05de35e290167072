// Package routes owns the daemon's answers to the clients' commands about sessions. Each runs in its
// connection's goroutine, reads the journal, and asks actors for the rest.
package routes

import (
	"context"
	"reflect"

	"go.uber.org/zap"

	"github.com/troupe-agent/troupe/actors/group"
	"github.com/troupe-agent/troupe/actors/internal/control"
	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/launch"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/supervisor"
)

// Add lists every such command. root is the top of the supervision tree.
func Add(routes supervisor.Routes, root *supervisor.Branch, s *control.Sessions) {
	r := router{routes, s}
	forCaller(r, run, func(c *messages.Run) messages.Caller { return c.Caller })
	forCaller(r, launch.Resume, func(c *messages.Resume) messages.Caller { return c.Caller })
	forCaller(r, launch.Adopt, func(c *messages.Adopt) messages.Caller { return c.Caller })
	forCaller(r, launch.Preview, func(c *messages.Preview) messages.Caller { return c.Caller })
	forCaller(r, launch.ReadChange, func(c *messages.ReadChange) messages.Caller { return c.Caller })
	forCaller(r, launch.FindGate, func(c *messages.FindGate) messages.Caller { return c.Caller })
	forCaller(r, launch.TryGate, func(c *messages.TryGate) messages.Caller { return c.Caller })
	forCaller(r, merge, func(c *messages.Merge) messages.Caller { return c.Caller })
	forCaller(r, preparePush, func(c *messages.PreparePush) messages.Caller { return c.Caller })
	forCaller(r, discard, func(c *messages.Discard) messages.Caller { return c.Caller })
	forCaller(r, pruneBranches, func(c *messages.PruneBranches) messages.Caller { return c.Caller })
	forCaller(r, checkSandbox, func(c *messages.CheckSandbox) messages.Caller { return c.Caller })
	forCaller(r, listModels, func(c *messages.ListModels) messages.Caller { return c.Caller })
	forCaller(r, listWorkers, func(c *messages.ListWorkers) messages.Caller { return c.Caller })
	forCaller(r, probeModel, func(c *messages.ProbeModel) messages.Caller { return c.Caller })
	forCaller(r, func(ctx context.Context, s *control.Sessions, h *host.Host, c *messages.Compare) (messages.Ranking, error) {
		return group.Compare(ctx, root, s, h, c)
	}, func(c *messages.Compare) messages.Caller { return c.Caller })

	forConnection(r, answer)
	forConnection(r, exec)
	forConnection(r, forwardPort)
	forConnection(r, remove)

	forAnyone(r, show)
	forAnyone(r, list)
	forAnyone(r, follow)
	forAnyone(r, readLog)
	forAnyone(r, awaitEnd)
	forAnyone(r, steer)
	forAnyone(r, stop)
	forAnyone(r, pause)
	forAnyone(r, shells)
	forAnyone(r, search)
	forAnyone(r, pruneHistory)
}

type router struct {
	routes   supervisor.Routes
	sessions *control.Sessions
}

type request[T, R any] interface {
	*T
	messages.Request[R]
}

// forConnection routes a command that needs the sender's descriptors, or its connection.
func forConnection[T, R any, Q request[T, R]](r router, handle func(context.Context, *control.Sessions, supervisor.Incoming, Q) (R, error)) {
	supervisor.Handle(r.routes, func(ctx context.Context, from supervisor.Incoming, command Q) (R, error) {
		return handle(ctx, r.sessions, from, command)
	})
}

// forAnyone routes a command that needs nothing of its sender.
func forAnyone[T, R any, Q request[T, R]](r router, handle func(context.Context, *control.Sessions, Q) (R, error)) {
	supervisor.Handle(r.routes, func(ctx context.Context, _ supervisor.Incoming, command Q) (R, error) {
		return handle(ctx, r.sessions, command)
	})
}

// forCaller routes a command that works in its sender's surroundings. A failure is logged, as it leaves no trace in a journal.
func forCaller[T, R any, Q request[T, R]](r router, handle func(context.Context, *control.Sessions, *host.Host, Q) (R, error), caller func(Q) messages.Caller) {
	supervisor.Handle(r.routes, func(ctx context.Context, from supervisor.Incoming, command Q) (answer R, err error) {
		h, err := host.New(caller(command), from.Peer)
		if err != nil {
			return answer, err
		}
		answer, err = handle(ctx, r.sessions, h, command)
		if err != nil {
			cause := messages.Headline(h.Redact(err.Error()), 600)
			r.sessions.Ledger.Logger.Info("refused", zap.String("command", reflect.TypeFor[T]().Name()), zap.String("dir", h.Caller.Dir), zap.String("cause", cause))
		}
		return answer, err
	})
}
