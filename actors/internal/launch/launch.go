// Package launch owns the start of every execution: a run, a resume, a fork, a child, a machine's state or a
// worker's guest. Each readies a launch, which settles the jail, the tree, the gate and the prompt, and then opens it.
package launch

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/troupe-agent/troupe/actors/group/members"
	"github.com/troupe-agent/troupe/actors/internal/control"
	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/provider"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/persistence/tree"
	"github.com/troupe-agent/troupe/supervisor"
)

// launch is an execution being readied. Everything that can refuse it comes before anything is changed.
type launch struct {
	*control.Sessions
	// host has the session's profile, and moves into its tree as that is settled.
	host *host.Host
	// route and subjects are read beside git's work, by goroutines that close waits for.
	route    func() provider.Route
	subjects func() string
	beside   sync.WaitGroup
	repo     *git.Repo
	start    messages.ExecutionStarted
	// gate is inherited from a parent or a forked run, and budget shared with a parent.
	gate   *messages.Gate
	budget *mail.Budget
	// lent is set for a child that borrows its parent's files.
	lent *mail.Files
	// worktree says that the session has a checkout of its own.
	worktree bool
	// undoes says that the execution only takes back the last message.
	undoes bool
	// previews says that nothing is to be started.
	previews bool
	// includes says that the user wants their edits since the last execution committed.
	includes bool
	// conflicts are the files that a merge left markers in.
	conflicts []string
	// reverted are the files out of which the user has taken a conversation's edits.
	reverted []string
	// typed and attachments are those of the host.Words that the execution starts with.
	typed       bool
	attachments []messages.Attachment
	// system, if set, replaces a pruned system prompt.
	system *messages.Message
	// setup is the worktree's setup command, and leftOut what an inferred gate does not test.
	setup, leftOut []string
	// inContainer and hasModule ask the place where commands run for a program and for a Python module. Either may be nil.
	inContainer func(program string) bool
	hasModule   func(python, module string) bool
	// prompt, if set, is the text of the MCP server's prompt that the operator's words name.
	prompt string
	// notes are events that follow the start, and told those that come last.
	notes, told []messages.Event
	// mends is the branch to merge into the work of a task that was sent back.
	mends string
	// installed is what the landed tasks of a child's list have installed.
	installed tree.Installed
}

func identified(launcher messages.Launcher, peer *supervisor.Peer) messages.Launcher {
	launcher.PID, launcher.Born = peer.PID, supervisor.Born(peer.PID)
	return launcher
}

// prepare checks that a profile and the caller's settings can be honoured. model is a flag or a recorded route. The launch must be closed.
func prepare(s *control.Sessions, h *host.Host, launcher messages.Launcher, options messages.Options, model string) (*launch, error) {
	if launcher.Interactive && h.Profile.Mode.CanConverse() {
		h = h.InConversation()
	}
	chosen, err := chooseModel(h, options, model)
	if err != nil {
		return nil, err
	}
	model = chosen.Provider + "/" + chosen.Model
	if h.Profile.Reviewed {
		if _, _, err := members.Reviewers(h, model); err != nil {
			return nil, err
		}
	}
	unattended := !launcher.Terminal && !launcher.Detached && launcher.Away == ""
	ruled := len(h.Config.Permissions.Allow)+len(h.Config.Permissions.AllowJailed) > 0
	if unattended && h.Profile.Converses {
		launcher.Away = messages.AwayDeny
	} else if unattended && h.Profile.Commands == host.Ask && !ruled {
		return nil, messages.Refuse("commands need approval and there is no terminal to ask on; pass --auto-approve or --detach, " +
			`set TROUPE_DETACHED_AWAY to wait, approve or deny, or set sandbox.run_commands`)
	}
	l := &launch{Sessions: s, host: h, route: sync.OnceValue(func() provider.Route { return h.Complete(chosen) })}
	l.beside.Go(func() { l.route() })
	l.start = messages.ExecutionStarted{Launcher: identified(launcher, h.Peer()), Options: options, Model: model, Labels: h.Profile.Cleared}
	l.start.Conversation = h.Profile.HandsBack
	if unattended && !h.Profile.Converses && h.Profile.Commands == host.Ask {
		l.note("there is no terminal to ask on, so a command that your rules do not allow is denied")
	}
	if chosen.Default {
		l.note(fmt.Sprintf("no model is set, so this is troupe's default for %s; `troupe model default %[1]s` chooses another", chosen.Provider))
	}
	if barred := h.Profile.Barred.Labels; len(barred) > 0 {
		l.note("withheld, as this device is not cleared for it: labels." + strings.Join(barred, ", labels."))
	}
	var fs unix.Statfs_t
	if unix.Statfs(s.Ledger.StateDir, &fs) == nil && fs.Bavail < fs.Blocks/10 {
		l.warn(fmt.Sprintf("the filesystem of %s has less than 10%% free", s.Ledger.StateDir))
	}
	l.warnOfHome()
	return l, nil
}

func (l *launch) close() { l.beside.Wait() }

func (l *launch) note(texts ...string) {
	for _, text := range texts {
		l.notes = append(l.notes, messages.Event{Body: messages.Noted{Text: text}})
	}
}

func (l *launch) warn(texts ...string) {
	for _, text := range texts {
		l.notes = append(l.notes, messages.Event{Body: messages.Noted{Warning: true, Text: text}})
	}
}

// claim takes the checkout until ctx ends, settles where commands run, and opens its repository.
func (l *launch) claim(ctx context.Context, key string, ownCheckout bool) (err error) {
	if err := l.Ledger.Room(); err != nil {
		return err
	}
	checkout := l.host.Location.Checkout
	if !l.host.Profile.Commits || ownCheckout {
		checkout = key // it edits nothing of the user's, so it keeps only itself from starting twice
	}
	if err := l.Claim(ctx, key, checkout); err != nil {
		return err
	}
	l.worktree = ownCheckout
	if err := l.confine(ctx, key); err != nil || !l.host.Profile.Commits {
		return err
	}
	l.repo, err = l.host.Origin().Repo(ctx)
	return err
}

// open journals the execution between the events that come before and after its
// start, and starts its actors. From here on the client leaving no longer cancels it.
func (l *launch) open(ctx context.Context, key string, executions int, before, after []messages.Event) (messages.View, error) {
	ctx = context.WithoutCancel(ctx)
	after = slices.Concat(after, l.told, l.vetGate(key))
	view, err := l.Ledger.Amend(ctx, key, func(view messages.View) ([]messages.Event, error) {
		if view.Executions != executions {
			return nil, messages.Refuse("session %s was started by another command just now", view.SessionID)
		}
		return slices.Concat(before, []messages.Event{{Body: l.start, Message: l.system}}, l.notes, after), nil
	})
	if err == nil {
		err = l.launch(ctx, view, l.start.Launcher)
	}
	return view, err
}

func (l *launch) launch(ctx context.Context, view messages.View, launcher messages.Launcher) error {
	session := mail.Session{Start: view, Host: l.host, Route: l.route(), Budget: l.budget, Lent: l.lent}
	_, err := supervisor.Insist(ctx, l.Registry, &mail.Launch{Session: session, Launcher: launcher})
	return err
}

// takeUp goes on with a session that exists: it gives a live one its actors again after a daemon's death, and resumes one that ended.
func (l *launch) takeUp(ctx context.Context, view messages.View, launcher messages.Launcher) (messages.View, error) {
	if !view.Live {
		return l.resume(ctx, view, nil, l.mends)
	}
	if err := l.rejoinFiles(ctx, &view); err != nil {
		return view, err
	}
	return view, l.launch(ctx, view, launcher)
}
