package launch

import (
	"cmp"
	"context"
	"strings"

	"github.com/troupe-agent/troupe/actors/group/members"
	"github.com/troupe-agent/troupe/actors/internal/control"
	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/session/commands"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
)

// Run starts a session, or a fork of one.
func Run(ctx context.Context, s *control.Sessions, h *host.Host, command *messages.Run) (messages.View, error) {
	ctx, release := context.WithCancel(ctx)
	defer release()
	id := cmp.Or(command.SessionID, newID(command.Launcher.ID))
	if err := checkRun(id, command); err != nil {
		return messages.View{}, err
	}
	h = h.As(command.Mode, command.Options, host.ByOperator)
	switch view, err := s.Ledger.View(messages.SessionKey(id, h.RepoID())); {
	case err == nil && view.Launcher.ID == command.Launcher.ID:
		return view, rejoin(ctx, s, h, view, command.Launcher, "")
	case err == nil && (view.Executions > 0 || command.Fork == ""):
		return view, messages.Refuse("a session named %s exists; choose another --session-id, or continue it with `troupe resume %[1]s`", id)
	case command.Fork != "":
		return fork(ctx, s, h, id, command)
	}
	if command.SchemaFile != nil {
		read, err := readSchema(h, command.SchemaFile)
		if err != nil {
			return messages.View{}, err
		}
		command.ResultSchema = read
	}
	command.Launcher.Interactive = command.Launcher.Interactive && len(command.Tasks) == 0
	l, err := prepare(s, h, command.Launcher, command.Options, command.Options.Model)
	if err != nil {
		return messages.View{}, err
	}
	defer l.close()
	if command.Change != nil {
		return l.startReview(ctx, l.newSession(id, command), command.Change)
	}
	l.typed, l.attachments = command.Typed, command.Attachments
	if command.Options.Cluster {
		err = l.checkCluster(ctx, command)
	}
	if err == nil && command.Parallel != "" {
		err = l.checkGroup(ctx, command.Parallel)
	}
	if err != nil {
		return messages.View{}, err
	}
	if len(command.Tasks) > 0 {
		return l.startList(ctx, command, l.newSession(id, command))
	}
	var own *origin
	if command.Worktree {
		own = &origin{}
	}
	if l.prompt, err = l.serverPrompt(ctx, command.Task); err != nil {
		return messages.View{}, err
	}
	hinted := l.hintOfServers()
	view, err := l.startSession(ctx, command, l.newSession(id, command), own)
	if err == nil {
		hinted()
	}
	return view, err
}

// checkGroup refuses a --parallel spec that cannot run.
func (l *launch) checkGroup(ctx context.Context, spec string) error {
	attempts, err := members.Attempts(l.host, spec, l.start.Model)
	if err != nil {
		return err
	}
	return members.CheckModels(ctx, l.host, attempts, l.start.Model)
}

func (l *launch) newSession(id string, command *messages.Run) messages.SessionStarted {
	h := l.host
	return messages.SessionStarted{
		SessionID: id, RepoID: h.RepoID(), Repository: h.Repository(), Workspace: h.Location.Checkout, CheckoutID: h.Caller.CheckoutID,
		Mode: h.Profile.Mode, Task: h.Redact(command.Task), Skills: command.Skills, Machine: command.Machine, ResultSchema: command.ResultSchema,
	}
}

// startSession starts a new session in the caller's checkout or, with an origin, in a worktree of its own.
func (l *launch) startSession(ctx context.Context, command *messages.Run, session messages.SessionStarted, own *origin) (messages.View, error) {
	var system *messages.Message
	var said []messages.Event
	l.readSubjects(ctx)
	if err := l.settle(ctx, &session, own, command.SessionID != "", func() (err error) {
		system, said, err = l.firstMessages(ctx, command, &session)
		return err
	}); err != nil {
		return messages.View{}, err
	}
	if command.Parallel != "" {
		if said[0].Message == nil {
			return messages.View{}, messages.Refuse("--parallel needs a task for its children, so it cannot go with /plan or /sh")
		}
		task := said[0].Message.Text(messages.BlockText)
		said = append(said, messages.Event{Body: messages.GroupStarted{Group: "g1", Task: task, Spec: command.Parallel, Whole: true}})
	}
	return l.open(ctx, messages.SessionKey(session.SessionID, session.RepoID), 0, []messages.Event{{Body: session, Message: system}}, said)
}

// settle gives a new session its checkout, its gate and its chain. writePrompt comes before the user's checkout is touched, as it may refuse.
func (l *launch) settle(ctx context.Context, session *messages.SessionStarted, own *origin, named bool, writePrompt func() error) (err error) {
	key := messages.SessionKey(session.SessionID, session.RepoID)
	defer func() {
		if err != nil {
			l.unconfine(ctx, key)
			l.discard(ctx, session)
		}
	}()
	if err := l.claim(ctx, key, own != nil); err != nil {
		return err
	}
	if l.host.Profile.Commits {
		session.Branch = "troupe/" + session.SessionID
	}
	if session.Branch != "" && named && session.ForkedFrom == "" {
		taken, err := l.repo.BranchExists(ctx, session.Branch)
		if err != nil {
			return err
		}
		if taken {
			return messages.Refuse("the branch %s exists; choose another --session-id", session.Branch)
		}
	}
	if own != nil {
		err = l.newWorktree(ctx, session, *own)
	} else if l.host.Profile.Commits {
		err = l.placeRun(ctx, l.viewOf(session))
	}
	if err != nil {
		return err
	}
	if session.Worktree != nil {
		l.setup = session.Worktree.Setup
	}
	if session.Parent != "" && l.host.Profile.Commits {
		l.start.Gate = l.gate
	} else {
		l.pinGate(l.gate)
	}
	if err := writePrompt(); err != nil || !l.host.Profile.Commits {
		return err
	}
	if own == nil {
		return l.branchOff(ctx, session)
	}
	if l.start.OwnTree != "" {
		return nil
	}
	notes := l.notes // what Begin says of a checkout that it has just filled is of no use
	err = l.begin(ctx, l.viewOf(session), git.Include, "")
	l.notes = notes
	return err
}

// firstMessages gathers all that a new session is told. It comes before the checkout is touched, as it may refuse.
func (l *launch) firstMessages(ctx context.Context, command *messages.Run, session *messages.SessionStarted) (system *messages.Message, said []messages.Event, err error) {
	seed, err := l.seed(ctx, command, session)
	if err != nil {
		return nil, nil, err
	}
	if system, session.Usable, err = l.systemPrompt(ctx, command); err != nil {
		return nil, nil, err
	}
	var steers []string
	directive, planned := messages.ParseSteer(session.Task)
	if l.start.Conversation && l.host.Profile.Commits && directive.Name == messages.DirectivePlan {
		said = mail.Events(messages.PlanningChanged{Planning: true, Once: planned != ""})
		session.Task, l.start.Waits = cmp.Or(planned, "Plan a change"), planned == ""
	}
	if l.start.Conversation && directive.Name == messages.DirectiveShell {
		steers, session.Task, l.start.Waits = []string{session.Task}, "!"+planned, true
	}
	if l.start.Waits && len(l.attachments) > 0 {
		l.warn("nothing is attached, as there is no message for the model yet")
	}
	if !l.start.Waits {
		task, err := l.say(messages.KindTask, session.Task, seed)
		if err != nil {
			return nil, nil, err
		}
		said = append(said, task)
	}
	if command.Plans && l.start.Conversation {
		said = append(said, messages.Event{Body: messages.PlanningChanged{Planning: true}})
	}
	for _, pin := range command.Pins {
		steers = append(steers, "/pin "+pin)
	}
	if command.Standing != "" {
		steers = append(steers, "/standing "+command.Standing)
	}
	directed, err := l.direct(messages.View{Mode: session.Mode}, steers...)
	return system, append(said, directed...), err
}

func checkRun(id string, command *messages.Run) error {
	if err := checkID(id); err != nil {
		return err
	}
	if command.Mode.Traits().Role == "" {
		return messages.Refuse("there is no mode %q", messages.Headline(string(command.Mode), 40))
	}
	if len(command.Tasks) > 0 {
		if err := checkList(command); err != nil {
			return err
		}
	}
	if command.Mode.Traits().Convenes != (command.Change != nil && len(command.Change.Files) > 0) {
		return messages.Refuse("a review needs a change to read; start it with `troupe review`")
	}
	if strings.TrimSpace(command.Task) == "" && command.From == "" && command.Fork == "" {
		return messages.Refuse(`the task is empty; say what to do, as in: troupe %s "why does the test fail?"`, command.Mode)
	}
	return commands.CheckSize("task", command.Task, command.Standing)
}
