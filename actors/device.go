package actors

import "github.com/troupe-agent/troupe/actors/internal/operator"

// plantDevice adds the device's inboxes and jobs to the tree and the routes.
func (d *Daemon) plantDevice(*operator.Desk) {}
