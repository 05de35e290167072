package launch

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/troupe-agent/troupe/actors/group/members"
	"github.com/troupe-agent/troupe/actors/internal/control"
	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/session/prompt"
	"github.com/troupe-agent/troupe/messages"
)

// Child is a session that a group starts.
type Child struct {
	members.Member
	ID, Task string
	Mode     messages.Mode
	// Parent gives it its launcher, flags, gate, pins and first commit.
	Parent messages.View
	Budget *mail.Budget
	// Lent is set for a mode that Borrows.
	Lent *mail.Files
	// Told follows its task, or its resume. Merge is a branch that the resume first merges into its work.
	Told  []messages.Event
	Merge string
	// ResultSchema is set for an attempt at the whole of its parent's task, and for a task of a list.
	ResultSchema json.RawMessage
}

// OnWorker says whether a child works on another machine. Judges and reviewers never do.
func OnWorker(mode messages.Mode, options messages.Options) bool {
	return options.Cluster && mode.Traits().Commits
}

// StartChild makes a child live: it starts one that is new, takes up one that a dead daemon left, and resumes one that ended.
func StartChild(ctx context.Context, s *control.Sessions, parent *host.Host, child Child) (messages.View, error) {
	ctx, release := context.WithCancel(ctx)
	defer release()
	launcher, options := child.Parent.Launcher, child.Parent.Options
	launcher.Interactive, options.DirtyTree, options.Model, options.Role = false, "include", child.Model, child.Role
	l, err := prepare(s, childHost(parent, child.Mode, options), launcher, options, child.Model)
	if err != nil {
		return messages.View{}, err
	}
	defer l.close()
	l.budget, l.gate, l.notes = child.Budget, child.Parent.PinnedGate, nil
	for _, offer := range child.Parent.Taken { // the config that the child shares was read before them
		l.notes = append(l.notes, messages.Event{Body: messages.Granted{Offer: offer}})
	}

	l.start.ResultSchema = child.ResultSchema

	command := &messages.Run{Task: child.Task, ResultSchema: child.ResultSchema}
	if l.host.Profile.Commits {
		command.Pins, command.Skills, l.attachments = child.Parent.Pins, child.Parent.Skills, l.taskImages(&child.Parent)
	}
	session := l.newSession(child.ID, command)
	session.Parent, session.StartSHA = child.Parent.SessionID, child.Parent.TipSHA
	view, missing := s.Ledger.View(messages.SessionKey(child.ID, child.Parent.RepoID))
	if err := l.brief(child, &view); err != nil {
		return view, err
	}
	switch placed := OnWorker(child.Mode, options); {
	case child.Lent != nil:
		l.lent = child.Lent
		return l.startBorrower(ctx, session, view, &child.Parent)
	case placed && missing == nil:
		return l.takeUpPlaced(ctx, view)
	case placed:
		return l.startPlaced(ctx, command, session, &child.Parent)
	case missing == nil:
		return l.takeUp(ctx, view, view.Launcher)
	case child.Parent.Traits().OnDevice:
		return l.startSession(ctx, command, session, nil) // it only reads, in a directory that may be no repository
	}
	return l.startSession(ctx, command, session, new(originOf(&child.Parent, child.Parent.TipSHA)))
}

// startBorrower makes live a child that reads through its parent's actors, and so needs no tree, jail or container.
// view is empty unless a dead daemon left it.
func (l *launch) startBorrower(ctx context.Context, session messages.SessionStarted, view messages.View, parent *messages.View) (messages.View, error) {
	if view.Live {
		return view, l.launch(ctx, view, view.Launcher)
	}
	key := messages.SessionKey(session.SessionID, session.RepoID)
	if err := l.Claim(ctx, key, key); err != nil {
		return view, err
	}
	l.start.Isolation, l.gate = parent.Isolation, nil
	system := prompt.System(prompt.Facts{Mode: session.Mode, Workspace: l.host.Workspace(), Subdir: "."})
	opening := messages.Event{Body: session, Message: messages.NewText(messages.RoleSystem, l.host.Redact(system))}
	return l.open(ctx, key, 0, []messages.Event{opening}, []messages.Event{mail.Say(messages.KindTask, session.Task)})
}

// taskImages are the images of a parent's task, while its children attempt the whole of that.
func (l *launch) taskImages(parent *messages.View) (images []messages.Attachment) {
	if parent.Turn > 0 || parent.List != nil {
		return nil
	}
	_ = l.Ledger.Replay(parent.Key(), 0, func(event messages.Event) { // a journal that cannot be read fails the parent
		if queued, ok := event.Body.(messages.MessageQueued); ok && queued.Kind == messages.KindTask && event.Message != nil {
			for _, block := range event.Message.Blocks[1:] {
				images = append(images, messages.Attachment{Image: block.Data})
			}
		}
	})
	return images
}

// childHost is a parent's caller with a child's profile, and outside the parent's own tree unless it borrows that.
func childHost(parent *host.Host, mode messages.Mode, options messages.Options) *host.Host {
	if mode.Traits().Borrows {
		return parent.As(mode, options, host.ByParent)
	}
	at := parent.Location
	if parent.Tree() != nil {
		at = parent.Origin().Location
	}
	return parent.In(at).As(mode, options, host.ByParent)
}

// checkCluster refuses --cluster unless there is a group to place, and a worker to take it.
func (l *launch) checkCluster(ctx context.Context, command *messages.Run) error {
	if command.Parallel == "" && len(command.Tasks) == 0 {
		return messages.Refuse("--cluster places the children of --parallel or --tasks; pass --parallel N as well")
	}
	repo, err := l.host.Repo(ctx)
	if err != nil {
		return err
	}
	if repo.Shallow() {
		return messages.Refuse("a shallow clone cannot be sent to a worker; run `git fetch --unshallow` first")
	}
	workers, err := l.Workers(ctx, l.host)
	if err == nil && !slices.ContainsFunc(workers, func(worker messages.Worker) bool { return worker.Error == "" }) {
		return messages.Refuse("no worker of the cluster answers; see `troupe cluster status`, and start one with `troupe cluster serve`")
	}
	return err
}

// startPlaced makes a child live with no checkout. Its actor finds it a worker.
func (l *launch) startPlaced(ctx context.Context, command *messages.Run, session messages.SessionStarted, parent *messages.View) (messages.View, error) {
	from := originOf(parent, parent.TipSHA)
	l.start.Isolation, l.start.Gate = messages.IsolationCluster, l.gate
	l.start.Base, l.start.From, l.start.Tip, l.start.Tree = from.base, from.tip, from.tip, parent.Tree
	session.Branch, session.BaseBranch, session.Workspace = "troupe/"+session.SessionID, from.branch, l.host.WorktreeDir(session.SessionID)
	session.Worktree = &messages.Worktree{Kind: "clone", Origin: l.host.Origin().Location.Checkout, Setup: l.setupCommand()}
	system, said, err := l.firstMessages(ctx, command, &session)
	if err != nil {
		return messages.View{}, err
	}
	repo, err := l.host.Origin().Repo(ctx)
	if err == nil {
		err = repo.Advance(ctx, session.Branch, "", from.tip)
	}
	if err != nil {
		return messages.View{}, err
	}
	return l.open(ctx, messages.SessionKey(session.SessionID, session.RepoID), 0, []messages.Event{{Body: session, Message: system}}, said)
}

func (l *launch) takeUpPlaced(ctx context.Context, view messages.View) (messages.View, error) {
	if view.Live {
		return view, l.launch(ctx, view, view.Launcher)
	}
	l.start.Isolation, l.start.Gate = messages.IsolationCluster, l.gate
	l.start.Base, l.start.From, l.start.Tip, l.start.Tree = view.BaseSHA, view.FromSHA, view.TipSHA, view.Tree
	if l.mends != "" {
		if err := l.mergePlaced(ctx, &view); err != nil {
			return view, err
		}
	}
	return l.open(ctx, view.Key(), view.Executions, nil, l.recall(ctx, &view))
}
