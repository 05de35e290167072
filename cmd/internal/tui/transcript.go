package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/cmd/internal/render"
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

func (t *transcript) takeTurn(event messages.Event) {
	switch body := event.Body.(type) {
	case messages.TurnStarted:
		t.streaming = nil
	case messages.ModelRetried:
		if t.streaming = nil; body.Attempt > 0 {
			t.note(toneAlert, "%s; retry %d of %d in %.1fs", body.Cause, body.Attempt, body.Of, body.WaitS)
		}
	case messages.ModelReplied:
		t.streaming = nil
		for _, kind := range []messages.BlockKind{messages.BlockThinking, messages.BlockText} {
			if text := event.Message.Text(kind); strings.TrimSpace(text) != "" {
				t.add(said(kind, text))
			}
		}
	case messages.Compacted:
		t.note(toneQuiet, "%s", map[bool]string{true: "there is nothing to summarise yet", false: "summarised the earlier turns"}[body.Skipped])
	case messages.Elided:
		t.note(toneQuiet, "shortened tool results to make room")
	case messages.GroupStarted:
		t.note(toneQuiet, "%s", cmp.Or(map[bool]string{true: "reviewers are reading the work"}[body.Task == ""], "children are attempting: "+messages.Headline(body.Task, headlineRunes)))
	case messages.GroupFinished:
		if body.Ranking != nil {
			t.report(render.Ranking(render.Style{}, body.Ranking))
		}
		if body.Review != nil {
			t.report(render.Review(render.Style{}, body.Review))
		}
	}
}

// report adds a text whose first line is its title.
func (t *transcript) report(text string) {
	title, body, _ := strings.Cut(text, "\n")
	t.add(entry{kind: kindFold, title: title, body: body, peek: diffLines})
}

func (t *transcript) begin(id string, e entry) {
	if t.open == nil {
		t.open = map[string]*entry{}
	}
	e.kind, e.tone = kindFold, toneBusy
	t.open[id] = t.add(e)
}

// settle returns the entry of what has finished, to be filled in. One that never started gets one now.
func (t *transcript) settle(id, title string, ok bool) *entry {
	if t.open[id] == nil {
		t.begin(id, entry{title: title, about: map[bool]string{true: strings.TrimPrefix(t.asked.Prompt, title+": ")}[t.asked.CallID == id && id != ""]})
	}
	e := t.open[id]
	delete(t.open, id)
	if e.drawn, e.tone = (drawnEntry{}), toneGood; !ok {
		e.tone, e.peek = toneBad, failureLines
	}
	return e
}

func (t *transcript) takeWork(event messages.Event) {
	switch body := event.Body.(type) {
	case messages.ToolStarted:
		t.begin(body.CallID, entry{title: body.Name, about: body.Summary})
	case messages.ToolFinished:
		t.takeResult(body, event.Message.Text(messages.BlockResult))
	case messages.GateStarted:
		t.begin("", entry{title: "gate"})
	case messages.GateFinished:
		e := t.settle("", "gate", body.Word == messages.GateGreen)
		e.about, e.fact, e.body, e.tail = gateWord(body.Word), fmt.Sprintf("%.1fs", body.Seconds), body.Output, true
	case messages.Committed:
		e := t.add(entry{kind: kindFold, title: "commit", about: render.Short(body.SHA), diff: body.Patch, fact: render.Stat(body.Files)})
		if !t.edited {
			e.peek = diffLines
		}
		t.edited = false
	case messages.TreeRead:
		if t.edited = false; body.Error != "" {
			t.note(toneBad, "not committed: %s", body.Error)
		}
	case messages.Inspected:
		if len(body.Altered) > 0 {
			t.note(toneAlert, "the run %s", messages.Alterations(body.Altered))
		}
	}
}

func (t *transcript) takeResult(result messages.ToolFinished, text string) {
	e := t.settle(result.CallID, result.Name, result.OK)
	switch e.body = text; {
	case result.Unknown:
		e.tone, e.fact = toneAlert, "outcome unknown"
	case result.Diff != "":
		t.edited, e.body, e.diff, e.peek = true, "", result.Diff, diffLines
	case result.ExitCode != nil:
		_, e.body, _ = strings.Cut(text, "\n")
		if e.tail, e.peek = true, max(e.peek, outputLines); result.Name == "run_verify_command" {
			e.peek = 0 // the gate's own entry shows it
		}
		if !result.OK {
			e.fact = messages.Headline(text, 40)
		}
	}
}

func (t *transcript) takeOperator(event messages.Event) {
	switch body := event.Body.(type) {
	case messages.MessageQueued:
		if text := event.Message.Text(messages.BlockText); body.Kind == messages.KindNotice {
			t.add(entry{kind: kindFold, title: "notice", about: messages.Headline(text, headlineRunes), body: text})
		} else if body.Kind != messages.KindPin && body.Kind != messages.KindDirective {
			t.add(entry{kind: kindSaid, title: string(body.Kind), body: text, peek: diffLines})
		}
	case messages.Directed:
		t.add(entry{kind: kindSaid, title: "directive", body: "/" + body.Name + " " + body.Text, peek: diffLines})
	case messages.AsideAnswered:
		t.note(toneQuiet, "on the side: %s", messages.Headline(body.Question, headlineRunes))
		t.add(entry{kind: kindReply, body: body.Answer})
	case messages.ApprovalAsked:
		t.asked = body.Approval
		t.asked.Prompt = messages.Headline(body.Prompt, headlineRunes)
	case messages.ApprovalAnswered:
		word := map[bool]string{true: "approved", false: "denied"}[body.Approved]
		t.note(toneQuiet, "%s%s (%s)", word, map[bool]string{true: " for the session"}[body.Standing], body.Source)
	case messages.QuestionAsked:
		for _, question := range body.Questions[:min(len(body.Questions), entriesPerEvent)] {
			t.note(toneAlert, "%s", question.Question)
		}
	case messages.QuestionAnswered:
		t.add(entry{kind: kindSaid, title: "answer", body: cmp.Or(strings.Join(body.Answers, "\n"), "nobody was there"), peek: diffLines})
	case messages.Undone:
		t.note(toneAlert, "undone: %s", messages.Headline(body.Text, headlineRunes))
	case messages.Paused:
		t.note(toneAlert, "paused")
	}
}

func (t *transcript) takeLife(body messages.Body) {
	switch body := body.(type) {
	case messages.ExecutionStarted:
		t.note(toneQuiet, "%s", strings.TrimSuffix("started with "+body.Model+" · sandbox "+body.Isolation, " · sandbox "))
	case messages.Noted:
		t.note(map[bool]tone{true: toneAlert}[body.Warning], "%s", body.Text)
	case messages.Restarted:
		t.streaming = nil
		t.note(toneAlert, "%s", strings.TrimSuffix(fmt.Sprintf("restarted (%s): %s", body.Actor, body.Cause), ": "))
	case messages.Stopping:
		if body.Plan != "" {
			t.add(entry{kind: kindReply, body: body.Plan})
		}
	case messages.Ended:
		t.streaming = nil
		for id := range t.open {
			t.settle(id, "", false).tone = toneAlert
		}
		if body.Summary != "" && body.Reason != messages.EndSilentFinish && body.Reason != messages.EndAnswered {
			t.add(entry{kind: kindReply, body: body.Summary})
		}
		t.note(exitTone(body.ExitCode), "%s", strings.TrimSuffix(body.Headline+": "+body.Detail, ": "))
	case messages.Merged:
		t.note(toneGood, "merged into %s as %s", body.Into, render.Short(body.SHA))
	}
}

func exitTone(code int) tone {
	switch {
	case code == messages.ExitOK:
		return toneGood
	case code >= messages.ExitStopped:
		return toneAlert
	}
	return toneBad
}

func gateWord(word messages.GateWord) string { return strings.ReplaceAll(string(word), "_", " ") }
