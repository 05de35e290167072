package scripts_test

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

var _ = Describe("what a script is told", func() {
	var w *world.World
	BeforeEach(func() { w = world.New() })

	It("is the session's object alone, with the conversation and a hook's output kept off stdout", func() {
		w.Serve(scripted.Turns(scripted.Create("a.txt", "a\n"), scripted.Finish("made a")), `notify.on_complete = ["echo", "hooked"]`)
		run := w.Run("--json").Exits(0)
		shown := world.JSON[object](w, "sessions", "show", "--json")
		shown["result"] = nil
		Expect(printed(run)).To(And(Equal(shown), has("end_summary", "made a")))
		Expect(run.Stderr()).To(ContainSubstring("a.txt"))
	})

	It("has an ask's answer and a plan's text", func() {
		w.Serve(scripted.InOrder(scripted.Say("forty-two"), scripted.Use("finish_planning", object{"summary": "s", "plan_markdown": "# Steps\n"})))
		Expect(printed(w.Troupe("ask", "--json", "what?").Exits(0))).To(has("end_summary", "forty-two"))
		Expect(printed(w.Troupe("plan", "--auto-approve", "--json", "how?").Exits(0))).To(has("plan", ContainSubstring("# Steps")))
		Expect(printed(w.Troupe("plan", "show", "--json").Exits(0))).To(has("plan", ContainSubstring("# Steps")))
	})

	It("is one object after a failure, a stop, a detach and a refusal", func() {
		w.Serve(scripted.InOrder(scripted.Reply{Status: 400, Text: "no"}, hang, hang))
		Expect(printed(w.Run("--json").Exits(1))).To(And(has("stop_reason", "provider_error"), has("exit_code", 1.0)))

		resumed := w.Start("resume", "--json")
		Eventually(resumed.Stderr).Should(ContainSubstring("pondering"))
		resumed.Signal(syscall.SIGTERM)
		Expect(printed(resumed.Exits(130))).To(And(has("status", "stopped"), has("executions", 2.0)))

		Expect(printed(w.Troupe("ask", "--json", "--detach", "--session-id", "d", "what?").Exits(0))).To(And(has("session_id", "d"), has("live", true)))
		Expect(printed(w.Troupe("resume", "--json", "d").Exits(2))).To(And(has("error", ContainSubstring("still running")), has("exit_code", 2.0)))
	})

	It("is, under --events, what attach --raw prints, each event once, through a daemon's death and a resume", func() {
		w.Serve(scripted.InOrder(look, hang, scripted.Finish("first"), scripted.Finish("second")))
		run := w.Start("run", "--auto-approve", "--events", "work")
		Eventually(run.Stderr).Should(ContainSubstring("pondering"))
		Expect(run.Stdout()).To(ContainSubstring("list_dir"))
		Expect(syscall.Kill(*w.Daemon().PID, syscall.SIGKILL)).To(Succeed())
		first := run.Exits(0).Stdout()
		Expect(first).To(Equal(w.OK("attach", "--raw")))
		second := w.OK("resume", "--events", "--steer", "more")
		Expect(first + second).To(Equal(w.OK("attach", "--raw")))
	})

	It("stops the session when the reader of its events has gone", func() {
		w.Script(hang)
		reader, writer, err := os.Pipe()
		Expect(err).NotTo(HaveOccurred())
		defer writer.Close()
		Expect(reader.Close()).To(Succeed())
		cmd := w.Command(w.Binary, "ask", "--events", "what?")
		cmd.Stdout = writer
		world.Launch(cmd).Exits(141)
		Expect(w.Show().Live).To(BeFalse())
	})

	It("ends after --max-turns, which a resume keeps or replaces", func() {
		w.Serve(func(_ context.Context, r scripted.Request) scripted.Reply {
			if r.Turn() == 7 {
				return scripted.Say("found")
			}
			return scripted.Use("search", object{"pattern": strings.Repeat("x", r.Turn()+1)})
		}, "harness.max_turns = 1")
		Expect(w.Troupe("ask", "--max-turns", "2", "look").Exits(1).Stderr()).To(ContainSubstring("2 turns (--max-turns)"))
		Expect(printed(w.Troupe("resume", "--json").Exits(1))).To(And(has("stop_reason", "max_turns"), has("turn", 4.0)))
		Expect(printed(w.Troupe("resume", "--json", "--max-turns", "-1").Exits(0))).To(has("turn", 8.0))
	})

	It("refuses flags that cannot go together", func() {
		w.Script()
		w.Run("--max-turns", "0").Refuses("1 or more")
		w.Run("--json", "--events").Refuses("pass one")
		w.Run("--events", "--detach").Refuses("attach --raw")
		w.Run("--json", "--tui").Refuses("--tui")
		Expect(w.Model.Requests()).To(BeEmpty())
	})
})
