package tools

import (
	"encoding/json"

	"github.com/troupe-agent/troupe/messages"
)

// RemoteCall is a call of an MCP server's tool. The server checks the arguments.
type RemoteCall struct {
	Call
	Tool      messages.RemoteTool
	Arguments json.RawMessage
}

func (c *RemoteCall) summary() string { return string(c.Arguments) }

// FindTools is the find_tools tool.
type FindTools struct {
	Call
	Query string `json:"query" jsonschema:"words for what you need, or a tool's name"`
}

func (c *FindTools) summary() string { return c.Query }

// CallTool is the call_tool tool. A well-formed call of it is unwrapped before anything else sees it.
type CallTool struct {
	Call
	Name      string          `json:"name" jsonschema:"mcp__SERVER__TOOL"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

func (c *CallTool) summary() string { return c.Name }

// FindCapability is the find_capability tool.
type FindCapability struct {
	Call
	Query string `json:"query" jsonschema:"words for what you need, or integration/capability for its contract"`
}

func (c *FindCapability) summary() string { return c.Query }

// RunCapability is the run_capability tool.
type RunCapability struct {
	Call
	Capability string          `json:"capability" jsonschema:"integration/capability"`
	Input      json.RawMessage `json:"input,omitempty"`
}

func (c *RunCapability) summary() string { return c.Capability + " " + string(c.Input) }

// DeviceState is the device_state tool.
type DeviceState struct{ Call }

func (c *DeviceState) summary() string { return "" }
