package operator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/project"
	"github.com/troupe-agent/troupe/actors/internal/prompt"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/sandbox"
	"github.com/troupe-agent/troupe/supervisor"
)

func (d Desk) run(ctx context.Context, from supervisor.Incoming, command *messages.Run) (messages.View, error) {
	ctx, release := context.WithCancel(ctx)
	defer release()
	id := cmp.Or(command.SessionID, newID(command.Launcher.ID))
	h, err := host.New(command.Caller, from.Peer)
	if err = cmp.Or(err, checkID(id), checkTask(command.Task)); err != nil {
		return messages.View{}, err
	}
	key := messages.SessionKey(id, h.RepoID())
	if view, err := d.Ledger.View(key); err == nil && view.Launcher.ID == command.Launcher.ID {
		return d.rejoin(ctx, h, view, command.Launcher, "")
	} else if err == nil {
		return view, messages.Refuse("a session named %s exists; choose another --session-id, or continue it with `troupe resume %[1]s`", id)
	}
	l, err := d.prepare(h, command.Launcher, command.Options, command.Options.Model)
	if err != nil {
		return messages.View{}, err
	}
	session := messages.SessionStarted{
		SessionID: id, RepoID: h.RepoID(), Repository: h.Location.Repository(), Workspace: h.Location.Checkout,
		Mode: messages.ModeRun, Task: h.Redact(command.Task), Branch: "troupe/" + id,
	}
	if err := l.claim(ctx, key); err != nil {
		return messages.View{}, err
	}
	if err := l.branchOff(ctx, &session, command.SessionID != ""); err != nil {
		return messages.View{}, err
	}
	l.pinGate(nil)
	first := messages.Event{Body: session, Message: messages.NewText(messages.RoleSystem, l.systemPrompt())}
	task := l.say(messages.KindTask, command.Task)
	return l.open(ctx, key, 0, []messages.Event{first}, []messages.Event{task})
}

func checkTask(task string) error {
	if strings.TrimSpace(task) == "" {
		return messages.Refuse(`the task is empty; say what to do, as in: troupe run "fix the failing test"`)
	}
	return withinLimit("task", task)
}

// branchOff starts a new session's chain at HEAD.
func (l *launch) branchOff(ctx context.Context, session *messages.SessionStarted, named bool) error {
	head, err := l.repo.Head(ctx)
	if err != nil {
		return err
	}
	if named {
		if taken, err := l.repo.BranchExists(ctx, session.Branch); err != nil || taken {
			return cmp.Or[error](err, messages.Refuse("the branch %s exists; choose another --session-id", session.Branch))
		}
	}
	if err := l.settleDirtyTree(ctx); err != nil {
		return err
	}
	session.BaseBranch = head.Branch
	return l.begin(ctx, messages.View{SessionID: session.SessionID, RepoID: session.RepoID, Branch: session.Branch, BaseSHA: head.Commit})
}

func (l *launch) settleDirtyTree(ctx context.Context) error {
	const named = 3
	options := &l.start.Options
	if options.DirtyTree = cmp.Or(options.DirtyTree, l.host.Config.Git.DirtyTree); options.DirtyTree != "ask" {
		return nil
	}
	options.DirtyTree = ""
	dirty, err := l.repo.Dirty(ctx)
	if err != nil || len(dirty) == 0 {
		return err
	}
	paths := strings.Join(dirty[:min(len(dirty), named)], ", ")
	if len(dirty) > named {
		paths += fmt.Sprintf(" and %d more", len(dirty)-named)
	}
	next := "commit them"
	for _, key := range l.Ledger.Recent(l.host.RepoID(), 1) {
		if last, err := l.Ledger.View(key); err == nil && last.Unmerged && last.Workspace == l.host.Location.Checkout {
			next = fmt.Sprintf("if they are the last run's, land them with `troupe sessions merge %s`; else commit them", last.SessionID)
		}
	}
	return messages.Refuse("the checkout has uncommitted changes (%s); %s, or set git.dirty_tree (or --dirty-tree) to stash or include", paths, next).
		WithCode(messages.CodeDirtyTree)
}

func (l *launch) systemPrompt() string {
	instructions, warnings := project.Instructions(l.host.Location.Checkout, l.host.Subdir())
	l.warn(warnings...)
	confined := l.start.Isolation != string(sandbox.None)
	return l.host.Redact(prompt.System(prompt.Facts{
		Workspace: l.host.Location.Checkout, Subdir: l.host.Subdir(), Gate: l.start.Gate, Instructions: instructions,
		Confined: confined, Offline: confined && l.host.Config.Sandbox.Network != "host",
	}))
}

func (d Desk) resume(ctx context.Context, from supervisor.Incoming, command *messages.Resume) (messages.View, error) {
	ctx, release := context.WithCancel(ctx)
	defer release()
	h, err := host.New(command.Caller, from.Peer)
	if err = cmp.Or(err, withinLimit("steer", command.Steer)); err != nil {
		return messages.View{}, err
	}
	view, err := d.Ledger.View(command.Key)
	steer := strings.TrimSpace(command.Steer) != ""
	switch {
	case err != nil:
		return view, err
	case view.Launcher.ID == command.Launcher.ID:
		return d.rejoin(ctx, h, view, command.Launcher, "")
	case view.Live:
		return view, messages.Refuse("session %s is still running; follow it with `troupe attach %[1]s`, or steer it with `troupe steer %[1]s TEXT`", view.SessionID)
	case view.Workspace != h.Location.Checkout:
		return view, messages.Refuse("session %s ran in %s, which is no longer that checkout", view.SessionID, view.Workspace)
	case view.UndoneText != "" && !steer:
		return view, messages.Refuse("the last message of %s was undone; say what to do in its place with --steer TEXT", view.SessionID)
	}
	l, err := d.prepare(h, command.Launcher, command.Options, reroute(h, command.Options.Model, view.Model))
	if err != nil {
		return view, err
	}
	if err := l.claim(ctx, command.Key); err != nil {
		return view, err
	}
	if err := l.begin(ctx, view); err != nil {
		return view, err
	}
	l.pinGate(view.PinnedGate)
	if l.start.Model != view.Model {
		l.notes = append(l.notes, messages.Event{Body: messages.Noted{Text: fmt.Sprintf("model: %s (recorded: %s)", l.start.Model, view.Model)}})
	}
	notice := "The session was stopped and is now resumed; background jobs and /tmp are gone. Carry on."
	if was, is := view.PinnedGate, l.start.Gate; is != nil && (was == nil || !slices.Equal(was.Command, is.Command)) {
		notice += " " + prompt.Gate(is)
	}
	after := []messages.Event{mail.Say(messages.KindNotice, notice)}
	if steer {
		l.start.Steer, after = h.Redact(command.Steer), append(after, l.say(messages.KindSteer, command.Steer))
	}
	return l.open(ctx, command.Key, view.Executions, nil, after)
}

// reroute keeps the recorded route, and under a bare model id the recorded provider.
func reroute(h *host.Host, flag, recorded string) string {
	if flag == "" {
		return recorded
	}
	if provider, _, _ := strings.Cut(recorded, "/"); !strings.Contains(flag, "/") {
		if _, known := h.Config.Providers[provider]; known {
			return provider + "/" + flag
		}
	}
	return flag
}
