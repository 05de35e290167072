package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/messages"
)

// tasks times a list of independent tasks, eight at a time, against as many rounds of one task after another.
func tasks(l *lab) []figure {
	const turns, jobs, rounds = 5, 8, 3
	many, pace := l.size(jobs*rounds), time.Duration(min(l.scale, 1)*float64(2*time.Second))
	l.serve(func(_ context.Context, r scripted.Request) scripted.Reply {
		time.Sleep(pace)
		if r.Turn() < turns-1 {
			return scripted.Create(fmt.Sprint(messages.Headline(r.UserText(), 40), "/file-", r.Turn()), "progress\n")
		}
		return scripted.Finish("Made them.")
	}, `harness.verify.command = ["test", "-f", "README.md"]`)
	run := func(count, atOnce int) time.Duration {
		name := fmt.Sprint("list-", count, "-", atOnce)
		repo, file := l.in(l.newRepo(name)), filepath.Join(l.root, name+".md")
		var list strings.Builder
		for n := range count {
			fmt.Fprintf(&list, "- [ ] task-%d\n", n)
		}
		write(file, list.String())
		took := timed(func() { repo.troupe("run", "--session-id", name, "--tasks", file, "--jobs", fmt.Sprint(atOnce)) })
		if landed := repo.run("git", "rev-list", "--count", "main..troupe/"+name); landed != fmt.Sprint(count) {
			panic(fmt.Sprintf("%s of %d tasks landed", landed, count))
		}
		return took
	}
	row := millis(fmt.Sprintf("%d tasks in a row, of %d turns at %v a reply", rounds, turns, pace), run(rounds, 1))
	list := millis(fmt.Sprintf("%d such tasks, %d at a time", many, jobs), run(many, jobs))
	return []figure{row, list, ratio("the list against the row", list, row).atMost(1.25)}
}
