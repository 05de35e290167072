package machine

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/actors/machine/internal/program"
	"github.com/troupe-agent/troupe/messages"
)

func TestMachine(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "the machine's actor")
}

const counting = `machine = "m"
version = 1
initial = "count"
budget.max_transitions = 5
vars.code.n = { type = "int", default = 0 }
states.count = { kind = "tool", command = ["true"], capture.stdout_json = "n", timeout_secs = 1, on = { ok = "route", nonzero = "done", timeout = "done" } }
states.route = { kind = "branch", when = [{ if = "n > 0", goto = "done" }, { else = true, goto = "count" }] }
states.done = { kind = "terminal", status = "ok" }
`

func stepped(state, label, next, result, set string) messages.MachineStepped {
	step := messages.MachineStepped{MachineMove: messages.MachineMove{Step: 1, State: state, Label: label, Goto: next}, Result: []byte(result)}
	if set != "" {
		step.Set = program.Board{"n": []byte(set)}
	}
	return step
}

var _ = DescribeTable("a replay accepts a record only if the facts imply it", func(state string, body messages.Body, implied bool) {
	m, report := program.Load([]byte(counting))
	Expect(report.Problems).To(BeEmpty())
	err := follows(m, &messages.MachineView{State: state, Blackboard: m.Blackboard()}, body)
	Expect(err == nil).To(Equal(implied), "%v", err)
},
	Entry("a capture", "count", stepped("count", "ok", "route", "3", "3"), true),
	Entry("another value than was printed", "count", stepped("count", "ok", "route", "3", "4"), false),
	Entry("output of the wrong type", "count", stepped("count", "ok", "route", `"3"`, `"3"`), false),
	Entry("another state than the edge's", "count", stepped("count", "ok", "done", "3", "3"), false),
	Entry("a step from a state that it is not in", "route", stepped("count", "ok", "route", "3", "3"), false),
	Entry("the clause that holds", "route", stepped("route", "else", "count", "", ""), true),
	Entry("a clause that does not", "route", stepped("route", "n > 0", "done", "", ""), false),
	Entry("success away from a terminal", "route", messages.MachineEnded{State: "route", Status: "ok"}, false),
)
