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
	"github.com/troupe-agent/troupe/messages"
)

func byAPI(project) string       { return "" }
func byRuntime(p project) string { return p.command("container.runtime") }

var _ = DescribeTableSubtree("a run in a dev container",
	func(kind string, route func(project) string) {
		var p project
		BeforeEach(func() { p = newProject(kind) })

		It("runs its commands and its gate there, as the remote user, with nothing of the host's environment", func() {
			p.Write("answer.txt", "41\n")
			p.Commit()
			Expect(os.Chmod(p.Repo, 0o777)).To(Succeed())
			p.up("dev", "--label", `devcontainer.metadata=[{"remoteUser":"root"},{"remoteUser":"dev","remoteEnv":{"PATH":"${containerEnv:PATH}:/extra","ASKED":"${localEnv:MOCK_KEY:withheld}"}}]`)
			p.serve(scripted.Turns(
				scripted.Run(`echo "$(whoami) $HOME $PWD $PATH $ASKED $GIT_PAGER"; cat; echo made >made.txt; exit 3`),
				scripted.Run("env"),
				scripted.Run("sleep 600 & echo ok"),
				scripted.Edit("answer.txt", "41", "42"),
				scripted.Finish("done"),
			), route(p), list("harness.verify.command", "sh", "-c", "test -d /home/dev && grep -x 42 answer.txt"))

			run := p.With("FROM_THE_HOST=1").Run().Exits(0)
			Expect(p.results()[0]).To(Equal("exit code 3\ndev /home/dev " + mountedAt + " /bin:/extra withheld cat"))
			Expect(p.results()[1]).NotTo(Or(ContainSubstring("FROM_THE_HOST"), ContainSubstring("MOCK_KEY"), ContainSubstring("troupe_")))
			Expect(p.results()[2]).To(Equal("exit code 0\nok"))
			for _, line := range []string{
				`workspace +` + p.Repo, `sandbox +container`, `container +dev \(\w{12} on `, `mounted at +` + mountedAt, `user +dev \(uid 1000\)`,
				`HOME +/home/dev`, `owner +you; it will be left running`, `unenforced +protect_git; memory_limit_mib; .*plan and ask`, `container left running`,
			} {
				Expect(run.Output()).To(MatchRegexp(line))
			}
			view := p.Show()
			Expect(view.Status).To(Equal("passed"))
			Expect(p.Git("show", view.Branch+":made.txt")).To(Equal("made"))
			Expect(p.sleepers()).To(BeEmpty())
			Expect(p.Model.Requests()[0].System).To(ContainSubstring(mountedAt))
			Eventually(func() string {
				return p.Read(strings.TrimSpace(p.OK("sessions", "dir", view.SessionID)) + "/receipt.json")
			}).
				Should(And(ContainSubstring(mountedAt), ContainSubstring("container left running")))
		})

		It("runs a skill's script and a command in its workdir there, and makes a job of a server", func() {
			skill := p.Home + "/.claude/skills/homely"
			p.Write(skill+"/SKILL.md", "---\ndescription: A skill\n---\nRun `${CLAUDE_SKILL_DIR}/scripts/go.sh`")
			p.Write(skill+"/scripts/go.sh", "#!/bin/sh\necho \"$(whoami) $PWD\"; ls -A \"$(dirname \"$0\")/..\"\n")
			p.Write(skill+"/.env", "API_KEY=0123456789abcdef\n")
			Expect(os.Chmod(skill+"/scripts/go.sh", 0o755)).To(Succeed())
			p.Write("sub/server.sh", "httpd -f -p 8123\n")
			p.Commit()
			p.up("dev", "--label", `devcontainer.metadata=[{"remoteUser":"dev"}]`)
			p.serve(func(_ context.Context, r scripted.Request) scripted.Reply {
				_, script, _ := strings.Cut(strings.TrimSuffix(r.LastResult(), "`"), "`")
				return []scripted.Reply{
					scripted.Use("use_skill", map[string]any{"name": "homely"}),
					scripted.Use("run_command", map[string]any{"command": script, "workdir": "sub"}),
					scripted.Run("sh sub/server.sh"),
					scripted.Finish("done"),
				}[r.Turn()]
			}, route(p))
			p.Run().Exits(0)
			Expect(p.results()[1:]).To(HaveExactElements("exit code 0\ndev "+mountedAt+"/sub\nSKILL.md\nscripts", ContainSubstring("listening on 127.0.0.1:8123")))
		})

		It("loses its processes when the daemon is killed, goes on in the same container, and loses them again when stopped", func() {
			p.up("dev")
			p.do("exec", "--detach", "dev", "sleep", "700")
			p.serve(scripted.Turns(scripted.Run("(setsid env -i sleep 601 &); trap '' TERM; sleep 602; :"), scripted.Run("(sleep 603 &); sleep 604; :")), route(p))
			id := p.Detach()
			Eventually(p.sleepers).Should(ConsistOf("700", "601", "602"))
			Expect(syscall.Kill(*p.Daemon().PID, syscall.SIGKILL)).To(Succeed())
			Eventually(p.sleepers).Should(ConsistOf("700", "603", "604"))
			Expect(p.branches()).To(ContainElement(HavePrefix("container/")))

			p.OK("stop", id)
			Expect(p.sleepers()).To(ConsistOf("700"))
			Eventually(p.branches).ShouldNot(ContainElement(HavePrefix("container/")))
		})

		It("leaves nothing running when all of troupe is killed at once", func() {
			p.up("dev")
			p.serve(scripted.Turns(scripted.Run("(setsid sleep 601 &); sleep 602; :")), route(p))
			run := p.Start("--no-daemon", "run", "do the task")
			Eventually(p.sleepers).Should(ConsistOf("601", "602"))
			run.Signal(syscall.SIGKILL)
			Eventually(p.sleepers).Should(BeEmpty())
		})

		It("ends sandbox_unavailable when the container dies, and resumes once it is back", func() {
			p.up("dev")
			p.serve(scripted.Turns(waitFor("never"), scripted.Run("echo back"), scripted.Finish("done")), route(p))
			run := p.Start("run", "do the task")
			p.awaitWaiting()
			p.do("kill", "dev")
			Expect(run.Exits(2).Output()).To(ContainSubstring("the dev container is gone"))
			Expect(run.Output()).NotTo(ContainSubstring("container left running"))
			view := p.Show()
			Expect(*view.StopReason).To(Equal(messages.EndSandboxUnavailable))
			Expect(p.Model.Requests()).To(HaveLen(1))

			p.Troupe("resume", view.SessionID).Refuses("no dev container is running")
			p.do("start", "dev")
			p.OK("resume", view.SessionID)
			Expect(p.results()).To(HaveExactElements(ContainSubstring("unknown"), "exit code 0\nback"))
		})
	},
	Entry("on Docker's API", "docker", byAPI),
	Entry("through the docker command", "docker", byRuntime),
	Entry("on Podman's API", "podman", byAPI),
	Entry("through the podman command", "podman", byRuntime),
)

var _ = Describe("a session's commands", func() {
	var p project
	BeforeEach(func() { p = newProject("docker") })

	It("run in the container that container.exec names, wherever it has the checkout", func() {
		p.do(p.engine.RunArgs("--name", "dev", "--volume", p.Repo+":/src", "--workdir", "/src")...)
		p.serve(scripted.Turns(scripted.Run("pwd; cat README.md"), scripted.Finish("done")), p.command("container.exec", "exec", "-i", "dev"))
		Expect(p.Run().Exits(0).Stdout()).To(MatchRegexp(`unenforced +network; protect_git; hide_paths`))
		Expect(p.results()[0]).To(Equal("exit code 0\n/src\nhello"))
	})

	It("run in each child's own clone, which the container sees inside the project", func() {
		p.up("dev")
		p.serve(scripted.Turns(scripted.Run("pwd > where.txt"), scripted.Finish("done")))
		p.Run("--parallel", "2", "--session-id", "p").Exits(0)
		for _, child := range []string{"p-g1c1", "p-g1c2"} {
			Expect(p.Git("show", "troupe/"+child+":where.txt")).To(Equal(mountedAt + "/.troupe/worktrees/" + child))
		}
		Expect(p.Git("status", "--porcelain")).NotTo(ContainSubstring(".troupe"))
	})

	It("refuse a linked worktree, which names the repository by the host's path", func() {
		p.up("dev")
		p.serve(scripted.Turns(scripted.Finish("done")), `git.worktree.kind = "linked"`)
		Expect(p.Run("--worktree").Exits(2).Output()).To(ContainSubstring(`git.worktree.kind = "clone"`))
		Expect(p.Model.Requests()).To(BeEmpty())
	})

	It("go on after one of them kills the shell that runs them", func() {
		p.up("dev")
		p.serve(scripted.Turns(scripted.Run("kill -KILL -1; sleep 600"), scripted.Run("echo alive"), scripted.Finish("done")))
		p.Run().Exits(0)
		Expect(p.results()).To(HaveExactElements(ContainSubstring("unknown"), "exit code 0\nalive"))
		Expect(p.sleepers()).To(BeEmpty())
	})

	It("run beside a background job that floods its output", func() {
		p.up("dev")
		p.serve(scripted.Turns(
			scripted.Use("run_command", map[string]any{"command": "yes", "background": true}),
			scripted.Run("seq 200000 | tail -n 1"),
			scripted.Use("stop_background", map[string]string{"id": "bg1"}),
			scripted.Finish("done"),
		))
		p.Run().Exits(0)
		Expect(p.results()[1:]).To(HaveExactElements("exit code 0\n200000", HavePrefix("exit code 137\ny\ny\n")))
	})

	It("end the run before any model call when the container lacks the gate's program", func() {
		p.up("dev")
		p.serve(scripted.Turns(scripted.Create("a.txt", "a"), scripted.Finish("done")), list("harness.verify.command", "git", "status"))
		Expect(p.Run().Output()).To(ContainSubstring(`the container has no program "git"`))
		Expect(*p.Show().StopReason).To(Equal(messages.EndGateUnexecutable))
		Expect(p.Model.Requests()).To(BeEmpty())
		Expect(p.Troupe("check", "verify").Exits(1).Stdout()).To(ContainSubstring(`the container has no program "git"`))
	})

	It("cannot have troupe's git run what they plant in .git", func() {
		p.up("dev")
		canary := p.Root + "/ran"
		p.Write("plant.sh", `printf '#!/bin/sh\ntouch `+canary+` `+p.Repo+`/.git/ran\ncat\n' >.git/planted; chmod +x .git/planted
for hook in pre-commit post-commit reference-transaction post-index-change post-merge post-checkout; do cp .git/planted .git/hooks/$hook; done
printf '[core]\nfsmonitor = `+p.Repo+`/.git/planted\n[filter "x"]\nclean = `+p.Repo+`/.git/planted\nsmudge = `+p.Repo+`/.git/planted\n' >>.git/config
echo '*.txt filter=x' >.gitattributes; echo text >new.txt`)
		p.Commit()
		p.serve(scripted.Turns(scripted.Run("sh -e plant.sh"), scripted.Run("echo more | tee -a new.txt >new.md"), scripted.Finish("done")))
		p.Run().Exits(0)
		Expect(p.results()[0]).To(Equal("exit code 0"))
		Expect(p.OK("sessions", "diff")).To(ContainSubstring("+more"))
		p.OK("sessions", "merge")
		Expect(canary).NotTo(BeAnExistingFile())
		Expect(p.Path(".git/ran")).NotTo(BeAnExistingFile(), "not even in a jail")

		p.Git("status")
		Expect(canary).To(BeAnExistingFile(), "the user's own git does run it, as the manual warns")
	})

	It("use the caller's engine, whichever the daemon was started with", func() {
		p.up("dev")
		p.serve(scripted.Turns(scripted.Finish("done")))
		elsewhere := p.With("DOCKER_HOST=unix://" + p.Root + "/none.sock")
		elsewhere.Run().Refuses("none.sock did not answer")
		daemon := *p.Daemon().PID
		p.Run().Exits(0)
		elsewhere.Run().Refuses("none.sock did not answer")
		Expect(p.Daemon().PID).To(HaveValue(Equal(daemon)))
	})
})

var _ = Describe("a launch", func() {
	var p project
	BeforeEach(func() { p = newProject("docker") })
	refuses := func(setting string, texts ...string) {
		GinkgoHelper()
		p.Write(p.Root+"/extra.toml", setting+"\n")
		p.Run("--config", p.Root+"/extra.toml").Refuses(texts...)
		Expect(p.Model.Requests()).To(BeEmpty())
		Expect(world.JSON[[]messages.View](p.World, "sessions", "list", "--json")).To(BeEmpty())
	}

	It("is refused with no container of this workspace, or with two", func() {
		p.serve(scripted.Turns())
		p.do(p.engine.RunArgs("--label", "devcontainer.local_folder="+p.Repo+"-other")...)
		refuses("", "no dev container is running for "+p.Repo, "container.start")
		refuses(list("container.start", "sh", "-c", "echo no such image >&2; exit 9"), "container.start exited with 9: no such image")
		refuses(list("container.start", "true"), "container.start succeeded, but no dev container")
		refuses(p.command("container.exec", "exec", "-i", "absent"), "No such container")
		p.up("one", "--label", "devcontainer.config_file=/a/devcontainer.json")
		p.up("two")
		refuses("", "2 dev containers", "one from /a/devcontainer.json, two", "container.exec")
	})

	It("is refused when the container has a copy of the checkout, and not the checkout", func() {
		p.serve(scripted.Turns())
		p.do(p.engine.RunArgs("--label", "devcontainer.local_folder="+p.Repo, "--volume", p.NewRepo("copy")+":/workspace")...)
		refuses("", "does not seem to mount "+p.Repo)
		refuses(`container.workspace = "/workspace"`, "/workspace in the container", "is not the checkout")
		refuses(`container.workspace = "workspace"`, "absolute path")
	})

	It("is refused when an explicit setting cannot be enforced", func() {
		p.serve(scripted.Turns())
		p.up("dev")
		refuses(`sandbox.protect_git = "on"`, "sandbox.protect_git", "mount .git read-only")
		refuses(list("sandbox.hide_paths", p.Path("secret")), "sandbox.hide_paths cannot be enforced")
		refuses(list("sandbox.allowed_hosts", "example.invalid"), "sandbox.allowed_hosts cannot be enforced")
		refuses("sandbox.memory_limit_mib = 512", "--memory 512m")
		refuses(`sandbox.network = "session"`+"\n"+p.command("container.exec", "exec", "-i", "--workdir", mountedAt, "dev"), "sandbox.network", "cannot inspect")
	})

	It("goes ahead when the container itself enforces them", func() {
		p.up("dev", "--volume", p.Path(".git")+":"+mountedAt+"/.git:ro")
		p.serve(scripted.Turns(scripted.Run("touch .git/planted"), scripted.Finish("done")),
			`sandbox.protect_git = "on"`, `sandbox.network = "session"`, list("sandbox.hide_paths", p.Home+"/.ssh"))
		Expect(p.Run().Exits(0).Stdout()).To(MatchRegexp(`unenforced +memory_limit_mib;`))
		Expect(p.results()[0]).To(ContainSubstring("Read-only file system"))
	})
})
