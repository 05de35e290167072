package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/troupe-agent/troupe/integration/internal/procs"
	"github.com/troupe-agent/troupe/integration/internal/scripted"
)

// fleet weighs live detached sessions that have each run a command and committed its work, and then looks for what they leave.
func fleet(l *lab) []figure {
	sessions := l.size(200)
	waiting, finish := make(chan struct{}, sessions), make(chan struct{})
	l.serve(func(ctx context.Context, r scripted.Request) scripted.Reply {
		if r.Turn() == 0 {
			return scripted.Run("echo made in the jail > made.txt")
		}
		if r.Messages[0].Text != "warm up" {
			waiting <- struct{}{}
			select {
			case <-finish:
			case <-ctx.Done():
			}
		}
		return scripted.Finish("Made it.")
	})
	l.troupe("run", "warm up")
	time.Sleep(time.Second) // for that session's goroutines to end, so that they hide no leak
	before := l.daemon()
	descriptors := procs.Descriptors(*before.PID)

	for n := range sessions {
		id := l.in(l.newRepo(fmt.Sprint("repo-", n))).troupe("run", "--detach", "make a file")
		receive(waiting)
		if !settle(patience, func() bool { return l.view(id).Commits == 1 }) {
			panic(id + " made no commit")
		}
	}
	figures := weigh(l, sessions)

	close(finish)
	if !settle(patience, func() bool { return l.troupe("ps", "--json") == "[]" }) {
		panic("the sessions did not finish")
	}
	left := func(what string, excess func() int) figure {
		settle(10*time.Second, func() bool { return excess() <= 0 })
		return count(what+" left once they finish", max(0, excess())).atMost(0)
	}
	return append(figures,
		left("processes", func() int { return len(procs.Family(l.binary)) - 1 }),
		left("goroutines", func() int { return l.daemon().Goroutines - before.Goroutines }),
		left("descriptors", func() int { return procs.Descriptors(*before.PID) - descriptors }),
	)
}

func weigh(l *lab, sessions int) []figure {
	var total, private int
	parts := map[string]int{}
	for _, p := range procs.Family(l.binary) {
		pss, anonymous := procs.Memory(p.PID)
		total, private = total+pss, private+anonymous
		parts[part(p)] += pss
	}
	figures := []figure{megabytes(fmt.Sprintf("PSS of each of %d live detached sessions, all processes", sessions), total/sessions).atMost(15)}
	for _, name := range []string{"launcher", "jails", "git", "daemon"} {
		figures = append(figures, megabytes("of which its "+name, parts[name]/sessions))
	}
	return append(figures, megabytes("of which anonymous memory", private/sessions))
}

func part(p procs.Process) string {
	switch {
	case p.IsDaemon():
		return "daemon"
	case p.Args[0] == "troupe":
		return "launcher"
	case filepath.Base(p.Args[0]) == "git":
		return "git"
	}
	return "jails"
}
