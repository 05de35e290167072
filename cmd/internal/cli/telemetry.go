package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"

	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/cmd/internal/telemetry"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/config"
)

func telemetryVerbs() []verb {
	return []verb{
		{name: "telemetry", summary: "Export journals to OpenTelemetry and Prometheus", examples: []string{"troupe telemetry export"}},
		{
			name: "telemetry export", command: &exportTelemetryCommand{}, summary: "Deliver the spans, metrics and log records that [telemetry] selects",
			about:    "Spans and log records go to an endpoint once; metrics are always the whole totals. A collector that refuses gives exit code 1.",
			examples: []string{"troupe telemetry export", "troupe telemetry export calm-mime --follow", "troupe config show telemetry"},
		},
	}
}

type exportTelemetryCommand struct {
	Follow bool `long:"follow" description:"Go on posting every five seconds as the journals grow, and once more on Ctrl-C"`
	JSON   bool `long:"json" description:"Print what was delivered as JSON"`
	Args   struct {
		ID string `positional-arg-name:"ID" description:"One session or machine, with its children; by default all of this repository's"`
	} `positional-args:"yes"`
}

func (c *exportTelemetryCommand) run(ctx context.Context, a *app) error {
	ctx, stop, release := c.interruptible(ctx)
	defer release()
	export, err := c.prepare(ctx, a)
	switch {
	case err != nil:
	case c.Follow:
		err = export.Follow(ctx, stop, warn)
	default:
		err = export.Once(ctx)
	}
	switch {
	case errors.Is(err, context.Canceled):
		return exit(messages.ExitStopped)
	case err != nil:
		return err
	case c.JSON:
		return printJSON(export.Report())
	}
	report := export.Report()
	line := fmt.Sprintf("sessions: %d · machines: %d · spans sent: %d · log records sent: %d", report.Sessions, report.Machines, report.Spans, report.Records)
	if report.Metrics != "" {
		line += " · metrics: " + render.Line(report.Metrics)
	}
	return say("%s", line)
}

// interruptible ends ctx at a signal. With --follow the first one only closes stop.
func (c *exportTelemetryCommand) interruptible(ctx context.Context) (_ context.Context, stop chan struct{}, release func()) {
	ctx, cancel := context.WithCancel(ctx)
	signals, stop := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, stopSignals()...)
	await := func() {
		select {
		case <-signals:
		case <-ctx.Done():
		}
	}
	go func() {
		await()
		if close(stop); c.Follow {
			await()
		}
		cancel()
	}()
	return ctx, stop, func() { signal.Stop(signals); cancel() }
}

func (c *exportTelemetryCommand) prepare(ctx context.Context, a *app) (*telemetry.Export, error) {
	path, err := repository(ctx)
	if err != nil {
		return nil, err
	}
	selection := telemetry.Selection{RepoID: config.RepoKey(path)}
	if c.Args.ID != "" {
		if selection, path, err = a.journalOf(ctx, c.Args.ID, selection.RepoID); err != nil {
			return nil, err
		}
	}
	loaded, err := a.loadConfig(path, messages.Options{ConfigFiles: a.Config})
	if err != nil {
		return nil, err
	}
	targets, err := loaded.ExportTargets()
	if err != nil {
		return nil, err
	}
	return telemetry.New(ctx, a.client, targets, selection)
}

// journalOf finds a session or a machine, and its repository, whose config decides where it may be sent.
// A machine's whole id comes before a prefix, which would match the sessions of its states.
func (a *app) journalOf(ctx context.Context, id, repoID string) (_ telemetry.Selection, repository string, _ error) {
	session, err := call(ctx, a, &messages.Show{ID: id, RepoID: repoID})
	if found := session.SessionID != ""; session.Key() != messages.SessionKey(id, repoID) {
		machine, missing := call(ctx, a, &messages.ShowMachine{ID: id, RepoID: repoID})
		if missing == nil && (!found || machine.ID == id) {
			return telemetry.Selection{RepoID: machine.RepoID, Machine: messages.MachineLog(machine.RepoID, machine.ID)}, machine.Repository, nil
		}
	}
	return telemetry.Selection{RepoID: session.RepoID, Session: session.Key()}, session.Repository, err
}
