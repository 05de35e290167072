package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

// MergeOptions say what to land, where and how.
type MergeOptions struct {
	// Branch is the run's branch, and Base its last Begun.Base.
	Branch, Base string
	// Into is the branch to land on. Empty means this checkout's detached HEAD.
	Into string
	// Method is "tasks" or "squash" (one commit, or one for each step), "merge" or "ff_only".
	Method  string
	Message string
	// Steps, under "tasks", cut the branch into one commit each. The last is its tip.
	Steps []Step
	// Only, unless it is nil, has the only commits of the branch to land. A later merge lands the others.
	Only []string
	// Shown is the run whose edits this checkout shows, if one does: the run that lands, or its parent.
	Shown *Start
	// Replaces is the attempt of a sibling that the parent joined, which this one is to take the place of.
	Replaces Joined
	// Certified, unless it is nil, has the only trees that may land.
	Certified []string
	// Create makes Into at Base, if there is no such branch.
	Create bool
	// DistrustConfig says that the run could write the repository's config, so that no signer named there is run.
	DistrustConfig bool
}

// Joined is a child's work, From the commit where it started To its last, as its parent took it in.
type Joined struct {
	From, To string
	// Later says that the parent went on from there, and Landed that its work has been merged.
	Later, Landed bool
}

// Step is the part of a run's branch that ends at a commit.
type Step struct{ Commit, Message string }

// Merged is the outcome of a Merge.
type Merged struct {
	// Commit is where Into now is, and Before where it was, if it moved.
	Commit, Before, Into string
	AlreadyMerged        bool
	// Partial says that Only left some of the branch's commits out.
	Partial bool
	// Tree is the one that landed.
	Tree  string
	Notes []string
}

// landing is one call of Merge, seen from the checkout that has the target if one does.
type landing struct {
	*Repo
	MergeOptions
	ref        string
	checkedOut bool
	// elsewhere says that another worktree has the target.
	elsewhere bool
	tip, into revision
	// created says that into is where a new branch is to start.
	created bool
	// picked are the commits to make, when they are chosen one by one.
	picked []planned
	notes  []string
}

// Merge lands a run's branch. A checkout that is on the target ends up on the new
// commit, with the user's other work as it was. A refusal changes nothing.
func (r *Repo) Merge(ctx context.Context, options MergeOptions) (Merged, error) {
	if !slices.Contains([]string{"", "tasks", "squash", "merge", "ff_only"}, options.Method) {
		return Merged{}, fmt.Errorf("%q is not a merge method: use tasks, squash, merge or ff_only", options.Method)
	}
	release, err := r.takeTurn(ctx)
	if err != nil {
		return Merged{}, err
	}
	defer release()
	l, err := r.findTarget(ctx, options)
	if err != nil {
		return Merged{}, err
	}
	merged, err := l.land(ctx)
	if err != nil {
		return Merged{}, fmt.Errorf("merge %s into %s: %w", l.Branch, cmp.Or(l.Into, "HEAD"), err)
	}
	if l.checkedOut && !l.elsewhere && l.Shown != nil && !l.Replaces.Later && !merged.AlreadyMerged {
		// The checkout's files are now HEAD's, so nothing is left to deliver.
		_ = (&record{Shown: l.tip.tree}).saveKeeping(l.Shown.PrivateDir) // a resume finds that out too
	}
	switch {
	case merged.AlreadyMerged:
	case l.created:
		merged.Notes = append(merged.Notes, fmt.Sprintf("%s is a new branch, from the commit that the run started at. No file changed.", l.Into))
	case !l.checkedOut:
		merged.Notes = append(merged.Notes, fmt.Sprintf("%s is not checked out, so only the branch moved, and no file changed.",
			l.Into))
	case l.at != r.at:
		merged.Notes = append(merged.Notes, fmt.Sprintf("%s is checked out in %q, which now has the run's work.",
			l.Into, l.at.Checkout))
	}
	return merged, nil
}

func (r *Repo) findTarget(ctx context.Context, options MergeOptions) (*landing, error) {
	l, at := &landing{MergeOptions: options, ref: heads + options.Into}, r.at
	if options.Into == "" {
		branch, err := r.branchOf(ctx, at.GitDir)
		if err != nil {
			return nil, err
		}
		if branch != "" {
			return nil, fmt.Errorf("the run started on a detached HEAD, and the checkout is now on %s: "+
				"name the branch to merge into with --into", branch)
		}
		l.ref, l.checkedOut = "HEAD", true
	} else if _, err := r.git.output(ctx, "check-ref-format", l.ref); exitedWith(err, 1) || options.Into == "HEAD" || options.Into[0] == '-' {
		return nil, fmt.Errorf("%q is not a branch name: give --into a local branch", options.Into)
	} else if other, found := r.worktreeOn(ctx, options.Into); found {
		at, l.checkedOut, l.elsewhere = other, true, other != r.at
	} else if other.Checkout != "" { // were the branch moved under it, its next commit would take the work back
		return nil, fmt.Errorf("%s is checked out in a worktree that is no longer at %q: merge from that worktree; "+
			"if it was deleted, run `git worktree prune` first", options.Into, other.Checkout)
	}
	var err error
	if l.Repo, err = Open(ctx, r.git.runner, at, r.settings); err != nil {
		return nil, err
	}
	l.clearOwnLocks()
	found, err := resolve(ctx, l.git, heads+l.Branch, l.ref, l.Base)
	l.tip, l.into = found[0], found[1]
	switch {
	case err != nil:
		return nil, err
	case l.tip.sha == "":
		return nil, fmt.Errorf("there is no branch %q to merge: the run committed nothing, or its branch was deleted", l.Branch)
	case l.into.sha == "" && !l.checkedOut && l.Create && found[2].sha != "":
		l.into, l.created = found[2], true
	case l.into.sha == "" && !l.checkedOut && l.Base != "":
		return nil, fmt.Errorf("there is no branch %q to merge into: name one with --into, which creates it if need be", l.Into)
	case l.checkedOut:
		return l, l.refuseUnfinished()
	}
	return l, nil
}

func (l *landing) land(ctx context.Context) (Merged, error) {
	before := l.into.sha
	if l.created {
		before = ""
	}
	since, err := l.unlanded(ctx, l.Branch, l.tip.sha, l.Base, l.ref, before)
	if err != nil {
		return Merged{}, err
	}
	if l.Replaces.Landed && l.Replaces.To != "" {
		found, err := resolve(ctx, l.git, l.Replaces.To)
		if err != nil {
			return Merged{}, err
		}
		since = found[0]
		if since.sha == "" {
			return Merged{}, fmt.Errorf("the attempt that landed, %.12s, is gone, so it cannot be replaced: `git revert` it first",
				l.Replaces.To)
		}
	}
	already := Merged{Commit: l.into.sha, Into: l.Into, AlreadyMerged: true}
	if since.sha == l.tip.sha {
		already.Notes, err = l.takenBack(ctx)
		return already, err
	}
	chosen, err := l.pick(ctx, since, before)
	if err != nil {
		return Merged{}, err
	}
	already.Partial = chosen != nil && chosen.partial
	tree, err := l.resultTree(ctx, since, chosen)
	if err != nil || tree == l.treeOf(l.into) {
		return already, err
	}
	result, err := l.resultCommit(ctx, since, tree)
	if err != nil {
		return Merged{}, err
	}
	// The ref moves last, so that a merge which was cut short can be repeated.
	if l.checkedOut {
		if err := l.updateCheckout(ctx, result.tree); err != nil {
			return Merged{}, err
		}
	}
	if err := l.moveUsersRef(ctx, l.ref, before, result.sha, l.note(chosen)); err != nil {
		return Merged{}, err
	}
	return Merged{Commit: result.sha, Before: l.into.sha, Into: l.Into, Partial: already.Partial, Tree: result.tree, Notes: l.notes}, nil
}

// takenBack looks at what has become of work that landed before. It fails when the target has none of it left.
func (l *landing) takenBack(ctx context.Context) (notes []string, err error) {
	base, err := resolve(ctx, l.git, l.Base)
	if err != nil {
		return nil, err
	}
	work, err := l.changes(ctx, l.treeOf(base[0]), l.tip.tree)
	if err != nil {
		return nil, err
	}
	again, err := l.combine(ctx, l.treeOf(base[0]), l.treeOf(l.into), l.tip.tree)
	if errors.Is(err, ErrConflict) { // Later commits have built on it.
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	missing, err := l.changes(ctx, l.treeOf(l.into), again)
	if err != nil || len(missing) == 0 {
		return nil, err
	}
	paths := pathsOf(missing)
	if len(missing) < len(work) {
		return []string{fmt.Sprintf("Later commits took back the run's changes to %s.", named(paths))}, nil
	}
	return nil, fmt.Errorf("it landed before, and a later commit took back its changes to %s: "+
		"`git revert` that commit to have them again", named(paths))
}

func (l *landing) resultTree(ctx context.Context, since revision, chosen *picking) (string, error) {
	if chosen != nil {
		return l.applyPicks(ctx, chosen.commits)
	}
	if l.Method == "ff_only" {
		ahead, err := l.isAncestor(ctx, l.into.sha, l.tip.sha)
		if err == nil && !ahead && !l.continuesCopy(since) {
			err = fmt.Errorf("%s has commits that the run lacks, so it cannot be fast-forwarded: use --method merge or squash",
				cmp.Or(l.Into, "HEAD"))
		}
		return l.tip.tree, err
	}
	if l.Method == "merge" && !l.Replaces.Landed {
		// A merge commit claims all of the branch's history, so it must bring all of it.
		holds, err := l.isAncestor(ctx, l.Base, l.into.sha)
		if err == nil && !holds {
			since, err = l.forkPoint(ctx, l.tip.sha, l.into.sha)
		}
		if err != nil {
			return "", err
		}
	}
	base, err := l.mergeBase(ctx, since)
	if err != nil {
		return "", err
	}
	tree, err := l.combine(ctx, base, l.treeOf(l.into), l.tip.tree)
	if err != nil {
		return "", fmt.Errorf("%w: nothing was changed", err)
	}
	return tree, nil
}
