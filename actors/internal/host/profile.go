package host

import (
	"cmp"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/config"
)

// Commands says whether a session's commands run. The values are those of sandbox.run_commands.
type Commands string

// The rules for commands.
const (
	Ask   Commands = "ask"
	Allow Commands = "allow"
	Deny  Commands = "deny"
)

// explorerTurns is how many turns an explorer has.
const explorerTurns = 30

// Starter is who started an execution, which bears on what it may do.
type Starter int

// The starters. A parent or a machine lands the work of the sessions that it starts.
const (
	ByOperator Starter = iota
	ByParent
	ByMachine
)

// Profile says what a session may do. It is settled once, at the launch, and is all that the actors ask.
type Profile struct {
	messages.Traits
	Mode     messages.Mode
	Commands Commands
	// Trusting approves MCP and capability calls. Queues has every consequential call wait for `troupe hitl`, whatever else is set.
	Trusting, Queues bool
	// CommitsTurns has troupe commit each turn. ModelCommits leaves git to the model.
	CommitsTurns, ModelCommits bool
	AutoMerges, Reviewed       bool
	// StartsChildren, Fetches and Explores offer those tools.
	StartsChildren, Fetches, Explores bool
	// OpensHosts lets the operator open hosts for it and its children.
	OpensHosts bool
	// Servers are the MCP servers that it uses.
	Servers map[string]config.MCPServer
	// Cleared names the config's labels that the device is cleared for, and Barred is what the others keep from the session.
	Cleared []string
	Barred  Barred
	// Subagent marks a child of the device agent's, which works only while the delegation holds.
	Subagent bool
	// Remote says that another party wrote the task.
	Remote bool
	// HandsBack makes the session a conversation: a reply hands the turn to the operator, and no check is enforced.
	HandsBack bool
	// MaxTurns is negative for no limit.
	MaxTurns int
}

// NewProfile settles a profile from the table of modes, the caller's flags and config, and the starter.
func NewProfile(mode messages.Mode, options messages.Options, settings *config.Config, by Starter) Profile {
	p := Profile{
		Traits: mode.Traits(), Mode: mode, Commands: Commands(settings.Sandbox.RunCommands),
		Trusting: options.AutoApprove, Queues: options.Scope.HITL, MaxTurns: settings.Harness.MaxTurns,
		Fetches: len(settings.Sandbox.FetchHosts()) > 0, Remote: options.Scope.Remote,
	}
	p.Role = cmp.Or(options.Role, p.Role)
	switch {
	case p.Queues && !p.OnDevice: // a mission's subagent cannot pause for a person
		p.Commands, p.Queues = Deny, false
	case options.NoCommands:
		p.Commands = Deny
	case options.AutoApprove && p.Commands == Ask:
		p.Commands = Allow
	}
	if p.ReachesOut {
		p.Servers = enabled(settings.MCP.Servers)
	}

	p.CommitsTurns = true
	if by == ByOperator {
		p.ModelCommits = settings.Git.Control == "model"
		p.CommitsTurns = settings.Git.CommitPerTurn && !p.ModelCommits
		p.AutoMerges = settings.Git.AutoMerge
		p.Explores = p.ReachesOut && !p.OnDevice
		p.OpensHosts = settings.Sandbox.Network != "session" && !options.Scope.HITL && !p.Remote
	}
	if by != ByParent {
		p.Reviewed = p.Commits && settings.Review.When != "never"
		p.StartsChildren = settings.Harness.Parallel.Tool
	}
	switch {
	case p.Edits:
	case p.Borrows, p.Convenes:
		p.Commands, p.Fetches, p.MaxTurns = Deny, false, explorerTurns
	case by == ByParent:
		p.MaxTurns = settings.Review.MaxTurns
		if p.Commands == Ask {
			p.Commands = Deny
		}
	case by == ByMachine:
		p.Commands, p.Fetches = Deny, false
	}
	return p
}

func enabled(configured map[string]config.MCPServer) map[string]config.MCPServer {
	servers := map[string]config.MCPServer{}
	for name, server := range configured {
		if server.Enabled {
			servers[name] = server
		}
	}
	return servers
}

// As is the same caller with the profile of a session.
func (h *Host) As(mode messages.Mode, options messages.Options, by Starter) *Host {
	same := *h
	same.Profile = NewProfile(mode, options, &h.Config, by)
	same.Profile.Subagent = by == ByParent && h.Profile.OnDevice
	same.applyLabels()
	return &same
}

// Editing is the same caller for a jail whose commands may, or may not, write the workspace.
func (h *Host) Editing(edits bool) *Host {
	same := *h
	same.Profile.Edits = edits
	return &same
}

// InConversation is the same caller for a session whose operator reads each reply, and so takes the place of reviewers and of git.auto_merge.
func (h *Host) InConversation() *Host {
	same := *h
	same.Profile.HandsBack, same.Profile.Reviewed, same.Profile.AutoMerges = true, false, false
	return &same
}
