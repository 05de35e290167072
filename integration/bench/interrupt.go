package main

import (
	"context"
	"fmt"
	"time"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
)

// interrupt times `steer --now` and `stop` from the start of their process, against a model that never answers.
func interrupt(l *lab) []figure {
	arrived, dropped := make(chan time.Time, 4), make(chan time.Time, 4)
	l.serve(func(ctx context.Context, _ scripted.Request) scripted.Reply {
		arrived <- time.Now()
		<-ctx.Done()
		dropped <- time.Now()
		return scripted.Reply{}
	})
	var steers, stops, ends []time.Duration
	for range l.size(200) {
		id := l.troupe("run", "--detach", "wait")
		receive(arrived)
		started := time.Now()
		l.troupe("steer", "--now", id, "something else")
		steers = append(steers, receive(arrived).Sub(started))
		receive(dropped)

		started = time.Now()
		l.troupe("stop", id)
		ends, stops = append(ends, time.Since(started)), append(stops, receive(dropped).Sub(started))
	}
	of := fmt.Sprintf(", p99 of %d", len(stops))
	return []figure{
		millis("`steer --now` to the next request"+of, percentile(steers, 99)).atMost(50),
		millis("`stop` to the call being dropped"+of, percentile(stops, 99)).atMost(50),
		millis("`stop` to the end being recorded"+of, percentile(ends, 99)),
	}
}
