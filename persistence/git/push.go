package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/messages"
)

// PushOptions say which work is to be published, and where.
type PushOptions struct {
	Work
	Target messages.PushTarget
	// Steps cut the work into commits, and Message is for what follows the last.
	Steps   []Step
	Message string
	History messages.PushHistory
	// PrivateDirs are the run's, and those of the runs that it grew from.
	PrivateDirs    []string
	IncludeMine    bool
	DistrustConfig bool
}

// PushPlan is the commits that would bring a remote's branch up to date with a run. None is written yet.
type PushPlan struct {
	// Tree is what the branch would have, and Parent the commit that the new ones follow.
	Tree, Parent string
	// Record lacks only its SHA.
	Record messages.PushPrepared
	Notes  []string
	// LFS says that FindPrivate met a file whose content Git LFS keeps.
	LFS bool

	repo    *Repo
	options PushOptions
	// fork is the last commit that the run shares with the remote's base.
	fork    revision
	commits []pushed
}

// pushed is a planned commit. merges is set if it takes in newer commits of the base.
type pushed struct {
	planned
	merges string
}

// published is the work at one step: its tree as it goes out, and the commit that this grows from.
type published struct {
	tree string
	on   revision
}

// PlanPush only ever adds to the remote's branch, and leaves out what is the user's own unless they include it.
func (r *Repo) PlanPush(ctx context.Context, options PushOptions) (*PushPlan, error) {
	found, err := resolve(ctx, r.git, heads+options.Branch, options.Tip, options.Target.Before)
	if err != nil {
		return nil, err
	}
	options.Tip = cmp.Or(found[0].sha, found[1].sha)
	p := &PushPlan{repo: r, options: options, Parent: found[2].sha, Tree: found[2].tree}
	if options.Tip == "" {
		return nil, fmt.Errorf("its branch %s is gone, and its commits with it", options.Branch)
	}
	if p.fork, err = r.forkPoint(ctx, options.Tip, options.Target.BaseSHA); err != nil {
		return nil, err
	}
	if p.fork.sha == "" {
		return nil, fmt.Errorf("it shares no commit with %s: push the branch that it began on, or in a shallow clone run `git fetch --unshallow`", p.base())
	}
	last, err := p.lastPush(ctx)
	if err != nil {
		return nil, err
	}
	if !options.IncludeMine {
		if err := p.leaveOutMine(ctx, last); err != nil {
			return nil, err
		}
	}
	final, err := p.publishedAt(ctx, options.Tip)
	if errors.Is(err, ErrConflict) {
		return nil, fmt.Errorf("it builds on work of yours that %s lacks (%w): %s", p.base(), err, orIncludeMine)
	} else if err != nil {
		return nil, err
	}
	if !options.IncludeMine && final.on != p.fork { // the remote has the user's work after all
		p.Notes, p.fork = nil, final.on
	}
	p.Record = messages.PushPrepared{Branch: options.Target.Branch, Tip: options.Tip, Tree: final.tree, IncludeMine: options.IncludeMine}
	if err := p.refuseLanded(ctx, final); err != nil {
		return nil, err
	}
	return p, p.planCommits(ctx, last)
}

const orIncludeMine = "commit and push that first, or publish it with the run's by passing --include-mine"

func (p *PushPlan) base() string { return p.options.Target.BaseRemote + "/" + p.options.Target.Base }

// lastPush finds the run's latest push that the remote's branch has. It is zero for a new branch.
func (p *PushPlan) lastPush(ctx context.Context) (none messages.PushPrepared, err error) {
	target := p.options.Target
	if target.Before == "" {
		return none, nil
	}
	for _, push := range slices.Backward(p.options.History.Pushes) {
		if held, err := p.repo.holds(ctx, target.Before, push.SHA); err != nil || held && push.Branch == target.Branch {
			return push, err
		}
	}
	return none, fmt.Errorf("%s has a branch %s that this run did not push, or that has been rewritten, and troupe overwrites nothing: "+
		"name a new one with --branch", target.Remote, target.Branch)
}

// holds is isAncestor for a commit that may be gone.
func (r *Repo) holds(ctx context.Context, newer, older string) (bool, error) {
	if has, err := r.HasCommit(ctx, older); err != nil || !has {
		return false, err
	}
	return r.isAncestor(ctx, older, newer)
}

// publishedAt is the work up to a commit, moved to the last commit that it shares with the remote.
func (p *PushPlan) publishedAt(ctx context.Context, commit string) (at published, err error) {
	r, work := p.repo, p.options.Work
	if at.on, err = r.forkPoint(ctx, commit, p.options.Target.BaseSHA); err != nil {
		return at, err
	}
	found, err := resolve(ctx, r.git, commit, work.Base)
	if err != nil {
		return at, err
	}
	start := work.WorkStart
	if p.options.IncludeMine {
		start = work.Base
	}
	unpushed, err := r.inOrder(ctx, at.on.sha, start, commit)
	if err != nil {
		return at, err
	}
	if !unpushed {
		start = at.on.sha
	}
	if p.options.IncludeMine {
		if at.tree = found[0].tree; unpushed {
			at.on = found[1]
		}
		return at, nil
	}
	work.Tip = commit
	if start, err = r.withUsersEdits(ctx, start, work); err != nil {
		return at, err
	}
	if start, err = r.git.line(ctx, "rev-parse", "--verify", start+"^{tree}"); err != nil {
		return at, err
	}
	if start != at.on.tree {
		later, err := p.baseWith(ctx, at.on, start)
		if err != nil {
			return at, err
		}
		if tree, err := r.combine(ctx, start, later.tree, found[0].tree); !errors.Is(err, ErrConflict) {
			return published{tree, later}, err
		}
	}
	at.tree, err = r.combine(ctx, start, at.on.tree, found[0].tree)
	return at, err
}

// baseWith finds a commit of the remote's base that has all that the user changed from on to mine, as they may
// have pushed that since. The one that the remote's branch grows from comes first. With none, it returns on.
func (p *PushPlan) baseWith(ctx context.Context, on revision, mine string) (revision, error) {
	r, target := p.repo, p.options.Target
	for _, other := range []string{target.Before, target.BaseSHA} {
		base, err := r.forkPoint(ctx, other, target.BaseSHA)
		if err != nil {
			return on, err
		}
		if base.sha == "" {
			continue
		}
		both, err := r.combine(ctx, on.tree, base.tree, mine)
		if err != nil && !errors.Is(err, ErrConflict) || both == base.tree {
			return base, err
		}
	}
	return on, nil
}

// refuseLanded keeps a new branch from proposing what the base already has.
func (p *PushPlan) refuseLanded(ctx context.Context, final published) error {
	found, err := resolve(ctx, p.repo.git, p.options.Target.BaseSHA)
	if err != nil {
		return err
	}
	merged, err := p.repo.combine(ctx, p.fork.tree, found[0].tree, final.tree)
	switch {
	case errors.Is(err, ErrConflict):
		p.Notes = append(p.Notes, fmt.Sprintf("%s has moved on, with %v; fetch it, and `troupe resume ID --merge %[1]s` has the run resolve them", p.base(), err))
		return nil
	case err == nil && merged == found[0].tree:
		return fmt.Errorf("it has no change that %s lacks, so there is nothing to propose", p.base())
	}
	return err
}

// planCommits has a commit for each step since the last push that changes something. One that conflicts on its own goes with the next.
func (p *PushPlan) planCommits(ctx context.Context, last messages.PushPrepared) error {
	r, tip := p.repo, p.options.Tip
	was, before, grownFrom := last.Tree, p.Tree, p.Parent
	steps := append(slices.Clip(p.options.Steps), Step{tip, p.options.Message})
	for _, step := range steps {
		if due, err := p.isDue(ctx, step.Commit, last.Tip); err != nil {
			return err
		} else if !due {
			continue
		}
		at, err := p.publishedAt(ctx, step.Commit)
		if err == nil && p.Parent == "" {
			p.Parent, p.Tree, was, before, grownFrom = at.on.sha, at.on.tree, at.on.tree, at.on.tree, at.on.sha
		}
		commit := pushed{planned: planned{message: step.Message}}
		if err == nil {
			commit.tree, err = r.combine(ctx, was, before, at.tree)
		}
		switch conflicts := errors.Is(err, ErrConflict); {
		case conflicts && step.Commit != tip:
			continue
		case conflicts:
			return fmt.Errorf("others have pushed to %s, and the run's new work has %w: name a new branch with --branch", p.options.Target.Branch, err)
		case err != nil:
			return err
		}
		if held, err := r.isAncestor(ctx, at.on.sha, grownFrom); err != nil {
			return err
		} else if !held {
			commit.merges, grownFrom = at.on.sha, at.on.sha
		}
		if commit.tree != p.Tree || commit.merges != "" {
			p.commits, p.Tree = append(p.commits, commit), commit.tree
		}
	}
	return nil
}

// isDue says whether a step is on the run's branch, and after what was pushed.
func (p *PushPlan) isDue(ctx context.Context, step, pushedTip string) (bool, error) {
	if step == p.options.Tip {
		return true, nil
	}
	if onBranch, err := p.repo.holds(ctx, p.options.Tip, step); err != nil || !onBranch {
		return false, err
	}
	if has, err := p.repo.HasCommit(ctx, pushedTip); err != nil || !has {
		return true, err
	}
	earlier, err := p.repo.isAncestor(ctx, step, pushedTip)
	return !earlier, err
}

// Commits counts the new commits.
func (p *PushPlan) Commits() int { return len(p.commits) }

// Write makes the commits, signed if the user's git signs, and returns the last. It moves no ref.
func (p *PushPlan) Write(ctx context.Context) (sha string, err error) {
	writer := landing{Repo: p.repo, MergeOptions: MergeOptions{DistrustConfig: p.options.DistrustConfig}}
	sha = p.Parent
	for _, commit := range p.commits {
		commit.message = p.repo.withTrailer(strings.TrimSpace(commit.message))
		if sha, err = writer.writeLanded(ctx, commit.planned, sha, commit.merges); err != nil {
			return "", err
		}
	}
	return sha, nil
}
