package operator

import (
	"context"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/provider/backends"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/supervisor"
)

func (d Desk) routeSetup(routes supervisor.Routes) {
	supervisor.Handle(routes, listModels)
	supervisor.Handle(routes, findGate)
}

func listModels(ctx context.Context, from supervisor.Incoming, command *messages.ListModels) ([]string, error) {
	h, err := host.New(command.Caller, from.Peer)
	if err != nil {
		return nil, err
	}
	route, err := h.Route("default", command.Provider+"/any")
	if err != nil {
		return nil, err
	}
	client := backends.Connect(route)
	defer client.Close()
	return client.Models(ctx)
}

func findGate(_ context.Context, from supervisor.Incoming, command *messages.FindGate) (*messages.Gate, error) {
	h, err := host.New(command.Caller, from.Peer)
	if err != nil {
		return nil, err
	}
	l := launch{host: h, mode: messages.ModeRun}
	l.pinGate(nil)
	return l.start.Gate, nil
}
