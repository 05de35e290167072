package actors

import (
	"github.com/troupe-agent/troupe/actors/gateway"
	"github.com/troupe-agent/troupe/actors/internal/operator"
	"github.com/troupe-agent/troupe/actors/mcp"
	"github.com/troupe-agent/troupe/supervisor"
)

// plantGateways adds the tools that `mcp serve` offers, and the probe of a server, to the routes.
func (d *Daemon) plantGateways(desk *operator.Desk) {
	gateway.Route(d.routes, d.root, desk)
	supervisor.Handle(d.routes, mcp.Probe)
}
