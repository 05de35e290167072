package supervisor

import (
	"context"
	"os"

	"github.com/troupe-agent/troupe/messages"
)

// Pass sends a command along with files. Unlike Call it never sends it again: if the
// daemon dies first, the outcome is unknown and the error is ErrDisconnected.
func Pass[R any](ctx context.Context, c *Client, request messages.Request[R], files ...*os.File) (R, error) {
	peer, err := c.connected(ctx)
	if err != nil {
		return *new(R), err
	}
	return Send(ctx, peer, request, files...)
}
