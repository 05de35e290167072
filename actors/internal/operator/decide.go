package operator

import (
	"context"

	"github.com/troupe-agent/troupe/messages"
)

// Decide gives a session, live or ended, the answer to its queued approval.
func (d Desk) Decide(ctx context.Context, answer *messages.Answer) error {
	_, err := d.deliver(ctx, answer)
	return err
}
