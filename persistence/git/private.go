package git

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/transcript"
	"github.com/troupe-agent/troupe/persistence/secrets"
)

// leaveOutMine names the work of the user's that stays behind, and refuses a run whose own cannot be told from it.
func (p *PushPlan) leaveOutMine(ctx context.Context, last messages.PushPrepared) error {
	r, work := p.repo, p.options.Work
	commits, err := r.unpushed(ctx, []string{work.Base}, p.fork.sha)
	if err != nil {
		return err
	}
	start := work.Base
	if len(commits) == 0 {
		start = p.fork.sha
	}
	edited, err := r.withUsersEdits(ctx, start, work)
	if err != nil {
		return err
	}
	edits, err := r.changes(ctx, start, edited)
	if err != nil {
		return err
	}
	tangled, err := p.tangled(ctx)
	switch {
	case err != nil:
		return err
	case tangled:
		return fmt.Errorf("it has taken in commits that %s lacks: %s", p.base(), orIncludeMine)
	case last.IncludeMine && len(commits)+len(edits) > 0:
		return fmt.Errorf("%s was pushed with work of yours: pass --include-mine again", last.Branch)
	}
	if len(commits) > 0 {
		p.Notes = append(p.Notes, fmt.Sprintf("left out %s of yours that %s lacks; --include-mine publishes them", transcript.Count(len(commits), "commit"), p.base()))
	}
	if len(edits) > 0 {
		p.Notes = append(p.Notes, fmt.Sprintf("left out your uncommitted changes to %s; --include-mine publishes them", named(pathsOf(edits))))
	}
	return nil
}

// unpushed lists the commits that args reach, and none of the others does. One of those may be empty or gone.
func (r *Repo) unpushed(ctx context.Context, args []string, others ...string) ([]string, error) {
	others = slices.DeleteFunc(slices.Clone(others), func(commit string) bool { return commit == "" })
	out, err := r.objects().output(ctx, slices.Concat([]string{"rev-list", "--ignore-missing"}, args, []string{"--not"}, others, []string{"--"})...)
	return strings.Fields(out), err
}

// tangled says that commits of the user's which the remote lacks came into the run after it began. Those may even hold its earlier work.
func (p *PushPlan) tangled(ctx context.Context) (bool, error) {
	r, work, history := p.repo, p.options.Work, p.options.History
	known := []string{p.fork.sha, work.WorkStart}
	if history.Moved {
		known = known[:1]
	}
	all, err := r.unpushed(ctx, []string{work.Tip}, known...)
	if err != nil {
		return false, err
	}
	own, err := r.unpushed(ctx, []string{"--first-parent", work.Tip}, slices.Concat(known, history.Bases)...)
	return len(own) != len(all), err
}

// Private is what keeps a file from being published.
type Private struct {
	// Keys hold one of the caller's keys. Secrets are of a kind that holds secrets, and Mine were untracked files of the user's.
	Keys, Secrets, Mine []string
}

// FindPrivate looks at each version of a file that the push would add to the remote.
func (p *PushPlan) FindPrivate(ctx context.Context, keys []string) (found Private, err error) {
	added, err := p.added(ctx)
	if err != nil {
		return found, err
	}
	untracked, err := p.wereUntracked()
	if err != nil {
		return found, err
	}
	blobs := p.repo.newContents(p.repo.git, "")
	defer blobs.close()
	withKey, secret, mine := pathSet{}, pathSet{}, pathSet{}
	for _, c := range added {
		var was, is strings.Builder
		if err := blobs.stream(ctx, c.to.object, &is); err != nil {
			return found, err
		}
		if !c.from.absent() && !c.from.submodule() {
			if err := blobs.stream(ctx, c.from.object, &was); err != nil {
				return found, err
			}
		}
		p.LFS = p.LFS || p.repo.isPointer(is.String())
		wasSecret := was.Len() > 0 && secrets.Classify(c.path, []byte(was.String())) != secrets.Plain
		switch {
		case slices.ContainsFunc(keys, func(key string) bool {
			return strings.Contains(is.String(), key) && !strings.Contains(was.String(), key)
		}):
			withKey[c.path] = true
		case is.Len() > 0 && !wasSecret && !p.repo.Shared(c.path) && secrets.Classify(c.path, []byte(is.String())) != secrets.Plain:
			secret[c.path] = true
		case untracked[c.path] && c.from.absent() && !p.options.IncludeMine:
			mine[c.path] = true
		}
	}
	return Private{withKey.sorted(), secret.sorted(), mine.sorted()}, nil
}

// added lists the changes of the new commits, and of the user's that go with them, but for deletions.
func (p *PushPlan) added(ctx context.Context) ([]change, error) {
	args := []string{"--diff-merges=first-parent", p.Parent}
	for _, commit := range p.commits {
		if commit.merges != "" {
			args = append(args, commit.merges)
		}
	}
	args = append(args, "--not", p.options.Target.BaseSHA)
	if before := p.options.Target.Before; before != "" {
		args = append(args, before)
	}
	out, err := p.repo.objects().output(ctx, slices.Concat([]string{"log", "-z", "--raw", "--format=", "--no-renames", "--no-abbrev", "--no-notes"}, args, []string{"--"})...)
	if err != nil {
		return nil, err
	}
	all, last := parseChanges(out), p.Parent
	for _, commit := range p.commits {
		if commit.merges != "" { // what that brings is on the remote, or listed above
			last = commit.merges
		}
		changes, err := p.repo.changes(ctx, last, commit.tree)
		if err != nil {
			return nil, err
		}
		all, last = append(all, changes...), commit.tree
	}
	return slices.DeleteFunc(all, func(c change) bool { return c.to.absent() || c.to.submodule() }), nil
}

// wereUntracked finds the files of the user's that are in the run's commits only because it changed them.
func (p *PushPlan) wereUntracked() (pathSet, error) {
	untracked := pathSet{}
	for _, dir := range p.options.PrivateDirs {
		known, err := loadRecord(dir)
		if err != nil {
			return nil, err
		}
		for path, all := range known.Theirs {
			untracked[path] = untracked[path] || slices.ContainsFunc(all, func(theirs original) bool { return theirs.Of.absent() && !theirs.Deleted })
		}
	}
	return untracked, nil
}

// Withheld picks, of the files that a run's commits left out, those that git would have committed through a filter such as LFS.
func (p *PushPlan) Withheld(ctx context.Context, leftOut []string) ([]string, error) {
	filters, err := p.repo.filtered(ctx, p.repo.git, setOf(leftOut).sorted())
	return slices.Sorted(maps.Keys(filters)), err
}
