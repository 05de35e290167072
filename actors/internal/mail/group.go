package mail

import (
	"context"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/supervisor"
)

// Budget is the actor that adds up what the sessions of one group have spent, and its name for that group.
type Budget struct {
	Actor *supervisor.Ref
	Group string
	// Cap is set for the child of a task list.
	Cap *Cap
}

// Cap is the most that may be spent. A negative limit is none.
type Cap struct {
	USD    float64
	Tokens int64
}

// ReachedBy says that usage leaves nothing of the limit that it counts against.
func (c Cap) ReachedBy(usage messages.Usage) bool {
	return c.USD >= 0 && usage.CostUSD > 0 && usage.CostUSD >= c.USD || c.Tokens >= 0 && usage.UnpricedTokens > 0 && usage.UnpricedTokens >= c.Tokens
}

// Capped is the end of a session that has spent all that it alone may, or nil.
func (b *Budget) Capped(usage messages.Usage) *messages.Stopping {
	if b == nil || b.Cap == nil || !b.Cap.ReachedBy(usage) {
		return nil
	}
	return &messages.Stopping{Reason: messages.EndBudgetExhausted, Detail: "it spent the share of the budget that one task may; raise the budget or budget.task_share"}
}

// Spend records what one session has spent, up to the event Seq.
type Spend struct {
	messages.Reply[Grant]
	Group, Key string
	Usage      messages.Usage
	Seq        int64
	// Wake is called when a grant that was withheld can be had.
	Wake func()
}

// Grant answers a Spend with the total of the group.
type Grant struct {
	Total messages.Usage
	// Withheld tells a session on a worker to call no model yet, as its coordinator has not counted its last call.
	Withheld bool
}

// Report sends a Spend.
func (b *Budget) Report(ctx context.Context, view *messages.View, wake func()) (Grant, error) {
	return supervisor.Insist(ctx, b.Actor, &Spend{Group: b.Group, Key: view.Key(), Usage: view.Usage, Seq: view.Seq, Wake: wake})
}

// Spending is the state of a Budget's actor. It is only a sum of what journals hold, so a restart fills it again.
type Spending map[string]messages.Usage

// Answer takes a Spend in.
func (s Spending) Answer(spend *Spend) {
	s[spend.Key] = spend.Usage
	var total messages.Usage
	for _, usage := range s {
		total = total.Plus(usage)
	}
	spend.Respond(Grant{Total: total}, nil)
}

// RunGroup asks the group actor to see a group through. It is safe to repeat: a child is never started twice.
type RunGroup struct {
	messages.Reply[Outcome]
	Group messages.GroupStarted
	// Parent is the session's view, and Spent what its execution has used.
	Parent messages.View
	Spent  messages.Usage
	// Interrupt stops the children. Report journals news of one on the parent.
	Interrupt context.Context
	Report    func(messages.Body)
	// Record journals events together, for a task list. With none, it waits for those sent before.
	Record func(...messages.Body) error
	// Ended, if set, are attempts that are already made, so that the group only ranks them.
	Ended []messages.View
	// Questions are those of a group of explorers.
	Questions []string
}

// Outcome answers RunGroup. Failure is set when no attempt can be joined, a reviewer was cut short, or a list was held back.
type Outcome struct {
	Finished messages.GroupFinished
	Failure  *messages.Stopping
	// End is how the review of a Change ends its session.
	End messages.Stopping
	// FailedProviders are those that ended a child.
	FailedProviders []string
	// Winner is the first-ranked attempt.
	Winner messages.View
	// Reports is what the subagents of a chat or a mission said.
	Reports string
	// Explorers has one for each of the Questions.
	Explorers []messages.View
}

// Join asks the workspace to write a child's work into the checkout. It is safe to repeat.
type Join struct {
	messages.Reply[messages.Done]
	Child messages.View
	// From is the commit that the child started at.
	From string
}
