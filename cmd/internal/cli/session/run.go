package session

import (
	"context"
	"errors"
	"strings"

	"github.com/troupe-agent/troupe/cmd/internal/cli/execution"
	"github.com/troupe-agent/troupe/cmd/internal/cli/verb"
	"github.com/troupe-agent/troupe/cmd/internal/client"
	"github.com/troupe-agent/troupe/cmd/internal/terminal"
	"github.com/troupe-agent/troupe/messages"
)

// startFlags are the flags of every verb that starts a session.
type startFlags struct {
	execution.Flags
	scriptFlags
	SessionID string   `long:"session-id" value-name:"ID" description:"Name the session yourself"`
	From      string   `long:"from" value-name:"ID" description:"Start from another session's task, outcome, diff and plan; a plan needs no task"`
	Pins      []string `long:"pin" value-name:"TEXT" unquote:"false" description:"An instruction that survives every compaction; repeatable"`
	Skills    []string `long:"skill" value-name:"NAME" description:"Put a skill in the prompt; repeatable"`
}

type runCommand struct {
	startFlags
	execution.ScreenFlag
	listFlags
	Standing  string `long:"standing" value-name:"GOAL" unquote:"false" description:"A goal to return to whenever all else is done, until you retire it or a limit ends the run"`
	Worktree  bool   `long:"worktree" description:"Work in a checkout of its own at HEAD, leaving yours free"`
	Parallel  string `long:"parallel" value-name:"SPEC" description:"Have children attempt the task, and keep the best: a count, or a list such as reviewer,provider/model"`
	Cluster   bool   `long:"cluster" description:"Place the children of --parallel or --tasks on the cluster's workers"`
	Decompose bool   `long:"decompose" description:"Have the model lay out a task graph before it edits"`
	DirtyTree string `long:"dirty-tree" choice:"stash" choice:"include" description:"What to do with your uncommitted changes, over git.dirty_tree"`
	Args      struct {
		Task *string `positional-arg-name:"TASK" description:"What to do; @path attaches a file. With - or none, it is read from stdin"`
	} `positional-args:"yes"`
}

func (c *runCommand) Run(ctx context.Context, a *verb.App) error {
	request := &messages.Run{Mode: messages.ModeRun, Standing: c.Standing, Decompose: c.Decompose, Options: messages.Options{DirtyTree: c.DirtyTree}}
	request.Worktree, request.Parallel, request.Options.Cluster = c.Worktree, c.Parallel, c.Cluster
	c.OnScreen = c.TUI
	if c.Tasks != nil || c.Jobs != nil {
		return c.report(a, c.Flags, func() error { return c.startList(ctx, a, request) })
	}
	return c.report(a, c.Flags, func() error { return c.start(ctx, a, request, c.Args.Task) })
}

// start completes the request for a new session, and executes it.
func (f startFlags) start(ctx context.Context, a *verb.App, request *messages.Run, task *string) error {
	if err := f.Check(); err != nil {
		return err
	}
	request.SessionID, request.From, request.Pins, request.Skills = f.SessionID, f.From, f.Pins, f.Skills
	request.Options = f.Options().Over(request.Options)
	request.Options.MaxTurns = f.turns()
	launch, err := a.NewRun(ctx, "", request, f.Terms())
	if err != nil {
		return err
	}
	hasTask := task != nil || request.From == ""
	if request.SchemaFile, request.Attachments, err = f.inputs(hasTask && (task == nil || *task == "-")); err != nil {
		return err
	}
	if hasTask {
		if request.Task, err = verb.Task(ctx, task); err != nil {
			return err
		}
	}
	err = f.Execute(ctx, a, launch)
	if problem, ok := errors.AsType[*messages.Problem](err); ok && problem.Code == messages.CodeDirtyTree && terminal.Present() {
		if request.Options.DirtyTree, err = askDirtyTree(ctx, problem); err == nil {
			err = f.Execute(ctx, a, launch)
		}
	}
	return err
}

func askDirtyTree(ctx context.Context, problem *messages.Problem) (string, error) {
	verb.Warn(problem.Text)
	answer, _ := terminal.Prompt{Text: "[s]tart without them, [i]nclude them in the run, or [c]ancel? "}.Read(ctx) // no answer cancels
	switch answer {
	case "s", "stash":
		return "stash", nil
	case "i", "include":
		return "include", nil
	}
	return "", messages.Refuse("cancelled; nothing was changed")
}

type resumeCommand struct {
	execution.Flags
	scriptFlags
	execution.ScreenFlag
	Steer     string `long:"steer" value-name:"TEXT" unquote:"false" description:"Give the session this instruction first; - reads stdin"`
	Merge     string `long:"merge" value-name:"BRANCH" description:"Merge this branch into the run's work first; conflicts become its first task"`
	DirtyTree string `long:"dirty-tree" choice:"include" description:"Commit your edits since the last execution to the run's branch"`
	verb.SessionArg
}

func (c *resumeCommand) Run(ctx context.Context, a *verb.App) error {
	c.OnScreen = c.TUI
	return c.report(a, c.Flags, func() error { return c.resume(ctx, a) })
}

func (c *resumeCommand) resume(ctx context.Context, a *verb.App) error {
	with, err := c.resumption()
	if err != nil {
		return err
	}
	view, err := a.Find(ctx, messages.Show{ID: c.Args.ID})
	if err != nil {
		return err
	}
	if view.List != nil && len(c.Files) > 0 {
		return messages.Refuse("%s is a task list, which takes --file only at its start; resume it without", view.SessionID)
	}
	converses := view.Conversation && terminal.Present() && !c.Detach && !c.Interactive && !c.forProgram()
	talkTakesAll := c.Merge == "" && c.DirtyTree == "" && c.MaxTurns == nil && len(c.Files) == 0
	if converses && c.TUI && terminal.HasScreen() && talkTakesAll {
		talk := talkCommand{Resume: view.Key(), Flags: c.Flags.Flags, DisableSandbox: c.DisableSandbox}
		talk.Args.Message = with.Steer
		return talk.Run(ctx, a)
	}
	if converses {
		c.Interactive, c.OnScreen = true, false
	}
	return c.Resume(ctx, a, view, with)
}

func (c *resumeCommand) resumption() (with client.Resumption, err error) {
	with = client.Resumption{Merge: c.Merge, Include: c.DirtyTree != "", Options: c.Options()}
	with.Options.MaxTurns = c.turns()
	if with.SchemaFile, with.Attachments, err = c.inputs(c.Steer == "-"); err != nil {
		return with, err
	}
	if with.Steer, err = verb.Text(c.Steer); err != nil || len(with.Attachments) == 0 {
		return with, err
	}
	if strings.TrimSpace(with.Steer) == "" {
		with.Steer = "Take what is attached into account."
	}
	directive, _ := messages.ParseSteer(with.Steer)
	if directive.Name != "" && directive.Name != messages.DirectiveNow || strings.TrimSpace(with.Steer) == messages.Undo {
		return with, messages.Refuse("--file goes with words for the model, and this --steer is for troupe; leave one of them out")
	}
	return with, nil
}
