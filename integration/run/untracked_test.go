package run_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

var _ = Describe("What no commit holds", func() {
	const menu = "troupe> "
	var w *world.World
	BeforeEach(func() {
		w = world.New()
		w.Write(".gitignore", "*.log\n")
		failing(w)
		w.Write("notes.md", "precious\n")
	})

	It("is committed before the model overwrites it, when it is a hand edit made during the run", func() {
		overwrite := scripted.Use("apply_edit", map[string]any{"path": "answer.txt", "edits": []map[string]any{{"kind": "overwrite", "new_string": "42\n"}}})
		w.Script(scripted.Use("ask_user", map[string]any{"questions": []map[string]any{{"question": "Go on?"}}}), overwrite, scripted.Finish("Done."))
		id := w.Detach()
		w.Await(id, world.Blocked)
		w.Write("answer.txt", "BY HAND\n")
		w.OK("answer", id, "yes")
		branch := w.Await(id, world.Ended).Branch
		Expect(w.Git("show", branch+":answer.txt")).To(Equal("42"))
		Expect(w.Git("show", branch+"^:answer.txt")).To(Equal("BY HAND"))
	})

	It("is named at the start, when it is written, and at the merge", func() {
		w.Script(scripted.Create("lib.log", "x\n"), scripted.Edit("answer.txt", "41", "42"), scripted.Finish("Done."))
		Expect(w.Run().Exits(0).Output()).To(And(ContainSubstring(`its commits lack them: "notes.md"`), ContainSubstring("lib.log (git ignores it)")))
		w.Write("later", "x\n")
		w.Git("add", "later")
		w.Git("commit", "-m", "Move on")
		Expect(w.Troupe("sessions", "merge").Exits(0).Output()).To(And(
			ContainSubstring(`main lacks: "lib.log", "notes.md"`), ContainSubstring("the gate has not run on the tree that landed")))
	})

	It("is warned of when the run overwrites it, and comes back with /undo", func() {
		w.Script(scripted.Run("echo gone > notes.md"), scripted.Finish("Done."))
		run := w.StartOnTerminal("run", "--auto-approve", "-i", "tidy up").Sees("(?s)git restore --source=.*commit.*" + menu)
		run.Type("/undo\r").Exits(0)
		Expect(w.Read("notes.md")).To(Equal("precious\n"))
		Expect(w.Git("diff", "--name-only", "main", w.Show().Branch)).To(BeEmpty())
	})

	It("is not reported as passed when the checkout was switched to another branch", func() {
		w.Git("checkout", "-b", "other")
		w.Commit()
		w.Git("checkout", "main")
		w.Script(scripted.Edit("answer.txt", "41", "42"), scripted.Finish("Done."))
		run := w.StartOnTerminal("run", "--auto-approve", "-i", "fix it").Sees("(?s)commit.*" + menu)
		w.Git("checkout", "other")
		run.Type("\r").Sees("switched from main to other")
		Expect(run.Wait()).NotTo(BeZero())
		Expect(w.Git("diff", "--name-only", "main", w.Show().Branch)).To(Equal("answer.txt"))
	})
})
