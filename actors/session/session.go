// Package session owns the actor that runs one session. Its state is the fold of
// its journal (state.go), a pure step picks each next move (step.go), and slow work
// runs outside the mailbox and comes back as events (effects.go).
package session

import (
	"context"
	"slices"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/provider"
	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/actors/internal/tools/dispatch"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/sandbox"
	"github.com/troupe-agent/troupe/supervisor"
)

// Wiring connects a session to the rest of the tree. It never changes.
type Wiring struct {
	mail.Session
	Ledger                            mail.Ledger
	Registry, Workspace, Shell, Group *supervisor.Ref
	// Servers has the actor of each MCP server, by its name.
	Servers         map[string]*supervisor.Ref
	LanguageServers []mail.LanguageServer
	session         *supervisor.Ref
	// delegated says that the device held a presence delegation as the actor started. A subagent checks again at each call.
	delegated bool
}

// New returns the session actor. A restart is a replay.
func New(wiring Wiring) supervisor.Producer {
	return func(self *supervisor.Self) supervisor.Actor {
		own := wiring
		own.session = self.Ref
		if own.Host.Profile.OnDevice {
			_, invalid := own.Host.Delegation()
			own.delegated = invalid == nil
		}
		a := &actor{self: self, Wiring: &own, interrupt: func() {}, dropAlarm: func() {}}
		a.replay()
		a.connect()
		a.policy = a.policyFor(&a.state)
		a.advance()
		return a
	}
}

// policyFor gathers the execution's settings.
func (w *Wiring) policyFor(s *state) policy {
	config, start := &w.Host.Config, w.Start
	start.Launcher = s.FirstLauncher // after a restart, Start has the one that a detach left
	p := policy{
		tools: tools.PolicyFor(&start, w.Host), review: config.Review, harness: config.Harness, budget: config.Budget, hooks: config.Hooks,
		priced: w.Route.Facts.Priced, confined: w.Start.Isolation != string(sandbox.None),
		unsurveyed: w.Host.Unsurveyed(w.Route), blind: w.Host.Informed(w.Route).Facts.Blind(),
	}
	p.tools.Rules = w.Host.Rules(&s.View)
	p.tools.Remote, p.tools.Opening = s.Outside.Tools, s.Outside.opening()
	p.tools.Marked = s.Redaction.Marked
	p.tools.Delegated = w.delegated
	p.offered = p.tools.Offered()
	if s.View.Planning { // what it takes away stays listed, and is refused
		p.tools = p.tools.Planning(p.confined && w.Start.Isolation != host.InContainer)
	}
	fixed := s.Talk.System.chars
	for _, tool := range p.offered {
		fixed += len(tool.Description) + len(tool.Schema)
	}
	p.room = roomFor(config.Compaction, w.Route.Facts.ContextWindow, fixed)
	return p
}

func (w *Wiring) dispatcher() dispatch.Dispatcher {
	return dispatch.Dispatcher{
		Host: w.Host, Ledger: w.Ledger, Key: w.Start.Key(), Isolation: w.Start.Isolation, Witnessed: w.witnessed(),
		Workspace: w.Workspace, Shell: w.Shell, Capabilities: w.Capabilities, Audit: w.Audit, Servers: w.Servers,
		Inboxes: w.Inboxes, Hosts: w.Hosts, Labels: w.Start.Labels, LanguageServers: w.LanguageServers,
	}
}

// witnessed says whether the session's steps go to the audit actor.
func (w *Wiring) witnessed() bool {
	return w.Start.Options.Scope.Audit || w.Start.Options.Scope.HITL
}

type actor struct {
	*Wiring
	self   *supervisor.Self
	policy policy
	client *provider.Client

	state state
	busy  busy
	// interrupt, dropAside and dropAlarm cut short what is in flight.
	interrupt, dropAside, dropAlarm context.CancelFunc
	// landing is set once git.auto_merge is at work, which only a stop that came after the finish interrupts.
	landing, landingRefused bool
	hold                    *mail.Hold
	// grant is what a child last heard of its group's budget.
	grant mail.Grant
	// hostRequests wait for the operator, in the order of their coming.
	hostRequests []*mail.AskHost
	unsynced
}

// returned is an effect's outcome.
type returned struct {
	effect effect
	events []messages.Event
	// client is the one that the session had as the effect started.
	client *provider.Client
}

// released says that a hold or a request for a host is over, or that a grant has come.
type released struct{}

func (a *actor) Receive(message any) {
	switch message := message.(type) {
	case returned:
		a.busy.end(message.effect)
		switch message.effect.(type) {
		case survey:
			a.heedSurvey()
		case callModel, summarise:
			if message.client != a.client {
				message.events = outlived(message.events)
			}
		}
		a.stage(message.events)
	case *messages.Command:
		message.Respond(messages.Done{}, a.obey(message))
	case *mail.Record:
		if a.state.View.Live {
			for _, body := range message.Bodies {
				a.stage(mail.Events(a.counted(body)))
			}
			a.sync()
		}
		message.Respond(a.state.View.Seq, nil)
	case *mail.Hold:
		a.hold = message
		context.AfterFunc(message.Until, func() { a.self.Tell(released{}) })
	case *mail.AskHost:
		a.hostRequests = append(a.hostRequests, message)
		if a.step().needsOperator(message) {
			context.AfterFunc(message.Until, func() { a.self.Tell(released{}) })
		}
	case hostLapsed:
		a.lapse(message.id)
	case released:
	default:
		supervisor.Unexpected(message)
	}
	a.advance()
}

// counted fills in what a child has spent since its last row, so that a repeated report counts once.
func (a *actor) counted(body messages.Body) messages.Body {
	change, ok := body.(messages.ChildChanged)
	if !ok {
		return body
	}
	change.Spent = change.Child.Usage
	if at := slices.Index(a.state.View.Children, change.Child.SessionID); at >= 0 {
		change.Spent = change.Spent.Minus(a.state.View.ChildRows[at].Usage)
	}
	return change
}

// advance makes moves until the step waits. Events are synced before any effect starts.
func (a *actor) advance() {
	a.shareSpending()
	if a.state.WantedModel != "" {
		a.reroute()
	}
	a.serveHosts()
	for !a.held() {
		if a.busy.work && (a.state.stopping() && (!a.landing || a.landingRefused) || a.state.Interrupted && (!a.busy.group || a.busy.exploring) && !a.busy.summing && !a.busy.surveying) {
			a.interrupt()
		}
		if a.busy.aside && a.state.stoppedByOperator() {
			a.dropAside()
		}
		next := a.step().nextOrAnnounce()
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
	a.serveHosts()
	a.sync()
	if !a.state.View.Live {
		if a.witnessed() {
			a.Audit.Tell(&mail.Witness{Key: a.Start.Key()}) // whoever reads the trail has it catch up first
		}
		a.Registry.Tell(mail.Retired{Key: a.Start.Key(), Execution: a.Start.Executions})
	}
}

func (a *actor) step() step {
	s := step{state: &a.state, policy: a.policy, busy: a.busy, spent: a.state.Spent}
	if a.Budget != nil {
		s.spent, s.withheld, s.capped = a.grant.Total, a.grant.Withheld, a.Budget.Capped(a.state.View.Usage)
	}
	return s
}

// shareSpending tells a child's group what it has spent, and hears the total.
func (a *actor) shareSpending() {
	if a.Budget == nil {
		return
	}
	wake := func() { a.self.Tell(released{}) }
	if grant, err := a.Budget.Report(a.self.Context(), &a.state.View, wake); err == nil { // a group that is gone takes its children with it
		a.grant = grant
	}
}

func (a *actor) held() bool {
	if a.hold == nil || a.hold.Until.Err() != nil || a.state.stopping() {
		return false
	}
	if (!a.busy.work || a.busy.group) && !a.busy.commit {
		a.sync()
		a.hold.Respond(messages.Done{}, nil)
	}
	return true
}

func (a *actor) start(work effect) {
	interrupt, cancel := context.WithCancel(a.self.Context())
	switch planned := work.(type) {
	case commit, openShell, announce:
	case land:
		a.interrupt, a.landing = cancel, true
		if a.landingRefused {
			cancel()
		}
	case aside:
		a.dropAside = cancel
	case alarm:
		a.dropAlarm()
		a.dropAlarm = cancel
	case summarise:
		planned.past = a.state.past()
		work, a.interrupt = planned, cancel
	case callModel:
		request := a.step().request(messagesOf(a.state.Talk.History))
		work, a.interrupt = callModel{client: a.client, request: request, after: a.state.View.Seq, past: a.state.past(), warns: a.warnsOfNoPrice()}, cancel
	default:
		a.interrupt = cancel
	}
	a.busy.begin(work)
	with, client := a.Wiring, a.client
	a.self.Go(func(ctx context.Context) any {
		defer cancel()
		return returned{effect: work, events: work.run(ctx, interrupt, with), client: client}
	})
}
