package workspace

import (
	"errors"
	"fmt"
	"slices"

	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/workspace/internal/files"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/persistence/tree"
	"github.com/troupe-agent/troupe/supervisor"
)

// openOwnTree opens the session's own tree for the file tools. Where a jail has overlays in it,
// they must see it as that jail's commands do, and so anew when the jail is replaced.
func (w *workspace) openOwnTree(own *tree.Tree) error {
	if w.tree != nil && (w.viewEnded == nil || !isClosed(w.viewEnded)) {
		return nil
	}
	policy := files.Policy{Root: w.Host.Workspace(), Alias: own.Checkout, Umask: w.Host.Umask(), Hidden: w.Host.HiddenIn(w.Host.Workspace())}
	if !w.Host.Profile.Edits {
		policy.ReadOnly = []string{policy.Root}
	}
	if err := w.Host.MakeTree(w.ctx); err != nil {
		return err
	}
	if own.InPlaceOfCheckout {
		jail, err := supervisor.Insist(w.ctx, w.shell(), &mail.BorrowJail{})
		if err != nil {
			return err
		}
		if policy.Opened, err = jail.Directory(w.ctx, policy.Root); err != nil {
			return err
		}
		defer policy.Opened.Close()
		policy.Alias, w.viewEnded = own.Dir(), jail.Done()
	}
	w.closeFiles()
	opened, err := files.Open(policy)
	if err == nil {
		w.keepOpen(opened)
	}
	return err
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// noteWritten records the files that an edit tool has changed, and tells a plain run's tree of each the first time.
func (w *workspace) noteWritten(paths []string) error {
	if err := tree.NoteEdited(w.Host.Chain(&w.Start), paths); err != nil {
		return err
	}
	own := w.Host.Tree()
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return w.noted[path] })
	if own == nil || own.Start.Worktree || len(paths) == 0 {
		return nil
	}
	for _, path := range paths {
		w.noted[path] = true
	}
	return own.NoteWritten(paths)
}

func (w *workspace) takeUserEdits() (edits mail.UserEdits, err error) {
	if err := w.openChain(); err != nil {
		return edits, err
	}
	taken, err := w.chain.TakeUserEdits(w.ctx)
	if err != nil || taken == nil {
		return edits, err
	}
	lent, paths, err := w.Host.Tree().Refresh(w.ctx, w.repo, taken.Loose)
	if err == nil && len(paths) > 0 {
		err = w.chain.Borrow(lent)
	}
	return mail.UserEdits{Taken: append(taken.Taken, paths...), Clashing: taken.Clashing}, err
}

// lag counts a tree that cannot be compared with the checkout as dated.
func (w *workspace) lag() git.Lag {
	if err := w.openChain(); errors.Is(err, git.ErrUnfilled) {
		return git.Current
	} else if err != nil {
		return git.Dated
	}
	lag, loose, err := w.chain.Lag(w.ctx)
	if err == nil && loose != nil {
		var outside git.Lag
		outside, err = w.Host.Tree().Lag(w.ctx, w.repo, *loose)
		lag = max(lag, outside)
	}
	if err != nil {
		return git.Dated
	}
	return lag
}

// close ends the execution's use of its files. After a failure they stay as a crash would leave them.
func (w *workspace) close(request *mail.CloseWorkspace) (warnings []string, err error) {
	defer w.closeChain()
	w.closeFiles()
	own, start := w.Host.Tree(), w.Host.Chain(&w.Start)
	switch {
	case request.Unsaved && own != nil:
		return []string{fmt.Sprintf("the edits that could not be committed are in %s, where a resume finds them", own.Dir())}, nil
	case request.Unsaved || w.Start.List != nil:
		return nil, nil
	case own != nil && own.Start.Worktree:
		if err = w.openRepo(); err == nil {
			err = own.Rest(w.repo)
		}
	case own != nil:
		warnings, err = w.handBack(own, request)
	case w.Start.PinnedGate != nil:
		_, _ = w.findUncommitted() // so that a resume or a merge knows them; the run ends whether or not they can be listed
	}
	if err != nil {
		return warnings, err
	}
	w.closeChain()
	if err := start.Finish(); err != nil || own == nil || own.Start.Worktree {
		return warnings, err
	}
	return warnings, w.Host.Pool().Release(w.ctx, w.Start.Key())
}

// handBack makes a plain run's last delivery, with its files outside git.
func (w *workspace) handBack(own *tree.Tree, request *mail.CloseWorkspace) ([]string, error) {
	if err := w.openChain(); errors.Is(err, git.ErrUnfilled) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if !request.Undone.IsZero() {
		if _, err := tree.TakeBack(own.Start.PrivateDir, own.Checkout, request.Undone, w.Host.Umask()); err != nil {
			return nil, err
		}
	}
	if _, err := w.chain.Deliver(w.ctx, request.Tree); err != nil {
		return nil, err
	}
	warnings, err := w.chain.Undelivered(w.ctx)
	if err != nil {
		return warnings, err
	}
	options := tree.Handback{
		KeptDir: w.Host.KeptDir(&w.Start), OriginalsDir: w.Host.OriginalsDir(),
		Undone: request.Undone, StaleBuilds: len(warnings) > 0 || w.chain.SetAside(), Umask: w.Host.Umask(),
	}
	if busy := w.chain.Busy(w.ctx); busy != nil {
		options.Withheld = busy.Error()
	}
	more, err := own.HandBack(w.ctx, w.repo, options)
	return append(warnings, more...), err
}

// handOver is the delivery of files outside git for a conversation that goes on, whose commands may still be running.
func (w *workspace) handOver() ([]string, error) {
	own := w.Host.Tree()
	if own == nil || own.Start.Worktree {
		return nil, nil
	}
	if err := w.openChain(); errors.Is(err, git.ErrUnfilled) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	behind, err := w.chain.Undelivered(w.ctx)
	if err != nil || w.chain.Busy(w.ctx) != nil {
		return nil, err
	}
	return own.HandBack(w.ctx, w.repo, tree.Handback{
		GoesOn: true, KeptDir: w.Host.KeptDir(&w.Start), OriginalsDir: w.Host.OriginalsDir(), StaleBuilds: len(behind) > 0 || w.chain.SetAside(), Umask: w.Host.Umask(),
	})
}
