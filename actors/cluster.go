package actors

import (
	"context"
	"sync"

	"github.com/troupe-agent/troupe/actors/cluster"
	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/operator"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/supervisor"
)

// plantCluster adds the cluster's routes. Its actors are spawned when first needed.
func (d *Daemon) plantCluster(desk *operator.Desk) {
	d.nodes = sync.OnceValue(func() *supervisor.Ref { return d.root.Spawn("cluster", cluster.New(d.log)) })
	worker := sync.OnceValue(func() *supervisor.Ref {
		return d.root.Spawn("worker", cluster.NewWorker(cluster.Wiring{Desk: *desk, Log: d.log, Version: d.options.Build.Version}))
	})
	desk.Workers = func(ctx context.Context, h *host.Host) ([]messages.Worker, error) {
		return cluster.Workers(ctx, d.nodes(), h)
	}
	supervisor.Handle(d.routes, func(ctx context.Context, from supervisor.Incoming, command *messages.ListWorkers) ([]messages.Worker, error) {
		h, err := host.New(command.Caller, from.Peer)
		if err != nil {
			return nil, err
		}
		return desk.Workers(ctx, h)
	})
	supervisor.Handle(d.routes, func(ctx context.Context, from supervisor.Incoming, command *messages.JoinCluster) (messages.Joined, error) {
		h, err := host.New(command.Caller, from.Peer)
		if err != nil {
			return messages.Joined{}, err
		}
		return supervisor.Ask(ctx, worker(), &cluster.Serve{Host: h, Launcher: command.Launcher})
	})
}
