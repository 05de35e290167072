package tui

import (
	"fmt"
	"slices"

	"github.com/troupe-agent/troupe/messages"
)

type entryKind int

const (
	// kindNote is a line of troupe's own, kindSaid the operator's words, kindReply the model's,
	// and kindFold a line with more below it: a tool call, a commit, the gate or thinking.
	kindNote entryKind = iota
	kindSaid
	kindReply
	kindFold
)

type tone int

const (
	toneQuiet tone = iota
	toneGood
	toneBad
	toneAlert
	toneBusy
)

// entry is one item of a conversation.
type entry struct {
	// id orders entries, and stays the same when earlier events are read.
	id                 int64
	kind               entryKind
	tone               tone
	title, about, fact string
	body, diff         string
	// peek is how many lines show while it is folded: the first, or with tail the last.
	peek int
	tail bool

	drawn drawnEntry
}

// transcript is the part of a session's conversation that has been read.
type transcript struct {
	events  []messages.Event
	entries []*entry
	// streaming is the reply that is not journaled yet.
	streaming []*entry
	// open holds the calls that have no result yet, by id, and the gate under "".
	open map[string]*entry
	// asked is the latest approval, which names a call that was denied and so never started.
	asked messages.Approval
	// edited says that the next commit's patch would repeat an edit's diff.
	edited bool
}

// entriesPerEvent leaves room among the ids for all that one event adds.
const entriesPerEvent = 4

func (t *transcript) all() []*entry {
	if len(t.streaming) == 0 {
		return t.entries
	}
	return append(t.entries, t.streaming...)
}

// first is the seq of the earliest event read, or 0.
func (t *transcript) first() int64 {
	if len(t.events) == 0 {
		return 0
	}
	return t.events[0].Seq
}

// prepend takes in earlier events.
func (t *transcript) prepend(earlier []messages.Event) {
	whole := transcript{}
	for _, event := range slices.Concat(earlier, t.events) {
		whole.take(event)
	}
	whole.streaming = t.streaming
	*t = whole
}

func (t *transcript) nextID(list []*entry) int64 {
	id := int64(0)
	if len(t.events) > 0 {
		id = t.events[len(t.events)-1].Seq * entriesPerEvent
	}
	if len(list) > 0 {
		id = max(id, list[len(list)-1].id+1)
	}
	return id
}

func (t *transcript) add(e entry) *entry {
	e.id = t.nextID(t.entries)
	t.entries = append(t.entries, &e)
	for i, later := range t.streaming {
		later.id = e.id + int64(i) + 1
	}
	return &e
}

func (t *transcript) note(tone tone, format string, args ...any) *entry {
	return t.add(entry{tone: tone, title: fmt.Sprintf(format, args...)})
}

func said(kind messages.BlockKind, text string) entry {
	if kind == messages.BlockThinking {
		return entry{kind: kindFold, title: "thinking", body: text}
	}
	return entry{kind: kindReply, body: text}
}

func (t *transcript) stream(delta messages.Delta) {
	next := said(delta.Kind, "")
	at := slices.IndexFunc(t.streaming, func(e *entry) bool { return e.kind == next.kind })
	if at < 0 {
		next.id, next.peek, next.tail = t.nextID(t.all()), outputLines, true
		at, t.streaming = len(t.streaming), append(t.streaming, &next)
	}
	t.streaming[at].body += delta.Text
	t.streaming[at].drawn = drawnEntry{}
}

func (t *transcript) take(event messages.Event) {
	t.events = append(t.events, event)
	t.takeTurn(event)
	t.takeWork(event)
	t.takeOperator(event)
	t.takeLife(event.Body)
}
