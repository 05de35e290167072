package session

import (
	"context"
	"fmt"
	"os"

	"github.com/troupe-agent/troupe/cmd/internal/cli/execution"
	"github.com/troupe-agent/troupe/cmd/internal/cli/verb"
	"github.com/troupe-agent/troupe/cmd/internal/client"
	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
)

type reviewCommand struct {
	Base *string `long:"base" value-name:"REF" description:"Review what this branch has committed since it left REF, and not the uncommitted changes"`
	JSON bool    `long:"json" description:"Print the verdict and the findings as one object, alone on stdout"`
	client.Flags
}

func (c *reviewCommand) Run(ctx context.Context, a *verb.App) error {
	var base string
	if c.Base != nil {
		// A script's unset variable must not pass for a clean checkout.
		if base = *c.Base; base == "" {
			return messages.Refuse("--base is empty; name a branch or a commit")
		}
	}
	flags := execution.Flags{Flags: c.Flags}
	launch, err := a.NewReview(ctx, "", base, flags.Options(), flags.Terms())
	if err != nil {
		return err
	}
	change := *launch.Run.Change
	warnOfUnread(change.Unread)
	if !change.Readable() {
		return c.showUnread(messages.NewReviewReport(change))
	}
	if c.JSON {
		a.Progress, a.Style = os.Stderr, render.Style{}
	}
	ended := flags.Execute(ctx, a, launch)
	if !c.JSON || a.Executed.SessionID == "" {
		return ended
	}
	report, err := a.ReviewReport(ctx, &a.Executed, change)
	if err == nil {
		err = verb.PrintJSON(report)
	}
	if err != nil {
		return client.Unfinished(err)
	}
	return ended
}

// showUnread reports on a change that has nothing for a reviewer.
func (c *reviewCommand) showUnread(report messages.ReviewReport) error {
	if report.Verdict == messages.ReviewIncomplete {
		if err := verb.Show(c.JSON, report, "incomplete: "+report.Detail); err != nil {
			return err
		}
		return verb.Exit(report.ExitCode)
	}
	text := "nothing to review in " + render.Line(report.Title)
	if c.Base == nil {
		text += "; `troupe review --base BRANCH` reviews this branch's commits"
	}
	return verb.Show(c.JSON, report, text)
}

func warnOfUnread(unread []messages.Unread) {
	var reasons []string
	paths := map[string][]string{}
	for _, file := range unread {
		if paths[file.Why] == nil {
			reasons = append(reasons, file.Why)
		}
		paths[file.Why] = append(paths[file.Why], file.Path)
	}
	for _, why := range reasons {
		verb.Warn(fmt.Sprintf("not reviewed: %s (%s)", git.Named(paths[why]), why))
	}
}
