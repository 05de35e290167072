package routes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/troupe-agent/troupe/actors/internal/control"
	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/launch"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/persistence/tree"
	"github.com/troupe-agent/troupe/supervisor"
)

func pruneBranches(ctx context.Context, s *control.Sessions, h *host.Host, command *messages.PruneBranches) (lines []string, err error) {
	repo, err := h.Repo(ctx)
	if err != nil {
		return nil, err
	}
	views, err := s.Views(s.Ledger.Recent(h.RepoID(), 0))
	for _, view := range slices.Backward(views) {
		if view.Branch == "" && view.Worktree == nil {
			continue
		}
		said, err := pruneSession(ctx, s, h, repo, &view, command.Squashed)
		if err != nil {
			said = append(said, "kept: "+err.Error())
		}
		for _, line := range said {
			lines = append(lines, cmp.Or(view.Branch, view.SessionID)+": "+line)
		}
	}
	return lines, errors.Join(err, h.Pool().Drop(ctx, h.CheckoutKey()))
}

// pruneSession removes a worktree whose work has landed, or is a child's and on its branch, and then sees to the branch.
func pruneSession(ctx context.Context, s *control.Sessions, h *host.Host, repo *git.Repo, view *messages.View, squashed bool) (said []string, err error) {
	ctx, release := context.WithCancel(ctx)
	defer release()
	if err := s.Claim(ctx, view.Key(), view.Key()); err != nil {
		return nil, err
	}
	if view.Unmerged || view.Commits == 0 {
		if err := h.Publish(ctx, view); err != nil {
			return nil, err
		}
	}
	branch, err := repo.CompareBranch(ctx, view.Branch, view.BaseSHA, cmp.Or(view.MergedInto, view.BaseBranch))
	if err != nil {
		return nil, err
	}
	branch.Held = branch.Held || landedInList(s, view, branch)
	said = pruneLeftovers(ctx, s, h, repo, view)
	if branch.Tip == "" || branch.Held || view.ParentID != nil || view.Discarded {
		if removed, err := h.RemoveWorktree(ctx, view); err != nil {
			return said, fmt.Errorf("its worktree %s: %w", view.Workspace, err)
		} else if removed {
			said = append(said, "removed its worktree")
		}
	}
	if branch.Tip == "" {
		return said, nil
	}
	more, err := pruneBranch(ctx, s, repo, view, branch, squashed)
	return append(said, more...), err
}

// landedInList says that a child's work is a commit of its list, even if later tasks have changed the same lines.
func landedInList(s *control.Sessions, child *messages.View, branch git.BranchState) bool {
	if child.ParentID == nil || child.Unmerged || branch.Tip != child.TipSHA {
		return false
	}
	parent, err := s.Ledger.View(messages.SessionKey(*child.ParentID, child.RepoID))
	if err != nil || parent.List == nil {
		return false
	}
	return slices.ContainsFunc(parent.List.With(messages.ListLanded), func(task messages.ListTask) bool { return task.Child == child.SessionID })
}

func pruneBranch(ctx context.Context, s *control.Sessions, repo *git.Repo, view *messages.View, branch git.BranchState, squashed bool) (said []string, err error) {
	target := cmp.Or(branch.Target, "HEAD")
	if !branch.Held && view.Discarded {
		return []string{fmt.Sprintf("kept: discarded, and its commits are nowhere else; `git branch -D %s` deletes them", view.Branch)}, nil
	}
	if !branch.Held {
		return []string{fmt.Sprintf("kept: not merged into %s; `troupe sessions merge %s` lands it", target, view.SessionID)}, nil
	}
	if view.Unmerged {
		if err := s.Ledger.Note(ctx, view.Key(), messages.Merged{Into: target, SHA: branch.TargetTip, Method: "by_hand"}); err != nil {
			return nil, err
		}
		said = append(said, fmt.Sprintf("%s already has its content; recorded as merged into %[1]s", target))
	}
	if !branch.Reachable && !squashed {
		return append(said, "kept: its content is merged but not its commits; --delete-squashed deletes it"), nil
	}
	if err := repo.DeleteBranch(ctx, view.Branch, branch.Tip); err != nil {
		return said, err
	}
	return append(said, fmt.Sprintf("deleted; `git branch %s %.12s` brings it back", view.Branch, branch.Tip)), nil
}

// pruneLeftovers frees the tree of a plain run that died, and names what exists only outside the repository.
func pruneLeftovers(ctx context.Context, s *control.Sessions, h *host.Host, repo *git.Repo, view *messages.View) (said []string) {
	if err := launch.ReleaseTree(ctx, s, h, repo, view.Key()); err != nil {
		said = append(said, "kept: "+err.Error())
	}
	return append(said, keptFiles(h, view)...)
}

func keptFiles(h *host.Host, view *messages.View) []string {
	if paths := tree.KeptFiles(h.KeptDir(view), view.Checkout()); len(paths) > 0 {
		return []string{fmt.Sprintf("kept: %s has the only copy of a version of %s; delete it if you do not want that", h.KeptDir(view), git.Named(paths))}
	}
	return nil
}

func remove(ctx context.Context, s *control.Sessions, from supervisor.Incoming, command *messages.Remove) (lines []string, err error) {
	keys := slices.DeleteFunc(command.Keys, func(key string) bool { return !slices.Contains(s.Ledger.Keys(key), key) })
	if err := witness(ctx, s, keys); err != nil {
		return nil, err
	}
	views, _ := s.Views(keys) // a session that cannot be read can still be removed
	for _, view := range views {
		if command.Caller == nil || view.Live || !view.Traits().Commits {
			continue
		}
		h, err := host.New(*command.Caller, from.Peer)
		if err != nil {
			return nil, err
		}
		if view.RepoID != h.RepoID() { // another repository is at its path, so its tree is left as it is
			continue
		}
		said, err := removeFiles(ctx, s, h, &view)
		if err != nil {
			return nil, err
		}
		lines = append(lines, said...)
	}
	_, err = supervisor.Ask(ctx, s.Ledger.Writer, &mail.Exclusive{Do: func() error { return s.Ledger.Remove(s.Ledger.StateDir, keys) }})
	return lines, err
}

// removeFiles deletes a session's tree, and moves out of harm's way whatever exists nowhere else.
func removeFiles(ctx context.Context, s *control.Sessions, h *host.Host, view *messages.View) (said []string, err error) {
	if err := tree.KeepOriginals(h.Chain(view), h.KeptDir(view), !view.Discarded); err != nil {
		return nil, err
	}
	repo, err := h.Repo(ctx)
	if err == nil && view.Worktree != nil {
		if err = h.Publish(ctx, view); err == nil {
			_, err = h.RemoveWorktree(ctx, view)
		}
	}
	if err != nil && view.Worktree != nil {
		said = append(said, fmt.Sprintf("kept: its worktree %s: %v", view.Workspace, err))
	}
	if dir := h.Pool().Owned(view.Key()); dir != "" {
		if err == nil {
			err = h.TreeOf(view).Spare(ctx, repo, view.TipSHA)
		}
		if err != nil {
			return append(said, fmt.Sprintf("kept: its tree %s: %v", dir, err)), nil
		}
		err = h.Pool().Release(ctx, view.Key())
		return append(said, keptFiles(h, view)...), err
	}
	return append(said, keptFiles(h, view)...), nil
}
