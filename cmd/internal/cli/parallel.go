package cli

import (
	"context"
	"crypto/rand"

	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/messages"
)

func parallelVerbs() []verb {
	return []verb{
		{
			name: "fork", command: &forkCommand{}, summary: "Continue a run from one of its turns, as a new run in a worktree",
			about:    "The fork has the conversation and the commits up to the end of that turn. The run that it came from is not changed.",
			examples: []string{`troupe fork calm-mime --at-turn 4 --steer "use a map instead"`},
		},
		{
			name: "sessions compare", command: &compareCommand{}, summary: "Rank runs with the judges, or show a parallel run's verdict",
			examples: []string{"troupe sessions compare calm-mime bold-bard", "troupe sessions compare calm-mime --rejudge"},
		},
		{name: "sessions findings", command: &findingsCommand{}, summary: "List what reviewers found in a run", examples: []string{"troupe sessions findings --json"}},
	}
}

type forkCommand struct {
	executionFlags
	AtTurn    *int   `long:"at-turn" value-name:"N" description:"The last turn to keep; by default the latest"`
	Steer     string `long:"steer" value-name:"TEXT" unquote:"false" description:"Give the fork this instruction first; - reads stdin"`
	SessionID string `long:"session-id" value-name:"ID" description:"Name the fork yourself"`
	sessionArg
}

func (c *forkCommand) run(ctx context.Context, a *app) error {
	source, err := a.find(ctx, messages.Show{ID: c.Args.ID})
	if err != nil {
		return err
	}
	source.Options.Role, source.Options.DirtyTree = "", ""
	request := &messages.Run{Mode: messages.ModeRun, Fork: source.Key(), AtTurn: c.AtTurn, SessionID: c.SessionID, Options: c.options(a).Over(source.Options)}
	if request.Task, err = text(c.Steer); err != nil {
		return err
	}
	if request.Launcher, err = c.launcher(a); err != nil {
		return err
	}
	if request.Caller, err = a.caller(ctx, source.Checkout(), request.Options); err != nil {
		return err
	}
	return a.execute(ctx, launch{Run: request})
}

type compareCommand struct {
	Rejudge bool `long:"rejudge" description:"Ask the judges again, and save their verdict; nothing is joined anew"`
	JSON    bool `long:"json" description:"Print the ranking as one object"`
	Args    struct {
		IDs []string `positional-arg-name:"ID" description:"Two or more runs, or one parallel run; by default the most recent"`
	} `positional-args:"yes"`
}

func (c *compareCommand) run(ctx context.Context, a *app) (err error) {
	request := &messages.Compare{Rejudge: c.Rejudge, Launcher: messages.Launcher{ID: rand.Text(), Away: messages.AwayDeny}}
	var view messages.View
	for _, id := range append(c.Args.IDs, "")[:max(1, len(c.Args.IDs))] {
		if view, err = a.find(ctx, messages.Show{ID: id}); err != nil {
			return err
		}
		request.Keys = append(request.Keys, view.Key())
	}
	if request.Caller, err = a.caller(ctx, view.Checkout(), messages.Options{ConfigFiles: a.Config, DisableSandbox: switchedOn("DISABLE_SANDBOX")}); err != nil {
		return err
	}
	ranking, err := call(ctx, a, request)
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(ranking)
	}
	return say("%s", render.Ranking(a.style, &ranking))
}

type findingsCommand struct {
	JSON bool `long:"json" description:"Print an array of findings"`
	sessionArg
}

type findingRow struct {
	messages.Finding
	Turn int `json:"turn"`
	// Current says that it is about the tree as it is now.
	Current bool `json:"current"`
}

func (c *findingsCommand) run(ctx context.Context, a *app) error {
	view, err := a.find(ctx, messages.Show{ID: c.Args.ID})
	if err != nil {
		return err
	}
	rows, text := []findingRow{}, ""
	if err := a.replay(ctx, view.Key(), 0, func(event messages.Event) error {
		if finished, ok := event.Body.(messages.GroupFinished); ok && finished.Review != nil {
			text += render.Review(a.style, finished.Review) + "\n"
			for _, finding := range finished.Review.Findings {
				rows = append(rows, findingRow{finding, finished.Review.Turn, finished.Review.Tree == view.Tree})
			}
		}
		return nil
	}); err != nil {
		return err
	}
	switch {
	case c.JSON:
		return printJSON(rows)
	case text == "":
		return say("session %s was not reviewed; `--preset review` has a run reviewed", view.SessionID)
	}
	return say("%s", text[:len(text)-1])
}
