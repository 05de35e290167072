package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/supervisor"
)

func (d Desk) run(ctx context.Context, from supervisor.Incoming, command *messages.Run) (messages.View, error) {
	ctx, release := context.WithCancel(ctx)
	defer release()
	id := cmp.Or(command.SessionID, newID(command.Launcher.ID))
	h, err := host.New(command.Caller, from.Peer)
	if err = cmp.Or(err, checkID(id), checkTask(command)); err != nil {
		return messages.View{}, err
	}
	key := messages.SessionKey(id, h.RepoID())
	if view, err := d.Ledger.View(key); err == nil && view.Launcher.ID == command.Launcher.ID {
		return d.rejoin(ctx, h, view, command.Launcher, "")
	} else if err == nil {
		return view, messages.Refuse("a session named %s exists; choose another --session-id, or continue it with `troupe resume %[1]s`", id)
	}
	l, err := d.prepare(h, command.Mode, command.Launcher, command.Options, command.Options.Model)
	if err != nil {
		return messages.View{}, err
	}
	if err := l.claim(ctx, key); err != nil {
		l.unconfine(ctx, key)
		return messages.View{}, err
	}
	session := messages.SessionStarted{
		SessionID: id, RepoID: h.RepoID(), Repository: h.Repository(), Workspace: h.Location.Checkout, Mode: command.Mode, Task: h.Redact(command.Task),
	}
	l.pinGate(nil)
	system, said, err := l.brief(ctx, command, &session)
	if err == nil && command.Mode == messages.ModeRun {
		err = l.branchOff(ctx, &session, command.SessionID != "")
	}
	if err != nil {
		l.unconfine(ctx, key)
		return messages.View{}, err
	}
	return l.open(ctx, key, 0, []messages.Event{{Body: session, Message: system}}, said)
}

// brief gathers all that a new session is told. It comes before the checkout is touched, as it may refuse.
func (l *launch) brief(ctx context.Context, command *messages.Run, session *messages.SessionStarted) (system *messages.Message, said []messages.Event, err error) {
	seed, err := l.seed(ctx, command, session)
	if err != nil {
		return nil, nil, err
	}
	if system, session.Usable, err = l.systemPrompt(command); err != nil {
		return nil, nil, err
	}
	var steers []string
	for _, pin := range command.Pins {
		steers = append(steers, "/pin "+pin)
	}
	if command.Standing != "" {
		steers = append(steers, "/standing "+command.Standing)
	}
	directed, err := l.direct(messages.View{Mode: command.Mode}, steers...)
	return system, append([]messages.Event{l.say(messages.KindTask, session.Task, seed)}, directed...), err
}

func checkTask(command *messages.Run) error {
	if strings.TrimSpace(command.Task) == "" && command.From == "" {
		return messages.Refuse(`the task is empty; say what to do, as in: troupe %s "why does the test fail?"`, command.Mode)
	}
	return withinLimit("task", command.Task, command.Standing)
}

// branchOff starts a new session's chain at HEAD. A clean tree is the usual case, so it
// is tried first: asking git beforehand would read the whole checkout twice.
func (l *launch) branchOff(ctx context.Context, session *messages.SessionStarted, named bool) error {
	session.Branch = "troupe/" + session.SessionID
	if named {
		if taken, err := l.repo.BranchExists(ctx, session.Branch); err != nil || taken {
			return cmp.Or[error](err, messages.Refuse("the branch %s exists; choose another --session-id", session.Branch))
		}
	}
	var group errgroup.Group
	group.Go(func() error {
		head, err := l.repo.Head(ctx)
		session.BaseBranch = head.Branch
		return err
	})
	view, options := messages.View{SessionID: session.SessionID, RepoID: session.RepoID, Branch: session.Branch}, &l.start.Options
	if options.DirtyTree = cmp.Or(options.DirtyTree, l.host.Config.Git.DirtyTree); options.DirtyTree != "ask" {
		return cmp.Or(l.begin(ctx, view), group.Wait())
	}
	options.DirtyTree = string(git.Refuse)
	err := l.begin(ctx, view)
	if options.DirtyTree = ""; errors.Is(err, git.ErrDirty) {
		if err = l.refuseDirtyTree(ctx); err == nil {
			err = l.begin(ctx, view)
		}
	}
	return cmp.Or(err, group.Wait())
}

// refuseDirtyTree names the user's changes. There are none if all that differs is what a run leaves out.
func (l *launch) refuseDirtyTree(ctx context.Context) error {
	const named = 3
	dirty, err := l.repo.Dirty(ctx)
	if err != nil || len(dirty) == 0 {
		return err
	}
	paths := strings.Join(dirty[:min(len(dirty), named)], ", ")
	if len(dirty) > named {
		paths += fmt.Sprintf(" and %d more", len(dirty)-named)
	}
	next := "commit them"
	for _, key := range l.Ledger.Recent(l.host.RepoID(), 1) {
		if last, err := l.Ledger.View(key); err == nil && last.Unmerged && last.Workspace == l.host.Location.Checkout {
			next = fmt.Sprintf("if they are the last run's, land them with `troupe sessions merge %s`; else commit them", last.SessionID)
		}
	}
	return messages.Refuse("the checkout has uncommitted changes (%s); %s, or set git.dirty_tree (or --dirty-tree) to stash or include", paths, next).
		WithCode(messages.CodeDirtyTree)
}
