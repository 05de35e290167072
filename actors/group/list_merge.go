package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/launch"
	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/actors/shell/trial"
	"github.com/troupe-agent/troupe/actors/workspace/evidence"
	"github.com/troupe-agent/troupe/actors/workspace/landing"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
)

const (
	// maxMends bounds how often the merge queue sends one task back.
	maxMends = 3
	// maxCommitFiles bounds the files that a landing's events name.
	maxCommitFiles = 200
)

// merger is the merge queue's turn with one task. Nothing else moves the list's tip meanwhile.
type merger struct {
	job
	repo   *git.Repo
	parent messages.View
	task   messages.ListTask
	// other is the commit that the task takes in, if it is a merge.
	other    string
	child    messages.View
	redBases map[string]bool
	// onTrial is called before the gate runs.
	onTrial func()
}

func (l *list) merger() *merger {
	return &merger{job: l.job, repo: l.repo, parent: l.view, redBases: l.redBases, onTrial: func() {}}
}

func (l *list) merge(ctx context.Context, task messages.ListTask) {
	m := l.merger()
	m.task, m.other, l.merging = task, l.items[task.ID].Merge, task.ID
	m.onTrial = func() {
		l.tell(ctx, func() error {
			l.trying = true
			return nil
		})
	}
	l.help(ctx, func() func() error {
		bodies, err := m.run(ctx)
		return func() error {
			l.merging, l.trying = "", false
			if ctx.Err() != nil || l.stopped() && err != nil {
				return ctx.Err()
			}
			if err != nil {
				bodies = []messages.Body{setAside(task, messages.CauseTrouble, "it could not be merged: "+l.Host.Redact(err.Error()))}
			}
			return l.conclude(ctx, m, bodies)
		}
	})
}

// conclude journals a merger's outcome. A task has landed once that is done: the branch follows, here or after a crash.
func (l *list) conclude(ctx context.Context, m *merger, bodies []messages.Body) error {
	if err := l.catchUp(); err != nil || l.view.List.Find(m.task.ID).Retired {
		return err
	}
	if err := l.repo.CheckBranch(ctx, l.view.Branch, l.view.TipSHA); err != nil {
		l.failure = blocked(err)
		return ctx.Err()
	}
	if err := l.record(bodies...); err != nil {
		return err
	}
	if task := l.view.List.Find(m.task.ID); task.Status == messages.ListLanded {
		if err := l.repo.MoveBranch(ctx, l.view.Branch, l.view.TipSHA); err != nil {
			l.failure = blocked(err)
		}
		l.tidy(ctx, m.child, task.Commit)
	}
	return nil
}

// tidy marks the child of a task that has landed, and removes its tree. `sessions prune` sees to whatever is left undone.
func (l *list) tidy(ctx context.Context, child messages.View, commit string) {
	merged := messages.Merged{Into: l.view.Branch, SHA: cmp.Or(commit, l.view.TipSHA), Method: "squash"}
	l.tidiers.Go(func() {
		if now, err := l.Ledger.View(child.Key()); err != nil || now.Executions != child.Executions {
			return // the operator resumed it during its trial, and that work has not landed
		}
		_, _ = l.Host.RemoveWorktree(ctx, &child)
		_ = l.Ledger.Note(ctx, child.Key(), merged)
	})
}

// certifyTip runs the gate on a finished list's branch if it has no word on that, as after a resume with another gate.
func (l *list) certifyTip(ctx context.Context) error {
	m := l.merger()
	if !m.gated() || l.view.Gate != messages.GateUnverified || l.view.List.Left() > 0 || l.view.Commits == 0 || l.stopped() {
		return nil
	}
	tried := m.try(ctx, &l.view, l.view.Tree, messages.Trial{Of: messages.TrialMerge})
	tried.Trial = nil
	return l.record(tried)
}

func (m *merger) gated() bool {
	return m.parent.PinnedGate != nil && m.Host.Config.Harness.Verify.When != "never"
}

// run returns the events that land the task, send it back or set it aside.
func (m *merger) run(ctx context.Context) (_ []messages.Body, err error) {
	if m.child, err = m.Ledger.View(messages.SessionKey(m.task.Child, m.parent.RepoID)); err != nil {
		return nil, err
	}
	if m.child.Executions != m.task.Execution { // the operator has resumed it since
		return []messages.Body{moved(m.task, messages.ListWorking)}, nil
	}
	work, err := m.repo.Contribution(ctx, m.parent.TipSHA, m.child.TipSHA)
	if err != nil {
		return nil, err
	}
	if isRed(m.child.Gate) {
		return m.judgeRed(ctx, work)
	}
	tree, err := m.repo.Combine(ctx, m.parent.Tree, work)
	switch {
	case errors.Is(err, git.ErrConflict):
		return []messages.Body{m.sendBack(messages.CauseConflict, err.Error(), "")}, nil
	case err != nil:
		return nil, err
	case tree == m.parent.Tree && m.other == "":
		m.task.Gate = m.parent.Gate
		return []messages.Body{movedFor(m.task, messages.ListLanded, "", "the branch already had its changes")}, nil
	}
	return m.certify(ctx, work, tree)
}

// certify lands a combined tree if the gate is green on it.
func (m *merger) certify(ctx context.Context, work git.Contribution, tree string) ([]messages.Body, error) {
	own := m.child
	own.PinnedGate = m.parent.PinnedGate
	original, altered, err := evidence.Originals(ctx, m.repo, &own, work.Tree)
	if err != nil {
		return nil, err
	}
	m.task.Altered, m.task.Gate = altered[:min(len(altered), maxTaskFiles)], m.parent.Gate
	if !m.gated() {
		return m.land(ctx, tree)
	}
	word := m.childsWord(tree)
	if word.Word != messages.GateGreen {
		word = m.try(ctx, m.lender(), tree, messages.Trial{Of: messages.TrialMerge})
	}
	switch {
	case word.Word == messages.GateUnverified:
		return nil, fmt.Errorf("the gate could not be run: %s", word.Output)
	case word.Word != messages.GateGreen:
		return []messages.Body{word, m.sendBack(messages.CauseGate, "the gate "+failed(word)+" on the combined tree", word.Output)}, nil
	case word.NoTests && (m.parent.Gate == messages.GateGreen || len(altered) > 0):
		return []messages.Body{m.sendBack(messages.CauseGate, "the gate finds no tests any more", word.Output)}, nil
	}
	m.task.TestsChanged = m.child.TestsChanged
	if !m.trusted() && original != "" {
		m.task.TestsChanged = m.try(ctx, m.lender(), original, messages.Trial{Of: messages.TrialOriginalTests}).Word != messages.GateGreen
	}
	m.task.Gate, word.Trial, word.Baseline = messages.GateGreen, nil, false
	if word.NoTests {
		m.task.Gate = messages.GateNone
	}
	landed, err := m.land(ctx, tree)
	return append([]messages.Body{word}, landed...), errors.Join(err, m.Interrupt.Err())
}

// trusted says that the child's own runs of the gate count here: it ran the list's gate, on this machine.
func (m *merger) trusted() bool {
	own := m.child.PinnedGate
	return !launch.OnWorker(m.child.Mode, m.child.Options) && own != nil && slices.Equal(own.Command, m.parent.PinnedGate.Command)
}

// childsWord is the run of the gate by which the child has certified that very tree, if it has.
func (m *merger) childsWord(tree string) (word messages.GateFinished) {
	if !m.trusted() || m.child.Tree != tree || m.child.Gate != messages.GateGreen && m.child.Gate != messages.GateNone {
		return word
	}
	return m.lastGate()
}

// lastGate is the child's last run of the gate on its own work. It is empty if the journal cannot be read.
func (m *merger) lastGate() (last messages.GateFinished) {
	_ = m.Ledger.Replay(m.child.Key(), 0, func(event messages.Event) {
		if gate, is := event.Body.(messages.GateFinished); is && gate.Tree == m.child.Tree && (gate.Trial == nil || gate.Trial.Of == messages.TrialCommitted) {
			last = gate
		}
	})
	return last
}

// lender is the session whose dependencies a trial has: the child, which may have installed some, unless it was on a worker.
func (m *merger) lender() *messages.View {
	if launch.OnWorker(m.child.Mode, m.child.Options) {
		return &m.parent
	}
	child := m.child
	child.PinnedGate, child.Isolation = m.parent.PinnedGate, m.parent.Isolation
	return &child
}

func (m *merger) try(ctx context.Context, lender *messages.View, tree string, about messages.Trial) messages.GateFinished {
	m.onTrial()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.Interrupt, cancel)()
	about.Into = m.parent.Branch
	return trial.Trial{Host: m.Host, Docker: m.Docker, Session: lender, List: &m.parent, Tree: tree, Parent: m.parent.TipSHA, About: about, Hosts: m.parent.Hosts}.Run(ctx)
}

func failed(gate messages.GateFinished) string {
	if gate.Word == messages.GateTimedOut {
		return "timed out"
	}
	return fmt.Sprintf("is red (exit code %d)", gate.ExitCode)
}

// judgeRed deals with a child that could not make the gate green. That is not held against it if the gate was red before it began.
func (m *merger) judgeRed(ctx context.Context, work git.Contribution) ([]messages.Body, error) {
	reason := "the gate " + failed(m.lastGate())
	if m.task.Cause != messages.CauseRedBase {
		red, err := m.isRedAt(ctx, work.Fork, work.ForkTree)
		if err != nil || !red {
			return []messages.Body{setAside(m.task, messages.CauseGate, strings.TrimSuffix(reason+" on its work: "+m.task.Summary, ": "))}, err
		}
	}
	red, err := m.isRedAt(ctx, m.parent.TipSHA, m.parent.Tree)
	if err != nil || red {
		return []messages.Body{setAside(m.task, messages.CauseRedBase, reason+", as it was before the task began")}, err
	}
	return []messages.Body{m.sendBack(messages.CauseRedBase, "the gate was red before the task began, and is green now", "")}, nil
}

// isRedAt tries a commit of the list's branch, once, unless a task landed it.
func (m *merger) isRedAt(ctx context.Context, commit, tree string) (bool, error) {
	landed := slices.ContainsFunc(m.parent.List.Tasks, func(task messages.ListTask) bool { return task.Commit == commit })
	if red, known := m.redBases[commit]; known || landed || !m.gated() {
		return red, nil
	}
	tried := m.try(ctx, &m.parent, tree, messages.Trial{Of: messages.TrialMerge})
	if tried.Word == messages.GateUnverified {
		return false, fmt.Errorf("the gate could not be run: %s", tried.Output)
	}
	m.redBases[commit] = isRed(tried.Word)
	if commit == m.parent.TipSHA {
		tried.Trial, tried.Baseline = nil, commit == m.parent.BaseSHA
		m.Report(tried)
	}
	return m.redBases[commit], nil
}

// sendBack has the task's child mend it, unless it has had its tries.
func (m *merger) sendBack(cause messages.Cause, reason, output string) messages.TaskMoved {
	if m.task.Mends >= maxMends {
		return setAside(m.task, cause, fmt.Sprintf("%s, after %d tries to mend that", reason, maxMends))
	}
	m.task.Mends++
	move := movedFor(m.task, messages.ListPending, cause, reason)
	move.Evidence = evidenceOf("Your work was put together with the tasks that have landed: " + reason + ".\n" + output)
	return move
}

func evidenceOf(text string) string {
	return tools.Clip("Your task has not landed. Put this right, keeping what other tasks have done as well as yours, then call finish_session.\n" + text)
}

// keepInstalled saves the dependencies that the task's commit rests on, for the tasks and the trials that follow.
func (m *merger) keepInstalled(ctx context.Context) {
	installed := m.Host.InstalledBy(&m.parent)
	if installed.Dir == "" || launch.OnWorker(m.child.Mode, m.child.Options) {
		return
	}
	if err := installed.Add(ctx, m.repo, m.Host.TreeOf(&m.child)); err != nil && ctx.Err() == nil {
		m.Report(messages.Noted{Warning: true, Text: fmt.Sprintf("later tasks do not get what %s installed: %s", m.task.ID, m.Host.Redact(err.Error()))})
	}
}

func (m *merger) land(ctx context.Context, tree string) ([]messages.Body, error) {
	m.keepInstalled(ctx)
	message := landing.TaskMessage(&m.child)
	commit, err := m.repo.WriteCommit(ctx, tree, m.Host.Redact(landing.SignedOff(&m.parent, message)), m.parent.TipSHA, m.other)
	committed := messages.Committed{SHA: commit.SHA, Tree: commit.Tree, Subject: commit.Subject}
	for _, file := range commit.Files[:min(len(commit.Files), maxCommitFiles)] {
		committed.Files = append(committed.Files, messages.FileStat(file))
	}
	m.task.Commit, m.task.CommitMessage = commit.SHA, m.Host.Redact(message)
	if m.parent.PinnedGate != nil && !m.gated() {
		m.task.Gate = messages.GateUnverified
	}
	return []messages.Body{committed, moved(m.task, messages.ListLanded)}, err
}
