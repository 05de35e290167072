package actors

import "github.com/troupe-agent/troupe/actors/internal/operator"

// plantTelemetry adds what telemetry export reads to the tree and the routes.
func (d *Daemon) plantTelemetry(*operator.Desk) {}
