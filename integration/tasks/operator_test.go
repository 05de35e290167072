package tasks_test

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

// asks wants to know a colour, and makes a file once it has heard blue.
func asks(_ context.Context, r scripted.Request) scripted.Reply {
	switch {
	case r.Turn() == 0:
		return scripted.Use("ask_user", map[string]any{"questions": []any{map[string]any{"question": "Which colour?"}}})
	case r.Turn() == 1 && strings.Contains(r.UserText()+r.LastResult(), "A: blue"):
		return scripted.Create("blue", "blue\n")
	}
	return finish
}

// spends uses 1,000 tokens a turn, and finishes after so many.
func spends(file string, turns int) scripted.Script {
	return func(_ context.Context, r scripted.Request) scripted.Reply {
		reply := finish
		if r.Turn() < turns-1 {
			reply = scripted.Create(fmt.Sprint(file, r.Turn()), "x\n")
		}
		reply.InputTokens, reply.OutputTokens = 900, 100
		return reply
	}
}

var _ = Describe("a list and its operator", func() {
	It("gives the slot of a child that asks to the next task, and goes on with it once it is answered", func() {
		proceed := make(chan struct{})
		l := gated(scripts{"paint": asks, "c": held(proceed, makes("c"))})
		run := l.run(1, "paint\nb\nc\n")
		l.awaitTask("t2", messages.ListLanded)
		Expect(l.task("t1")).To(And(HaveField("Status", messages.ListWaiting), HaveField("Reason", "Which colour?")))
		l.OK("answer", "l", "blue")
		l.awaitTask("t1", messages.ListLanded)
		close(proceed)
		run.Exits(0)
		Expect(l.subjects()).To(Equal([]string{"b", "paint", "c"}))
	})

	It("ends with a question open, and takes it up after an answer and a resume", func() {
		l := gated(scripts{"paint": asks})
		l.run(1, "- [ ] paint\n  - [ ] varnish\n- [ ] b\n").Exits(messages.ExitGate)
		l.Troupe("resume", "l").Exits(messages.ExitGate)
		Expect(l.Show("l").List.Tasks).To(HaveExactElements(HaveField("Status", messages.ListWaiting), HaveField("Status", messages.ListPending), hasLanded()))
		Expect(l.asked("paint")).To(HaveLen(1))

		l.OK("answer", "l", "blue")
		Expect(l.Show("l").Questions).To(ConsistOf(HaveField("Answered", true)))
		l.OK("resume", "l")
		Expect(l.subjects()).To(Equal([]string{"b", "paint", "varnish"}))
	})

	It("keeps an approval open past its end, and then runs that very command", func() {
		l := gated(scripts{"risky": scripted.Turns(scripted.Run("echo once >> ran"), finish)})
		l.World = l.With("TROUPE_DETACHED_AWAY=wait")
		l.start(1, "risky\nb\n").Exits(messages.ExitGate)
		Expect(l.task("t1")).To(And(HaveField("Status", messages.ListWaiting), HaveField("Reason", ContainSubstring("echo once"))))
		l.OK("answer", "l", "yes")
		l.OK("resume", "l")
		Expect(l.Git("show", "troupe/l:ran")).To(Equal("once"))
		Expect(l.asked("risky")).To(HaveLen(2))
	})

	It("waits for an answer at a terminal", func() {
		l := gated(scripts{"paint": asks})
		l.Write("tasks.md", "paint\n")
		run := l.StartOnTerminal("run", "--session-id", "l", "--tasks", "tasks.md", "--auto-approve").Sees("Which colour")
		l.awaitTask("t1", messages.ListWaiting)
		l.OK("answer", "l", "blue")
		run.Exits(0)
	})

	It("takes more tasks, drops one, and passes words on while it is live", func() {
		proceed := make(chan struct{})
		l := gated(scripts{"a": held(proceed, makes("a")), "endless": scripted.Turns(scripted.Reply{Hang: true})})
		run := l.run(2, "a\nendless\nunwanted\n")
		Eventually(func() []scripted.Request { return l.asked("endless") }).ShouldNot(BeEmpty())
		for _, steer := range []string{"/retire t3", "use tabs", "/task late", "/retire t2"} {
			l.OK("steer", "l", steer)
		}
		l.Troupe("steer", "l", "/btw why?").Refuses("task list")
		l.awaitTask("t4", messages.ListLanded)
		close(proceed)
		run.Exits(0)
		Expect(l.subjects()).To(Equal([]string{"late", "a"}))
		Expect(l.asked("unwanted")).To(BeEmpty())
		Expect(l.asked("late")[0].UserText()).To(ContainSubstring("use tabs"))
		Expect(l.task("t2")).To(isSetAside(messages.CauseRetired, "retired"))
	})

	It("starts with a thousand long tasks, and stops after those at work when asked to", func() {
		proceed := make(chan struct{})
		l, text := gated(scripts{"a0": held(proceed, makes("a0"))}), ""
		for i := range messages.MaxListTasks {
			text += fmt.Sprintf("- [ ] a%d\n  %s\n", i, strings.Repeat("detail ", 140))
		}
		run := l.run(1, text)
		l.awaitTask("t1", messages.ListWorking)
		l.Troupe("steer", "l", "/task one more").Refuses("1000 tasks at most")
		l.OK("stop", "l", "--after-turn")
		close(proceed)
		run.Exits(messages.ExitStopped)
		Expect(l.subjects()).To(Equal([]string{"a0"}))
		Expect(l.Show("l").Children).To(HaveLen(1))
	})

	It("is stopped, and resumed with the same children", func() {
		proceed := make(chan struct{})
		l := gated(scripts{"b": func(ctx context.Context, r scripted.Request) scripted.Reply {
			if r.Turn() == 0 {
				return makes("b")(ctx, r)
			}
			return held(proceed, makes("b"))(ctx, r)
		}})
		run := l.run(1, "a\nb\nc\n")
		Eventually(func() []scripted.Request { return l.asked("b") }).Should(HaveLen(2))
		l.OK("stop", "l")
		run.Exits(messages.ExitStopped)
		Expect(l.Await("l-t2", world.Ended).Status).To(Equal("stopped"))
		close(proceed)
		l.OK("resume", "l")
		Expect(l.subjects()).To(Equal([]string{"a", "b", "c"}))
		Expect(l.asked("a")).To(HaveLen(2))
		Expect(l.asked("b")).To(HaveLen(3))
	})

	It("lets no task spend the others' budget", func() {
		l := gated(scripts{"greedy": spends("g", 5), "a": spends("a", 2), "b": spends("b", 2), "c": spends("c", 2)})
		l.run(1, "greedy\na\nb\nc\n", "--max-tokens-fallback", "12000").Exits(messages.ExitGate)
		Expect(l.task("t1")).To(And(isSetAside(messages.CauseBudget, "share"), HaveField("Usage.UnpricedTokens", BeEquivalentTo(3000))))
		Expect(l.Show("l").Usage.UnpricedTokens).To(BeEquivalentTo(9000))
		l.OK("resume", "l")
		Expect(l.subjects()).To(Equal([]string{"a", "b", "c", "greedy"}))
	})

	It("ends when the shared budget is spent, and a resume has it afresh", func() {
		l := gated(scripts{"a": spends("a", 2), "b": spends("b", 2), "c": spends("c", 2)}, "budget.task_share = 1")
		l.run(1, "a\nb\nc\n", "--max-tokens-fallback", "3000").Exits(messages.ExitBudget)
		Expect(l.subjects()).To(Equal([]string{"a"}))
		Expect(l.Model.Requests()).To(HaveLen(3))
		l.OK("resume", "l")
		Expect(l.subjects()).To(Equal([]string{"a", "b", "c"}))
	})

	It("does not go through the whole list with a provider that refuses it", func() {
		l := &list{World: world.New()}
		l.Script(scripted.Reply{Status: 401, Text: "bad key"})
		l.run(1, "a\nb\nc\nd\ne\n").Exits(messages.ExitUnfinished)
		Expect(l.Show("l")).To(And(HaveField("Children", HaveLen(3)), HaveField("StopReason", HaveValue(Equal(messages.EndProviderError)))))
	})
})
