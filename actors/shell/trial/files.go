package trial

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/persistence/tree"
	"github.com/troupe-agent/troupe/sandbox"
)

// ownerPrefix opens the name under which a trial has its tree. The daemon's pid follows.
const ownerPrefix = "trial/"

// makeTree returns the host in the trial's tree. release is always to be called.
func (t Trial) makeTree(ctx context.Context, mountedAt string) (_ *host.Host, release func(), err error) {
	release = func() {}
	lender := t.lender()
	repo, err := lender.Repo(ctx)
	if err != nil {
		return nil, release, err
	}
	commit, err := repo.TrialCommit(ctx, t.Tree, t.Parent)
	if err != nil {
		return nil, release, err
	}
	lacking, differing, err := repo.Differences(ctx, t.Session.Tree, t.Tree)
	if err != nil {
		return nil, release, err
	}
	dir, release, err := t.claim(ctx, lender, repo)
	if err != nil {
		return nil, release, err
	}
	start := git.Start{Base: commit, Tip: commit, Tree: dir, PrivateDir: filepath.Join(git.TreeHome(dir), "trial")}
	own := lender.NewTree(start, t.Session.Isolation)
	run := t.Host.TreeOf(t.Session)
	if t.About.Of == messages.TrialMerge && len(lacking) > 0 && t.stillHas(run) {
		if _, err := run.Strays(ctx, repo); err != nil { // which records what its last gate built
			return nil, release, err
		}
	}
	if own.Trial, err = t.lending(lacking); err != nil {
		return nil, release, err
	}
	if mountedAt != "" {
		own.Trial.MountedAt, own.Trial.Mounted = mountedAt, t.Host.Origin().Location.Checkout
	}
	h := lender.InTree(own)
	if err := errors.Join(os.RemoveAll(start.PrivateDir), own.Unmake()); err != nil {
		return nil, release, err
	}
	if err := h.SettleTree(ctx); err != nil {
		return nil, release, err
	}
	if t.stillHas(run) {
		if err := own.TakeFolders(ctx, repo, run); err != nil {
			return nil, release, fmt.Errorf("give the trial the run's dependencies: %w", err)
		}
	}
	if err := t.installed().GiveTrial(ctx, repo, own, run); err != nil {
		return nil, release, fmt.Errorf("give the trial what the list's tasks installed: %w", err)
	}
	return h, release, errors.Join(own.RestoreEdited(t.Host.Chain(t.Session)), own.Touch(differing))
}

// installed is what the tasks that have landed installed, if the trial is a list's.
func (t Trial) installed() tree.Installed { return t.Host.InstalledBy(cmp.Or(t.List, t.Session)) }

// lender is the caller in the checkout that lends to the trial: the user's, or the ordinary clone that a session is at work in.
func (t Trial) lender() *host.Host {
	lender := *t.Host.Origin()
	if t.inClone() {
		lender = *t.Host.Visit(t.Host.Location, t.Host.Subdir())
	}
	lender.Config, lender.Profile = t.Host.Config, t.Host.Profile
	if isolation := t.Session.Isolation; isolation == string(sandbox.None) || isolation == host.InContainer {
		lender.Config.Sandbox.SharePaths = []string{lender.Location.Checkout} // the session's commands could read the secrets
	}
	return &lender
}

func (t Trial) inClone() bool {
	return t.Host.Tree() == nil && t.Host != t.Host.Origin() && t.About.Of != messages.TrialMerge
}

// stillHas says whether the session's own tree holds dependencies that the checkout has not been given.
func (t Trial) stillHas(run tree.Tree) bool {
	return t.Session.OwnTree != "" && (t.Session.Worktree != nil || t.About.Of != messages.TrialMerge) && tree.Exists(run.Dir())
}

// claim takes a tree from the pool. A dev container must mount it, so there it is in the project, and is not kept.
func (t Trial) claim(ctx context.Context, lender *host.Host, repo *git.Repo) (dir string, release func(), err error) {
	pool, key, contained := lender.Pool(), lender.CheckoutKey(), t.Session.Isolation == host.InContainer
	ours := fmt.Sprint(ownerPrefix, os.Getpid(), "/")
	owner := ours + rand.Text()
	release = func() {
		ctx := context.WithoutCancel(ctx)
		// What stays is taken up by a later trial.
		if pool.Release(ctx, owner) == nil && (contained || t.inClone()) {
			_ = pool.Drop(ctx, key)
		}
	}
	if contained {
		pool = tree.Pool(t.Host.WorktreeDir("trials"))
		if err := repo.Exclude(filepath.Dir(string(pool))); err != nil {
			return "", release, err
		}
	}
	for _, other := range pool.Owners() {
		if strings.HasPrefix(other, ownerPrefix) && !strings.HasPrefix(other, ours) {
			_ = pool.Release(ctx, other) // its daemon died, and a tree that stays costs only space
		}
	}
	dir, err = pool.Claim(ctx, key, filepath.Base(lender.Location.Checkout), owner)
	return dir, release, err
}

// lending gives the trial what the session was lent, less all that is the session's doing. lacking are its files that the tried tree has not.
func (t Trial) lending(lacking []string) (lent tree.Trial, err error) {
	run := t.Host.Chain(t.Session)
	aside, err := run.Aside()
	if err != nil {
		return lent, err
	}
	lent.Omitted = maps.Clone(aside)
	for _, p := range lacking {
		lent.Omitted[p] = true
	}
	switch worktree := t.Session.Worktree; {
	case t.inClone():
	case t.About.Of == messages.TrialMerge && len(t.About.Files) > 0 && worktree == nil:
		lent.Untracked = map[string]bool{}
	case worktree == nil && t.About.Of == messages.TrialMerge:
		// The user, and other runs, may have left files in the checkout since.
		if lent.Untracked, err = run.Seen(); err != nil {
			return lent, err
		}
	case worktree == nil:
	case len(worktree.Setup) == 0 && t.Host.Config.Git.Worktree.Lend:
		lent.Lends = tree.OnlyFolders
	default:
		lent.Lends = tree.Nothing
	}
	err = lent.OmitStrays(run, t.About.Of == messages.TrialMerge && len(lacking) > 0)
	return lent, err
}
