package git

import (
	"cmp"
	"context"
	"fmt"
)

// mergeIn merges Start.Merge into the run's branch.
// A conflict is committed with its markers, and named in Begun.Conflicts.
func (b *beginning) mergeIn(ctx context.Context) error {
	if b.start.Merge == "" {
		return nil
	}
	r, s := b.repo, b.state
	found, err := resolve(ctx, r.git, b.start.Merge)
	if err != nil {
		return err
	}
	theirs := found[0]
	if theirs.sha == "" {
		return fmt.Errorf("there is no branch %q to merge into the run's work", b.start.Merge)
	}
	ours := b.tip
	if held, err := r.isAncestor(ctx, theirs.sha, ours.sha); err != nil || held {
		b.note("The run's work already has all of %s.", b.start.Merge)
		return err
	}
	tree, conflicts, err := r.mergeTrees(ctx, ours.sha, theirs.sha)
	if err != nil {
		return err
	}
	if err := b.writeMerged(ctx, tree); err != nil {
		return err
	}
	b.conflicts = conflicts
	if err := b.commit(ctx, tree, "Merge "+b.start.Merge, ours.sha, theirs.sha); err != nil {
		return err
	}
	b.note("Merged %s into the run's work.", b.start.Merge)
	s.Origin, s.WorkStart = cmp.Or(s.Origin, s.WorkStart), theirs.sha
	if held, err := r.isAncestor(ctx, b.head.sha, b.tip.sha); err != nil {
		return err
	} else if held {
		s.Base = b.head.sha
	}
	return s.save(b.start.PrivateDir)
}

// writeMerged notes that a worktree is to be given a merge. A run in place is given it
// now, and refused it where an edit of the user's is in the way.
func (b *beginning) writeMerged(ctx context.Context, merged string) error {
	if b.start.apart() && b.state.Filled {
		b.record.InTree = cmp.Or(b.record.InTree, b.tip.tree)
		return b.record.save(b.start.PrivateDir)
	}
	if b.start.Tree != "" {
		return nil
	}
	if err := b.aimAtTree(ctx, merged); err != nil {
		return err
	}
	if _, err := b.delivery().putBack(ctx, b.head.tree, merged); err != nil {
		return err
	}
	return b.delivery().writeWhole(ctx)
}
