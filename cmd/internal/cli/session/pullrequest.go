package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/troupe-agent/troupe/cmd/internal/cli/verb"
	"github.com/troupe-agent/troupe/cmd/internal/client"
	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/cmd/internal/terminal"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/transcript"
)

type pullRequestCommand struct {
	Branch      string `long:"branch" value-name:"NAME" description:"The branch on the remote; by default that of the run's last push, or troupe/<id>"`
	PushOnly    bool   `long:"push-only" description:"Push the branch, and open nothing"`
	IncludeMine bool   `long:"include-mine" description:"Also publish the unpushed commits and uncommitted changes of yours that the run built on"`
	NoVerify    bool   `long:"no-verify" description:"Push another tree than the one that passed without running the gate on it"`
	TrustConfig bool   `long:"trust-config" description:"Use git's config though the run could have changed it"`
	RunHooks    bool   `long:"run-hooks" description:"Run your pre-commit and pre-push hooks, outside any jail, though they may run the model's code"`
	SkipHooks   bool   `long:"skip-hooks" description:"Push without running your hooks; LFS content is uploaded all the same"`
	JSON        bool   `long:"json" description:"Print the result as one object"`
	verb.SessionArg
}

func (c *pullRequestCommand) Run(ctx context.Context, a *verb.App) error {
	view, err := a.FindOwnWork(ctx, c.Args.ID)
	if err != nil {
		return err
	}
	wanted, stop := verb.UntilStopped(ctx)
	defer stop()
	context.AfterFunc(wanted, stop)
	options := client.PullOptions{Branch: c.Branch, PushOnly: c.PushOnly, IncludeMine: c.IncludeMine, NoVerify: c.NoVerify, TrustConfig: c.TrustConfig}
	switch {
	case c.RunHooks && c.SkipHooks:
		return messages.Refuse("--run-hooks and --skip-hooks contradict each other; pass one")
	case c.RunHooks:
		options.Hooks = client.RunHooks
	case c.SkipHooks:
		options.Hooks = client.SkipHooks
	case terminal.Present():
		options.AskHooks = func(why string) client.HookChoice { return askHooks(wanted, why) }
	}
	pull, err := a.PullRequest(wanted, &view, options, verb.PrintStep)
	if problem, known := errors.AsType[*messages.Problem](err); known && problem.Output != "" {
		verb.PrintFailure(problem.Output)
	}
	if pull.State != "" {
		verb.Warn(pull.Notes...)
		if unshown := verb.Show(c.JSON, pull, render.Plain(c.outcome(&pull))); unshown != nil {
			return unshown
		}
	}
	if err != nil && wanted.Err() != nil {
		return verb.Exit(messages.ExitStopped)
	}
	return err
}

func askHooks(ctx context.Context, why string) client.HookChoice {
	verb.Warn(why)
	terminal.Discard()
	answer, _ := terminal.Prompt{Text: "[r]un hooks and push, [s]kip them and push, or [c]ancel? "}.Read(ctx) // no answer cancels
	switch answer {
	case "r", "run":
		return client.RunHooks
	case "s", "skip":
		return client.SkipHooks
	}
	return ""
}

func (c *pullRequestCommand) outcome(pull *messages.PullRequest) string {
	text := fmt.Sprintf("pushed %s to %s/%s, for %s", transcript.Count(pull.Commits, "commit"), pull.Remote, pull.Branch, pull.Base)
	if pull.Commits == 0 {
		text = fmt.Sprintf("%s/%s already has the work of %s", pull.Remote, pull.Branch, pull.SessionID)
	}
	if pull.State != messages.PullPushed {
		return fmt.Sprintf("%s\n%s %s", text, pull.State, pull.URL)
	}
	if !c.PushOnly && !pull.Prefilled {
		text += fmt.Sprintf("\nfor its pull request:\n\n%s\n\n%s", pull.Title, pull.Body)
	}
	if pull.URL != "" {
		text += "\nopen " + pull.URL
	}
	return text
}
