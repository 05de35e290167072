package main

import (
	"context"
	"time"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
)

// start measures what every command pays, and how soon a run reaches the model.
func start(l *lab) []figure {
	arrived := make(chan time.Time, 1)
	l.serve(func(context.Context, scripted.Request) scripted.Reply {
		arrived <- time.Now()
		return scripted.Finish("Nothing to do.")
	})
	launch := func() time.Duration {
		started := time.Now()
		l.troupe("run", "do nothing")
		return receive(arrived).Sub(started)
	}
	cold := func() time.Duration {
		l.troupe("daemon", "stop")
		return launch()
	}
	version := func() time.Duration {
		cmd := l.command(l.binary, "--version")
		check(cmd.Run())
		return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	return []figure{
		millis("`--version`, CPU time, median", median(l.size(100), version)).atMost(25),
		millis("launch to first request, no daemon running, median", median(l.size(30), cold)).atMost(130),
		millis("launch to first request, daemon running, median", median(l.size(30), launch)).atMost(65),
	}
}
