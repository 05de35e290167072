package launch

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/troupe-agent/troupe/actors/internal/control"
	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
)

// Guest is a coordinator's child, as a worker takes it up.
type Guest struct {
	// ID is its session's id here. History is its journal so far, which is kept seq for seq.
	ID       string
	History  []messages.Event
	Launcher messages.Launcher
	Options  messages.Options
	Budget   *mail.Budget
}

// Accepts says why a worker could not run a child on a model, if it could not.
func Accepts(h *host.Host, role, model string) error {
	if err := h.Config.CheckRecorded(model); err != nil {
		return err
	}
	_, err := h.Choose(cmp.Or(role, messages.ModeRun.Traits().Role), model)
	return err
}

// TakeUp starts a guest's next execution, in a clone of h's repository at its last commit.
func TakeUp(ctx context.Context, s *control.Sessions, h *host.Host, guest Guest) (view messages.View, err error) {
	ctx, release := context.WithCancel(ctx)
	defer release()
	l, err := prepare(s, childHost(h, messages.ModeRun, guest.Options), guest.Launcher, guest.Options, guest.Options.Model)
	if err != nil {
		return view, err
	}
	defer l.close()
	session, opens := guest.History[0].Body.(messages.SessionStarted)
	if !opens || session.Worktree == nil || session.Parent == "" {
		return view, errors.New("the history is not a child's")
	}
	session = messages.SessionStarted{
		SessionID: guest.ID, RepoID: h.RepoID(), Repository: h.Repository(), Workspace: h.WorktreeDir(guest.ID), Mode: messages.ModeRun, Task: session.Task,
		Branch: "troupe/" + guest.ID, Parent: session.Parent, StartSHA: session.StartSHA,
		Worktree: &messages.Worktree{Kind: "clone", Origin: h.Location.Checkout, Setup: session.Worktree.Setup},
	}
	guest.History[0].Body = session
	for _, event := range guest.History {
		view.Apply(event)
	}
	l.host.NoteRedacted() // the coordinator hides its keys in all that it sends, and does not say where
	view.OwnTree = ""     // no path of the coordinator's means anything here
	l.budget, l.start.Gate, l.start.Prompted = guest.Budget, view.PinnedGate, true
	for _, step := range []func() error{
		func() error { return checkGuest(&view, guest) },
		func() error { return l.claim(ctx, view.Key(), true) },
		func() error { return l.reenter(ctx, &view) },
		func() error { return l.begin(ctx, view, git.Include, "") },
		func() error { return l.host.MakeTree(ctx) },
		func() (err error) {
			l.system, _, err = l.systemPrompt(ctx, &messages.Run{})
			return err
		},
		func() error { return l.copyIn(ctx, view.Key(), guest.History) },
	} {
		if err := step(); err != nil {
			return view, err
		}
	}
	var said []messages.Event
	l.notes = slices.DeleteFunc(l.notes, func(note messages.Event) bool { return !note.Body.(messages.Noted).Warning })
	if view.Turn > 0 {
		said = append(said, mail.Say(messages.KindNotice, "You go on from your last commit, on another machine. Edits since that commit, background jobs and /tmp are gone: check the files."))
	}
	return l.open(ctx, view.Key(), view.Executions, nil, said)
}

// checkGuest refuses a history that would take the session anywhere but where the worker put it.
func checkGuest(view *messages.View, guest Guest) error {
	for _, event := range guest.History[1:] {
		_, restarts := event.Body.(messages.SessionStarted)
		_, groups := event.Body.(messages.GroupStarted)
		if directed, _ := event.Body.(messages.Directed); restarts || groups || view.List != nil || directed.Name == messages.DirectiveParallel {
			return errors.New("the history is not a child's")
		}
	}
	for _, commit := range []string{view.BaseSHA, view.TipSHA, view.StartSHA} {
		if !git.IsObjectName(commit) {
			return errors.New("the history names no commit to go on from")
		}
	}
	return nil
}
