package tools

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/rules"
)

// Admitted is a call that is on offer and well formed, and that no rule denies.
type Admitted struct {
	*Tool
	Arguments Arguments
	// Summary is the call in a few words.
	Summary string
	// Writes is set when the workspace may have changed by the time the call returns.
	Writes bool

	block   messages.Block
	verdict rules.Verdict
}

// Admit checks a call, and refuses one that a rule denies. Its error is written for the model.
func (p Policy) Admit(call messages.Block) (Admitted, error) {
	if call.Fault != "" {
		return Admitted{}, errors.New(call.Fault)
	}
	if at := slices.IndexFunc(p.Remote, func(tool messages.RemoteTool) bool { return tool.Name == call.Name }); at >= 0 {
		return p.admitRemote(p.Remote[at], call)
	}
	own := p.own()
	at := slices.IndexFunc(own, func(tool *Tool) bool { return tool.Name == call.Name })
	if at < 0 {
		return Admitted{}, p.lacks(call.Name)
	}
	tool := own[at]
	arguments, err := tool.decode(call.Arguments)
	if err != nil {
		return Admitted{}, fmt.Errorf("bad arguments for %s: %s. It takes %s", tool.Name, messages.Headline(err.Error(), 500), signature(tool.schema()))
	}
	if err := p.checkMarks(tool.Owner, arguments); err != nil {
		return Admitted{}, err
	}
	admitted := Admitted{Tool: tool, Arguments: arguments, Summary: messages.Headline(arguments.summary(), 200), Writes: tool.writes && p.Edits, block: call}
	switch command := arguments.(type) {
	case *RunCommand:
		command.ReadOnly = p.HandsBack && p.Plans
		admitted.verdict, err = p.judge(command.line(), p.Rules.Judge)
		command.Unasked = admitted.verdict.ReadOnly && p.AsksOfCommands()
	case *WriteBackground:
		admitted.verdict, err = p.judge(command.Lines(), p.Rules.JudgeInput)
	}
	return admitted, err
}

// lacks says why a tool cannot be called.
func (p Policy) lacks(name string) error {
	if slices.Contains(p.usual, name) {
		return fmt.Errorf("%s cannot be used while you are planning, so it did not run. Read what you need, and reply with the plan", name)
	}
	name = messages.Headline(name, 80)
	if strings.HasPrefix(name, messages.RemotePrefix) && hasServers(p) {
		return fmt.Errorf("there is no tool named %q now, so nothing was sent: its MCP server has withdrawn it, is not running, or never had it. "+
			"find_tools finds those that there are", name)
	}
	return fmt.Errorf("there is no tool named %q; the tools are %s", name, p.Names())
}

// Names lists the tools on offer, for a model that called another.
func (p Policy) Names() string {
	var names []string
	for _, tool := range p.Offered() {
		names = append(names, tool.Name)
	}
	return strings.Join(names, ", ")
}

// admitRemote takes any tool that a server has, whether or not the model has been told of it.
func (p Policy) admitRemote(tool messages.RemoteTool, call messages.Block) (Admitted, error) {
	arguments := json.RawMessage(strings.TrimSpace(call.Arguments))
	if !json.Valid(arguments) || arguments[0] != '{' {
		return Admitted{}, errors.New("bad arguments for " + tool.Name + ": they must be one JSON object")
	}
	if err := p.checkMarks(Server, &RemoteCall{Arguments: arguments}); err != nil {
		return Admitted{}, err
	}
	return Admitted{
		Tool: &Tool{Name: tool.Name, Owner: Server}, Arguments: &RemoteCall{Tool: tool, Arguments: arguments},
		Summary: messages.Headline(string(arguments), 200), Writes: p.Edits, block: call,
	}, nil
}

// NeedsProposal says that what the call would do must be found out before its Approval can be known.
func (a Admitted) NeedsProposal() bool {
	_, capability := a.Arguments.(*RunCapability)
	return capability
}

// Approval is what the operator must agree to before a call runs. It has no Prompt when there is no need.
func (p Policy) Approval(a Admitted, proposed messages.Proposed) messages.Approval {
	asked := messages.Approval{CallID: a.block.CallID}
	switch {
	case a.approved && p.needsApproval(a.verdict):
		asked.Prompt = a.Name + ": " + a.Arguments.summary()
		p.explain(&asked, a.verdict)
	case a.consequential && p.wary():
		asked.Prompt = a.Name + ": " + a.block.Arguments
	}
	switch call := a.Arguments.(type) {
	case *ReadInbox:
		if call.takesFromAnother() && p.wary() {
			asked.Prompt = a.Name + ": " + a.block.Arguments
		}
	case *RemoteCall:
		asked.Server = "mcp/" + call.Tool.Server
		if p.Queues || !p.Trusting && p.Servers[call.Tool.Server].Approve != "allow" {
			asked.Prompt = a.Name + ": " + string(call.Arguments)
		}
	case *RunCapability:
		asked.Server = "capability/" + call.Capability
		if proposed.Approval != "" && (p.Queues || !p.Trusting) {
			asked.Prompt = proposed.Approval
		}
	}
	if asked.Prompt != "" && p.Queues {
		asked.Queued, asked.Tool, asked.Arguments = true, a.Name, a.block.Arguments
	}
	return asked
}
