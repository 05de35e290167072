package container_test

import (
	"context"
	"os"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

var _ = Describe("container.start and container.stop", func() {
	var p project
	var start, stop string
	BeforeEach(func() {
		p = newProject("docker")
		start = p.command("container.start", p.upArgs("dev")...)
		stop = list("container.stop", "sh", "-c", strings.Join(p.engine.CLI, " ")+` rm --force "$TROUPE_CONTAINER"`)
	})

	It("leave the user's own container alone", func() {
		p.up("dev")
		p.serve(scripted.Turns(scripted.Finish("done")), start, stop)
		p.Run().Exits(0)
		Expect(p.containers()).To(Equal("dev"))
	})

	It("stop one that troupe started only after the last run in it, across a daemon's death", func() {
		inner := p.In(p.NewRepo("both/inner"))
		p.World = p.In(p.NewRepo("both/outer"))
		start = p.command("container.start", p.engine.RunArgs("--name", "dev", "--label", "devcontainer.local_folder="+p.Root+"/both", "--volume", p.Root+"/both:/src")...)
		p.serve(func(_ context.Context, r scripted.Request) scripted.Reply {
			if strings.HasPrefix(r.LastResult(), "exit code 0") {
				return scripted.Finish("done")
			}
			return waitFor("go")
		}, start, stop)
		first := p.Detach()
		second := inner.Detach()
		p.awaitWaiting()
		Eventually(inner.Path).WithArguments("waiting").Should(BeAnExistingFile())
		Expect(syscall.Kill(*p.Daemon().PID, syscall.SIGKILL)).To(Succeed())

		p.Write("go", "")
		Expect(p.notes(first)).To(ContainElement("container left running: other runs are using it"))
		Expect(p.containers()).To(Equal("dev"))
		inner.Write("go", "")
		Expect(inner.Await(second, world.Ended).ExitCode).To(HaveValue(BeZero()))
		Eventually(p.containers).Should(BeEmpty())
	})

	It("stop it when the launch is then refused", func() {
		p.serve(scripted.Turns(), start, stop)
		p.Write("README.md", "changed")
		p.Run().Refuses("uncommitted changes")
		Eventually(p.containers).Should(BeEmpty())
		p.Configure(`sandbox.protect_git = "on"`)
		p.Run().Refuses("sandbox.protect_git")
		Eventually(p.containers).Should(BeEmpty())
	})

	It("start it once for a run and a question that begin together", func() {
		p.serve(scripted.Turns(waitFor("go"), scripted.Finish("done")), start, stop)
		both := []*world.Process{p.Start("run", "do the task"), p.Start("ask", "what is this?")}
		Eventually(p.Model.Requests).Should(HaveLen(2))
		p.Write("go", "")
		for _, process := range both {
			process.Exits(0)
		}
		Eventually(p.containers).Should(BeEmpty())
	})

	Context("when the launcher is killed before it can stop the container", func() {
		var id string
		BeforeEach(func() {
			p.serve(scripted.Turns(waitFor("never"), scripted.Finish("done")), start, stop)
			id = p.Detach()
			p.awaitWaiting()
			Expect(syscall.Kill(p.Show(id).Launcher.PID, syscall.SIGKILL)).To(Succeed())
			Expect(p.notes(id)).To(ContainElement(HavePrefix("container left running: container.stop")))
			p.OK("daemon", "stop")
		})

		It("the next run stops it", func() {
			Expect(p.OK("resume", id)).To(MatchRegexp(`owner +troupe`))
			Eventually(p.containers).Should(BeEmpty())
		})

		It("it is the user's once they have restarted it", func() {
			p.do("restart", "dev")
			Expect(p.OK("resume", id)).To(MatchRegexp(`owner +you`))
			Expect(p.containers()).To(Equal("dev"))
		})
	})

	It("let a run end while a slow stop goes on, and have the next run wait for that", func() {
		hold := p.Root + "/hold"
		p.Write(hold, "")
		slow := list("container.stop", "sh", "-c", "while [ -e "+hold+" ]; do sleep 0.05; done; "+strings.Join(p.engine.CLI, " ")+" rm --force dev")
		p.serve(scripted.Turns(scripted.Run("hostname"), scripted.Finish("done")), start, slow)
		Expect(p.Run().Exits(0).Output()).To(ContainSubstring("container.stop goes on in the background"))
		earlier := p.results()[0]
		Eventually(p.branches).ShouldNot(ContainElement(HavePrefix("container/")))

		next := p.Start("run", "do the task")
		Eventually(p.branches).Should(ContainElement(HavePrefix("container/")))
		Expect(os.Remove(hold)).To(Succeed())
		next.Exits(0)
		Expect(p.results()[0]).To(And(HavePrefix("exit code 0"), Not(Equal(earlier))))
	})
})
