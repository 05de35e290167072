package tasks_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
)

func (l *list) merged() []string {
	return strings.Split(l.Git("log", "--reverse", "--format=%s", l.Show("l").BaseSHA+"..main"), "\n")
}

func runs(command string) scripted.Script { return scripted.Turns(scripted.Run(command), finish) }

var _ = Describe("sessions merge of a list", func() {
	It("lands chosen tasks, and later the rest, with a commit for each", func() {
		l := gated(map[string]scripted.Script{"rewrite": runs("echo new > b"), "drop": runs("rm c")})
		l.run(1, "a\nb\nc\nrewrite\ndrop\n").Exits(0)
		l.Troupe("sessions", "merge", "l", "--task", "t9").Refuses(`no task "t9"`)
		l.Troupe("sessions", "merge", "l", "--task", "t1", "--method", "ff_only").Refuses("whole branch")
		Expect(l.Troupe("sessions", "merge", "l", "--task", "t4").Exits(1).Stderr()).To(ContainSubstring("choose that too"))

		Expect(l.OK("sessions", "merge", "l", "--task", "t3,2")).To(And(ContainSubstring("merged t2, t3 of l"), ContainSubstring("lands the rest")))
		Expect(l.OK("sessions", "merge", "l-t2")).To(ContainSubstring("already has the work of t2 of l"))
		Expect(l.merged()).To(Equal([]string{"b", "c"}))
		Expect(l.OK("sessions", "show", "l")).To(And(MatchRegexp(`t2 .*merged into main`), ContainSubstring("not merged")))
		Expect(l.OK("sessions", "prune", "--delete-squashed")).To(ContainSubstring("troupe/l: kept"))
		Expect(l.Git("branch", "--list", "troupe/l-*")).To(BeEmpty())

		l.OK("sessions", "merge", "l")
		Expect(l.merged()).To(Equal([]string{"b", "c", "a", "rewrite", "drop"}))
		Expect([]string{l.Git("diff", "troupe/l"), l.Git("status", "--porcelain")}).To(HaveEach(BeEmpty()))
		Expect(l.Show("l").Unmerged).To(BeFalse())
		Expect(l.OK("sessions", "merge", "l")).To(ContainSubstring("already has"))
	})

	It("tries the chosen tasks by themselves, and forgets a merge that was reset", func() {
		l := gated(map[string]scripted.Script{"swap": runs("rm left && touch other"), "sneak": makes("broken")})
		l.run(1, "left\nswap\nright\nsneak\n").Exits(4)
		before := l.Git("rev-parse", "main")
		l.Troupe("sessions", "merge", "l", "--task", "t4").Refuses("has not landed")
		Expect(l.Troupe("sessions", "merge", "l", "--task", "t1", "--task", "t3").Exits(4).Stderr()).To(ContainSubstring("with these tasks"))
		Expect(l.Git("rev-parse", "main")).To(Equal(before))

		l.OK("sessions", "merge", "l", "--task", "t3")
		l.Git("reset", "--hard", before)
		l.OK("sessions", "merge", "l", "--method", "squash")
		Expect(l.merged()).To(HaveLen(1))
		Expect(l.Git("log", "-1", "--format=%b")).To(HavePrefix("- left\n- swap\n- right\n"))
		Expect(l.files("main")).To(ConsistOf("README.md", "other", "right"))
	})

	It("lands a task that was set aside by itself, on a branch that has moved, and then the list", func() {
		l := gated(map[string]scripted.Script{"half": scripted.Turns(scripted.Create("half", "half\n"), scripted.Run("true"), scripted.Run("true"))}, "harness.max_turns = 2")
		l.run(1, "a\nhalf\nb\n").Exits(4)
		l.Write("mine", "mine\n")
		l.Commit()
		Expect(l.Troupe("sessions", "merge", "l-t2").Exits(0).Stderr()).To(ContainSubstring("did not certify"))
		Expect(l.files("main")).To(ConsistOf("README.md", "mine", "half"))
		l.OK("sessions", "merge", "l")
		Expect(l.merged()[1:]).To(Equal([]string{"half", "a", "b"}))
	})

	It("is made by git.auto_merge once every task has landed", func() {
		l := gated(nil, "git.auto_merge = true")
		l.run(1, "a\nb\n").Exits(0)
		Expect(l.merged()).To(Equal([]string{"a", "b"}))
	})
})
