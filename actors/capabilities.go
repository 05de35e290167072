package actors

import (
	"github.com/troupe-agent/troupe/actors/capabilities"
	"github.com/troupe-agent/troupe/actors/internal/operator"
)

// plantCapabilities adds the capability runtime to the tree and the routes.
func (d *Daemon) plantCapabilities(desk *operator.Desk) {
	desk.Capabilities = d.root.Spawn("capabilities", capabilities.New(desk.Ledger))
	capabilities.Runtime{Actor: desk.Capabilities, Ledger: desk.Ledger}.Route(d.routes)
}
