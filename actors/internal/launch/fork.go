package launch

import (
	"context"
	"fmt"
	"slices"

	"github.com/troupe-agent/troupe/actors/internal/control"
	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/persistence/journal"
)

// copiedAtOnce keeps a batch of a fork's events inside one transaction.
const copiedAtOnce = 4

// fork starts a run in a worktree of its own, with another's conversation and commits up to the end of a turn.
func fork(ctx context.Context, s *control.Sessions, h *host.Host, id string, command *messages.Run) (messages.View, error) {
	source, err := s.Ledger.View(command.Fork)
	if err != nil {
		return source, err
	}
	turn := source.Turn
	if command.AtTurn != nil {
		turn = *command.AtTurn
	}
	if source.List != nil {
		return source, messages.Refuse("%s is a task list, which has no turns; fork one of its children", source.SessionID)
	}
	if !source.Traits().Commits || turn < 0 || turn > source.Turn {
		return source, messages.Refuse("only a run can be forked, at one of its turns; %s is a %s with turns 1 to %d", source.SessionID, source.Mode, source.Turn)
	}
	if err := h.CheckOwns(&source); err != nil {
		return source, err
	}
	if source.Executions == 0 {
		return source, resumable(&source, h, true)
	}
	if err := h.StillCleared(source.Labels); err != nil {
		return source, err
	}
	model, err := reroute(h, command.Options.Model, source.Model)
	if err != nil {
		return source, err
	}
	l, err := prepare(s, h, command.Launcher, command.Options, model)
	if err != nil {
		return source, err
	}
	defer l.close()
	l.typed = command.Typed
	if l.prompt, err = l.serverPrompt(ctx, command.Task); err != nil {
		return source, err
	}
	past, then, err := l.upTo(&source, turn)
	if err == nil {
		err = h.Publish(ctx, &source)
	}
	if err == nil && then.Commits > 0 {
		err = checkHasCommit(ctx, h, &then)
	}
	if err != nil {
		return source, err
	}
	session := l.newSession(id, &messages.Run{Task: source.Task, ResultSchema: source.ResultSchema})
	session.ForkedFrom, session.ForkedAtTurn, session.Usable = source.SessionID, turn, source.UsableTools
	from, key := originOf(&then, then.TipSHA), messages.SessionKey(id, session.RepoID)
	steered, err := l.direct(then, slices.DeleteFunc([]string{command.Task}, func(steer string) bool { return steer == "" })...)
	if err != nil {
		return source, err
	}
	l.gate, l.start.Steer = source.PinnedGate, h.Redact(command.Task)
	if err := l.settle(ctx, &session, &from, true, func() error { return nil }); err != nil {
		return source, err
	}
	past[0].Body = session
	l.recast(past[0].Message, l.resultSchema(&source))
	if err := l.copyIn(ctx, key, past); err != nil {
		return source, err
	}
	notice := fmt.Sprintf("This session was forked at turn %d. The workspace is now %s, with the files as they were then.", turn, l.host.Workspace())
	if l.start.Waits = l.start.Conversation && source.Conversation; !l.start.Waits {
		notice += " Carry on."
	}
	return l.open(ctx, key, 0, nil, append([]messages.Event{mail.Say(messages.KindNotice, notice)}, steered...))
}

// checkHasCommit refuses a fork from a commit that is gone.
func checkHasCommit(ctx context.Context, h *host.Host, then *messages.View) error {
	repo, err := h.Repo(ctx)
	if err != nil {
		return err
	}
	has, err := repo.HasCommit(ctx, then.TipSHA)
	if err == nil && !has {
		err = messages.Refuse("session %s cannot be forked: %v", then.SessionID, git.MissingError{Branch: then.Branch, Tip: then.TipSHA})
	}
	return err
}

// upTo returns the events that make up a session's conversation, tasks and commits by the end of a turn,
// numbered afresh and with nothing spent, and the view as it was then.
func (l *launch) upTo(source *messages.View, turn int) (past []messages.Event, then messages.View, err error) {
	over, moved := false, map[int64]int64{}
	err = l.Ledger.Replay(source.Key(), 0, func(event messages.Event) {
		started, starts := event.Body.(messages.TurnStarted)
		commit, commits := event.Body.(messages.Committed)
		// A turn's commit is journaled after the next turn has started.
		over = over || starts && started.Turn > turn
		if over && (!commits || commit.Turn > turn) {
			return
		}
		then.Apply(event)
		if event.Body = carried(event.Body, moved); event.Body != nil {
			moved[event.Seq], event.Seq = int64(len(past)+1), int64(len(past)+1)
			past = append(past, event)
		}
	})
	if err == nil && past[0].Message == nil {
		err = messages.Refuse("the conversation of %s was pruned, so it cannot be forked; `troupe run --from %[1]s TASK` starts from its outcome", source.SessionID)
	}
	return past, then, err
}

// carried is an event as a fork inherits it, or nil.
func carried(body messages.Body, moved map[int64]int64) messages.Body {
	switch body := body.(type) {
	case messages.ModelReplied:
		body.Usage = messages.Usage{}
		return body
	case messages.Compacted:
		body.Usage = messages.Usage{}
		return body
	case messages.Undone:
		body.Before = moved[body.Before]
		return body
	case messages.Directed:
		if body.Name == messages.DirectivePin {
			return body
		}
	case messages.SessionStarted, messages.MessageQueued, messages.TurnStarted, messages.ToolStarted, messages.ToolFinished,
		messages.CommandFinished, messages.Elided, messages.TaskAdded, messages.TaskUpdated, messages.Committed, messages.KeyHidden:
		return body
	}
	return nil
}

// copyIn journals a fork's past, over whatever an attempt that a crash cut short had written of it.
func (l *launch) copyIn(ctx context.Context, key string, past []messages.Event) error {
	for events := range slices.Chunk(past, copiedAtOnce) {
		if l.Ledger.Has(key, events[0].Seq) {
			continue
		}
		if err := l.Ledger.Append(ctx, journal.Batch{Key: key, Events: events}); err != nil {
			return err
		}
	}
	return nil
}
