// Package landing owns how a session's work lands on a branch: where, with which commits, and after which trial.
package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/workspace/evidence"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/persistence/tree"
	"github.com/troupe-agent/troupe/supervisor"
)

// Merge is one landing of a session's branch.
type Merge struct {
	*messages.Merge
	Host *host.Host
	View *messages.View
	// Unattended says that nobody has looked at the work, as under git.auto_merge.
	Unattended bool
	// Group is set for a child.
	Group *Group
	// State is set for a machine: the session that made its last commit, and whose gate is tried.
	State *messages.View
	// Docker is the actor that leases dev containers.
	Docker *supervisor.Ref
	// Progress tells whoever waits how a trial goes. Record journals its start and end.
	Progress func(text string, step bool)
	Record   func(messages.Body)

	// without are the user's untracked files, when a trial is to do without them.
	without []string
}

// Land merges the branch. The caller has its turn in the queue. It is safe to repeat, and a refusal moves nothing.
// wanted ends a trial, and with it the merge, but never cuts short the writing of files.
func (m Merge) Land(ctx, wanted context.Context) (messages.Landing, error) {
	h, view := m.Host, m.View
	landing := messages.Landing{SessionID: view.SessionID, Method: cmp.Or(m.Method, h.Config.Git.MergeMethod), Notes: []string{}}
	if err := h.CheckOwns(view); err != nil {
		return landing, err
	}
	if view.Commits == 0 {
		return landing, messages.Refuse("session %s made no commits, so there is nothing to merge", view.SessionID)
	}
	if view.LandedChild != "" && cmp.Or(m.Into, view.MergedInto) == view.MergedInto && view.Worktree != nil && view.OwnTree == "" {
		return landing, messages.Refuse("session %s has landed with its attempt %s; `troupe sessions merge CHILD` lands another in its place", view.SessionID, view.LandedChild)
	}
	if err := h.Publish(ctx, view); err != nil {
		return landing, err
	}
	repo, err := h.Origin().Repo(ctx)
	if err == nil && view.MergedInto == "" {
		err = host.CheckWork(ctx, repo, view, false)
	}
	if err != nil {
		return landing, err
	}
	options := m.options(landing.Method)
	tasks, err := m.chosen()
	if err == nil && view.List != nil {
		err = m.cutList(ctx, repo, tasks, &options)
	}
	if err != nil {
		return landing, err
	}
	if m.Unattended {
		if m.without, err = m.prepareUnattended(ctx, repo, &options); err != nil {
			return landing, err
		}
	}
	merged, tried, err := m.tryAndMerge(ctx, wanted, repo, options)
	if errors.Is(err, git.ErrConflict) {
		err = m.conflict(err, options.Into)
	}
	if err != nil {
		return landing, err
	}
	landing.Into, landing.SHA, landing.Before = cmp.Or(merged.Into, "HEAD"), merged.Commit, merged.Before
	landing.AlreadyMerged, landing.Tried = merged.AlreadyMerged, tried
	if merged.Partial {
		landing.Tasks = idsOf(tasks)
	}
	landing.Notes = append(landing.Notes, m.alterations(ctx, repo, tasks)...)
	landing.Notes = append(landing.Notes, merged.Notes...)
	landing.Notes = append(landing.Notes, m.caveats(ctx, repo, merged, tried)...)
	return landing, nil
}

func (m Merge) conflict(cause error, into string) error {
	view := m.View
	text := fmt.Sprintf("%v; have the run resolve them with %s, or run `git merge %s` in a clean checkout", cause, resumeCommand(view, into), view.Branch)
	switch {
	case view.IsMachine():
		text = fmt.Sprintf("%v; run `git merge %s` in a clean checkout, and resolve them there", cause, view.Branch)
	case len(m.Tasks) > 0:
		text = fmt.Sprintf("%v; %s", cause, chooseMore)
	}
	return &messages.Problem{Code: messages.CodeConflict, Text: text, Exit: messages.ExitUnfinished}
}

func (m Merge) options(method string) git.MergeOptions {
	h, view := m.Host, m.View
	options := git.MergeOptions{
		Branch: view.Branch, Base: view.BaseSHA, Into: cmp.Or(m.Into, view.BaseBranch), Create: m.Into != "", Method: method,
		Message: cmp.Or(m.Message, h.Redact(wholeMessage(view))), DistrustConfig: view.OwnTree == "" && view.Isolation != "none",
	}
	shown := view
	if m.Group != nil {
		shown, options.Replaces = &m.Group.Parent, m.Group.replaced(view, options.Into)
	}
	if shown.Worktree == nil && shown.Workspace == h.Origin().Location.Checkout {
		options.Shown = new(h.Chain(shown))
	}
	if method == "tasks" && m.Message == "" {
		options.Steps = gitSteps(view)
	}
	if view.Gate == messages.GateGreen && !m.NoVerify {
		options.Certified = []string{view.Tree}
	}
	return options
}

// prepareUnattended refuses work that somebody must read first, and has more trees tried than a merge by hand does.
// It returns the user's untracked files that the run had, which a clone will not.
func (m Merge) prepareUnattended(ctx context.Context, repo *git.Repo, options *git.MergeOptions) (untracked []string, err error) {
	view := m.View
	byHand := fmt.Sprintf("`troupe sessions merge %s` lands it", view.SessionID)
	if view.TestsChanged {
		return nil, fmt.Errorf("it changed tests that it does not pass; %s", byHand)
	}
	if m.ranNoTests() {
		hadTests, err := evidence.HadTests(ctx, repo, view)
		if err != nil {
			return nil, err
		}
		if hadTests {
			return nil, fmt.Errorf("no test ran, though the project had tests when the run began; %s", byHand)
		}
		options.Certified = []string{view.Tree}
	}
	if options.Certified == nil {
		return nil, nil
	}
	lacking, err := repo.Lacking(ctx, m.Host.Chain(view), view.Tree)
	untracked = slices.DeleteFunc(lacking, tree.InFolder)
	if len(untracked) > 0 {
		options.Certified = []string{}
	}
	return untracked, err
}

func (m Merge) ranNoTests() bool { return m.View.PinnedGate != nil && m.View.Gate == messages.GateNone }

func resumeCommand(view *messages.View, into string) string {
	return fmt.Sprintf("`troupe resume %s --merge %s`", view.SessionID, cmp.Or(into, "HEAD"))
}

func (m Merge) alterations(ctx context.Context, repo *git.Repo, tasks []messages.ListTask) []string {
	if len(m.Tasks) > 0 {
		return listNotes(tasks)
	}
	altered, _ := evidence.Altered(ctx, repo, m.View, m.View.TipSHA) // the merge has read the branch
	switch {
	case len(altered) == 0:
		return nil
	case m.View.TestsChanged:
		return []string{"the gate fails with the original tests, and the run " + messages.Alterations(altered)}
	}
	return []string{"a green gate proves less here, as the run " + messages.Alterations(altered)}
}

// caveats says how what landed differs from what the gate saw, and what of the user's is still set aside.
// The merge is done, so what cannot be read is passed over.
func (m Merge) caveats(ctx context.Context, repo *git.Repo, merged git.Merged, tried bool) (notes []string) {
	view, start := m.View, m.Host.Chain(cmp.Or(m.State, m.View))
	if into := cmp.Or(merged.Into, "HEAD"); view.LastVerify != nil && !merged.AlreadyMerged {
		if merged.Tree != view.Tree && !tried {
			notes = append(notes, into+" has changes that the run did not have, so the gate has not run on the tree that landed; run it there")
		}
		if lacking, err := repo.Lacking(ctx, start, merged.Commit); err == nil && len(lacking) > 0 && len(m.without) == 0 {
			notes = append(notes, fmt.Sprintf("the gate ran with untracked or ignored files that %s lacks: %s; commit those that it needs", into, git.Named(lacking)))
		}
		if mixed := start.Unlanded(); mixed != "" && view.Gate != messages.GateGreen {
			notes = append(notes, fmt.Sprintf("the gate ran with your edits to %s, which are not the run's; commit those that it needs", mixed))
		}
	}
	if folders := m.Host.InstalledBy(view).Folders(); len(folders) > 0 && !merged.AlreadyMerged {
		notes = append(notes, fmt.Sprintf("the tasks installed dependencies in %s, which no commit holds; install them in your checkout too", git.Named(folders)))
	}
	stashes, _ := repo.Stashes(ctx, view.Branch)
	for _, stash := range stashes {
		notes = append(notes, fmt.Sprintf("your changes from before the run are still in the stash; `git stash apply %.12s` brings them back", stash))
	}
	return notes
}
