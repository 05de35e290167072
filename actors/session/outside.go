package session

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/supervisor"
)

const (
	toolsHead = "The MCP servers' tools have changed. This replaces any earlier word of that."
	// maxToolNews bounds the schemas in one such notice.
	maxToolNews = 8000
)

// outsideState is what the session knows of tools that are not troupe's own.
type outsideState struct {
	Tools []messages.RemoteTool
	// ChangedAt is the event that gave Tools.
	ChangedAt int64
	// Sent is set from the execution's first request. Once the tools have Moved since, Opening has those of that request.
	Sent, Moved bool
	Opening     []messages.RemoteTool
	// Proposal is about the capability call that is next to run.
	Proposal messages.Proposed
}

func (o *outsideState) apply(event messages.Event) {
	switch body := event.Body.(type) {
	case messages.ExecutionStarted:
		o.Sent, o.Moved, o.Opening = false, false, nil
	case messages.TurnStarted:
		o.Sent = true
	case messages.ToolsOffered:
		if o.Sent && !o.Moved {
			o.Moved, o.Opening = true, o.Tools
		}
		o.Tools, o.ChangedAt = body.Tools, event.Seq
	case messages.Proposed:
		o.Proposal = body
	case messages.ToolFinished:
		o.Proposal = messages.Proposed{}
	}
}

func (o *outsideState) opening() []messages.RemoteTool {
	if o.Moved {
		return o.Opening
	}
	return o.Tools
}

// toolNews tells the model how the MCP tools differ from its request's list. The conversation
// itself says whether it has been told, and so it is told again after a summary or an undo.
func (s step) toolNews() []messages.Event {
	if s.Outside.ChangedAt == 0 {
		return nil
	}
	var toldAt, summedAt int64
	for _, e := range s.Talk.History {
		if e.Kind == kindSummary {
			summedAt = e.Seq
		}
		if e.Kind == messages.KindNotice && strings.HasPrefix(e.message.Text(messages.BlockText), toolsHead) {
			toldAt = e.Seq
		}
	}
	if toldAt > s.Outside.ChangedAt || toldAt == 0 && !s.Outside.Moved {
		return nil
	}
	if s.Awaiting && summedAt < s.Outside.ChangedAt { // a turn is sent again as it was, unless a summary has changed it
		return nil
	}
	changes := tools.Changes(s.Outside.opening(), s.Outside.Tools, min(maxToolNews, s.room.summariseAt/5))
	if changes == "" && toldAt == 0 {
		return nil
	}
	return []messages.Event{mail.Say(messages.KindNotice, toolsHead+cmp.Or(changes, " They are now as your list of tools has them."))}
}

// listTools asks each MCP server for its tools, as an execution starts and again before each turn. known is what the journal has.
type listTools struct {
	known []messages.RemoteTool
	again bool
}

func (l listTools) run(_, interrupt context.Context, with *Wiring) (events []messages.Event) {
	var offered messages.ToolsOffered
	for _, name := range slices.Sorted(maps.Keys(with.Servers)) {
		offer, err := supervisor.Ask(interrupt, with.Servers[name], &mail.ListTools{})
		if interrupt.Err() != nil || err != nil && l.again {
			return events
		}
		if err != nil {
			offer.Warnings = []string{"the MCP server " + name + " gave no tools: " + err.Error()}
		}
		offered.Tools = append(offered.Tools, offer.Tools...)
		for _, text := range offer.Warnings {
			events = append(events, warning(with.Host.Redact(text)))
		}
	}
	keepOrder(offered.Tools, l.known)
	if slices.EqualFunc(l.known, offered.Tools, messages.RemoteTool.Equal) {
		return events
	}
	if l.again {
		events = append(events, messages.Event{Body: messages.Noted{Text: fmt.Sprintf("the MCP servers' tools have changed; there are now %d", len(offered.Tools))}})
	}
	return append(events, messages.Event{Body: offered})
}

// keepOrder puts new tools after the known ones, so that a resumed session's request begins as its last one did.
func keepOrder(tools, known []messages.RemoteTool) {
	places := map[string]int{}
	for i, tool := range known {
		places[tool.Name] = i - len(known)
	}
	slices.SortStableFunc(tools, func(a, b messages.RemoteTool) int { return places[a.Name] - places[b.Name] })
}

func (w *Wiring) closeServers(ctx context.Context) {
	var closing sync.WaitGroup
	for _, server := range w.Servers {
		closing.Go(func() { _, _ = supervisor.Insist(ctx, server, &mail.CloseServer{}) }) // its jail goes with the subtree in any case
	}
	for _, server := range w.LanguageServers {
		if actor := server.Spawned(); actor != nil {
			closing.Go(func() { _, _ = supervisor.Insist(ctx, actor, &mail.CloseServer{}) })
		}
	}
	closing.Wait()
}

// propose finds out what a capability call would do, before anyone is asked about it.
type propose struct {
	call     call
	admitted tools.Admitted
}

func (p propose) run(ctx, _ context.Context, with *Wiring) []messages.Event {
	proposed, err := with.dispatcher().Propose(ctx, p.admitted)
	if err != nil {
		return resultEvents(p.call, tools.Failed("%v", err))
	}
	proposed.CallID = p.call.CallID
	return mail.Events(proposed)
}
