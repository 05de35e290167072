package git

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
)

// updateCheckout brings the working files and the user's index from the target's
// old commit to tree. It is the only place where that index is written.
func (l *landing) updateCheckout(ctx context.Context, tree string) error {
	index, err := readIndex(ctx, l.git)
	if err != nil {
		return err
	}
	changes, err := l.changes(ctx, l.treeOf(l.into), tree)
	if err != nil {
		return err
	}
	kept, err := l.history(ctx, l.Base, l.tip.sha)
	if err != nil {
		return err
	}
	updates, blocked := indexUpdates(index, changes, kept)
	if err := l.unstageSuperseded(ctx, updates, index, kept); err != nil {
		return err
	}
	files := newDisk(l.at.Checkout)
	plan, err := l.planRewrite(ctx, slices.DeleteFunc(changes, func(c change) bool {
		entry, tracked := index[c.path]
		if now, _, _ := files.stat(c.path); entry.skipWorktree && now.absent() {
			return true
		}
		return c.to.absent() && !tracked // After `git rm --cached`, the file is the user's.
	}), kept)
	if err != nil {
		return err
	}
	if plan.blocked, err = l.spareEdited(ctx, plan.blocked, tree); err != nil {
		return err
	}
	plan.blocked = slices.Compact(slices.Sorted(slices.Values(append(plan.blocked, blocked...))))
	if _, err := os.Lstat(l.indexFile() + ".lock"); err == nil {
		return fmt.Errorf("another git process holds %q, so nothing was changed: wait for it, or delete the file if none is running", l.indexFile()+".lock")
	}
	if err := l.apply(ctx, plan); err != nil {
		return err
	}
	return l.writeIndex(ctx, updates, index)
}

// spareEdited clears the blocked files, provided that each already has what tree brings, beside
// edits of the user's to other lines. Such files need no writing.
func (l *landing) spareEdited(ctx context.Context, blocked []string, tree string) ([]string, error) {
	files, old := newDisk(l.at.Checkout), l.treeOf(l.into)
	if len(blocked) == 0 || slices.ContainsFunc(blocked, func(p string) bool {
		now, _, _ := files.stat(p)
		return !now.regular()
	}) {
		return blocked, nil
	}
	changes, err := l.changes(ctx, old, tree)
	if err != nil {
		return nil, err
	}
	changes = slices.DeleteFunc(changes, func(c change) bool { return c.to.absent() || !slices.Contains(blocked, c.path) })
	if len(changes) < len(blocked) {
		return blocked, nil
	}
	working, err := l.withWorkingFiles(ctx, tree, changes)
	if err != nil {
		return nil, err
	}
	both, err := l.combine(ctx, old, working, tree)
	if errors.Is(err, ErrConflict) || err == nil && both != working {
		return blocked, nil
	}
	return nil, err
}

// indexUpdates lists the entries to replace, and the staged work that this would lose.
func indexUpdates(index map[string]indexEntry, changes []change, kept history) (updates map[string]version, blocked []string) {
	updates = map[string]version{}
	files, directories := pathSet{}, pathSet{}
	for _, c := range changes {
		updates[c.path] = c.to
		if staged := index[c.path].version; staged != c.from && staged != c.to && !staged.empty() && !kept.has(c.path, staged) {
			blocked = append(blocked, c.path)
		}
		if !c.to.absent() {
			files[c.path] = true
			for dir := path.Dir(c.path); dir != "."; dir = path.Dir(dir) {
				directories[dir] = true
			}
		}
	}
	for p, entry := range index {
		if _, updated := updates[p]; !updated && (directories[p] || files.covers(p)) && !kept.has(p, entry.version) {
			blocked = append(blocked, p)
		}
	}
	return updates, blocked
}

// unstageSuperseded adds to updates the staged work that the run included and
// then took back, which would otherwise linger in the index alone.
func (l *landing) unstageSuperseded(ctx context.Context, updates map[string]version, index map[string]indexEntry, kept history) error {
	out, err := l.git.output(ctx, "diff-index", "--cached", "-z", "--raw", "--no-renames", l.treeOf(l.into), "--")
	if err != nil {
		return err
	}
	staged := slices.DeleteFunc(parseChanges(out), func(c change) bool {
		_, updated := updates[c.path]
		included := kept.has(c.path, c.to) || len(kept[c.path]) > 0 && index[c.path].empty()
		return updated || !included
	})
	working, err := l.workingVersions(ctx, staged)
	for _, c := range staged {
		if working[c.path] == c.from {
			updates[c.path] = c.from
		}
	}
	return err
}

// writeIndex replaces entries of the user's index, and keeps their flags.
func (l *landing) writeIndex(ctx context.Context, updates map[string]version, old map[string]indexEntry) error {
	var assumed, skipped []string
	for _, p := range slices.Sorted(maps.Keys(updates)) {
		if old[p].assumeUnchanged && !updates[p].absent() {
			assumed = append(assumed, p)
		}
		if old[p].skipWorktree && !updates[p].absent() {
			skipped = append(skipped, p)
		}
	}
	if err := l.setVersions(ctx, l.git, updates); err != nil {
		return err
	}
	return errors.Join(refresh(ctx, l.git),
		l.git.updateIndex(ctx, assumed, "--assume-unchanged"), l.git.updateIndex(ctx, skipped, "--skip-worktree"))
}
