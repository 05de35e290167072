package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/troupe-agent/troupe/container"
	"github.com/troupe-agent/troupe/integration/internal/engines"
	"github.com/troupe-agent/troupe/sandbox"
)

// inContainer times a command through a session's one exec against a `docker exec` of its own.
func inContainer(l *lab) []figure {
	if missing := engines.Missing("docker"); missing != "" {
		fmt.Fprintln(os.Stderr, "bench: container: skipped, as this machine lacks", missing)
		return nil
	}
	ctx, engine := context.Background(), must(engines.Start("docker"))
	defer func() { check(engine.Stop()) }()
	id := must(engine.Do(engine.RunArgs("--label", "devcontainer.local_folder="+l.repo, "--volume", l.repo+":/src")...))
	found := must(container.Find(ctx, nil, []container.Engine{{Host: engine.Host}}, l.repo, l.repo))
	box := must(found.Open(ctx, nil, "bench", nil))
	defer box.Close()
	run := func(script string) time.Duration {
		return timed(func() {
			if must(sandbox.Run(ctx, box, sandbox.Command{Argv: []string{"sh", "-c", script}}, nil, io.Discard, io.Discard)) != 0 {
				check(errors.New("a command failed: " + script))
			}
		})
	}
	ours := millis("`sh -c true` in a container, median", median(l.size(500), func() time.Duration { return run("true") }))
	theirs := millis("the same by `docker exec`, median", median(l.size(50), func() time.Duration {
		return timed(func() { must(engine.Do("exec", id, "sh", "-c", "true")) })
	}))
	return []figure{
		ours, theirs,
		{what: "one as a share of the other", unit: "%", value: 100 * ours.value / theirs.value, limit: new(10.0)},
		millis("a command that prints 10 MB", run("yes | head -c 10000000")),
	}
}
