package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"syscall"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
)

// telemetry exports all three signals of one long session, and then of one five times as long, to a collector that takes everything.
func telemetry(l *lab) []figure {
	const eventsPerTurn, spansPerTurn = 4, 3
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	defer collector.Close()
	l.serve(scripted.Turns(), `telemetry.traces = "otlp"`, `telemetry.metrics = "otlp"`, `telemetry.logs = "otlp"`, fmt.Sprintf("telemetry.endpoint = %q", collector.URL))
	short, long := l.size(20_000/eventsPerTurn), l.size(100_000/eventsPerTurn)
	l.seed("short", 1, short)
	l.seed("long", 1, long)
	l.troupe("ps")
	export := func(id string, turns int) (took, peak figure) {
		what := fmt.Sprintf("`telemetry export` of %d events", turns*eventsPerTurn)
		cmd := l.command(l.binary, "telemetry", "export", id, "--json")
		var report struct{ Spans int }
		took = millis(what, timed(func() { check(json.Unmarshal(must(cmd.Output()), &report)) }))
		if report.Spans != turns*spansPerTurn+1 {
			panic(fmt.Sprintf("%d turns gave %d spans", turns, report.Spans))
		}
		return took, megabytes(what+", peak memory", int(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)<<10)
	}
	_, less := export("short-0", short)
	took, more := export("long-0", long)
	return []figure{took.atMost(10_000), less, more, ratio("peak memory for five times the events", more, less).atMost(1.25)}
}
