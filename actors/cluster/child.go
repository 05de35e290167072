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
	"github.com/troupe-agent/troupe/actors/session/commands"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/journal"
	"github.com/troupe-agent/troupe/supervisor"
	"github.com/troupe-agent/troupe/supervisor/mesh"
)

// maxOrders bounds the commands that wait for a worker.
const maxOrders = 256

// errJournal marks a failure that no other worker would mend.
var errJournal = errors.New("the child's journal cannot be written")

// Child is what a placed child's actor is made from.
type Child struct {
	mail.Session
	Ledger          mail.Ledger
	Registry, Nodes *supervisor.Ref
}

// NewChild returns the actor that stands in for the session of a child on a worker. It takes the same commands,
// and alone writes the child's journal. That is its state, so after a crash it places the child afresh.
func NewChild(child Child) supervisor.Producer {
	return func(self *supervisor.Self) supervisor.Actor {
		view, err := child.Ledger.View(child.Start.Key())
		if err != nil {
			panic(err)
		}
		a := &standIn{Child: child, self: self, view: view, launcher: view.Launcher, search: newSearch()}
		if a.history, err = commands.ReadHistory(child.Ledger, &view); err != nil {
			panic(err)
		}
		a.placing, a.stopPlacing = context.WithCancel(self.Context())
		self.Go(func(ctx context.Context) any {
			node, err := supervisor.Insist(ctx, child.Nodes, &borrow{host: child.Host, until: ctx})
			return joined{node, err}
		})
		if !view.Live { // it crashed just after its end
			child.Registry.Tell(mail.Retired{Key: view.Key(), Execution: child.Start.Executions})
		}
		return a
	}
}

// standIn takes a child from worker to worker until it ends. One slow step is under way at a time: it joins the
// cluster, searches, sends the child, and then pulls and fetches by turns. Commands are passed on beside those.
type standIn struct {
	Child
	self    *supervisor.Self
	view    messages.View
	history commands.History
	// launcher is this machine's, as last heard.
	launcher messages.Launcher

	node   *node
	search *search
	// placing ends with the first stop.
	placing     context.Context
	stopPlacing context.CancelFunc
	// placed is set while a worker has the child, or is being sent it.
	placed *placement

	// orders are the commands that have no answer yet, and stop the operator's stop, once there is one.
	orders []*order
	stop   *messages.Stop
}

// order is a command on its way. It is answered once the coordinator's own journal has its effect.
type order struct {
	*messages.Command
	// seq is the event up to which the worker had journaled once it obeyed, and 0 until then.
	seq int64
}

// The outcomes of the slow steps.
type (
	joined struct {
		node *node
		err  error
	}
	// searched has no placement, and no error, while there is reason to go on looking.
	searched struct {
		placement *placement
		err       error
	}
	sent   struct{ err error }
	pulled struct {
		feed messages.Feed
		err  error
	}
	fetched pulled
	passed  struct {
		to    *placement
		order *order
		seq   int64
		err   error
	}
)

func (a *standIn) Receive(message any) {
	switch message := message.(type) {
	case *messages.Command:
		a.take(message)
	case *mail.Record: // only the worker writes while it has the child
		message.Respond(0, nil)
	case *mail.Hold:
		message.Respond(messages.Done{}, nil)
	case *messages.Shells:
		message.Respond(nil, nil)
	case interface{ Refuse(error) }:
		message.Refuse(messages.Refuse("the session's jail is on a worker, and cannot be entered from here"))
	case joined:
		a.node = message.node
		a.seek(message.err)
	case searched:
		a.place(message)
	case sent:
		a.placed.started = message.err == nil
		a.pull(messages.Cursor{}, message.err)
	case pulled:
		a.fetch(message)
	case fetched:
		a.mirror(message)
	case passed:
		a.hear(message)
	default:
		supervisor.Unexpected(message)
	}
	a.settleOrders()
	if !a.view.Live {
		a.stopPlacing()
	}
}

func (a *standIn) take(command *messages.Command) {
	if len(a.orders) >= maxOrders {
		command.Refuse(messages.Refuse("too many commands wait for the child's worker; try again shortly"))
		return
	}
	a.orders = append(a.orders, &order{Command: command})
	if command.Stop != nil && a.stop == nil {
		a.stop = command.Stop
		a.stopPlacing()
	}
	if command.Launcher != nil {
		a.launcher = *command.Launcher
		command.Respond(messages.Done{}, nil) // a detach waits for no worker
	}
}

// settleOrders answers the orders that can be answered, and passes the next one on.
func (a *standIn) settleOrders() {
	a.orders = slices.DeleteFunc(a.orders, func(o *order) bool {
		switch {
		case o.seq > 0 && o.seq <= a.view.Seq:
			o.Respond(messages.Done{}, nil)
		case !a.view.Live:
			o.Refuse(supervisor.ErrStopped)
		case a.placed == nil:
			o.Respond(messages.Done{}, a.obeyHere(o.Command))
		default:
			return false
		}
		return true
	})
	p, next := a.placed, slices.IndexFunc(a.orders, func(o *order) bool { return o.seq == 0 })
	if p == nil || !p.started || p.passing || next < 0 {
		return
	}
	p.passing = true
	o := a.orders[next]
	command, _ := json.Marshal(commands.Redacted(o.Command, a.Host.Redact)) // it came as JSON
	a.self.Go(func(context.Context) any {
		done, err := ask[*wire.Commanded](p.life, p.node, p.member, &wire.Command{Lease: p.lease, Command: command}, quick)
		return passed{to: p, order: o, seq: done.GetSeq(), err: err}
	})
}

// obeyHere carries out a command while the child has no worker.
func (a *standIn) obeyHere(command *messages.Command) error {
	if command.Stop != nil {
		a.endStopped()
		return nil
	}
	events, err := commands.Events(&a.view, a.history, command, a.Host.Redact)
	if err != nil {
		return err
	}
	return a.record(events...)
}

// hear takes in a worker's answer to an order.
func (a *standIn) hear(answer passed) {
	if answer.to != a.placed {
		return
	}
	switch {
	case answer.err == nil:
		answer.order.seq = answer.seq
	case refused(answer.err, wire.Refusal_FAILED):
		no, _ := errors.AsType[refusal](answer.err)
		answer.order.Refuse(messages.Refuse("%v", no).WithCode(no.Code))
		a.orders = slices.DeleteFunc(a.orders, func(o *order) bool { return o == answer.order })
	case answer.order.Stop != nil || !errors.Is(answer.err, mesh.ErrSilent): // any other order can wait for the lease to settle it
		a.placed.end(answer.err)
		return
	}
	a.placed.passing = false
}

// seek looks for a worker, unless the child has ended or failure ends it.
func (a *standIn) seek(failure error) {
	switch {
	case !a.view.Live:
	case failure != nil:
		a.end(messages.Stopping{Reason: messages.EndNoWorker, Detail: failure.Error()})
	default:
		terms, _ := json.Marshal(termsOf(a.Host, &a.view, a.launcher)) // they came as JSON
		wanted := &wire.Reserve{Repository: a.view.RepoID, Model: a.view.Model, Role: a.view.Options.Role, Tip: a.view.TipSHA, Subdir: a.Host.Subdir(), Terms: terms}
		a.self.Go(func(ctx context.Context) any {
			p, err := a.search.next(ctx, a.placing, a.node, wanted, a.Host.Config.Cluster.WaitS)
			return searched{p, err}
		})
	}
}

// place sends the child to a worker that has kept a slot for it.
func (a *standIn) place(found searched) {
	p := found.placement
	switch {
	case p == nil:
		a.seek(found.err)
	case !a.view.Live:
		p.release()
	default:
		a.placed = p
		view, request := a.view, a.pullRequest(messages.Cursor{})
		a.self.Go(func(context.Context) any { return sent{p.send(a.placing, a.Child, &view, request)} })
	}
}

// giveUp leaves a worker. Orders that it had and never reported are open again.
func (a *standIn) giveUp(cause error) {
	p := a.placed
	cause = cmp.Or(context.Cause(p.life), cause)
	p.release()
	a.placed = nil
	if errors.Is(cause, errJournal) {
		a.seek(cause)
		return
	}
	a.search.lost(p.member, a.view.Turn, cause)
	for _, o := range a.orders {
		o.seq = 0
	}
	if a.stop != nil {
		a.settleOrders()
		a.endStopped()
		return
	}
	why := a.Host.Redact(messages.Headline(fmt.Sprintf("%s was given up, as %v", p.worker, cause), 500))
	a.seek(a.record(messages.Event{Body: messages.Restarted{Actor: messages.RestartWorker, Cause: why}}))
}

func (a *standIn) endStopped() {
	reason := a.stop.Reason
	if reason == messages.EndUndone { // there is no checkout here to take anything back in
		reason = messages.EndSteerAbort
	}
	a.end(messages.Stopping{Reason: reason, Detail: a.stop.Detail})
}

func (a *standIn) end(stop messages.Stopping) {
	if !a.view.Live {
		return
	}
	if err := a.record(messages.Event{Body: stop.End(messages.EndFacts{})}); err != nil {
		panic(err)
	}
}

// record journals events of the coordinator's own. The child has no worker meanwhile, whose copy they would leave behind.
func (a *standIn) record(events ...messages.Event) error {
	view := a.view
	for i := range events {
		events[i] = mail.Stamp(events[i], &view)
		view.Apply(events[i])
	}
	return a.write(events)
}

func (a *standIn) write(events []messages.Event) error {
	const batchEvents = 4
	for batch := range slices.Chunk(events, batchEvents) {
		view, history := a.view, a.history
		for _, event := range batch {
			view.Apply(event)
			history.Apply(event)
		}
		if !view.Live {
			_ = a.Ledger.Export(a.Ledger.StateDir, view.Key(), batch...) // the end must be journaled even where no export fits
		}
		if err := a.Ledger.Append(a.self.Context(), journal.Batch{Key: view.Key(), Events: batch}); err != nil {
			return fmt.Errorf("%w: %w", errJournal, err)
		}
		a.view, a.history = view, history
	}
	if capped := a.Budget.Capped(a.view.Usage); capped != nil && a.view.Live && a.stop == nil {
		a.take(&messages.Command{Stop: &messages.Stop{Reason: capped.Reason, Detail: capped.Detail, AfterTurn: true}})
	}
	if !a.view.Live {
		a.groupSpent()
		a.Registry.Tell(mail.Retired{Key: a.Start.Key(), Execution: a.Start.Executions})
	}
	return nil
}

// groupSpent tells the child's group what it has spent, and returns the total.
func (a *standIn) groupSpent() messages.Usage {
	group, _ := a.Budget.Report(a.self.Context(), &a.view, nil) // a group that is gone takes its children with it
	return group.Total
}
