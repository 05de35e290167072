package commands_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

func TestCommands(t *testing.T) { world.RunSuite(t, "commands, jobs, long outputs and explorers") }

type args = map[string]any

var finish = scripted.Finish("done")

func results(w *world.World) []string {
	requests := w.Model.Requests()
	return requests[len(requests)-1].Results()
}

func in(dir, command string) scripted.Reply {
	return scripted.Use("run_command", args{"command": command, "workdir": dir})
}

func background(command string) scripted.Reply {
	return scripted.Use("run_command", args{"command": command, "background": true})
}

func send(input string) scripted.Reply {
	return scripted.Use("write_background", args{"id": "bg1", "input": input, "wait_s": 60})
}

var _ = Describe("workdir", func() {
	It("is where the command runs, and cannot be outside the workspace", func() {
		w := world.New()
		w.Write("data/keep", "top")
		w.Write("sub/data/old", "below")
		Expect(os.Symlink("/usr", w.Path("out"))).To(Succeed())
		w.Commit()
		w.Script(in("sub", "rm -r data"), in("..", "echo ran"), in("out", "echo ran"), in("gone", "rm -r data"), in("data/keep", "echo ran"), in(w.Path("data"), "ls"), finish)
		w.Run().Exits(0)
		Expect(results(w)).To(HaveExactElements("exit code 0", ContainSubstring("outside the workspace"), ContainSubstring("outside the workspace"),
			ContainSubstring("did not start"), ContainSubstring("not a directory"), "exit code 0\nkeep"))
		Expect(w.Read("data/keep")).To(Equal("top"))
		Expect(w.Path("sub/data/old")).NotTo(BeAnExistingFile())
	})

	It("shows in the approval, and changes nothing of what rules say", func() {
		w := world.New()
		w.Write("my sub/file", "")
		w.Commit()
		w.Serve(scripted.Turns(in("my sub", "ls"), in("my sub", "rm file"), in("my sub", "mkdir made"), in("my sub", "touch new"), finish),
			`permissions.deny = ["rm *"]`, `permissions.allow = ["mkdir *"]`)
		w.StartOnTerminal("run", "task").Sees("cd 'my sub'; touch new").Sees(`allow\?`).Type("y\r").Exits(0)
		Expect(results(w)).To(HaveExactElements("exit code 0\nfile", ContainSubstring("permissions.deny"), "exit code 0", "exit code 0"))
		Expect(w.Path("my sub/new")).To(BeAnExistingFile())
	})
})

var _ = Describe("a command in the foreground", func() {
	const listen = "import socket, sys, time\ns = socket.create_server(('127.0.0.1', 0))\nopen('port', 'w').write(str(s.getsockname()[1]))\n"

	It("goes on as a job after timeout_s", func() {
		w := world.New()
		w.Script(scripted.Use("run_command", args{"command": "until [ -e go ]; do sleep 0.05; done; echo late", "timeout_s": 0.1}),
			send("x"), scripted.Run("touch go"), scripted.Use("read_background", args{"id": "bg1", "wait_s": 60}), finish)
		w.Run().Exits(0)
		Expect(results(w)).To(HaveExactElements(And(ContainSubstring("after 0.1 s"), ContainSubstring("id: bg1")),
			ContainSubstring("background: true"), "exit code 0", "exit code 0\nlate"))
	})

	It("becomes a job with its address and its input if it is a server, and is waited for if it is a test that listens", func() {
		_, err := exec.LookPath("python3")
		world.Need(err == nil, "python3")
		w := world.New()
		w.Write("server.py", listen+"for line in sys.stdin: print('got', line.strip())\n")
		w.Write("check_server.py", listen+"print('Listening on http://localhost:8000')\ntime.sleep(3)\nprint('passed')\n")
		w.Commit()
		w.Script(scripted.Run("python3 check_server.py"), scripted.Run("python3 server.py"), scripted.Run("cat port"), send("r"),
			scripted.Use("write_background", args{"id": "bg1", "eof": true, "wait_s": 60}), send("r"), finish)
		w.Run().Exits(0)
		port := strings.TrimPrefix(results(w)[2], "exit code 0\n")
		Expect(results(w)).To(HaveExactElements(HaveSuffix("passed"), ContainSubstring("127.0.0.1:"+port+", so it is now a background job with id: bg1"),
			HavePrefix("exit code 0"), "still running\ngot r\n", "exit code 0", ContainSubstring("has exited")))
	})
})

var _ = Describe("input to a job", func() {
	prepare := func(w *world.World) {
		w.Write("repl", "#!/bin/sh\nexec sh\n")
		w.Write("precious", "")
		w.Commit()
	}

	It("is held to deny rules, also in pieces, and to the hooks of commands", func() {
		w := world.New()
		prepare(w)
		w.Serve(scripted.Turns(background("sh repl"), send("rm precious"), send("r\\"), send("echo forbidden"), send("echo fine"), finish),
			`permissions.deny = ["rm *"]`, `hooks.before_tool = [{tools = ["run_command"], command = ["sh", "-c", "! grep -q 'command.:.echo forbidden' || exit 2"]}]`)
		w.Run().Exits(0)
		Expect(results(w)[1:]).To(HaveExactElements(ContainSubstring("denied"), ContainSubstring("cannot be checked"), ContainSubstring("blocked"), "still running\nfine\n"))
		Expect(w.Path("precious")).To(BeAnExistingFile())
	})

	It("is asked about, though a rule allows the job and the same words", func() {
		w := world.New()
		prepare(w)
		w.Serve(scripted.Turns(background("sh repl"), send("touch made"), finish), `permissions.allow = ["sh repl", "touch *"]`)
		w.StartOnTerminal("run", "task").Sees("bg1 <<< touch made").Sees(`allow\?`).Type("n\r").Exits(0)
		Expect(results(w)[1]).To(ContainSubstring("denied"))
		Expect(w.Path("made")).NotTo(BeAnExistingFile())
	})
})

var _ = Describe("a long output", func() {
	keptAt := regexp.MustCompile(`output://\d+`)
	kept := func(w *world.World) []string {
		files, _ := filepath.Glob(filepath.Join(w.StateDir(), "repos/*/work/*/long-outputs/*"))
		return files
	}

	It("can be paged and searched, with no key, after a resume too, until its session is removed", func() {
		const key = "sk-0123456789abcdefghij"
		w := world.New().With("MOCK_KEY=" + key)
		w.Serve(func(_ context.Context, r scripted.Request) scripted.Reply {
			path := keptAt.FindString(strings.Join(r.Results(), ""))
			return []scripted.Reply{
				scripted.Run("seq 12000; printf 'needle sk-0123456789'; echo abcdefghij; seq 12002 24000"),
				scripted.Use("search", args{"pattern": "needle", "path": path}),
				scripted.Use("read_file", args{"path": "output://../../../../../daemon.log"}),
				finish,
				scripted.Use("read_file", args{"path": path, "start_line": 12000, "limit": 3}),
				finish,
			}[r.Turn()]
		})
		w.Run().Exits(0)
		Expect(results(w)).To(HaveExactElements(And(ContainSubstring("24000 lines"), Not(ContainSubstring("needle"))),
			ContainSubstring(":12001:needle [redacted]"), ContainSubstring("keeps no output")))
		Expect(kept(w)).To(HaveLen(1))
		Expect(w.Read(kept(w)[0])).NotTo(ContainSubstring(key))
		Expect(w.Git("status", "--porcelain", "--ignored")).To(BeEmpty())

		w.OK("resume", "--auto-approve", "--steer", "look again")
		Expect(results(w)).To(ContainElement(HavePrefix("12000\t12000\n12001\tneedle [redacted]\n12002\t12002\n")))
		w.OK("sessions", "remove", w.Show().SessionID)
		Expect(kept(w)).To(BeEmpty())
	})

	It("keeps no run from passing, or from delivering what it built", func() {
		w := world.New()
		w.Write(".gitignore", "dist/\n")
		w.Commit()
		w.Serve(scripted.Turns(scripted.Run("mkdir dist; echo built >dist/app.js; seq 30000"), finish), `harness.verify.command = ["seq", "30001"]`)
		w.Run().Exits(0)
		Expect(w.Show().Status).To(Equal("passed"))
		Expect(w.Read("dist/app.js")).To(Equal("built\n"))
		Expect(kept(w)).NotTo(BeEmpty())
	})

	It("is kept for the gate too", func() {
		w := world.New()
		w.Serve(func(_ context.Context, r scripted.Request) scripted.Reply {
			return []scripted.Reply{
				scripted.Use("run_verify_command", args{}), scripted.Use("search", args{"pattern": "^15000$", "path": keptAt.FindString(r.LastResult())}), finish,
			}[r.Turn()]
		}, `harness.verify.command = ["seq", "30000"]`)
		w.Run().Exits(0)
		Expect(results(w)[1]).To(HaveSuffix(":15000:15000\n"))
	})
})
