package projects_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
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

// The numbers of the backlog's tasks. The first six start together, from one commit.
const (
	lastExport = 4 // these all add a line at one place in index.js
	lastOption = 6 // these pass alone, and are red together
	impossible = 11
	asking     = 17
	nested     = 23 // which builds on the one before it
	backlog    = 30

	answer = "call it seventeen"
)

func backlogFile() string {
	lines := []string{"# Backlog", "", "- [x] Release 1.7.3"}
	for n := 1; n <= backlog; n++ {
		indent := ""
		if n == nested {
			indent = "  "
		}
		lines = append(lines, fmt.Sprintf("%s- [ ] Task %d", indent, n), indent+"  With a test.")
	}
	return strings.Join(lines, "\r\n")
}

// workOf is a script that does a task, or mends it. It can be run twice, as the model does when a kill hides its outcome.
func workOf(n int, sentBack bool) string {
	test := func(claim string) string {
		return fmt.Sprintf("cat > test/task%d.js <<EOF\nvar test = require('tape');\n\ntest('task %[1]d', function (t) {\n    t.ok(%s);\n    t.end();\n});\nEOF", n, claim)
	}
	switch {
	case n <= lastExport:
		return fmt.Sprintf(`sed -i '/^<<<<<<< /d; /^=======$/d; /^>>>>>>> /d' index.js
			grep -q 'exports.task%d ' index.js || sed -i '1i exports.task%[1]d = %[1]d;' index.js
			`, n) + test(fmt.Sprintf("require('..').task%d === %[1]d", n))
	case n <= lastOption:
		letter := "x"
		if sentBack {
			letter = fmt.Sprint(n)
		}
		return fmt.Sprintf("mkdir -p options && echo %s > options/task%d\n", letter, n) +
			test(`(all => new Set(all).size === all.length)(require('fs').readdirSync('options').map(f => require('fs').readFileSync('options/' + f, 'utf8')))`)
	case n == impossible:
		return fmt.Sprintf(`sed -i "s/}).join(' ');/}).join('');/" index.js`+"\n%s", test("true"))
	}
	base := "require('..').quote"
	if n == nested {
		base = fmt.Sprintf("require('./task%d')", n-1)
	}
	return fmt.Sprintf("mkdir -p lib && echo \"module.exports = words => %s(words)\" > lib/task%d.js\n", base, n) +
		test(fmt.Sprintf("require('../lib/task%d')(['a', 'b']) === 'a b'", n))
}

// worker decides from the conversation alone, so a request that is sent again gets the same reply.
func worker(_ context.Context, r scripted.Request) scripted.Reply {
	var n int
	if _, err := fmt.Sscanf(r.UserText(), "Task %d", &n); err != nil {
		return scripted.Reply{Status: 400, Text: "that is no task of the list"}
	}
	var lastCall string
	for _, message := range r.Messages {
		if len(message.Calls) > 0 {
			lastCall = message.Calls[0].Name
		}
	}
	switch {
	case n == asking && !strings.Contains(string(r.Body), answer):
		return scripted.Use("ask_user", map[string]any{"questions": []map[string]any{{"question": "What shall it be called?"}}})
	case lastCall == "run_command" && strings.Contains(r.LastResult(), "APPLIED"):
		return scripted.Use("finish_session", map[string]any{"summary": "Done.", "commit_message": fmt.Sprint("Do task ", n)})
	}
	return scripted.Run("set -e\n" + workOf(n, strings.Contains(r.UserText(), "has not landed")) + "\necho APPLIED")
}

// killAtRandom kills the daemon every few model calls or landings, until the list's execution ends.
func killAtRandom(w *world.World, run *world.Process, random *rand.Rand) (kills int) {
	GinkgoHelper()
	running := func() bool { return supervisor.Born(run.Cmd.Process.Pid) != "" }
	progress := func() int { return len(w.Model.Requests()) + 2*strings.Count(run.Stdout(), " landed: ") }
	for {
		due := progress() + 2 + random.IntN(20)
		Eventually(func() bool { return progress() >= due || !running() }).Should(BeTrue(), run.Output)
		var daemon messages.DaemonStatus
		Eventually(func() bool { // what was counted may be from before the last kill
			return !running() || json.Unmarshal([]byte(w.Troupe("daemon", "status", "--json").Stdout()), &daemon) == nil && daemon.PID != nil
		}).Should(BeTrue(), run.Output)
		if daemon.PID == nil {
			return kills
		}
		pid := *daemon.PID
		time.Sleep(time.Duration(random.IntN(800)) * time.Millisecond)
		Expect(syscall.Kill(pid, syscall.SIGKILL)).To(Succeed())
		Eventually(supervisor.Born).WithArguments(pid).Should(BeEmpty())
		kills++
	}
}

var _ = It("works through a backlog of 30 tasks on a real module, however often the daemon is killed", func() {
	w := node.checkOut("full")
	w.Serve(worker, "harness.verify.retries = 0")
	w.Write(w.Root+"/backlog.md", backlogFile())
	before := w.Git("rev-parse", "main")

	run := w.Start("run", "--auto-approve", "--session-id", "night", "--tasks", w.Root+"/backlog.md", "--jobs", fmt.Sprint(lastOption))
	kills := killAtRandom(w, run, rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0)))
	AddReportEntry(fmt.Sprintf("%d kills with seed %d", kills, GinkgoRandomSeed()))
	Expect(kills).To(BeNumerically(">", 2), run.Output)
	_, digest, _ := strings.Cut(run.Exits(4).Stdout(), "\nlanded (")
	Expect(digest).To(And(
		ContainSubstring("28 of 30 tasks landed · 1 set aside · 1 waiting for an answer"),
		MatchRegexp(`set aside \(1\)\n +t11 +Task 11 +troupe/night-t11.*\n.*the gate is red`),
		MatchRegexp(`t17 .*\n +What shall it be called\?\n +\$ troupe answer night --question night-t17/q1 TEXT`),
	))

	By("answering in the morning")
	w.OK("answer", "night", "--question", "night-t17/q1", answer)
	w.Troupe("resume", "night").Exits(4)
	view := w.Show("night")
	Expect(view.List.With(messages.ListSetAside)).To(HaveExactElements(HaveField("ID", "t11")))
	Expect(w.Git("show", "troupe/night-t11:index.js")).To(ContainSubstring("join('')"))
	mended := slices.DeleteFunc(slices.Clone(view.List.Tasks), func(task messages.ListTask) bool { return task.Mends == 0 })
	Expect(mended).To(HaveLen(lastOption-2), "all but the first of each kind of collision")
	var spent messages.Usage
	for _, id := range view.Children {
		spent = spent.Plus(w.Show(id).Usage)
	}
	Expect(view.Usage).To(Equal(spent))
	Expect([]string{w.Git("rev-parse", "main"), w.Git("status", "--porcelain")}).To(Equal([]string{before, ""}))

	By("finding each task once on the branch, with the project's tests green at every commit")
	var subjects []string
	clone := node.freshClone(w)
	for _, task := range view.List.With(messages.ListLanded) {
		subjects = append(subjects, "Do task "+task.ID[1:])
		Expect(w.Git("show", "--format=", "--name-only", task.Commit, "--", "test")).To(Equal("test/task" + task.ID[1:] + ".js"))
	}
	Expect(subjects).To(HaveLen(backlog - 1))
	history := func(branch string) []string {
		return strings.Split(w.Git("log", "--reverse", "--format=%s", before+".."+branch), "\n")
	}
	Expect(history("troupe/night")).To(Equal(subjects))
	for _, commit := range strings.Fields(w.Git("rev-list", before+"..troupe/night")) {
		clone.Git("checkout", "--quiet", commit)
		shell(clone, "node_modules/.bin/tape test/*.js").Exits(0)
	}

	w.OK("sessions", "merge", "night")
	Expect(history("main")).To(Equal(subjects))
	Expect(w.Git("diff", "troupe/night")).To(BeEmpty())
})
