package audit_test

import (
	"encoding/json"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

// pause runs a mission until it queues a call, and returns that.
func pause(w *world.World, args ...string) messages.AuditRow {
	GinkgoHelper()
	var view messages.View
	Expect(json.Unmarshal([]byte(w.Troupe(append([]string{"do", "--hitl", "--json", "count"}, args...)...).Exits(1).Stdout()), &view)).To(Succeed())
	Expect(view.Status).To(Equal("paused"))
	waiting := rows(w, "hitl", "list")
	Expect(waiting).NotTo(BeEmpty())
	return waiting[len(waiting)-1]
}

var _ = Describe("A queued call", func() {
	var w *world.World
	BeforeEach(func() {
		w = world.New()
		w.Script(scripted.Run("echo ran >> count.txt"), finish)
	})

	It("runs once when approved, from any directory and across kills", func() {
		call := pause(w, "--workspace-id", "ws")
		Expect(call).To(And(HaveField("Tool", "run_command"), HaveField("Arguments", MatchJSON(`{"command": "echo ran >> count.txt"}`)), HaveField("WorkspaceID", "ws")))
		w.Troupe("resume", call.SessionID).Exits(1)
		killDaemon(w)
		Expect(rows(w.In(w.Root), "hitl", "list")).To(ConsistOf(call))
		w.In(w.Root).OK("hitl", "approve", call.ID[:6])
		killDaemon(w)
		Expect(w.OK("hitl", "list", "--json")).To(MatchJSON("[]"))
		Expect(w.Read("count.txt")).To(BeEmpty())

		w.OK("resume", call.SessionID)
		w.Troupe("resume", call.SessionID, "--steer", "anything else?")
		Expect(w.Read("count.txt")).To(Equal("ran\n"))
		Expect(types(rows(w, "hitl", "history"))).To(Equal([]string{"call.pending", "call.approved"}))
		Expect(rows(w, "audit", "show")).To(ContainElement(And(HaveField("ID", call.ID), HaveField("Status", "approved"))))
		Expect(w.OK("audit", "verify")).To(ContainSubstring("approval queue, 2 records"))

		w.Write("queue.jsonl", strings.Replace(w.OK("audit", "export", "--queue"), `"status":"approved"`, `"status":"denied"`, 1))
		Expect(fails(w, "queue.jsonl")).To(ContainSubstring("record 2 was edited"))
	})

	It("is refused when denied, for good, even with no trail", func() {
		call := pause(w, "--no-audit")
		w.OK("hitl", "deny", call.ID)
		w.Troupe("hitl", "approve", call.ID).Refuses("already denied")
		w.OK("resume", call.SessionID)
		Expect(w.Path("count.txt")).NotTo(BeAnExistingFile())
		Expect(w.OK("hitl", "history")).To(ContainSubstring(call.ID + "  denied"))
		Expect(rows(w, "audit", "show")).To(BeEmpty())
	})

	It("gets one decision however many race to give it", func() {
		call := pause(w)
		var deciders []*world.Process
		for _, verb := range []string{"approve", "deny", "approve", "deny"} {
			deciders = append(deciders, w.Start("hitl", verb, call.ID))
		}
		var codes []int
		for _, decider := range deciders {
			codes = append(codes, decider.Wait())
		}
		Expect(codes).To(ConsistOf(0, 2, 2, 2))
		Expect(rows(w, "hitl", "history")).To(HaveLen(2))
	})

	It("has an id of its own among sessions of the same name, and goes with its session", func() {
		elsewhere := w.In(w.NewRepo("elsewhere"))
		first, second := pause(w, "--session-id", "same"), pause(elsewhere, "--session-id", "same")
		Expect(first.ID).NotTo(Equal(second.ID))
		w.OK("sessions", "remove", "same")
		Expect(rows(w, "hitl", "list")).To(ConsistOf(second))
		w.Troupe("hitl", "approve", first.ID).Refuses("withdrawn")
		w.Troupe("hitl", "approve", "nonsense").Refuses("no queued call")
		w.Troupe("hitl", "approve", "").Refuses("no queued call")
		w.OK("audit", "verify")
	})

	It("shows a decision made with `troupe answer` too", func() {
		call := pause(w)
		w.OK("answer", call.SessionID, "no")
		Expect(types(rows(w, "hitl", "history"))).To(Equal([]string{"call.pending", "call.denied"}))
	})
})

var _ = It("lists a call's arguments whole, with nothing hidden", func() {
	w, long := world.New(), strings.Repeat("<line>\n", 40000)
	w.Script(scripted.Create("big.txt", long+"last\r\x1b[2K\u200b"), finish)
	pause(w)
	listed := w.OK("hitl", "list")
	Expect(strings.Count(listed, "<line>\n")).To(Equal(40000))
	Expect(listed).To(And(ContainSubstring("edits.0.new_string: <line>"), ContainSubstring(`| last\r\x1b[2K\u200b`), Not(ContainSubstring("\x1b")), Not(ContainSubstring("\r"))))
	w.OK("audit", "verify")
})
