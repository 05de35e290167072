package main

import (
	"fmt"
	"image/color"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/integration/internal/screen"
)

// tui times `attach --tui` from the start of the process until the last turn is on the screen, with the daemon running.
func tui(l *lab) []figure {
	turns := l.size(5000)
	l.seed("long", 1, turns)
	l.troupe("ps")
	last := fmt.Sprintf("This is turn %d of long-0.", turns)
	open := func() time.Duration {
		cmd := l.command(l.binary, "attach", "--tui", "long-0")
		cmd.Env = append(cmd.Env, "TERM=xterm-256color")
		began := time.Now()
		shown := must(screen.Start(cmd, 120, 40, color.Black))
		defer func() { shown.HangUp(); <-shown.Exited }()
		for !strings.Contains(shown.Text(), last) {
			if time.Sleep(2 * time.Millisecond); time.Since(began) > patience {
				panic("the last turn was never shown:\n" + shown.Text())
			}
		}
		return time.Since(began)
	}
	return []figure{millis(fmt.Sprintf("`attach --tui` shows the end of %d turns, median", turns), median(l.size(20), open)).atMost(300)}
}
