package cluster_test

import (
	"context"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/messages"
)

var _ = Describe("run --tasks --cluster", func() {
	It("has workers do the tasks and mend their collisions, gates each commit here, and parks one that asks", func() {
		n := newNetwork()
		var started sync.WaitGroup
		started.Add(2)
		w := n.worker("w", func(ctx context.Context, r scripted.Request) scripted.Reply {
			title := messages.Headline(r.UserText(), 100)
			switch {
			case title == "paint":
				ask := scripted.Use("ask_user", map[string]any{"questions": []any{map[string]any{"question": "Which colour?"}}})
				return scripted.Turns(ask, scripted.Create("paint", "blue\n"), finish)(ctx, r)
			case r.Turn() == 0:
				started.Done()
				started.Wait()
			}
			return scripted.Turns(scripted.Run("echo "+title+" >> README.md"), finish, scripted.Run(`sed -i '/^[<=>]\{7\}/d' README.md`), finish)(ctx, r)
		}, "cluster.slots = 3")
		c := n.machine("laptop", judge, `harness.verify.command = ["grep", "-q", "hello", "README.md"]`)
		c.Write("tasks.md", "one\ntwo\npaint\n")
		ready(w)

		c.Troupe("run", "--session-id", "l", "--tasks", "tasks.md", "--jobs", "3", "--cluster", "--auto-approve").Exits(messages.ExitGate)
		Expect(strings.Fields(c.Git("show", "troupe/l:README.md"))).To(ConsistOf("hello", "one", "two"))
		Expect(c.Show("l").List.Find("t3").Status).To(Equal(messages.ListWaiting))
		Expect(c.Show("l-t3").Detail).To(ContainSubstring("waits for an answer"))
		c.OK("answer", "l", "blue")
		c.OK("resume", "l")
		Expect(c.Show("l").Status).To(Equal("passed"))
		Expect(c.Git("rev-list", "--count", "main..troupe/l")).To(Equal("3"))
		Expect(c.Model.Requests()).To(BeEmpty())
	})

	It("holds a task on a worker to its share of the budget", func() {
		c, w := spendthrifts(1)
		c.Write("tasks.md", "one\ntwo\nthree\nfour\n")
		c.Troupe("run", "--session-id", "l", "--tasks", "tasks.md", "--jobs", "1", "--cluster", "--auto-approve", "--max-usd", "1.95").Exits(messages.ExitBudget)
		Expect(c.Show("l").List.Tasks[0]).To(And(HaveField("Cause", messages.CauseBudget), HaveField("Usage.CostUSD", BeNumerically("<", 0.65))))
		Expect(len(w.Model.Requests())).To(BeNumerically("<=", 21))
	})
})
