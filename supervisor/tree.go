// Package supervisor owns what keeps actors alive and reachable: the bridge that
// puts Proto.Actor mailboxes under suture supervisors, typed Ask, the daemon's
// socket, its client, and the launcher. It knows no particular actor.
package supervisor

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/thejerf/suture/v4"
	"go.uber.org/zap"
	"go.uber.org/zap/exp/zapslog"

	"github.com/troupe-agent/troupe/messages"
)

// Branch is a supervisor in the tree. The root is one too.
type Branch struct {
	*system
	name       string
	supervisor *suture.Supervisor
	life       context.Context
	stop       context.CancelFunc
	onFailure  func(actor, cause string)

	mu       sync.Mutex
	children []drawable
}

type drawable interface {
	Draw() messages.Node
}

// system is what a whole tree shares. It is also the guardian's strategy.
type system struct {
	actors *actor.ActorSystem
	log    *zap.Logger
	refs   sync.Map // by PID
	serial atomic.Int64
}

// NewTree returns the root of a tree. Actors work once spawned, and are restarted while it is served.
func NewTree(log *zap.Logger) *Branch {
	// Proto.Actor logs whole messages at info level, dead letters included, and messages can hold keys.
	quiet := log.WithOptions(zap.IncreaseLevel(zap.WarnLevel))
	actors := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(zapslog.NewHandler(quiet.Core()))
	}))
	return newBranch(context.Background(), &system{actors: actors, log: log}, "root")
}

func newBranch(parent context.Context, system *system, name string) *Branch {
	life, stop := context.WithCancel(parent)
	return &Branch{system: system, name: name, life: life, stop: stop, supervisor: system.newSupervisor(name)}
}

func (s *system) newSupervisor(name string) *suture.Supervisor {
	return suture.New(name, suture.Spec{
		EventHook:        func(event suture.Event) { s.log.Debug(event.String()) },
		FailureThreshold: 5,
		FailureDecay:     1,
		FailureBackoff:   50 * time.Millisecond,
		Timeout:          time.Second,
	})
}

// Serve supervises the tree until ctx ends or Stop is called.
func (b *Branch) Serve(ctx context.Context) {
	defer context.AfterFunc(ctx, b.stop)()
	_ = b.supervisor.Serve(b.life) // it only returns the context's error
}

// Stop ends every actor below the branch. It does not wait for one that is stuck.
func (b *Branch) Stop() { b.stop() }

// Branch adds a supervisor. onFailure, if not nil, hears of each crash of its actors.
func (b *Branch) Branch(name string, onFailure func(actor, cause string)) *Branch {
	child := newBranch(b.life, b.system, name)
	child.onFailure = onFailure
	b.adopt(child.life, child, child.supervisor)
	return child
}

func (b *Branch) adopt(life context.Context, child drawable, supervisor *suture.Supervisor) {
	b.mu.Lock()
	b.children = append(b.children, child)
	b.mu.Unlock()
	context.AfterFunc(life, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.children = slices.DeleteFunc(b.children, func(other drawable) bool { return other == child })
	})
	b.supervisor.Add(servedOnce{supervisor: supervisor, life: life})
}

// servedOnce ties a supervisor to its own lifetime, as a stopped one cannot be served again.
type servedOnce struct {
	supervisor *suture.Supervisor
	life       context.Context
}

func (s servedOnce) Serve(context.Context) error {
	_ = s.supervisor.Serve(s.life) // it only returns the context's error
	return suture.ErrDoNotRestart
}

func (s servedOnce) String() string { return s.supervisor.Name }

func (b *Branch) snapshot() []drawable {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.children)
}

// Draw describes the live tree below the branch.
func (b *Branch) Draw() messages.Node {
	node := messages.Node{Name: b.name, Kind: "supervisor", Children: []messages.Node{}}
	for _, child := range b.snapshot() {
		node.Children = append(node.Children, child.Draw())
	}
	return node
}

// Find returns the actor at a path of names below the branch, or nil.
func (b *Branch) Find(path ...string) *Ref {
	for _, child := range b.snapshot() {
		switch child := child.(type) {
		case *Ref:
			if len(path) == 1 && child.name == path[0] {
				return child
			}
		case *Branch:
			if len(path) > 1 && child.name == path[0] {
				return child.Find(path[1:]...)
			}
		}
	}
	return nil
}
