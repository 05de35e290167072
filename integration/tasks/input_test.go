package tasks_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

var _ = Describe("what goes into a list", func() {
	It("is refused before anything is spent, if it makes no sense", func() {
		l := gated(nil)
		l.run(2, "# Todo\n").Refuses("no task")
		l.run(2, "- [x] a\n").Refuses("every item is ticked")
		l.run(2, strings.Repeat("a\n", 1001)).Refuses("1001 tasks")
		l.run(0, "a\n").Refuses("--jobs is 0")
		l.run(2, "a\n", "and this").Refuses("--pin")
		l.run(2, "a\n", "--parallel", "2").Refuses("--parallel")
		l.run(2, "a\n", "--standing", "more").Refuses("--standing")
		l.run(2, "a\n", "--decompose").Refuses("--decompose")
		l.run(2, "a\n", "--dirty-tree", "include").Refuses("HEAD")
		l.Troupe("run", "--tasks", "-", "--file", "-").Refuses("only once")
		l.run(2, "a\n", "-i").Refuses("no conversation")
		l.Troupe("run", "--tasks", "missing.md").Refuses("missing.md", "no such file")
		l.Troupe("run", "--tasks", ".").Refuses("directory")
		l.Troupe("run", "--jobs", "2", "a").Refuses("--tasks")
		Expect(l.Model.Requests()).To(BeEmpty())
		Expect(l.Git("branch", "--list", "troupe/*")).To(BeEmpty())
	})

	It("may come on stdin, and gives each task its detail and what is said above it", func() {
		l := gated(nil)
		cmd := l.Command(l.Binary, "run", "--auto-approve", "--session-id", "l", "--tasks", "-")
		cmd.Stdin = strings.NewReader("\ufeffKeep the API.\r\n\r\n- [x] old\r\n- [ ] a\r\n  in detail\r\n  - [ ] b\r\n")
		Expect(world.Launch(cmd).Exits(0).Stderr()).To(ContainSubstring("(line 1)"))
		Expect(l.subjects()).To(Equal([]string{"a", "b"}))
		Expect(l.asked("a")[0].UserText()).To(And(ContainSubstring("in detail"), ContainSubstring("Keep the API.")))
		Expect(l.task("t2").From).To(Equal(l.task("t1").Commit))
	})

	It("may be a plan's steps", func() {
		written := "# Two files\n## Steps\n1. a\n2. b\n## Risks\n- RISKY\n"
		l := gated(map[string]scripted.Script{"think": scripted.Turns(scripted.Use("finish_planning", map[string]any{"summary": "s", "plan_markdown": written}))})
		l.OK("plan", "--auto-approve", "--session-id", "p", "think")
		l.OK("run", "--auto-approve", "--session-id", "l", "--from", "p", "--jobs", "2")
		Expect(l.subjects()).To(Equal([]string{"a", "b"}))
		Expect(l.asked("b")[0].UserText()).To(ContainSubstring("RISKY"))
		l.Troupe("run", "--from", "l", "--jobs", "2").Refuses("no plan")
	})
})
