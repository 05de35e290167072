package cli

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"text/tabwriter"
	"time"

	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/certificates"
	"github.com/troupe-agent/troupe/supervisor"
)

func clusterVerbs() []verb {
	return []verb{
		{name: "cluster", summary: "Run parallel children on other machines", examples: []string{"troupe cluster status", `troupe run --parallel 8 --cluster "fix the parser"`}},
		{
			name: "cluster init", command: &clusterInitCommand{}, summary: "Make a certificate authority, and a certificate for each node",
			about:    "Each node gets a directory to copy to its machine. Run it again to add nodes; it replaces nothing.",
			examples: []string{"troupe cluster init laptop worker-1 worker-2", "troupe cluster init --host 10.0.0.5 etcd"},
		},
		{
			name: "cluster serve", command: &clusterServeCommand{}, summary: "Join the cluster as a worker, until stopped",
			about: "Children run with this machine's keys, jail and budget.", examples: []string{"troupe cluster serve"},
		},
		{name: "cluster status", command: &clusterStatusCommand{}, summary: "List the workers, and how busy they are", examples: []string{"troupe cluster status --json"}},
	}
}

type clusterInitCommand struct {
	Dir   string   `long:"dir" value-name:"DIR" description:"Where the authority and the nodes' directories go; by default cluster/ beside the global config"`
	Hosts []string `long:"host" value-name:"ADDRESS" description:"A name or address at which the certificates may serve etcd; repeatable"`
	Args  struct {
		Nodes []string `positional-arg-name:"NODE" description:"A name for each node; by default one called node"`
	} `positional-args:"yes"`
}

func (c *clusterInitCommand) run(_ context.Context, a *app) error {
	dir := filepath.Join(a.dirs.Config, "cluster")
	if c.Dir != "" {
		var err error
		if dir, err = filepath.Abs(c.Dir); err != nil {
			return err
		}
	}
	if len(c.Args.Nodes) == 0 {
		c.Args.Nodes = []string{"node"}
	}
	for _, node := range c.Args.Nodes {
		home, err := certificates.Issue(dir, node, c.Hosts)
		if err == nil {
			err = say("%s", home)
		}
		if err != nil {
			return err
		}
	}
	fmt.Fprintf(os.Stderr, "Copy each directory to its machine, and name it in cluster.certificates. %s stays here: whoever has it can join.\n", filepath.Join(dir, "ca.key"))
	return nil
}

// clusterCaller describes this process, which need not be in a repository.
func (a *app) clusterCaller(ctx context.Context) (messages.Caller, error) {
	dir, err := workingDir()
	if err != nil {
		return messages.Caller{}, err
	}
	return a.callerIn(ctx, dir, messages.ModeAsk, executionFlags{}.options(a))
}

type clusterServeCommand struct{}

func (*clusterServeCommand) run(ctx context.Context, a *app) (err error) {
	ctx, stop := signal.NotifyContext(ctx, stopSignals()...)
	defer stop()
	join := &messages.JoinCluster{Launcher: messages.Launcher{ID: rand.Text()}}
	if join.Caller, err = a.clusterCaller(ctx); err != nil {
		return err
	}
	joined, err := call(ctx, a, join)
	if err != nil {
		return err
	}
	a.client.OnReconnect(func(ctx context.Context, peer *supervisor.Peer) error {
		_, err := supervisor.Send(ctx, peer, join)
		return err
	})
	err = say("%s serves %s at %s", render.Line(joined.Worker.Name), render.Count(joined.Worker.Slots, "slot"), joined.Worker.Address)
	for err == nil {
		var records []messages.Record
		records, err = call(ctx, a, &messages.ReadLog{Log: messages.WorkerLog, After: joined.Seq, Wait: true})
		for _, record := range records {
			var noted messages.Noted
			joined.Seq, err = record.Seq, errors.Join(json.Unmarshal(record.Data, &noted), say("%s %s", record.TS.Local().Format(time.TimeOnly), render.Line(noted.Text)))
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return unfinished(err)
}

type clusterStatusCommand struct {
	JSON bool `long:"json" description:"Print an array of workers"`
}

func (c *clusterStatusCommand) run(ctx context.Context, a *app) error {
	caller, err := a.clusterCaller(ctx)
	if err != nil {
		return err
	}
	workers, err := call(ctx, a, &messages.ListWorkers{Caller: caller})
	switch {
	case err != nil:
		return err
	case c.JSON:
		return printJSON(workers)
	case len(workers) == 0:
		return say("no workers; start one with `troupe cluster serve`")
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tADDRESS\tBUSY\tVERSION")
	for _, worker := range workers {
		if worker.Error != "" {
			fmt.Fprintf(table, "?\t%s\t-\t%s\n", render.Line(worker.Address), render.Line(worker.Error))
		} else {
			fmt.Fprintf(table, "%s\t%s\t%d of %d\t%s\n", render.Line(worker.Name), render.Line(worker.Address), worker.Busy, worker.Slots, render.Line(worker.Version))
		}
	}
	return table.Flush()
}
