package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/troupe-agent/troupe/actors/cluster/internal/wire"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/supervisor/mesh"
)

// pull waits for the worker's news, unless the step before failed.
func (a *standIn) pull(cursor messages.Cursor, failure error) {
	if failure != nil {
		a.giveUp(failure)
		return
	}
	cursor.Seq = a.view.Seq
	p, request := a.placed, a.pullRequest(cursor)
	a.self.Go(func(context.Context) any {
		news := pulled{feed: messages.Feed{Next: cursor}}
		feed, err := ask[*wire.Feed](p.life, p.node, p.member, request, quick+pollFor)
		if err == nil {
			news.err = json.Unmarshal(feed.Feed, &news.feed)
		} else if !errors.Is(err, mesh.ErrSilent) { // the lease says when a worker is lost
			news.err = err
		}
		return news
	})
}

// pullRequest is also the grant for the child's next model call, as its group has now counted all up to the cursor.
func (a *standIn) pullRequest(cursor messages.Cursor) *wire.Pull {
	others := a.groupSpent().Minus(a.view.Usage)
	encoded, _ := json.Marshal(cursor) // it has only numbers
	return &wire.Pull{Lease: a.placed.lease, Cursor: encoded, SpentUsd: others.CostUSD, SpentUnpricedTokens: others.UnpricedTokens}
}

// fetch vets a worker's events and takes in their commits, so that the journal never names one that is not here.
func (a *standIn) fetch(news pulled) {
	p, view, events := a.placed, a.view, news.feed.Events
	for i := 0; i < len(events) && view.Live && news.err == nil; i++ {
		news.feed.Events = events[:i+1]
		if events[i].Body, news.err = a.vet(&view, events[i]); news.err == nil {
			view.Apply(events[i])
		}
	}
	tip := a.view.TipSHA
	if news.err != nil || view.TipSHA == tip {
		a.mirror(fetched(news))
		return
	}
	a.self.Go(func(context.Context) any {
		if news.err = p.download(tip, view.TipSHA); news.err == nil {
			news.err = p.repo.Advance(p.life, view.Branch, tip, view.TipSHA)
		}
		return fetched(news)
	})
}

// mirror journals a worker's events under the same seqs.
func (a *standIn) mirror(news fetched) {
	if output := news.feed.Output; output != "" || slices.ContainsFunc(news.feed.Events, endsCommand) {
		a.Ledger.Writer.Tell(mail.Output{Key: a.view.Key(), Lines: a.Host.Redact(output)})
	}
	err := cmp.Or(context.Cause(a.placed.life), news.err)
	if err == nil {
		err = a.write(news.feed.Events)
	}
	if !a.view.Live {
		a.placed.release()
		return
	}
	for _, delta := range news.feed.Deltas {
		if err == nil {
			a.Ledger.Writer.Tell(mail.Stream{Key: a.view.Key(), After: a.view.Seq, Delta: delta})
		}
	}
	a.pull(news.feed.Next, err)
}

func endsCommand(event messages.Event) bool {
	switch event.Body.(type) {
	case messages.ToolFinished, messages.GateFinished, messages.SetUp, messages.Ended:
		return true
	}
	return false
}

// vet refuses an event that a child cannot have, and puts this machine's facts in the place of the worker's.
func (a *standIn) vet(view *messages.View, event messages.Event) (messages.Body, error) {
	if event.Seq != view.Seq+1 {
		return nil, errors.New("its events are out of order")
	}
	p, usage := a.placed, event.Usage()
	sound := min(usage.InputTokens, usage.OutputTokens, usage.UnpricedTokens) >= 0 && usage.CostUSD >= 0
	switch body := event.Body.(type) {
	case messages.ExecutionStarted:
		if body.Model != view.Model {
			return nil, fmt.Errorf("it took %s for another model; upgrade it", view.Model)
		}
		body.Launcher, body.Options, body.Base, body.From, body.Gate = a.launcher, view.Options, view.BaseSHA, view.FromSHA, view.PinnedGate
		body.OwnTree = ""
		body.Environment = []messages.Fact{{Label: messages.WorkerFact, Value: p.worker + " at " + p.member.Address}}
		event.Body, sound = body, git.IsObjectName(body.Tip) && git.IsObjectName(body.Tree)
	case messages.LauncherChanged:
		event.Body = messages.LauncherChanged{Launcher: a.launcher}
	case messages.Committed:
		sound = git.IsObjectName(body.SHA) && git.IsObjectName(body.Tree)
	case messages.TreeRead:
		sound = body.Tree == "" || git.IsObjectName(body.Tree)
	case messages.Stopping:
		if body.Reason == messages.EndInterrupted && a.stop == nil {
			return nil, errors.New("it was shut down")
		}
	case messages.Ended:
		if body.Reason == messages.EndInterrupted && a.stop == nil {
			return nil, errors.New("it was shut down")
		}
	case messages.Rerouted:
		sound = body.Chosen
	case messages.ApprovalAsked:
		body.Offers = nil // a worker has no say in what is saved here
		event.Body, sound = body, !body.Queued && body.Host == ""
	case messages.SessionStarted, messages.Moved, messages.Merged, messages.Discarded, messages.CommandStarted, messages.CommandFinished,
		messages.GroupStarted, messages.ChildChanged, messages.GroupFinished, messages.Ranked, messages.TasksListed, messages.PushPrepared:
		sound = false
	}
	if !sound {
		return nil, fmt.Errorf("it sent a %s event that no child has", event.Body.Type())
	}
	return event.Body, nil
}
