package session

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/troupe-agent/troupe/cmd/internal/cli/verb"
	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/transcript"
)

type mergeCommand struct {
	Method   string   `long:"method" choice:"tasks" choice:"squash" choice:"merge" choice:"ff_only" description:"How to land it; by default git.merge_method"`
	Into     string   `long:"into" value-name:"BRANCH" description:"Land on this branch, and not the one that the run started from; it is created if need be"`
	Message  string   `short:"m" long:"message" unquote:"false" description:"The commit message"`
	Tasks    []string `long:"task" value-name:"ID" description:"Of a list, land only this task, such as t3, or these, as in t3,t5; repeatable"`
	NoVerify bool     `long:"no-verify" description:"Land without running the gate on the merged tree"`
	JSON     bool     `long:"json" description:"Print the result as one object"`
	verb.SessionArg
}

func (c *mergeCommand) Run(ctx context.Context, a *verb.App) error {
	view, err := a.FindOwnWork(ctx, c.Args.ID)
	if err != nil {
		return err
	}
	if view.Gate != messages.GateGreen && view.Unmerged && (!view.Live || view.HandedBack) {
		verb.Warn(fmt.Sprintf("the gate did not certify this work (gate: %s; status: %s)", view.Gate, view.Status))
	}
	if view.IsMachine() && view.Unmerged && !view.Live && view.Status != messages.MachineOK {
		verb.Warn(fmt.Sprintf("machine %s has not ended ok (status: %s)", view.SessionID, view.Status))
	}
	// A signal stops a trial, and waits to hear whether anything had moved. A second ends the process.
	wanted, stop := verb.UntilStopped(ctx)
	defer stop()
	context.AfterFunc(wanted, stop)
	request := &messages.Merge{Method: c.Method, Into: c.Into, Message: c.Message, NoVerify: c.NoVerify}
	for _, ids := range c.Tasks {
		request.Tasks = append(request.Tasks, strings.Split(ids, ",")...)
	}
	landing, err := a.Merge(wanted, &view, request, verb.PrintStep)
	if problem, known := errors.AsType[*messages.Problem](err); known && problem.Output != "" {
		verb.PrintFailure(problem.Output)
	}
	if err != nil {
		return err
	}
	if c.JSON {
		return verb.PrintJSON(landing)
	}
	verb.Warn(landing.Notes...)
	return sayLanded(landing)
}

func sayLanded(landing messages.Landing) error {
	what, rest := landing.SessionID, ""
	if len(landing.Tasks) > 0 {
		what, rest = strings.Join(landing.Tasks, ", ")+" of "+what, "; `troupe sessions merge "+what+"` lands the rest"
	}
	if landing.AlreadyMerged {
		return verb.Say("%s already has the work of %s%s", render.Line(landing.Into), what, rest)
	}
	return verb.Say("merged %s into %s as %s%s", what, render.Line(landing.Into), transcript.Short(landing.SHA), rest)
}

type discardCommand struct {
	JSON bool `long:"json" description:"Print the result as one object"`
	verb.SessionArg
}

func (c *discardCommand) Run(ctx context.Context, a *verb.App) error {
	view, err := a.FindOwnWork(ctx, c.Args.ID)
	if err != nil {
		return err
	}
	discarded, err := a.Discard(ctx, &view)
	if err != nil {
		return err
	}
	if c.JSON {
		return verb.PrintJSON(discarded)
	}
	if view.IsMachine() {
		return verb.Say("discarded %s: its work stays on %s, and `troupe machine run %[1]s --fresh` begins without it", view.SessionID, view.Branch)
	}
	verb.Warn(discarded.Notes...)
	text := fmt.Sprintf("discarded %s: took its edits out of %s", view.SessionID, transcript.Count(len(discarded.Files), "file"))
	if view.Commits > 0 {
		text += "; they stay on " + view.Branch
	}
	return verb.Say("%s", text)
}
