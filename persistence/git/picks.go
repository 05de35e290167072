package git

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// pickedNote opens the reflog entry of a merge that took only some of a branch's commits, which it goes on to name.
func pickedNote(branch string) string { return "troupe: pick from " + branch + ": " }

// pickedLength is how much of a commit's id such an entry has.
const pickedLength = 12

// picking is a merge that is made commit by commit, as it takes only some of a branch's, or follows one that did.
type picking struct {
	commits []string
	// partial says that others are still left.
	partial bool
}

// pick chooses the commits after since that are to land. It is nil if the branch lands as a whole.
func (l *landing) pick(ctx context.Context, since revision, into string) (*picking, error) {
	if l.Method == "merge" || l.Method == "ff_only" {
		if l.Only != nil {
			return nil, fmt.Errorf("the method %s lands the whole branch: use --method tasks or squash for a part of it", l.Method)
		}
		return nil, nil
	}
	earlier, err := l.pickedBefore(ctx, l.Branch, l.ref, into)
	if err != nil || l.Only == nil && len(earlier) == 0 {
		return nil, err
	}
	line, err := l.ownLine(ctx, since.sha, l.tip.sha)
	if err != nil {
		return nil, err
	}
	chosen := &picking{}
	for _, commit := range line {
		switch {
		case commit.merge && l.Only == nil: // the branch has taken the target in, and settled what conflicts
			return nil, nil
		case slices.Contains(earlier, commit.sha[:pickedLength]):
		case l.Only == nil || slices.Contains(l.Only, commit.sha):
			chosen.commits = append(chosen.commits, commit.sha)
		default:
			chosen.partial = true
		}
	}
	return chosen, nil
}

// pickedBefore lists the branch's commits that earlier merges took, if the target has not been reset since.
func (r *Repo) pickedBefore(ctx context.Context, branch, ref, into string) (picked []string, err error) {
	if into == "" {
		return nil, nil
	}
	note := pickedNote(branch)
	out, err := r.git.output(ctx, "log", "--walk-reflogs", "--format=%H %gs", "--fixed-strings", "--grep-reflog="+note, ref, "--")
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(out) {
		commit, taken, _ := strings.Cut(line, " "+note)
		held, err := r.isAncestor(ctx, commit, into)
		if err != nil {
			return nil, err
		}
		if held {
			picked = append(picked, strings.Fields(taken)...)
		}
	}
	return picked, nil
}

// applyPicks puts each commit's changes on the target in turn. It keeps the steps for plan, and returns the last tree.
func (l *landing) applyPicks(ctx context.Context, commits []string) (string, error) {
	last := l.treeOf(l.into)
	for _, commit := range commits {
		found, err := resolve(ctx, l.git, commit+"^", commit)
		if err != nil {
			return "", err
		}
		message, err := l.messageOf(ctx, commit)
		if err != nil {
			return "", err
		}
		tree, err := l.combine(ctx, l.treeOf(found[0]), last, found[1].tree)
		if err != nil {
			subject, _, _ := strings.Cut(message, "\n")
			return "", fmt.Errorf("%w, from %.7s %q: nothing was changed", err, commit, subject)
		}
		if tree != last {
			l.picked, last = append(l.picked, planned{tree, message}), tree
		}
	}
	return last, nil
}

// messageOf is that of the commit's step, or its own if somebody added it by hand.
func (l *landing) messageOf(ctx context.Context, commit string) (string, error) {
	if at := slices.IndexFunc(l.Steps, func(step Step) bool { return step.Commit == commit }); at >= 0 {
		return l.Steps[at].Message, nil
	}
	return l.git.output(ctx, "log", "-1", "--no-show-signature", "--format=%B", commit, "--")
}

// note is the reflog entry of a merge.
func (l *landing) note(chosen *picking) string {
	if chosen == nil || !chosen.partial {
		return landedNote(l.Branch) + l.tip.sha
	}
	var ids []string
	for _, commit := range chosen.commits {
		ids = append(ids, commit[:pickedLength])
	}
	return pickedNote(l.Branch) + strings.Join(ids, " ")
}

// Unmerged maps each commit of a branch's own line that no merge has taken to its target to whether it is a merge commit.
func (r *Repo) Unmerged(ctx context.Context, options MergeOptions) (map[string]bool, error) {
	ref := "HEAD"
	if options.Into != "" {
		ref = heads + options.Into
	}
	found, err := resolve(ctx, r.git, heads+options.Branch, ref)
	tip, into := found[0].sha, found[1].sha
	if err != nil || tip == "" { // Merge says what is wrong with a branch that is gone
		return nil, err
	}
	since, err := r.unlanded(ctx, options.Branch, tip, options.Base, ref, into)
	if err != nil {
		return nil, err
	}
	line, err := r.ownLine(ctx, since.sha, tip)
	if err != nil {
		return nil, err
	}
	picked, err := r.pickedBefore(ctx, options.Branch, ref, into)
	commits := map[string]bool{}
	for _, commit := range line {
		if !slices.Contains(picked, commit.sha[:pickedLength]) {
			commits[commit.sha] = commit.merge
		}
	}
	return commits, err
}

type ownCommit struct {
	sha   string
	merge bool
}

// ownLine follows first parents, and has the oldest commit first.
func (r *Repo) ownLine(ctx context.Context, since, tip string) (commits []ownCommit, err error) {
	out, err := r.git.output(ctx, "rev-list", "--first-parent", "--reverse", "--parents", since+".."+tip, "--")
	for line := range strings.Lines(out) {
		ids := strings.Fields(line)
		commits = append(commits, ownCommit{sha: ids[0], merge: len(ids) > 2})
	}
	return commits, err
}
