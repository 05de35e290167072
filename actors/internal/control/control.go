// Package control owns the one path by which the daemon's routes and actors find a session, follow it and
// give it the operator's commands, whether it is live, has ended or works on another machine.
package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/tools/knowledge"
	"github.com/troupe-agent/troupe/actors/session/commands"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/persistence/journal"
	"github.com/troupe-agent/troupe/supervisor"
)

// patience is how long a command waits for a session whose launcher has yet to come back.
const patience = 30 * time.Second

// Sessions is the journal and the actors that all sessions share. Its methods run in their caller's goroutine.
type Sessions struct {
	Ledger           mail.Ledger
	Registry, Docker *supervisor.Ref
	// Capabilities runs the workspaces' integrations, and Audit keeps the device's signed records.
	Capabilities, Audit *supervisor.Ref
	Inboxes             mail.Inboxes
	// Workers lists the members of a caller's cluster.
	Workers func(context.Context, *host.Host) ([]messages.Worker, error)
}

// AskShell gives a request to a live session's shell. live is false, and nothing was done, when the session has ended.
func AskShell[R any](ctx context.Context, s *Sessions, key string, request messages.Request[R]) (value R, live bool, err error) {
	return ask(ctx, s, key, func(actors *mail.Actors) *supervisor.Ref { return actors.Shell }, request)
}

func ask[R any](ctx context.Context, s *Sessions, key string, pick func(*mail.Actors) *supervisor.Ref, request messages.Request[R]) (value R, live bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		actors, err := supervisor.Insist(ctx, s.Registry, &mail.Find{Key: key})
		if err == nil && actors != nil {
			value, err = supervisor.Insist(ctx, pick(actors), request)
			if errors.Is(err, supervisor.ErrStopped) {
				continue // the registry has heard of its end, or of its next actors
			}
		}
		if errors.Is(err, context.DeadlineExceeded) {
			err = messages.Refuse("the session does not answer; its launcher may be suspended. `troupe stop` ends it")
		}
		return value, actors != nil, err
	}
}

// Obey gives a session a command. If it has ended, the command's events are journaled here, without the keys of sender, which may be nil.
func (s *Sessions) Obey(ctx context.Context, key string, command *messages.Command, sender *host.Host) error {
	for {
		_, live, err := ask(ctx, s, key, func(actors *mail.Actors) *supervisor.Ref { return actors.Session }, command)
		if live || err != nil {
			return err
		}
		view, err := s.Ledger.Amend(ctx, key, func(view messages.View) ([]messages.Event, error) { return s.endedEvents(&view, command, sender) })
		if err != nil || !view.Live {
			return err
		}
	}
}

func (s *Sessions) endedEvents(view *messages.View, command *messages.Command, sender *host.Host) ([]messages.Event, error) {
	switch {
	case view.SessionID == "":
		return nil, journal.ErrNotFound
	case view.Live:
		return nil, nil // it has just been resumed
	}
	history, err := commands.ReadHistory(s.Ledger, view)
	if err != nil {
		return nil, err
	}
	if sender != nil {
		events, err := commands.Events(view, history, command, sender.Redact)
		if err != nil {
			return nil, err
		}
		events, err = commands.Composed(sender.As(view.Mode, view.Options, host.ByOperator), command, events)
		if len(events) > 0 && sender.HasRedacted() { // the next execution could not tell
			events = append(events, messages.Event{Body: messages.KeyHidden{}})
		}
		return events, err
	}
	events, err := commands.Events(view, history, command, strings.Clone)
	if len(events) > 0 && events[0].Body.Type() == (messages.QuestionAnswered{}).Type() {
		return nil, messages.Refuse("session %s has ended, so an answer must come with the keys to take out of it", view.SessionID).WithCode(messages.CodeNeedsCaller)
	}
	return events, err
}

// Steer steers a session. While children attempt its whole task it has no turn in which to read plain words, so they get them too.
func (s *Sessions) Steer(ctx context.Context, steer *messages.Steer) error {
	if err := commands.CheckSize("steer", steer.Text); err != nil {
		return err
	}
	view, err := s.Ledger.View(steer.Key)
	if err != nil {
		return err
	}
	directive, _ := messages.ParseSteer(steer.Text)
	if directive.Name == messages.DirectiveModel {
		return s.reroute(ctx, &view, steer)
	}
	var missed []error
	pins := view.List != nil && directive.Name == messages.DirectivePin
	if pins || view.Turn == 0 && cmp.Or(directive.Name, messages.DirectiveNow) == messages.DirectiveNow {
		for _, child := range s.LiveChildren(&view) {
			if !child.Traits().Commits {
				continue
			}
			err := s.Obey(ctx, child.Key(), &messages.Command{Steer: steer}, nil)
			if err != nil && messages.AsProblem(err).Code != messages.CodeEnded {
				missed = append(missed, fmt.Errorf("its child %s was not steered: %w", child.SessionID, err))
			}
		}
	}
	if err := s.Obey(ctx, steer.Key, &messages.Command{Steer: steer}, nil); err != nil {
		return err
	}
	return errors.Join(missed...)
}

// reroute gives a session another model, and with it the children that are on its model or wait for their provider.
func (s *Sessions) reroute(ctx context.Context, before *messages.View, steer *messages.Steer) error {
	if err := s.Obey(ctx, steer.Key, &messages.Command{Steer: steer}, nil); err != nil {
		return err
	}
	_, route := messages.ParseSteer(steer.Text)
	if !strings.Contains(route, "/") {
		route = messages.ProviderOf(before.Model) + "/" + route
	}
	passed := &messages.Steer{RequestID: steer.RequestID, Text: "/" + messages.DirectiveModel + " " + route}
	var missed []error
	for _, child := range s.LiveChildren(before) {
		if child.Model != before.Model && child.Outage == nil {
			continue
		}
		err := s.Obey(ctx, child.Key(), &messages.Command{Steer: passed}, nil)
		if err != nil && messages.AsProblem(err).Code != messages.CodeEnded {
			missed = append(missed, fmt.Errorf("its child %s keeps its model: %w", child.SessionID, err))
		}
	}
	return errors.Join(missed...)
}

// Answer answers a session, or the child whose approval or question it shows, and keeps new answers for later sessions of the repository.
func (s *Sessions) Answer(ctx context.Context, answer *messages.Answer, sender *host.Host) error {
	if err := commands.CheckSize("answer", answer.Texts...); err != nil {
		return err
	}
	before, err := s.Ledger.View(answer.Key)
	if err != nil {
		return err
	}
	// What comes from a child has an id such as child/a1.
	if child, id, found := strings.Cut(cmp.Or(answer.ID, awaitedID(&before)), "/"); found && slices.Contains(before.Children, child) {
		return s.Answer(ctx, &messages.Answer{Key: messages.SessionKey(child, before.RepoID), ID: id, RequestID: answer.RequestID, Texts: answer.Texts, Attachments: answer.Attachments, Typed: answer.Typed}, sender)
	}
	if err := s.keepOffer(ctx, &before, answer); err != nil {
		return err
	}
	if err := s.Obey(ctx, answer.Key, &messages.Command{Answer: answer}, sender); err != nil {
		return err
	}
	if after, err := s.Ledger.View(answer.Key); err == nil {
		s.keepDecisions(&before, &after)
		s.showAnswer(ctx, &after)
	}
	return nil
}

// showAnswer takes what a child has been answered off its task list, if that has ended and so does not follow it.
func (s *Sessions) showAnswer(ctx context.Context, child *messages.View) {
	if child.ParentID == nil || child.Live {
		return
	}
	// The list's next execution shows it anyway.
	_, _ = s.Ledger.Amend(ctx, messages.SessionKey(*child.ParentID, child.RepoID), func(parent messages.View) ([]messages.Event, error) {
		at := slices.Index(parent.Children, child.SessionID)
		if parent.List == nil || parent.Live || at < 0 {
			return nil, nil
		}
		change := child.AsChild(parent.ChildRows[at].Group)
		change.Child = parent.ChildRows[at]
		return mail.Events(change), nil
	})
}

// awaitedID is the approval or question that an answer with no id is for, if that is plain.
func awaitedID(view *messages.View) string {
	switch open := view.Unanswered(); {
	case view.Approval != nil:
		return view.Approval.ID
	case view.Parked() != nil:
		return view.Parked().ID
	case len(open) == 1:
		return open[0].ID
	}
	return ""
}

func (s *Sessions) keepDecisions(before, after *messages.View) {
	memory := knowledge.Memory(s.Ledger.StateDir, after.RepoID)
	for i, set := range after.Questions[:len(before.Questions)] {
		for j, answer := range set.Answers {
			if !before.Questions[i].Answered {
				_ = memory.Decide(set.Questions[j].Question, answer, after.SessionID) // the journal has the answer all the same
			}
		}
	}
}

// Stop ends a session, resumably. Unless it may finish its turn, the registry ends it by force if it does not comply.
func (s *Sessions) Stop(ctx context.Context, stop *messages.Stop) error {
	switch stop.Reason {
	case messages.EndSteerAbort, messages.EndSteerExit, messages.EndInteractiveStop, messages.EndInterrupted, messages.EndUndone, messages.EndLeft:
	default:
		return messages.Refuse("%q is not a reason that an operator can give", stop.Reason)
	}
	if !stop.AfterTurn && !stop.IfHandedBack && stop.Reason != messages.EndUndone {
		halt := &mail.Halt{Key: stop.Key, Stop: messages.Stopping{Reason: stop.Reason, ClosedPipe: stop.ClosedPipe, Detail: stop.Detail}}
		if _, err := supervisor.Insist(ctx, s.Registry, halt); err != nil {
			return err
		}
	}
	return s.Obey(ctx, stop.Key, &messages.Command{Stop: stop}, nil)
}

// AwaitEnd returns a session once its execution has ended and its checkout is free.
func (s *Sessions) AwaitEnd(ctx context.Context, key string) (messages.View, error) {
	for {
		before, err := s.Ledger.View(key)
		if err != nil {
			return before, err
		}
		if _, err := supervisor.Insist(ctx, s.Registry, &mail.Find{Key: key}); err != nil { // which waits for one that is being launched
			return before, err
		}
		if _, err := supervisor.Insist(ctx, s.Registry, &mail.Await{Key: key}); err != nil {
			return before, err
		}
		if view, err := s.Ledger.View(key); err != nil || !view.Live || view.Executions > before.Executions {
			return view, err
		}
	}
}

// Claim keeps other launches and merges from a checkout until ctx ends. With a session's key for a checkout, it keeps them from that session.
func (s *Sessions) Claim(ctx context.Context, key, checkout string) error {
	for {
		_, err := supervisor.Ask(ctx, s.Registry, &mail.Claim{Key: key, Checkout: checkout, Until: ctx})
		waiting, givesWay := errors.AsType[mail.HandedBackError](err)
		if !givesWay {
			return err
		}
		if _, err := s.GiveWay(ctx, waiting.Key); err != nil {
			return err
		}
	}
}

// GiveWay ends a conversation if it waits for the operator, whose next message resumes it. It returns how the session then stands.
func (s *Sessions) GiveWay(ctx context.Context, key string) (messages.View, error) {
	if err := s.Obey(ctx, key, &messages.Command{Stop: &messages.Stop{Reason: messages.EndLeft, IfHandedBack: true}}, nil); err != nil {
		return messages.View{}, err
	}
	view, err := s.Ledger.View(key)
	if err != nil || !view.Live {
		return view, err
	}
	if history, err := commands.ReadHistory(s.Ledger, &view); err != nil || !history.Stopping {
		return view, err // a message came first
	}
	// One whose launcher is suspended cannot put its work away, and is then abandoned as for any stop.
	if _, err := supervisor.Insist(ctx, s.Registry, &mail.Halt{Key: key, Stop: messages.Stopping{Reason: messages.EndLeft}}); err != nil {
		return view, err
	}
	return s.AwaitEnd(ctx, key)
}

// GiveWayIfBehind ends a waiting conversation whose tree has fallen behind the checkout, so that the next message has it made anew.
// That would end its background commands, which are worth more than a tree that is merely dated.
func (s *Sessions) GiveWayIfBehind(ctx context.Context, key string) error {
	view, err := s.Ledger.View(key)
	if err != nil || !view.HandedBack || !view.Traits().Commits || view.OwnTree == "" || view.Worktree != nil {
		return err
	}
	lag, _, err := ask(ctx, s, key, func(actors *mail.Actors) *supervisor.Ref { return actors.Workspace }, &mail.FindLag{})
	if err != nil || lag == git.Current {
		return err
	}
	if lag == git.Dated {
		shells, _, err := AskShell(ctx, s, key, &messages.Shells{Key: key})
		if err != nil || slices.ContainsFunc(shells, func(shell messages.Shell) bool { return shell.ExitCode == nil }) {
			return err
		}
	}
	_, err = s.GiveWay(ctx, key)
	return err
}
