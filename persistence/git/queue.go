package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Contribution is what one commit has that a branch's tip lacks.
type Contribution struct {
	// Fork is the last commit that the two share, and Files those that were changed since.
	Fork, ForkTree, Tree string
	Files                []string
}

// Contribution compares a commit with a tip.
func (r *Repo) Contribution(ctx context.Context, tip, commit string) (Contribution, error) {
	own, err := r.FindCommit(ctx, commit)
	if err != nil {
		return Contribution{}, err
	}
	fork, err := r.forkPoint(ctx, tip, own.SHA)
	if err != nil {
		return Contribution{}, err
	}
	changes, err := r.changes(ctx, r.treeOf(fork), own.Tree)
	return Contribution{Fork: fork.sha, ForkTree: r.treeOf(fork), Tree: own.Tree, Files: pathsOf(changes)}, err
}

// FindCommit returns the id and the tree of the commit with a name.
func (r *Repo) FindCommit(ctx context.Context, name string) (Commit, error) {
	found, err := resolve(ctx, r.git, name)
	if err == nil && found[0].sha == "" {
		err = fmt.Errorf("there is no branch or commit %q", name)
	}
	return Commit{SHA: found[0].sha, Tree: found[0].tree}, err
}

// Combine puts a contribution on a tree. It fails with ErrConflict, also if that would add the markers that a merge of troupe's left.
func (r *Repo) Combine(ctx context.Context, onto string, c Contribution) (tree string, err error) {
	if tree, err = r.combine(ctx, c.ForkTree, onto, c.Tree); err != nil {
		return "", err
	}
	const marker = `-G^(<{7}|>{7}) [0-9a-f]{40}`
	out, err := r.objects().output(ctx, slices.Concat([]string{"diff-tree", "-r", "-z", "--name-only", "--diff-filter=d", marker}, plainDiff, []string{onto, tree})...)
	if marked := records(out); err == nil && len(marked) > 0 {
		err = fmt.Errorf("%w: its markers are still in %s", ErrConflict, named(marked))
	}
	return tree, err
}

// WriteCommit writes a commit on no branch, and describes it.
func (r *Repo) WriteCommit(ctx context.Context, tree, message string, parents ...string) (Commit, error) {
	sha, err := r.writeCommit(ctx, tree, r.withTrailer(message), parents...)
	if err != nil {
		return Commit{}, err
	}
	log, err := readLog(ctx, r.objects(), "-1", sha)
	if err != nil || len(log) == 0 {
		return Commit{SHA: sha, Tree: tree}, err
	}
	return log[0], nil
}

// WriteMerge writes, on no branch, the merge of two commits. A conflict is committed with its markers.
func (r *Repo) WriteMerge(ctx context.Context, ours, theirs, message string) (merge Commit, conflicts []string, err error) {
	if merge.Tree, conflicts, err = r.mergeTrees(ctx, ours, theirs); err != nil {
		return merge, nil, err
	}
	merge.SHA, err = r.writeCommit(ctx, merge.Tree, message, ours, theirs)
	return merge, conflicts, err
}

// mergeTrees writes the tree of a merge, and names the files in which it left markers.
func (r *Repo) mergeTrees(ctx context.Context, ours, theirs string) (tree string, conflicts []string, err error) {
	out, err := r.git.output(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
	fields := records(out)
	switch {
	case exitedWith(err, 129):
		return "", nil, errors.New("merging a branch into a run's work needs git 2.38 or later")
	case err != nil && !exitedWith(err, 1):
		return "", nil, err
	case len(fields) == 0:
		return "", nil, errors.Join(errors.New("git made no merge"), err)
	}
	return fields[0], slices.Compact(fields[1:]), nil
}

// BranchTip returns where a branch stands that troupe last knew at a commit: further on, if somebody has added to it, and otherwise there.
func (r *Repo) BranchTip(ctx context.Context, branch, known string) (Commit, error) {
	found, err := resolve(ctx, r.git, heads+branch, known)
	if err != nil {
		return Commit{}, err
	}
	now, last := found[0], found[1]
	if last.sha == "" {
		return Commit{}, fmt.Errorf("the repository no longer has %.12s, the last commit of %s", known, branch)
	}
	if behind, err := r.isAncestor(ctx, now.sha, last.sha); err != nil || behind {
		return Commit{SHA: last.sha, Tree: last.tree}, err
	}
	ahead, err := r.isAncestor(ctx, last.sha, now.sha)
	if err == nil && !ahead {
		err = fmt.Errorf("%s no longer has its last commit; keep what is there under another name, and put it back with `git branch -f %[1]s %.12s`", branch, known)
	}
	return Commit{SHA: now.sha, Tree: now.tree}, err
}

// MoveBranch takes a branch forward to a commit, or creates it there. It is safe to repeat.
func (r *Repo) MoveBranch(ctx context.Context, branch, to string) error {
	found, err := resolve(ctx, r.git, heads+branch)
	if err != nil || found[0].sha == to {
		return err
	}
	if err := r.refuseCheckedOut(ctx, branch); err != nil {
		return err
	}
	if forward, err := r.isAncestor(ctx, found[0].sha, to); err != nil || !forward {
		return errors.Join(err, fmt.Errorf("%s has commits that are not troupe's; keep them under another name, and put it back with `git branch -f %[1]s %.12s`", branch, to))
	}
	if err := os.Remove(filepath.Join(r.at.CommonDir, heads, branch+".lock")); err != nil && !errors.Is(err, fs.ErrNotExist) { // a killed git's
		return err
	}
	return r.moveRef(ctx, heads+branch, found[0].sha, to, "troupe: task")
}

// CheckBranch refuses a branch that cannot take a commit on top of tip: one that is checked out, or has been added to.
func (r *Repo) CheckBranch(ctx context.Context, branch, tip string) error {
	if err := r.refuseCheckedOut(ctx, branch); err != nil {
		return err
	}
	now, err := r.BranchTip(ctx, branch, tip)
	if err == nil && now.SHA != tip {
		err = fmt.Errorf("somebody else has committed to %s; a resume goes on from there", branch)
	}
	return err
}
