// Package workspace owns the actor that touches a session's checkout: the file
// tools, and the chain of per-turn commits.
package workspace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/actors/workspace/internal/files"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/sandbox"
	"github.com/troupe-agent/troupe/supervisor"
)

// New returns the workspace actor. All its state is on disk, and is opened when first needed.
// shell finds the session's shell, which is spawned before any tool is called.
func New(session mail.Session, shell func() *supervisor.Ref) supervisor.Producer {
	return func(self *supervisor.Self) supervisor.Actor {
		return &workspace{self: self, ctx: self.Context(), Session: session, shell: shell, noted: map[string]bool{}}
	}
}

type workspace struct {
	mail.Session
	self  *supervisor.Self
	ctx   context.Context
	shell func() *supervisor.Ref

	tree  *files.Tree
	repo  *git.Repo
	jail  *sandbox.Jail
	chain *git.Chain
	// written are the paths that edit tools wrote since the last snapshot.
	written []string
	// noted are those that the session's own tree has been told of.
	noted map[string]bool
	// viewEnded is closed when the jail through which tree was opened has ended.
	viewEnded <-chan struct{}
}

func (w *workspace) Receive(message any) {
	switch call := message.(type) {
	case *tools.ReadFile:
		w.beside(&call.Call, call.Path, false, func(r reader) (tools.Result, error) { return r.read(call) })
	case *tools.ListDir:
		w.beside(&call.Call, call.Path, false, func(r reader) (tools.Result, error) { return text(r.tree.List(r.path, call.Exclude...)) })
	case *tools.Search:
		w.beside(&call.Call, call.Path, true, func(r reader) (tools.Result, error) { return text(r.search(call)) })
	case *tools.FindFiles:
		w.beside(&call.Call, call.Path, true, func(r reader) (tools.Result, error) { return text(r.find(call)) })
	case *mail.FindDirectory:
		call.Respond(w.directory(call.Path))
	case *tools.ApplyEdit:
		call.Respond(w.use(func() (tools.Result, error) { return w.changed(w.edit(call)) }))
	case *tools.ApplyPatch:
		call.Respond(w.use(func() (tools.Result, error) { return w.changed(w.editor(call.Marked).Patch(call.Patch)) }))
	case *mail.NameFiles:
		call.Respond(w.names(call.Arguments))
	case *mail.DigestFiles:
		call.Respond(w.digests(call.Paths))
	case *mail.ReadTexts:
		call.Respond(w.texts(call.Paths))
	case *mail.OpenRoot:
		call.Respond(w.root())
	case *mail.Commit:
		call.Respond(w.commit(call), nil)
	case *mail.Restore:
		call.Respond(messages.Done{}, w.restore(call.Commit))
	case *mail.Join:
		call.Respond(messages.Done{}, w.join(call))
	case *mail.Inspect:
		call.Respond(w.inspect(call.Tree))
	case *mail.FindUncommitted:
		call.Respond(w.findUncommitted())
	case *mail.CompareTests:
		call.Respond(w.compareTests(&call.View))
	case *mail.CloseWorkspace:
		call.Respond(w.close(call))
	case *mail.HandOver:
		call.Respond(w.handOver())
	case *mail.FindLag:
		call.Respond(w.lag(), nil)
	case *mail.TakeUserEdits:
		call.Respond(w.takeUserEdits())
	default:
		supervisor.Unexpected(message)
	}
}

// use runs a file tool with the tree open.
func (w *workspace) use(tool func() (tools.Result, error)) (tools.Result, error) {
	if own := w.Host.Tree(); own != nil {
		if err := w.openOwnTree(own); err != nil {
			return tools.Result{}, err
		}
	}
	if w.tree == nil {
		at := w.Host.Location
		policy := files.Policy{Root: at.Checkout, Umask: w.Host.Umask(), Hidden: w.Host.HiddenIn(at.Checkout), Secrets: w.Host.Withheld(w.ctx)}
		if !w.Host.Profile.Edits {
			policy.ReadOnly = []string{at.Checkout}
		} else if at.GitDir != "" {
			policy.ReadOnly = []string{at.GitDir, at.CommonDir}
		}
		tree, err := files.Open(policy)
		if err != nil {
			return tools.Result{}, err
		}
		w.keepOpen(tree)
	}
	return tool()
}

func (w *workspace) keepOpen(tree *files.Tree) {
	w.tree = tree
	context.AfterFunc(w.ctx, func() { _ = tree.Close() })
}

func (w *workspace) closeFiles() {
	if w.tree != nil {
		_ = w.tree.Close() // nothing is written through it
		w.tree = nil
	}
}

// unignored lists the files that git does not ignore. Outside a repository it is nil, which means all.
func (w *workspace) unignored(ctx context.Context) ([]string, error) {
	if w.Host.Location.GitDir == "" {
		return nil, nil
	}
	if w.Host.Profile.Commits {
		if err := w.openChain(); err != nil {
			return nil, err
		}
		paths, err := w.chain.Files(ctx)
		return append([]string{}, paths...), err
	}
	if own := w.Host.Tree(); own != nil {
		if err := w.openRepo(); err != nil {
			return nil, err
		}
		versioned, err := w.repo.Versioned(ctx, own.Start)
		return append([]string{}, slices.Sorted(maps.Keys(versioned))...), err
	}
	var listed, complaint strings.Builder
	list := sandbox.Command{Argv: []string{"git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--others", "--exclude-standard"}}
	if exit, err := sandbox.Run(ctx, w.Host, list, nil, &listed, &complaint); err != nil || exit != 0 {
		return nil, cmp.Or(err, fmt.Errorf("git cannot list the files: %s", messages.Headline(complaint.String(), 200)))
	}
	return append([]string{}, strings.FieldsFunc(listed.String(), func(r rune) bool { return r == 0 })...), nil
}

func (w *workspace) edit(call *tools.ApplyEdit) (files.Change, error) {
	edits := make([]files.Edit, len(call.Edits))
	for i, edit := range call.Edits {
		edits[i] = files.Edit{Old: edit.OldString, New: edit.NewString, Kind: string(edit.Kind), All: edit.ReplaceAll, Expected: edit.Expected}
	}
	return w.editor(call.Marked).Edit(call.Path, edits)
}

func (w *workspace) editor(marked bool) *files.Tree {
	_, keys := w.Host.Secrets()
	return w.tree.Minding(files.Keys{Values: keys, Redact: w.Host.Redact, Marked: marked})
}

func text(text string, err error) (tools.Result, error) { return tools.Result{Text: text}, err }

func (w *workspace) changed(change files.Change, err error) (tools.Result, error) {
	w.written = append(w.written, change.Paths...)
	if err == nil {
		err = w.noteWritten(change.Paths)
	}
	return tools.Result{Text: change.Summary, Diff: change.Diff, Written: change.Paths, Before: change.Before}, err
}
