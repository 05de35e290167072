// Package tools owns the tools that the model sees, and what is asked of every call before it runs:
// is it offered, is it well formed, does it need approval. Package dispatch then carries it out.
package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/provider"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/clip"
	"github.com/troupe-agent/troupe/messages/rules"
)

// maxResult is the most of a result that the model is sent.
const maxResult = 60_000

// Owner is the actor that carries a tool out.
type Owner int

// The owners. A session carries out its own tools in its step, and the
// library, which has no state, needs no actor.
const (
	Session Owner = iota
	Workspace
	Shell
	Library
	// Server is the actor of an MCP server, and Capabilities the capability runtime.
	Server
	Capabilities
)

// Tool is a row of the table.
type Tool struct {
	Name  string
	Owner Owner

	writes      bool
	description string
	offered     func(Policy) bool
	// approved is a command. consequential is any other call that a chat asks about, and that hitl queues.
	approved, consequential bool
	blank                   func() Arguments
	// schema is what the model is offered, and accepted has the unlisted arguments too.
	schema, accepted func() *jsonschema.Schema
}

// Arguments is a decoded call: one of the types in workspace.go and session.go.
type Arguments interface {
	messages.Request[Result]
	// Until sets the call's Interrupt.
	Until(interrupt context.Context)
	summary() string
}

// Call is what every tool's arguments embed.
type Call struct {
	messages.Reply[Result]
	// Interrupt ends when the call should stop early and answer with what it has.
	Interrupt context.Context `json:"-"`
	// ReadOnly keeps a command from writing a workspace that the session's other commands may.
	ReadOnly bool `json:"-"`
	// Marked is the policy's, for the edit tools.
	Marked bool `json:"-"`
}

// Until implements Arguments.
func (c *Call) Until(interrupt context.Context) { c.Interrupt = interrupt }

// Result is a tool's answer. A model's mistake is a Result, never a crash.
type Result struct {
	Text    string
	IsError bool
	// Unknown says that the tool may or may not have taken effect.
	Unknown  bool
	ExitCode *int
	Diff     string
	Image    *messages.Block
	// Written are the files that an edit tool wrote or removed.
	Written []string
	// Before has the earlier text of those that were there.
	Before map[string]string
	// Events are things that happened on the way, for the journal.
	Events []messages.Body
}

// OK says that the call did its job.
func (r Result) OK() bool { return !r.IsError && (r.ExitCode == nil || *r.ExitCode == 0) }

// Failed returns the result of a call that did not do its job.
func Failed(format string, args ...any) Result {
	return Result{Text: fmt.Sprintf(format, args...), IsError: true}
}

// Lost returns the result of a call whose outcome a crash hid.
func Lost() Result {
	result := Failed("The outcome of this call is unknown: it started, and troupe was interrupted before it had a result. " +
		"It was not run again. Check what it did before you repeat it; background jobs may be gone.")
	result.Unknown = true
	return result
}

// Policy decides which tools a session has, and which of their calls need approval.
type Policy struct {
	host.Profile
	Gate, Metric bool
	Usable       []string
	// Delegated says that the device holds a valid presence delegation.
	Delegated bool
	// Marked says that the model has been shown the mark that stands for a key.
	Marked bool
	// Served is set for a client of `mcp serve`, which has no session of its own.
	Served bool
	// Remote lists the MCP tools, and Opening those that there were for the execution's first request.
	Remote, Opening []messages.RemoteTool
	// usual names the tools that a conversation which is planning has otherwise.
	usual []string
	// ResultSchema is set when the operator wants a result that fits it.
	ResultSchema json.RawMessage

	Rules rules.Set
	// Enclosed says that permissions.allow_jailed holds. A Guest works for another machine, where it can have nothing saved.
	Enclosed, Guest bool
}

// PolicyFor returns a session's policy.
func PolicyFor(view *messages.View, h *host.Host) Policy {
	p := Policy{Profile: h.Profile, Usable: view.UsableTools, Gate: view.PinnedGate != nil}
	p.Metric = p.Commits && len(h.Config.Harness.Metric.Command) > 0
	p.Rules, p.Enclosed, p.Guest = h.Rules(view), h.Encloses(view.Isolation), view.Options.Cluster && view.ParentID != nil
	p.StartsChildren, p.Explores = p.StartsChildren && view.ParentID == nil, p.Explores && view.ParentID == nil
	asks := p.OpensHosts || view.ParentID != nil && p.Edits && !view.Options.Cluster && h.Config.Sandbox.Network != "session"
	p.Fetches = p.Fetches || asks && view.Launcher.Attended()
	if view.OwesResult() && view.Machine == nil {
		p.ResultSchema = view.ResultSchema
	}
	return p
}

// Planning is the policy of a conversation while it may change nothing. Commands stay only where a jail can hold them to that.
func (p Policy) Planning(jailed bool) Policy {
	p.usual = namesOf(p.Remote)
	for _, tool := range p.own() {
		p.usual = append(p.usual, tool.Name)
	}
	p.Edits, p.Plans, p.Gate, p.Metric, p.StartsChildren = false, true, false, false, false
	if !jailed {
		p.Commands = host.Deny
	}
	// A local server was started with the workspace writable.
	p.Remote = slices.DeleteFunc(slices.Clone(p.Remote), func(tool messages.RemoteTool) bool { return p.Servers[tool.Server].URL == "" })
	return p
}

// wary says whether every consequential call needs approval, and not only what the config asks about.
func (p Policy) wary() bool { return p.Queues || p.Wary && !p.Trusting }

// own lists the tools of troupe's that are on offer.
func (p Policy) own() (offered []*Tool) {
	for _, tool := range table {
		if Finishes(tool.Name) && p.ResultSchema != nil {
			tool = tool.withResult(p.ResultSchema)
		}
		needsSession := tool.Owner == Session || tool.Owner == Library
		if p.offers(tool) && (!p.Served || !needsSession) {
			offered = append(offered, tool)
		}
	}
	if p.Served {
		offered = append(offered, sessionTools...)
	}
	return offered
}

func (p Policy) offers(tool *Tool) bool { return tool.offered == nil || tool.offered(p) }

// Offered describes the session's tools to the model.
func (p Policy) Offered() (offered []provider.Tool) {
	for _, tool := range p.own() {
		schema, err := json.Marshal(tool.schema())
		if err != nil {
			panic(err) // schemas come from our own types
		}
		description := tool.description
		if tool.Name == nameFindTools {
			description += p.unlistedRemote()
		}
		offered = append(offered, provider.Tool{Name: tool.Name, Description: description, Schema: schema})
	}
	return append(offered, p.offeredRemote()...)
}

// Clip bounds text to what a result may hold, keeping its head and its tail.
func Clip(text string) string {
	const roomForMark = 100
	if text = strings.ToValidUTF8(text, "\uFFFD"); len(text) <= maxResult {
		return text
	}
	return clip.Counted(text, maxResult-roomForMark)
}

func define[T any, P interface {
	*T
	Arguments
}](tool Tool) *Tool {
	tool.blank = func() Arguments { return P(new(T)) }
	tool.schema = sync.OnceValue(func() *jsonschema.Schema { return listed(schemaOf[T]()) })
	tool.accepted = sync.OnceValue(schemaOf[T])
	return &tool
}
