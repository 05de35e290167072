package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/clip"
	"github.com/troupe-agent/troupe/messages/transcript"
	"github.com/troupe-agent/troupe/supervisor"
)

const (
	listed   = 50
	maxWaitS = 600
)

// row is a session in a list, and shown one on its own. The names are those of `sessions show --json`.
type row struct {
	SessionID       string        `json:"session_id"`
	Mode            messages.Mode `json:"mode"`
	ParentID        *string       `json:"parent_id"`
	TaskLine        string        `json:"task_line"`
	Live            bool          `json:"live"`
	Status          string        `json:"status"`
	OperatorBlocked bool          `json:"operator_blocked"`
}

type shown struct {
	row
	StopReason *messages.EndReason `json:"stop_reason"`
	ExitCode   *int                `json:"exit_code"`
	Detail     string              `json:"detail"`
	EndSummary string              `json:"end_summary"`
	Turn       int                 `json:"turn"`
	Gate       messages.GateWord   `json:"gate"`
	Branch     string              `json:"branch"`
	Workspace  string              `json:"workspace"`
	Commits    int                 `json:"commits"`
	Usage      messages.Usage      `json:"usage"`
	Approval   *messages.Approval  `json:"approval"`
	Digest     *transcript.Digest  `json:"digest,omitempty"`
}

func rowOf(v *messages.View) row {
	return row{SessionID: v.SessionID, Mode: v.Mode, ParentID: v.ParentID, TaskLine: v.TaskLine, Live: v.Live, Status: v.Status, OperatorBlocked: v.OperatorBlocked}
}

func describe(v *messages.View) (tools.Result, error) {
	const longest = 8000 // so that the whole is never cut, and stays JSON
	short := func(text string) string { return clip.Head(text, longest, "…") }
	whole := shown{
		row: rowOf(v), StopReason: v.StopReason, ExitCode: v.ExitCode, Detail: short(v.Detail), EndSummary: short(v.EndSummary),
		Turn: v.Turn, Gate: v.Gate, Branch: v.Branch, Workspace: v.Workspace, Commits: v.Commits, Usage: v.Usage,
	}
	if v.Approval != nil {
		whole.Approval = &messages.Approval{ID: v.Approval.ID, CallID: v.Approval.CallID, Prompt: short(v.Approval.Prompt)}
	}
	whole.Digest = shortDigest(v)
	return asJSON(whole)
}

// shortDigest is a list's digest, with as many rows as leave the whole uncut.
func shortDigest(v *messages.View) *transcript.Digest {
	const longest = 30_000
	digest := transcript.DigestOf(v, func(usage messages.Usage) string { return usage.Dollars(4) })
	for rows := messages.MaxListTasks; digest != nil && rows > 0; digest = digest.Cut(rows) {
		if encoded, _ := json.Marshal(digest); len(encoded) <= longest { // it is only text and numbers
			break
		}
		rows /= 2
	}
	return digest
}

func asJSON(value any) (tools.Result, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return tools.Result{Text: strings.TrimSpace(text.String())}, err
}

// order returns the run that a client asks for. All that bears on policy is the gateway's own, and approvals wait for the operator.
func (g *gateway) order(call *tools.StartSession) (*messages.Run, error) {
	run := &messages.Run{
		Caller: g.Caller, Options: g.Options, Launcher: messages.Launcher{ID: rand.Text(), Detached: true, Away: messages.AwayWait},
		Mode: cmp.Or(call.Mode, messages.ModeRun), Task: call.Task, Worktree: call.Worktree,
	}
	switch {
	case !slices.Contains(messages.OfferedModes(), run.Mode):
		return nil, fmt.Errorf("there is no mode %q; choose run, plan or ask", messages.Headline(string(call.Mode), 40))
	case run.Mode.Traits().NeedsRepository && g.Caller.CommonDir == "":
		return nil, errors.New("the workspace is not the top of a git repository, so only the mode ask can start here")
	case messages.NamesPrompt(run.Task):
		return nil, errors.New("only the operator can use an MCP server's prompt; give the task in words")
	case !run.Mode.Traits().Commits && run.Worktree:
		return nil, errors.New("only a run has a worktree; leave that out")
	case call.IncludeChanges && run.Mode.Traits().Commits && g.host.Config.Git.DirtyTree == "ask":
		run.Options.DirtyTree = "include"
	}
	return run, nil
}

func (f handlers) launched(ctx context.Context, from supervisor.Incoming, command *messages.GatewayLaunched) (messages.GatewayResult, error) {
	g, err := f.open(ctx, from, command.Gateway)
	if err != nil {
		return messages.GatewayResult{}, err
	}
	if command.Failure != "" {
		return g.answer(ctx, command.CallID, tools.Result{}, errors.New(command.Failure)), nil
	}
	view, err := f.sessions.Ledger.View(command.Key)
	if err != nil {
		return messages.GatewayResult{}, err
	}
	result, err := describe(&view)
	return g.answer(ctx, command.CallID, result, err), nil
}

func (g *gateway) list() (tools.Result, error) {
	rows := []row{}
	for _, key := range g.sessions.Ledger.Recent(g.host.RepoID(), listed) {
		if view, err := g.sessions.Ledger.View(key); err == nil && g.host.StillCleared(view.Labels) == nil { // one may just have been removed
			rows = append(rows, rowOf(&view))
		}
	}
	return asJSON(struct {
		Sessions []row `json:"sessions"`
	}{rows})
}

// find returns a session of this repository, and says nothing of any other's.
func (g *gateway) find(id string) (messages.View, error) {
	if id = strings.TrimSpace(id); id != "" && !strings.Contains(id, "@") {
		if view, err := g.sessions.Ledger.View(messages.SessionKey(id, g.host.RepoID())); err == nil {
			return view, g.host.StillCleared(view.Labels)
		}
	}
	return messages.View{}, fmt.Errorf("this repository has no session %q; list_sessions gives the ids", messages.Headline(id, 80))
}

func (g *gateway) show(interrupt context.Context, call *tools.ShowSession) (tools.Result, error) {
	waiting, cancel := context.WithTimeout(interrupt, host.Seconds(min(call.WaitS, maxWaitS)))
	defer cancel()
	for {
		view, err := g.find(call.SessionID)
		if err != nil {
			return tools.Result{}, err
		}
		if !view.Live || view.OperatorBlocked || waiting.Err() != nil || g.sessions.Ledger.Await(waiting, view.Key(), view.Seq) != nil {
			return describe(&view)
		}
	}
}

func (g *gateway) steer(ctx context.Context, call *tools.SteerSession) (tools.Result, error) {
	view, err := g.find(call.SessionID)
	if err != nil {
		return tools.Result{}, err
	}
	if directive, _ := messages.ParseSteer(call.Text); directive.Name != "" {
		return tools.Result{}, fmt.Errorf("/%s is the operator's to give; say it in plain words", directive.Name)
	}
	if how := g.looser(&view); how != "" && view.Live {
		return tools.Result{}, fmt.Errorf("session %s may do more than this server allows (%s), so only the operator can steer it", view.SessionID, how)
	}
	if err := g.sessions.GiveWayIfBehind(ctx, view.Key()); err != nil {
		return tools.Result{}, err
	}
	err = g.sessions.Steer(ctx, &messages.Steer{Key: view.Key(), RequestID: rand.Text(), Text: call.Text, Now: call.Now})
	return tools.Result{Text: "Session " + view.SessionID + " has the instruction."}, err
}

// looser says how a session may do what the gateway's clients may not, who could otherwise have it done by steering.
func (g *gateway) looser(view *messages.View) string {
	options := view.Options
	switch {
	case options.DisableSandbox && !g.Options.DisableSandbox:
		return "its sandbox is off"
	case options.Preset != "" || len(options.MCP) > 0 || !slices.Equal(options.ConfigFiles, g.Options.ConfigFiles):
		return "it has settings of its own"
	case g.Options.NoCommands && !options.NoCommands:
		return "it can run commands"
	case g.asksNothing(view):
		return ""
	case options.AutoApprove || view.Launcher.Away == messages.AwayApprove:
		return "it approves its own calls"
	}
	granted := false
	err := g.sessions.Ledger.Replay(view.Key(), 0, func(event messages.Event) {
		answer, _ := event.Body.(messages.ApprovalAnswered)
		granted = granted || answer.Approved && answer.Standing
	})
	if granted || err != nil {
		return "the operator gave it a standing approval"
	}
	return ""
}

// asksNothing says whether a session that the gateway started would need no approval for any tool that this one has.
func (g *gateway) asksNothing(view *messages.View) bool {
	asks := g.host.Profile.Commands == host.Ask || len(g.policy.Rules.Ask) > 0 || slices.Contains(view.UsableTools, tools.NameFindCapability)
	for _, server := range g.host.Profile.Servers {
		asks = asks || server.Approve == "ask"
	}
	return g.policy.Trusting || !asks
}

func (g *gateway) stop(ctx context.Context, call *tools.StopSession) (tools.Result, error) {
	view, err := g.find(call.SessionID)
	if err == nil && view.Live {
		err = g.sessions.Stop(ctx, &messages.Stop{Key: view.Key(), Reason: messages.EndSteerAbort, Detail: "a client of `mcp serve` stopped it"})
	}
	if err == nil {
		view, err = g.sessions.AwaitEnd(ctx, view.Key())
	}
	if err != nil {
		return tools.Result{}, err
	}
	return describe(&view)
}
