package session

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/journal"
)

const (
	// checkpointVersion rises whenever state or its fold changes. A checkpoint of
	// another version is ignored, and the state is folded from the first event.
	checkpointVersion = 11
	checkpointEvery   = 512
	// maxStaged keeps a batch inside one transaction, however many calls a reply made.
	maxStaged = 16
)

type checkpoint struct {
	Version int
	State   *state
}

// unsynced holds the events that are folded but not yet synced.
type unsynced struct {
	staged       []messages.Event
	checkpointed int64
	diskFull     bool
}

func (a *actor) replay() {
	stored, err := a.Ledger.Checkpoint(a.Start.Key())
	saved := checkpoint{State: &a.state}
	if err != nil || json.Unmarshal(stored, &saved) != nil || saved.Version != checkpointVersion {
		a.state = state{}
	}
	a.checkpointed = a.state.View.Seq
	if talk := &a.state.Talk; a.checkpointed > 0 {
		a.reload(&talk.System)
		for _, entries := range [][]entry{talk.History, talk.Inbox} {
			for i := range entries {
				a.reload(&entries[i])
			}
		}
	}
	a.must(a.Ledger.Replay(a.Start.Key(), a.checkpointed, a.state.apply))
	for i, c := range a.state.calls {
		a.state.calls[i].inherited = c.started
	}
}

func (a *actor) reload(e *entry) {
	events, err := a.Ledger.Page(a.Start.Key(), e.Seq-1, 1)
	if a.must(err); len(events) > 0 {
		e.hold(events[0].Message)
	}
}

func (a *actor) stage(events []messages.Event) {
	if len(a.staged) >= maxStaged {
		a.sync()
	}
	for _, event := range events {
		event = redacted(event, a.Host.Redact)
		if a.Host.Profile.HandsBack {
			event.Body = a.state.softened(event.Body)
		}
		event = mail.Stamp(event, &a.state.View)
		a.state.apply(event)
		a.staged = append(a.staged, event)
		switch event.Body.(type) {
		case messages.Rerouted:
			a.connect()
			a.policy = a.policyFor(&a.state)
		case messages.ToolsOffered, messages.PlanningChanged, messages.Yielded:
			a.policy = a.policyFor(&a.state)
		case messages.ApprovalAnswered, messages.Granted:
			a.policy.tools.Rules = a.Host.Rules(&a.state.View)
		}
	}
	a.noteHiddenKey()
}

// sync writes what is staged. When the disk is full it stops the session, in the
// room that the journal keeps for that, and says so.
func (a *actor) sync() (stopped bool) {
	if len(a.staged) == 0 {
		return false
	}
	err := a.write()
	if errors.Is(err, journal.ErrNoSpace) && !a.diskFull {
		a.diskFull = true
		if stopped = a.state.View.Live && !a.state.stopping(); stopped {
			event := mail.Stamp(stop(messages.EndDiskFull, "%v", err).events[0], &a.state.View)
			a.state.apply(event)
			a.staged = append(a.staged, event)
		}
		err = a.write()
	}
	a.must(err)
	a.staged = nil
	return stopped
}

func (a *actor) write() error {
	key, s := a.Start.Key(), &a.state
	batch := journal.Batch{Key: key, Events: a.staged, Urgent: a.diskFull}
	if !s.View.Live {
		_ = a.Ledger.Export(a.Ledger.StateDir, key, a.staged...) // the end must be journaled even where no export fits
	}
	// A checkpoint leaves open calls out, as their arguments can be large.
	if s.View.Seq >= a.checkpointed+checkpointEvery && len(s.calls) == 0 && !a.diskFull {
		var err error
		if batch.Checkpoint, err = json.Marshal(checkpoint{Version: checkpointVersion, State: s}); err != nil {
			return err
		}
		a.checkpointed = s.View.Seq
	}
	return a.Ledger.Append(a.self.Context(), batch)
}

// must crashes the actor: its state is ahead of the journal, and only a replay puts that right.
func (a *actor) must(err error) {
	if err != nil {
		panic(fmt.Errorf("journal: %w", err))
	}
}

// redacted takes keys out of what came from the workspace, a server or the operator.
// The model's own messages are signed, and it has never been shown a key.
func redacted(event messages.Event, redact func(string) string) messages.Event {
	if message := event.Message; message != nil && message.Role != messages.RoleAssistant {
		blocks := slices.Clone(message.Blocks)
		for i := range blocks {
			blocks[i].Text = redact(blocks[i].Text)
		}
		event.Message = &messages.Message{Role: message.Role, Blocks: blocks}
	}
	switch body := event.Body.(type) {
	case messages.ToolFinished:
		body.Diff = redact(body.Diff)
		event.Body = body
	case messages.Committed:
		body.Patch = redact(body.Patch)
		event.Body = body
	case messages.GateFinished:
		body.Output = redact(body.Output)
		event.Body = body
	case messages.Stopping:
		body.Detail = redact(body.Detail)
		event.Body = body
	}
	return event
}
