package tui_test

import (
	"os"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

var _ = Describe("--tui", func() {
	It("continues as the CLI without a terminal", func() {
		w := world.New()
		w.Script(finish)
		Expect(w.Run("--tui", "--session-id", "s").Exits(0).Stdout()).To(And(ContainSubstring("all done"), Not(ContainSubstring("\x1b"))))
		Expect(w.OK("attach", "--tui")).To(ContainSubstring("all done"))
		Expect(w.OK("tui")).To(MatchRegexp(`(?m)^s +finished`))
	})

	It("cannot be combined with -i or --detach", func() {
		w := world.New()
		w.Script(finish)
		w.Run("--tui", "-i").Refuses("-i cannot be combined with --tui")
		w.Run("--tui", "--detach").Refuses("attach --tui")
		Expect(w.Model.Requests()).To(BeEmpty())
	})

	It("stays open after the end, and then exits with the run's code and gives the terminal back", func() {
		w := world.New()
		w.Serve(scripted.Turns(scripted.Create("a.txt", "a\n"), finish), `harness.verify = { command = ["false"], retries = 0 }`,
			`notify.on_complete = ["sh", "-c", "echo from the hook; touch $HOME/hooked"]`)
		t := open(w, "run", "--tui", "--auto-approve", "--session-id", "s", "do it").sees("finished · gate red", "ctrl+g merge")
		Eventually(w.Home + "/hooked").Should(BeAnExistingFile())
		Expect(t.Raw()).NotTo(ContainSubstring("from the hook"))
		t.types(ctrlC).exits(4).sees("from the hook", "troupe sessions merge s")
		Expect(t.Full()).To(BeFalse())
	})

	It("stops its run at a second Ctrl-C, and under --no-daemon offers no detach and leaves nothing running", func() {
		w := world.New()
		w.Serve(held("never"))
		t := open(w, "--no-daemon", "run", "--tui", "do it").sees("Let me think").types(ctrlC).sees("is still running", "Stop it")
		Expect(t.Text()).NotTo(ContainSubstring("Detach"))
		t.types(ctrlC).exits(messages.ExitStopped)
		Eventually(w.Processes).Should(BeEmpty())
	})

	It("on attach leaves the session running", func() {
		w := world.New()
		w.Serve(held("never"))
		open(w, "attach", "--tui", w.Detach()).sees("Let me think").types(ctrlC).exits(0)
		Expect(w.Show().Live).To(BeTrue())
	})

	It("is on plan and resume too", func() {
		w := world.New()
		w.Script(scripted.Use("finish_planning", args{"summary": "planned it", "plan_markdown": "# The plan\n\n1. Read **all** of it\n"}))
		open(w, "plan", "--tui", "do it").sees("1. Read all of it", "/run carry out").types(ctrlC).exits(0)
		open(w, "resume", "--tui", "--steer", "and then?").sees("▌ and then?", "ctrl+r resume")
	})

	Describe("with its run still going", func() {
		var w *world.World
		var t terminal
		BeforeEach(func() {
			w = world.New()
			w.Serve(held("go on"))
			t = open(w, "run", "--tui", "--auto-approve", "--session-id", "s", "do it").sees("Let me think about it.")
		})

		It("detaches it on request", func() {
			t.types(ctrlC).sees("s is still running").types("d").exits(0).sees("troupe attach s")
			w.OK("steer", "s", "--now", "go on")
			Expect(w.Await("s", world.Ended).Status).To(Equal("finished"))
		})

		It("stops it on request", func() {
			t.types("/quit" + enter).sees("s is still running").types("s").exits(messages.ExitStopped)
			Expect(*w.Show().StopReason).To(Equal(messages.EndSteerExit))
		})

		It("interrupts it when the terminal goes", func() {
			t.HangUp()
			t.exits(messages.ExitStopped)
			Expect(*w.Show().StopReason).To(Equal(messages.EndInterrupted))
		})

		It("says that the daemon restarted, and keeps the run and what was typed", func() {
			t.types("/now please go").sees("/now please go")
			Expect(syscall.Kill(*w.Daemon().PID, syscall.SIGKILL)).To(Succeed())
			t.sees("restarted (daemon)", "/now please go").types(" on" + enter).sees("all done").types(ctrlC).exits(0)
			Expect(t.Raw()).To(ContainSubstring("reconnected"))
			Expect(lastRequest(w).UserText()).To(ContainSubstring("please go on"))
		})
	})

	It("costs other commands nothing: they neither query the terminal nor start a program", func() {
		w := world.New()
		w.Write(w.Root+"/bin/tmux", "#!/bin/sh\ntouch "+w.Home+"/asked\n")
		p := w.With("TMUX=none", "PATH="+w.Root+"/bin:"+os.Getenv("PATH")).StartOnTerminal("--version").Exits(0)
		Expect(p.Stdout()).To(MatchRegexp(`^troupe [^\x1b\n]+\r\n$`))
		Expect(w.Home + "/asked").NotTo(BeAnExistingFile())
	})
})
