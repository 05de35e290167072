package transcript

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/messages"
)

const headlineRunes = 200

// noteOf words the events that make one line. A case here shows an event on every surface.
func noteOf(body messages.Body) Entry {
	switch body := body.(type) {
	case messages.Noted:
		if body.Warning {
			return Entry{Tone: ToneAlert, Title: Warning, Text: body.Text}
		}
		return Entry{Title: "note", Text: body.Text}
	case messages.Rerouted:
		if body.Chosen {
			return Entry{Text: "the model is now " + body.Model, Sentence: "The model is now " + body.Model + "."}
		}
		text := fmt.Sprintf("the relay is unreachable, so this falls back to the local model %s (%s)", body.Model, body.Cause)
		return Entry{Tone: ToneAlert, Title: Warning, Text: text}
	case messages.SetUp:
		return Entry{Tone: ToneGood, Text: fmt.Sprintf("set up in %.1fs", body.Seconds)}
	case messages.TaskAdded:
		if body.Task.Operator {
			return Entry{Text: "queued task " + body.Task.ID}
		}
	case messages.HandedBack:
		return Entry{Text: "not finished: " + handedBack(body.For)}
	case messages.Elided:
		return Entry{Text: "context: shortened tool results to make room"}
	case messages.Overflowed:
		return Entry{Text: "context: the provider found the conversation too long"}
	case messages.Compacted:
		if body.Skipped {
			return Entry{Text: "context: there is nothing to summarise yet"}
		}
		return Entry{Text: "context: summarised the earlier turns"}
	case messages.Inspected:
		if len(body.Altered) > 0 {
			return Entry{Tone: ToneAlert, Title: "note", Text: "the run " + messages.Alterations(body.Altered)}
		}
	case messages.UserEditsTaken:
		if len(body.Paths) > 0 {
			return Entry{Text: "the model now has your edits to " + Count(len(body.Paths), "file")}
		}
	case messages.PlanningChanged:
		return planningNote(body)
	case messages.Paused:
		return pauseNote(body)
	case messages.Undone:
		return Entry{Tone: ToneAlert, Text: joined(": ", "undone", headline(body.Text))}
	case messages.Merged:
		return Entry{Tone: ToneGood, Text: fmt.Sprintf("%s into %s as %s", joined(" ", "merged", strings.Join(body.Tasks, ", ")), body.Into, Short(body.SHA))}
	case messages.Discarded:
		return Entry{Text: "discarded"}
	}
	return Entry{}
}

func handedBack(reason string) string {
	switch reason {
	case messages.ForGate:
		return "the gate is not green"
	case messages.ForTasks:
		return "tasks are still open"
	case messages.ForReview:
		return "a reviewer's finding blocks it"
	case messages.ForStanding:
		return "there is a standing goal"
	case messages.ForResult:
		return "the result does not fit its schema"
	case messages.ForMessage:
		return "the commit message was rejected"
	}
	return reason
}

func (f *Fold) takeTurn(event messages.Event) {
	switch body := event.Body.(type) {
	case messages.TurnStarted:
		f.endDraft(nil)
		f.abandon(true)
		f.yielded = false
		if !body.Retry {
			f.add(event, Entry{Kind: KindTurn, Title: fmt.Sprint(body.Turn)})
		}
	case messages.ModelRetried:
		f.endDraft(nil)
		f.takeRetry(event, body)
	case messages.ModelReplied:
		f.endDraft(event.Message)
		f.takeReply(event)
	case messages.AsideAnswered:
		f.add(event, Entry{Kind: KindAside, Title: "/btw " + headline(body.Question), Markdown: body.Answer})
	}
}

func (f *Fold) takeReply(event messages.Event) {
	message := cmp.Or(event.Message, &messages.Message{}) // it may have been pruned
	reply := Entry{Kind: KindReply, Markdown: message.Text(messages.BlockText), Thinking: message.Text(messages.BlockThinking)}
	f.arguments = map[string]string{}
	for _, block := range message.Blocks {
		if block.Kind == messages.BlockCall {
			block = block.Unwrapped()
			reply.Calls = append(reply.Calls, block)
			f.arguments[block.CallID] = block.Arguments
		}
	}
	f.add(event, reply)
}

func (f *Fold) takeOperator(event messages.Event) {
	switch body := event.Body.(type) {
	case messages.MessageQueued:
		text := cmp.Or(event.Message.Text(messages.BlockText), "(pruned)")
		switch body.Kind {
		case messages.KindDirective, messages.KindPin, messages.KindAnswer: // the model's copy of what another event has
		case messages.KindNotice:
			f.add(event, Entry{Kind: KindNotice, Title: "notice", Subject: headline(text), Text: text})
		default:
			f.add(event, Entry{Kind: KindOperator, Said: body.Kind, Title: string(body.Kind), Text: text, Words: cmp.Or(body.Words, text)})
		}
	case messages.Directed:
		typed := joined(" ", "/"+body.Name, body.Text)
		if body.Name == messages.DirectiveShell {
			typed = "!" + body.Text
		}
		f.add(event, Entry{Kind: KindOperator, Said: messages.KindDirective, Title: "directive", Text: typed})
	case messages.QuestionAsked:
		var asked []string
		for _, question := range body.Questions {
			asked = append(asked, question.Question)
		}
		sets := []messages.QuestionSet{{ID: body.ID, Blocking: body.Blocking, Questions: body.Questions}}
		f.add(event, Entry{Kind: KindQuestion, Tone: ToneAlert, Title: "question " + body.ID, Text: strings.Join(asked, "\n"), Questions: sets})
	case messages.QuestionAnswered:
		text := cmp.Or(strings.Join(body.Answers, "\n"), "nobody was there")
		f.add(event, Entry{Kind: KindOperator, Said: messages.KindAnswer, Title: "answer to " + body.ID, Text: text})
	case messages.ApprovalAsked:
		if body.Host == "" {
			f.asked = body.Approval
		}
		approval := Entry{Kind: KindApproval, Tone: ToneAlert, Title: "approval", Subject: headline(body.Prompt), Text: body.Prompt, Approval: &body.Approval}
		if body.Queued { // it outlasts its execution, so its answer is a step of its own
			approval.Outcome = "queued"
			f.add(event, approval)
		} else {
			approval.Outcome = "waiting"
			f.begin(event, approval)
		}
	case messages.ApprovalAnswered:
		approval := f.settle(event, Entry{Kind: KindApproval, Title: "approval"})
		approval.Tone, approval.Outcome, approval.Approval = ToneBad, "denied", nil
		if body.Approved {
			approval.Tone, approval.Outcome = ToneGood, "approved"
		}
		if body.Source == messages.SourceWithdrawn || body.Source == messages.SourceLapsed {
			approval.Tone, approval.Outcome = ToneQuiet, "not answered"
		}
		if body.Standing {
			approval.Outcome += " for the session"
		}
		if body.Taken != nil {
			approval.Outcome += ", and saved: " + headline(body.Taken.Label)
		}
		approval.Outcome += " (" + body.Source + ")"
		f.put(approval)
	}
}

func (f *Fold) takeWork(event messages.Event) {
	switch body := event.Body.(type) {
	case messages.ToolStarted:
		if body.Writes && body.Name != "apply_edit" && body.Name != "apply_patch" {
			f.commanded = true
		}
		f.begin(event, Entry{Kind: KindCall, Tone: ToneBusy, Title: body.Name, Subject: body.Summary, CallID: body.CallID, Arguments: f.arguments[body.CallID]})
	case messages.ToolFinished:
		f.takeResult(event, body)
	case messages.GateStarted:
		gate := Entry{Kind: KindGate, Tone: ToneBusy, Title: body.Trial.Title(), Subject: "tree " + Short(body.Tree)}
		if f.gate != nil {
			gate.Subject = strings.Join(f.gate.Command, " ")
		}
		f.begin(event, gate)
	case messages.GateFinished:
		f.takeGate(event, body)
	case messages.Committed:
		commit := Entry{Kind: KindCommit, Title: "commit", Subject: joined(" ", Short(body.SHA), body.Subject), Outcome: Stat(body.Files), Diff: body.Patch}
		commit.Repeats = len(f.edits) > 0 && (!f.commanded || sameChanges(f.edits, body.Patch))
		if !commit.Repeats {
			commit.Excerpt = ExcerptHead
		}
		f.edits, f.commanded = nil, false
		f.add(event, commit)
	case messages.TreeRead:
		f.edits, f.commanded = nil, false
		if body.Error != "" {
			f.add(event, Entry{Tone: ToneBad, Title: "not committed", Text: body.Error})
		}
	}
}

func (f *Fold) takeResult(event messages.Event, result messages.ToolFinished) {
	unstarted := Entry{Kind: KindCall, Title: result.Name, CallID: result.CallID, Arguments: f.arguments[result.CallID]}
	if f.asked.CallID == result.CallID {
		unstarted.Subject = strings.TrimPrefix(headline(f.asked.Prompt), result.Name+": ")
	}
	call := f.settle(event, unstarted)
	call.Tone, call.Text = ToneGood, event.Message.Text(messages.BlockResult)
	if !result.OK {
		call.Tone, call.Outcome = ToneBad, Failed
	}
	switch {
	case result.Unknown:
		call.Tone, call.Outcome, call.Excerpt = ToneAlert, Unknown, ExcerptHead
	case result.Diff != "":
		f.edits = append(f.edits, result.Diff)
		call.Text, call.Arguments, call.Diff, call.Excerpt = "", "", result.Diff, ExcerptHead
	case result.ExitCode != nil:
		status, output, _ := strings.Cut(call.Text, "\n")
		call.Text = output
		if !result.OK {
			call.Outcome = cmp.Or(status, fmt.Sprint("exit code ", *result.ExitCode))
		}
		if result.Name != "run_verify_command" { // the gate's own entry shows that
			call.Excerpt = ExcerptTail
		}
	case !result.OK:
		call.Excerpt = ExcerptHead
	case result.Name == "read_file" || result.Name == "list_dir" || result.Name == "search" || result.Name == "find_files":
		call.Outcome = CountLines(call.Text)
	case result.Name == "ask_user" || strings.HasPrefix(result.Name, "finish_"):
		call.Repeats = call.Seq == event.Seq // one that was shown as started has to be shown as finished
	default:
		call.Excerpt = ExcerptHead
	}
	f.put(call)
}

func (f *Fold) takeGate(event messages.Event, result messages.GateFinished) {
	gate := f.settle(event, Entry{Kind: KindGate, Title: result.Trial.Title()})
	gate.Subject, gate.Text = "tree "+Short(result.Tree), result.Output
	switch {
	case result.NoTests:
		gate.Tone, gate.Outcome = ToneAlert, fmt.Sprintf("found no tests in %.1fs", result.Seconds)
	case result.Word == messages.GateUnverified && f.yielded:
		gate.Tone, gate.Outcome = ToneQuiet, CutShort
	case result.Word == messages.GateGreen:
		gate.Tone, gate.Outcome = ToneGood, fmt.Sprintf("green in %.1fs", result.Seconds)
	default:
		gate.Tone, gate.Outcome = ToneBad, fmt.Sprintf("%s in %.1fs", GateWord(result.Word), result.Seconds)
		gate.Subject += fmt.Sprint(", exit code ", result.ExitCode)
		gate.Excerpt = ExcerptTail
	}
	f.put(gate)
}

func (f *Fold) takeGroup(event messages.Event) {
	switch body := event.Body.(type) {
	case messages.GroupStarted:
		if len(body.Explores) > 0 {
			return // their calls stand for it
		}
		group := Entry{Kind: KindGroup, Tone: ToneBusy, Title: "review"}
		if body.Task != "" {
			group.Title, group.Subject = joined(" ", "parallel", body.Spec), headline(body.Task)
		}
		f.surfaced = nil
		f.begin(event, group)
	case messages.ChildChanged:
		child := Entry{Kind: KindChild, Child: &body.Child}
		for _, set := range body.Questions {
			if !set.Answered && f.surface(set.ID) {
				child.Questions = append(child.Questions, set)
			}
		}
		if body.Approval != nil && f.surface(body.Approval.ID) {
			child.Approval = body.Approval
		}
		f.add(event, child)
	case messages.GroupFinished:
		if body.Explored {
			return
		}
		unseen := Entry{Kind: KindGroup, Title: "parallel"}
		if body.Review != nil {
			unseen.Title = "review"
		}
		group := f.settle(event, unseen)
		group.Tone, group.Verdict, group.Excerpt = ToneGood, &body, ExcerptHead
		if body.Review != nil && body.Review.Blocks {
			group.Tone = ToneBad
		}
		f.put(group)
	}
}

// surface says whether a child's request is new.
func (f *Fold) surface(id string) bool {
	if slices.Contains(f.surfaced, id) {
		return false
	}
	f.surfaced = append(f.surfaced, id)
	return true
}

func (f *Fold) takeLife(event messages.Event) {
	switch body := event.Body.(type) {
	case messages.ExecutionStarted:
		start := Entry{Kind: KindStart, Text: joined(" · sandbox ", "started with "+body.Model, body.Isolation), Start: &body}
		if !body.Conversation || start.Text != f.conversing {
			f.add(event, start)
		}
		if f.gate, f.conversing = body.Gate, ""; body.Conversation {
			f.conversing = start.Text
		}
	case messages.Restarted:
		note := Entry{Tone: ToneAlert, Text: joined(": ", "restarted ("+body.Actor+")", body.Cause)}
		if body.Actor == messages.RestartDaemon || body.Actor == messages.RestartUpgrade {
			f.endDraft(nil) // a reply goes on streaming through the restart of anything less
			note.Sentence = "The daemon restarted, and the session goes on."
		}
		f.add(event, note)
	case messages.Yielded:
		f.takeYield(event, body)
	case messages.Stopping:
		if body.Plan != "" {
			f.add(event, Entry{Kind: KindAside, Title: "plan", Markdown: body.Plan})
		}
	case messages.Ended:
		f.endDraft(nil)
		f.abandon(false)
		end := Entry{Kind: KindEnd, Tone: ExitTone(body.ExitCode), Title: body.Headline, Text: body.Detail}
		if body.Reason == messages.EndPaused {
			end.Tone = ToneAlert
		}
		if body.Reason != messages.EndSilentFinish && body.Reason != messages.EndAnswered { // their summary is the last reply
			end.Markdown = body.Summary
		}
		quiet := body.Reason == messages.EndLeft || body.Reason == messages.EndUndone && f.conversing != ""
		if !quiet || body.Detail != "" { // a conversation goes on where it was left
			f.add(event, end)
		}
	}
}
