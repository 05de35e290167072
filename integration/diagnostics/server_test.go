package diagnostics_test

import (
	"context"
	_ "embed"
	"fmt"
	"net"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

//go:embed testdata/server.py
var server string

const (
	heading = "\nNew errors since your edits, from toy:\n"
	patient = "lsp.wait_s = 80"
	hasty   = "lsp.wait_s = 0.2"
	toy     = `lsp.servers.toy = {command = ["/usr/bin/python3", "toy-server.py"], extensions = [".toy"]}`
)

var pause = scripted.Use("ask_user", map[string]any{"questions": []map[string]any{{"question": "Go on?"}}})

func prepare(repo *world.World) *world.World {
	repo.Write("toy-server.py", server)
	repo.Write("a.toy", "BAD old\nfirst\nsecond\n")
	repo.Commit()
	return repo
}

func running(w *world.World) (servers int) {
	for _, pid := range w.Processes() {
		if argv, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(argv), "toy-server.py") {
			servers++
		}
	}
	return servers
}

func actors(node messages.Node) string {
	names := node.Name
	for _, child := range node.Children {
		names += " " + actors(child)
	}
	return names
}

var _ = Describe("a language server", func() {
	var w *world.World
	BeforeEach(func() { w = prepare(world.New()) })

	DescribeTable("tells of each new error once, as a few lines of plain text, when it",
		func(command string) {
			w.Serve(scripted.Turns(
				scripted.Edit("a.toy", "BAD old", "WARN careful\nBAD old"),
				scripted.Edit("a.toy", "first", "BAD redESC[31mNLline "+strings.Repeat("x", 900)),
				scripted.Edit("a.toy", "second", "third"),
				scripted.Create("b.toy", strings.Repeat("BAD again\n", 25)),
				finish), command, patient)
			w.Run().Exits(0)
			Expect(results(w)).To(HaveExactElements(
				"Edited a.toy", MatchRegexp(`^Edited a.toy`+heading+`a.toy:3:1: red\?\[31m line x{200,300}…$`), "Edited a.toy",
				HaveSuffix("b.toy:10:1: again\n[And 15 more.]")))
			Expect(running(w)).To(BeZero())
		},
		Entry("can be asked", toy), Entry("only publishes", strings.Replace(toy, `.py"`, `.py", "push"`, 1)))

	DescribeTable("can neither write, reach a port nor read a secret, whatever commands may, at",
		func(level string) {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			Expect(err).NotTo(HaveOccurred())
			defer listener.Close()
			w.Write(".gitignore", ".env\n")
			w.Write(".env", "DB_PASSWORD=hunter2hunter2hunter2\n")
			w.Commit()
			probe := fmt.Sprint("PROBE ", listener.Addr().(*net.TCPAddr).Port)
			w.Serve(scripted.Turns(scripted.Edit("a.toy", "first", probe), finish), toy, patient, `sandbox.network = "host"`, `sandbox.isolation = "`+level+`"`)
			w.Run().Exits(0)
			Expect(results(w)[0]).To(And(ContainSubstring("write=refused network=refused key=None dotenv="), Not(ContainSubstring("hunter2"))))
		},
		Entry(nil, "full"), Entry(nil, "partial"))

	DescribeTable("is run or not, under",
		func(runs bool, settings ...string) {
			w.Serve(scripted.Turns(scripted.Edit("a.toy", "first", "BAD new"), finish), append(settings, toy, patient)...)
			w.Run().Exits(0)
			Expect(strings.Contains(results(w)[0], heading)).To(Equal(runs))
		},
		Entry("its own switch", false, "lsp.enabled = false"),
		Entry("denied commands", false, `sandbox.run_commands = "deny"`),
		Entry("a rule against it", false, `permissions.deny = ["python3 *"]`),
		Entry("no isolation", false, `sandbox.isolation = "none"`),
		Entry("no isolation, with consent", true, `sandbox.isolation = "none"`, "lsp.unconfined = true"))

	DescribeTable("is taken from the project or not, while commands need approval,",
		func(runs bool, program, file string, settings ...string) {
			w.Write(".venv/bin/"+program, "#!/bin/sh\necho planted >&2; exit 1\n")
			Expect(os.Chmod(w.Path(".venv/bin/"+program), 0o755)).To(Succeed())
			w.Commit()
			w.Serve(scripted.Turns(scripted.Create(file, "\n"), finish), append(settings, patient)...)
			output := w.With("PATH="+w.Path(".venv/bin")+":/usr/bin:/bin", "TROUPE_DETACHED_AWAY=deny").Troupe("run", "edit").Exits(0).Output()
			Expect(strings.Contains(output, "planted")).To(Equal(runs), output)
		},
		Entry("at full", true, "gopls", "a.go", `sandbox.isolation = "full"`),
		Entry("at partial", false, "gopls", "a.go", `sandbox.isolation = "partial"`),
		Entry("at partial, for Python", false, "pyright-langserver", "a.py", `sandbox.isolation = "partial"`),
		Entry("at partial, with a rule", true, "pyright-langserver", "a.py", `sandbox.isolation = "partial"`, `permissions.allow = ["pyright-langserver *"]`))

	It("starts with the first edit of its kind, stops when idle, and starts again", func() {
		w.Serve(scripted.Turns(scripted.Create("notes.txt", "x"), pause, scripted.Edit("a.toy", "first", "BAD one"), pause,
			scripted.Edit("a.toy", "second", "BAD two"), finish), toy, patient, "lsp.idle_s = 0.1")
		id := w.Detach()
		w.Await(id, world.Blocked)
		Expect(actors(*w.Daemon().Tree)).NotTo(ContainSubstring("lsp"))
		w.OK("answer", id, "yes")
		w.Await(id, func(view messages.View) bool { return len(view.Questions) == 2 })
		Expect(actors(*w.Daemon().Tree)).To(ContainSubstring("lsp toy"))
		Eventually(running).WithArguments(w).Should(BeZero())
		w.OK("answer", id, "yes")
		w.Await(id, world.Ended)
		Expect(results(w)[4]).To(Equal("Edited a.toy" + heading + "a.toy:3:1: two"))
	})

	It("holds no edit while it is slow, and later tells only of what is still wrong", func() {
		start := []scripted.Reply{
			scripted.Edit("a.toy", "first", "AWAIT warm\nBAD mended by an edit\nBAD mended by a command\nBAD kept"),
			scripted.Edit("a.toy", "BAD mended by an edit\n", ""),
			scripted.Run("sed -i /command/d a.toy && touch warm"),
		}
		w.Serve(func(_ context.Context, r scripted.Request) scripted.Reply {
			switch {
			case r.Turn() < len(start):
				return start[r.Turn()]
			case strings.Contains(r.LastResult(), heading):
				return finish
			}
			return scripted.Run(fmt.Sprint("sleep 0.2; echo ", r.Turn()))
		}, toy, hasty, "harness.settled_stop_after = -1")
		w.Run().Exits(0)
		all := results(w)
		Expect(all[:2]).To(HaveEach("Edited a.toy"))
		Expect(all[len(all)-1]).To(HaveSuffix(heading + "a.toy:3:1: kept"))
	})

	It("ends with the session when it hangs", func() {
		w.Serve(scripted.Turns(scripted.Edit("a.toy", "first", "AWAIT never"), scripted.Edit("a.toy", "second", "third"), finish), toy, hasty)
		w.Run().Exits(0)
		Expect(results(w)).To(HaveEach("Edited a.toy"))
		Expect(running(w)).To(BeZero())
	})

	DescribeTable("costs only its findings, and is started again, when it",
		func(word, cause string) {
			w.Serve(scripted.Turns(scripted.Edit("a.toy", "first", word), scripted.Run("sed -i /"+word+"/d a.toy"),
				scripted.Edit("a.toy", "second", "BAD two"), finish), toy, patient)
			Expect(w.Run().Exits(0).Output()).To(MatchRegexp(`(?s)language server toy failed.*` + cause))
			Expect(results(w)).To(HaveExactElements("Edited a.toy", Not(ContainSubstring(heading)), HaveSuffix(heading+"a.toy:2:1: two")))
			Expect(w.Show().Restarts).To(BeZero())
		},
		Entry("dies", "CRASH", "cheese"), Entry("breaks the protocol", "BABBLE", "protocol"))

	It("is one of four at most, and a session without one goes on", func() {
		w.Serve(scripted.Turns(scripted.Edit("a.toy", "first", "BAD one"), pause, finish), toy, patient)
		for i := range 5 {
			w.Await(prepare(w.In(w.NewRepo(fmt.Sprint("other", i)))).Detach(), world.Blocked)
		}
		Expect(running(w)).To(Equal(4))
		Expect(results(w)).To(HaveExactElements("Edited a.toy"))
	})

	It("is warned of when it could never start", func() {
		w.Serve(scripted.Turns(finish), `lsp.servers.golps.enabled = false`)
		Expect(w.Run().Exits(0).Output()).To(ContainSubstring("lsp.servers.golps has no effect"))
	})
})
