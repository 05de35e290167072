package actors

import "github.com/troupe-agent/troupe/actors/internal/operator"

// plantCapabilities adds the capability runtime to the tree and the routes.
func (d *Daemon) plantCapabilities(*operator.Desk) {}
