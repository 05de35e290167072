package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// DirtyMode says what becomes of the user's uncommitted changes to tracked files.
type DirtyMode string

const (
	// Include commits them to the run's branch. The empty DirtyMode does too.
	Include DirtyMode = "include"
	// Stash sets them aside until Finish.
	Stash DirtyMode = "stash"
	// Refuse makes a new run's Begin fail with ErrDirty if there may be any, and leave nothing behind.
	Refuse DirtyMode = "refuse"
)

// ErrDirty is Begin's answer under Refuse. Repo.Dirty names the changes.
var ErrDirty = errors.New("the checkout has uncommitted changes")

// Start identifies a run's chain.
type Start struct {
	// Branch is the run's branch, troupe/<id>.
	Branch string
	// Base is HEAD's commit for a new run, and the last Begun.Base after that.
	Base string
	// PrivateDir is the run's own directory, kept from one execution to the next.
	PrivateDir string
	Dirty      DirtyMode
	// Merge is a branch for Begin to merge into the run's work.
	Merge string
}

func (s Start) indexFile() string { return filepath.Join(s.PrivateDir, "index") }

// Begun is the chain at the start of an execution.
type Begun struct {
	// Base is the user's commit that the chain grows from, for Start and Merge.
	Base string
	// WorkStart is where the run's own work starts, for Diff and Log: Base, or
	// the commit that holds the user's included changes.
	WorkStart string
	// Tip and Tree are as Chain.Tip gives them.
	Tip, Tree string
	Notes     []string
	// Conflicts are the files in which Start.Merge left markers.
	Conflicts []string
}

// beginning is one call of Begin: a Chain on the host, and what it found.
type beginning struct {
	*Chain
	head   revision
	index  map[string]indexEntry // the user's
	staged []change
	// died says that the last execution never reached Finish.
	died             bool
	notes, conflicts []string
}

// Begin prepares the chain and the checkout for an execution, first or resumed.
func (r *Repo) Begin(ctx context.Context, start Start) (Begun, error) {
	if !filepath.IsAbs(start.PrivateDir) || !filepath.IsLocal(start.Branch) || strings.ContainsAny(start.Branch, " \n") {
		return Begun{}, fmt.Errorf("cannot keep a run on branch %q with its files in %q", start.Branch, start.PrivateDir)
	}
	if err := cmp.Or(r.refuseUnfinished(), r.refuseCheckedOut(ctx, start.Branch), os.MkdirAll(start.PrivateDir, 0o700)); err != nil {
		return Begun{}, err
	}
	s, err := loadState(start.PrivateDir)
	if err != nil {
		return Begun{}, err
	}
	b := &beginning{Chain: r.newChain(r.git, start, s), died: s.Phase == running}
	for _, step := range []func(context.Context) error{b.tidy, b.survey, b.mergeIn, b.catchUp, b.seed, b.settle} {
		if err := step(ctx); errors.Is(err, ErrDirty) {
			return Begun{}, errors.Join(err, os.RemoveAll(start.PrivateDir))
		} else if err != nil {
			return Begun{}, err
		}
	}
	if err := b.backUp(ctx); err != nil {
		return Begun{}, err
	}
	if s.Head, err = r.markHead(ctx); err != nil {
		return Begun{}, err
	}
	s.Phase = running
	s.UserIndex, _, _ = lstat(r.indexFile())
	return Begun{Base: s.Base, WorkStart: s.WorkStart, Tip: b.tip.sha, Tree: b.tip.tree, Notes: b.notes, Conflicts: b.conflicts}, s.save(start.PrivateDir)
}

func (b *beginning) note(format string, args ...any) {
	b.notes = append(b.notes, fmt.Sprintf(format, args...))
}

// tidy clears up after a crash, and copies in the files that the confined runner cannot see.
func (b *beginning) tidy(ctx context.Context) (err error) {
	if b.state.Phase == shelving {
		if b.notes, err = b.repo.Finish(ctx, b.start); err != nil {
			return err
		}
		b.state.Phase, b.state.Stash = finished, ""
	}
	return errors.Join(b.clearLocks(),
		copyFile(b.repo.excludesFile(), filepath.Join(b.start.PrivateDir, "excludes")),
		copyFile(b.repo.attributesFile(), filepath.Join(b.start.PrivateDir, "attributes")))
}

// survey reads the refs, the user's index and what is ignored.
func (b *beginning) survey(ctx context.Context) error {
	r, s := b.repo, b.state
	if !b.died {
		s.Held = map[string]heldFile{}
	}
	s.Reported, s.Submodules = pathSet{}, pathSet{}
	var group errgroup.Group
	group.Go(func() (err error) {
		b.index, err = readIndex(ctx, r.git)
		return err
	})
	group.Go(func() error {
		if b.died {
			return nil
		}
		out, err := r.git.output(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
		s.Ignored.addIgnored(records(out))
		return err
	})
	group.Go(func() error {
		parent := path.Dir(b.start.Branch)
		found, err := resolve(ctx, r.git, "HEAD", heads+b.start.Branch, heads+parent)
		if err != nil {
			return err
		}
		if found[2].sha != "" {
			return fmt.Errorf("git cannot create %s while a branch named %s exists: rename it with `git branch -m %[2]s NEW`", b.start.Branch, parent)
		}
		b.head, b.tip, b.branched = revision{found[0].sha, r.treeOf(found[0])}, found[1], found[1].sha != ""
		out, err := r.git.output(ctx, "diff-index", "--cached", "-z", "--raw", "--no-renames", "--ignore-submodules=none", b.head.tree, "--")
		b.staged = parseChanges(out)
		return err
	})
	return group.Wait()
}

// seed makes the private index hold the tip, without the user's flags.
func (b *beginning) seed(ctx context.Context) error {
	var err error
	if len(b.index) > 0 && len(b.staged) == 0 && b.tip.tree == b.head.tree {
		err = copyFile(b.repo.indexFile(), b.start.indexFile()) // the user's index already holds it
	} else {
		err = b.repo.seedIndex(ctx, b.start.indexFile(), b.tip.tree)
	}
	if err != nil {
		return err
	}
	b.indexed = b.tip.tree
	var flagged []string
	for path, entry := range b.index {
		if entry.submodule() {
			b.state.Submodules[path] = true
		}
		if entry.assumeUnchanged || entry.skipWorktree {
			flagged = append(flagged, path)
		}
	}
	for _, c := range b.staged {
		if c.from.submodule() {
			b.state.Submodules[c.path] = true
		}
	}
	if len(b.state.Submodules) > 0 {
		b.note("Changes in submodules are not committed: %s.", named(slices.Sorted(maps.Keys(b.state.Submodules))))
	}
	if len(flagged) == 0 {
		return nil
	}
	seeded, err := readIndex(ctx, b.git)
	flagged = slices.DeleteFunc(flagged, func(path string) bool { return seeded[path].absent() })
	return cmp.Or(err, b.git.updateIndex(ctx, flagged, "--no-assume-unchanged"), b.git.updateIndex(ctx, flagged, "--no-skip-worktree"))
}

// firstSnapshot is a Snapshot that also learns which files are the user's.
func (b *beginning) firstSnapshot(ctx context.Context) (Snapshot, error) {
	var in intake
	candidates, err := b.scan(ctx, &in)
	if err != nil {
		return Snapshot{}, err
	}
	files, first := newDisk(b.repo.at.Checkout), !b.branched && !b.died
	untracked := pathSet{}
	for _, c := range b.staged {
		switch {
		case !c.to.absent(): // It may be ignored, and so missing from the scan.
			candidates = append(candidates, candidate{path: c.path})
		case first && b.start.Dirty != Stash && !c.from.submodule() && !b.hidden.covers(c.path):
			// After `git rm --cached`, the file leaves the tree and is the user's.
			in.remove, untracked[c.path] = append(in.remove, c.path), true
			candidates = append(candidates, candidate{path: c.path, untracked: true})
		}
	}
	for _, found := range candidates {
		entry, tracked := b.index[found.path]
		overlooked := entry.assumeUnchanged || entry.skipWorktree
		theirs := overlooked || untracked[found.path] || found.untracked && !tracked && (b.branched || b.head.sha != "")
		if theirs && !strings.HasSuffix(found.path, "/") {
			if now, _, err := files.stat(found.path); err == nil && (!b.died || now.absent()) {
				b.hold(&in, found.path, heldFile{Signature: now, Theirs: !overlooked && b.watches(found.path, now)})
			}
		}
		b.judge(&in, files, found, false)
	}
	return b.take(ctx, &in)
}

// settle commits or stashes whatever the checkout holds beyond the tip.
func (b *beginning) settle(ctx context.Context) error {
	for _, warning := range b.losses(newDisk(b.repo.at.Checkout)) {
		b.note("In the interrupted turn, %s.", warning)
	}
	snapshot, err := b.firstSnapshot(ctx)
	if err != nil {
		return err
	}
	leftOut := map[string][]string{}
	for _, left := range snapshot.LeftOut {
		leftOut[left.Why] = append(leftOut[left.Why], left.Path)
	}
	for _, why := range slices.Sorted(maps.Keys(leftOut)) {
		b.note("Left out of commits: %s (%s).", named(leftOut[why]), why)
	}
	switch {
	case b.start.Dirty == Refuse && !b.branched && (len(b.staged) > 0 || snapshot.Changed && b.head.sha != ""):
		return ErrDirty
	case !snapshot.Changed:
		return nil
	case b.died:
		b.note("The edits of the interrupted turn are now committed to %s.", b.start.Branch)
		return b.record(ctx, snapshot.Tree, "Recover the edits of an interrupted turn", b.tip.sha)
	case b.start.Dirty == Stash && b.tip.sha != "":
		return b.stash(ctx, snapshot.Tree)
	case b.branched:
		b.note("Edits made by hand since the last execution are now committed to %s.", b.start.Branch)
		return b.record(ctx, snapshot.Tree, "Record edits made by hand", b.tip.sha)
	}
	return b.include(ctx, snapshot.Tree)
}

// include makes the user's work the chain's first commit. The staged version of
// a file that was edited further gets a commit before it, so that Merge can
// replace it in the index without losing it.
func (b *beginning) include(ctx context.Context, tree string) error {
	changes, err := b.repo.changes(ctx, b.tip.tree, tree)
	if err != nil {
		return err
	}
	parent, earlier := b.tip.sha, map[string]version{}
	for _, c := range changes {
		if staged := b.index[c.path].version; staged != c.from && staged != c.to && !staged.absent() && !staged.empty() {
			earlier[c.path] = staged
		}
	}
	if len(earlier) > 0 {
		stagedTree, err := b.repo.treeWith(ctx, b.tip.tree, earlier)
		if err != nil {
			return err
		}
		if parent, err = b.repo.writeCommit(ctx, stagedTree, "Include staged work from before the run", parent); err != nil {
			return err
		}
	}
	if b.state.WorkStart, err = b.repo.writeCommit(ctx, tree, "Include uncommitted work from before the run", parent); err != nil {
		return err
	}
	if err := b.state.save(b.start.PrivateDir); err != nil {
		return err
	}
	b.note("Your uncommitted work is included at the start of %s.", b.start.Branch)
	return b.moveTo(ctx, revision{b.state.WorkStart, tree})
}

// record adds a commit to the branch.
func (b *beginning) record(ctx context.Context, tree, message string, parents ...string) error {
	sha, err := b.repo.writeCommit(ctx, tree, message, parents...)
	if err != nil {
		return err
	}
	return b.moveTo(ctx, revision{sha, tree})
}

func (b *beginning) moveTo(ctx context.Context, to revision) error {
	from := ""
	if b.branched {
		from = b.tip.sha
	}
	b.tip, b.branched = to, true
	return b.repo.moveRef(ctx, heads+b.start.Branch, from, to.sha, "troupe: begin")
}
