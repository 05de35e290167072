package tools

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/troupe-agent/troupe/messages"
)

// StartSession is the start_session tool. It has no argument that could loosen a policy.
type StartSession struct {
	Call
	Task           string `json:"task"`
	Mode           string `json:"mode,omitempty" jsonschema:"run (default) edits and commits on a branch of its own; plan and ask only read"`
	Worktree       bool   `json:"worktree,omitempty" jsonschema:"run in a checkout of its own at HEAD"`
	IncludeChanges bool   `json:"include_changes,omitempty" jsonschema:"let a run start from the workspace's uncommitted changes"`
}

func (c *StartSession) summary() string { return c.Task }

// ListSessions is the list_sessions tool.
type ListSessions struct{ Call }

func (c *ListSessions) summary() string { return "" }

// ShowSession is the show_session tool.
type ShowSession struct {
	Call
	SessionID string  `json:"session_id"`
	WaitS     float64 `json:"wait_s,omitempty" jsonschema:"seconds to wait for it to end, or to need the operator"`
}

func (c *ShowSession) summary() string { return c.SessionID }

// SteerSession is the steer_session tool.
type SteerSession struct {
	Call
	SessionID string `json:"session_id"`
	Text      string `json:"text"`
	Now       bool   `json:"now,omitempty" jsonschema:"interrupt what it is doing"`
}

func (c *SteerSession) summary() string { return c.SessionID + " " + c.Text }

// StopSession is the stop_session tool.
type StopSession struct {
	Call
	SessionID string `json:"session_id"`
}

func (c *StopSession) summary() string { return c.SessionID }

// sessionTools are offered to the clients of `mcp serve`, and never to a model of troupe's own.
var sessionTools = []*Tool{
	define[StartSession](Tool{
		Name: "start_session", writes: true,
		description: "Hand a task to a troupe agent, which works on it in the background. Returns its session_id at once.",
	}),
	define[ListSessions](Tool{Name: "list_sessions", description: "List this repository's latest sessions."}),
	define[ShowSession](Tool{Name: "show_session", description: "Get a session's status, gate, usage and summary. Only the operator can answer its approvals."}),
	define[SteerSession](Tool{Name: "steer_session", writes: true, description: "Give a live session an instruction, which it reads at its next step."}),
	define[StopSession](Tool{Name: "stop_session", writes: true, description: "Stop a live session. The operator can resume it."}),
}

// served lists the tools that need no session of their own.
func (p Policy) served() []*Tool {
	return append(slices.DeleteFunc(slices.Clone(table), func(tool *Tool) bool {
		return !p.offers(tool) || tool.Owner != Workspace && tool.Owner != Shell && tool.Owner != Capabilities
	}), sessionTools...)
}

// Served describes the tools that a client of `mcp serve` has.
func (p Policy) Served() (offered []messages.GatewayTool) {
	for _, tool := range p.served() {
		schema, err := json.Marshal(tool.schema().Schema())
		if err != nil {
			panic(err) // schemas come from our own types
		}
		offered = append(offered, messages.GatewayTool{Name: tool.Name, Description: tool.description, Schema: schema, ReadOnly: !tool.writes && !tool.consequential})
	}
	return offered
}

// AdmitServed is Admit for a client of `mcp serve`.
func (p Policy) AdmitServed(call messages.Block) (Admitted, error) {
	served := p.served()
	at := slices.IndexFunc(served, func(tool *Tool) bool { return tool.Name == call.Name })
	if at < 0 {
		return Admitted{}, fmt.Errorf("there is no tool named %q", messages.Headline(call.Name, 80))
	}
	if tool := served[at]; tool.Owner == Session {
		arguments, err := tool.decode(call.Arguments)
		if err != nil {
			return Admitted{}, fmt.Errorf("bad arguments for %s: %s", tool.Name, messages.Headline(err.Error(), 500))
		}
		return Admitted{Tool: tool, Arguments: arguments}, nil
	}
	return p.Admit(call)
}
