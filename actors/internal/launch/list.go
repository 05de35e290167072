package launch

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/session/commands"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
)

// checkList refuses a list that cannot be worked through.
func checkList(command *messages.Run) error {
	switch {
	case !command.Mode.Traits().Commits || command.Parallel != "" || command.Fork != "" || command.Standing != "" || len(command.ResultSchema) > 0:
		return messages.Refuse("a task list has no turns of its own, so it takes no --parallel, --standing or --output-schema")
	case len(command.Tasks) > messages.MaxListTasks:
		return messages.Refuse("the list has %d tasks; split it into lists of %d at most", len(command.Tasks), messages.MaxListTasks)
	case command.Jobs < 1 || command.Jobs > messages.MaxJobs:
		return messages.Refuse("--jobs is %d; give 1 to %d", command.Jobs, messages.MaxJobs)
	}
	for i, item := range command.Tasks {
		if strings.TrimSpace(item.Text) == "" || item.After < 0 || item.After > i {
			return messages.Refuse("task %d is empty, or follows one that is not before it", i+1)
		}
		if err := commands.CheckSize("task", item.Text); err != nil {
			return err
		}
	}
	return nil
}

// startList starts the parent of a task list at the caller's HEAD. It has a branch and no files.
func (l *launch) startList(ctx context.Context, command *messages.Run, session messages.SessionStarted) (_ messages.View, err error) {
	key := messages.SessionKey(session.SessionID, session.RepoID)
	defer func() {
		if err != nil {
			l.unconfine(ctx, key)
		}
	}()
	if err := l.claim(ctx, key, true); err != nil {
		return messages.View{}, err
	}
	session.Branch, session.Workspace = "troupe/"+session.SessionID, l.host.WorktreeDir(session.SessionID)
	session.Worktree = &messages.Worktree{Kind: "clone", Origin: l.host.Location.Checkout, Setup: l.setupCommand()}
	l.setup = session.Worktree.Setup
	if err := l.branchOffList(ctx, &session); err != nil {
		return messages.View{}, err
	}
	if err := l.pinListGate(nil); err != nil {
		return messages.View{}, err
	}
	system, said, err := l.firstMessages(ctx, command, &session)
	if err != nil {
		return messages.View{}, err
	}
	listed := messages.TasksListed{Jobs: command.Jobs}
	for _, item := range command.Tasks {
		listed.Items = append(listed.Items, messages.ListItem{Text: l.host.Redact(item.Text), After: item.After})
	}
	l.note(fmt.Sprintf("the tasks start from HEAD and land on %s; your checkout stays as it is", session.Branch))
	return l.open(ctx, key, 0, []messages.Event{{Body: session, Message: system}, {Body: listed}}, said)
}

func (l *launch) branchOffList(ctx context.Context, session *messages.SessionStarted) error {
	head, err := l.repo.Head(ctx)
	if err != nil {
		return err
	}
	if head.Commit == "" {
		return git.ErrNoCommit
	}
	if taken, err := l.repo.BranchExists(ctx, session.Branch); err != nil {
		return err
	} else if taken {
		return messages.Refuse("the branch %s exists; choose another --session-id", session.Branch)
	}
	base, err := l.repo.FindCommit(ctx, head.Commit)
	session.BaseBranch = head.Branch
	l.start.Base, l.start.From, l.start.Tip, l.start.Tree = base.SHA, base.SHA, base.SHA, base.Tree
	return err
}

// pinListGate refuses a list whose gate could never let a task land.
func (l *launch) pinListGate(pinned *messages.Gate) error {
	l.pinGate(pinned)
	switch {
	case l.host.Config.Harness.Verify.When == "never":
	case l.start.Gate == nil:
		l.warn("there is no gate, so the tasks land unchecked; harness.verify.command sets one")
	case l.host.Profile.Commands == host.Deny:
		return messages.Refuse(`a task lands only once the gate is green, and commands are denied; allow them, or set harness.verify.when = "never"`)
	}
	return nil
}

// resumeList starts a list's next execution. A branch to merge becomes one more task.
func (l *launch) resumeList(ctx context.Context, view messages.View, steers []string, merge string) (_ messages.View, err error) {
	defer func() {
		if err != nil {
			l.unconfine(ctx, view.Key())
		}
	}()
	var said []messages.Event
	for _, text := range steers {
		if said, err = commands.SteerEvents(&view, &messages.Steer{Text: l.host.Redact(text)}); err != nil {
			return view, err
		}
	}
	if err := l.claim(ctx, view.Key(), true); err != nil {
		return view, err
	}
	tip, err := l.repo.BranchTip(ctx, view.Branch, view.TipSHA)
	if err != nil {
		return view, err
	}
	l.start.Base, l.start.From, l.start.Tip, l.start.Tree = view.BaseSHA, view.FromSHA, tip.SHA, tip.Tree
	if merge != "" {
		other, err := l.repo.FindCommit(ctx, merge)
		if err != nil {
			return view, err
		}
		text := fmt.Sprintf("Merge %s\n\nIt has been merged into the workspace. Resolve any conflict markers, keeping what both sides meant, and make the gate pass.", merge)
		said = append(said, messages.Event{Body: messages.TasksListed{Items: []messages.ListItem{{Text: text, Merge: other.SHA}}}})
	}
	if err := l.pinListGate(view.PinnedGate); err != nil {
		return view, err
	}
	return l.open(ctx, view.Key(), view.Executions, l.moveOf(&view), said)
}

// brief readies what the child of a task list is told as an execution starts. One that has ended gets the pins that it missed.
func (l *launch) brief(child Child, view *messages.View) error {
	l.told, l.mends, l.installed = child.Told, child.Merge, l.host.InstalledBy(&child.Parent)
	if child.Parent.List == nil || view.Executions == 0 || view.Live {
		return nil
	}
	var missed []string
	for _, pin := range child.Parent.Pins {
		if !slices.Contains(view.Pins, pin) {
			missed = append(missed, "/pin "+pin)
		}
	}
	pinned, err := l.direct(*view, missed...)
	l.told = slices.Concat(l.told, pinned)
	return err
}

// takeInstalled gives a task's tree the dependencies that came with the commits which it has just been given.
func (l *launch) takeInstalled(ctx context.Context) {
	own := l.host.Tree()
	if own == nil || len(l.installed.Folders()) == 0 {
		return
	}
	err := l.host.SettleTree(ctx)
	if err == nil {
		err = l.installed.GiveTask(ctx, l.repo, *own)
	}
	if err != nil {
		l.warn("it lacks what earlier tasks installed: " + err.Error())
	}
}

// mergePlaced merges the list's branch into the work of a child that has no tree here.
func (l *launch) mergePlaced(ctx context.Context, view *messages.View) error {
	repo, err := l.host.Origin().Repo(ctx)
	if err != nil {
		return err
	}
	tip, err := repo.FindCommit(ctx, "refs/heads/"+l.mends)
	if err != nil {
		return err
	}
	merge, conflicts, err := repo.WriteMerge(ctx, view.TipSHA, tip.SHA, "Merge "+l.mends)
	if err != nil {
		return err
	}
	l.start.Base, l.start.From, l.start.Tip, l.start.Tree = tip.SHA, tip.SHA, merge.SHA, merge.Tree
	l.told = append(slices.Clip(l.told), mail.Say(messages.KindNotice, "The branch "+l.mends+" has been merged into your work."))
	l.tellConflicts(conflicts)
	return repo.Advance(ctx, view.Branch, view.TipSHA, merge.SHA)
}

func (l *launch) tellConflicts(files []string) {
	if len(files) > 0 {
		l.told = append(slices.Clip(l.told), mail.Say(messages.KindNotice, "Resolve the conflict markers that the merge left in: "+strings.Join(files, ", ")))
	}
}
