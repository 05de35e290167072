package git

import (
	"context"
	"maps"
	"slices"
)

// Lag is how far a conversation's tree has fallen behind the checkout, in ways that only a new execution makes up for.
type Lag int

const (
	// Current lacks nothing but what TakeUserEdits gives it.
	Current Lag = iota
	// Dated lacks commits, build output or large data.
	Dated
	// Misleading has other dependencies than the user has, or work that the user has taken out.
	Misleading
)

// Lag says what the user has done with git since the execution began, and lists what the checkout has outside git.
func (c *Chain) Lag(ctx context.Context) (Lag, *Loose, error) {
	if !c.start.delivers() || c.Busy(ctx) != nil {
		return Current, nil, nil //nolint:nilerr // the checkout has files that are not meant for this run
	}
	found, err := resolve(ctx, c.origin.git, "HEAD", c.state.Base)
	if err != nil {
		return Current, nil, err
	}
	reverted, err := c.delivery().reverted(ctx, c.origin.treeOf(found[1]), c.record.Shown)
	if err != nil || len(reverted) > 0 {
		return Misleading, nil, err
	}
	listed, err := c.origin.list(ctx)
	loose := &Loose{Ignored: listed.Ignored, Untracked: listed.Untracked, Nested: listed.Nested}
	if found[0].sha != found[1].sha {
		return Dated, loose, err
	}
	return Current, loose, err
}

// PartlyReverted names the files out of which the user has taken a run's edits, while leaving others.
// With all of them out, as after `git stash`, the user has only tidied the checkout.
func (r *Repo) PartlyReverted(ctx context.Context, start Start) ([]string, error) {
	if !start.delivers() || start.Discarded {
		return nil, nil
	}
	d, s, err := r.openDelivery(ctx, start)
	defer d.contents.close()
	if err != nil || r.refuseBusy(ctx, s.Head) != nil {
		return nil, nil // the checkout does not show this run, so it says nothing of it
	}
	found, err := resolve(ctx, r.git, s.base(start.Base))
	if err != nil {
		return nil, err
	}
	base := r.treeOf(found[0])
	changes, err := r.changes(ctx, base, d.Shown)
	if err != nil {
		return nil, err
	}
	reverted, err := d.reverted(ctx, base, d.Shown)
	if err != nil || len(reverted) == len(changes) {
		return nil, err
	}
	return slices.Sorted(maps.Keys(reverted)), nil
}

// reverted finds the files that were given their changes between two trees, and have none of them now. It has their versions from before.
func (d delivery) reverted(ctx context.Context, base, tree string) (map[string]version, error) {
	changes, err := d.contents.changes(ctx, base, tree)
	if err != nil {
		return nil, err
	}
	if err := d.contents.expect(ctx, pathsOf(changes)); err != nil {
		return nil, err
	}
	before := map[string]version{}
	for _, c := range changes {
		_, late := d.Behind[c.path]
		// After `git rm --cached`, or where the run's work ignores it, a file that the branch has lost is rightly still there.
		if !late && !c.from.submodule() && !c.to.submodule() && d.lacks(ctx, c) && (!c.to.absent() || d.isIndexed(ctx, c.path)) {
			before[c.path] = c.from
		}
	}
	return before, nil
}

func (d delivery) isIndexed(ctx context.Context, p string) bool {
	index, err := readIndex(ctx, d.repo.git)
	return err == nil && !index[p].absent()
}

// followsUser says that the checkout has shown the work all along, so that what the user has made of it there stands.
func (b *beginning) followsUser() bool {
	return b.start.Converses && b.branched && !b.start.Worktree && b.start.Merge == "" && b.state.Head != (headMark{})
}

// dropDiscarded has a conversation go on from HEAD.
func (b *beginning) dropDiscarded(ctx context.Context) error {
	if !b.start.Converses || !b.start.Discarded || !b.branched || b.start.Worktree || b.head.sha == "" {
		return nil
	}
	if b.tip.sha != b.head.sha {
		b.note("The conversation goes on without the work that you discarded, which is commit %.12s.", b.tip.sha)
	}
	*b.record = record{Shown: b.head.tree, Behind: map[string]lag{}, Theirs: map[string][]original{}}
	b.state.Base, b.state.WorkStart, b.state.Origin = b.head.sha, b.head.sha, b.head.sha
	return b.moveTo(ctx, b.head)
}

// underUsersCommits is the work on top of a HEAD that may hold some of its turns. Where both changed the same lines, the user's stay.
func (b *beginning) underUsersCommits(ctx context.Context, since revision) (string, error) {
	base, err := b.repo.withCommittedTurns(ctx, since, b.tip, b.head.tree, b.head.tree)
	if err != nil {
		return "", err
	}
	return b.repo.layOver(ctx, b.tip.tree, base, b.head.tree)
}

// advance makes a change to the branch that comes from the checkout, which is therefore not to be given it.
func (b *beginning) advance(ctx context.Context, change func(context.Context) error) error {
	d := b.delivery()
	if err := d.aimAt(ctx, b.tip.tree); err != nil {
		return err
	}
	late := setOf(d.late())
	if err := change(ctx); err != nil {
		return err
	}
	if err := d.aimAt(ctx, b.tip.tree); err != nil {
		return err
	}
	maps.DeleteFunc(d.Behind, func(p string, _ lag) bool { return !late[p] })
	return d.save(b.start.PrivateDir)
}

// followCheckout is catchUp, which for a conversation also drops the work that the user has taken out of the checkout.
func (b *beginning) followCheckout(ctx context.Context) error {
	if !b.followsUser() {
		return b.catchUp(ctx)
	}
	if err := b.advance(ctx, b.catchUp); err != nil {
		return err
	}
	return b.advance(ctx, b.dropReverted)
}

func (b *beginning) dropReverted(ctx context.Context) error {
	before, err := b.delivery().reverted(ctx, b.head.tree, b.tip.tree)
	if err != nil || len(before) == 0 {
		return err
	}
	tree, err := b.repo.treeWith(ctx, b.tip.tree, before)
	if err != nil {
		return err
	}
	b.reverted = slices.Sorted(maps.Keys(before))
	b.note("You have taken out the edits to %s, so the conversation goes on without them. Commit %.12s has them.", named(b.reverted), b.tip.sha)
	if err := b.commit(ctx, tree, "Take out what was reverted in the checkout", b.tip.sha); err != nil {
		return err
	}
	b.record.ByHand = append(b.record.ByHand, b.tip.sha)
	return nil
}
