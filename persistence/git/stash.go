package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const stashMessage = "troupe: your changes, set aside for "

// stash saves the working tree as a stash entry on top of the tip, and takes the
// working files back to the tip. It builds the entry's commits by itself,
// because `git stash create` writes the user's index and knows only HEAD.
func (b *beginning) stash(ctx context.Context, tree string) error {
	r, s := b.repo, b.state
	staged := map[string]version{}
	for _, c := range b.staged {
		if b.tip.sha == b.head.sha && !b.hidden.covers(c.path) {
			staged[c.path] = c.to
		}
	}
	indexTree, err := r.treeWith(ctx, b.tip.tree, staged)
	if err != nil {
		return err
	}
	message := stashMessage + b.start.Branch
	index, err := r.writeCommit(ctx, indexTree, "index of "+message, b.tip.sha)
	if err != nil {
		return err
	}
	if s.Stash, err = r.writeCommit(ctx, tree, message, b.tip.sha, index); err != nil {
		return err
	}
	s.Phase = shelving
	if err := s.save(b.start.PrivateDir); err != nil {
		return err
	}
	release, err := r.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	if _, err := r.git.output(ctx, "stash", "store", "-m", message, s.Stash); err != nil {
		return err
	}
	if err := r.rewriteTree(ctx, tree, b.tip.tree); err != nil {
		return fmt.Errorf("set your changes aside (stash %.12s has them): %w", s.Stash, err)
	}
	b.note("Your uncommitted changes are stashed (%.12s), and come back when the run ends.", s.Stash)
	_, err = b.git.output(ctx, "read-tree", "--reset", "-i", b.tip.tree)
	return err
}

// Finish ends an execution: it puts stashed changes back, and empties PrivateDir
// of all but a small record. Close the Chain first.
func (r *Repo) Finish(ctx context.Context, start Start) (notes []string, err error) {
	s, err := loadState(start.PrivateDir)
	if err != nil {
		return nil, err
	}
	if s.Stash != "" {
		s.Phase = shelving
		if err := s.save(start.PrivateDir); err != nil {
			return nil, err
		}
		note, err := r.unstash(ctx, start, s.Stash)
		if err != nil {
			return nil, fmt.Errorf("put your stashed changes back (`git stash apply %.12s` does it by hand): %w", s.Stash, err)
		}
		notes = append(notes, note)
	}
	if s.Phase != finished {
		r.dropSpareBackups(ctx, start.Branch, s)
		if err := s.remains().save(start.PrivateDir); err != nil {
			return notes, err
		}
	}
	for _, name := range []string{"index", "index.lock", "excludes", "attributes", "commit"} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(start.PrivateDir, name)))
	}
	return notes, err
}

// unstash merges a stash entry into the working files, and drops it if that went well.
func (r *Repo) unstash(ctx context.Context, start Start, stash string) (note string, err error) {
	if r, err = r.reopen(ctx); err != nil {
		return "", err
	}
	found, err := resolve(ctx, r.git, stash, stash+"^", heads+start.Branch)
	if err != nil {
		return "", err
	}
	saved, base, tip := found[0], found[1], found[2]
	if saved.sha == "" {
		return fmt.Sprintf("The stash entry %.12s is gone, so there was nothing to put back.", stash), nil
	}
	if tip.sha == "" {
		tip = base
	}
	working, err := r.workingTree(ctx, tip.tree, base.tree, saved.tree)
	if err != nil {
		return "", err
	}
	merged, err := r.combine(ctx, base.tree, working, saved.tree)
	if err == nil {
		err = r.rewriteTree(ctx, working, merged)
	}
	var blocked blockedError
	if errors.As(err, &blocked) {
		err = fmt.Errorf("%w in %s", ErrConflict, named(blocked))
	}
	if errors.Is(err, ErrConflict) {
		return fmt.Sprintf("Your changes stay in the stash, as they and the run have %v. Merge the run, then run `git stash apply %.12s`.", err, stash), nil
	}
	if err != nil {
		return "", err
	}
	return "Your stashed changes are back in the checkout.", r.dropStash(ctx, stash)
}

// workingTree is tip, with the paths that differ between two trees as the working tree has them.
func (r *Repo) workingTree(ctx context.Context, tip, from, to string) (string, error) {
	changes, err := r.changes(ctx, from, to)
	if err != nil {
		return "", err
	}
	return r.withWorkingFiles(ctx, tip, changes)
}

// withWorkingFiles is tip, with the changes' paths as the working tree has them.
func (r *Repo) withWorkingFiles(ctx context.Context, tip string, changes []change) (string, error) {
	git, dir, err := r.scratchIndex()
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	files := newDisk(r.at.Checkout)
	var present, absent []string
	for _, c := range changes {
		if now, _, _ := files.stat(c.path); now.storable() {
			present = append(present, c.path)
		} else {
			absent = append(absent, c.path)
		}
	}
	if _, err := git.output(ctx, "read-tree", tip); err != nil {
		return "", err
	}
	if err := errors.Join(git.updateIndex(ctx, absent, "--force-remove"), git.updateIndex(ctx, present, "--add", "--replace")); err != nil {
		return "", err
	}
	return git.line(ctx, "write-tree", "--missing-ok")
}

// Stashed is the stash entry that an unfinished execution has yet to put back, if any. It runs no git.
func (s Start) Stashed() string {
	known, err := loadState(s.PrivateDir)
	if err != nil {
		return ""
	}
	return known.Stash
}

// Stashes lists the entries of the stash that were made for a run.
func (r *Repo) Stashes(ctx context.Context, branch string) (stashes []string, err error) {
	out, err := r.git.output(ctx, "log", "--walk-reflogs", "--ignore-missing", "--format=%H %gs", "refs/stash", "--")
	for line := range strings.Lines(out) {
		if stash, found := strings.CutSuffix(line, " "+stashMessage+branch+"\n"); found {
			stashes = append(stashes, stash)
		}
	}
	return stashes, err
}

// dropStash drops an entry wherever it now is in the list.
func (r *Repo) dropStash(ctx context.Context, stash string) error {
	release, err := r.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	out, err := r.git.output(ctx, "rev-list", "--walk-reflogs", "--ignore-missing", "refs/stash", "--")
	if n := slices.Index(strings.Fields(out), stash); err == nil && n >= 0 {
		_, err = r.git.output(ctx, "stash", "drop", "--quiet", fmt.Sprintf("stash@{%d}", n))
	}
	return err
}
