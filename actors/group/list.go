package group

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
)

const (
	// answerPatience is how long a list with nothing else to do waits for an operator who is there.
	answerPatience = 10 * time.Minute
	// maxWaiting bounds the children that keep their jails while they wait for an answer.
	maxWaiting = 32
	// maxTroubles in a row end a list, as the tasks that follow would meet the same.
	maxTroubles = 3
)

// list works through a task list. What it knows is the fold of the parent's journal, so it can begin anywhere.
// One goroutine decides. A task that it hands to a follower or to the merge queue is moved only by that, until it reports back.
type list struct {
	job
	listState
	repo *git.Repo

	// followed has, for each task with a follower, what stops its child. watched are the parked ones whose answers are awaited.
	followed map[string]context.CancelFunc
	watched  map[string]bool
	// merging is the task that the merge queue has, and trying says that it has come to run the gate.
	merging string
	trying  bool
	// redBases has the gate's word on commits that no task made. Only the merge queue uses it.
	redBases map[string]bool
	// failure, once set, starts nothing more. troubles counts those in a row.
	failure  *messages.Stopping
	troubles int

	// news are changes to all of the above, for the deciding goroutine to make.
	news             chan func() error
	helpers, tidiers sync.WaitGroup
}

// runList returns when no task can move, with the failure that held some back, if one did.
func (j job) runList(ctx context.Context) (outcome mail.Outcome, err error) {
	l := &list{
		job: j, followed: map[string]context.CancelFunc{}, watched: map[string]bool{}, redBases: map[string]bool{}, news: make(chan func() error),
	}
	ctx, cancel := context.WithCancel(ctx)
	defer l.helpers.Wait()
	defer cancel()
	defer l.tidiers.Wait()
	if err := l.begin(ctx); err != nil {
		return outcome, err
	}
	for {
		// The patience is read first: were it to run out just after the deciding, nothing would wake the list.
		seq, patience := l.view.Seq, l.patienceLeft()
		if err := l.decide(ctx); err != nil {
			return outcome, err
		}
		switch {
		case l.view.Seq > seq:
		case l.settled():
			return mail.Outcome{Failure: l.failure}, l.certifyTip(ctx)
		default:
			err = l.await(ctx, patience)
		}
		if err != nil {
			return outcome, err
		}
	}
}

// begin finishes what a crash cut short, and takes up the children that the operator has resumed by hand.
func (l *list) begin(ctx context.Context) (err error) {
	if err := l.record(); err != nil { // which follows whatever an earlier watcher had sent
		return err
	}
	if l.repo, err = l.Host.Origin().Repo(ctx); err != nil {
		return err
	}
	if err := l.repo.MoveBranch(ctx, l.view.Branch, l.view.TipSHA); err != nil {
		l.failure = blocked(err)
	}
	for _, task := range l.view.List.Tasks {
		child, missing := l.Ledger.View(l.keyOf(task))
		switch {
		case missing != nil || child.Live:
		case task.Status == messages.ListLanded && child.Unmerged && child.Executions == task.Execution:
			l.tidy(ctx, child, task.Commit)
		case task.Status == messages.ListSetAside && child.Executions > task.Execution && !task.Retired:
			task.Mends, task.Rejections = 0, 0
			err = l.record(moved(task, messages.ListPending))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// record journals events on the parent, and folds them.
func (l *list) record(bodies ...messages.Body) error {
	if err := l.Record(bodies...); err != nil {
		return err
	}
	return l.catchUp()
}

func (l *list) catchUp() error { return l.Ledger.Replay(l.Parent.Key(), l.view.Seq, l.apply) }

func (l *list) keyOf(task messages.ListTask) string {
	return messages.SessionKey(task.Child, l.Parent.RepoID)
}

// help runs slow work beside the deciding goroutine, which then does what that returns.
func (l *list) help(ctx context.Context, work func() (then func() error)) {
	l.helpers.Go(func() { l.tell(ctx, work()) })
}

func (l *list) tell(ctx context.Context, change func() error) {
	select {
	case l.news <- change:
	case <-ctx.Done():
	}
}

// await waits for a helper's news, an event of the parent's, a stop, or the end of the operator's time to answer.
func (l *list) await(ctx context.Context, patience time.Duration) error {
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	if !l.stopped() {
		defer context.AfterFunc(l.Interrupt, cancel)()
	}
	var lapsed <-chan time.Time
	if patience > 0 {
		lapsed = time.After(patience)
	}
	seq := l.view.Seq
	l.helpers.Go(func() {
		_ = l.Ledger.Await(waiting, l.Parent.Key(), seq) // however it ends, the journal is read again
		cancel()
	})
	select {
	case change := <-l.news:
		if err := change(); err != nil {
			return err
		}
	case <-lapsed:
	case <-waiting.Done():
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return l.catchUp()
}

// decide makes every move that is due.
func (l *list) decide(ctx context.Context) error {
	for i := range l.view.List.Tasks {
		if err := l.tend(ctx, l.view.List.Tasks[i]); err != nil {
			return err
		}
	}
	if task, due := l.nextToMerge(); due && l.merging == "" && l.merges() {
		l.merge(ctx, task)
	}
	// A landing that needs no gate takes a moment, and the next task is to start from it.
	for (l.merging == "" || l.trying) && l.starts() && l.atWork() < l.view.List.Jobs {
		task, due := l.nextToStart()
		if !due {
			break
		}
		l.failure = l.overBudget(l.Host.Config.Budget)
		if l.failure != nil {
			break
		}
		if err := l.start(ctx, task); err != nil {
			return err
		}
	}
	l.park()
	return nil
}

// tend makes the move, if any, that a task needs neither a job slot nor the merge queue for.
func (l *list) tend(ctx context.Context, task messages.ListTask) error {
	switch stop, followed := l.followed[task.ID]; {
	case followed && task.Retired:
		stop()
	case followed || l.merging == task.ID:
	case task.Status == messages.ListWorking || task.Status == messages.ListWaiting && !task.Parked:
		l.follow(ctx, task)
	default:
		if move, due := l.consequence(task); due {
			return l.record(move)
		}
		if task.Parked && !l.watched[task.ID] {
			return l.watch(ctx, task)
		}
	}
	return nil
}

// watch readies a parked task that has been answered, and otherwise has it looked at again when its child's journal moves.
func (l *list) watch(ctx context.Context, task messages.ListTask) error {
	child, err := l.Ledger.View(l.keyOf(task))
	if err != nil {
		return err
	}
	if !awaitsAnswer(&child) {
		return l.record(child.AsChild(l.Group.Group), moved(task, messages.ListPending))
	}
	l.watched[task.ID] = true
	l.help(ctx, func() func() error {
		err := l.Ledger.Await(ctx, child.Key(), child.Seq)
		return func() error {
			delete(l.watched, task.ID)
			return err
		}
	})
	return nil
}

func (l *list) merges() bool {
	return !l.stopped() && (l.failure == nil || l.failure.Reason != messages.EndBranchBlocked)
}

func (l *list) starts() bool {
	return !l.stopped() && l.failure == nil && !l.draining && !l.view.Paused
}

// atWork counts the job slots that are taken. A child that waits for the operator has none.
func (l *list) atWork() (count int) {
	for id := range l.followed {
		if l.view.List.Find(id).Status != messages.ListWaiting {
			count++
		}
	}
	return count
}

// held says that the list has nothing to do but wait for answers, and is not to wait for them.
func (l *list) held() bool {
	if l.atWork() > 0 || l.merging != "" {
		return false
	}
	return l.stopped() || l.failure != nil || l.draining || !l.view.Paused && l.patienceLeft() <= 0
}

func (l *list) settled() bool { return l.held() && len(l.followed) == 0 }

// park ends the children that wait, when the list is about to end or has too many of them. An answer takes each up again.
func (l *list) park() {
	waiting := slices.DeleteFunc(l.view.List.With(messages.ListWaiting), func(task messages.ListTask) bool { return l.followed[task.ID] == nil })
	if !l.held() {
		waiting = waiting[min(len(waiting), maxWaiting):]
	}
	for _, task := range waiting {
		l.followed[task.ID]()
	}
}

func blocked(err error) *messages.Stopping {
	return &messages.Stopping{Reason: messages.EndBranchBlocked, Detail: err.Error()}
}
