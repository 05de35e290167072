package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"

	"github.com/troupe-agent/troupe/integration/internal/procs"
	"github.com/troupe-agent/troupe/integration/internal/scripted"
)

// telemetry exports all three signals of one long session, and then of one five times as long, to a collector that takes everything.
func telemetry(l *lab) []figure {
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	defer collector.Close()
	l.serve(scripted.Turns(), `telemetry.traces = "otlp"`, `telemetry.metrics = "otlp"`, `telemetry.logs = "otlp"`, fmt.Sprintf("telemetry.endpoint = %q", collector.URL))
	short, long := l.size(20_000/eventsPerTurn), l.size(100_000/eventsPerTurn)
	l.seed("short", 1, short)
	l.seed("long", 1, long)
	l.troupe("ps")
	few, many := exportOf(l, "short-0", short), exportOf(l, "long-0", long)
	return []figure{many.took.atMost(10_000), many.cpu, few.peak, many.peak, ratio("peak memory for five times the events", many.peak, few.peak).atMost(1.25)}
}

const eventsPerTurn, spansPerTurn = 4, 3

type exported struct{ took, cpu, peak figure }

// exportOf samples the memory, as the kernel's own peak starts from that of the process that forked.
func exportOf(l *lab, id string, turns int) exported {
	var printed bytes.Buffer
	cmd, ended, peak := l.command(l.binary, "telemetry", "export", id, "--json"), make(chan error, 1), 0
	cmd.Stdout = &printed
	took := timed(func() {
		check(cmd.Start())
		go func() { ended <- cmd.Wait() }()
		settle(patience, func() bool {
			_, anonymous := procs.Memory(cmd.Process.Pid)
			peak = max(peak, anonymous)
			return len(ended) > 0
		})
		check(receive(ended))
	})
	var report struct{ Spans int }
	if check(json.Unmarshal(printed.Bytes(), &report)); report.Spans != turns*spansPerTurn+1 {
		panic(fmt.Sprintf("%d turns gave %d spans", turns, report.Spans))
	}
	what := fmt.Sprintf("`telemetry export` of %d events", turns*eventsPerTurn)
	return exported{millis(what, took), millis(what+", its own CPU", cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()), megabytes(what+", peak anonymous memory", peak)}
}
