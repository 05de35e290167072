package session

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/troupe-agent/troupe/cmd/internal/cli/execution"
	"github.com/troupe-agent/troupe/cmd/internal/cli/verb"
	"github.com/troupe-agent/troupe/cmd/internal/client"
	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/cmd/internal/terminal"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/plan"
)

// planCommand has verbs below it, so its task is what the parser leaves over.
type planCommand struct {
	startFlags
	execution.ScreenFlag
	words []string
}

func (c *planCommand) Take(words []string) { c.words = words }

func (c *planCommand) Run(ctx context.Context, a *verb.App) error {
	c.OnScreen = c.TUI
	return c.report(a, c.Flags, func() error {
		task, err := soleText(c.words, "run")
		if err != nil {
			return err
		}
		return c.start(ctx, a, &messages.Run{Mode: messages.ModePlan}, task)
	})
}

// soleText returns the one argument, if there is one, after an optional word that only repeats the verb.
func soleText(words []string, optional string) (*string, error) {
	if len(words) > 1 && words[0] == optional {
		words = words[1:]
	}
	switch len(words) {
	case 0:
		return nil, nil
	case 1:
		return &words[0], nil
	}
	return nil, messages.Refuse("unexpected argument %q; quote text that has spaces", messages.Headline(words[1], 60))
}

func findPlan(ctx context.Context, a *verb.App, id string) (messages.View, error) {
	view, err := a.Find(ctx, messages.Show{ID: id, Mode: messages.ModePlan})
	if err == nil && !view.Planned {
		err = messages.Refuse("session %s has no plan; write one with `troupe plan TASK`", view.SessionID)
	}
	return view, err
}

type planShowCommand struct {
	JSON bool `long:"json" description:"Print the session as one object, with the plan's text"`
	verb.SessionArg
}

func (c *planShowCommand) Run(ctx context.Context, a *verb.App) error {
	view, err := findPlan(ctx, a, c.Args.ID)
	if err != nil {
		return err
	}
	written, err := plan.Read(a.Dirs.State, view.Key())
	if err != nil {
		return err
	}
	return verb.Show(c.JSON, outcome{View: view, Result: view.Result, Plan: written}, strings.TrimRight(render.Plain(written), "\n"))
}

type planEditCommand struct{ verb.SessionArg }

func (c *planEditCommand) Run(ctx context.Context, a *verb.App) error {
	view, err := findPlan(ctx, a, c.Args.ID)
	if err != nil {
		return err
	}
	// The editor is a shell command, as git takes it; the path stays an argument.
	editor := exec.CommandContext(ctx, "sh", "-c", `eval "${VISUAL:-${EDITOR:-vi}}"' "$1"'`, "troupe", plan.Path(a.Dirs.State, view.Key()))
	editor.Stdin, editor.Stdout, editor.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := editor.Run(); err != nil {
		return messages.Refuse("the editor failed (%v); set EDITOR, or edit %s yourself", err, plan.Path(a.Dirs.State, view.Key()))
	}
	written, err := plan.Read(a.Dirs.State, view.Key())
	if err != nil {
		return err
	}
	if open := plan.Unanswered(written); len(open) > 0 {
		verb.Warn("still unanswered: " + strings.Join(open, " | "))
	}
	return verb.Say("carry it out with `troupe run --from %s`", view.SessionID)
}

type askCommand struct {
	startFlags
	Args struct {
		Words []string `positional-arg-name:"QUESTION" description:"What to ask; @path attaches a file, as does a pipe. With -, it is read from stdin"`
	} `positional-args:"yes"`
}

func (c *askCommand) Run(ctx context.Context, a *verb.App) error {
	c.takesPipe = true
	return c.report(a, c.Flags, func() error { return c.ask(ctx, a) })
}

func (c *askCommand) ask(ctx context.Context, a *verb.App) error {
	question, err := soleText(c.Args.Words, "query")
	if err != nil {
		return err
	}
	if (question == nil || c.Interactive) && terminal.Present() && !c.Detach && !c.forProgram() {
		return c.converse(ctx, a, question)
	}
	if terminal.Is(os.Stdout) || c.JSON || c.Events || c.Detach {
		return c.start(ctx, a, &messages.Run{Mode: messages.ModeAsk}, question)
	}
	a.Progress = os.Stderr
	err = c.start(ctx, a, &messages.Run{Mode: messages.ModeAsk}, question)
	if a.Executed.OwesResult() {
		return err // the result is the answer
	}
	if failed := verb.Say("%s", render.Plain(strings.TrimSpace(a.Executed.EndSummary))); failed != nil {
		return failed
	}
	return err
}

// converse asks question after question in one session. Leaving before the first records nothing.
func (c *askCommand) converse(ctx context.Context, a *verb.App, question *string) error {
	c.Interactive = false
	return execution.Converse(ctx, a, "ask> ", &c.Model, question, func(question string) error {
		if a.Executed.SessionID == "" {
			return c.start(ctx, a, &messages.Run{Mode: messages.ModeAsk}, &question)
		}
		return c.Resume(ctx, a, a.Executed, client.Resumption{Steer: question, Options: c.Options()})
	})
}

type promptCommand struct {
	Mode messages.Mode `long:"mode" choice:"run" choice:"plan" choice:"ask" choice:"read_only" default:"run" description:"The kind of session; read_only is a subagent, or a machine's agent"`
	JSON bool          `long:"json" description:"Print mode, system, tools and first_message as one object"`
}

func (c *promptCommand) Run(ctx context.Context, a *verb.App) error {
	caller, err := a.CallerHere(ctx, c.Mode, messages.Options{})
	if err != nil {
		return err
	}
	preview, err := client.Call(ctx, a, &messages.Preview{Mode: c.Mode, Caller: caller})
	if err != nil {
		return err
	}
	if c.JSON {
		return verb.PrintJSON(preview)
	}
	verb.Warn(preview.Warnings...)
	text := "# System prompt\n\n" + preview.System + "\n# Tools\n"
	for _, tool := range preview.Tools {
		text += fmt.Sprintf("\n%s: %s\n    %s\n", tool.Name, tool.Description, tool.Schema)
	}
	return verb.Say("%s\n# First message\n\n%s", render.Plain(text), preview.FirstMessage)
}
