package crash_test

import (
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
	"github.com/troupe-agent/troupe/supervisor"
)

// counter goes round an agent that commits, a tool that counts what is on the branch, and a wait.
const counter = `machine = "m"
version = 1
initial = "add"
[budget]
max_transitions = 100
[vars.code]
lines = { type = "int", default = 0 }
[schemas.nothing]
[states.add]
kind = "agent"
mode = "run"
prompt = "{{ lines }}"
output_schema = "nothing"
timeout_secs = 600
on = { ok = "count", failed = "count", timeout = "done", budget_exhausted = "done" }
[states.count]
kind = "tool"
command = ["sh", "-c", 'echo once >> "$TROUPE_MACHINE_DATA_DIR/ran"; %s; cat *.txt | wc -l']
capture = { stdout_json = "lines" }
timeout_secs = 600
on = { ok = "rest", nonzero = "done", timeout = "done" }
[states.rest]
kind = "wait"
every_secs = %v
on = { tick = "enough", signal = "done" }
[states.enough]
kind = "branch"
when = [{ if = "lines < %d", goto = "add" }, { else = true, goto = "done" }]
[states.done]
kind = "terminal"
status = "ok"
`

var emptyResult = scripted.Use("finish_session", map[string]any{"summary": "added", "result": struct{}{}})

func commitCounter(w *world.World, command string, seconds float64, rounds int) {
	GinkgoHelper()
	w.Write("m.asm.toml", fmt.Sprintf(counter, command, seconds, rounds))
	w.Commit()
}

func machine(w *world.World) messages.MachineReplay {
	GinkgoHelper()
	return world.JSON[messages.MachineReplay](w, "machine", "replay", "m", "--json")
}

var _ = Describe("a machine", func() {
	var w *world.World
	add := scripted.Run("echo line >> lines.txt")

	Describe("under a killed daemon", func() {
		BeforeEach(func() { w = world.New() })

		It("resumes its agent's session, runs its tool again, and keeps the time of its wait", func() {
			w.Serve(scripted.InOrder(add, scripted.Reply{Text: "pondering", Hang: true}, emptyResult))
			commitCounter(w, `[ $(wc -l < "$TROUPE_MACHINE_DATA_DIR/ran") = 2 ] || sleep 600`, 2, 1)
			run := w.Start("machine", "run", "m", "--auto-approve").Sees("pondering")
			kill(daemon(w))
			ran := func() string { return w.Read(w.Home + "/.local/share/troupe/machines/" + machine(w).RepoID + "/m/ran") }
			Eventually(ran).ShouldNot(BeEmpty())
			kill(daemon(w))
			run.Sees("waiting in rest")
			kill(daemon(w))
			run.Exits(0)

			Expect(ran()).To(Equal("once\nonce\n"))
			Expect(machine(w)).To(And(HaveField("Transitions", 4), HaveField("Sessions", HaveLen(1)), HaveField("Restarts", BeNumerically(">=", 2))))
			Expect(strings.Count(w.OK("attach", "m", "--raw"), `"machine.wait"`)).To(Equal(1))
			Expect(w.Git("show", "troupe/machine-m:lines.txt")).To(Equal("line"))
			leavesNothing(w)
		})

		It("takes each transition once and loses no commit, wherever the kills fall", func() {
			const rounds = 3
			w.Script(add, emptyResult)
			commitCounter(w, "true", 0.05, rounds)
			run, random := w.Start("machine", "run", "m", "--auto-approve").Sees("starts in"), rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))
			for range 8 {
				time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
				if status := w.Daemon(); status.PID != nil {
					kill(*status.PID)
				}
			}
			run.Exits(0)
			Expect(machine(w).Blackboard).To(HaveKeyWithValue("lines", BeEquivalentTo(fmt.Sprint(rounds))))
			Expect(w.Git("show", "troupe/machine-m:lines.txt")).To(Equal("line\nline\nline"))
			Expect(w.Git("status", "--porcelain")).To(BeEmpty())
			leavesNothing(w)
		})

		DescribeTable("spends nothing once its launcher is gone, until it is run again",
			func(withDaemon bool, status string) {
				w.Serve(scripted.InOrder(add, scripted.Reply{Text: "pondering", Hang: true}, emptyResult))
				commitCounter(w, "true", 0.05, 1)
				run := w.Start("machine", "run", "m", "--auto-approve").Sees("pondering")
				if pid := daemon(w); withDaemon {
					run.Signal(syscall.SIGSTOP) // so that neither sees the other go
					kill(pid)
				}
				kill(run.Cmd.Process.Pid)
				Eventually(machine).WithArguments(w).Should(HaveField("Status", status))
				Expect(w.Model.Requests()).To(HaveLen(2))
				w.OK("machine", "run", "m", "--auto-approve")
				Expect(machine(w)).To(And(HaveField("Status", "ok"), HaveField("Sessions", HaveLen(1))))
				Expect(w.Git("show", "troupe/machine-m:lines.txt")).To(Equal("line"))
				leavesNothing(w)
			},
			Entry("alone", false, "stopped"), Entry("as in a reboot", true, "crashed"),
		)
	})

	It("goes on after a panic with its session undisturbed, and is parked by the third", func() {
		w, tree := hosted()
		commitCounter(w, "true", 3600, 1)
		run := w.With("TROUPE_DETACHED_AWAY=wait").Start("machine", "run", "m", "--auto-approve").Sees("Go on")
		session := machine(w).ActiveSession
		tree.Find("machines").Tell(poison{})
		tree.Find("machine/m", "machine").Tell(poison{})
		Eventually(machine).WithArguments(w).Should(HaveField("Restarts", 1))
		w.OK("answer", session, "yes")
		run.Sees("waiting in rest")
		Expect(w.Show(session)).To(And(HaveField("Restarts", 0), HaveField("Executions", 1)))

		actor := tree.Find("machine/m", "machine")
		actor.Tell(poison{})
		actor.Tell(poison{})
		Expect(run.Exits(1).Stdout()).To(ContainSubstring("crashed 3 times"))
		Eventually(func() *supervisor.Ref { return tree.Find("machine/m", "machine") }).Should(BeNil())
		w.OK("machine", "poke", "m")
		w.OK("machine", "run", "m")
	})
})
