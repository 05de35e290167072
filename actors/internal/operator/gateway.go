package operator

import (
	"context"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/supervisor"
)

// Sessions is the part of the desk that a gateway may use on its clients' behalf. It cannot answer an approval.
type Sessions struct{ Desk *Desk }

// Steer steers a live session.
func (s Sessions) Steer(ctx context.Context, command *messages.Steer) error {
	_, err := s.Desk.steer(ctx, supervisor.Incoming{}, command)
	return err
}

// Stop ends a session, resumably, and returns it once it has ended.
func (s Sessions) Stop(ctx context.Context, key, detail string) (messages.View, error) {
	if _, err := s.Desk.stop(ctx, supervisor.Incoming{}, &messages.Stop{Key: key, Reason: messages.EndSteerAbort, Detail: detail}); err != nil {
		return messages.View{}, err
	}
	return s.Desk.awaitEnd(ctx, supervisor.Incoming{}, &messages.AwaitEnd{Key: key})
}
