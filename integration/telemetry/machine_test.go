package telemetry_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

const machineFile = `machine = "triage"
version = 1
initial = "rest"
budget.max_transitions = 10
schemas.verdict.word = "str"
vars.agent.verdict = { type = "verdict", default = { word = "" } }

[states.rest]
kind = "wait"
every_secs = 1
notify = "canary-notice"
on = { tick = "think", signal = "think" }

[states.think]
kind = "agent"
prompt = "canary-prompt"
output_schema = "verdict"
capture = { finish_json = "verdict" }
timeout_secs = 600
on = { ok = "choose", failed = "done", budget_exhausted = "done", timeout = "done" }

[states.choose]
kind = "branch"
when = [{ if = "verdict.word == 'canary-word'", goto = "done" }, { else = true, goto = "rest" }]

[states.done]
kind = "terminal"
status = "ok"
reason = "canary-reason"
`

var _ = It("an export puts a machine's worker under its state, in each instance", func() {
	w, c := world.New(), newCollector()
	w.Write("triage.asm.toml", machineFile)
	w.Commit()
	finish := scripted.Use("finish_session", map[string]any{"summary": "canary", "result": map[string]string{"word": "canary-word"}})
	w.Serve(scripted.Turns(costing(finish)), append(c.everything(), priced)...)
	w.OK("machine", "run", "triage.asm.toml")
	w.OK("ask", "something else")

	export(w, "triage")
	Expect(c.paths()).To(ContainElements("state rest", "state think", "state think > execution > turn > chat m", "state choose"))
	Expect(c.named("execution")).To(HaveLen(1))
	Expect(c.records()).To(ContainElements(And(HaveField("Name", "machine.wait"), has("troupe.machine.state", "rest")), And(HaveField("Name", "machine.wake"), has("troupe.outcome", "tick"))))
	Expect(c.points()).To(HaveKeyWithValue("troupe.machine.transitions{machine:triage outcome:ok state:think}", 1.0))
	Expect(c.points()).To(HaveKeyWithValue("troupe.tokens{model:m provider:mock type:output}", 100.0))

	w.OK("machine", "run", "--fresh", "triage.asm.toml")
	export(w)
	Expect(c.paths()).To(ContainElements("state think > execution", "state think > execution", "execution"))
	Expect(c.bytes()).NotTo(ContainSubstring("canary"))
})
