package main

import (
	"fmt"
	"strings"
	"time"
)

// search looks through every stored conversation for a line that one of them has.
func search(l *lab) []figure {
	const turns = 20
	sessions := l.size(1000)
	l.seed("s", sessions, turns)
	l.troupe("ps")
	find := func(args ...string) time.Duration {
		return median(5, func() time.Duration {
			return timed(func() {
				if found := l.troupe(append([]string{"history", "search"}, args...)...); !strings.Contains(found, "This is turn 7 of s-1.") {
					panic("the search printed: " + found)
				}
			})
		})
	}
	return []figure{
		millis(fmt.Sprintf("`history search` over %d sessions of %d turns, median", sessions, turns), find("turn 7 of s-1.")).atMost(1000),
		millis("the same with `--regex`", find("--regex", `turn [7] of s-1\.`)).atMost(1000),
	}
}
