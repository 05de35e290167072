package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/persistence/tree"
	"github.com/troupe-agent/troupe/supervisor"
)

// Push is the making of one pull request's commits and words.
type Push struct {
	*messages.PreparePush
	Host    *host.Host
	View    *messages.View
	History messages.PushHistory
	Receipt *messages.Receipt
	// PrivateDirs are the run's, and those of the runs that it grew from.
	PrivateDirs []string
	// Docker and Progress are those of a Merge. Record journals an event, and folds it into Receipt.
	Docker   *supervisor.Ref
	Progress func(text string, step bool)
	Record   func(messages.Body) error

	// without are the user's untracked files, which the run had and a clone will not.
	without []string
	// withheld are the filtered files that the run wrote, and its commits lack.
	withheld []string
}

// Prepare moves no ref, and is safe to repeat. wanted ends a trial.
func (p Push) Prepare(ctx, wanted context.Context) (prepared messages.PreparedPush, err error) {
	h, view := p.Host, p.View
	if err := h.CheckOwns(view); err != nil {
		return prepared, err
	}
	if err := h.Publish(ctx, view); err != nil {
		return prepared, err
	}
	repo, err := h.Origin().Repo(ctx)
	if err == nil && view.MergedInto == "" {
		err = host.CheckWork(ctx, repo, view, false)
	}
	if err != nil {
		return prepared, err
	}
	plan, err := repo.PlanPush(ctx, p.options())
	if err == nil {
		err = p.refusePrivate(ctx, plan)
	}
	if err != nil {
		return prepared, fmt.Errorf("session %s was not pushed: %w", view.SessionID, err)
	}
	lacking, err := repo.Lacking(ctx, h.Chain(view), view.Tree)
	if err != nil {
		return prepared, err
	}
	p.without = slices.DeleteFunc(lacking, tree.InFolder)
	if err := p.try(wanted, plan); err != nil {
		return prepared, err
	}
	prepared = messages.PreparedPush{Commits: plan.Commits(), LFS: plan.LFS, Notes: append([]string{}, plan.Notes...)}
	if prepared.ChangedHooks, err = plan.ChangedHooks(ctx); err != nil {
		return prepared, err
	}
	if p.withheld, err = plan.Withheld(ctx, p.History.LeftOut); err != nil {
		return prepared, err
	}
	if len(p.withheld) > 0 {
		prepared.Notes = append(prepared.Notes, "the commits lack what the run wrote to "+git.Named(p.withheld)+
			", as a run commits filtered (LFS) files only under git.run_repo_drivers; add those to the branch yourself")
	}
	prepared.RunsHooks = h.Config.Git.RunRepoHooks && len(prepared.ChangedHooks) == 0 && !p.History.ReachedGit
	if prepared.SHA, err = plan.Write(ctx); err != nil {
		return prepared, err
	}
	prepared.Passed = view.Status == "passed" && p.greenOn(plan.Tree)
	prepared.Title, prepared.Body = p.title(), p.body(plan.Tree, prepared.SHA)
	if !prepared.Passed {
		prepared.Notes = append(prepared.Notes, "the pull request says so: "+p.verdict(plan.Tree))
	}
	if plan.Record.SHA = prepared.SHA; !slices.Contains(p.History.Pushes, plan.Record) {
		err = p.Record(plan.Record)
	}
	return prepared, err
}

func (p Push) options() git.PushOptions {
	view := p.View
	options := git.PushOptions{
		Work: git.Work{
			Branch: view.Branch, Base: view.BaseSHA, WorkStart: view.FromSHA, Tip: view.TipSHA, InPlace: view.OwnTree == "" && view.Worktree == nil,
		},
		Target: p.Target, Steps: p.steps(), Message: p.public(wholeMessage(view)),
		History: p.History, PrivateDirs: p.PrivateDirs, IncludeMine: p.IncludeMine, DistrustConfig: p.History.ReachedGit,
	}
	for i, step := range options.Steps {
		options.Steps[i].Message = p.public(step.Message)
	}
	return options
}

// steps has one for each task.
func (p Push) steps() (steps []git.Step) {
	if p.View.List == nil {
		return gitSteps(p.View)
	}
	for _, task := range p.View.List.With(messages.ListLanded) {
		if task.Commit != "" {
			text, _, _ := strings.Cut(cmp.Or(task.CommitMessage, task.Title), "\nTroupe-Session: ")
			steps = append(steps, git.Step{Commit: task.Commit, Message: SignedOff(p.View, text)})
		}
	}
	return steps
}

func (p Push) refusePrivate(ctx context.Context, plan *git.PushPlan) error {
	_, keys := p.Host.Secrets()
	found, err := plan.FindPrivate(ctx, slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return p.Host.Redact(key) == key }))
	switch {
	case err != nil:
		return err
	case len(found.Keys) > 0:
		return fmt.Errorf("a commit would publish one of your providers' keys, in %s: merge the run here, take the key out, and push by hand", git.Named(found.Keys))
	case len(found.Secrets) > 0:
		return fmt.Errorf("a commit would publish %s, which may hold a secret: if it is none, list it in sandbox.share_paths; otherwise take it out, and push by hand", git.Named(found.Secrets))
	case len(found.Mine) > 0:
		return fmt.Errorf("it changed your untracked %s, all of which would be published: pass --include-mine if that is what you want", git.Named(found.Mine))
	}
	return nil
}

// greenOn says that the gate's last word on a tree is green, with no untracked file of the user's beside it.
func (p Push) greenOn(pushed string) bool {
	if pushed == p.View.Tree && len(p.without) == 0 {
		return p.View.Gate == messages.GateGreen
	}
	for _, trial := range slices.Backward(p.Receipt.Trials) {
		if trial.Tree == pushed && trial.Trial.Of == messages.TrialMerge && (len(p.without) == 0 || len(trial.Trial.Files) > 0) {
			return trial.Word == messages.GateGreen && !trial.NoTests && p.View.PinnedGate != nil && slices.Equal(trial.Command, p.View.PinnedGate.Command)
		}
	}
	return false
}

// try runs the gate of a green run on the tree that would be pushed, if it has not seen that.
func (p Push) try(ctx context.Context, plan *git.PushPlan) error {
	if p.NoVerify || p.View.Gate != messages.GateGreen || p.greenOn(plan.Tree) {
		return nil
	}
	trial := Merge{
		Merge: &messages.Merge{RunConfig: p.RunConfig}, Host: p.Host, View: p.View, Docker: p.Docker, Progress: p.Progress, without: p.without,
		Record: func(body messages.Body) { _ = p.Record(body) }, // without its record, the body claims nothing of it
	}
	err := trial.try(ctx, git.UntriedError{Tree: plan.Tree, Into: p.Target.Remote + "/" + p.Target.Branch, Parent: plan.Parent})
	if problem, is := errors.AsType[*messages.Problem](err); is && problem.Code == messages.CodeMergeRed {
		problem.Text = "the gate fails on the commits as they would be pushed, so nothing was; --no-verify pushes them all the same"
		if len(p.without) > 0 {
			problem.Text += ", without your untracked " + messages.SomeOf(p.without)
		}
		if plan.Tree == plan.Record.Tree && plan.Tree != p.View.Tree && !p.IncludeMine {
			problem.Text += ", and --include-mine adds the work of yours that the run passed with"
		}
	}
	return err
}
