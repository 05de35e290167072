package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/supervisor"
)

func (d Desk) merge(ctx context.Context, from supervisor.Incoming, command *messages.Merge) (messages.Landing, error) {
	ctx, release := context.WithCancel(ctx)
	defer release()
	h, err := host.New(command.Caller, from.Peer)
	if err != nil {
		return messages.Landing{}, err
	}
	if _, err := supervisor.Ask(ctx, d.Registry, &mail.Claim{Key: command.Key, Checkout: h.Location.Checkout, Until: ctx}); err != nil {
		return messages.Landing{}, err
	}
	view, err := d.Ledger.View(command.Key)
	if err != nil {
		return messages.Landing{}, err
	}
	landing, err := land(ctx, h, &view, command)
	if err != nil || view.MergedInto == landing.Into && landing.AlreadyMerged {
		return landing, err
	}
	_, err = d.Ledger.Amend(context.WithoutCancel(ctx), command.Key, func(messages.View) ([]messages.Event, error) {
		return mail.Events(messages.Merged{Into: landing.Into, SHA: landing.SHA, Method: landing.Method}), nil
	})
	if err != nil && !errors.Is(err, supervisor.ErrStopped) {
		landing.Notes, err = append(landing.Notes, fmt.Sprintf("the merge landed but was not recorded: %v", err)), nil
	}
	return landing, err
}

func land(ctx context.Context, h *host.Host, view *messages.View, command *messages.Merge) (messages.Landing, error) {
	landing := messages.Landing{SessionID: view.SessionID, Method: cmp.Or(command.Method, h.Config.Git.MergeMethod), Notes: []string{}}
	if view.Commits == 0 {
		return landing, messages.Refuse("session %s made no commits, so there is nothing to merge", view.SessionID)
	}
	repo, err := h.Repo(ctx)
	if err != nil {
		return landing, err
	}
	merged, err := repo.Merge(ctx, git.MergeOptions{
		Branch: view.Branch, Base: view.BaseSHA, Into: cmp.Or(command.Into, view.BaseBranch),
		Method: landing.Method, Message: cmp.Or(command.Message, landingMessage(view)),
	})
	if errors.Is(err, git.ErrConflict) {
		err = &messages.Problem{Code: messages.CodeConflict, Text: err.Error(), Exit: messages.ExitUnfinished}
	}
	landing.Into, landing.SHA, landing.AlreadyMerged = cmp.Or(merged.Into, "HEAD"), merged.Commit, merged.AlreadyMerged
	landing.Notes = append(landing.Notes, merged.Notes...)
	return landing, err
}

// landingMessage is the task as the subject and the model's summary as the body, as plain text.
func landingMessage(view *messages.View) string {
	const subjectRunes = 72
	text := fmt.Sprintf("%s\n\n%s\n\nTroupe-Session: %s", messages.Headline(view.Task, subjectRunes), strings.TrimSpace(view.EndSummary), view.SessionID)
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (r < ' ' || r >= 0x7f && r <= 0x9f) {
			return -1
		}
		return r
	}, strings.Replace(text, "\n\n\n\n", "\n\n", 1))
}
