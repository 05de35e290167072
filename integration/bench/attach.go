package main

import (
	"fmt"
	"time"
)

// attach times the whole `attach --json` process, with the daemon running.
func attach(l *lab) []figure {
	turns, sessions := l.size(5000), l.size(10_000)
	snapshot := func(args ...string) time.Duration {
		l.troupe("ps")
		return median(l.size(100), func() time.Duration {
			return timed(func() { l.troupe(append([]string{"attach", "--json"}, args...)...) })
		})
	}
	l.seed("long", 1, turns)
	if stored := l.view("long").Turn; stored != turns {
		panic(fmt.Sprintf("the seeded session has %d turns", stored))
	}
	figures := []figure{millis(fmt.Sprintf("`attach --json` at %d turns, median", turns), snapshot("long-0")).atMost(30)}
	l.seed("short", sessions, 2)
	return append(figures,
		millis(fmt.Sprintf("`attach ID --json` among %d sessions, median", sessions), snapshot(fmt.Sprint("short-", sessions/2))).atMost(30),
		millis("the same with no id", snapshot()).atMost(30),
	)
}
