package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	protocol "github.com/coder/acp-go-sdk"

	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/transcript"
)

// Beside the model's own calls, the gate and a group are shown as calls, under ids that no model's can be.
const (
	gateCall  = "\x00gate"
	groupCall = "\x00group"
)

func kindOf(tool string) protocol.ToolKind {
	switch tool {
	case "read_file", "list_dir", "read_session", "read_background", "use_skill":
		return protocol.ToolKindRead
	case "search", "find_files", "explore", "find_tools", "find_capability":
		return protocol.ToolKindSearch
	case "apply_edit", "apply_patch":
		return protocol.ToolKindEdit
	case "run_command", "run_verify_command", "run_metric_command", "write_background", "stop_background", transcript.Shell:
		return protocol.ToolKindExecute
	case "fetch":
		return protocol.ToolKindFetch
	case "add_task", "update_task", "list_tasks", "remember":
		return protocol.ToolKindThink
	}
	return protocol.ToolKindOther
}

func statusOf(ok bool) protocol.ToolCallStatus {
	if ok {
		return protocol.ToolCallStatusCompleted
	}
	return protocol.ToolCallStatusFailed
}

// start names a call by its event too, since a provider may use an id again.
func (t *painter) start(id, name string, options ...protocol.ToolCallStartOpt) {
	t.calls[id] = protocol.ToolCallId(fmt.Sprintf("%d-%s", t.view.Seq, strings.TrimPrefix(id, "\x00")))
	t.send(protocol.StartToolCall(t.calls[id], title(name), options...))
}

func (t *painter) finish(id string, ok bool, options ...protocol.ToolCallUpdateOpt) {
	if shown, open := t.calls[id]; open {
		t.send(protocol.UpdateToolCall(shown, append(options, protocol.WithUpdateStatus(statusOf(ok)))...))
		delete(t.calls, id)
	}
}

// announce shows a reply's calls as pending. A finish is shown by what comes of it.
func (t *painter) announce(blocks []messages.Block) {
	for _, block := range blocks {
		if strings.HasPrefix(block.Name, "finish_") {
			continue
		}
		kind, named := kindOf(block.Name), block.Given("path")
		options := []protocol.ToolCallStartOpt{
			protocol.WithStartName(block.Name), protocol.WithStartKind(kind), protocol.WithStartStatus(protocol.ToolCallStatusPending),
		}
		if json.Valid([]byte(block.Arguments)) {
			options = append(options, protocol.WithStartRawInput(json.RawMessage(block.Arguments)))
		}
		if path, inside := t.inWorkspace(named); inside && kind != protocol.ToolKindOther && kind != protocol.ToolKindExecute {
			options = append(options, protocol.WithStartLocations([]protocol.ToolCallLocation{{Path: path}}))
		}
		subject := cmp.Or(block.Given("pattern"), named)
		if kind == protocol.ToolKindExecute {
			subject = block.Given("command")
		}
		t.start(block.CallID, block.Name+" "+subject, options...)
	}
}

// inWorkspace keeps a model from pointing the editor at any other file.
func (t *painter) inWorkspace(path string) (absolute string, inside bool) {
	if filepath.IsAbs(path) {
		path, _ = filepath.Rel(t.view.Workspace, path) // two absolute paths always have one
	}
	return filepath.Join(t.view.Workspace, path), filepath.IsLocal(path)
}

// callOf is the call that an approval is about, if the editor has it. A child's calls are not shown.
func (t *painter) callOf(approval *messages.Approval) protocol.ToolCallId {
	if strings.Contains(approval.ID, "/") {
		return ""
	}
	return t.calls[approval.CallID]
}

// output shows a running command's last lines as the content of its call, which its result then replaces.
func (t *painter) output(lines string) {
	for _, step := range t.fold.Output(lines).Entries {
		t.paintStep(step)
	}
}

// paintStep is called when a step starts, as its output comes, and again when it is settled.
func (t *painter) paintStep(step transcript.Entry) {
	id, name, kind := step.CallID, step.Title+" "+step.Subject, kindOf(step.Title)
	ok, text := step.Tone == transcript.ToneGood, step.Text
	if !ok && step.Outcome != transcript.Failed && step.Outcome != transcript.Unknown {
		text = strings.TrimSpace(step.Outcome + "\n" + text)
	}
	switch step.Kind {
	case transcript.KindGate:
		id, name, kind = gateCall, "verify: "+step.Subject, protocol.ToolKindExecute
		ok = ok || step.Tone == transcript.ToneAlert // it found no tests
		text = fmt.Sprintf("%s %s on %s\n%s", step.Title, step.Outcome, step.Subject, step.Text)
	case transcript.KindGroup:
		id, name, kind = groupCall, "review of the work so far", protocol.ToolKindThink
		if step.Subject != "" {
			name = "children: " + step.Subject
		}
		text = render.Verdict(render.Style{}, step.Verdict)
	}
	shown, open := t.calls[id]
	switch {
	case step.Outcome == transcript.CutShort:
		t.finish(id, false)
	case step.Diff != "":
		content, locations := t.diffs(step.Diff)
		t.finish(id, ok, protocol.WithUpdateContent(content), protocol.WithUpdateLocations(locations))
	case step.Live:
		if open {
			t.send(protocol.UpdateToolCall(shown, protocol.WithUpdateContent(verbatim(step.Text))))
		}
	case step.Tone != transcript.ToneBusy:
		t.finish(id, ok, protocol.WithUpdateContent(verbatim(text)))
	case open:
		t.send(protocol.UpdateToolCall(shown, protocol.WithUpdateTitle(title(name)), protocol.WithUpdateStatus(protocol.ToolCallStatusInProgress)))
	case !strings.HasPrefix(step.Title, "finish_"): // it is troupe's own, or its reply was pruned
		t.start(id, name, protocol.WithStartKind(kind), protocol.WithStartStatus(protocol.ToolCallStatusInProgress))
	}
}

// paintCommit shows what commands changed. What the edit tools did has been shown.
func (t *painter) paintCommit(commit transcript.Entry) {
	if commit.Repeats {
		return
	}
	content, locations := t.diffs(commit.Diff)
	t.interject(protocol.StartToolCall(protocol.ToolCallId(fmt.Sprint(commit.Seq, "-commit")), title(commit.Title+" "+commit.Subject+" · "+commit.Outcome),
		protocol.WithStartKind(protocol.ToolKindEdit), protocol.WithStartStatus(protocol.ToolCallStatusCompleted),
		protocol.WithStartContent(content), protocol.WithStartLocations(locations)))
}

// verbatim fences untrusted text, with more backticks than it has in a row, so that an editor renders none of it.
func verbatim(text string) []protocol.ToolCallContent {
	if text = strings.TrimRight(render.Plain(text), "\n"); text == "" {
		return []protocol.ToolCallContent{}
	}
	longest := 2
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	fence := strings.Repeat("`", longest+1)
	return []protocol.ToolCallContent{protocol.ToolContent(protocol.TextBlock(fence + "\n" + text + "\n" + fence))}
}
