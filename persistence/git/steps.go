package git

import (
	"context"
	"errors"
)

// landSteps writes a commit for each step but the one that reaches the final tree, which
// it leaves to the usual landing, with its message. It moves no ref.
func (l *landing) landSteps(ctx context.Context, since revision, final string) error {
	l.parent = l.into.sha
	if l.Method != "tasks" {
		return nil
	}
	parent, last := l.into.sha, l.treeOf(l.into)
	for _, step := range l.Steps {
		found, err := resolve(ctx, l.git, step.Commit)
		if err != nil {
			return err
		}
		if found[0].sha == "" || found[0].sha == since.sha {
			continue
		}
		if unlanded, err := l.inOrder(ctx, since.sha, found[0].sha, l.tip.sha); err != nil {
			return err
		} else if !unlanded {
			continue
		}
		tree, err := l.combine(ctx, l.treeOf(since), l.treeOf(l.into), found[0].tree)
		switch {
		case errors.Is(err, ErrConflict):
			l.notes = append(l.notes, "One task's work conflicts with the branch on its own, so all of it landed as one commit.")
			return nil
		case err != nil:
			return err
		case tree == final:
			l.parent, l.Message = parent, step.Message
			return nil
		case tree != last:
			if parent, err = l.writeCommit(ctx, tree, l.withTrailer(step.Message), parent); err != nil {
				return err
			}
			last = tree
		}
	}
	l.parent = parent
	return nil
}
