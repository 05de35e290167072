package launch

import (
	"context"

	"github.com/troupe-agent/troupe/actors/group/members"
	"github.com/troupe-agent/troupe/actors/group/parts"
	"github.com/troupe-agent/troupe/actors/internal/control"
	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/transcript"
)

// ReadChange finds what a review would read. It starts nothing, and needs no model.
func ReadChange(ctx context.Context, _ *control.Sessions, h *host.Host, command *messages.ReadChange) (change messages.Change, err error) {
	h = h.As(messages.ModeReview, messages.Options{}, host.ByOperator)
	repo, err := h.Repo(ctx)
	if err != nil {
		return change, err
	}
	if command.Base == "" {
		change, err = repo.UncommittedChange(ctx)
	} else {
		change, err = repo.BranchChange(ctx, command.Base)
	}
	if err != nil {
		return change, err
	}
	diff, err := parts.Diff(ctx, h, &change)
	for _, file := range transcript.ParseDiff(diff).Files {
		if file.Binary && file.Status != transcript.FileDeleted {
			change.Unread = append(change.Unread, messages.Unread{Path: file.Path, Why: "it is binary, so the diff has only its name"})
		}
	}
	return change, err
}

// startReview starts a session that is one group of reviewers, and never calls a model itself.
func (l *launch) startReview(ctx context.Context, session messages.SessionStarted, change *messages.Change) (messages.View, error) {
	if _, _, err := members.Reviewers(l.host, l.start.Model); err != nil {
		return messages.View{}, err
	}
	key := messages.SessionKey(session.SessionID, session.RepoID)
	if err := l.claim(ctx, key, true); err != nil {
		l.unconfine(ctx, key)
		return messages.View{}, err
	}
	l.start.Base, l.start.From, l.start.Tip, l.start.Tree = change.Base, change.Base, change.Commit, change.Tree
	return l.open(ctx, key, 0, mail.Events(session), mail.Events(messages.GroupStarted{Group: "g1", Change: change}))
}
