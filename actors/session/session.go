// Package session owns the actor that runs one session. Its state is the fold of
// its journal (state.go), a pure step picks each next move (step.go), and slow work
// runs outside the mailbox and comes back as events (effects.go).
package session

import (
	"context"

	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/provider"
	"github.com/troupe-agent/troupe/actors/internal/provider/backends"
	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/sandbox"
	"github.com/troupe-agent/troupe/supervisor"
)

// Wiring connects a session to the rest of the tree. It never changes.
type Wiring struct {
	mail.Session
	Ledger                     mail.Ledger
	Registry, Workspace, Shell *supervisor.Ref
}

// New returns the session actor. A restart is a replay.
func New(wiring Wiring) supervisor.Producer {
	return func(self *supervisor.Self) supervisor.Actor {
		config := &wiring.Host.Config
		a := &actor{self: self, Wiring: &wiring, client: backends.Connect(wiring.Route)}
		a.policy = policy{
			tools:   tools.Policy{Mode: wiring.Start.Mode, Commands: config.Sandbox.RunCommands, Gate: wiring.Start.PinnedGate != nil},
			harness: config.Harness, budget: config.Budget, priced: wiring.Route.Facts.Priced,
			confined: wiring.Start.Isolation != string(sandbox.None), commits: config.Git.CommitPerTurn,
		}
		a.offered = a.policy.tools.Offered()
		context.AfterFunc(self.Context(), a.client.Close)
		a.replay()
		a.advance()
		return a
	}
}

type actor struct {
	*Wiring
	self    *supervisor.Self
	policy  policy
	client  *provider.Client
	offered []provider.Tool

	state state
	busy  busy
	// interrupt cuts the work in flight short.
	interrupt context.CancelFunc
	hold      *mail.Hold
	pen
}

// returned is an effect's outcome.
type returned struct {
	effect effect
	events []messages.Event
}

// released says that a hold is over.
type released struct{}

func (a *actor) Receive(message any) {
	switch message := message.(type) {
	case returned:
		a.settle(message)
	case *messages.Steer:
		message.Respond(a.obey(a.state.steer(message)))
	case *messages.Answer:
		message.Respond(a.obey(a.state.answer(message)))
	case *messages.Stop:
		message.Respond(a.obey(a.state.stop(message)))
	case *messages.Pause:
		message.Respond(a.obey(a.state.pause(message)))
	case *mail.Record:
		if a.state.View.Live {
			a.stage(mail.Events(message.Bodies...))
			a.sync()
		}
		message.Respond(a.state.View.Seq, nil)
	case *mail.Hold:
		a.hold = message
		context.AfterFunc(message.Until, func() { a.self.Tell(released{}) })
	case released:
	default:
		supervisor.Unexpected(message)
	}
	a.advance()
}

// obey journals what a command came to, before the command is acknowledged.
func (a *actor) obey(events []messages.Event, refusal error) (messages.Done, error) {
	a.stage(events)
	a.sync()
	return messages.Done{}, refusal
}

// advance makes moves until the step waits. Events are synced before any effect starts.
func (a *actor) advance() {
	for !a.held() {
		if a.interrupt != nil && (a.state.stopping() || a.state.Interrupted) {
			a.interrupt()
		}
		next := step{state: &a.state, policy: a.policy, busy: a.busy}.next()
		a.stage(next.events)
		if next.effect == nil && len(next.events) > 0 {
			continue
		}
		if stopped := a.sync(); stopped {
			continue
		}
		if next.effect == nil {
			break
		}
		a.start(next.effect)
	}
	a.sync()
	if !a.state.View.Live {
		a.Registry.Tell(mail.Retired{Key: a.Start.Key(), Execution: a.Start.Executions})
	}
}

func (a *actor) held() bool {
	if a.hold == nil || a.hold.Until.Err() != nil || a.state.stopping() {
		return false
	}
	if !a.busy.work && !a.busy.commit {
		a.sync()
		a.hold.Respond(messages.Done{}, nil)
	}
	return true
}

func (a *actor) start(work effect) {
	interrupt, cancel := context.WithCancel(a.self.Context())
	switch work.(type) {
	case commit:
		a.busy.commit = true
	case callModel:
		request := provider.Request{System: a.state.talk.system, Tools: a.offered, Messages: a.state.talk.messages()}
		work = callModel{client: a.client, request: request, session: a.self.Ref, after: a.state.View.Seq}
		a.busy.work, a.interrupt = true, cancel
	default:
		a.busy.work, a.interrupt = true, cancel
	}
	a.self.Go(func(ctx context.Context) any {
		defer cancel()
		return returned{effect: work, events: work.run(ctx, interrupt, a.Wiring)}
	})
}

func (a *actor) settle(outcome returned) {
	switch outcome.effect.(type) {
	case commit:
		a.busy.commit = false
		a.stage(outcome.events)
		return
	case openShell:
		a.busy.opened = true
	case putAway:
		a.busy.closed = true
	}
	a.busy.work, a.interrupt = false, nil
	a.stage(outcome.events)
}
