package messages

import "encoding/json"

// RemoteTool is a tool of an MCP server.
type RemoteTool struct {
	// Name is the one that the model sees, and Remote the server's own.
	Name        string          `json:"name"`
	Server      string          `json:"server"`
	Remote      string          `json:"remote_name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"input_schema"`
}

// Scope says whom a chat or a mission is attributed to, and what is kept of it.
type Scope struct {
	WorkspaceID string `json:"workspace_id,omitempty"`
	CleanroomID string `json:"cleanroom_id,omitempty"`
	// Audit puts the session's steps in the device's audit trail.
	Audit bool `json:"audit,omitempty"`
	// HITL queues each consequential call for a person, and ends the execution paused.
	HITL bool `json:"hitl,omitempty"`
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
