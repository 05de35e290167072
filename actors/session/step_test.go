package session

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/actors/session/commands"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/config"
)

// bench drives the step as the actor does, with effects that end when and how the test draws.
type bench struct {
	t       *rapid.T
	state   state
	policy  policy
	busy    busy
	flying  []effect
	journal [][]byte
	serial  int
	tree    string
	ran     map[string]bool
	// unseen are the acknowledged steers that no request has carried yet.
	unseen []string
}

func (b *bench) record(events ...messages.Event) {
	for _, event := range events {
		if b.policy.tools.HandsBack {
			event.Body = b.state.softened(event.Body)
		}
		event = mail.Stamp(event, &b.state.View)
		line, err := json.Marshal(event)
		if err != nil {
			b.t.Fatal(err)
		}
		b.journal = append(b.journal, line)
		b.state.apply(event)
		if paused, ok := event.Body.(messages.Paused); ok && paused.HandedBack && len(b.unseen) > 0 && b.state.View.CutBy == "" {
			b.t.Fatalf("the turn is handed back with %v unseen", b.unseen)
		}
		unheard := len(b.unseen) > 0 && (b.state.Stop == nil || b.state.Stop.Reason != messages.EndLeft) // who leaves may leave a message for later
		if end, ok := event.Body.(messages.Ended); ok && end.Headline == "passed" && (b.state.View.LastVerify.Tree != b.tree || unheard) {
			b.t.Fatalf("passed on tree %s with the workspace at %s and %v unseen", b.state.View.LastVerify.Tree, b.tree, b.unseen)
		}
	}
}

func (b *bench) next() string {
	b.serial++
	return fmt.Sprint("n", b.serial, ".")
}

func (b *bench) start() {
	gate := &messages.Gate{Command: []string{"test"}}
	b.busy, b.flying = busy{}, nil
	b.record(messages.Event{Body: messages.ExecutionStarted{Gate: gate, Tree: b.tree, Conversation: b.policy.tools.HandsBack}}, mail.Say(messages.KindNotice, "go on"))
}

func (b *bench) advance() {
	for range 500 {
		next := step{state: &b.state, policy: b.policy, busy: b.busy}.next()
		if b.record(next.events...); next.effect == nil && len(next.events) == 0 {
			view := &b.state.View
			if view.Live && len(b.flying) == 0 && !view.OperatorBlocked && !view.Paused {
				b.t.Fatalf("the session waits for nothing: %+v", b.state.execution)
			}
			return
		}
		if next.effect != nil {
			b.launch(next.effect)
		}
	}
	b.t.Fatal("the step does not come to rest")
}

func (b *bench) launch(work effect) {
	b.flying = append(b.flying, work)
	b.busy.begin(work)
	switch work := work.(type) {
	case runGate:
		if b.policy.tools.HandsBack && work.why != forCall && work.tree == b.state.StartTree {
			b.t.Fatal("a conversation's gate runs though nothing has changed")
		}
	case callModel:
		if b.state.View.HandedBack {
			b.t.Fatal("the model is called on the operator's turn")
		}
		if outage := b.state.View.Outage; outage != nil && !b.busy.rung.Equal(outage.RetryAt) {
			b.t.Fatalf("the model is called before %s", outage.RetryAt)
		}
		b.checkRequest(messagesOf(b.state.Talk.History))
	case aside:
		b.checkPairs(work.request.Messages)
	case together:
		for _, one := range work {
			if one.admitted.Writes {
				b.t.Fatal("a call that writes runs beside another")
			}
			b.runTool(one)
		}
	case runTool:
		b.runTool(work)
	}
}

func (b *bench) runTool(work runTool) {
	if b.ran[work.call.CallID] || b.busy.commit {
		b.t.Fatalf("call %s runs twice, or beside a commit", work.call.CallID)
	}
	if b.ran[work.call.CallID] = true; work.admitted.Writes {
		b.tree = b.next()
	}
}

func (b *bench) checkRequest(sent []*messages.Message) {
	b.checkPairs(sent)
	b.unseen = slices.DeleteFunc(b.unseen, func(steer string) bool {
		return slices.ContainsFunc(sent, func(m *messages.Message) bool { return strings.Contains(m.Text(messages.BlockText), steer) })
	})
	if len(b.unseen) > 0 {
		b.t.Fatalf("a request lacks the steers %v", b.unseen)
	}
}

// checkPairs fails unless every call has its result before anything else is said.
func (b *bench) checkPairs(sent []*messages.Message) {
	var open []call
	for _, message := range append(sent, messages.NewText(messages.RoleUser, "end")) {
		switch {
		case message.Role == messages.RoleTool:
			at := slices.IndexFunc(open, func(c call) bool { return c.CallID == message.Blocks[0].CallID })
			if at < 0 {
				b.t.Fatalf("the result of %s has no call", message.Blocks[0].CallID)
			}
			open = slices.Delete(open, at, at+1)
		case len(open) > 0:
			b.t.Fatalf("call %s has no result", open[0].CallID)
		default:
			open = callsOf(message)
		}
	}
}

var sampleCalls = [][2]string{
	{"run_command", `{"command":"x"}`}, {"apply_edit", `{"path":"a","edits":[]}`}, {"read_file", `{"path":"a"}`}, {"no_such_tool", `{}`},
	{"search", `{"pattern":"a"}`}, {"explore", `{"question":"q"}`}, {"explore", `{"question":""}`},
	{"run_verify_command", `{}`}, {"finish_session", `{"summary":"s"}`}, {"add_task", `{"title":"t"}`}, {"update_task", `{"id":"t1","status":"done"}`},
	{"ask_user", `{"questions":[{"question":"q"}]}`}, {"ask_user", `{"questions":[{"question":"q"}],"wait":false}`},
}

func (b *bench) outcome(work effect) []messages.Event {
	filler := strings.Repeat("x", rapid.SampledFrom([]int{0, 10, 3000}).Draw(b.t, "size"))
	switch work.(type) {
	case callModel, summarise:
		if rapid.IntRange(0, 4).Draw(b.t, "away") == 4 {
			return mail.Events(messages.ModelRetried{Attempt: 1, RetryAt: time.Unix(int64(len(b.journal)), 0).UTC()})
		}
	}
	switch work := work.(type) {
	case callModel:
		if b.state.Interrupted || b.state.stopping() {
			return nil
		}
		if rapid.IntRange(0, 15).Draw(b.t, "refused") == 15 {
			return mail.Events(messages.Overflowed{})
		}
		reply := messages.NewText(messages.RoleAssistant, filler)
		for _, c := range rapid.SliceOfN(rapid.SampledFrom(sampleCalls), 0, 3).Draw(b.t, "calls") {
			reply.Blocks = append(reply.Blocks, messages.Block{Kind: messages.BlockCall, CallID: b.next(), Name: c[0], Arguments: c[1]})
		}
		return []messages.Event{{Body: messages.ModelReplied{}, Message: reply}}
	case together:
		var events []messages.Event
		for _, one := range work {
			events = append(events, b.outcome(one)...)
		}
		return events
	case runGroup:
		return work.explored(mail.Outcome{Explorers: make([]messages.View, len(work.questions))}, nil)
	case runTool:
		return resultEvents(work.call, tools.Result{Text: filler})
	case runGate:
		word := rapid.SampledFrom([]messages.GateWord{messages.GateGreen, messages.GateRed, messages.GateUnverified}).Draw(b.t, "gate")
		return mail.Events(messages.GateFinished{Tree: work.tree, Word: word})
	case summarise:
		return []messages.Event{{Body: messages.Compacted{Keep: work.keep}, Message: messages.NewText(messages.RoleUser, "summary")}}
	case aside:
		return mail.Events(messages.AsideAnswered{})
	case handOver:
		return mail.Events(messages.HandedOver{})
	case compareTests:
		return mail.Events(messages.TestsCompared{Tree: work.view.Tree})
	case putAway:
		return append(b.outcome(commit{}), messages.Event{Body: messages.WorkSaved{}})
	case commit:
		if b.tree != b.state.View.Tree {
			return mail.Events(messages.Committed{SHA: b.next(), Tree: b.tree, Turn: b.state.View.Turn})
		}
		return mail.Events(messages.TreeRead{Tree: b.tree})
	}
	return nil
}

func (b *bench) settle() {
	if len(b.flying) == 0 {
		return
	}
	at := rapid.IntRange(0, len(b.flying)-1).Draw(b.t, "effect")
	work := b.flying[at]
	b.flying = slices.Delete(b.flying, at, at+1)
	events := b.outcome(work)
	b.busy.end(work)
	b.record(events...)
}

// crash replays the journal, which must give the very state that was lost.
func (b *bench) crash() {
	var replayed state
	for _, line := range b.journal {
		var event messages.Event
		if err := json.Unmarshal(line, &event); err != nil {
			b.t.Fatal(err)
		}
		replayed.apply(event)
	}
	live, _ := json.Marshal(b.state)
	again, _ := json.Marshal(replayed)
	if string(live) != string(again) || !reflect.DeepEqual(b.state.Talk, replayed.Talk) {
		b.t.Fatalf("the live state and the fold of the journal differ:\n%s\n%s", live, again)
	}
	b.state, b.busy, b.flying = replayed, busy{}, nil
}

func (b *bench) obey(command *messages.Command) []messages.Event {
	events, _ := commands.Events(&b.state.View, b.state.History, command, strings.Clone)
	return events
}

func (b *bench) operate() {
	text := b.next()
	var events []messages.Event
	switch rapid.SampledFrom([]string{"steer", "answer", "answer", "pause", "stop", "directive", "interrupt"}).Draw(b.t, "command") {
	case "steer":
		if events = b.obey(&messages.Command{Steer: &messages.Steer{Text: text, Now: rapid.Bool().Draw(b.t, "now")}}); len(events) > 0 {
			b.unseen = append(b.unseen, text)
		}
	case "directive":
		events = b.obey(&messages.Command{Steer: &messages.Steer{Text: rapid.SampledFrom([]string{"/task ", "/pin ", "/compact ", "/btw "}).Draw(b.t, "directive") + text}})
	case "answer":
		events = b.obey(&messages.Command{Answer: &messages.Answer{Texts: []string{rapid.SampledFrom([]string{"yes", "no", "session"}).Draw(b.t, "answer")}}})
	case "pause":
		events = b.obey(&messages.Command{Pause: &messages.Pause{Lift: b.state.View.Paused}})
	case "interrupt":
		events = b.obey(&messages.Command{Pause: &messages.Pause{HandBack: true}})
	case "stop":
		reason := rapid.SampledFrom([]messages.EndReason{messages.EndSteerAbort, messages.EndLeft}).Draw(b.t, "reason")
		events = b.obey(&messages.Command{Stop: &messages.Stop{Reason: reason, AfterTurn: rapid.Bool().Draw(b.t, "after the turn")}})
	}
	b.record(events...)
}

// Whatever the model, its provider, the operator and crashes do, and in whatever order: requests are
// valid, no tool runs twice, no steer is lost, a pass is for the final tree, and the step never hangs.
func TestTheStepKeepsItsPromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := &bench{t: t, tree: "base", ran: map[string]bool{}}
		b.policy = policy{
			tools: tools.Policy{Gate: true, Profile: host.Profile{
				Traits: messages.ModeRun.Traits(), CommitsTurns: true, Explores: true, MaxTurns: 30, HandsBack: rapid.Bool().Draw(t, "conversation"),
				Commands: rapid.SampledFrom([]host.Commands{host.Allow, host.Ask}).Draw(t, "commands"),
			}},
			budget: config.Budget{MaxUSD: -1, MaxTokensFallback: -1}, confined: rapid.Bool().Draw(t, "confined"),
			room: roomFor(config.Compaction{SummariseAtChars: 8000}, 0, 0),
			harness: config.Harness{WentQuietMaxNudges: 2, SettledStopAfter: 4, Verify: config.Verify{
				When: rapid.SampledFrom([]string{"finish", "turn"}).Draw(t, "when"), AtStart: rapid.Bool().Draw(t, "at start"), Retries: 1,
			}},
		}
		b.record(messages.Event{Body: messages.SessionStarted{Mode: messages.ModeRun}}, mail.Say(messages.KindTask, "task"))
		for range 200 {
			switch draw := rapid.IntRange(0, 19).Draw(t, "what"); {
			case !b.state.View.Live:
				b.start()
			case draw == 19:
				b.crash()
			case draw > 15 || len(b.flying) == 0:
				b.operate()
			default:
				b.settle()
			}
			b.advance()
		}
		b.crash()
	})
}
