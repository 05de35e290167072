package session

import (
	"context"
	"slices"

	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/messages"
)

// maxTogether bounds the calls that run at the same time.
const maxTogether = 8

// startTogether starts a call, and with it those that follow it directly and can run beside it.
// A call that a hook or the operator must see runs alone.
func (s step) startTogether(first call, admitted tools.Admitted) move {
	next := s.startCall(first, admitted)
	if s.hooked(admitted) {
		return next
	}
	all := []effect{next.effect}
	after := s.calls[slices.IndexFunc(s.calls, func(c call) bool { return c.CallID == first.CallID })+1:]
	for _, c := range after[:min(len(after), maxTogether-1)] {
		if !tools.RunsBeside(first.Name, c.Name) || c.started {
			break
		}
		admitted, err := s.tools.Admit(c.Block)
		if err != nil || s.hooked(admitted) || s.tools.Approval(admitted, messages.Proposed{}).Prompt != "" {
			break
		}
		started := s.startCall(c, admitted)
		next.events, all = append(next.events, started.events...), append(all, started.effect)
	}
	if next.effect != nil && len(all) > 1 {
		var calls together
		for _, one := range all {
			calls = append(calls, one.(runTool))
		}
		next.effect = calls
	}
	return next
}

// hooked says whether a hook runs for a call. None follows the session's own.
func (s step) hooked(admitted tools.Admitted) bool {
	return takes(s.hooks.BeforeTool, admitted.Name) || admitted.Owner != tools.Session && takes(s.hooks.AfterTool, admitted.Name)
}

// together runs calls at the same time. Their results come in its order, and then the instructions for all their files.
type together []runTool

func (t together) run(ctx, interrupt context.Context, with *Wiring) (events []messages.Event) {
	results, files, panics := make([]tools.Result, len(t)), make([][]string, len(t)), make(chan any, len(t))
	for i, work := range t {
		go func() {
			defer func() { panics <- recover() }()
			results[i], files[i] = work.carryOut(ctx, interrupt, with)
		}()
	}
	for range t {
		if cause := <-panics; cause != nil {
			panic(cause) // here it restarts the actor, and does not end the daemon
		}
	}
	for i, work := range t {
		events = append(events, resultEvents(work.call, results[i])...)
	}
	return append(events, t[0].instructed.due(ctx, with, slices.Concat(files...))...)
}
