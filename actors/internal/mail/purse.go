package mail

import (
	"context"
	"sync"

	"github.com/troupe-agent/troupe/messages"
)

// Purse adds up what a parent and its children have spent against their one budget. It
// is only a sum of what their journals hold, so a restart fills it again.
type Purse struct{ spent sync.Map }

// Set records one session's spend so far.
func (p *Purse) Set(key string, usage messages.Usage) { p.spent.Store(key, usage) }

// Total is the spend of all.
func (p *Purse) Total() (total messages.Usage) {
	p.spent.Range(func(_, usage any) bool {
		total = total.Plus(usage.(messages.Usage))
		return true
	})
	return total
}

// RunGroup asks the group actor to see a group through. It is safe to repeat: a child is never started twice.
type RunGroup struct {
	messages.Reply[Outcome]
	Group messages.GroupStarted
	// Parent is the session's view, and Spent what its execution has used.
	Parent messages.View
	Spent  messages.Usage
	// Interrupt stops the children. Report journals a change of one on the parent.
	Interrupt context.Context
	Report    func(messages.ChildChanged)
}

// Outcome answers RunGroup. Failure is set when no attempt can be joined.
type Outcome struct {
	Finished messages.GroupFinished
	Failure  *messages.Stopping
	// Winner is the first-ranked attempt.
	Winner messages.View
	// Reports is what the subagents of a chat or a mission said.
	Reports string
}

// Join asks the workspace to write a child's work into the checkout. It is safe to repeat.
type Join struct {
	messages.Reply[messages.Done]
	Child messages.View
	// From is the commit that the child started at.
	From string
}
