package operator

import (
	"context"
	"errors"
	"fmt"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/landing"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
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
	landed, err := landing.Land(ctx, h, &view, command)
	if err != nil || view.MergedInto == landed.Into && landed.AlreadyMerged {
		return landed, err
	}
	_, err = d.Ledger.Amend(context.WithoutCancel(ctx), command.Key, func(messages.View) ([]messages.Event, error) {
		return mail.Events(landed.Event()), nil
	})
	if err != nil && !errors.Is(err, supervisor.ErrStopped) {
		landed.Notes, err = append(landed.Notes, fmt.Sprintf("the merge landed but was not recorded: %v", err)), nil
	}
	return landed, err
}
