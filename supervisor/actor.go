package supervisor

import (
	"context"
	"fmt"
	"runtime/debug"
	"strconv"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/troupe-agent/troupe/messages"
)

// Actor handles one message at a time. A panic restarts it with its mailbox intact.
type Actor interface {
	Receive(message any)
}

// Producer makes an actor afresh: at its start, and after each crash.
type Producer func(self *Self) Actor

// Ref is the address of an actor. It stays good across restarts.
type Ref struct {
	branch  *Branch
	name    string
	pid     *actor.PID
	produce Producer
	life    context.Context

	crashes  chan crash
	restarts atomic.Int64
	mailbox  atomic.Int64
	// restart revives the suspended actor. Only the supervisor's goroutine touches it.
	restart func()
}

type crash struct {
	cause   string
	restart func()
}

// Spawn starts an actor under the branch, with a supervisor of its own so that
// its backoff is its own.
func (b *Branch) Spawn(name string, produce Producer) *Ref {
	ref := &Ref{branch: b, name: name, produce: produce, life: b.life, crashes: make(chan crash, 1)}
	id := b.name + "/" + name + "#" + strconv.FormatInt(b.serial.Add(1), 10)
	ref.pid = b.actors.NewLocalPID(id)
	b.refs.Store(id, ref)
	props := actor.PropsFromProducer(func() actor.Actor { return &incarnation{ref: ref} }, actor.WithGuardian(b.system))
	pid, err := b.actors.Root.SpawnNamed(props, id)
	if err != nil {
		panic(err) // the serial makes the name unique
	}
	context.AfterFunc(ref.life, func() {
		b.actors.Root.Stop(pid)
		b.refs.Delete(id)
	})
	own := b.newSupervisor(id)
	own.Add(service{ref})
	b.adopt(ref.life, ref, own)
	return ref
}

// HandleFailure leaves the actor suspended and hands the failure to its service:
// suture is the only restart authority, and respawning would drop the mailbox.
func (s *system) HandleFailure(_ *actor.ActorSystem, guardian actor.Supervisor, child *actor.PID, _ *actor.RestartStatistics, reason, _ any) {
	if ref, ok := s.refs.Load(child.Id); ok {
		ref.(*Ref).crashes <- crash{cause: fmt.Sprint(reason), restart: func() { guardian.RestartChildren(child) }}
	}
}

// service is an actor as suture sees it.
type service struct{ ref *Ref }

func (s service) String() string { return s.ref.pid.Id }

func (s service) Serve(ctx context.Context) error {
	ref := s.ref
	if ref.restart != nil {
		ref.restarts.Add(1)
		ref.restart()
		ref.restart = nil
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case crash := <-ref.crashes:
		ref.restart = crash.restart
		if ref.branch.onFailure != nil {
			ref.branch.onFailure(ref.name, crash.cause)
		}
		return fmt.Errorf("%s crashed: %s", ref.name, crash.cause)
	}
}

// Tell queues a message. It never blocks; a stopped actor drops it.
func (r *Ref) Tell(message any) {
	if r.life.Err() == nil {
		r.mailbox.Add(1)
		r.branch.actors.Root.Send(r.pid, letter{message: message})
	}
}

// Draw describes the actor.
func (r *Ref) Draw() messages.Node {
	return messages.Node{Name: r.name, Kind: "actor", Restarts: r.restarts.Load(), Mailbox: r.mailbox.Load(), Children: []messages.Node{}}
}

type letter struct{ message any }

// Self is one life of an actor, from a start to a crash or a stop.
type Self struct {
	*Ref
	ctx context.Context
}

// Context ends with this life. Whatever the actor opens is tied to it.
func (s *Self) Context() context.Context { return s.ctx }

// Go does slow work outside the mailbox. What work returns, unless nil, comes
// back as a message to this life alone. A panic in it crashes the actor.
func (s *Self) Go(work func(ctx context.Context) any) {
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				s.logPanic(cause)
				s.Tell(returned{to: s, panicked: cause})
			}
		}()
		if message := work(s.ctx); message != nil {
			s.Tell(returned{to: s, message: message})
		}
	}()
}

type returned struct {
	to       *Self
	message  any
	panicked any
}

func (s *Self) logPanic(cause any) {
	s.branch.log.Error("actor panicked", zap.String("actor", s.pid.Id), zap.String("cause", fmt.Sprint(cause)), zap.ByteString("stack", debug.Stack()))
}

// Unexpected crashes an actor that was sent a message it has no case for.
// It names the type alone, since a message can hold keys.
func Unexpected(message any) {
	panic(fmt.Sprintf("unexpected message %T", message))
}

// incarnation adapts one life of an Actor to Proto.Actor.
type incarnation struct {
	ref   *Ref
	self  *Self
	end   context.CancelFunc
	actor Actor
}

func (i *incarnation) Receive(c actor.Context) {
	// Proto.Actor's stop arrives late: without this check queued work would still run.
	if i.ref.life.Err() != nil {
		return
	}
	defer func() {
		// An actor that is stopped in the middle of a message may fail for that reason alone.
		if cause := recover(); cause != nil && i.ref.life.Err() == nil {
			i.end()
			i.self.logPanic(cause)
			panic(cause)
		}
	}()
	switch message := c.Message().(type) {
	case *actor.Started:
		i.self = &Self{Ref: i.ref}
		i.self.ctx, i.end = context.WithCancel(i.ref.life)
		i.actor = i.ref.produce(i.self)
	case letter:
		i.ref.mailbox.Add(-1)
		i.deliver(message.message)
	}
}

func (i *incarnation) deliver(message any) {
	switch message := message.(type) {
	case asked:
		message.taken <- i.self.ctx
		i.actor.Receive(message.request)
	case returned:
		switch {
		case message.to != i.self:
		case message.panicked != nil:
			panic(message.panicked)
		default:
			i.actor.Receive(message.message)
		}
	default:
		i.actor.Receive(message)
	}
}
