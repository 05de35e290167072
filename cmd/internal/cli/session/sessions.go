package session

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/cmd/internal/cli/execution"
	"github.com/troupe-agent/troupe/cmd/internal/cli/machine"
	"github.com/troupe-agent/troupe/cmd/internal/cli/verb"
	"github.com/troupe-agent/troupe/cmd/internal/client"
	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/transcript"
	"github.com/troupe-agent/troupe/persistence/git"
)

type listCommand struct {
	Children bool `long:"children" description:"List child sessions too"`
	JSON     bool `long:"json" description:"Print an array of sessions"`
}

func (c *listCommand) Run(ctx context.Context, a *verb.App) error {
	views, err := a.ListHere(ctx)
	if err != nil {
		return err
	}
	none := ""
	if len(views) == 0 {
		none = noSessionsHere(ctx, a)
	}
	return Print(views, c.Children, c.JSON, false, none)
}

// List prints this repository's sessions.
func List(ctx context.Context, a *verb.App) error { return new(listCommand).Run(ctx, a) }

// Print lists sessions, with their directories if where is set, or else says that there are none.
func Print(all []messages.View, children, asJSON, where bool, none string) error {
	views := []messages.View{}
	for _, view := range all {
		if children || view.ParentID == nil {
			views = append(views, view)
		}
	}
	switch {
	case asJSON:
		return verb.PrintJSON(views)
	case len(views) == 0:
		return verb.Say("%s", none)
	}
	return render.Sessions(os.Stdout, views, time.Now(), where)
}

type showCommand struct {
	JSON bool `long:"json" description:"Print the session as one object"`
	verb.SessionArg
}

func (c *showCommand) Run(ctx context.Context, a *verb.App) error {
	view, instance, err := a.FindOrMachine(ctx, messages.Show{ID: c.Args.ID})
	if err != nil {
		return err
	}
	if instance != nil {
		return machine.ShowStatus(ctx, a, *instance, c.JSON)
	}
	whole := struct {
		messages.View
		Digest *transcript.Digest `json:"digest,omitempty"`
	}{view, render.DigestOf(&view)}
	return verb.Show(c.JSON, whole, render.Session(a.Style, &view, time.Now()))
}

type graphCommand struct {
	JSON bool `long:"json" description:"Print an array of tasks"`
	verb.SessionArg
}

func (c *graphCommand) Run(ctx context.Context, a *verb.App) error {
	view, err := a.Find(ctx, messages.Show{ID: c.Args.ID, Mode: messages.ModeRun})
	if err != nil {
		return err
	}
	if view.List != nil {
		return verb.Show(c.JSON, view.List.Tasks, render.Digest(a.Style, render.DigestOf(&view)))
	}
	return verb.Show(c.JSON, view.Tasks, render.Graph(a.Style, view.Tasks))
}

type diffCommand struct {
	Stat    bool     `long:"stat" description:"Print a summary in place of the patch"`
	RunOnly bool     `long:"run-only" description:"Leave out your own changes that were included in the run"`
	Paths   []string `long:"path" value-name:"PATH" unquote:"false" description:"Only this file or directory; repeatable"`
	verb.SessionArg
}

func (c *diffCommand) Run(ctx context.Context, a *verb.App) error {
	view, err := a.FindWork(ctx, c.Args.ID)
	if err != nil {
		return err
	}
	dir, _ := client.WorkingDir() // from outside the checkout, paths start at its top
	for i, path := range c.Paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if inside, err := filepath.Rel(view.Checkout(), path); err == nil && filepath.IsLocal(inside) {
			c.Paths[i] = inside
		}
	}
	return execution.PrintDiff(ctx, a, &view, git.DiffOptions{Stat: c.Stat, Paths: c.Paths}, c.RunOnly)
}

type commitsCommand struct {
	JSON bool `long:"json" description:"Print an array of commits"`
	verb.SessionArg
}

type commitRow struct {
	Turn    int                 `json:"turn"`
	SHA     string              `json:"sha"`
	Subject string              `json:"subject"`
	At      time.Time           `json:"at"`
	Files   []messages.FileStat `json:"files"`
}

func (c *commitsCommand) Run(ctx context.Context, a *verb.App) error {
	view, err := a.FindWork(ctx, c.Args.ID)
	if err != nil {
		return err
	}
	rows, lines := []commitRow{}, []string{}
	add := func(event messages.Event) error {
		if commit, ok := event.Body.(messages.Committed); ok {
			rows = append(rows, commitRow{commit.Turn, commit.SHA, commit.Subject, event.TS, append([]messages.FileStat{}, commit.Files...)})
			stat := a.Style.Dim("(" + transcript.Stat(commit.Files) + ")")
			lines = append(lines, fmt.Sprintf("%s %s %s", a.Style.Alert(transcript.Short(commit.SHA)), render.Line(commit.Subject), stat))
		}
		return nil
	}
	authors := []string{view.SessionID}
	if view.IsMachine() {
		authors = view.Children
	}
	for _, id := range authors {
		if err := a.Replay(ctx, messages.SessionKey(id, view.RepoID), 0, add); err != nil {
			return err
		}
	}
	if c.JSON {
		return verb.PrintJSON(rows)
	}
	if len(rows) == 0 {
		fmt.Fprintf(os.Stderr, "session %s has no commits\n", view.SessionID)
	}
	return verb.Say("%s", strings.Join(lines, "\n"))
}

type transcriptCommand struct {
	NoThinking bool   `long:"no-thinking" description:"Leave the model's reasoning out"`
	Tools      string `long:"tools" choice:"both" choice:"calls" choice:"none" default:"both" description:"Show tool calls and results, only the calls, or neither"`
	Seq        string `long:"seq" value-name:"N[-M]" description:"Only this turn, or range of turns"`
	JSON       bool   `long:"json" description:"Print an array of the events that carry a message"`
	verb.SessionArg
}

func (c *transcriptCommand) Run(ctx context.Context, a *verb.App) error {
	writer := render.Transcript{NoThinking: c.NoThinking, Tools: c.Tools}
	if c.Seq != "" {
		first, last, isRange := strings.Cut(c.Seq, "-")
		if !isRange {
			last = first
		}
		writer.First, _ = strconv.Atoi(first) // what is no number is 0, and refused below
		writer.Last, _ = strconv.Atoi(last)
		if writer.First < 1 || writer.Last < writer.First {
			return messages.Refuse("--seq %q is not a turn or a range of turns; write it as 3 or 3-7", c.Seq)
		}
	}
	view, err := a.Find(ctx, messages.Show{ID: c.Args.ID})
	if err != nil {
		return err
	}
	if writer.First > view.Turn {
		return messages.Refuse("session %s has %s, so there is no turn %d; leave --seq out to see all of it", view.SessionID, transcript.Count(view.Turn, "turn"), writer.First)
	}
	events := []messages.Event{}
	err = a.Replay(ctx, view.Key(), 0, func(event messages.Event) (err error) {
		switch {
		case !writer.Selects(event):
		case c.JSON:
			events = append(events, event)
		default:
			_, err = fmt.Print(writer.Text(event))
		}
		return err
	})
	if err != nil || !c.JSON {
		return err
	}
	return verb.PrintJSON(events)
}
