package operator

import (
	"context"
	"fmt"

	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/supervisor"
)

// Decide gives a session, live or ended, the answer to its queued approval.
func (d Desk) Decide(ctx context.Context, answer *messages.Answer) error {
	_, err := d.deliver(ctx, answer)
	return err
}

// Witness has the device's signed logs take in what they lack of sessions whose journals are about to be dropped.
func (d Desk) Witness(ctx context.Context, keys []string) error {
	for _, key := range keys {
		if view, err := d.Ledger.View(key); err == nil && (view.Options.Scope.Audit || view.Options.Scope.HITL) {
			if _, err := supervisor.Insist(ctx, d.Audit, &mail.Witness{Key: key}); err != nil {
				return fmt.Errorf("session %s is kept, as the audit trail could not record it: %w", view.SessionID, err)
			}
		}
	}
	return nil
}
