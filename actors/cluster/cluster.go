// Package cluster owns children that run on other machines. A coordinator keeps each such
// child's journal and branch; a worker runs it under a lease, from a copy of both.
package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"github.com/troupe-agent/troupe/actors/cluster/internal/wire"
	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/certificates"
	"github.com/troupe-agent/troupe/supervisor"
	"github.com/troupe-agent/troupe/supervisor/mesh"
)

const (
	// pieceBytes is the size of a chunk of a file, and maxFile that of a whole bundle or history.
	pieceBytes = 1 << 20
	maxFile    = 4 << 30
	// quick is how long a worker has for a request that does no work, and slow for one that runs git.
	quick = 5 * time.Second
	slow  = 10 * time.Minute
	// linger keeps a node from one use to the next, such as from a launch's check to its children.
	linger = 5 * time.Second
)

// New returns the actor that opens this daemon's node as a coordinator when one is needed, and closes it after.
func New(log *zap.Logger) supervisor.Producer {
	return func(self *supervisor.Self) supervisor.Actor {
		return &nodes{self: self, log: log, open: map[string]*node{}}
	}
}

type nodes struct {
	self *supervisor.Self
	log  *zap.Logger
	// open has a node for each config in use.
	open map[string]*node
}

// node is a coordinator's place in one cluster.
type node struct {
	*mesh.Node
	users int
	close context.CancelFunc
	// turn spreads children over the members, and sending has a lock for each, so that a repository is sent to it once.
	turn    atomic.Int64
	sending sync.Map
}

// borrow asks for the node of a host's cluster, for as long as until lasts.
type borrow struct {
	messages.Reply[*node]
	host  *host.Host
	until context.Context
}

type giveBack struct{ key string }

func (n *nodes) Receive(message any) {
	switch message := message.(type) {
	case *borrow:
		message.Respond(n.lend(message))
	case giveBack:
		node := n.open[message.key]
		if node.users--; node.users == 0 {
			node.close()
			<-node.Left()
			delete(n.open, message.key)
		}
	default:
		supervisor.Unexpected(message)
	}
}

func (n *nodes) lend(request *borrow) (*node, error) {
	encoded, _ := json.Marshal(request.host.Config.Cluster) // it came as JSON
	key := string(encoded)
	if n.open[key] == nil {
		_, settings, err := settingsOf(request.host, n.log)
		if err != nil {
			return nil, err
		}
		life, end := context.WithCancel(n.self.Context())
		settings.Port = request.host.Config.Cluster.CoordinatorPort
		joined, err := mesh.Join(life, settings)
		if err != nil {
			end()
			return nil, err
		}
		n.open[key] = &node{Node: joined, close: end}
	}
	n.open[key].users++
	n.self.Go(func(ctx context.Context) any {
		select {
		case <-request.until.Done():
			sleep(ctx, linger)
		case <-ctx.Done():
		}
		return giveBack{key}
	})
	return n.open[key], nil
}

func settingsOf(h *host.Host, log *zap.Logger) (name string, settings mesh.Settings, err error) {
	cluster := h.Config.Cluster
	dir := cluster.Certificates
	if rest, home := strings.CutPrefix(dir, "~/"); home {
		dir = filepath.Join(h.Dirs.Home, rest)
	}
	switch {
	case len(cluster.Etcd) == 0 || !filepath.IsAbs(dir):
		return "", settings, messages.Refuse("no cluster is set up; set cluster.etcd, and cluster.certificates to the absolute path of a node's directory from `troupe cluster init`")
	case cluster.Name == "" || strings.ContainsAny(cluster.Name, "/@."):
		return "", settings, messages.Refuse("cluster.name must not be empty, or hold '/', '@' or '.'")
	}
	settings = mesh.Settings{Cluster: cluster.Name, Etcd: cluster.Etcd, Host: cluster.Host, Log: log}
	name, settings.TLS, err = certificates.Load(dir)
	return name, settings, err
}

// Workers asks every member of a host's cluster to describe itself.
func Workers(ctx context.Context, actor *supervisor.Ref, h *host.Host) ([]messages.Worker, error) {
	ctx, done := context.WithCancel(ctx)
	defer done()
	node, err := supervisor.Insist(ctx, actor, &borrow{host: h, until: ctx})
	if err != nil {
		return nil, err
	}
	members := node.Members()
	workers := make([]messages.Worker, len(members))
	var asking sync.WaitGroup
	for i, member := range members {
		asking.Go(func() {
			said, err := ask[*wire.Description](ctx, node, member, &wire.Describe{}, quick)
			workers[i] = messages.Worker{Name: said.GetName(), Address: member.Address, Version: said.GetVersion(), Slots: int(said.GetSlots()), Busy: int(said.GetBusy())}
			if err != nil {
				workers[i].Error = err.Error()
			}
		})
	}
	asking.Wait()
	return workers, nil
}

// refusal is a worker's no.
type refusal struct{ *wire.Refusal }

func (r refusal) Error() string { return messages.Headline(r.Text, 500) }

func refused(err error, kind wire.Refusal_Kind) bool {
	no, is := errors.AsType[refusal](err)
	return is && no.Kind == kind
}

func ask[R proto.Message](ctx context.Context, node *node, to mesh.Member, request proto.Message, limit time.Duration) (reply R, err error) {
	answer, err := node.Ask(ctx, to, request, limit)
	if no, is := answer.(*wire.Refusal); is {
		return reply, refusal{no}
	}
	reply, fits := answer.(R)
	if err == nil && !fits {
		err = fmt.Errorf("it answered with a %T", answer)
	}
	return reply, err
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
