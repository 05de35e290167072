package cli

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/messages"
)

func hitlVerbs() []verb {
	return []verb{
		{
			name: "hitl", command: &hitlListCommand{}, summary: "Decide the calls that missions under --hitl have queued",
			about:    "The queue is the device's, so these work from any directory. A decision is final, and takes effect at `troupe resume`.",
			examples: []string{"troupe hitl list", "troupe hitl approve 5f1c9d27"},
		},
		{name: "hitl list", command: &hitlListCommand{}, summary: "List the calls that wait, with their arguments", examples: []string{"troupe hitl list --json"}},
		{name: "hitl approve", command: &hitlDecideCommand{approve: true}, summary: "Let a queued call run, once, when its session is resumed", examples: []string{"troupe hitl approve 5f1c9d27"}},
		{name: "hitl deny", command: &hitlDecideCommand{}, summary: "Have a queued call refused when its session is resumed", examples: []string{"troupe hitl deny 5f1c9d27"}},
		{name: "hitl history", command: &hitlHistoryCommand{}, summary: "Print every queued call and decision, the oldest first", examples: []string{"troupe hitl history --session calm-mime --json"}},
	}
}

type hitlListCommand struct {
	JSON bool `long:"json" description:"Print an array of calls, each with id, session_id, tool and arguments"`
}

func (c *hitlListCommand) run(ctx context.Context, a *app) error {
	rows, err := call(ctx, a, &messages.ListQueued{})
	switch {
	case err != nil:
		return err
	case c.JSON:
		return printJSON(rows)
	case len(rows) == 0:
		return say("no call waits for a decision")
	}
	var calls []string
	for _, row := range rows {
		calls = append(calls, render.QueuedCall(&row))
	}
	return say("%s\n\nDecide with `troupe hitl approve ID` or `troupe hitl deny ID`.", strings.Join(calls, "\n\n"))
}

type hitlDecideCommand struct {
	approve bool
	JSON    bool `long:"json" description:"Print the decision's record"`
	Args    struct {
		ID string `positional-arg-name:"ID" required:"yes" description:"From hitl list, or an unambiguous prefix"`
	} `positional-args:"yes"`
}

func (c *hitlDecideCommand) run(ctx context.Context, a *app) error {
	row, err := call(ctx, a, &messages.DecideQueued{ID: c.Args.ID, Approve: c.approve, RequestID: rand.Text()})
	if err == nil && c.JSON {
		return printJSON(row)
	}
	return done(err, "%s %s (%s); go on with `troupe resume %s`", row.Status, row.ID, row.Tool, row.SessionID)
}

type hitlHistoryCommand struct{ rowFlags }

func (c *hitlHistoryCommand) run(ctx context.Context, a *app) error {
	return c.print(ctx, a, messages.AuditQueue, render.QueuedCall, "there are no such calls; `troupe do --hitl` queues them")
}
