package session

import (
	"cmp"
	"slices"
	"time"

	"github.com/troupe-agent/troupe/actors/session/commands"
	"github.com/troupe-agent/troupe/messages"
)

// state is the fold of a session's events, and all that its step may look at.
// The exported fields make up a checkpoint.
type state struct {
	View messages.View
	execution
	// Standing is the operator's answer to every later approval of troupe's own tools, once given.
	// Standings has the same for each outside party, and Party is the one last asked about.
	Standing  *bool
	Standings map[string]bool
	Party     string
	Approvals int
	// AskedHost says that the last approval was of a host, whose answer is no ruling on a call.
	AskedHost bool
	// Queued is the call that hitl has queued, until it starts or is refused. It outlasts the execution, with its Ruling.
	Queued string
	// Parked is set from a pause with an approval open until that has been acted on. The calls and the Ruling outlast the execution too.
	Parked  bool
	History commands.History
	// Marks are the operator's messages that /undo can go back to, the last on top.
	Marks []mark

	// Asides are the /btw questions that have no answer yet.
	Asides []string
	// BaseTree is the tree as the session found it.
	BaseTree string
	Talk     conversation
	Context  contextState
	Groups   groupState
	Outside  outsideState

	Redaction redactionState
	// SetUp is set once the worktree's setup command has succeeded.
	SetUp bool
	// Refused is set from an end on the provider's error until its next reply.
	Refused bool
	// PassedTree is the last that a finish or a conversation's reply left with every check of a pass met.
	PassedTree string
	// OwnRunning is the operator's own command that has started, and has no result yet.
	OwnRunning string

	// calls are those of the last reply that have no result yet.
	calls []call
}

// execution is the part of the state that a resume starts afresh.
type execution struct {
	FirstTurn int
	StartTree string
	Spent     messages.Usage
	// FirstLauncher is the one that it started under, which settles its tools.
	FirstLauncher messages.Launcher
	// Awaiting is set from a turn's start until its reply.
	Awaiting bool
	// Interrupted is set from a `steer --now` until the turn that delivers it.
	Interrupted bool
	// Ruling is the answer to the approval of what is about to run.
	Ruling *bool
	// Closing is the text of a reply that called no tool.
	Closing string
	Stop    *messages.Stopping
	// Saved is set once the last commit is journaled: the chain may be gone by the next replay.
	Saved bool
	// UserSpoke is set from a steer, a reply or a resume until the run's own tree has been given the user's edits.
	UserSpoke bool
	// UserEditsUntaken is set in a new conversation until the same. Its first model call need not wait for that, and its first tool must.
	UserEditsUntaken bool
	// WantedModel is what a /model named, until it takes over.
	WantedModel string
	// HostLapsed is set from an approval of a host that nobody answered until the operator is next heard from.
	HostLapsed bool
	// UndoneAt is when the message that this execution has undone was sent.
	UndoneAt time.Time
	// OwnCommands are the operator's own that wait their place.
	OwnCommands []ownCommand

	Tree     treeState
	Gate     gateState
	Guards   guardState
	Metric   metricState
	Finishes finishState
	Hooks    hookState
	Exchange exchangeState
}

type call struct {
	messages.Block
	started bool
	// inherited marks a call that an earlier life of the actor started.
	inherited bool
	// stale marks a call left from an execution, or a conversation's turn, that had no chance to answer it.
	stale bool
}

type mark struct {
	Seq int64
	// Turn is the first to see the message, and Tip the last commit before that turn.
	Turn int
	Tip  string
	At   time.Time
	// Words are those of messages.MessageQueued.
	Words string `json:",omitempty"`
}

func (s *state) apply(event messages.Event) {
	if start, is := event.Body.(messages.ExecutionStarted); is && s.View.StartsClean(start) {
		s.Marks = nil
	}
	s.View.Apply(event)
	s.History.Apply(event)
	s.Talk.apply(event)
	s.Context.apply(event, &s.Talk)
	s.applyTurn(event)
	s.applyOperator(event)
	s.applyOwnCommand(event) // before applyExchange forgets whether there was a turn
	s.applyExchange(event)
	s.applyApproval(event)
	s.applyHosts(event)
	s.Outside.apply(event)
	s.applyMetric(event) // before applyTree forgets whose changes were read
	s.applyTree(event)
	s.applyUserEdits(event)
	s.Spent = s.Spent.Plus(event.Usage())
	s.Gate.apply(event)
	s.Hooks.apply(event)
	s.Redaction.apply(event)
	s.Groups.apply(event)
	s.Finishes.apply(event, s.View.Tree)
	s.Guards.apply(event, s)
	if _, finished := event.Body.(messages.ToolFinished); finished {
		s.closeCall(event)
	}
}

func (s *state) applyTurn(event messages.Event) {
	switch body := event.Body.(type) {
	case messages.ExecutionStarted:
		ruling := s.Ruling
		if s.execution = (execution{FirstTurn: s.View.Turn, StartTree: body.Tree, FirstLauncher: body.Launcher}); s.keepsCalls() {
			s.Ruling = ruling
		}
		s.BaseTree, s.SetUp = cmp.Or(s.BaseTree, body.Tree), s.SetUp && !body.Remade
		for i := range s.calls {
			s.calls[i].stale = !s.keepsCalls()
		}
	case messages.TurnStarted:
		s.Awaiting, s.Interrupted, s.Closing, s.Ruling = true, false, "", nil
	case messages.ModelReplied:
		s.Awaiting, s.Refused, s.calls = false, false, callsOf(event.Message)
		if len(s.calls) == 0 && !body.CutOff {
			s.Closing = event.Message.Text(messages.BlockText)
		}
	case messages.ToolStarted:
		for i := range s.calls {
			s.calls[i].started = s.calls[i].started || s.calls[i].CallID == body.CallID
		}
	case messages.Stopping:
		s.Stop = &body
	case messages.Ended:
		s.Refused = body.Reason == messages.EndProviderError
	case messages.SetUp:
		s.SetUp = true
	case messages.WorkSaved:
		s.Saved = true
	}
}

func callsOf(reply *messages.Message) (calls []call) {
	if reply != nil {
		for _, block := range reply.Blocks {
			if block.Kind == messages.BlockCall {
				calls = append(calls, call{Block: block.Unwrapped()})
			}
		}
	}
	return calls
}

func (s *state) closeCall(event messages.Event) {
	id := event.Body.(messages.ToolFinished).CallID
	s.calls = slices.DeleteFunc(s.calls, func(c call) bool { return c.CallID == id })
	s.Ruling = nil
}

func (s *state) applyOperator(event messages.Event) {
	switch body := event.Body.(type) {
	case messages.MessageQueued:
		s.Interrupted = s.Interrupted || body.Now
		if body.Kind == messages.KindTask || body.Kind == messages.KindSteer {
			s.Marks = append(s.Marks, mark{Seq: event.Seq, Turn: s.View.Turn + 1, Tip: s.View.TipSHA, At: event.TS, Words: body.Words})
		}
	case messages.Directed:
		if body.Name == messages.DirectiveAside {
			s.Asides = append(s.Asides, body.Text)
		}
		if body.Name == messages.DirectiveModel {
			s.WantedModel = body.Text
		}
	case messages.Rerouted:
		// What the last model found too long says nothing of this one's window.
		s.WantedModel, s.Context = "", contextState{Asked: s.Context.Asked, Focus: s.Context.Focus}
	case messages.AsideAnswered:
		s.Asides = s.Asides[min(1, len(s.Asides)):]
	case messages.Compacted:
		// What came before a summary cannot be told apart any more.
		s.Marks = slices.DeleteFunc(s.Marks, func(m mark) bool { return !body.Skipped && !s.Talk.afterSummary(m.Seq) })
	case messages.Undone:
		if at := slices.IndexFunc(s.Marks, func(m mark) bool { return m.Seq == body.Before }); at >= 0 {
			s.UndoneAt = s.Marks[at].At
		}
		s.Marks = slices.DeleteFunc(s.Marks, func(m mark) bool { return m.Seq >= body.Before })
	case messages.Merged:
		if s.View.Conversation {
			s.Marks = nil
		}
	}
}
