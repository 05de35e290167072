package group

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/troupe-agent/troupe/actors/group/members"
	"github.com/troupe-agent/troupe/actors/internal/launch"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/supervisor"
)

func (j job) child(kind string, number int, mode messages.Mode, member members.Member, task string) launch.Child {
	id := fmt.Sprintf("%s-%s%s%d", j.Parent.SessionID, j.Group.Group, kind, number)
	return launch.Child{Member: member, ID: id, Mode: mode, Task: task, Parent: j.Parent, Budget: j.budget}
}

// runAll takes children to their ends, at most limit at a time if that is positive. One that
// cannot start has a view with only its id, and why as its Detail.
func (j job) runAll(ctx context.Context, children []launch.Child, limit int) ([]messages.View, error) {
	for _, child := range children {
		view, missing := j.Ledger.View(j.key(child))
		if missing != nil {
			continue
		}
		if _, err := j.budget.Report(ctx, &view, nil); err != nil {
			return nil, err
		}
	}
	views := make([]messages.View, len(children))
	var group errgroup.Group
	group.SetLimit(cmp.Or(max(limit, 0), -1))
	for i, child := range children {
		group.Go(func() (err error) {
			views[i], err = j.runOne(ctx, child)
			return err
		})
	}
	return views, group.Wait()
}

func (j job) key(child launch.Child) string { return messages.SessionKey(child.ID, j.Parent.RepoID) }

func (j job) runOne(ctx context.Context, child launch.Child) (messages.View, error) {
	view, missing := j.Ledger.View(j.key(child))
	stopped := j.Interrupt.Err() != nil
	stoppedEarlier := missing == nil && resumable(&view) && view.EndedAt.Before(j.Parent.ExecutionAt)
	if view.Live || !stopped && (missing != nil || stoppedEarlier) {
		if now, err := j.Ledger.View(j.Parent.Key()); err == nil && now.Live {
			// The parent may have been detached since, or given another model or more rules.
			child.Parent.Launcher, child.Parent.Taken = now.Launcher, now.Taken
			if child.Model == j.Parent.Model {
				child.Model = now.Model
			}
		}
		started, err := launch.StartChild(ctx, j.Sessions, j.Host, child)
		if err != nil && !view.Live {
			j.Report(messages.Noted{Warning: true, Text: fmt.Sprintf("%s did not start: %s", child.ID, j.Host.Redact(err.Error()))})
			return messages.View{SessionID: child.ID, Status: "did not start", Detail: err.Error()}, ctx.Err()
		}
		if err == nil {
			view = started
		}
	} else if missing != nil {
		return messages.View{SessionID: child.ID, Status: "did not start"}, nil
	}
	halt := func() {
		j.Registry.Tell(&mail.Halt{Key: j.key(child), Stop: messages.Stopping{Reason: messages.EndSteerAbort, Detail: "its parent was stopped"}})
	}
	defer context.AfterFunc(j.Interrupt, halt)()
	return j.follow(ctx, view, func(*messages.View) {})
}

// resumable says whether a child was cut short by something other than its own work.
func resumable(view *messages.View) bool {
	return view.StopReason != nil && slices.Contains([]messages.EndReason{
		messages.EndSteerAbort, messages.EndInterrupted, messages.EndCrashed, messages.EndBudgetExhausted,
		messages.EndDiskFull, messages.EndProviderError, messages.EndSandboxUnavailable, messages.EndSetupFailed, messages.EndNoWorker,
	}, *view.StopReason)
}

// follow reports a child's changes until it has ended, and calls changed after each.
func (j job) follow(ctx context.Context, view messages.View, changed func(*messages.View)) (messages.View, error) {
	var last messages.ChildChanged
	for cursor := (messages.Cursor{Seq: view.Seq}); ; {
		if now := view.AsChild(j.Group.Group); !reflect.DeepEqual(now, last) {
			last = now
			j.Report(now)
			changed(&view)
		}
		if !view.Live {
			_, err := supervisor.Insist(ctx, j.Registry, &mail.Await{Key: view.Key()})
			return view, err
		}
		feed, err := supervisor.Insist(ctx, j.Ledger.Writer, &mail.Watch{Key: view.Key(), Cursor: cursor, Until: ctx})
		if err == nil {
			err = j.Ledger.Replay(view.Key(), view.Seq, view.Apply)
		}
		if err != nil {
			return view, err
		}
		cursor, cursor.Seq = feed.Next, view.Seq
	}
}

// consult runs read-only children, and then removes their clones.
func (j job) consult(ctx context.Context, children []launch.Child, limit int) ([]messages.View, error) {
	views, err := j.runAll(ctx, children, limit)
	for _, view := range views {
		if !view.Live {
			_, _ = j.Host.RemoveWorktree(ctx, &view) // `sessions prune` reports one that stays
		}
	}
	return views, err
}
