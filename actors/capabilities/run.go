package capabilities

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/capabilities/internal/manifest"
	"github.com/troupe-agent/troupe/actors/capabilities/internal/upstream"
	"github.com/troupe-agent/troupe/actors/internal/value"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/textform"
	"github.com/troupe-agent/troupe/supervisor"
)

// maxJournaledInput is the largest input that a call's record holds.
const maxJournaledInput = 64 << 10

// checked is a call that can be made, once it has any approval that it needs.
type checked struct {
	grant
	upstream   *upstream.Call
	capability *manifest.Capability
	value      any
}

// action says what the call does, for whoever approves it.
func (c *checked) action(byModel bool) string {
	if slices.ContainsFunc(c.capability.Programs, func(command []string) bool { return !byModel || !upstream.Jailed(c.dir, command) }) {
		return c.capability.Action + ", outside any jail"
	}
	return c.capability.Action
}

// check sends nothing, and starts nothing.
func (p place) check(ref string, input []byte) (*checked, error) {
	name, action, _ := strings.Cut(strings.TrimSpace(ref), "/")
	if name == "" || action == "" {
		return nil, refuse(codeInvalid, "%q is not INTEGRATION/CAPABILITY", messages.Headline(ref, 70)).next("find the name with", "troupe cap search WORDS")
	}
	if p.barred.integration(name) {
		return nil, uncleared(name)
	}
	i, err := p.named(name)
	if err != nil {
		return nil, err
	}
	m, capability, err := i.capability(action)
	if err != nil {
		return nil, err
	}
	if p.barred.capability(name, capability) {
		return nil, uncleared(name + "/" + capability.Name)
	}
	call := &checked{grant: grant{dir: p.dir, integration: name, capability: capability.Name, revision: i.Revision}, capability: capability}
	if call.value, err = value.Parse(input); err != nil {
		return nil, refuse(codeInvalid, "the input cannot be read as JSON: %v", err).next(`give one JSON value, such as {"city": "Oslo"}`, "")
	}
	call.input = digest(textform.MustJSON(call.value))
	secrets, err := p.secrets(m)
	if err != nil {
		return nil, err
	}
	for _, alias := range capability.Aliases {
		if secrets[alias] == "" {
			return nil, refuse(codeMissingSecret, "%s needs the secret %s, which has no value in this workspace", call.ref(), m.Secrets[alias]).
				next("the operator sets it with", "troupe cap secret set "+m.Secrets[alias])
		}
	}
	call.upstream = upstream.New(p.host, m, secrets)
	if fault := call.upstream.Check(capability, call.value); fault != nil {
		return nil, failedCall(call.grant, fault, false)
	}
	return call, nil
}

func (r Runtime) run(ctx context.Context, p place, command *messages.CapRun) (output json.RawMessage, err error) {
	call, err := p.check(command.Ref, command.Input)
	token := strings.TrimSpace(command.Token)
	if err == nil && len(call.capability.Programs) > 0 {
		if path := p.integrations[call.integration].tampered(); path != "" {
			p.warn(fmt.Sprintf(changedProgram, call.integration, path))
		}
	}
	switch {
	case err != nil:
	case call.capability.Approval && token == "":
		err = r.askApproval(ctx, call)
	default:
		output, err = r.perform(ctx, call, token, "")
	}
	if failed, ok := err.(*failure); ok { //nolint:errorlint // it is never wrapped
		failed.Data.Integration, failed.Data.Capability, _ = strings.Cut(messages.Headline(command.Ref, 200), "/")
	}
	return output, err
}

func (r Runtime) askApproval(ctx context.Context, call *checked) error {
	token, err := supervisor.Insist(ctx, r.Actor, &issue{grant: call.grant})
	if err != nil {
		return err
	}
	refused := refuse(codeApprovalRequired, "%s needs approval to %s", call.ref(), call.action(false)).
		next("nothing was sent; once the user has agreed to this very call, run it again within 10 minutes, with the same input and --approve "+token, "")
	refused.Data.ApprovalToken, refused.Data.Action, refused.Data.Retryable = token, call.action(false), true
	return refused
}

// perform journals a call, makes it once, and journals how it ended.
func (r Runtime) perform(ctx context.Context, call *checked, token, session string) (json.RawMessage, error) {
	shown := textform.MustJSON(call.upstream.Redact(call.value))
	record := callAccepted{ID: "call-" + strings.ToLower(rand.Text()[:16]), Ref: call.ref(), Revision: call.revision, Session: session, Approved: call.capability.Approval, Digest: digest(shown)}
	if len(shown) <= maxJournaledInput {
		record.Input = shown
	}
	// An interrupt must not come between a record and its answer.
	journaling := context.WithoutCancel(ctx)
	if _, err := supervisor.Ask(journaling, r.Actor, &accept{grant: call.grant, token: token, record: record}); err != nil {
		return nil, err
	}
	output, fault := call.upstream.Run(ctx, call.capability, call.value)
	ended := callEnded{ID: record.ID, Outcome: "ok", SideEffect: effectPossible}
	var failed *failure
	if fault != nil {
		failed = failedCall(call.grant, fault, call.upstream.Sent())
		failed.Data.CallID, ended.Outcome, ended.SideEffect = record.ID, failed.Code, failed.Data.SideEffect
	}
	_, _ = supervisor.Insist(journaling, r.Actor, &settle{dir: call.dir, record: ended}) // with no end the call reads as unknown, and its caller still learns the truth
	if failed != nil {
		return nil, failed
	}
	return textform.MustJSON(output), nil
}

func (r Runtime) calls(_ context.Context, p place, command *messages.CapCalls) ([]messages.CapCall, error) {
	if command.Limit < 1 {
		return nil, refuse(codeInvalid, "the limit must be 1 or more").next("see", "troupe cap calls --help")
	}
	log, calls, places := callLog(p.id), []messages.CapCall{}, map[string]int{}
	last := r.Ledger.LastSeq(log)
	// A call has two records, and the ends of earlier calls may lie among them.
	err := r.Ledger.Records(log, max(0, last-2*min(int64(command.Limit), last)-256), func(record messages.Record) error {
		var accepted callAccepted
		var ended callEnded
		switch record.Type {
		case accepted.Type():
			err := json.Unmarshal(record.Data, &accepted)
			places[accepted.ID] = len(calls)
			calls = append(calls, messages.CapCall{
				ID: accepted.ID, At: record.TS, Ref: accepted.Ref, Revision: accepted.Revision, Session: accepted.Session,
				Approved: accepted.Approved, Input: accepted.Input, Outcome: "unknown", SideEffect: effectPossible,
			})
			return err
		case ended.Type():
			err := json.Unmarshal(record.Data, &ended)
			if at, seen := places[ended.ID]; seen {
				calls[at].Outcome, calls[at].SideEffect = ended.Outcome, ended.SideEffect
			}
			return err
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the journal of calls: %w", err)
	}
	return calls[max(0, len(calls)-command.Limit):], nil
}
