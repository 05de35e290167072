package parallel_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

type scripts = map[string]scripted.Script

const notBad = `harness.verify = { command = ["sh", "-c", "! grep bad out.txt"], retries = 0 }`

var hangs = scripted.Turns(scripted.Reply{Hang: true})

func ids(ranking *messages.Ranking) (order []string) {
	for _, attempt := range ranking.Attempts {
		order = append(order, attempt.SessionID[len(attempt.SessionID)-2:])
	}
	return order
}

var _ = Describe("run --parallel", func() {
	It("joins the first-ranked child, with a green one above a red one whatever the judges say", func() {
		w := world.New()
		w.Serve(cast(scripts{"c1": writes("plain"), "c2": writes("bad"), "c3": writes("fine"), "judge": prefers("bad", "fine", "plain")}), notBad, `models.reviewer.model = "mock/wise"`)
		run := w.Run("--parallel", "3", "--session-id", "p").Exits(0)
		Expect(run.Stdout()).To(And(ContainSubstring("p-g1c2  finished · gate red"), MatchRegexp(`1\. p-g1c3 .*joined`), ContainSubstring("I like bad")))
		view := w.Show()
		Expect(view).To(And(HaveField("SessionID", "p"), HaveField("Status", "finished · children ranked"), HaveField("Gate", messages.GateGreen), HaveField("Children", HaveLen(4))))
		Expect(ids(view.Ranking)).To(Equal([]string{"c3", "c1", "c2"}))
		judge := asked(w, "judge")[0]
		Expect(judge.Model).To(Equal("wise"))
		Expect(judge.UserText()).To(And(ContainSubstring("gate: red"), Not(ContainSubstring("g1c"))))
		Expect(judge.Tools).NotTo(ContainElement("apply_edit"))

		var spent messages.Usage
		for _, id := range view.Children {
			Expect(*w.Show(id).ParentID).To(Equal("p"))
			spent = spent.Plus(w.Show(id).Usage)
		}
		Expect(view.Usage).To(Equal(spent))
		Expect(world.JSON[[]args](w, "sessions", "list", "--json")).To(HaveLen(1))
		Expect(world.JSON[[]args](w, "sessions", "list", "--json", "--children")).To(HaveLen(5))
		Expect(w.OK("sessions", "list", "--children")).To(MatchRegexp(`^ID .*\np .*\n(p-g1.*\n){4}$`))
		Expect(w.Git("show", "troupe/p-g1c1:out.txt")).To(Equal("plain"))
		w.OK("sessions", "merge")
		Expect([]string{w.Git("show", "HEAD:out.txt"), w.Git("status", "--porcelain")}).To(Equal([]string{"fine", ""}))
		Expect(strings.Count(w.OK("sessions", "prune"), "removed its worktree")).To(Equal(3))
	})

	It("takes roles and models, sums the judges' ranks, saves the verdict, and judges again on request", func() {
		w := world.New()
		verdicts := map[string]scripted.Script{"j1": prefers("a", "b", "c"), "j2": prefers("c", "b", "a"), "j3": prefers("b", "c", "a"), "new": prefers("a", "c", "b")}
		w.Serve(cast(scripts{"c1": writes("a"), "c2": writes("b"), "c3": writes("c"), "judge": func(ctx context.Context, r scripted.Request) scripted.Reply { return verdicts[r.Model](ctx, r) }}),
			`models.planner = { model = "mock/deep", temperature = 0.5 }`, `harness.parallel.judges = ["j1", "mock/j2", "j3"]`,
			`providers.mock.models.other = {}`, `providers.mock.models.bare = {}`)
		w.Run("--parallel", "planner, mock/other,bare", "--session-id", "p").Exits(0)
		Expect([]string{asked(w, "c1")[0].Model, asked(w, "c2")[0].Model, asked(w, "c3")[0].Model, w.Read("out.txt")}).To(Equal([]string{"deep", "other", "bare", "b\n"}))
		Expect(string(asked(w, "c1")[0].Body)).To(ContainSubstring(`"temperature":0.5`))

		calls := len(w.Model.Requests())
		Expect(w.OK("sessions", "compare")).To(MatchRegexp(`1\. p-g1c2`))
		Expect(w.Model.Requests()).To(HaveLen(calls))
		w.Write(w.Root+"/new.toml", `harness.parallel.judges = ["new"]`)
		w.OK("sessions", "compare", "p", "--rejudge", "--config", w.Root+"/new.toml")
		Expect(ids(w.Show("p").Ranking)).To(Equal([]string{"c1", "c3", "c2"}))
		Expect(w.OK("sessions", "compare", "p-g1c2", "p-g1c3", "--config", w.Root+"/new.toml")).To(MatchRegexp(`judges.*\n  1\. p-g1c3`))
	})

	It("ranks by gate and then cost, and says so, when no judge gives a usable order", func() {
		w := world.New()
		w.Serve(cast(scripts{"c1": scripted.Turns(scripted.Run("true"), scripted.Create("out.txt", "dear"), finish), "c2": writes("cheap"), "judge": prefers("cheap")}))
		Expect(w.Run("--parallel", "2").Exits(0).Stdout()).To(ContainSubstring("ranked mechanically"))
		Expect(w.Read("out.txt")).To(Equal("cheap\n"))
	})

	DescribeTable("ends by what its children left", func(child scripted.Script, reason messages.EndReason, code int, settings ...string) {
		w := world.New()
		w.Serve(cast(scripts{"c1": child, "c2": child}), settings...)
		w.Run("--parallel", "2").Exits(code)
		Expect(*w.Show().StopReason).To(Equal(reason))
		Expect(w.Git("status", "--porcelain")).To(BeEmpty())
	},
		Entry("no result", scripted.Turns(finish), messages.EndNoChildResult, 1),
		Entry("no pass", writes("bad"), messages.EndNoChildPassed, 4, notBad),
	)

	It("shares one budget among the children, and goes on with them when resumed with more", func() {
		w := world.New()
		costly := func(_ context.Context, r scripted.Request) scripted.Reply {
			reply := finish
			if r.Turn() < 8 {
				reply = scripted.Run(fmt.Sprintf("echo %d > out.txt", r.Turn()))
			}
			reply.InputTokens = 1_000_000
			return reply
		}
		w.Serve(cast(scripts{"c1": costly, "c2": costly}), "providers.mock.models.m.input_usd = 1", "compaction.summarise_at_chars = 1000000")
		w.Run("--parallel", "2", "--max-usd", "5").Exits(3)
		Expect(len(w.Model.Requests())).To(BeElementOf(5, 6))
		w.OK("resume", "--max-usd", "100")
		Expect(w.Read("out.txt")).To(Equal("7\n"))
		Expect(len(asked(w, "c1")) + len(asked(w, "c2"))).To(Equal(18))
	})

	It("has the joined work reviewed and auto-merged", func() {
		w := world.New()
		w.Serve(cast(scripts{"c1": writes("a"), "reviewer": scripted.Turns(approves)}), notBad, "git.auto_merge = true")
		w.Run("--parallel", "1", "--preset", "review").Exits(0)
		Expect(asked(w, "reviewer")).To(HaveExactElements(HaveField("UserText()", ContainSubstring("+a"))))
		Expect([]string{w.Show().Status, w.Git("show", "HEAD:out.txt")}).To(Equal([]string{"finished · children ranked", "a"}))
	})

	It("mends what a reviewer blocks in the joined work before any of it lands", func() {
		w := world.New()
		w.Serve(cast(scripts{
			"c1": writes("draft"), "reviewer": scripted.InOrder(blocks, approves), "parent": scripted.Turns(scripted.Edit("out.txt", "draft", "final"), finish),
		}), notBad, "git.auto_merge = true")
		w.Run("--parallel", "1", "--preset", "review").Exits(0)
		Expect(string(asked(w, "parent")[0].Body)).To(ContainSubstring("OBJECTION"))
		Expect(w.Git("log", "-p")).To(And(ContainSubstring("+final"), Not(ContainSubstring("draft"))))
	})

	It("does not auto-merge an attempt that never finished", func() {
		w := world.New()
		w.Serve(cast(scripts{"c1": scripted.Turns(scripted.Create("out.txt", "half\n"), scripted.Run("true"))}), "git.auto_merge = true", "harness.max_turns = 1")
		w.Run("--parallel", "1").Exits(0)
		Expect(w.Show().Unmerged).To(BeTrue())
	})

	DescribeTable("refuses before anything is cloned", func(spec, said string) {
		w := world.New()
		w.Script()
		w.Run("--parallel", spec).Refuses(said)
		Expect(w.Home + "/.local/share/troupe/worktrees").NotTo(BeADirectory())
	}, Entry("too many", "9", "max_children"), Entry("none", "0", "1 to 8"), Entry("a gap in the list", "a,,b", "list of roles"), Entry("an unknown provider", "nowhere/m,m", "nowhere"),
		Entry("a model that the provider does not list", "reviwer,scripted", `"reviwer" is not a role, or a model that mock lists`))

	It("surfaces its children's approvals and questions, lets each be steered and stopped, and stops them all with it", func() {
		w := world.New()
		w.Serve(cast(scripts{
			"c1": scripted.Turns(scripted.Run("echo ran | tee"), scripted.Use("ask_user", args{"questions": []args{{"question": "Which?"}}}), scripted.Reply{Hang: true}),
			"c2": hangs, "c3": hangs,
		}))
		w.Detach("--parallel", "3", "--session-id", "p")
		Expect(w.Await("p", world.Blocked).Approval.Prompt).To(ContainSubstring("echo ran"))
		w.OK("answer", "p", "yes")
		parked := w.Await("p", func(v messages.View) bool { return v.Parked() != nil })
		Expect(parked.Parked().ID).To(Equal("p-g1c1/q1"))
		w.OK("answer", "p", "this one")
		Eventually(func() []scripted.Request { return asked(w, "c1") }).Should(HaveLen(3))
		Expect(asked(w, "c1")[2].Results()).To(HaveExactElements(ContainSubstring("ran"), ContainSubstring("this one")))
		w.Await("p", func(v messages.View) bool { return !v.OperatorBlocked && len(v.Children) == 3 })
		Expect(w.OK("daemon", "status")).To(MatchRegexp(`(?s)session/p\n.*─ group\n.*─ session/p-g1c2`))
		Expect(world.JSON[[]args](w, "ps", "--json")).To(HaveLen(1))

		w.OK("steer", "p-g1c2", "--now", "ONLY-YOU")
		w.OK("stop", "p-g1c3")
		w.OK("steer", "p", "--now", "ALL-OF-YOU")
		said := func(name string) func() string {
			return func() string {
				return append(asked(w, name), scripted.Request{})[max(0, len(asked(w, name))-1)].UserText()
			}
		}
		Eventually(said("c2")).Should(MatchRegexp(`(?s)ONLY-YOU.*ALL-OF-YOU`))
		Eventually(said("c1")).Should(And(ContainSubstring("ALL-OF-YOU"), Not(ContainSubstring("ONLY-YOU"))))
		w.OK("stop", "p")
		Expect(w.OK("ps", "--json", "--children")).To(MatchJSON("[]"))
		Expect(w.Show("p").ChildRows).To(HaveEach(HaveField("Status", "stopped")))
	})

	It("survives the daemon's death at any moment, with no child started twice and no spend lost", func() {
		w := world.New()
		work := func(name string) scripted.Script {
			return func(_ context.Context, r scripted.Request) scripted.Reply {
				time.Sleep(20 * time.Millisecond)
				if r.Turn() < 8 {
					return scripted.Use("apply_edit", args{"path": "out.txt", "edits": []args{{"kind": "overwrite", "new_string": fmt.Sprintf("%d\n%s\n", r.Turn(), name)}}})
				}
				return finish
			}
		}
		w.Serve(cast(scripts{"c1": work("one"), "c2": work("two"), "c3": work("three"), "judge": prefers("two", "one", "three")}), notBad)
		run, random := w.Start("run", "--auto-approve", "--parallel", "3", "--session-id", "p", "task").Sees("parallel"), rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))
		for range 5 {
			time.Sleep(time.Duration(random.IntN(250)) * time.Millisecond)
			if pid := w.Daemon().PID; pid != nil {
				_ = syscall.Kill(*pid, syscall.SIGKILL)
			}
		}
		run.Exits(0)
		view, spent := w.Show("p"), messages.Usage{}
		Expect(view.Children).To(HaveLen(4))
		for _, id := range view.Children {
			Expect(w.Show(id).Executions).To(Equal(1))
			spent = spent.Plus(w.Show(id).Usage)
		}
		Expect(view.Usage).To(Equal(spent))
		Expect(w.Read("out.txt")).To(HaveSuffix("two\n"))
		w.OK("daemon", "stop")
		Eventually(w.Processes).Should(BeEmpty())
	})
})

var _ = Describe("a live run", func() {
	It("fans out with the parallel tool, from its own work so far; children do not fan out again", func() {
		w := world.New()
		child := scripted.Turns(scripted.Run("cp first.txt out.txt"), finish)
		w.Serve(cast(scripts{
			"parent": scripted.Turns(scripted.Create("first.txt", "first\n"), scripted.Use("parallel", args{"task": "x", "spec": "99"}), scripted.Use("parallel", args{"task": "SUBTASK"}), finish),
			"c1":     child, "c2": child,
		}), "harness.parallel.tool = true")
		w.Run().Exits(0)
		Expect(asked(w, "c1")[0]).To(And(HaveField("Tools", Not(ContainElement("parallel"))), HaveField("UserText()", "SUBTASK")))
		Expect(lastRequest(w).Results()[1:]).To(HaveExactElements(ContainSubstring("max_children"), ContainSubstring("is now in the workspace")))
		Expect(w.Git("show", w.Show().Branch+":out.txt")).To(Equal("first"))
	})

	It("fans out on /parallel, in a worktree too", func() {
		w, release := world.New(), make(chan struct{})
		w.Serve(cast(scripts{"c1": writes("x"), "parent": func(_ context.Context, r scripted.Request) scripted.Reply {
			if r.Turn() > 0 {
				return finish
			}
			<-release
			return scripted.Create("first.txt", "first\n")
		}}))
		id := w.Detach("--worktree")
		Eventually(w.Model.Requests).Should(HaveLen(1))
		w.Troupe("steer", id, "/parallel 99 -- too many").Refuses("max_children")
		w.OK("steer", id, "/parallel 1 -- SUBTASK")
		close(release)
		Expect(w.Await(id, world.Ended).Status).To(Equal("finished"))
		Expect(lastRequest(w).UserText()).To(ContainSubstring("is now in the workspace"))
		Expect(w.Git("diff", "--name-only", "main", "troupe/"+id)).To(Equal("first.txt\nout.txt"))
	})
})
