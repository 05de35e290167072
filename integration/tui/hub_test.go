package tui_test

import (
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

const door = `machine = "door"
version = 1
initial = "shut"
budget.max_transitions = 10
states.shut = { kind = "wait", on = { signal = "ajar" } }
states.ajar = { kind = "wait", on = { signal = "done" } }
states.done = { kind = "terminal", status = "ok", reason = "open" }
`

var _ = Describe("The hub", func() {
	It("starts a run, has its command approved, shows its diff and merges it", func() {
		w := world.New()
		w.Script(scripted.Run("echo bye >> README.md"), finish)
		t := open(w, "tui").sees("no sessions here yet").types("n").sees("New session")
		t.types("add a line to @READ").sees("▶ @README.md").types(tab + enter)
		t.sees("Allow this?", "echo bye >> README.md").types("y").sees("approved", "all done", "ctrl+g merge")
		Expect(w.Show()).To(And(HaveField("Task", ContainSubstring("add a line to @README.md")), HaveField("Launcher.Detached", true)))

		t.types(tab).sees("1 file changed", "README.md", "2 + bye")
		t.types(ctrlG).sees("into main?", "The gate did not certify").types("y").sees("merged")
		Expect(w.Git("show", "main:README.md")).To(Equal("hello\nbye"))
		t.types(esc + esc).sees("finished · merged").types("q").exits(0)
	})

	It("takes the form's settings, asks about uncommitted changes, and leaves the run going", func() {
		w := world.New()
		w.Serve(held("never"), `models.reviewer.model = "mock/wise"`)
		w.Write("README.md", "mine\n")
		t := open(w, "tui").sees("no sessions").types("n").sees("mock/wise")
		t.types("do it" + tab + tab + right + right + tab + right + enter).sees("You have uncommitted changes").types("i")
		t.sees("Let me think").types(ctrlC).exits(0)
		Expect(w.Show()).To(And(HaveField("Live", true), HaveField("Model", "mock/wise"), HaveField("Options.AutoApprove", true), HaveField("Options.DirtyTree", "include")))
	})

	It("keeps a task that could not start", func() {
		w := world.New()
		t := open(w, "tui").sees("no sessions").types("n").sees("New session")
		t.types("my long task"+enter).sees("troupe connect", "› my long task")
	})

	It("shows sessions as they come, filters them, and stops one", func() {
		w := world.New()
		w.Serve(held("quickly"))
		w.OK("run", "--auto-approve", "--session-id", "old", "do it quickly")
		t := open(w, "tui").sees("old", "finished")
		w.Detach("--session-id", "slow")
		t.sees("slow", "1 running").types("/slo").loses("quickly").types(enter).sees("Let me think")
		t.types(ctrlX).sees("Stop slow?").types(enter).sees("stopped")
		Expect(*w.Await("slow", world.Ended).StopReason).To(Equal(messages.EndSteerAbort))
	})

	It("resumes on the recorded route by default, and offers the config's", func() {
		w := world.New()
		w.Serve(scripted.InOrder(finish, scripted.Finish("second end"), scripted.Finish("third end")), `models.reviewer.model = "mock/wise"`)
		w.Run("--model", "mock/special").Exits(0)
		t := open(w, "tui").sees("do the task").types("r").sees("▶ mock/special (recorded)", "mock/m", "mock/wise").types(esc)
		t.sees("resume with mock/special (recorded)").types("once more"+enter).sees("second end", "ctrl+r resume")
		Expect(lastRequest(w).Model).To(Equal("special"))
		t.types("wisely"+ctrlR).sees("mock/wise").types(down+down+enter).sees("third end", "resume with mock/wise (recorded)")
		Expect(lastRequest(w)).To(And(HaveField("Model", "wise"), HaveField("UserText()", ContainSubstring("wisely"))))
	})

	It("lists a machine, follows its state, and pokes it", func() {
		w := world.New()
		w.Script()
		w.Write("door.asm.toml", door)
		w.Commit()
		run := w.Start("machine", "run", "door.asm.toml")
		t := open(w, "tui").sees("MACHINE", "door", "waiting").types(enter).sees("▶ shut  wait", "signal → ajar", "It waits for a poke.")
		t.types("pknock"+enter).sees("not JSON", "› knock").types(ctrlU+enter).sees("▶ ajar", "1 shut signal → ajar")
		open(w, "attach", "--tui", "door").sees("▶ ajar").types("s").sees("Stop door?").types(down + enter).sees("stopped").types("q").exits(0)
		run.Wait()
	})

	It("says that the daemon restarted, and keeps each draft", func() {
		w := finished()
		t := reopen(open(w, "tui")).types("half a thought" + esc).sees("SESSION").types("n").sees("New session").types("a new task").sees("a new task")
		Expect(syscall.Kill(*w.Daemon().PID, syscall.SIGKILL)).To(Succeed())
		t.sees("the daemon restarted; reconnected", "a new task")
		reopen(t.types(esc)).sees("› half a thought").types(enter).sees("▌ half a thought")
	})
})
