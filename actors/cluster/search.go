package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/actors/cluster/internal/wire"
	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/messages"
)

const (
	searchEvery = 100 * time.Millisecond
	// maxSetbacks is how often a member may fail a child that makes no progress before the child gives it up.
	maxSetbacks = 3
)

// search finds one child its workers.
type search struct {
	// heard is when a worker last answered.
	heard time.Time
	// setbacks counts each member's failures since the child's last turn, and why has the last of each.
	setbacks map[string]int
	why      map[string]string
	turn     int
}

func newSearch() *search {
	return &search{heard: time.Now(), setbacks: map[string]int{}, why: map[string]string{}}
}

// next asks each member once for a slot. It returns no placement while there is reason to go on looking.
func (s *search) next(ctx context.Context, k *keeper, node *node) (*placement, error) {
	members, hopeful := node.Members(), false
	first := int(node.turn.Add(1))
	for i := range members {
		member := members[(first+i)%len(members)]
		if s.setbacks[member.ID] >= maxSetbacks {
			continue
		}
		p, err := reserveAt(ctx, k, node, member)
		switch {
		case err == nil:
			return p, nil
		case refused(err, wire.Refusal_FAILED):
			s.setbacks[member.ID], s.why[member.Address] = maxSetbacks, err.Error()
			continue
		case refused(err, wire.Refusal_FULL):
			s.heard = time.Now()
		}
		hopeful = true
	}
	if len(members) > 0 && !hopeful {
		var reasons []string
		for _, address := range slices.Sorted(maps.Keys(s.why)) {
			reasons = append(reasons, address+": "+s.why[address])
		}
		return nil, errors.New("no worker can run it (" + strings.Join(reasons, "; ") + ")")
	}
	if wait := k.Host.Config.Cluster.WaitS; time.Since(s.heard) > host.Seconds(wait) {
		return nil, fmt.Errorf("no worker answered for %g s (cluster.wait_s); start one, then resume", wait)
	}
	select {
	case o := <-k.orders:
		k.take(o)
	case <-time.After(searchEvery):
	case <-ctx.Done():
	}
	return nil, ctx.Err()
}

// after takes in how a placement went. Orders that its worker had and never reported are open again.
func (s *search) after(ctx context.Context, k *keeper, p *placement, lost error) error {
	if lost == nil || ctx.Err() != nil || errors.Is(lost, errJournal) {
		return lost
	}
	if k.view.Turn > s.turn {
		s.turn, s.setbacks = k.view.Turn, map[string]int{}
	}
	s.heard, s.why[p.member.Address] = time.Now(), lost.Error()
	s.setbacks[p.member.ID]++
	for _, o := range k.open {
		o.seq = 0
	}
	if k.gather(); k.stop != nil {
		return nil
	}
	cause := k.Host.Redact(messages.Headline(fmt.Sprintf("%s was given up, as %v", p.worker, lost), 500))
	return k.record(ctx, messages.Event{Body: messages.Restarted{Actor: messages.RestartWorker, Cause: cause}})
}
