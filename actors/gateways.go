package actors

import "github.com/troupe-agent/troupe/actors/internal/operator"

// plantGateways adds the tools that `mcp serve` offers to the tree and the routes.
func (d *Daemon) plantGateways(*operator.Desk) {}
