package launch

import (
	"context"

	"github.com/troupe-agent/troupe/actors/internal/control"
	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/messages"
)

// undo takes back the operator's last message to an ended session, in an execution that does nothing else.
func undo(ctx context.Context, s *control.Sessions, h *host.Host, view messages.View, command *messages.Resume) (messages.View, error) {
	if view.Traits().Commits && (!view.Conversation || !hasMessage(s, &view)) {
		if err := CheckUnlanded(&view, h); err != nil {
			return view, err
		}
	}
	switch {
	case view.Discarded:
		return view, messages.Refuse("session %s is discarded, so the checkout has nothing of it to undo", view.SessionID)
	case !hasMessage(s, &view):
		return view, messages.Refuse("there is no message of yours to take back")
	}
	if command.Launcher.Away == "" {
		command.Launcher.Away = messages.AwayDeny // nothing will ask
	}
	h.Profile.Servers = nil // no tool will be called
	if err := h.Config.CheckRecorded(view.Model); err != nil {
		return view, err
	}
	l, err := prepare(s, h, command.Launcher, command.Options, view.Model)
	if err != nil {
		return view, err
	}
	defer l.close()
	l.undoes, l.start.Conversation = true, view.Conversation
	return l.resume(ctx, view, nil, "")
}

// hasMessage reports whether the operator has said anything that is not yet undone.
func hasMessage(s *control.Sessions, view *messages.View) bool {
	said := 0
	_ = s.Ledger.Replay(view.Key(), 0, func(event messages.Event) { // unread, there is none
		switch body := event.Body.(type) {
		case messages.MessageQueued:
			if body.Kind == messages.KindTask || body.Kind == messages.KindSteer {
				said++
			}
		case messages.Undone:
			said--
		case messages.Merged:
			if view.Conversation {
				said = 0
			}
		}
	})
	return said > 0
}

// CheckUnlanded refuses a session whose edits are not its own to take back.
func CheckUnlanded(view *messages.View, h *host.Host) error {
	switch {
	case !view.Traits().Commits:
		return messages.Refuse("session %s has the mode %s, and only a run's edits can be taken back", view.SessionID, view.Mode)
	case view.RepoID != h.RepoID():
		return view.Astray()
	case view.Checkout() != h.Location.Checkout:
		return messages.Refuse("session %s ran in %s, which is no longer that checkout", view.SessionID, view.Checkout())
	case view.MergedInto != "" && !view.Unmerged:
		return messages.Refuse("session %s has landed on %s; `troupe sessions receipt %[1]s` gives the command that reverts it", view.SessionID, view.MergedInto)
	}
	return nil
}
