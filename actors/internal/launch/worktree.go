package launch

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/project"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/persistence/tree"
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
	if !l.host.Profile.Commits {
		from.base, from.tip = cmp.Or(from.tip, from.base), ""
	}
	l.start.Base, l.start.Tip = from.base, from.base
	if l.host.GetsOwnTree(l.start.Isolation, true) {
		err = l.newOwnWorktree(ctx, repo, session, cmp.Or(from.tip, from.base))
	} else {
		err = l.enter(ctx, repo, git.Worktree{Dir: session.Workspace, Linked: kind == "linked", Base: from.base, Branch: session.Branch, Tip: from.tip})
	}
	session.Workspace = l.host.Location.Checkout
	if err == nil && l.host.Profile.Commits {
		session.Worktree.Setup = l.setupCommand()
	}
	return err
}

// setupCommand is the config's, or else that of the checkout which the launch is in.
func (l *launch) setupCommand() []string {
	if configured := l.host.Config.Git.Worktree.SetupCommand; len(configured) > 0 {
		return configured
	}
	return project.SetupCommand(l.host.Location.Checkout, l.host.Caller.Env)
}

// newOwnWorktree makes the tree at once, as the session's gate and instructions are read from it.
func (l *launch) newOwnWorktree(ctx context.Context, repo *git.Repo, session *messages.SessionStarted, tip string) error {
	if l.start.Base == "" {
		return git.ErrNoCommit
	}
	_, occupied := os.Lstat(session.Workspace)
	_, ours := os.Lstat(git.TreeHome(session.Workspace))
	if occupied == nil && (ours != nil || tree.Exists(session.Workspace) && !l.host.Chain(new(l.viewOf(session))).Filled()) {
		return messages.Refuse("%q exists and is not this session's worktree; move it away, or choose another session id", session.Workspace)
	}
	if err := repo.Exclude(filepath.Dir(session.Workspace)); err != nil {
		return err
	}
	l.start.OwnTree, l.start.Tip, l.repo = session.Workspace, tip, repo
	if l.host.Profile.Commits {
		if err := l.begin(ctx, l.viewOf(session), "", ""); err != nil {
			return err
		}
	} else {
		l.host = l.host.InTree(l.host.TreeOf(new(l.viewOf(session))))
	}
	return l.makeWorktree(ctx)
}

func (l *launch) makeWorktree(ctx context.Context) error {
	fresh := !tree.Exists(l.start.OwnTree)
	if err := l.host.MakeTree(ctx); err != nil {
		return err
	}
	if fresh || l.mends != "" {
		l.takeInstalled(ctx)
	}
	return nil
}

// rejoinFiles moves the launch to where a live session works.
func (l *launch) rejoinFiles(ctx context.Context, view *messages.View) error {
	if view.List != nil {
		return nil
	}
	if view.OwnTree != "" {
		l.host = l.host.InTree(l.host.TreeOf(view))
		return nil
	}
	l.start.Isolation = ""
	return l.reenter(ctx, view)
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
	own, found := tree.Exists(view.Workspace), false
	if !own {
		_, found = repo.FindWorktree(ctx, view.Workspace)
	}
	l.start.Remade = !own && !found
	if own || !found && l.host.GetsOwnTree(l.start.Isolation, true) {
		if l.start.Isolation == host.InContainer {
			return messages.Refuse("session %s has a tree that a dev container cannot use; resume it in the sandbox, or start from it with `troupe fork %[1]s`", view.SessionID)
		}
		l.start.OwnTree, l.repo = view.Workspace, repo
		return nil
	}
	if view.OwnTree != "" {
		if err := l.host.TreeOf(view).Remove(); err != nil { // only what troupe knew of it is left
			return err
		}
	}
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

// discard removes the tree of a launch that was refused.
func (l *launch) discard(ctx context.Context, session *messages.SessionStarted) {
	ctx, view := context.WithoutCancel(ctx), l.viewOf(session)
	// The refusal matters more than any failure here.
	if session.Worktree == nil && view.OwnTree != "" {
		_ = l.host.Pool().Release(ctx, view.Key())
	}
	if _, err := l.host.RemoveWorktree(ctx, &view); err == nil && session.Worktree != nil && view.OwnTree != "" && l.repo != nil {
		_ = os.RemoveAll(l.host.Chain(&view).PrivateDir)
		_ = l.repo.DeleteBranch(ctx, view.Branch, view.TipSHA)
	}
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
