package scripts_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

var _ = Describe("a task list in a script", func() {
	var w *world.World
	BeforeEach(func() { w = world.New() })

	It("prints one object, gives each task the attachments, and lands only those whose result fits", func() {
		w.Serve(func(_ context.Context, r scripted.Request) scripted.Reply {
			title, rest, _ := strings.Cut(r.UserText(), "\n")
			switch {
			case r.Turn() == 0:
				return scripted.Create(title, "made\n")
			case title == "one" && strings.Contains(rest, "the clue"):
				return finish(glad)
			}
			return finish(odd)
		}, `harness.verify.command = ["true"]`)
		outside(w, "tasks.md", "- [ ] one\n- [ ] two\n")
		outside(w, "s.json", moods)
		run := shell(w, `echo the clue | troupe run --auto-approve --tasks ../tasks.md --json --output-schema ../s.json --file -`).Exits(4)
		Expect(printed(run)).To(And(HaveKey("digest"), has("result", nil), has("list", has("tasks", HaveExactElements(
			And(has("status", "landed"), has("result", glad)),
			And(has("status", "set_aside"), has("reason", ContainSubstring("no result")), Not(HaveKey("result"))),
		)))))
		w.Troupe("resume", "--file", "README.md").Refuses("only at its start")
	})

	It("prints its events alone, and owes no result of its own", func() {
		w.Script(scripted.Create("a.txt", "a\n"), finish(glad))
		outside(w, "s.json", moods)
		run := shell(w, `echo one | troupe run --auto-approve --session-id l --tasks - --events --output-schema ../s.json`).Exits(0)
		Expect(run.Stdout()).To(Equal(w.OK("attach", "--raw", "l")))
	})

	It("is refused as one object", func() {
		w.Script()
		Expect(printed(shell(w, `troupe run --json --tasks /dev/null`).Exits(2))).To(HaveKey("error"))
		Expect(printed(shell(w, `echo one | troupe run --json --tasks - --file -`).Exits(2))).To(has("error", ContainSubstring("only once")))
	})
})
