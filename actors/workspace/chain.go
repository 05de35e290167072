package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/sandbox"
)

const (
	// maxNamed bounds how many left-out paths one note names.
	maxNamed = 10
	// maxStats bounds how many files a commit's event lists.
	maxStats = 200
)

func (w *workspace) openRepo() (err error) {
	if w.repo == nil {
		w.repo, err = w.Host.Repo(w.ctx)
	}
	return err
}

// openChain opens the chain in a jail of its own. The repository's filters, once
// the operator allows them, need the host.
func (w *workspace) openChain() error {
	if err := w.Host.CheckInPlace(); err != nil {
		return err
	}
	if w.repo != nil && w.repo.Reconfigured() {
		w.closeChain()
		w.repo = nil
	}
	if w.chain != nil {
		return nil
	}
	if err := w.openRepo(); err != nil {
		return err
	}
	start, level := w.Host.Chain(&w.Start), sandbox.Level(w.Start.Isolation)
	if w.Host.Config.Git.RunRepoDrivers {
		level = sandbox.None
	}
	if start.Tree != "" && !start.Filled() {
		return git.ErrUnfilled
	}
	read, write := w.repo.Needs(start)
	jail, err := sandbox.Open(w.ctx, w.Host.SnapshotPolicy(level, read, write), w.Host.Launch)
	if err != nil {
		return err
	}
	chain, err := w.repo.Chain(w.ctx, host.GitRunner(jail), start)
	if err != nil {
		_ = jail.Close()
		return err
	}
	w.jail, w.chain = jail, chain
	context.AfterFunc(w.ctx, func() { _ = jail.Close() })
	return nil
}

func (w *workspace) closeChain() {
	if w.chain != nil {
		w.chain.Close()
		_ = w.jail.Close()
		w.chain, w.jail = nil, nil
	}
}

// commit tries twice, as a first failure may be that of a jail that died.
func (w *workspace) commit(request *mail.Commit) []messages.Body {
	events, tree, err := w.tryCommit(request)
	if errors.Is(err, git.ErrUnfilled) {
		return []messages.Body{messages.TreeRead{Tree: w.Start.Tree}}
	}
	if err != nil {
		w.closeChain()
		var more []messages.Body
		more, tree, err = w.tryCommit(request)
		events = append(events, more...)
	}
	if err != nil {
		return append(events, messages.TreeRead{Tree: tree, Error: err.Error()})
	}
	return append(w.deliver(tree), events...)
}

// deliver shows a tree of the run's in the checkout. What it misses stays on the branch, and is tried again after the next turn.
func (w *workspace) deliver(tree string) (events []messages.Body) {
	warnings, err := w.chain.Deliver(w.ctx, tree)
	if err != nil {
		warnings = append(warnings, fmt.Sprintf("the checkout does not show the run's latest edits: %v", err))
	}
	for _, warning := range warnings {
		events = append(events, messages.Noted{Warning: true, Text: warning})
	}
	return events
}

func (w *workspace) tryCommit(request *mail.Commit) (events []messages.Body, tree string, err error) {
	if err := w.openChain(); err != nil {
		return nil, "", err
	}
	options := git.SnapshotOptions{ByProducts: request.ByProducts, Written: w.written}
	if own := w.Host.Tree(); own != nil {
		options.IsNew = own.NewFiles()
	}
	snapshot, err := w.chain.Snapshot(w.ctx, options)
	if err != nil {
		return nil, "", err
	}
	w.written = nil
	for _, warning := range snapshot.Warnings {
		events = append(events, messages.Noted{Warning: true, Text: warning})
	}
	if len(snapshot.LeftOut) > 0 {
		events = append(events, leftOut(snapshot.LeftOut))
	}
	// A tip that the journal does not know is a commit whose event a crash lost.
	if tip, _ := w.chain.Tip(); !w.Host.Profile.CommitsTurns || !snapshot.Changed && tip == request.Tip {
		return append(events, messages.TreeRead{Tree: snapshot.Tree}), snapshot.Tree, nil
	}
	commit, err := w.chain.Commit(w.ctx, snapshot.Tree, request.Subject, request.Between)
	if err != nil {
		return events, snapshot.Tree, err
	}
	if commit.Warning != "" {
		events = append(events, messages.Noted{Warning: true, Text: commit.Warning})
	}
	committed := messages.Committed{Turn: request.Turn, SHA: commit.SHA, Tree: commit.Tree, Subject: commit.Subject, Patch: commit.Patch}
	for _, file := range commit.Files[:min(len(commit.Files), maxStats)] {
		committed.Files = append(committed.Files, messages.FileStat(file))
	}
	return append(events, committed), snapshot.Tree, nil
}

func leftOut(paths []git.LeftOut) messages.Noted {
	var named, left []string
	for _, path := range paths[:min(len(paths), maxNamed)] {
		left = append(left, path.Path)
		named = append(named, fmt.Sprintf("%s (%s)", path.Path, path.Why))
	}
	if len(paths) > maxNamed {
		named = append(named, fmt.Sprintf("and %d more", len(paths)-maxNamed))
	}
	note := messages.Noted{Warning: true, Text: "left out of the commits: " + strings.Join(named, ", "), LeftOut: left}
	if slices.ContainsFunc(paths, func(path git.LeftOut) bool { return path.Oversized }) {
		note.Text += "; what is too large stays uncommitted until it is smaller, so if the run made it by mistake, restore or delete it, or have git ignore it"
		note.ToModel = true
	}
	return note
}

func (w *workspace) restore(commit string) error {
	w.closeChain()
	if err := errors.Join(w.Host.MakeTree(w.ctx), w.openRepo()); err != nil {
		return err
	}
	return w.repo.Restore(w.ctx, w.Host.Chain(&w.Start), commit)
}
