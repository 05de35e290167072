package control_test

import (
	"os"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/supervisor"
)

// kill ends processes with SIGKILL, all as if at one instant, and waits until they are gone.
func kill(pids ...int) {
	GinkgoHelper()
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for _, pid := range pids {
			Expect(syscall.Kill(pid, signal)).To(Succeed())
		}
	}
	for _, pid := range pids {
		Eventually(supervisor.Born).WithArguments(pid).Should(BeEmpty())
	}
}

var _ = Describe("resume", func() {
	var w *world.World
	BeforeEach(func() { w = world.New() })

	It("goes on with the conversation and the branch, and records what it was steered to", func() {
		script(w, scripted.Create("a.txt", "one\n"), finish, scripted.Edit("a.txt", "one", "two"))
		w.OK(foreground()...)
		first := lastRequest(w)
		w.OK("resume", "--steer", "now make it two\nplease")
		Expect(lastRequest(w).System).To(Equal(first.System))
		Expect(lastRequest(w).Messages[:len(first.Messages)]).To(Equal(first.Messages))
		Expect(w.Git("show", "troupe/s:a.txt")).To(Equal("two"))
		Expect(w.Show()).To(And(HaveField("Task", "do the task"), HaveField("ContinuedTask", "now make it two\nplease"), HaveField("TaskLine", ContainSubstring("now make it two"))))
		w.In(w.Root).OK("resume", "s")
		Expect(w.Show().ContinuedTask).To(BeEmpty())
	})

	It("keeps the recorded route and preset until it is given others", func() {
		script(w)
		w.Configure("presets.cool.models.default.temperature = 0.25", "presets.warm.models.default.temperature = 0.75")
		w.OK(foreground("--model", "mock/first", "--preset", "cool")...)
		Expect(w.OK("resume")).NotTo(ContainSubstring("recorded"))
		Expect(lastRequest(w)).To(And(HaveField("Model", "first"), HaveField("Body", ContainSubstring(`"temperature":0.25`))))
		Expect(w.OK("resume", "--model", "second", "--preset", "warm")).To(ContainSubstring("mock/second (recorded: mock/first)"))
		w.OK("resume")
		Expect(lastRequest(w)).To(And(HaveField("Model", "second"), HaveField("Body", ContainSubstring(`"temperature":0.75`))))
		w.OK("resume", "--preset", "none")
		Expect(lastRequest(w).Body).NotTo(ContainSubstring("temperature"))
		w.Troupe("resume", "--preset", "tepid").Refuses("tepid")
		Expect(w.Show().Executions).To(Equal(5))
	})

	It("refuses a session that is still running", func() {
		w.Script(hang)
		w.Troupe("resume", w.Detach()).Refuses("still running", "troupe attach")
	})
})

var _ = Describe("a run whose launcher", func() {
	var w *world.World
	BeforeEach(func() {
		w = world.New()
		script(w, scripted.Run(stubborn))
	})
	// resumes checks that the session ended, that nothing of it is left, and that it can go on.
	resumes := func(why messages.EndReason) {
		GinkgoHelper()
		Expect(reason(w, "s")).To(Equal(why))
		Eventually(w.Processes).Should(ConsistOf(*w.Daemon().PID))
		Expect(w.Model.Requests()).To(HaveLen(1))
		w.OK("resume")
		Expect(w.Git("ls-tree", "--name-only", "troupe/s")).To(ContainSubstring("started"))
	}

	DescribeTable("is signalled ends interrupted",
		func(signal syscall.Signal, code int) {
			run := w.Start(foreground()...)
			exists(w, "started")
			run.Signal(signal)
			run.Exits(code)
			resumes(messages.EndInterrupted)
		},
		Entry("by SIGTERM", syscall.SIGTERM, 130),
		Entry("by SIGINT, with no terminal for a menu", syscall.SIGINT, 130),
		Entry("by SIGKILL", syscall.SIGKILL, 137),
	)

	It("loses its terminal ends interrupted", func() {
		run := w.StartOnTerminal(foreground()...)
		exists(w, "started")
		run.Signal(syscall.SIGHUP)
		run.HangUp()
		run.Exits(130)
		resumes(messages.EndInterrupted)
	})

	It("is detached and terminated ends interrupted", func() {
		w.OK(foreground("--detach")...)
		exists(w, "started")
		Expect(syscall.Kill(w.Show().Launcher.PID, syscall.SIGTERM)).To(Succeed())
		resumes(messages.EndInterrupted)
	})

	It("dies with the daemon, as in a reboot, reads crashed and spends nothing until it is resumed", func() {
		w.OK(foreground("--detach")...)
		exists(w, "started")
		kill(w.Show().Launcher.PID, *w.Daemon().PID)
		w.Troupe("attach").Exits(1)
		resumes(messages.EndCrashed)
		Expect(lastRequest(w).Results()[0]).To(ContainSubstring("unknown"))
	})
})

var _ = Describe("a run's output pipe", func() {
	var (
		w              *world.World
		reader, writer *os.File
	)
	start := func() *world.Process {
		GinkgoHelper()
		var err error
		reader, writer, err = os.Pipe()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() { _ = reader.Close() })
		defer writer.Close()
		cmd := w.Command(w.Binary, foreground()...)
		cmd.Stdout = writer
		return world.Launch(cmd)
	}
	BeforeEach(func() { w = world.New() })

	It("stops it with 141 when it closes", func() {
		release := script(w, held, look, hang)
		run := start()
		requested(w, 1)
		Expect(reader.Close()).To(Succeed())
		release()
		Expect(run.Exits(141).Stderr()).To(BeEmpty())
		Expect(w.Show()).To(And(HaveField("StopReason", HaveValue(Equal(messages.EndInterrupted))), HaveField("ExitCode", HaveValue(Equal(141)))))
	})

	It("holds up neither the run nor SIGTERM when nobody reads it", func() {
		talk := scripted.Run("true")
		for range 15 {
			talk.Text += talk.Text + "words\n"
		}
		w.Script(talk, hang)
		w.Configure("providers.mock.models.m.context_window = 10000000")
		run := start()
		requested(w, 2)
		run.Signal(syscall.SIGTERM)
		run.Exits(130)
		Expect(reason(w, "s")).To(Equal(messages.EndInterrupted))
	})
})
