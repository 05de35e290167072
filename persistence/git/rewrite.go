package git

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// rewrite is a checked plan to bring some working files to other versions.
type rewrite struct {
	remove pathSet
	write  map[string]version
	// blocked are paths where it would destroy something that no commit holds.
	blocked []string
}

// unknown is the version of a path that git cannot read or store.
var unknown = version{mode: "unknown"}

// workingVersions reads the changes' paths from the working tree, and stores nothing.
func (r *Repo) workingVersions(ctx context.Context, changes []change) (map[string]version, error) {
	files := newDisk(r.at.Checkout)
	versions, expected := map[string]version{}, map[string]version{}
	for _, c := range changes {
		switch now, _, err := files.stat(c.path); {
		case err == nil && (now.absent() || now.directory()):
		case err != nil || !now.storable():
			versions[c.path] = unknown
		case c.to.absent():
			expected[c.path] = c.from
		default:
			expected[c.path] = c.to
		}
	}
	if len(expected) == 0 {
		return versions, nil
	}
	git, dir, err := r.scratchIndex()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	// Git goes by the entry that it replaces for line endings, and for modes that the disk cannot hold.
	if err := r.setVersions(ctx, git, expected); err != nil {
		return nil, err
	}
	if err := git.updateIndex(ctx, slices.Sorted(maps.Keys(expected)), "--add", "--remove", "--replace", "--info-only"); err != nil {
		return nil, err
	}
	entries, err := readIndex(ctx, git)
	for path, entry := range entries {
		versions[path] = entry.version
	}
	return versions, err
}

// planRewrite plans to apply the changes to the working files. A file may be
// replaced when it holds the change's old version, or one that kept has.
func (r *Repo) planRewrite(ctx context.Context, changes []change, kept history) (rewrite, error) {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return c.from.submodule() || c.to.submodule() })
	working, err := r.workingVersions(ctx, changes)
	if err != nil {
		return rewrite{}, err
	}
	plan := rewrite{remove: pathSet{}, write: map[string]version{}}
	for _, c := range changes {
		switch now := working[c.path]; {
		case now == c.to:
		case now != c.from && !kept.has(c.path, now):
			plan.blocked = append(plan.blocked, c.path)
		case c.to.absent():
			plan.remove[c.path] = true
		default:
			plan.write[c.path] = c.to
		}
	}
	files := newDisk(r.at.Checkout)
	for p := range plan.write {
		if obstacle := plan.inTheWay(files, p); obstacle != "" {
			plan.blocked = append(plan.blocked, obstacle)
		}
	}
	slices.Sort(plan.blocked)
	plan.blocked = slices.Compact(plan.blocked)
	return plan, nil
}

// inTheWay finds a file that git would delete unasked in order to write p: one
// where p needs a directory, or one in a directory that stands at p.
func (plan rewrite) inTheWay(files disk, p string) string {
	if above := files.obstacle(path.Dir(p)); above != "" && !plan.remove[above] {
		return above
	}
	found := ""
	if now, _, _ := files.stat(p); now.directory() {
		_ = filepath.WalkDir(filepath.Join(files.checkout, p), func(file string, entry fs.DirEntry, err error) error {
			if rel, _ := filepath.Rel(files.checkout, file); err != nil || !entry.IsDir() && !plan.remove[rel] {
				found = rel
				return fs.SkipAll
			}
			return nil
		})
	}
	return found
}

// apply carries out a plan, unless it is blocked.
func (r *Repo) apply(ctx context.Context, plan rewrite) error {
	if len(plan.blocked) > 0 {
		return blockedError(plan.blocked)
	}
	root, err := os.OpenRoot(r.at.Checkout)
	if err != nil {
		return err
	}
	defer root.Close()
	for p := range plan.remove {
		if err := root.Remove(p); err != nil {
			return err
		}
		for dir := path.Dir(p); dir != "." && root.Remove(dir) == nil; {
			dir = path.Dir(dir)
		}
	}
	if len(plan.write) == 0 {
		return nil
	}
	git, dir, err := r.scratchIndex()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := r.setVersions(ctx, git, plan.write); err != nil {
		return err
	}
	_, err = git.output(ctx, "checkout-index", "--all", "--force")
	return err
}

// rewriteTree takes the working files from one tree to another.
func (r *Repo) rewriteTree(ctx context.Context, from, to string) error {
	changes, err := r.changes(ctx, from, to)
	if err != nil {
		return err
	}
	plan, err := r.planRewrite(ctx, changes, nil)
	if err != nil {
		return err
	}
	return r.apply(ctx, plan)
}

// blockedError lists the paths that stopped a rewrite.
type blockedError []string

func (paths blockedError) Error() string {
	return fmt.Sprintf("uncommitted changes to %s would be lost, so nothing was changed: commit, stash or move them, then try again", named(paths))
}

// Restore puts the working files that the run changed after commit back as they
// were at it. The branch stays, so the next Snapshot shows the undo as a change.
// It refuses, with nothing changed, when one of them holds an uncommitted edit.
// The user's untracked files come back from their copies. Close the Chain first.
func (r *Repo) Restore(ctx context.Context, start Start, commit string) error {
	r, err := r.reopen(ctx)
	if err != nil {
		return err
	}
	s, err := loadState(start.PrivateDir)
	if err != nil {
		return err
	}
	found, err := resolve(ctx, r.git, heads+start.Branch, commit, s.base(start.Base))
	tip, target, base := found[0], found[1], found[2]
	if err != nil {
		return err
	}
	lost, err := r.lostSince(ctx, s, target.sha)
	if err != nil {
		return err
	}
	if tip.sha == "" {
		return r.bringBack(ctx, start, s, lost)
	}
	earlier, err := r.isAncestor(ctx, target.sha, tip.sha)
	if err != nil {
		return err
	}
	if !earlier || commit != "" && target.sha == "" {
		return fmt.Errorf("%q is not an earlier commit of %s: choose one from the run's log", commit, start.Branch)
	}
	tree, err := r.onBase(ctx, target, base)
	if err != nil {
		return fmt.Errorf("go back to %.12s: %w: choose a later commit", commit, err)
	}
	changes, err := r.changes(ctx, tip.tree, tree)
	if err != nil {
		return err
	}
	kept, err := r.history(ctx, base.sha, tip.sha)
	if err != nil {
		return err
	}
	// Where nothing holds a file as it was before the run, deleting it would be worse.
	changes = slices.DeleteFunc(changes, func(c change) bool { return c.to.absent() && s.Adopted[c.path] && !lost[c.path] })
	plan, err := r.planRewrite(ctx, changes, kept)
	if err == nil {
		err = r.apply(ctx, plan)
	}
	if err != nil {
		return err
	}
	return r.bringBack(ctx, start, s, lost)
}

// onBase is a commit's tree together with what the user has committed since, up to base.
func (r *Repo) onBase(ctx context.Context, commit, base revision) (string, error) {
	fork, err := r.forkPoint(ctx, commit.sha, base.sha)
	if err != nil {
		return "", err
	}
	return r.combine(ctx, r.treeOf(fork), r.treeOf(base), r.treeOf(commit))
}
