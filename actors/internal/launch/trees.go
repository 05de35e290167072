package launch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/control"
	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/persistence/tree"
	"github.com/troupe-agent/troupe/sandbox"
)

// placeRun settles whether a plain run works in a tree of its own, after seeing to the one that its last execution left.
func (l *launch) placeRun(ctx context.Context, view messages.View) (err error) {
	if err := l.emptyLeftTree(ctx, &view); err != nil {
		return err
	}
	if !l.host.GetsOwnTree(l.start.Isolation, false) {
		return nil
	}
	for _, owner := range l.host.Pool().Blocking(l.host.CheckoutKey()) {
		if owner != view.Key() {
			_ = ReleaseTree(ctx, l.Sessions, l.host, l.repo, owner) // one that holds something stays its owner's
		}
	}
	if l.start.OwnTree, err = l.host.ClaimTree(ctx, view.Key()); err != nil {
		return fmt.Errorf("the run's tree cannot be made: %w", err)
	}
	view.OwnTree, view.Isolation = l.start.OwnTree, l.start.Isolation
	l.host = l.host.InTree(l.host.TreeOf(&view))
	return nil
}

// emptyLeftTree commits and delivers what an execution that died had only in its tree.
func (l *launch) emptyLeftTree(ctx context.Context, view *messages.View) error {
	start := l.host.Chain(view)
	if view.Executions == 0 || start.Unfinished() == "" {
		return nil
	}
	if l.host.Pool().Owned(view.Key()) == start.Unfinished() {
		notes, err := l.repo.Recover(ctx, &start)
		if err != nil {
			return err
		}
		l.note(notes...)
		warnings, err := l.host.TreeOf(view).HandBack(ctx, l.repo, tree.Handback{
			KeptDir: l.host.KeptDir(view), OriginalsDir: l.host.OriginalsDir(), StaleBuilds: true, Umask: l.host.Umask(),
		})
		l.warn(warnings...)
		if err != nil {
			return err
		}
	}
	if err := start.Finish(); err != nil {
		return err
	}
	return l.host.Pool().Release(ctx, view.Key())
}

// ReleaseTree frees the tree of a plain run that died, unless it holds the only copy of something.
func ReleaseTree(ctx context.Context, s *control.Sessions, h *host.Host, repo *git.Repo, owner string) error {
	dir := h.Pool().Owned(owner)
	view, err := s.Ledger.View(owner)
	switch {
	case dir == "":
		return nil
	case strings.HasPrefix(owner, visitorPrefix()) || view.Live:
		return errors.New("it is in use")
	case strings.HasPrefix(owner, visitor):
		return h.Pool().Release(ctx, owner)
	case err != nil:
		return fmt.Errorf("its tree %s: %w", dir, err)
	}
	start := h.Chain(&view)
	if start.Unfinished() == dir && start.Filled() {
		if err := h.TreeOf(&view).Spare(ctx, repo, view.TipSHA); err != nil {
			return fmt.Errorf("its tree %s: %w; `troupe resume %s` takes it up", dir, err, view.SessionID)
		}
	}
	if err := start.Finish(); err != nil {
		return err
	}
	return h.Pool().Release(ctx, owner)
}

// visitor opens the name under which `troupe exec` owns a tree. One of an earlier daemon has ended.
const visitor = "exec/"

func visitorPrefix() string { return fmt.Sprint(visitor, os.Getpid(), "/") }

// Visit moves a caller to the files of a session whose jail it cannot borrow. leave returns what the caller should know.
func Visit(ctx context.Context, h *host.Host, view *messages.View, level sandbox.Level) (_ *host.Host, leave func() []string, err error) {
	nothing := func() []string { return nil }
	if view.List != nil {
		return nil, nil, messages.Refuse("%s is a task list, which has no files; name one of its children, or check out %s", view.SessionID, view.Branch)
	}
	if view.OwnTree == "" {
		l := launch{host: h}
		err := l.reenter(ctx, view)
		return l.host, nothing, err
	}
	own := h.TreeOf(view)
	own.InPlaceOfCheckout = level == sandbox.Full
	if view.Live || view.Worktree == nil && h.Pool().Owned(view.Key()) == view.OwnTree && own.Start.Filled() {
		return h.InTree(own), nothing, nil
	}
	repo, err := h.Repo(ctx)
	if err != nil {
		return nil, nil, err
	}
	if view.Worktree != nil {
		return h.InTree(own), func() []string { return failure(own.Rest(repo)) }, own.Unmake()
	}
	owner := visitorPrefix() + rand.Text()
	if own.Start.Tree, err = h.ClaimTree(ctx, owner); err != nil {
		return nil, nil, err
	}
	own.Start.PrivateDir = filepath.Join(git.TreeHome(own.Dir()), "visit")
	return h.InTree(own), func() []string {
		ctx := context.WithoutCancel(ctx)
		warnings, err := own.SetAside(ctx, repo, h.KeptDir(view), "the run has ended")
		if err == nil {
			err = h.Pool().Release(ctx, owner)
		}
		return append(warnings, failure(err)...)
	}, os.RemoveAll(own.Start.PrivateDir)
}

func failure(err error) []string {
	if err == nil {
		return nil
	}
	return []string{err.Error()}
}
