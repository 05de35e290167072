package operator

import (
	"context"

	"github.com/troupe-agent/troupe/sandbox"
)

func (l *launch) confineInJail(context.Context) error {
	level, err := l.host.Level()
	l.start.Isolation = string(level)
	if level == sandbox.None {
		l.warn("the sandbox is off: commands can reach all that you can")
	}
	return err
}
