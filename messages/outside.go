package messages

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

const (
	// RemotePrefix starts the name of each MCP server's tool.
	RemotePrefix = "mcp__"
	// CallTool is the tool through which a model calls an MCP tool that is not in its request's list.
	CallTool = "call_tool"
)

// Unwrapped is the call that a well-formed call of CallTool stands for. Any other block is itself.
func (b Block) Unwrapped() Block {
	var fields map[string]json.RawMessage
	if b.Kind != BlockCall || b.Name != CallTool || json.Unmarshal([]byte(b.Arguments), &fields) != nil {
		return b
	}
	var name string
	if json.Unmarshal(fields["name"], &name) != nil || !strings.HasPrefix(name, RemotePrefix) {
		return b
	}
	arguments := string(fields["arguments"])
	var quoted string
	if json.Unmarshal(fields["arguments"], &quoted) == nil { // null, or JSON in a string
		arguments = strings.TrimSpace(quoted)
	}
	if arguments == "" {
		arguments = "{}"
	}
	delete(fields, "name")
	delete(fields, "arguments")
	if len(fields) > 0 || arguments[0] != '{' || !json.Valid([]byte(arguments)) {
		return b
	}
	b.Name, b.Arguments = name, arguments
	return b
}

// RemoteTool is a tool of an MCP server.
type RemoteTool struct {
	// Name is the one that the model sees, and Remote the server's own.
	Name        string          `json:"name"`
	Server      string          `json:"server"`
	Remote      string          `json:"remote_name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"input_schema"`
	// Method is set for a tool that troupe adds to reach the server's resources: it is the request that the tool makes.
	Method string `json:"method,omitempty"`
}

// Equal compares tools as they are journaled, so that the spacing of a schema does not count.
func (t RemoteTool) Equal(other RemoteTool) bool {
	if reflect.DeepEqual(t, other) {
		return true
	}
	was, _ := json.Marshal(t) // a schema is JSON
	is, _ := json.Marshal(other)
	return slices.Equal(was, is)
}

// Scope says whom a chat or a mission is attributed to, and what is kept of it.
type Scope struct {
	WorkspaceID string `json:"workspace_id,omitempty"`
	CleanroomID string `json:"cleanroom_id,omitempty"`
	// Audit puts the session's steps in the device's audit trail.
	Audit bool `json:"audit,omitempty"`
	// HITL queues each consequential call for a person, and ends the execution paused.
	HITL bool `json:"hitl,omitempty"`
	// Remote says that another party wrote the task, and gets the summary.
	Remote bool `json:"remote,omitempty"`
}

// MachineState names the state of a machine that a session carries out.
type MachineState struct {
	// Log is the name of the instance's log.
	Log      string `json:"log"`
	Instance string `json:"instance"`
	State    string `json:"state"`
	// Step counts the instance's transitions before this state.
	Step int `json:"step"`
}

// ToolsOffered records the MCP tools that a session has, when they differ from the last record.
type ToolsOffered struct {
	Tools []RemoteTool `json:"tools"`
}

// ToolsLoaded records that the model looked tools up.
type ToolsLoaded struct {
	Names []string `json:"names"`
}

// Proposed records what a capability call would do. Approval is empty if the capability needs none.
type Proposed struct {
	CallID   string `json:"call_id"`
	Approval string `json:"approval,omitempty"`
	Revision string `json:"revision"`
}

// Rerouted records that Model takes over: the operator has Chosen it, or else the relay could not be reached.
type Rerouted struct {
	Model  string `json:"model"`
	Cause  string `json:"cause"`
	Chosen bool   `json:"chosen,omitempty"`
}

// Attachment is a file that the operator gives the model as data.
type Attachment struct {
	Name, Text string
	// Image, if set, is the content of an image's file, in place of Text.
	Image []byte `json:",omitempty"`
	// File, if set, takes the place of both: the daemon finds out what it is, and whether the model may have it.
	File *File `json:",omitempty"`
}

// MaxFileBytes bounds what a client reads of the files for one message.
const MaxFileBytes = 32 << 20

// File is one that the operator named or piped in, as it was saved.
type File struct {
	// Name is what the operator called it.
	Name string
	// Path is absolute, and Real is that with links followed. A pipe has neither.
	Path, Real string
	Data       []byte
}
