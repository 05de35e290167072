package operator

import "context"

// confine settles where the execution's commands run, or refuses. ctx ends when the launch does.
func (l *launch) confine(ctx context.Context, _ string) error { return l.confineInJail(ctx) }
