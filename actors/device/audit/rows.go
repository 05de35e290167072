package audit

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/clip"
)

// What has become of an approval.
const (
	pending   = "pending"
	approved  = "approved"
	denied    = "denied"
	withdrawn = "withdrawn"
)

// maxText bounds each text of the trail. The queue keeps a call's arguments whole.
const maxText = 1 << 20

// reader turns one session's events into rows: at most one for each log, so that a cursor says exactly how far a log has come.
type reader struct {
	view messages.View
	uid  string
	// calls has the arguments of the calls that no row has shown yet.
	calls map[string]string
}

// read folds the next event, and returns its rows. One with no Type is none.
func (r *reader) read(event messages.Event) (trail, queue messages.AuditRow) {
	waiting := r.view.Approval
	r.view.Apply(event)
	if r.uid == "" {
		r.uid, r.calls = r.view.UID(), map[string]string{}
	}
	scope := r.view.Options.Scope
	base := messages.AuditRow{
		TS: event.TS.UTC(), SessionID: r.view.SessionID, RepoID: r.view.RepoID, SessionUID: r.uid, EventSeq: event.Seq,
		WorkspaceID: scope.WorkspaceID, CleanroomID: scope.CleanroomID,
	}
	if row := r.step(base, event, waiting); scope.Audit {
		row.Text, row.Thinking, row.Arguments = provable(row.Text), provable(row.Thinking), provable(row.Arguments)
		trail = row
	}
	return trail, r.queued(base, event, waiting)
}

// queued returns the queue's row for an event, before which waiting was the open approval.
func (r *reader) queued(row messages.AuditRow, event messages.Event, waiting *messages.Approval) messages.AuditRow {
	switch asked, asks := event.Body.(messages.ApprovalAsked); {
	case asks && asked.Queued:
		row = r.approval(row, &asked.Approval)
		row.Status, row.Arguments, row.Text = pending, asked.Arguments, provable(asked.Prompt)
	case waiting == nil || !waiting.Queued || r.view.Approval == waiting:
		return row
	default:
		row = r.approval(row, waiting)
		row.Status = withdrawn
		if answer, answers := event.Body.(messages.ApprovalAnswered); answers {
			row.Status, row.Source, row.RequestID = ruling(answer), answer.Source, answer.RequestID
		}
	}
	row.Type, row.Dir = "call."+row.Status, r.view.Workspace
	return row
}

func (r *reader) approval(row messages.AuditRow, approval *messages.Approval) messages.AuditRow {
	row.ApprovalID, row.CallID, row.Tool = approval.ID, approval.CallID, approval.Tool
	if approval.Queued {
		row.ID = r.view.QueuedID(approval.ID)
	}
	return row
}

func ruling(answer messages.ApprovalAnswered) string {
	if answer.Approved {
		return approved
	}
	return denied
}

// step returns the trail's row for an event.
func (r *reader) step(row messages.AuditRow, event messages.Event, waiting *messages.Approval) messages.AuditRow {
	row.Type, row.Turn = event.Body.Type(), r.view.Turn
	switch body := event.Body.(type) {
	case messages.ExecutionStarted:
		row.Type = "session.start"
		if r.view.Executions > 1 {
			row.Type = "session.resume"
		}
		row.Mode, row.Model, row.Dir = r.view.Mode, body.Model, r.view.Workspace
	case messages.MessageQueued:
		row.Type, row.Source, row.Text = "message", string(body.Kind), event.Message.Text(messages.BlockText)
	case messages.Directed:
		row.Type, row.Source, row.Text = "message", string(messages.KindDirective), "/"+body.Name+" "+body.Text
	case messages.QuestionAnswered:
		row.Text = strings.Join(body.Answers, "\n")
	case messages.ModelReplied:
		row.Model, row.Text, row.Thinking = r.view.Model, event.Message.Text(messages.BlockText), event.Message.Text(messages.BlockThinking)
		for _, block := range cmp.Or(event.Message, new(messages.Message)).Blocks {
			if block.Kind == messages.BlockCall {
				r.calls[block.CallID] = block.Unwrapped().Arguments
			}
		}
	case messages.Rerouted:
		row.Model, row.Text = body.Model, body.Cause
	case messages.ApprovalAsked:
		row = r.approval(row, &body.Approval)
		row.Text, row.Arguments = body.Prompt, r.calls[body.CallID]
	case messages.ApprovalAnswered:
		row = r.approval(row, cmp.Or(waiting, &messages.Approval{ID: body.ID}))
		row.Status, row.Source = ruling(body), body.Source
	case messages.ToolStarted:
		row.Tool, row.CallID, row.Text, row.Arguments = body.Name, body.CallID, body.Summary, r.calls[body.CallID]
		delete(r.calls, body.CallID)
	case messages.ToolFinished:
		row.Tool, row.CallID, row.Text, row.Arguments = body.Name, body.CallID, event.Message.Text(messages.BlockResult), r.calls[body.CallID]
		row.Status, row.ExitCode = outcome(body), body.ExitCode
		delete(r.calls, body.CallID)
	case messages.Restarted:
		row.Source, row.Text = body.Actor, body.Cause
	case messages.Undone:
		row.Text = body.Text
	case messages.Ended:
		row.Status, row.ExitCode, row.Text = string(body.Reason), &body.ExitCode, cmp.Or(body.Summary, body.Detail)
	default:
		row.Type = ""
	}
	return row
}

func outcome(result messages.ToolFinished) string {
	switch {
	case result.Unknown:
		return "unknown"
	case result.OK:
		return "ok"
	}
	return "failed"
}

// provable cuts a long text, and leaves a hash by which the whole text, which the session keeps, can be proven.
func provable(text string) string {
	if len(text) <= maxText {
		return text
	}
	return clip.Head(text, maxText, fmt.Sprintf("\n[cut: the whole is %d bytes, with the SHA-256 %x]", len(text), sha256.Sum256([]byte(text))))
}
