package git_test

import (
	"context"
	"errors"
	"os"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/persistence/git"
)

var _ = Describe("Beginning an execution", func() {
	var p *project
	BeforeEach(func() { p = newProject() })

	It("includes the user's work before the run's own, and lands both", func() {
		p.sh(`echo ignored >.gitignore; git add .gitignore; echo x >ignored; git add -f ignored; echo staged >a; git add a; echo unstaged >>a
			git rm -q --cached b; echo x >intended; git add -N intended; echo x >dropped; git add dropped; echo x >untracked`)
		before := p.userState()
		begun := p.begin()
		Expect(p.committed()).To(ConsistOf(".gitignore", "ignored", "a", "dir/c", "intended", "dropped"))
		p.sh("rm dropped")
		p.turn("a", "run\n")
		Expect(p.git("diff", "--name-only", begun.WorkStart, branch)).To(Equal("a\ndropped"))
		p.finish()
		Expect(p.begin().WorkStart).To(Equal(begun.WorkStart))
		p.finish()
		Expect(p.userState()).To(Equal(before))
		p.merge()
		Expect(p.status()).To(Equal("?? b\n?? untracked"))
	})

	DescribeTable("works in a repository with no commits", func(format, method string, mode git.DirtyMode) {
		p = emptyProject("--object-format=" + format)
		p.start.Dirty = mode
		p.write("mine", "x", ".gitignore", "ignored", "ignored", "x")
		p.run("new", "x")
		p.run("newer", "x")
		Expect(p.tryMerge("trunk", method)).Error().NotTo(HaveOccurred())
		Expect(p.git("ls-files")).To(Equal(".gitignore\nmine\nnew\nnewer"))
		Expect(p.status()).To(BeEmpty())
	}, Entry(nil, "sha1", "tasks", git.Include), Entry(nil, "sha256", "merge", git.Stash))

	It("makes the root commit in an empty directory, and can undo it", func() {
		p = emptyProject()
		Expect(p.begin().Tip).To(BeEmpty())
		Expect(p.turn("new", "x\n").Patch).To(HaveSuffix("+x\n"))
		Expect(p.repo.Restore(ctx, p.start, "")).To(Succeed())
		Expect(p.status()).To(BeEmpty())
	})

	It("explains a branch named troupe", func() {
		p.git("branch", "troupe")
		Expect(p.open().Begin(ctx, p.start)).Error().To(MatchError(ContainSubstring("git branch -m troupe")))
	})

	Context("with the user's changes stashed", func() {
		BeforeEach(func() {
			p.sh("echo older >b; git stash -q; echo new >staged; git add staged; rm dir/c")
			p.write("a", edited("9", "nine"))
			p.start.Dirty = git.Stash
		})

		It("hides them from each execution, and puts them back over the run's edits", func() {
			needsMergeTree(p)
			before := p.userState()
			for _, word := range []string{"one", "uno"} {
				p.begin()
				Expect(p.git("stash", "show", "--name-only")).To(Equal("a\ndir/c\nstaged"))
				Expect(p.path("staged")).NotTo(BeAnExistingFile())
				Expect(p.turn("a", edited("1", word)).Files).To(HaveLen(1))
				Expect(p.finish()).To(ContainSubstring("back in the checkout"))
				Expect(p.finish()).To(BeEmpty())
				Expect(p.read("a")).To(And(HavePrefix(word), HaveSuffix("nine\n")))
				Expect(p.status()).To(Equal(" M a\n D dir/c\nA  staged"))
				Expect(p.git("stash", "list", "--format=%s")).To(HavePrefix("WIP on trunk"))
			}
			Expect(p.userState()).To(Equal(before))
			Expect(os.ReadDir(p.start.PrivateDir)).To(HaveLen(1))
		})

		It("lands the run's edits to a file, and leaves theirs to other lines uncommitted", func() {
			needsMergeTree(p)
			p.run("a", edited("1", "one"))
			p.merge()
			Expect(p.git("show", "trunk:a") + "\n").To(Equal(edited("1", "one")))
			Expect(p.read("a")).To(And(HavePrefix("one"), HaveSuffix("nine\n")))
			Expect(p.status()).To(Equal(" M a\n D dir/c\nA  staged"))
		})

		It("does not land over their edits to a file that has lost the run's", func() {
			p.run("a", edited("1", "one"))
			p.write("a", edited("9", "nine"))
			Expect(p.tryMerge("trunk", "tasks")).Error().To(MatchError(ContainSubstring(`changes to "a" would be lost`)))
		})

		It("keeps the entry when they conflict with the run's", func() {
			p.begin()
			p.turn("a", edited("9", "nueve"))
			Expect(p.finish()).To(And(ContainSubstring(`"a"`), ContainSubstring("git stash apply "+p.git("rev-parse", "--short=12", "stash"))))
			Expect(p.read("a")).To(HaveSuffix("nueve\n"))
			Expect(p.git("show", "stash:a")).To(HaveSuffix("nine"))
		})

		It("still has them after a crash", func() {
			p.begin()
			p.write("b", "last turn")
			p.run()
			Expect(p.git("diff", "--name-only", "trunk", branch)).To(Equal("b"))
			Expect(p.status()).To(Equal(" M a\n M b\n D dir/c\nA  staged"))
		})
	})

	Context("again", func() {
		BeforeEach(func() {
			p.write("notes", "mine")
			p.run("b", "run\n", "new", "run\n")
		})

		It("commits edits made by hand as such", func() {
			p.write("a", "by hand", "scratch", "mine")
			p.begin()
			Expect(p.git("show", "--format=%s", "--name-only", branch)).To(Equal("Record edits made by hand\n\na"))
		})

		It("loses nothing of a turn that a crash cut short", func() {
			p.begin()
			p.write("b", "b\n", "newer", "x")
			p.begin()
			Expect(p.git("show", "--format=%s", "--name-only", branch)).To(Equal("Recover the edits of an interrupted turn\n\nb\nnewer"))
		})

		DescribeTable("puts the run's work back", func(reset string) {
			tip := p.git("rev-parse", branch)
			p.sh(reset)
			Expect(p.begin().Tip).To(Equal(tip))
			Expect(p.read("b") + p.read("new")).To(Equal("run\nrun\n"))
		}, Entry("after a reset", "git reset -q --hard"), Entry("after a clean", "git stash -qu"))

		It("puts the run's work on top of a HEAD that moved on", func() {
			first := p.git("rev-parse", branch)
			p.sh("git stash -qu; echo user >a; git commit -qam user")
			Expect(p.begin().Base).To(Equal(p.git("rev-parse", "HEAD")))
			Expect(p.status()).To(Equal(" M b\n?? new"))
			p.turn("b", "again\n")
			Expect(p.repo.Restore(ctx, p.start, first)).To(Succeed())
			Expect(p.read("a") + p.read("b")).To(Equal("user\nrun\n"))
			p.turn()
			p.finish()
			p.merge()
			Expect(p.status()).To(BeEmpty())
		})

		It("refuses a HEAD that conflicts, and changes nothing", func() {
			p.sh("git stash -qu; echo user >b; git commit -qam user")
			tip := p.git("rev-parse", branch)
			Expect(p.repo.Begin(ctx, p.start)).Error().To(MatchError(git.ErrConflict))
			Expect(p.status()).To(BeEmpty())
			Expect(p.git("rev-parse", branch)).To(Equal(tip))
		})

		It("goes on from HEAD after a merge", func() {
			p.merge()
			p.sh("echo user >b; git commit -qam user")
			head := p.git("rev-parse", "HEAD")
			Expect(p.begin()).To(And(HaveField("Base", head), HaveField("Tip", head), HaveField("WorkStart", head)))
			p.turn("b", "again\n")
			p.finish()
			p.merge()
			Expect(p.git("show", "--format=", "--name-only")).To(Equal("b"))
			Expect(p.status()).To(Equal("?? notes"))
		})
	})

	DescribeTable("reaches the same end when cut short after any command and repeated", func(mode git.DirtyMode, status string) {
		p.sh("echo user >b; git add b")
		p.start.Dirty, p.start.Base = mode, p.git("rev-parse", "HEAD")
		at, err := git.Locate(ctx, p.host, p.dir)
		Expect(err).NotTo(HaveOccurred())
		var budget atomic.Int64
		budget.Store(2)
		repo, err := git.Open(ctx, func(ctx context.Context, c git.Command) (int, error) {
			if budget.Add(-1) < 0 {
				return 0, errors.New("killed")
			}
			return p.host(ctx, c)
		}, at, p.settings)
		Expect(err).NotTo(HaveOccurred())
		persist := func(operation func() error) {
			for n := int64(0); ; n++ {
				budget.Store(n)
				err := operation()
				if err == nil {
					return
				}
				Expect(err).To(MatchError(ContainSubstring("killed")))
			}
		}
		persist(func() error { _, err := repo.Begin(ctx, p.start); return err })
		p.repo = repo
		p.reopenChain()
		p.turn("a", "run\n")
		persist(func() error { _, err := repo.Finish(ctx, p.start); return err })
		persist(func() error { _, err := p.tryMerge("trunk", "tasks"); return err })
		Expect(p.read("a") + p.read("b")).To(Equal("run\nuser\n"))
		Expect(p.status()).To(Equal(status))
		Expect(p.git("stash", "list")).To(BeEmpty())
		Expect(p.git("rev-list", "--count", "trunk")).To(Equal("2"))
	}, Entry("including", git.Include, ""), Entry("stashing", git.Stash, "M  b"))
})
