// Package workspace owns the actor that touches a session's checkout: the file
// tools, and the chain of per-turn commits.
package workspace

import (
	"context"

	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/actors/workspace/internal/files"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/sandbox"
	"github.com/troupe-agent/troupe/supervisor"
)

// New returns the workspace actor. All its state is on disk, and is opened when first needed.
func New(session mail.Session) supervisor.Producer {
	return func(self *supervisor.Self) supervisor.Actor {
		return &workspace{ctx: self.Context(), Session: session}
	}
}

type workspace struct {
	mail.Session
	ctx context.Context

	tree  *files.Tree
	repo  *git.Repo
	jail  *sandbox.Jail
	chain *git.Chain
}

func (w *workspace) Receive(message any) {
	switch call := message.(type) {
	case *tools.ReadFile:
		call.Respond(w.use(func() (tools.Result, error) { return w.read(call) }))
	case *tools.ListDir:
		call.Respond(w.use(func() (tools.Result, error) { return text(w.tree.List(call.Path)) }))
	case *tools.Search:
		call.Respond(w.use(func() (tools.Result, error) { return text(w.search(call)) }))
	case *tools.ApplyEdit:
		call.Respond(w.use(func() (tools.Result, error) { return changed(w.edit(call)) }))
	case *tools.ApplyPatch:
		call.Respond(w.use(func() (tools.Result, error) { return changed(w.tree.Patch(call.Patch)) }))
	case *mail.Commit:
		call.Respond(w.commit(call), nil)
	case *mail.Restore:
		call.Respond(messages.Done{}, w.restore(call.Commit))
	case *mail.CloseWorkspace:
		call.Respond(w.close())
	default:
		supervisor.Unexpected(message)
	}
}

// use runs a file tool with the tree open.
func (w *workspace) use(tool func() (tools.Result, error)) (tools.Result, error) {
	if w.tree == nil {
		at := w.Host.Location
		tree, err := files.Open(files.Policy{
			Root: at.Checkout, Umask: w.Host.Umask(), Hidden: w.Host.Hidden(), ReadOnly: []string{at.GitDir, at.CommonDir},
		})
		if err != nil {
			return tools.Result{}, err
		}
		w.tree = tree
		context.AfterFunc(w.ctx, func() { _ = tree.Close() })
	}
	return tool()
}

func (w *workspace) read(call *tools.ReadFile) (tools.Result, error) {
	content, err := w.tree.Read(call.Path, call.StartLine, call.Limit)
	result := tools.Result{Text: content.Text}
	switch facts := w.Route.Facts; {
	case content.Image == nil:
	case facts.Images:
		result.Image = &messages.Block{Kind: messages.BlockImage, MediaType: content.MediaType, Data: content.Image}
	default:
		result.Text += "\nThis model is not known to take images, so it is not shown."
	}
	return result, err
}

func (w *workspace) search(call *tools.Search) (string, error) {
	if err := w.openChain(); err != nil {
		return "", err
	}
	candidates, err := w.chain.Files(call.Interrupt)
	if err != nil {
		return "", err
	}
	return w.tree.Search(call.Interrupt, call.Pattern, call.Path, call.Glob, append([]string{}, candidates...))
}

func (w *workspace) edit(call *tools.ApplyEdit) (files.Change, error) {
	edits := make([]files.Edit, len(call.Edits))
	for i, edit := range call.Edits {
		edits[i] = files.Edit{Old: edit.OldString, New: edit.NewString, Kind: edit.Kind}
	}
	return w.tree.Edit(call.Path, edits)
}

func text(text string, err error) (tools.Result, error) { return tools.Result{Text: text}, err }

func changed(change files.Change, err error) (tools.Result, error) {
	return tools.Result{Text: change.Summary, Diff: change.Diff}, err
}
