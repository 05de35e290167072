package launch

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/control"
	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/session/commands"
	"github.com/troupe-agent/troupe/actors/session/prompt"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/persistence/plan"
	"github.com/troupe-agent/troupe/sandbox"
)

// Resume starts the next execution of an ended session.
func Resume(ctx context.Context, s *control.Sessions, h *host.Host, command *messages.Resume) (messages.View, error) {
	ctx, release := context.WithCancel(ctx)
	defer release()
	if err := commands.CheckSize("steer", command.Steer); err != nil {
		return messages.View{}, err
	}
	view, err := s.Ledger.View(command.Key)
	if err != nil {
		return view, err
	}
	if view.Launcher.ID == command.Launcher.ID {
		return view, rejoin(ctx, s, h, view, command.Launcher, "")
	}
	if view.HandedBack {
		if view, err = s.GiveWay(ctx, view.Key()); err != nil {
			return view, err
		}
	}
	var steers []string
	if strings.TrimSpace(command.Steer) != "" {
		steers = []string{command.Steer}
	}
	if err := resumable(&view, h, len(steers) > 0 || command.Launcher.Interactive || asksForResult(&view, command)); err != nil {
		return view, err
	}
	h = h.As(view.Mode, command.Options, host.ByOperator)
	if view.List != nil {
		command.Launcher.Interactive = false
	} else if strings.TrimSpace(command.Steer) == messages.Undo {
		return undo(ctx, s, h, view, command)
	}
	model := command.Options.Model
	if !view.Options.Relay { // what was recorded under --relay may be the relay
		if model, err = reroute(h, model, view.Model); err != nil {
			return view, err
		}
	}
	l, err := prepare(s, h, command.Launcher, command.Options, model)
	if err != nil {
		return view, err
	}
	defer l.close()
	if err := l.takeSchema(command.SchemaFile); err != nil {
		return view, err
	}
	if view.List != nil {
		return l.resumeList(ctx, view, steers, command.Merge)
	}
	l.typed, l.attachments = true, command.Attachments
	if l.prompt, err = l.serverPrompt(ctx, command.Steer); err != nil {
		return view, err
	}
	l.includes = command.Include
	return l.resume(ctx, view, steers, command.Merge)
}

// resume starts a session's next execution, after merging a branch into its work if one is named.
func (l *launch) resume(ctx context.Context, view messages.View, steers []string, merge string) (messages.View, error) {
	steered, err := l.direct(view, steers...)
	if err == nil {
		err = l.claim(ctx, view.Key(), view.Worktree != nil)
	}
	if err == nil {
		err = l.reenter(ctx, &view)
	}
	if err == nil && view.Traits().Commits {
		err = l.catchUp(ctx, &view, merge)
	}
	if err == nil && !view.Traits().Commits && l.start.OwnTree != "" {
		l.start.Base, l.start.Tip = view.BaseSHA, view.TipSHA
		l.host = l.host.InTree(l.host.TreeOf(new(l.started(view))))
	}
	if err != nil {
		l.unconfine(ctx, view.Key())
		return view, err
	}
	if l.mends != "" {
		l.tellConflicts(l.conflicts)
	} else if len(l.conflicts) > 0 {
		task := fmt.Sprintf("/task First of all, resolve the conflict markers that merging %s left in: %s", merge, strings.Join(l.conflicts, ", "))
		if steered, err = l.direct(view, append([]string{task}, steers...)...); err != nil {
			return view, err
		}
	}
	l.pinGate(view.PinnedGate)
	l.start.Steer = l.host.Redact(strings.Join(steers, ""))
	if l.start.Model != view.Model {
		l.note(fmt.Sprintf("model: %s (recorded: %s)", l.start.Model, view.Model))
	}
	moved := l.moveOf(&view)
	l.start.Waits = l.start.Conversation && (view.Conversation || *view.ExitCode == messages.ExitOK)
	if l.undoes {
		return l.open(ctx, view.Key(), view.Executions, moved, mail.Events(messages.Stopping{Reason: messages.EndUndone}))
	}
	said := slices.Concat(l.recall(ctx, &view), l.reminder(&view, merge, len(moved) > 0), l.networkNews(&view), steered)
	return l.open(ctx, view.Key(), view.Executions, moved, said)
}

// moveOf returns the event that gives a session's journal the paths that its view already has, if they differ.
func (l *launch) moveOf(view *messages.View) []messages.Event {
	recorded, err := l.Ledger.Store.View(view.Key())
	if err != nil {
		return nil // opening the execution reads it again
	}
	if now, moved := l.Ledger.Places().Whereabouts(&recorded); moved {
		return mail.Events(now)
	}
	return nil
}

// catchUp readies a run's chain for another execution. A clone first gets the branch that is to be merged.
func (l *launch) catchUp(ctx context.Context, view *messages.View, merge string) error {
	if err := l.checkWork(ctx, view); err != nil {
		return err
	}
	if err := l.checkBranch(ctx, view, merge); err != nil {
		return err
	}
	if merge != "" && view.Worktree != nil && view.Worktree.Kind == "clone" && l.start.OwnTree == "" {
		if err := l.repo.Fetch(ctx, l.host.Origin().Location, merge, "refs/remotes/origin/"+merge); err != nil {
			return err
		}
		merge = "origin/" + merge
	}
	if view.Worktree == nil {
		if err := l.placeRun(ctx, *view); err != nil {
			return err
		}
	}
	// What the user chose at the start was for the changes that they had then.
	var dirty git.DirtyMode
	if l.includes || !l.undoes && (l.host.Config.Git.DirtyTree == "include" || l.host.Profile.ModelCommits) {
		dirty = git.Include
	}
	if err := l.begin(ctx, *view, dirty, merge); err != nil || l.start.OwnTree == "" || view.Worktree == nil {
		return err
	}
	return l.makeWorktree(ctx)
}

// checkBranch refuses a checkout that has left the branch of a run's unlanded work, unless a conversation can follow it.
func (l *launch) checkBranch(ctx context.Context, view *messages.View, merge string) error {
	if l.start.Conversation {
		l.start.BaseBranch = FollowedBranch(ctx, l.repo, view)
	}
	if l.start.BaseBranch != "" {
		l.note("the conversation now works on " + l.start.BaseBranch)
	} else if view.Worktree == nil && view.BaseBranch != "" && view.Unmerged && merge == "" {
		if head, err := l.repo.Head(ctx); err == nil && head.Branch != view.BaseBranch { // Begin reports a HEAD that cannot be read
			return messages.Refuse("session %s works on %s, and the checkout has left that branch; switch back, or take this one in with --merge", view.SessionID, view.BaseBranch)
		}
	}
	return nil
}

// FollowedBranch is the branch that a conversation's user has switched to, if its work can go with them, as after `git switch -c`.
func FollowedBranch(ctx context.Context, repo *git.Repo, view *messages.View) string {
	head, err := repo.Head(ctx)
	if err != nil || view.Worktree != nil || head.Branch == view.BaseBranch || head.Branch == view.Branch {
		return ""
	}
	if view.Unmerged && !repo.HeadHolds(ctx, view.BaseSHA) {
		return ""
	}
	return head.Branch
}

// checkWork refuses a run whose work is gone. A plain run that has landed goes on from HEAD, but a worktree has only its branch.
func (l *launch) checkWork(ctx context.Context, view *messages.View) error {
	if view.MergedInto != "" && view.Worktree == nil {
		return nil
	}
	return host.CheckWork(ctx, l.repo, view, view.Worktree != nil)
}

func resumable(view *messages.View, h *host.Host, steered bool) error {
	switch {
	case view.Live:
		return messages.Refuse("session %s is still running; follow it with `troupe attach %[1]s`, or steer it with `troupe steer %[1]s TEXT`", view.SessionID)
	case view.Executions == 0:
		return messages.Refuse("the fork %s was interrupted before it started; finish it with `troupe fork %s --at-turn %d --session-id %[1]s`",
			view.SessionID, view.ForkedFrom, view.ForkedAtTurn)
	case view.RepoID != h.RepoID():
		return view.Astray()
	case view.Checkout() != h.Location.Checkout:
		return messages.Refuse("session %s ran in %s, which is no longer that checkout", view.SessionID, view.Checkout())
	case view.Traits().Convenes:
		return messages.Refuse("session %s is a review, which is not resumed; run `troupe review` again, or name another session", view.SessionID)
	case view.Traits().Advises:
		return messages.Refuse("session %s has the mode %s, which only its parent starts", view.SessionID, view.Mode)
	case view.UndoneText != "" && !steered:
		return messages.Refuse("the last message of %s was undone; say what to do in its place with --steer TEXT", view.SessionID)
	case (*view.StopReason == messages.EndAnswered || view.Conversation && view.Traits().Converses) && !steered:
		return messages.Refuse("session %s has answered; ask the next question with --steer TEXT", view.SessionID)
	}
	return h.StillCleared(view.Labels)
}

// reroute keeps the recorded route, and under a bare model id the recorded provider.
func reroute(h *host.Host, flag, recorded string) (string, error) {
	if recorded != "" && (flag == "" || flag == recorded) {
		if err := h.Config.CheckRecorded(recorded); err != nil {
			return "", messages.Refuse("the session ran on %s: %v; or choose another model with --model", recorded, err)
		}
		return recorded, nil
	}
	if provider, _, _ := strings.Cut(recorded, "/"); !strings.Contains(flag, "/") {
		if _, known := h.Config.Providers[provider]; known {
			return provider + "/" + flag, nil
		}
	}
	return flag, nil
}

// recall gives a session whose conversation was pruned a prompt again, and what its view still knows.
func (l *launch) recall(ctx context.Context, view *messages.View) []messages.Event {
	prompted, _ := l.Ledger.Page(view.Key(), max(view.PromptSeq-1, 0), 1) // the session reports a journal that cannot be read
	if len(prompted) == 0 {
		return nil
	}
	if prompted[0].Message != nil {
		l.recast(prompted[0].Message, l.resultSchema(view))
		return nil
	}
	l.system, _, _ = l.systemPrompt(ctx, &messages.Run{ResultSchema: l.resultSchema(view)}) // only a named skill can fail
	l.start.Prompted = true
	text := fmt.Sprintf("This session's conversation was pruned. Its task was:\n%s\n\nIt ended as %q. %s", view.Task, view.Status, view.EndSummary)
	kind := messages.KindTask
	if l.start.Waits {
		kind = messages.KindNotice
	}
	events := []messages.Event{mail.Say(kind, text)}
	for _, pin := range view.Pins {
		events = append(events, mail.Say(messages.KindPin, pin))
	}
	return events
}

// reminder tells the model what has changed since its last execution.
func (l *launch) reminder(view *messages.View, merged string, moved bool) []messages.Event {
	notice := "The session was stopped and is now resumed; background jobs and /tmp are gone. Carry on."
	switch {
	case l.start.Waits:
		notice = "Any background jobs and files in /tmp from before this point are gone."
	case view.Conversation:
		notice += " The operator is no longer in conversation with you, and may be away: work to the end, and call finish_session."
	}
	notice += l.fateOfWork(view)
	if l.resultSchema(view) != nil {
		notice += " End with a result that fits the result schema."
	}
	if moved || l.start.Isolation != view.Isolation || l.start.OwnTree != view.OwnTree && l.start.Isolation != string(sandbox.Full) {
		notice += " The workspace is now " + l.host.Workspace() + "."
	}
	if merged != "" {
		notice += fmt.Sprintf(" The branch %s has been merged into your work. The two may break each other, so run the gate.", merged)
	}
	if was, is := view.PinnedGate, l.start.Gate; is != nil && (was == nil || !slices.Equal(was.Command, is.Command)) {
		notice += " " + prompt.Gate(is, l.start.Conversation)
	}
	switch {
	case !moved && (view.Traits().Converses && l.start.Steer != "" || view.Status == string(messages.EndPaused)):
		return nil
	case view.Planned && view.Traits().Plans:
		written, err := plan.Read(l.Ledger.StateDir, view.Key())
		if err != nil {
			return mail.Events(messages.Stopping{Reason: messages.EndPlanUnreadable, Detail: err.Error()})
		}
		notice += " This is the plan as it stands, with the operator's edits. Hand in the whole of it again when you are done.\n<plan>\n" + written + "</plan>"
	}
	return []messages.Event{mail.Say(messages.KindNotice, l.host.Redact(notice))}
}

// fateOfWork tells the model what the operator has made of a conversation's work.
func (l *launch) fateOfWork(view *messages.View) string {
	switch {
	case !view.Conversation:
	case view.Discarded && l.start.Tip == l.start.Base:
		return " The operator has discarded your unlanded work, and the workspace no longer has it."
	case len(l.reverted) > 0:
		return " The operator has taken out your edits to " + git.Named(l.reverted) + ", and the workspace no longer has them."
	case view.LastEvent == (messages.Merged{}).Type() || view.Unmerged && l.start.Tip == l.start.Base:
		return " The operator has landed your work so far, so a commit_message now covers only what follows."
	}
	return ""
}
