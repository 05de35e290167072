// Package group owns work done by several sessions at once: parallel attempts, the judges that
// rank them, reviewers, explorers, subagents and the tasks of a list. Each is an ordinary session with a parent.
package group

import (
	"context"

	"github.com/troupe-agent/troupe/actors/internal/control"
	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/supervisor"
)

// New returns the actor that sees a session's groups through, and adds up what their children spend.
// It has nothing to replay: the children's own journals say how far a group has come.
func New(sessions *control.Sessions, parent *host.Host, files mail.Files) supervisor.Producer {
	return func(self *supervisor.Self) supervisor.Actor {
		return &actor{self: self, sessions: sessions, host: parent, files: files, spending: mail.Spending{}}
	}
}

type actor struct {
	self     *supervisor.Self
	sessions *control.Sessions
	host     *host.Host
	files    mail.Files
	spending mail.Spending
	// leave ends the watch over a group, but not its children, and left is closed once it has.
	leave context.CancelFunc
	left  chan struct{}
}

func (a *actor) Receive(message any) {
	switch message := message.(type) {
	case *mail.RunGroup:
		a.spending = spentBefore(message)
		a.watch(message)
	case *mail.Spend:
		a.spending.Answer(message)
	default:
		supervisor.Unexpected(message)
	}
}

// spentBefore splits what the parent has spent into what it knows of each child's, which the child's own word replaces, and the rest.
func spentBefore(request *mail.RunGroup) mail.Spending {
	spending, own := mail.Spending{}, request.Spent
	for _, row := range request.Parent.ChildRows {
		if row.Group == request.Group.Group || request.Parent.List != nil {
			own = own.Minus(row.Usage)
			spending[messages.SessionKey(row.SessionID, request.Parent.RepoID)] = row.Usage
		}
	}
	spending[request.Parent.Key()] = own
	return spending
}

func (a *actor) watch(request *mail.RunGroup) {
	// A session that crashed asks again, and two watchers must not start the same child.
	earlier, left := a.left, make(chan struct{})
	if a.leave != nil {
		a.leave()
	}
	ctx, leave := context.WithCancel(a.self.Context())
	a.leave, a.left = leave, left
	work := job{Sessions: a.sessions, RunGroup: request, Host: a.host, files: a.files, budget: &mail.Budget{Actor: a.self.Ref}}
	a.self.Go(func(context.Context) any {
		defer close(left)
		defer leave()
		if earlier != nil {
			<-earlier
		}
		if outcome, err := work.run(ctx); ctx.Err() == nil {
			request.Respond(outcome, err)
		}
		return nil
	})
}

// job is one group under way.
type job struct {
	*control.Sessions
	*mail.RunGroup
	Host   *host.Host
	files  mail.Files
	budget *mail.Budget
}

// stopped says that the children are to stop.
func (j job) stopped() bool { return j.Interrupt.Err() != nil }

// run sees the group through, from wherever it had got to.
func (j job) run(ctx context.Context) (outcome mail.Outcome, err error) {
	if len(j.Ended) > 0 {
		ranking, err := j.rank(ctx, j.Ended, true)
		outcome.Finished.Ranking = &ranking
		return outcome, err
	}
	if j.Parent.List != nil {
		return j.runList(ctx)
	}
	if j.Group.Change != nil {
		return j.reviewChange(ctx)
	}
	if len(j.Group.Explores) > 0 {
		return j.explore(ctx)
	}
	if err := j.Host.Publish(ctx, &j.Parent); err != nil {
		return outcome, err
	}
	switch {
	case j.Group.Task == "":
		return j.review(ctx)
	case j.Parent.Traits().OnDevice:
		return j.delegate(ctx)
	}
	return j.attempt(ctx)
}
