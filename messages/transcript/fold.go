package transcript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/messages"
)

// Fold turns a session's events and deltas into entries. The zero value is ready, and may start
// at any event. It remembers only what is unfinished, so its cost does not grow with the session.
type Fold struct {
	// open holds the steps that have yet to finish.
	open map[step]Entry
	// arguments are those of the latest reply's calls, by id.
	arguments map[string]string
	// asked is the latest approval, which names a call that was denied and so never started.
	asked messages.Approval
	gate  *messages.Gate
	// edits are the diffs shown since the last commit, and commanded says that something else may have changed files.
	edits     []string
	commanded bool
	// surfaced has the ids of what the group's children have asked.
	surfaced []string
	// causes has the kinds of failure that the outage under way has shown.
	causes []string
	// conversing is how the latest execution started, if that is a conversation. yielded says that the model's part of its exchange is over.
	conversing string
	yielded    bool
	// draft is the reply that is streaming.
	draft map[messages.BlockKind]*strings.Builder
	// output is what Output was last given, until a step begins or ends.
	output string

	change Change
}

// step names an open step. Only calls are open several at a time.
type step struct {
	kind   Kind
	callID string
}

// Change is what some events do to a transcript.
type Change struct {
	// Entries are in order. Each replaces any earlier one with its Seq.
	Entries []Entry
	// Void says that the reply which was streaming is over: it is among the entries, or it failed.
	Void bool
	// Unstreamed is what no delta has brought of a reply among the entries, for a surface that cannot redraw.
	Unstreamed []messages.Delta
}

// Take folds the next events.
func (f *Fold) Take(events ...messages.Event) Change {
	f.change = Change{}
	for _, event := range events {
		f.takeTurn(event)
		f.takeOperator(event)
		f.takeWork(event)
		f.takeOwnCommand(event)
		f.takeGroup(event)
		f.takeList(event)
		f.takeLife(event)
		if note := noteOf(event.Body); note.Text != "" {
			f.add(event, note)
		}
	}
	return f.change
}

// Stream adds to the reply that is streaming.
func (f *Fold) Stream(deltas ...messages.Delta) {
	for _, delta := range deltas {
		if f.draft == nil {
			f.draft = map[messages.BlockKind]*strings.Builder{}
		}
		if f.draft[delta.Kind] == nil {
			f.draft[delta.Kind] = &strings.Builder{}
		}
		f.draft[delta.Kind].WriteString(delta.Text)
	}
}

// Output gives the step that is running again, with the last lines of its output as its Text.
func (f *Fold) Output(lines string) Change {
	var running Entry
	for _, entry := range f.open {
		if entry.Seq > running.Seq && (entry.Kind == KindCall || entry.Kind == KindGate) {
			running = entry
		}
	}
	if running.Seq == 0 || lines == "" {
		return Change{}
	}
	f.output = lines
	running.Text, running.Excerpt, running.Live = lines, ExcerptTail, true
	return Change{Entries: []Entry{running}}
}

// Running is the last lines of the step that is running, if it has any.
func (f *Fold) Running() string { return f.output }

var streamedKinds = [...]messages.BlockKind{messages.BlockThinking, messages.BlockText}

// Draft is all of the reply that is streaming, in one delta for each kind that has any text.
func (f *Fold) Draft() (draft []messages.Delta) {
	for _, kind := range streamedKinds {
		if text := f.Drafted(kind); text != "" {
			draft = append(draft, messages.Delta{Kind: kind, Text: text})
		}
	}
	return draft
}

// Drafted is the text of one kind that has streamed.
func (f *Fold) Drafted(kind messages.BlockKind) string {
	if f.draft[kind] == nil {
		return ""
	}
	return f.draft[kind].String()
}

// endDraft ends the reply that is streaming. whole is nil if it failed.
func (f *Fold) endDraft(whole *messages.Message) {
	for _, kind := range streamedKinds {
		if text, streamed := whole.Text(kind), len(f.Drafted(kind)); len(text) > streamed {
			f.change.Unstreamed = append(f.change.Unstreamed, messages.Delta{Kind: kind, Text: text[streamed:]})
		}
	}
	f.draft, f.change.Void = nil, true
}

func (f *Fold) add(event messages.Event, entry Entry) {
	entry.Seq = event.Seq
	f.put(entry)
}

func (f *Fold) put(entry Entry) {
	at, found := slices.BinarySearchFunc(f.change.Entries, entry.Seq, func(e Entry, seq int64) int { return cmp.Compare(e.Seq, seq) })
	if found {
		f.change.Entries[at] = entry
	} else {
		f.change.Entries = slices.Insert(f.change.Entries, at, entry)
	}
}

// begin opens a step. One that starts again, as the gate does after a crash, keeps its place.
func (f *Fold) begin(event messages.Event, entry Entry) {
	if f.open == nil {
		f.open = map[step]Entry{}
	}
	name := step{entry.Kind, entry.CallID}
	entry.Seq = cmp.Or(f.open[name].Seq, event.Seq)
	f.open[name], f.output = entry, ""
	f.put(entry)
}

// settle closes a step, and returns it to be filled in. If its start is not in sight, unseen stands for it.
func (f *Fold) settle(event messages.Event, unseen Entry) Entry {
	name := step{unseen.Kind, unseen.CallID}
	entry, begun := f.open[name]
	if !begun {
		entry = unseen
		entry.Seq = event.Seq
	}
	delete(f.open, name)
	f.output = ""
	return entry
}

// abandon closes the steps that nothing will finish any more. An approval of a host goes on while the execution does.
func (f *Fold) abandon(live bool) {
	for name, entry := range f.open {
		if live && entry.Approval != nil && entry.Approval.Host != "" {
			continue
		}
		delete(f.open, name)
		entry.Tone, entry.Outcome, entry.Approval = ToneQuiet, CutShort, nil
		f.put(entry)
	}
	f.arguments, f.asked, f.output = nil, messages.Approval{}, ""
}
