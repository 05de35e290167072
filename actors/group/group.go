// Package group owns the actor under which a session's children, judges and reviewers work.
package group

import (
	"context"

	"github.com/troupe-agent/troupe/actors/internal/crew"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/supervisor"
)

// New returns the group actor. It keeps nothing: the children's own journals say how far a group has come.
func New(children crew.Crew) supervisor.Producer {
	return func(self *supervisor.Self) supervisor.Actor { return &group{self: self, crew: children} }
}

type group struct {
	self *supervisor.Self
	crew crew.Crew
	// leave ends the watch over a group, but not its children, and left is closed once it has.
	leave context.CancelFunc
	left  chan struct{}
}

func (g *group) Receive(message any) {
	request, ok := message.(*mail.RunGroup)
	if !ok {
		supervisor.Unexpected(message)
	}
	// A session that crashed asks again, and two watchers must not start the same child.
	earlier, left := g.left, make(chan struct{})
	if g.leave != nil {
		g.leave()
	}
	ctx, leave := context.WithCancel(g.self.Context())
	g.leave, g.left = leave, left
	g.self.Go(func(context.Context) any {
		defer close(left)
		defer leave()
		if earlier != nil {
			<-earlier
		}
		if outcome, err := g.crew.Run(ctx, request); ctx.Err() == nil {
			request.Respond(outcome, err)
		}
		return nil
	})
}
