// Package execution owns an execution as the command line shows it: the flags that start one,
// its live conversation, the prompts for its approvals and questions, and the pause menu.
package execution

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/troupe-agent/troupe/cmd/internal/cli/verb"
	"github.com/troupe-agent/troupe/cmd/internal/client"
	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/cmd/internal/terminal"
	"github.com/troupe-agent/troupe/messages"
)

// Flags are those of every verb that starts an execution: the ones that all surfaces have, and the command line's own.
type Flags struct {
	client.Flags
	DisableSandbox bool `long:"disable-sandbox" description:"Run commands unconfined; only for a disposable machine"`
	Detach         bool `long:"detach" description:"Print the session's id and leave it running in the background"`
	Interactive    bool `short:"i" long:"interactive" description:"Hold a conversation: each reply hands the turn back to you"`
	// OnScreen is the --tui of the verbs that have it.
	OnScreen bool
}

// ScreenFlag is --tui.
type ScreenFlag struct {
	TUI bool `long:"tui" description:"Follow it in the full-screen view; without a terminal, continue as usual"`
}

// Options are the flags as a request carries them.
func (f Flags) Options() messages.Options {
	options := f.Flags.Options()
	options.DisableSandbox = f.DisableSandbox
	return options
}

// Terms say who attends the execution.
func (f Flags) Terms() client.Terms {
	return client.Terms{Terminal: terminal.Present(), Interactive: f.Interactive, Detached: f.Detach}
}

// Check refuses what cannot go with --tui.
func (f Flags) Check() error {
	switch {
	case f.OnScreen && f.Interactive:
		return messages.Refuse("-i cannot be combined with --tui; pass one")
	case f.OnScreen && f.Detach:
		return messages.Refuse("--detach cannot be combined with --tui; detach, and then use `troupe attach --tui`")
	}
	return nil
}

// Resume continues an ended session.
func (f Flags) Resume(ctx context.Context, a *verb.App, view messages.View, with client.Resumption) error {
	if err := f.Check(); err != nil {
		return err
	}
	launch, err := a.NewResume(ctx, &view, with, f.Terms())
	if err != nil {
		return err
	}
	return f.Execute(ctx, a, launch)
}

// Execute starts an execution, and follows it or leaves it in the background.
func (f Flags) Execute(ctx context.Context, a *verb.App, launch client.Launch) error {
	if f.Detach {
		report, err := a.LeaveBehind(launch)
		if err == nil {
			a.Executed = report.View
		}
		return verb.Done(err, "%s", report.View.SessionID)
	}
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, append(verb.StopSignals(), syscall.SIGTSTP)...)
	defer signal.Stop(signals)
	signalled, stop := verb.UntilStopped(ctx)
	defer stop()
	own, err := a.Send(signalled, launch)
	switch {
	case errors.Is(err, context.Canceled):
		return verb.Exit(messages.ExitStopped)
	case err != nil:
		return err
	case f.OnScreen && terminal.HasScreen():
		return followOnScreen(signalled, a, own)
	}
	viewer := newViewer(a, own.View, own, signals)
	defer func() { a.Executed = viewer.view }()
	if viewer.conversing && launch.Resume != nil && launch.Resume.Steer == "" {
		if err := viewer.recall(ctx); err != nil {
			return client.Unfinished(err)
		}
	}
	return viewer.watch(ctx)
}

// Attach follows a session that another process launched.
func Attach(ctx context.Context, a *verb.App, view messages.View) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, verb.StopSignals()...)
	return newViewer(a, view, nil, signals).watch(ctx)
}

// ShowStep shows a session's latest execution as one step of something larger: it asks its approvals on a
// terminal, but has no menu, and neither announces the end nor suggests what next. With own, Ctrl-C at a prompt stops the session.
func ShowStep(ctx context.Context, a *verb.App, view messages.View, own bool) (messages.View, error) {
	v := newViewer(a, view, nil, nil)
	v.step, v.shownSeq = true, view.ExecutionSeq-1
	if own {
		v.own = &client.Launched{View: view}
	}
	err := v.watch(ctx)
	return v.view, err
}

// Converse reads question after question on the terminal, after the first if there is one. Leaving before any records nothing.
// model is the option that ask reads, which a /model changes.
func Converse(ctx context.Context, a *verb.App, prompt string, model, question *string, ask func(question string) error) error {
	var history []string
	for ; ; question = nil {
		if question == nil {
			line, err := terminal.Prompt{Text: prompt, Words: []string{"/cost", "/exit", "/help", "/model", "/quit"}, History: history, Images: &a.Dirs}.Read(ctx)
			if err != nil || line == "/exit" || line == "/quit" {
				return nil //nolint:nilerr // Ctrl-C and end of input are ways to leave
			}
			question, history = &line, append(history, line)
		}
		var err error
		switch directive, route := messages.ParseSteer(*question); {
		case *question == "":
		case directive.Name == messages.DirectiveModel:
			*model = cmp.Or(route, *model)
			err = verb.Say("the next question goes to %s", render.Line(cmp.Or(*model, a.Executed.Model, "the default model")))
		case *question == "/help":
			_, err = fmt.Println("Type a question. /cost shows what was spent; /model ROUTE changes the model; /exit, Ctrl-C or Ctrl-D leaves.")
		case *question == "/cost":
			err = verb.Say("%s", render.Spend(a.Executed.Usage))
		default:
			err = ask(*question)
			if *model != "" && a.Executed.Model != "" && !a.Executed.Options.Relay {
				*model = a.Executed.Model // it may have been given another meanwhile
			}
		}
		if code, ended := errors.AsType[verb.Exit](err); err != nil && (!ended || a.Executed.Live || int(code) > messages.ExitUnfinished) {
			return err
		}
	}
}
