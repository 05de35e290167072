package git

import (
	"cmp"
	"context"
	"fmt"
)

// catchUp brings the chain up to a HEAD that has moved, and puts the run's work
// back into a checkout that has lost it.
func (b *beginning) catchUp(ctx context.Context) error {
	s := b.state
	s.Base, s.GivenBase = s.base(b.start.Base), b.start.Base
	s.WorkStart = cmp.Or(s.WorkStart, s.Base)
	if !b.branched {
		b.tip, s.Base, s.WorkStart = b.head, b.head.sha, b.head.sha
		return nil
	}
	if b.head.sha == s.Base {
		// With the user's index untouched, what differs from the tip is the dead execution's doing.
		if index, _, _ := lstat(b.repo.indexFile()); b.died && index == s.UserIndex {
			return nil
		}
		return b.putBack(ctx, b.tip.tree)
	}
	if b.head.sha == "" {
		return fmt.Errorf("the checkout is on a branch with no commits: switch back to the one that %s started from, then resume", b.start.Branch)
	}
	since, err := b.repo.unlanded(ctx, b.start.Branch, b.tip.sha, s.Base, "HEAD", b.head.sha)
	if err != nil {
		return err
	}
	tree, err := b.repo.combine(ctx, b.repo.treeOf(since), b.head.tree, b.tip.tree)
	if err != nil {
		return fmt.Errorf("HEAD has moved, and the run's work cannot be put on top of it: %w: nothing was changed; land it with `git merge %s` and resolve them, then resume", err, b.start.Branch)
	}
	if err := b.putBack(ctx, tree); err != nil {
		return err
	}
	switch {
	case tree == b.head.tree:
		b.note("HEAD holds the run's work so far, so the run goes on from %.12s.", b.head.sha)
		err = b.moveTo(ctx, b.head)
	case since.sha != b.head.sha:
		b.note("HEAD has moved, so the run's work now sits on top of %.12s.", b.head.sha)
		err = b.record(ctx, tree, "Bring in the commits made since the run started", b.tip.sha, b.head.sha)
	}
	if err != nil {
		return err
	}
	s.Base, s.WorkStart = b.head.sha, b.head.sha
	return s.save(b.start.PrivateDir)
}

// putBack writes the run's work, as tree has it, into a checkout that was reset.
// A checkout counts as reset when every file of HEAD's that the run changed is
// as HEAD has it. The run's new files prove nothing: a reset leaves them.
func (b *beginning) putBack(ctx context.Context, tree string) error {
	changes, err := b.repo.changes(ctx, b.head.tree, tree)
	if err != nil {
		return err
	}
	working, err := b.repo.workingVersions(ctx, changes)
	if err != nil {
		return err
	}
	var lost []change
	changedOld := false
	for _, c := range changes {
		if working[c.path] == c.from {
			lost = append(lost, c)
		} else if !c.from.absent() && !c.from.submodule() {
			return nil
		}
		changedOld = changedOld || !c.from.absent()
	}
	if len(lost) == 0 || !changedOld && len(lost) < len(changes) {
		return nil
	}
	plan, err := b.repo.planRewrite(ctx, lost, nil)
	if err != nil {
		return err
	}
	if err := b.repo.apply(ctx, plan); err != nil {
		return fmt.Errorf("put the run's work back in the checkout: %w", err)
	}
	b.note("The checkout no longer held the run's work, so it was put back from %s.", b.start.Branch)
	return nil
}
