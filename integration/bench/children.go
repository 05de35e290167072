package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/integration/internal/procs"
	"github.com/troupe-agent/troupe/integration/internal/scripted"
)

// children times a group against one run of the same ten turns, and weighs a large group at its peak.
func children(l *lab) []figure {
	const turns, few = 10, 8
	many := l.size(64)
	l.serve(func(_ context.Context, r scripted.Request) scripted.Reply {
		time.Sleep(200 * time.Millisecond)
		if strings.HasPrefix(r.System, "You are a judge") {
			return scripted.Reply{Status: 400, Text: "no opinion"}
		}
		if r.Turn() < turns-1 {
			return scripted.Create(fmt.Sprint("file-", r.Turn()), "progress\n")
		}
		return scripted.Finish("Made them.")
	}, fmt.Sprint("harness.parallel.max_children = ", max(many, few)))
	runs := 0
	run := func(flags ...string) time.Duration {
		runs++
		repo := l.in(l.newRepo(fmt.Sprint("repo-", runs)))
		return timed(func() { repo.troupe(append([]string{"run", "make files"}, flags...)...) })
	}
	run()
	one := millis("one child, 10 turns at 200 ms a reply, median of 3", median(3, func() time.Duration { return run("--worktree") }))
	group := millis(fmt.Sprint(few, " children and their judge, median of 3"), median(3, func() time.Duration { return run("--parallel", strconv.Itoa(few)) }))

	stop, peak := make(chan struct{}), make(chan int)
	go func() { peak <- peakMemory(l.binary, stop) }()
	took := func() time.Duration {
		defer close(stop)
		return run("--parallel", strconv.Itoa(many))
	}()
	return []figure{
		one, group, ratio("the group against one child", group, one).atMost(1.5),
		millis(fmt.Sprint(many, " children"), took),
		megabytes("their peak PSS, all processes", <-peak).atMost(1000),
	}
}

// peakMemory samples all of a binary's processes until stop closes.
func peakMemory(binary string, stop <-chan struct{}) (peak int) {
	for {
		total := 0
		for _, p := range procs.Family(binary) {
			pss, _ := procs.Memory(p.PID)
			total += pss
		}
		peak = max(peak, total)
		select {
		case <-stop:
			return peak
		case <-time.After(250 * time.Millisecond):
		}
	}
}
