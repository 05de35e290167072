package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/troupe-agent/troupe/actors/cluster/internal/wire"
	"github.com/troupe-agent/troupe/actors/internal/answers"
	"github.com/troupe-agent/troupe/actors/internal/directives"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/operator"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/journal"
	"github.com/troupe-agent/troupe/supervisor"
	"github.com/troupe-agent/troupe/supervisor/mesh"
)

// Child is what a placed child's actor is made from.
type Child struct {
	mail.Session
	Ledger          mail.Ledger
	Registry, Nodes *supervisor.Ref
}

// NewChild returns the actor that stands in for the session of a child on a worker. It takes the same commands.
// Its state is the child's journal, so after a crash it places the child afresh.
func NewChild(child Child) supervisor.Producer {
	return func(self *supervisor.Self) supervisor.Actor {
		placing, stop := context.WithCancel(self.Context())
		a := &standIn{orders: make(chan *order, maxOrders), stopPlacing: stop}
		self.Go(func(ctx context.Context) any {
			(&keeper{Child: child, orders: a.orders, placing: placing}).keep(ctx)
			return nil
		})
		return a
	}
}

// maxOrders bounds the commands that wait for a worker.
const maxOrders = 256

type standIn struct {
	orders      chan *order
	stopPlacing context.CancelFunc
}

// order is a command on its way. It is answered once the coordinator's own journal has its effect.
type order struct {
	operator.Order
	respond func(messages.Done, error)
	// seq is the event up to which the worker had journaled once it obeyed.
	seq int64
}

func (a *standIn) Receive(message any) {
	switch message := message.(type) {
	case *messages.Steer:
		a.pass(operator.Order{Steer: message}, message.Respond)
	case *messages.Answer:
		a.pass(operator.Order{Answer: message}, message.Respond)
	case *messages.Pause:
		a.pass(operator.Order{Pause: message}, message.Respond)
	case *messages.Stop:
		a.pass(operator.Order{Stop: message}, message.Respond)
		a.stopPlacing()
	case *mail.Record:
		for _, body := range message.Bodies {
			if changed, is := body.(messages.LauncherChanged); is {
				a.pass(operator.Order{Launcher: &changed.Launcher}, func(messages.Done, error) {})
			}
		}
		message.Respond(0, nil)
	case *mail.Hold:
		message.Respond(messages.Done{}, nil)
	case *messages.Shells:
		message.Respond(nil, nil)
	default:
		if request, asks := message.(interface{ Refuse(error) }); asks {
			request.Refuse(messages.Refuse("the session's jail is on a worker, and cannot be entered from here"))
			return
		}
		supervisor.Unexpected(message)
	}
}

func (a *standIn) pass(command operator.Order, respond func(messages.Done, error)) {
	select {
	case a.orders <- &order{Order: command, respond: respond}:
	default:
		respond(messages.Done{}, messages.Refuse("too many commands wait for the child's worker; try again shortly"))
	}
}

// keeper takes a child from worker to worker until it ends. It alone writes the child's journal.
type keeper struct {
	Child
	orders <-chan *order
	// placing ends with the first stop.
	placing context.Context
	view    messages.View
	// launcher is this machine's, as last heard.
	launcher messages.Launcher
	// open are the orders that have no answer yet, and stop the operator's stop, once there is one.
	open []*order
	stop *messages.Stop
}

func (k *keeper) keep(ctx context.Context) {
	var err error
	if k.view, err = k.Ledger.View(k.Start.Key()); err != nil {
		panic(err)
	}
	k.launcher = k.view.Launcher
	node, err := supervisor.Insist(ctx, k.Nodes, &borrow{host: k.Host, until: ctx})
	for search := newSearch(); err == nil && k.view.Live; {
		if err = k.obeyHere(ctx); err != nil || !k.view.Live {
			break
		}
		var p *placement
		if p, err = search.next(ctx, k, node); p != nil {
			err = search.after(ctx, k, p, k.follow(p))
		}
	}
	if err != nil && ctx.Err() == nil {
		if err = k.end(ctx, messages.Stopping{Reason: messages.EndNoWorker, Detail: err.Error()}); err != nil {
			panic(err)
		}
	}
	if ctx.Err() != nil {
		return
	}
	k.Registry.Tell(mail.Retired{Key: k.Start.Key(), Execution: k.Start.Executions})
	for {
		for _, o := range k.open {
			o.respond(messages.Done{}, k.tooLate(o))
		}
		select {
		case o := <-k.orders:
			k.open = []*order{o}
		case <-ctx.Done():
			return
		}
	}
}

func (k *keeper) tooLate(o *order) error {
	if o.Steer != nil || o.Answer != nil {
		return mail.NotLive(&k.view)
	}
	return nil
}

func (k *keeper) take(o *order) {
	if k.open = append(k.open, o); o.Stop != nil && k.stop == nil {
		k.stop = o.Stop
	}
	if o.Launcher != nil {
		k.launcher = *o.Launcher
	}
}

func (k *keeper) gather() {
	for len(k.orders) > 0 {
		k.take(<-k.orders)
	}
}

// obeyHere carries out the open orders while the child has no worker.
func (k *keeper) obeyHere(ctx context.Context) error {
	for k.gather(); len(k.open) > 0 && k.open[0].Stop == nil; k.open = k.open[1:] {
		var events []messages.Event
		var refusal error
		switch o := k.open[0]; {
		case o.Steer != nil:
			events, refusal = directives.Apply(&k.view, &messages.Steer{RequestID: o.Steer.RequestID, Text: k.Host.Redact(o.Steer.Text)})
		case o.Answer != nil:
			events, refusal = answers.Apply(&k.view, o.Answer)
		case o.Launcher != nil:
			events = mail.Events(messages.LauncherChanged{Launcher: *o.Launcher})
		}
		if err := k.record(ctx, events...); err != nil {
			return err
		}
		k.open[0].respond(messages.Done{}, refusal)
	}
	if k.stop == nil {
		return nil
	}
	reason := k.stop.Reason
	if reason == messages.EndUndone { // there is no checkout here to take anything back in
		reason = messages.EndSteerAbort
	}
	return k.end(ctx, messages.Stopping{Reason: reason, Detail: k.stop.Detail})
}

func (k *keeper) end(ctx context.Context, stop messages.Stopping) error {
	return k.record(ctx, messages.Event{Body: stop.End(messages.Standing{})})
}

// record journals events of the coordinator's own. The child has no worker meanwhile, whose copy they would leave behind.
func (k *keeper) record(ctx context.Context, events ...messages.Event) error {
	view := k.view
	for i := range events {
		events[i] = mail.Stamp(events[i], &view)
		view.Apply(events[i])
	}
	return k.write(ctx, events)
}

func (k *keeper) write(ctx context.Context, events []messages.Event) error {
	const batchEvents = 4
	for batch := range slices.Chunk(events, batchEvents) {
		view := k.view
		for _, event := range batch {
			view.Apply(event)
		}
		if !view.Live {
			_ = k.Ledger.Export(k.Ledger.StateDir, view.Key(), batch...) // the end must be journaled even where no export fits
		}
		if err := k.Ledger.Append(ctx, journal.Batch{Key: view.Key(), Events: batch}); err != nil {
			return fmt.Errorf("%w: %w", errJournal, err)
		}
		k.view = view
		k.Purse.Set(view.Key(), view.Usage)
	}
	return nil
}

// errJournal marks a failure that no other worker would mend.
var errJournal = errors.New("the child's journal cannot be written")

// follow runs the child on a worker until it ends, or returns why the worker was given up.
func (k *keeper) follow(p *placement) error {
	defer p.release()
	if err := p.send(k); err != nil {
		return err
	}
	for cursor := (messages.Cursor{Seq: k.view.Seq}); k.view.Live; {
		if err := k.passOn(p); err != nil {
			return err
		}
		feed, err := k.pull(p, cursor)
		if err == nil {
			err = k.mirror(p, feed.Events)
		}
		if err != nil {
			return err
		}
		for _, delta := range feed.Deltas {
			k.Ledger.Writer.Tell(mail.Stream{Key: k.view.Key(), After: k.view.Seq, Delta: delta})
		}
		cursor, cursor.Seq = feed.Next, k.view.Seq
		k.open = slices.DeleteFunc(k.open, func(o *order) bool {
			synced := o.seq > 0 && o.seq <= k.view.Seq
			if synced {
				o.respond(messages.Done{}, nil)
			}
			return synced
		})
	}
	return nil
}

// passOn sends the worker the orders that it has not had.
func (k *keeper) passOn(p *placement) (failure error) {
	k.gather()
	k.open = slices.DeleteFunc(k.open, func(o *order) bool {
		if o.seq > 0 || failure != nil {
			return false
		}
		command, _ := json.Marshal(o.Order) // it came as JSON
		done, err := ask[*wire.Commanded](p.life, p.node, p.member, &wire.Command{Lease: p.lease, Command: command}, quick)
		if no, is := errors.AsType[refusal](err); is && no.Kind == wire.Refusal_FAILED {
			o.respond(messages.Done{}, messages.Refuse("%v", no).WithCode(no.Code))
			return true
		}
		if o.seq = done.GetSeq(); o.Stop != nil || !errors.Is(err, mesh.ErrSilent) { // any other order can wait for the lease to settle it
			failure = err
		}
		return false
	})
	return failure
}

// pull waits for the worker's news, or for an order, which gives an empty feed.
func (k *keeper) pull(p *placement, cursor messages.Cursor) (messages.Feed, error) {
	ctx, cancel := context.WithCancel(p.life)
	defer cancel()
	type pulled struct {
		feed *wire.Feed
		err  error
	}
	came := make(chan pulled, 1)
	request := k.pullRequest(p, cursor)
	go func() {
		feed, err := ask[*wire.Feed](ctx, p.node, p.member, request, quick+pollFor)
		came <- pulled{feed, err}
	}()
	feed := messages.Feed{Next: cursor}
	select {
	case o := <-k.orders:
		k.take(o)
		return feed, nil
	case got := <-came:
		if errors.Is(got.err, mesh.ErrSilent) {
			return feed, nil // the lease says when a worker is lost
		}
		if got.err != nil {
			return feed, got.err
		}
		err := json.Unmarshal(got.feed.Feed, &feed)
		return feed, err
	}
}

func (k *keeper) pullRequest(p *placement, cursor messages.Cursor) *wire.Pull {
	others := k.Purse.Total().Minus(k.view.Usage)
	encoded, _ := json.Marshal(cursor) // it has only numbers
	return &wire.Pull{Lease: p.lease, Cursor: encoded, SpentUsd: others.CostUSD, SpentUnpricedTokens: others.UnpricedTokens}
}
