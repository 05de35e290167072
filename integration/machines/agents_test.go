package machines_test

import (
	"path/filepath"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

// costly is a turn that costs a dollar on a priced model.
func costly(reply scripted.Reply) scripted.Reply {
	reply.InputTokens = 1_000_000
	return reply
}

var look = scripted.Use("list_dir", nil)

var _ = Describe("an agent state", func() {
	var w *world.World
	BeforeEach(func() { w = world.New() })

	It("is a child session that can only read, under the state's settings, and whose result must fit", func() {
		w.Script(finish(object{"mood": "odd"}), glad)
		commit(w, agent(`model = "other"`, "temperature = 0.25"))
		w.OK("machine", "run", file)
		Expect(variable(w, "out")).To(Equal(`{"mood":"glad"}`))
		requests := w.Model.Requests()
		Expect(requests[0]).To(And(HaveField("Model", "other"), HaveField("Body", ContainSubstring(`"temperature":0.25`))))
		Expect(requests[0].Tools).To(And(ContainElements("read_file", "finish_session"), Not(ContainElement(BeElementOf("apply_edit", "run_command", "fetch")))))
		Expect(requests[1].LastResult()).To(ContainSubstring("odd"))
		Expect(w.Show(status(w).Sessions[0].SessionID)).To(And(HaveField("ParentID", HaveValue(Equal("m"))), HaveField("Machine.State", "first")))
		Expect(w.OK("attach", "m")).To(HavePrefix("machine m  ok"))
	})

	DescribeTable("leaves by the edge of its outcome, and then captures nothing",
		func(reply scripted.Reply, state, label string) {
			w.Serve(scripted.Turns(reply, reply, reply, reply, reply, reply), priced, "providers.mock.max_retries = 0")
			commit(w, state)
			w.OK("machine", "run", file)
			Expect(path(w)).To(Equal([]string{"first " + label}))
			Expect(variable(w, "out")).To(Equal("{}"))
		},
		Entry("no result", scripted.Finish("nothing"), agent(), "failed"),
		Entry("a provider's error", scripted.Reply{Status: 400, Text: "no"}, agent(), "failed"),
		Entry("the machine's overlay", look, agent("[config.harness]", "max_turns = 1"), "failed"),
		Entry("its own budget", costly(look), agent("max_usd = 1.5"), "budget_exhausted"),
		Entry("its time", scripted.Reply{Text: "hm", Hang: true}, strings.Replace(agent(), "= 600", "= 0.3", 1), "timeout"),
	)

	It("spends no more than the machine has left, however often it is entered or resumed", func() {
		hang := scripted.Reply{Text: "pondering", Hang: true}
		w.Serve(scripted.InOrder(costly(glad), costly(look), hang, costly(look), costly(look)), priced, "providers.mock.models.m.context_window = 100000000")
		commit(w, "max_usd = 2.5\n"+strings.NewReplacer(`ok = "done"`, `ok = "first"`, `budget_exhausted = "done"`, `budget_exhausted = "first"`).Replace(agent()))
		run := w.Start("machine", "run", file).Sees("pondering")
		run.Signal(syscall.SIGTERM)
		run.Exits(130)
		Expect(w.Troupe("machine", "run", file).Exits(3).Stdout()).To(ContainSubstring("budget exhausted"))
		Expect(path(w)).To(Equal([]string{"first ok", "first budget_exhausted"}))
		Expect(status(w)).To(And(HaveField("Usage.CostUSD", BeNumerically("~", 3, 0.01)), HaveField("Sessions", HaveLen(2))))
		Expect(w.Model.Requests()).To(HaveLen(4))
	})

	It("refuses the run before anything starts when its provider is not set up", func() {
		w.Script()
		commit(w, agent(`provider = "absent"`))
		w.Start("machine", "run", file).Refuses("state first", "absent")
	})

	Describe("in run mode", func() {
		BeforeEach(func() {
			w.Script(scripted.Run("echo made > made.txt"), glad)
			commit(w, agent(`mode = "run"`))
		})

		It("commits to the machine's branch, leaves the checkout alone, and keeps that branch from a new instance", func() {
			w.Write("README.md", "my own edit\n")
			Expect(w.OK("machine", "run", file, "--auto-approve")).To(ContainSubstring("git merge troupe/machine-m"))
			Expect(w.Git("show", "troupe/machine-m:made.txt", "troupe/machine-m:README.md")).To(Equal("made\nhello"))
			Expect(w.Git("status", "--porcelain")).To(Equal(" M README.md"))
			Expect(w.Git("branch", "--format=%(refname:short)")).To(Equal("main\ntroupe/machine-m"))
			Expect(filepath.Glob(w.Home + "/.local/share/troupe/worktrees/*/*")).To(BeEmpty())

			w.Start("machine", "run", file, "--fresh", "--auto-approve").Refuses("git merge troupe/machine-m")
			w.Git("merge", "-q", "troupe/machine-m")
			w.OK("machine", "run", file, "--fresh", "--auto-approve")
		})

		It("has a later agent that only reads see that branch", func() {
			w.Serve(scripted.InOrder(scripted.Create("made.txt", "made\n"), glad, scripted.Use("read_file", object{"path": "made.txt"}), glad))
			reader := "[states.second]\nkind = 'agent'\nprompt = 'Read it.'\noutput_schema = 'reply'\ntimeout_secs = 600\n" + agentEdges
			commit(w, strings.Replace(agent(`mode = "run"`), `ok = "done"`, `ok = "second"`, 1)+reader)
			w.OK("machine", "run", file)
			Expect(w.Model.Requests()[3].LastResult()).To(MatchRegexp(`made\s*$`))
			Expect(filepath.Glob(w.Home + "/.local/share/troupe/worktrees/*/*")).To(BeEmpty())
		})

		It("is denied its commands when nobody can be asked, with a warning", func() {
			Expect(w.Troupe("machine", "run", file).Exits(0).Stderr()).To(ContainSubstring("--auto-approve"))
			Expect(w.Git("branch", "--list", "troupe/*")).To(BeEmpty())
		})

		It("asks on a terminal", func() {
			w.StartOnTerminal("machine", "run", file).Sees(`allow\?`).Type("y\r").Exits(0)
			Expect(w.Git("show", "troupe/machine-m:made.txt")).To(Equal("made"))
		})

		It("waits for an answer from elsewhere, and parks its machine when its session is stopped", func() {
			waiting := w.With("TROUPE_DETACHED_AWAY=wait")
			run := waiting.Start("machine", "run", file).Sees("approval")
			id := status(w).ActiveSession
			Expect(w.OK("ps")).To(ContainSubstring("waiting for an answer in " + id))
			w.OK("stop", id)
			run.Exits(130)
			w.OK("machine", "run", file)
			Expect(w.Show(id).Executions).To(Equal(2))
			Expect(path(w)).To(Equal([]string{"first ok"}))
		})

		It("is steered and answered by its machine's id", func() {
			run := w.With("TROUPE_DETACHED_AWAY=wait").Start("machine", "run", file).Sees("approval")
			w.OK("steer", "m", "be brief")
			w.OK("answer", "m", "yes")
			run.Exits(0)
			Expect(w.Model.Requests()[1].UserText()).To(ContainSubstring("be brief"))
			w.Start("steer", "m", "again").Refuses("no agent at work")
		})
	})
})
