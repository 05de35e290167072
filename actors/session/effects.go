package session

import (
	"context"
	"errors"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/provider"
	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/sandbox"
	"github.com/troupe-agent/troupe/supervisor"
)

// effect is slow work. It runs outside the mailbox, never sees the state, and
// comes back as events. interrupt ends when the operator wants it cut short.
type effect interface {
	run(ctx, interrupt context.Context, with *Wiring) []messages.Event
}

type openShell struct{ beside bool }

func (openShell) run(ctx, _ context.Context, with *Wiring) (events []messages.Event) {
	if with.Host.Profile.Borrows || with.Host.Profile.Commands == host.Deny && with.Start.Isolation == string(sandbox.None) && with.Start.OwnTree == "" {
		return nil
	}
	notes, err := supervisor.Insist(ctx, with.Shell, &mail.OpenShell{})
	if err != nil && !errors.Is(err, supervisor.ErrDisconnected) {
		return stop(messages.EndSandboxUnavailable, "%v", err).events
	}
	for _, note := range notes {
		events = append(events, messages.Event{Body: messages.Noted{Text: note}})
	}
	return events
}

// callModel is filled in by the actor as it starts.
type callModel struct {
	client  *provider.Client
	request provider.Request
	// after is the event that the reply's deltas follow.
	after int64
	past  provider.Past
	// warns says that a reply with no price is worth a warning.
	warns bool
}

func (c callModel) run(ctx, interrupt context.Context, with *Wiring) []messages.Event {
	key := with.Start.Key()
	reply, err := with.try(interrupt, c.client, c.request, provider.Observer{
		Delta: func(delta messages.Delta) {
			with.Ledger.Writer.Tell(mail.Stream{Key: key, After: c.after, Delta: delta})
		},
		Retry: func(retry provider.Retry) {
			retried := messages.ModelRetried{Attempt: retry.Attempt, Of: retry.Of, WaitS: retry.Wait.Seconds(), Cause: retry.Cause, Usage: retry.Spent}
			c.after, _ = supervisor.Ask(ctx, with.session, &mail.Record{Bodies: []messages.Body{retried}}) // it fails only when this call is given up too
		},
	}, c.past)
	switch {
	case errors.Is(err, provider.ErrContextTooLong):
		return append(spent(reply.Usage), messages.Event{Body: messages.Overflowed{Cause: err.Error()}})
	case err != nil && interrupt.Err() != nil:
		return outlived(with.callFailed(err, reply.Usage))
	case err != nil:
		return with.callFailed(err, reply.Usage)
	}
	events := []messages.Event{{
		Body:    messages.ModelReplied{Usage: reply.Usage, CutOff: reply.CutOff, ContextWindow: with.Route.Facts.ContextWindow, Plan: reply.Plan},
		Message: reply.Message,
	}}
	if c.warns && reply.Usage.UnpricedTokens > 0 {
		events = append(events, noPrice(with.Route))
	}
	if reply.Warning != "" {
		events = append(events, warning(reply.Warning))
	}
	return events
}

type runTool struct {
	call       call
	admitted   tools.Admitted
	proposed   messages.Proposed
	instructed instructed
}

func (t runTool) run(ctx, interrupt context.Context, with *Wiring) []messages.Event {
	result, worked := t.carryOut(ctx, interrupt, with)
	return append(resultEvents(t.call, result), t.instructed.due(ctx, with, worked)...)
}

// carryOut returns the call's result, and the files that it worked on.
func (t runTool) carryOut(ctx, interrupt context.Context, with *Wiring) (result tools.Result, worked []string) {
	result, err := with.dispatcher().Run(ctx, interrupt, t.admitted, t.proposed)
	if err != nil {
		return tools.Failed("%v", err), nil
	}
	if result.Image != nil && !with.Host.Informed(with.Route).Facts.Images {
		result.Image, result.Text = nil, result.Text+"\nThis model is not known to take images, so it is not shown."
	}
	return result, filesOf(ctx, with, t.admitted, result)
}

type commit struct {
	turn                int
	subject, tip        string
	byProducts, between bool
}

func (c commit) run(ctx, _ context.Context, with *Wiring) []messages.Event {
	bodies, err := supervisor.Insist(ctx, with.Workspace, &mail.Commit{Turn: c.turn, Subject: with.Host.Redact(c.subject), Tip: c.tip, ByProducts: c.byProducts, Between: c.between})
	if err != nil {
		bodies = []messages.Body{messages.TreeRead{Error: err.Error()}}
	}
	var events []messages.Event
	for _, body := range bodies {
		events = append(events, messages.Event{Body: body})
		if noted, is := body.(messages.Noted); is && noted.ToModel {
			events = append(events, mail.Say(messages.KindNotice, with.Host.Redact(noted.Text)))
		}
	}
	return events
}

func warning(text string) messages.Event {
	return messages.Event{Body: messages.Noted{Warning: true, Text: text}}
}

// record journals an event from within an effect. It fails only when the effect is given up too.
func (w *Wiring) record(ctx context.Context, body messages.Body) {
	_, _ = supervisor.Ask(ctx, w.session, &mail.Record{Bodies: []messages.Body{body}})
}
