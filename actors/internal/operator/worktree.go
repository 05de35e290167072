package operator

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/troupe-agent/troupe/actors/internal/project"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
)

// origin is where a new worktree's work comes from. The zero value is the caller's HEAD.
type origin struct {
	base, tip, branch string
}

func originOf(view *messages.View, tip string) origin {
	return origin{base: cmp.Or(view.BaseSHA, tip), tip: tip, branch: view.BaseBranch}
}

// newWorktree moves the launch into a checkout of the session's own.
func (l *launch) newWorktree(ctx context.Context, session *messages.SessionStarted, from origin) error {
	h, kind := l.host.Origin(), l.host.Config.Git.Worktree.Kind
	if session.Parent != "" {
		kind = "clone"
	}
	if err := l.checkMounted(kind); err != nil {
		return err
	}
	repo, err := h.Repo(ctx)
	if err != nil {
		return err
	}
	if from.base == "" {
		head, err := repo.Head(ctx)
		if err != nil {
			return err
		}
		from.base, from.branch = head.Commit, head.Branch
	}
	session.Workspace, session.BaseBranch = l.host.WorktreeDir(session.SessionID), from.branch
	session.Worktree = &messages.Worktree{Kind: kind, Origin: h.Location.Checkout}
	if l.mode != messages.ModeRun {
		from.base, from.tip = cmp.Or(from.tip, from.base), ""
	}
	l.start.Base, l.start.Tip = from.base, from.base
	err = l.enter(ctx, repo, git.Worktree{Dir: session.Workspace, Linked: kind == "linked", Base: from.base, Branch: session.Branch, Tip: from.tip})
	if session.Workspace = l.host.Location.Checkout; err == nil && l.mode == messages.ModeRun {
		if session.Worktree.Setup = h.Config.Git.Worktree.SetupCommand; len(session.Worktree.Setup) == 0 {
			session.Worktree.Setup = project.SetupCommand(session.Workspace, h.Caller.Env)
		}
	}
	return err
}

// reenter moves the launch into a session's worktree, if it has one, making it again if it was pruned.
func (l *launch) reenter(ctx context.Context, view *messages.View) error {
	if view.Worktree == nil {
		return nil
	}
	repo, err := l.host.Origin().Repo(ctx)
	if err != nil {
		return err
	}
	_, found := repo.FindWorktree(ctx, view.Workspace)
	l.start.Remade = !found
	return l.enter(ctx, repo, git.Worktree{Dir: view.Workspace, Linked: view.Worktree.Kind == "linked", Base: view.BaseSHA, Branch: view.Branch, Tip: view.TipSHA})
}

func (l *launch) enter(ctx context.Context, repo *git.Repo, worktree git.Worktree) error {
	if err := repo.Exclude(filepath.Dir(worktree.Dir)); err != nil {
		return err
	}
	at, err := repo.AddWorktree(ctx, worktree)
	if err != nil {
		return err
	}
	l.host = l.host.In(at)
	l.repo, err = l.host.Repo(ctx)
	return err
}

// discard removes the worktree of a launch that was refused.
func (l *launch) discard(ctx context.Context, session *messages.SessionStarted) {
	view := messages.View{Worktree: session.Worktree, Workspace: session.Workspace, TipSHA: l.start.Tip}
	_, _ = l.host.RemoveWorktree(context.WithoutCancel(ctx), &view) // the refusal matters more
}

// checkMounted refuses a worktree that the dev container, if commands run in one, could not use.
func (l *launch) checkMounted(kind string) error {
	checkout := l.host.Origin().Location.Checkout
	for _, fact := range l.start.Environment {
		if fact.Label != "mounted at" {
			continue
		}
		if inside, err := filepath.Rel(checkout, l.host.WorktreeDir("x")); err != nil || !filepath.IsLocal(inside) {
			return messages.Refuse("container.worktree_base_dir is outside the project, where the container may not see it; name a directory inside")
		}
		if kind == "linked" && fact.Value != checkout {
			return messages.Refuse(`a linked worktree names its repository by the host's path, and the container has it at %s; set git.worktree.kind = "clone"`, fact.Value)
		}
	}
	return nil
}
