package actors

import "github.com/troupe-agent/troupe/actors/internal/operator"

// plantMachines adds the state machines to the tree and the routes.
func (d *Daemon) plantMachines(*operator.Desk) {}
