package client

import (
	"context"

	"github.com/troupe-agent/troupe/messages"
)

// NewReview builds the request for a review of the uncommitted changes in dir or, with a base, of its branch.
// There is no point in sending one whose Change is not Readable.
func (c *Client) NewReview(ctx context.Context, dir, base string, options messages.Options, terms Terms) (Launch, error) {
	request := &messages.Run{Mode: messages.ModeReview, Options: options}
	launch, err := c.NewRun(ctx, dir, request, terms)
	if err != nil {
		return launch, err
	}
	change, err := Call(ctx, c, &messages.ReadChange{Caller: request.Caller, Base: base})
	request.Task, request.Change = "Review "+change.Title, &change
	return launch, err
}

// ReviewReport reads what the review of a change has come to.
func (c *Client) ReviewReport(ctx context.Context, view *messages.View, change messages.Change) (messages.ReviewReport, error) {
	report := messages.NewReviewReport(change)
	err := c.Replay(ctx, view.Key(), 0, func(event messages.Event) error {
		report.Apply(event)
		return nil
	})
	return report, err
}
