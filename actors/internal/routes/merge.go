package routes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/troupe-agent/troupe/actors/internal/control"
	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/launch"
	"github.com/troupe-agent/troupe/actors/workspace/landing"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/supervisor"
)

func merge(ctx context.Context, s *control.Sessions, h *host.Host, command *messages.Merge) (messages.Landing, error) {
	command = throughList(s, command)
	wanted, giveUp := context.WithCancel(ctx)
	defer giveUp()
	progress := h.Watched(ctx, command.Watcher, giveUp)
	leave, err := landing.Queue(wanted, h, progress)
	if err != nil {
		return messages.Landing{}, err
	}
	defer leave()
	ctx, release := context.WithCancel(ctx)
	defer release()
	// The second claim keeps a session with a worktree from being resumed meanwhile.
	for _, checkout := range []string{h.Location.Checkout, command.Key} {
		if err := s.Claim(ctx, command.Key, checkout); err != nil {
			return messages.Landing{}, err
		}
	}
	view, err := s.Ledger.View(command.Key)
	if err != nil {
		return messages.Landing{}, err
	}
	if view.Machine != nil && (command.Into == "" || view.MergedInto == "troupe/machine-"+view.Machine.Instance) {
		return messages.Landing{}, messages.Refuse("session %s is a state of machine %s, on whose branch its work goes; `troupe sessions merge %[2]s` lands that",
			view.SessionID, view.Machine.Instance)
	}
	if view.Conversation && view.Unmerged && view.Checkout() == h.Location.Checkout {
		repo, err := h.Repo(ctx)
		if err != nil {
			return messages.Landing{}, err
		}
		view.BaseBranch = cmp.Or(launch.FollowedBranch(ctx, repo, &view), view.BaseBranch)
		if err := refuseReverted(ctx, repo, h.Chain(&view), command); err != nil {
			return messages.Landing{}, err
		}
	}
	group, err := groupOf(s, &view)
	if err != nil {
		return messages.Landing{}, err
	}
	record := func(body messages.Body) {
		_ = s.Ledger.Note(context.WithoutCancel(ctx), command.Key, body) // the merge reports the trial too
	}
	landed, err := landing.Merge{Merge: command, Host: h, View: &view, Group: group, Docker: s.Docker, Progress: progress, Record: record}.Land(ctx, wanted)
	if err != nil {
		return landed, err
	}
	ctx = context.WithoutCancel(ctx)
	if group != nil {
		settled, unsettled := group.Settle(ctx, h, &view, landed)
		err = errors.Join(unsettled, s.Ledger.Note(ctx, group.Parent.Key(), settled...))
	}
	if view.MergedInto != landed.Into || !landed.AlreadyMerged {
		err = errors.Join(err, s.Ledger.Note(ctx, command.Key, landed.Event()))
	}
	if err != nil && !errors.Is(err, supervisor.ErrStopped) {
		landed.Notes, err = append(landed.Notes, fmt.Sprintf("the merge landed but was not recorded: %v", err)), nil
	}
	return landed, err
}

// refuseReverted keeps a conversation from landing edits that the user has just taken out. Only its next message makes
// a version without them, and has the gate judge that.
func refuseReverted(ctx context.Context, repo *git.Repo, chain git.Start, command *messages.Merge) error {
	if command.NoVerify {
		return nil
	}
	reverted, err := repo.PartlyReverted(ctx, chain)
	if err != nil || len(reverted) == 0 {
		return err
	}
	return messages.Refuse("you have taken the edits to %s out of your checkout, and this would land them; "+
		"send the conversation a message first, which drops them, or land it all with `troupe sessions merge --no-verify`", git.Named(reverted))
}

// groupOf finds the ranked group in which a session was an attempt, if it was one.
func groupOf(s *control.Sessions, child *messages.View) (*landing.Group, error) {
	if child.ParentID == nil || child.Machine != nil {
		return nil, nil
	}
	key := messages.SessionKey(*child.ParentID, child.RepoID)
	if !slices.Contains(s.Ledger.Keys(key), key) {
		return nil, nil
	}
	var group landing.Group
	err := s.Ledger.Replay(key, 0, func(event messages.Event) {
		group.Parent.Apply(event)
		if ranking := group.Parent.Ranking; ranking != nil && slices.ContainsFunc(ranking.Attempts, func(a messages.Attempt) bool { return a.SessionID == child.SessionID }) {
			group.Ranking = *ranking
		}
	})
	switch {
	case err != nil:
		return nil, err
	case group.Parent.Live:
		return nil, messages.Refuse("its parent %s is still running; wait for it, or end it with `troupe stop %[1]s`", group.Parent.SessionID)
	case len(group.Ranking.Attempts) == 0:
		return nil, nil
	case group.Ranking.Joined != "":
		group.Joined, err = s.Ledger.View(messages.SessionKey(group.Ranking.Joined, child.RepoID))
	}
	return &group, err
}
