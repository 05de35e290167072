package routes

import (
	"context"
	"time"

	"github.com/troupe-agent/troupe/actors/internal/control"
	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/workspace/landing"
	"github.com/troupe-agent/troupe/messages"
)

func preparePush(ctx context.Context, s *control.Sessions, h *host.Host, command *messages.PreparePush) (messages.PreparedPush, error) {
	ctx, release := context.WithCancel(ctx)
	defer release()
	wanted, giveUp := context.WithCancel(ctx)
	defer giveUp()
	// No file of the checkout is written, so only the session is kept from being resumed meanwhile.
	if err := s.Claim(ctx, command.Key, command.Key); err != nil {
		return messages.PreparedPush{}, err
	}
	view, err := s.Ledger.View(command.Key)
	if err != nil {
		return messages.PreparedPush{}, err
	}
	if err := view.CheckPushable(); err != nil {
		return messages.PreparedPush{}, err
	}
	push := landing.Push{
		PreparePush: command, Host: h, View: &view, Receipt: &messages.Receipt{}, Docker: s.Docker, Progress: h.Watched(ctx, command.Watcher, giveUp),
	}
	if err := s.Ledger.Replay(command.Key, 0, func(event messages.Event) {
		push.History.Apply(event)
		push.Receipt.Apply(event)
	}); err != nil {
		return messages.PreparedPush{}, err
	}
	push.Receipt.Close(view)
	inherit(s, &push)
	push.History.LeftOut = append(push.History.LeftOut, leftOutOfTasks(s, &view)...)
	push.Record = func(body messages.Body) error {
		push.Receipt.Apply(messages.Event{Body: body, TS: time.Now()})
		return s.Ledger.Note(context.WithoutCancel(ctx), command.Key, body)
	}
	return push.Prepare(ctx, wanted)
}

// inherit adds what is known of the runs whose commits a fork or a child started from. One that was removed has nothing to add.
func inherit(s *control.Sessions, push *landing.Push) {
	for view, seen := *push.View, map[string]bool{}; view.SessionID != "" && !seen[view.SessionID]; {
		seen[view.SessionID] = true
		push.PrivateDirs = append(push.PrivateDirs, push.Host.Chain(&view).PrivateDir)
		source := view.ForkedFrom
		if view.ParentID != nil {
			source = *view.ParentID
		}
		if source == "" {
			return
		}
		var history messages.PushHistory
		key := messages.SessionKey(source, view.RepoID)
		view = messages.View{}
		_ = s.Ledger.Replay(key, 0, func(event messages.Event) {
			view.Apply(event)
			history.Apply(event)
		})
		push.History.Bases = append(push.History.Bases, history.Bases...)
		push.History.Moved = push.History.Moved || history.Moved
		push.History.ReachedGit = push.History.ReachedGit || history.ReachedGit
	}
}

// leftOutOfTasks gathers what the commits of a list's landed tasks did not take. A child that was removed has nothing to add.
func leftOutOfTasks(s *control.Sessions, view *messages.View) []string {
	if view.List == nil {
		return nil
	}
	var history messages.PushHistory
	for _, task := range view.List.With(messages.ListLanded) {
		_ = s.Ledger.Replay(messages.SessionKey(task.Child, view.RepoID), 0, history.Apply)
	}
	return history.LeftOut
}
