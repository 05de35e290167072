package host

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/persistence/tree"
)

// In is the same caller at work in a worktree. It shares the launcher, and keeps the repository's identity.
func (h *Host) In(at git.Location) *Host {
	origin := h.Origin()
	moved := *h
	moved.tree = nil
	moved.origin, moved.Location, moved.Caller.Dir = origin, at, filepath.Join(at.Checkout, origin.Subdir())
	return &moved
}

// Origin is the caller in its own checkout.
func (h *Host) Origin() *Host { return cmp.Or(h.origin, h) }

// WorktreeDir is where a session's worktree goes. A dev container must mount it, so there it is in the project.
func (h *Host) WorktreeDir(id string) string {
	origin, base := h.Origin(), cmp.Or(h.Config.Git.Worktree.BaseDir, filepath.Join(h.Dirs.Data, "worktrees"))
	if h.Config.Sandbox.Isolation == "container" {
		base = cmp.Or(h.Config.Container.WorktreeBaseDir, ".troupe/worktrees")
	}
	if !filepath.IsAbs(base) {
		base = filepath.Join(origin.Location.Checkout, base)
	}
	base = realDir(base)
	if inside, err := filepath.Rel(origin.Location.Checkout, base); err == nil && filepath.IsLocal(inside) {
		return filepath.Join(base, id)
	}
	return filepath.Join(base, h.RepoID(), id)
}

// Publish brings a session's branch from its worktree to the user's repository. A worktree that is gone has nothing more.
func (h *Host) Publish(ctx context.Context, view *messages.View) error {
	if view.Worktree == nil || view.OwnTree != "" || view.Worktree.Kind == "linked" || view.Branch == "" || view.List != nil {
		return nil
	}
	repo, err := h.Origin().Repo(ctx)
	if err != nil {
		return err
	}
	if at, found := repo.FindWorktree(ctx, view.Workspace); found {
		return repo.Fetch(ctx, at, view.Branch, "refs/heads/"+view.Branch)
	}
	return nil
}

// RemoveWorktree deletes a session's worktree, unless it holds work that the repository lacks.
func (h *Host) RemoveWorktree(ctx context.Context, view *messages.View) (removed bool, err error) {
	repo, err := h.Origin().Repo(ctx)
	if err != nil || view.Worktree == nil {
		return false, err
	}
	if installed := h.InstalledBy(view); installed.Dir != "" {
		return false, tree.RemoveAll(installed.Dir)
	}
	if view.OwnTree != "" {
		own, there := h.TreeOf(view), tree.Exists(view.OwnTree)
		if err := own.Spare(ctx, repo, view.TipSHA); err != nil {
			return false, err
		}
		return there, own.Remove()
	}
	at, found := repo.FindWorktree(ctx, view.Workspace)
	if !found {
		return false, nil
	}
	err = repo.RemoveWorktree(ctx, at, view.TipSHA)
	return err == nil, err
}

// Inside is the checkout's path below the caller's own, which is all that a dev container mounts.
func (h *Host) Inside() string {
	inside, _ := filepath.Rel(h.Origin().Location.Checkout, h.Location.Checkout) // both are absolute
	return inside
}

// Visit is the same caller, and launcher, in a directory of another repository.
func (h *Host) Visit(at git.Location, subdir string) *Host {
	moved := *h
	moved.tree = nil
	if at.CommonDir != h.Origin().Location.CommonDir {
		moved.Caller.RepoID, moved.Caller.CheckoutID, moved.Caller.Pinned = "", "", ""
	}
	moved.origin, moved.Location, moved.Caller.Dir = nil, at, filepath.Join(at.Checkout, subdir)
	return &moved
}

// CheckWork refuses a run whose commits a repository no longer has on its branch. See git.Repo.CheckWork.
func CheckWork(ctx context.Context, repo *git.Repo, view *messages.View, remade bool) error {
	if view.Commits == 0 {
		return nil
	}
	err := repo.CheckWork(ctx, git.Work{Branch: view.Branch, Into: cmp.Or(view.MergedInto, view.BaseBranch), Base: view.BaseSHA, Tip: view.TipSHA}, remade)
	switch missing, is := errors.AsType[git.MissingError](err); {
	case is && view.IsMachine():
		return messages.Refuse("machine %s cannot be merged: %v, or begin anew with `troupe machine run %[1]s --fresh`", view.SessionID, missing)
	case is:
		return messages.Refuse("session %s cannot go on: %v, or start afresh with `troupe run --from %[1]s TASK`", view.SessionID, missing)
	}
	return err
}
