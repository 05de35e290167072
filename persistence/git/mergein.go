package git

import (
	"context"
	"fmt"
	"slices"
)

// mergeIn merges Start.Merge into the run's branch, and writes the result into the checkout.
// A conflict is committed with its markers, and named in Begun.Conflicts.
func (b *beginning) mergeIn(ctx context.Context) error {
	if b.start.Merge == "" {
		return nil
	}
	r, s := b.repo, b.state
	found, err := resolve(ctx, r.git, b.start.Merge)
	theirs := found[0]
	if err != nil || theirs.sha == "" {
		return fmt.Errorf("there is no branch %q to merge into the run's work", b.start.Merge)
	}
	ours := b.head
	if b.branched {
		ours = b.tip
	}
	if held, err := r.isAncestor(ctx, theirs.sha, ours.sha); err != nil || held {
		b.note("The run's work already has all of %s.", b.start.Merge)
		return err
	}
	out, err := r.git.output(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours.sha, theirs.sha)
	fields := records(out)
	switch {
	case exitedWith(err, 129):
		return fmt.Errorf("merging %s into the run's work needs git 2.38 or later", b.start.Merge)
	case err != nil && !exitedWith(err, 1) || len(fields) == 0:
		return err
	}
	if err := b.writeMerged(ctx, ours.tree, fields[0]); err != nil {
		return err
	}
	b.conflicts = slices.Compact(fields[1:])
	if err := b.record(ctx, fields[0], "Merge "+b.start.Merge, ours.sha, theirs.sha); err != nil {
		return err
	}
	b.note("Merged %s into the run's work.", b.start.Merge)
	s.Base, s.GivenBase, s.WorkStart = s.base(b.start.Base), b.start.Base, theirs.sha
	if held, err := r.isAncestor(ctx, b.head.sha, b.tip.sha); err != nil {
		return err
	} else if held {
		s.Base = b.head.sha
	}
	return s.save(b.start.PrivateDir)
}

// writeMerged makes the checkout hold a tree. Each of its files may now be as the run or as HEAD has it.
func (b *beginning) writeMerged(ctx context.Context, ours, merged string) error {
	fromOurs, err := b.repo.changes(ctx, ours, merged)
	if err != nil {
		return err
	}
	changes, err := b.repo.changes(ctx, b.head.tree, merged)
	if err != nil {
		return err
	}
	kept := history{}
	for _, c := range changes {
		kept[c.path] = []version{c.from, c.to}
	}
	for _, c := range fromOurs {
		if kept[c.path] == nil {
			changes = append(changes, c)
		}
		kept[c.path] = append(kept[c.path], c.from)
	}
	plan, err := b.repo.planRewrite(ctx, changes, kept)
	if err != nil {
		return err
	}
	return b.repo.apply(ctx, plan)
}
