package actors

import (
	"github.com/troupe-agent/troupe/actors/internal/operator"
	"github.com/troupe-agent/troupe/actors/machine"
)

// plantMachines adds the state machines to the tree and the routes.
func (d *Daemon) plantMachines(desk *operator.Desk) {
	d.halts = append(d.halts, machine.Plant(d.life, d.root, desk, d.routes))
}
