// Package mesh owns the transport between machines: Proto.Actor's remote and cluster
// packages with the etcd provider, under mutual TLS. It knows no particular message.
package mesh

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/cluster"
	"github.com/asynkron/protoactor-go/cluster/clusterproviders/etcd"
	"github.com/asynkron/protoactor-go/cluster/identitylookup/disthash"
	"go.uber.org/zap"
	"go.uber.org/zap/exp/zapslog"
	"google.golang.org/protobuf/proto"
)

const (
	etcdPrefix = "/troupe"
	// door names the actor at which a member takes requests.
	door = "troupe"
)

// Settings say where a node listens, and how it finds the others.
type Settings struct {
	Cluster string
	Etcd    []string
	// Host is an IP address. Empty means the one that reaches etcd.
	Host string
	Port int
	TLS  *tls.Config
	Log  *zap.Logger
	// Serve makes the node a member, and answers each request on a goroutine of its own.
	// Without it the node sees the members and is not listed among them.
	Serve func(ctx context.Context, request proto.Message) proto.Message
}

// Member is a node that etcd lists. One that has left never comes back under the same ID.
type Member struct{ ID, Address string }

// Node is this process's place in a cluster.
type Node struct {
	system  *actor.ActorSystem
	life    context.Context
	members atomic.Pointer[[]Member]
	left    chan struct{}
}

// Join starts a node, which lasts until ctx ends or, if it is a member, until etcd drops it.
func Join(ctx context.Context, settings Settings) (_ *Node, err error) {
	life, end := context.WithCancel(ctx)
	n := &Node{life: life, left: make(chan struct{})}
	// Connections outlast the node by a moment, in which it takes itself off the list.
	links, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	var c *cluster.Cluster
	defer func() {
		if cause := recover(); cause != nil { // how Proto.Actor reports a port in use, or an etcd out of reach
			err = fmt.Errorf("cannot join the cluster: %v", cause)
		}
		context.AfterFunc(life, func() { n.leave(c, hangUp) })
		if err != nil {
			end()
		}
	}()
	if settings.Host, err = listenHost(settings); err != nil {
		return nil, err
	}
	provider, err := etcd.NewWithConfig(etcdPrefix, etcdConfig(links, settings))
	if err != nil {
		return nil, fmt.Errorf("cannot use etcd: %w", err)
	}
	// Proto.Actor logs whole messages below this level.
	quiet := settings.Log.WithOptions(zap.IncreaseLevel(zap.ErrorLevel))
	n.system = actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(zapslog.NewHandler(quiet.Core())) }))
	n.members.Store(new([]Member))
	n.system.EventStream.Subscribe(func(event any) {
		if topology, changed := event.(*cluster.ClusterTopology); changed && !n.see(topology) {
			end()
		}
	})
	// The provider lists by prefix, so the dot keeps "a" apart from "ab". Leaving is for etcd alone to decide.
	c = cluster.New(n.system, cluster.Configure(settings.Cluster+".", provider, disthash.New(), remoteConfig(links, settings),
		cluster.WithHeartbeatExpiration(100*365*24*time.Hour)))
	if settings.Serve == nil {
		c.StartClient()
		return n, nil
	}
	if _, err := n.system.Root.SpawnNamed(actor.PropsFromFunc(func(at actor.Context) { n.receive(at, settings) }), door); err != nil {
		return nil, err
	}
	c.StartMember()
	return n, nil
}

func (n *Node) receive(at actor.Context, settings Settings) {
	request, isRequest := at.Message().(proto.Message)
	if sender := at.Sender(); isRequest && sender != nil {
		go func() {
			defer func() {
				if cause := recover(); cause != nil {
					settings.Log.Error("a peer's request failed", zap.Any("cause", cause))
				}
			}()
			n.system.Root.Send(sender, settings.Serve(n.life, request))
		}()
	}
}

// see takes in the list of members, and says whether this node is still welcome.
func (n *Node) see(topology *cluster.ClusterTopology) bool {
	var members []Member
	for _, member := range topology.Members {
		members = append(members, Member{ID: member.Id, Address: member.Address()})
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.Address, b.Address) })
	n.members.Store(&members)
	return !slices.ContainsFunc(topology.Left, func(member *cluster.Member) bool { return strings.HasSuffix(member.Id, "@"+n.system.ID) })
}

// leave does without Cluster.Shutdown, which sleeps for two seconds and needs a member that started.
func (n *Node) leave(c *cluster.Cluster, hangUp func()) {
	defer close(n.left)
	defer hangUp()
	if c == nil {
		return
	}
	n.system.Shutdown()
	for _, stop := range []func(){func() { _ = c.Config.ClusterProvider.Shutdown(true) }, func() { c.Remote.Shutdown(false) }} {
		func() {
			defer func() { _ = recover() }() // either may never have started
			stop()
		}()
	}
}

// Left is closed once the node has left, and its port is free.
func (n *Node) Left() <-chan struct{} { return n.left }

// Address is where the node listens.
func (n *Node) Address() string { return n.system.Address() }

// Members lists the members by address.
func (n *Node) Members() []Member { return *n.members.Load() }

// ErrSilent means that no answer came. The request may have been carried out.
var ErrSilent = errors.New("no answer")

// Ask sends a member one request, once, and waits for its answer.
func (n *Node) Ask(ctx context.Context, to Member, request proto.Message, limit time.Duration) (proto.Message, error) {
	answers := make(chan any, 1)
	go func() {
		answer, _ := n.system.Root.RequestFuture(actor.NewPID(to.Address, door), request, limit).Result() // it is nil on any error
		answers <- answer
	}()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case answer := <-answers:
		if answer, came := answer.(proto.Message); came {
			return answer, nil
		}
		return nil, ErrSilent
	}
}
