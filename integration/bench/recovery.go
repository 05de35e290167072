package main

import (
	"context"
	"fmt"
	"sync"
	"syscall"
	"time"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
)

// recovery kills the daemon under sessions that wait on the model, and times until the last has asked again.
func recovery(l *lab) []figure {
	const sessions = 10
	var seen sync.Map
	waiting, repeated := make(chan struct{}, sessions), make(chan time.Time, sessions)
	l.serve(func(ctx context.Context, r scripted.Request) scripted.Reply {
		if _, again := seen.LoadOrStore(fmt.Sprint(r.Messages[0].Text, r.Turn()), true); again {
			repeated <- time.Now()
		} else {
			waiting <- struct{}{}
			<-ctx.Done()
		}
		return scripted.Create(fmt.Sprint("file-", r.Turn()), "progress\n")
	})
	for n := range sessions {
		name := fmt.Sprint("repo-", n)
		l.in(l.newRepo(name)).troupe("run", "--detach", "work in "+name+".")
	}
	var samples []time.Duration
	for range l.size(20) {
		for range sessions {
			receive(waiting)
		}
		pid := *l.daemon().PID
		killed := time.Now()
		check(syscall.Kill(pid, syscall.SIGKILL))
		var last time.Time
		for range sessions {
			last = receive(repeated)
		}
		samples = append(samples, last.Sub(killed))
	}
	return []figure{
		millis(fmt.Sprintf("SIGKILL of the daemon to %d sessions running again, median", sessions), percentile(samples, 50)),
		millis(fmt.Sprintf("the same, worst of %d", len(samples)), percentile(samples, 100)).atMost(1000),
	}
}
