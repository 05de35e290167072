package long_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

const (
	green  = `harness.verify.command = ["true"]`
	red    = `harness.verify.command = ["false"]`
	slow   = `harness.verify = { command = ["sleep", "600"], timeout_s = 0.05, retries = 0 }`
	off    = `harness.verify.when = "never"`
	metric = `harness.metric = { command = ["cat", "score"], pattern = 'score (\d+)', goal = "minimize" }`
	// blockCommits makes commits fail: a branch cannot be made where a directory of branches is.
	blockCommits = `mkdir -p .git/refs/heads/troupe/stuck && git rev-parse HEAD > .git/refs/heads/troupe/stuck/x; echo new > a.txt`
)

var (
	edit   = scripted.Create("a.txt", "a\n")
	finish = scripted.Finish("done")
)

func always(reply scripted.Reply) scripted.Script {
	return each(func(int) scripted.Reply { return reply })
}

func after(first scripted.Reply, rest func(int) scripted.Reply) scripted.Script {
	return each(func(turn int) scripted.Reply {
		if turn == 0 {
			return first
		}
		return rest(turn)
	})
}

func finishing(int) scripted.Reply { return finish }

var _ = DescribeTable("each end has its reason, headline and exit code",
	func(script scripted.Script, reason messages.EndReason, headline string, code int, settings ...string) {
		w := world.New()
		w.Serve(script, settings...)
		expectEnd(w, w.Run("--session-id", "stuck"), reason, headline, code)
	},
	Entry("a finish over a green gate", after(edit, finishing), messages.EndFinishSession, "passed", 0, green),
	Entry("a finish with no gate", after(edit, finishing), messages.EndFinishSession, "finished", 0),
	Entry("a finish over a red gate", after(edit, finishing), messages.EndFinishSession, "finished · gate red", 4, red),
	Entry("a finish over a gate that times out", after(edit, finishing), messages.EndFinishSession, "finished · gate timed out", 4, slow),
	Entry("a finish with the harness gate off", after(edit, finishing), messages.EndFinishSession, "finished · unverified", 0, green, off),
	Entry("a finish with a gate that may not run", after(edit, finishing), messages.EndFinishSession, "finished · unverified", 4, green, `sandbox.run_commands = "deny"`),
	Entry("a last answer with no call", scripted.Turns(edit), messages.EndSilentFinish, "finished · no finish call", 0, green),
	Entry("a last answer over a red gate", scripted.Turns(edit), messages.EndSilentFinish, "finished · gate red", 4, red),
	Entry("empty replies", always(scripted.Reply{}), messages.EndWentQuiet, "failed · went quiet", 1),
	Entry("the same call again and again", always(scripted.Run("echo same")), messages.EndLoopGuard, "failed · loop guard killed", 1),
	Entry("calls that all fail", each(func(turn int) scripted.Reply {
		return scripted.Use("read_file", args{"path": fmt.Sprint("missing", turn)})
	}),
		messages.EndToolErrorStuck, "failed · tool error stuck", 1),
	Entry("edits that leave the gate failing in the same way", each(func(turn int) scripted.Reply { return scripted.Run(fmt.Sprintf("echo %d > a.txt", turn)) }),
		messages.EndNoProgress, "failed · no progress", 1, red, `harness.verify.when = "turn"`),
	Entry("idling over a green gate", after(edit, idle), messages.EndVerifySettled, "finished · settled", 0, green, "harness.settled_stop_after = 3"),
	Entry("idling over a red gate", after(edit, idle), messages.EndSettled, "finished · gate red", 4, red, "harness.settled_stop_after = 3"),
	Entry("idling with no gate", after(edit, idle), messages.EndSettled, "finished · unverified", 0, "harness.settled_stop_after = 3"),
	Entry("idling with the settled stop off", after(edit, idle), messages.EndMaxTurns, "failed · max turns", 1, "harness.settled_stop_after = -1", "harness.max_turns = 15"),
	Entry("a metric that stops improving", each(func(turn int) scripted.Reply {
		return scripted.Run(fmt.Sprintf("echo score %d, turn %d > score", max(7, 10-turn), turn))
	}), messages.EndMetricPlateau, "finished · metric plateau", 0, green, metric),
	Entry("a gate that the model calls stale", scripted.Turns(edit, scripted.Use("finish_session", args{"summary": "moved the tests", "stale_gate": "true"})),
		messages.EndGateStale, "finished · gate stale", 4, red),
	Entry("a gate that was red from the start", after(edit, finishing), messages.EndGateRedAtBase, "finished · gate red at base", 4, red, "harness.verify.at_start = true"),
	Entry("a gate whose program is missing", after(edit, finishing), messages.EndGateUnexecutable, "failed · verify command unexecutable", 1, `harness.verify.command = ["no-such-program"]`),
	Entry("edits that could not be committed", after(scripted.Run(blockCommits), finishing), messages.EndFinishSession, "passed · not committed", 5, green, `sandbox.protect_git = "off"`),
	Entry("edits with commits turned off", after(edit, finishing), messages.EndFinishSession, "passed", 0, green, "git.commit_per_turn = false"),
	Entry("a spent budget", each(idle), messages.EndBudgetExhausted, "failed · budget exhausted", 3, "budget.max_tokens_fallback = 3000"),
	Entry("a provider that refuses", always(scripted.Reply{Status: 401, Text: "bad key"}), messages.EndProviderError, "failed · provider error", 1),
)

var _ = Describe("the harness", func() {
	It("nudges a quiet model as often as it is told to, and lets it recover", func() {
		w := world.New()
		w.Serve(scripted.InOrder(scripted.Reply{}, scripted.Reply{}, finish), "harness.went_quiet_max_nudges = 2")
		expectEnd(w, w.Run(), messages.EndFinishSession, "finished", 0)
		Expect(lastRequest(w).UserText()).To(ContainSubstring("Your reply was empty"))
	})

	It("does not take a repeated command that changes the tree for a loop", func() {
		w := world.New()
		w.Serve(always(scripted.Run("echo more >> a.txt")), "harness.loop_guard_kill_threshold = 3", "harness.max_turns = 6")
		expectEnd(w, w.Run(), messages.EndMaxTurns, "failed · max turns", 1)
	})

	It("tells the model the metric after each change, and when it asks", func() {
		w := world.New()
		w.Write("score", "score 9\n")
		w.Commit()
		w.Serve(scripted.Turns(scripted.Run("echo score 4 > score"), scripted.Use("run_metric_command", nil), finish), metric)
		w.Run().Exits(0)
		Expect(lastRequest(w).UserText()).To(And(ContainSubstring("The metric is 9;"), ContainSubstring("The metric is 4; the best before was 9")))
		Expect(lastRequest(w).LastResult()).To(ContainSubstring("The metric is 4; the best before was 4"))
	})

	DescribeTable("lands a run under git.auto_merge only after finish_session with exit 0",
		func(script scripted.Script, gate string, landed bool) {
			w := world.New()
			w.Serve(script, gate, "git.auto_merge = true")
			w.Run()
			recorded, onMain, clean := w.Show().MergedInto == "main", w.Git("ls-tree", "--name-only", "HEAD", "a.txt") != "", w.Git("status", "--porcelain") == ""
			Expect([]bool{recorded, onMain, clean}).To(HaveEach(landed))
		},
		Entry("a pass", after(edit, finishing), green, true),
		Entry("a red gate", after(edit, finishing), red, false),
		Entry("no finish call", scripted.Turns(edit), green, false),
	)

	It(`leaves commits to the model under git.control = "model"`, func() {
		w := world.New()
		w.Serve(scripted.Turns(edit, scripted.Run("git add a.txt && git commit -qm 'by the model'"), finish), green, `git.control = "model"`)
		expectEnd(w, w.Run(), messages.EndFinishSession, "passed", 0)
		Expect(w.Git("log", "-1", "--format=%s by %an")).To(Equal("by the model by Tester"))
		Expect(w.Git("branch", "--list", "troupe/*")).To(BeEmpty())
		Expect(w.OK("sessions", "diff")).To(ContainSubstring("+a\n"))
	})

	It("runs notify.on_complete once the end can be seen, without the key", func() {
		w := world.New()
		told := w.Root + "/told"
		w.Serve(scripted.Turns(finish), fmt.Sprintf(`notify.on_complete = ["sh", "-c", 'env > %s.tmp; %s attach --json >> %[1]s.tmp; mv %[1]s.tmp %[1]s']`, told, w.Binary))
		id := w.Detach()
		Eventually(func() string { return w.Read(told) }).Should(And(
			ContainSubstring("TROUPE_SESSION_ID="+id), ContainSubstring("AGENT6_SESSION_OK=1"), ContainSubstring(`"live": false`), Not(ContainSubstring(world.Key))))
	})
})
