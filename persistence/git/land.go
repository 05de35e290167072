package git

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
)

// planned is a commit that a merge is to make.
type planned struct{ tree, message string }

// UntriedError refuses a merge whose tree is none of MergeOptions.Certified. Nothing has moved.
type UntriedError struct {
	// Tree would land on Into, whose commit is Parent.
	Tree, Into, Parent string
}

func (UntriedError) Error() string { return "the gate has not run on the tree that would land" }

func (l *landing) refuseUntried(tree string) error {
	if l.Certified == nil || slices.Contains(l.Certified, tree) {
		return nil
	}
	return UntriedError{Tree: tree, Into: cmp.Or(l.Into, "HEAD"), Parent: l.into.sha}
}

// resultCommit writes the commits that lead from the target to a tree, and moves no ref.
func (l *landing) resultCommit(ctx context.Context, since revision, tree string) (revision, error) {
	if err := l.refuseUntried(tree); err != nil {
		return revision{}, err
	}
	if l.Method == "ff_only" || l.Method == "merge" && l.into.sha == "" {
		sha, err := l.signedTip(ctx, since)
		return revision{sha, l.tip.tree}, err
	}
	commits, err := l.plan(ctx, since, tree)
	if err != nil {
		return revision{}, err
	}
	for i := range commits {
		commits[i].message = l.withTrailer(cmp.Or(strings.TrimSpace(commits[i].message), "Merge "+l.Branch))
		if l.settings.RunHooks {
			if commits[i], err = l.runCommitHooks(ctx, commits[i], i == len(commits)-1); err != nil {
				return revision{}, err
			}
		}
	}
	result := revision{l.into.sha, commits[len(commits)-1].tree}
	if err := l.refuseUntried(result.tree); err != nil { // pre-commit may have changed it
		return revision{}, err
	}
	var merged string
	if l.Method == "merge" {
		if merged, err = l.signedTip(ctx, since); err != nil {
			return revision{}, err
		}
	}
	for _, commit := range commits {
		if result.sha, err = l.writeLanded(ctx, commit, result.sha, merged); err != nil {
			return revision{}, err
		}
	}
	return result, nil
}

// plan has, under "tasks", a commit for each step that changes the target, and otherwise one. The last has the final tree.
func (l *landing) plan(ctx context.Context, since revision, final string) (commits []planned, err error) {
	whole := planned{final, l.Message}
	if l.Method != "tasks" {
		return []planned{whole}, nil
	}
	if len(l.picked) > 0 && len(l.Steps) > 0 {
		return l.picked, nil
	}
	last := l.treeOf(l.into)
	for _, step := range l.Steps {
		found, err := resolve(ctx, l.git, step.Commit)
		if err != nil {
			return nil, err
		}
		if found[0].sha == "" || found[0].sha == since.sha {
			continue
		}
		if unlanded, err := l.inOrder(ctx, since.sha, found[0].sha, l.tip.sha); err != nil {
			return nil, err
		} else if !unlanded {
			continue
		}
		tree, err := l.combine(ctx, l.treeOf(since), l.treeOf(l.into), found[0].tree)
		switch {
		case errors.Is(err, ErrConflict):
			l.notes = append(l.notes, "One task's work conflicts with the branch on its own, so all of it landed as one commit.")
			return []planned{whole}, nil
		case err != nil:
			return nil, err
		case tree == final:
			return append(commits, planned{tree, step.Message}), nil
		case tree != last:
			commits, last = append(commits, planned{tree, step.Message}), tree
		}
	}
	return append(commits, whole), nil
}
