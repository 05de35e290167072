package parallel_test

import (
	"fmt"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

var _ = Describe("a worktree run", func() {
	DescribeTable("leaves the user's checkout alone, lands, and is pruned", func(kind string) {
		w := world.New()
		w.Write("AGENTS.md", "## Setup command\n\n`echo ready > prepared`\n")
		w.Write(".gitignore", "prepared\n")
		w.Commit()
		w.Write("README.md", "the user is busy\n")
		w.Serve(scripted.Turns(scripted.Run("cat README.md prepared; git log --oneline | wc -l"), scripted.Create("out.txt", "x\n"), finish, scripted.Create("more.txt", "y\n"), finish),
			`git.worktree.kind = "`+kind+`"`, `harness.verify.command = ["test", "-f", "out.txt"]`)
		w.Run("--worktree", "--session-id", "wt").Exits(0)
		Expect(lastRequest(w).Results()[0]).To(Equal("exit code 0\nhello\nready\n2"))
		Expect(w.Git("status", "--porcelain")).To(Equal(" M README.md"))
		view := w.Show()
		Expect(w.Git("diff", "--name-only", "main", "troupe/wt")).To(Equal("out.txt"))
		Expect(w.OK("sessions", "diff")).To(ContainSubstring("+x"))

		Expect(w.OK("sessions", "prune")).To(ContainSubstring("not merged"))
		w.OK("sessions", "merge")
		Expect([]string{w.Read("out.txt"), w.Git("status", "--porcelain")}).To(Equal([]string{"x\n", " M README.md"}))
		w.Write(view.Workspace+"/by-hand.txt", "mine")
		Expect(w.OK("sessions", "prune", "--delete-squashed")).To(ContainSubstring("work that no commit has: \"by-hand.txt\""))
		Expect(os.Remove(view.Workspace + "/by-hand.txt")).To(Succeed())
		Expect(w.OK("sessions", "prune")).To(ContainSubstring("removed its worktree"))
		Expect(view.Workspace).NotTo(BeADirectory())
		Expect(w.Git("worktree", "list")).NotTo(ContainSubstring("wt"))

		w.OK("resume", "--steer", "more")
		Expect(w.Read(view.Workspace + "/prepared")).To(Equal("ready\n"))
		w.OK("sessions", "merge")
		Expect(w.Git("show", "--format=", "--name-only")).To(Equal("more.txt"))
	}, Entry("as a clone", "clone"), Entry("as a linked worktree", "linked"))

	DescribeTable("starts ten at once with no lock error", func(kind string) {
		w := world.New()
		w.Serve(writes("x"), `git.worktree.kind = "`+kind+`"`)
		var runs []*world.Process
		for range 10 {
			runs = append(runs, w.Start("run", "--auto-approve", "--worktree", "task"))
		}
		for _, run := range runs {
			Expect(run.Exits(0).Output()).NotTo(ContainSubstring("lock"))
		}
		Expect(w.Git("for-each-ref", "--format=x", "refs/heads/troupe")).To(HaveLen(19))
	}, Entry("as clones", "clone"), Entry("as linked worktrees", "linked"))

	It("ends before any model call when its setup command fails", func() {
		w := world.New()
		w.Serve(writes("x"), `git.worktree.setup_command = ["sh", "-c", "echo no compiler; exit 7"]`)
		Expect(w.Run("--worktree").Exits(1).Stderr()).To(ContainSubstring("no compiler"))
		Expect(w.Show().Status).To(Equal("failed · setup command failed"))
		Expect(w.Model.Requests()).To(BeEmpty())
		Expect(w.OK("sessions", "prune")).To(ContainSubstring("removed its worktree"))
	})
})

var _ = Describe("fork", func() {
	It("continues from a turn's conversation and files, and leaves the source as it was", func() {
		w := world.New()
		var turns []scripted.Reply
		for i := 1; i <= 3; i++ {
			turns = append(turns, scripted.Create(fmt.Sprint("turn", i), "x"))
		}
		w.Serve(scripted.InOrder(append(turns, finish, scripted.Create("forked", "x"), finish)...))
		w.Run("--session-id", "source", "--pin", "PINNED").Exits(0)
		source := w.Show()
		w.Troupe("fork", "source", "--at-turn", "9").Refuses("turns 1 to 4")

		w.OK("fork", "source", "--at-turn", "2", "--session-id", "other", "--steer", "another way")
		Expect(string(lastRequest(w).Body)).To(And(ContainSubstring("turn2"), ContainSubstring("PINNED"), ContainSubstring("another way"), Not(ContainSubstring("turn3"))))
		Expect(w.Git("diff", "--name-only", "main", "troupe/other")).To(Equal("forked\nturn1\nturn2"))
		Expect(w.OK("sessions", "diff", "--stat")).To(ContainSubstring("3 files"))
		Expect(w.Show("other")).To(And(HaveField("ForkedFrom", "source"), HaveField("Turn", 4)))
		Expect(w.Show("source")).To(Equal(source))
	})
})

var _ = DescribeTable("resume --merge makes a conflict the run's first task",
	func(flags ...string) {
		w := world.New()
		w.Script(scripted.Edit("README.md", "hello", "run"), finish,
			scripted.Run("cat README.md theirs.txt; echo both > README.md"), scripted.Use("update_task", args{"id": "t1", "status": "done"}), finish)
		w.Run(flags...).Exits(0)
		w.Write("README.md", "user\n")
		w.Write("theirs.txt", "theirs\n")
		w.Commit()
		w.Troupe("sessions", "merge").Exits(messages.ExitUnfinished)
		w.Troupe("resume", "--merge", "absent").Refuses("no branch")

		w.OK("resume", "--merge", "main")
		Expect(lastRequest(w).UserText()).To(MatchRegexp(`conflict markers .* README.md`))
		Expect(lastRequest(w).Results()[2]).To(MatchRegexp(`(?s)<<<<<<<.*run\n=======\nuser\n>>>>>>>.*theirs`))
		w.OK("sessions", "merge")
		Expect([]string{w.Read("README.md"), w.Git("status", "--porcelain"), w.Git("show", "--format=", "--name-only")}).To(Equal([]string{"both\n", "", "README.md"}))
	},
	Entry("in the user's checkout"), Entry("in a worktree", "--worktree"),
)
