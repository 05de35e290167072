package acp

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	protocol "github.com/coder/acp-go-sdk"

	"github.com/troupe-agent/troupe/cmd/internal/client"
	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/transcript"
	"github.com/troupe-agent/troupe/persistence/slash"
)

const titleRunes = 200

// painter turns a session's transcript into an editor's updates.
type painter struct {
	out func(protocol.SessionUpdate)
	// muted folds events that the editor has already.
	muted bool
	view  messages.View
	fold  transcript.Fold
	// echo, if set, is the seq from which the operator's first message is the editor's own.
	echo int64
	// held waits for the end of the reply that is streaming.
	held []protocol.SessionUpdate
	// committed says that there has been a commit since the operator last had the turn.
	committed bool
	// warned has the warnings that are not to be shown again.
	warned map[string]bool
	// calls are those that the editor shows as unfinished, by the model's id.
	calls map[string]protocol.ToolCallId
	// custom reads the custom commands.
	custom func() slash.Commands
}

func newPainter(out func(protocol.SessionUpdate)) *painter {
	return &painter{out: out, warned: map[string]bool{}, calls: map[string]protocol.ToolCallId{}}
}

func (t *painter) send(update protocol.SessionUpdate) {
	if !t.muted {
		t.out(update)
	}
}

// interject sends what may happen beside a reply, without splitting the reply.
func (t *painter) interject(update protocol.SessionUpdate) {
	t.held = append(t.held, update)
	if t.fold.Draft() == nil {
		t.endReply()
	}
}

func (t *painter) endReply() {
	for _, update := range t.held {
		t.send(update)
	}
	t.held = nil
}

// noticeOf is a line of troupe's own, set apart from the model's words.
func noticeOf(text string) protocol.SessionUpdate {
	return protocol.UpdateAgentMessageText("\n\n> **troupe:** " + strings.TrimSpace(render.Line(text)) + "\n\n")
}

func (t *painter) notice(text string) { t.interject(noticeOf(text)) }

func (t *painter) warnOnce(text string) {
	if !t.warned[text] {
		t.warned[text] = true
		t.notice(transcript.Warning + ": " + text)
	}
}

func (t *painter) say(markdown string) {
	if strings.TrimSpace(markdown) != "" {
		t.interject(protocol.UpdateAgentMessageText("\n\n" + render.Plain(markdown) + "\n"))
	}
}

func (t *painter) deltas(deltas []messages.Delta) {
	t.fold.Stream(deltas...)
	t.paintDeltas(deltas)
}

func (t *painter) paintDeltas(deltas []messages.Delta) {
	for _, delta := range deltas {
		switch {
		case delta.Text == "":
		case delta.Kind == messages.BlockThinking:
			t.send(protocol.UpdateAgentThoughtText(render.Plain(delta.Text)))
		default:
			t.send(protocol.UpdateAgentMessageText(render.Plain(delta.Text)))
		}
	}
}

func (t *painter) events(events []messages.Event) {
	for _, event := range events {
		t.view.Apply(event)
		change := t.fold.Take(event)
		if _, expected := event.Body.(messages.UserEditsTaken); expected { // an editor's user edits all the time
			continue
		}
		t.paintDeltas(change.Unstreamed)
		if change.Void {
			t.endReply()
		}
		t.sendState(event.Body)
		for _, entry := range change.Entries {
			t.paint(entry)
		}
		switch body := event.Body.(type) {
		case messages.Committed:
			t.committed = true
		case messages.Ended:
			t.committed = false
		case messages.Paused:
			if body.HandedBack {
				t.paintHandBack()
			}
		}
	}
}

// sendState keeps up what an editor shows beside the conversation: the title, the commands, the plan and the meters.
func (t *painter) sendState(body messages.Body) {
	switch body := body.(type) {
	case messages.SessionStarted:
		t.send(protocol.SessionUpdate{SessionInfoUpdate: &protocol.SessionSessionInfoUpdate{Title: protocol.PatchSet(title(body.Task))}})
		t.offerCommands(body.Mode)
		t.operatorSaid(body.Task)
	case messages.TaskAdded, messages.TaskUpdated:
		t.send(plan(t.view.Tasks))
	case messages.ModelReplied:
		if body.ContextWindow > 0 {
			usage := &protocol.SessionUsageUpdate{Size: body.ContextWindow, Used: body.Usage.PromptTokens() + body.Usage.OutputTokens}
			if spent := t.view.Usage; spent.UnpricedTokens == 0 {
				usage.Cost = &protocol.Cost{Amount: spent.CostUSD, Currency: "USD"}
			}
			t.send(protocol.SessionUpdate{UsageUpdate: usage})
		}
	}
}

func (t *painter) paint(entry transcript.Entry) {
	switch entry.Kind {
	case transcript.KindStart, transcript.KindTurn, transcript.KindNotice: // an editor has no place for them
	case transcript.KindApproval: // it is a request
	case transcript.KindOperator:
		// The task was sent without its attachments, and an answer was given in the editor's own form.
		if entry.Said == messages.KindSteer || entry.Said == messages.KindDirective {
			t.operatorSaid(entry.Text)
		}
	case transcript.KindReply:
		t.announce(entry.Calls)
	case transcript.KindAside:
		t.say(entry.Markdown)
	case transcript.KindQuestion, transcript.KindChild:
		for _, set := range entry.Questions {
			t.paintQuestions(set)
		}
		if child := entry.Child; child != nil && child.Outage != nil {
			t.paintOutage(child)
		}
	case transcript.KindCall, transcript.KindGate, transcript.KindGroup:
		t.paintStep(entry)
	case transcript.KindCommit:
		t.paintCommit(entry)
	case transcript.KindEnd:
		t.paintEnd(entry)
	default:
		if entry.Title == transcript.Warning {
			t.warnOnce(entry.Text)
		} else {
			t.notice(cmp.Or(entry.Sentence, entry.Note()))
		}
	}
}

// paintOutage tells of each of a child's outages once.
func (t *painter) paintOutage(child *messages.Child) {
	if name := child.SessionID + " " + child.Outage.Since.String(); !t.warned[name] {
		t.warned[name] = true
		t.notice(child.SessionID + " waits for its provider: " + child.Outage.String())
	}
}

func (t *painter) operatorSaid(text string) {
	if t.echo > 0 && t.view.Seq >= t.echo {
		t.echo = 0
		return
	}
	t.interject(protocol.UpdateUserMessageText(render.Plain(text)))
}

func (t *painter) paintQuestions(set messages.QuestionSet) {
	for _, question := range set.Questions {
		t.say(question.Question + "\n\n" + strings.Join(numbered(question.Options), "\n"))
	}
	if !set.Blocking {
		t.notice(fmt.Sprintf("The run goes on meanwhile. Answer in your next message, or now with `troupe answer %s --question %s`.", t.view.SessionID, set.ID))
	}
}

func (t *painter) paintEnd(end transcript.Entry) {
	for _, id := range slices.Sorted(maps.Keys(t.calls)) { // announced, and never started
		t.finish(id, false)
	}
	reason := client.EndReason(&t.view)
	if reason == messages.EndAnswered {
		return
	}
	t.say(end.Markdown)
	if digest := render.DigestOf(&t.view); digest != nil { // as an indented block, which no task's text can end
		t.say("    " + strings.ReplaceAll(render.Digest(render.Style{}, digest), "\n", "\n    "))
	}
	line := end.Title + " · " + render.Spend(t.view.Usage) + "."
	if end.Text != "" {
		line += " " + strings.TrimSuffix(end.Text, ".") + "."
	}
	if t.view.Unmerged {
		line += fmt.Sprintf(" %s on `%s`; land with `troupe sessions merge %s`.", transcript.Count(t.view.Commits, "commit"), t.view.Branch, t.view.SessionID)
	}
	if reason == messages.EndFinishPlanning {
		line += " Carry it out with `troupe run --from " + t.view.SessionID + "`."
	}
	t.notice(line)
}

func title(task string) string { return render.Line(messages.Headline(task, titleRunes)) }

// plan leaves out dropped tasks, for which the protocol has no status.
func plan(tasks []messages.Task) protocol.SessionUpdate {
	statuses := map[messages.TaskStatus]protocol.PlanEntryStatus{
		messages.TaskPending: protocol.PlanEntryStatusPending, messages.TaskInProgress: protocol.PlanEntryStatusInProgress, messages.TaskDone: protocol.PlanEntryStatusCompleted,
	}
	entries := []protocol.PlanEntry{}
	for _, task := range tasks {
		entry := protocol.PlanEntry{Content: render.Line(task.Title), Status: statuses[task.Status], Priority: protocol.PlanEntryPriorityMedium}
		if task.Standing {
			entry.Priority = protocol.PlanEntryPriorityLow
		}
		if entry.Status != "" {
			entries = append(entries, entry)
		}
	}
	return protocol.UpdatePlan(entries...)
}
