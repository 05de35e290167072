package client

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/troupe-agent/troupe/cmd/internal/forge"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
)

// PullOptions are the operator's choices for a pull request. Each may be empty.
type PullOptions struct {
	Branch string
	// TrustConfig says that the operator has read the git config that the run could write.
	PushOnly, IncludeMine, NoVerify, TrustConfig bool
	// Hooks is the operator's word on their hooks. Without one, AskHooks gets it if it is needed, and without that the push is refused.
	Hooks    HookChoice
	AskHooks func(why string) HookChoice
}

// HookChoice says what a push does about hooks that may run the model's code.
type HookChoice string

// The choices.
const (
	RunHooks  HookChoice = "run"
	SkipHooks HookChoice = "skip"
)

// PullRequest pushes an ended run's tidy commits with this process's git, and opens or updates their pull request.
// If it fails after the push, the result has a State all the same.
func (c *Client) PullRequest(ctx context.Context, view *messages.View, options PullOptions, progress func(text string, step bool)) (pull messages.PullRequest, err error) {
	if err := view.CheckPushable(); err != nil {
		return pull, err
	}
	request := &messages.PreparePush{Key: view.Key(), IncludeMine: options.IncludeMine, NoVerify: options.NoVerify, RunConfig: runConfig(view, c.ConfigFiles)}
	if request.Caller, err = c.landingCaller(ctx, view); err != nil {
		return pull, err
	}
	at := git.Location{Checkout: request.Caller.Checkout, GitDir: request.Caller.GitDir, CommonDir: request.Caller.CommonDir}
	repo, err := git.Open(ctx, git.Local, at, git.Settings{})
	if err != nil {
		return pull, err
	}
	var history messages.PushHistory
	if err := c.Replay(ctx, view.Key(), 0, func(event messages.Event) error {
		history.Apply(event)
		return nil
	}); err != nil {
		return pull, err
	}
	if request.Target, err = findTarget(ctx, repo, view, &history, options); err != nil {
		return pull, err
	}
	watching, done := context.WithCancel(ctx)
	defer done()
	request.Watcher = c.Daemon.Watch(watching, progress)
	pull = messages.PullRequest{SessionID: view.SessionID, PushTarget: request.Target}
	if pull.PreparedPush, err = Call(context.WithoutCancel(ctx), c, request); err != nil {
		return pull, err
	}
	if pull.SHA != pull.Before {
		if err := options.settleHooks(repo.PushHooks(pull.ChangedHooks), history.ReachedGit, &pull.PreparedPush); err != nil {
			return pull, err
		}
		if output, err := repo.Push(ctx, pull.PushTarget, pull.PreparedPush); err != nil {
			return pull, &messages.Problem{Text: fmt.Sprintf("cannot push to %s: %v", pull.Remote, err), Exit: messages.ExitUnfinished, Output: output}
		}
	}
	pull.State = messages.PullPushed
	if !options.PushOnly {
		err = openPull(ctx, repo, &pull)
	}
	return pull, Unfinished(err)
}

// settleHooks neither passes over a hook nor runs one without the operator's word.
func (o PullOptions) settleHooks(hooks []string, reachedGit bool, push *messages.PreparedPush) error {
	if len(hooks) == 0 || push.RunsHooks && o.Hooks == "" {
		push.RunsHooks = len(hooks) > 0
		return nil
	}
	named := "your " + strings.Join(hooks, " and ") + " hook"
	if len(hooks) > 1 {
		named += "s"
	}
	why := named + " could run the model's code with your rights, outside any jail"
	if len(push.ChangedHooks) > 0 {
		why += ", and the run changed " + git.Named(push.ChangedHooks)
	} else if reachedGit {
		why += ", and the run could write .git"
	}
	if o.Hooks == "" && o.AskHooks != nil {
		o.Hooks = o.AskHooks(why)
	}
	switch push.RunsHooks = o.Hooks == RunHooks; o.Hooks {
	case RunHooks:
	case SkipHooks:
		push.Notes = append(push.Notes, "skipped "+named)
	default:
		return messages.Refuse("nothing was pushed: %s; read `troupe sessions diff`, then pass --run-hooks, or push unchecked with --skip-hooks", why)
	}
	return nil
}

// findTarget reaches no remote under a config that the run may have written.
func findTarget(ctx context.Context, repo *git.Repo, view *messages.View, history *messages.PushHistory, options PullOptions) (messages.PushTarget, error) {
	tampered, err := repo.Tampered(ctx, git.Work{Base: view.BaseSHA, Tip: view.TipSHA}, view.StartedAt, history.ReachedGit)
	if err != nil {
		return messages.PushTarget{}, err
	}
	if len(tampered) > 0 && !options.TrustConfig {
		return messages.PushTarget{}, messages.Refuse("the run could write %s, which changed after it began, and says where git pushes and what it runs; "+
			"read that, then pass --trust-config", git.Named(tampered))
	}
	return repo.FindTarget(ctx, view.BaseBranch, history.Branch(options.Branch, view))
}

func openPull(ctx context.Context, repo *git.Repo, pull *messages.PullRequest) error {
	from, known := projectOf(ctx, repo, pull.Remote, true)
	into, baseKnown := projectOf(ctx, repo, pull.BaseRemote, false)
	if !known {
		return nil
	}
	if !baseKnown || into.Host != from.Host {
		into = from
	}
	request := forge.Request{From: from, Into: into, Branch: pull.Branch, Base: pull.Base, Title: pull.Title, Body: pull.Body}
	url, state, err := request.Open(ctx)
	if err == nil {
		pull.URL, pull.State = url, state
		return nil
	}
	if state == messages.PullUpdated {
		pull.URL = url
		return fmt.Errorf("the branch is pushed, but its pull request still has the earlier description: %w; run this again", err)
	}
	pull.URL, pull.Prefilled = request.Address()
	if errors.Is(err, forge.ErrNoProgram) {
		return nil
	}
	return fmt.Errorf("the branch is pushed, but no pull request was opened: %w; run this again, or use the address", err)
}

func projectOf(ctx context.Context, repo *git.Repo, remote string, push bool) (forge.Project, bool) {
	reached, written, _ := repo.RemoteURLs(ctx, remote, push) // git has just reached it
	return forge.Locate(ctx, reached, written)
}
