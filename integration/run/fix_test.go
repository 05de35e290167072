package run_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

// failing gives the world a repository whose gate is red until answer.txt says 42.
func failing(w *world.World) {
	w.Write("answer.txt", "41\n")
	w.Write("Makefile", "test:\n\tgrep -x 42 answer.txt\n")
	w.Commit()
}

var _ = DescribeTable("a run takes a red repository to a verified, merged fix",
	func(backend string, options ...world.Option) {
		w := world.New(options...)
		failing(w)
		head, index := w.Git("rev-parse", "HEAD"), w.Read(".git/index")
		look := scripted.Use("run_verify_command", nil)
		look.Thinking, look.Text = "I should look first.", "Let me see it fail."
		w.ServeAs(backend, scripted.Turns(
			look,
			scripted.Use("read_file", map[string]string{"path": "answer.txt"}),
			scripted.Edit("answer.txt", "41", "42"),
			scripted.Run("echo noted > notes.txt; echo from the jail"),
			scripted.Finish("The answer is 42."),
		), "providers.mock.models.m = { input_usd = 3, output_usd = 15, context_window = 100000 }")

		run := w.Run().Exits(0)
		GinkgoWriter.Print(run.Output())
		for _, seen := range []string{"I should look first.", "Let me see it fail.", "gate red", "→ read_file answer.txt", "+42", "from the jail", "gate green", "passed · $0.0"} {
			Expect(run.Stdout()).To(ContainSubstring(seen))
		}
		Expect(run.Stdout()).NotTo(ContainSubstring("\x1b"))

		view := w.Show()
		Expect(view.Status).To(Equal("passed"))
		Expect(*view.StopReason).To(Equal(messages.EndFinishSession))
		Expect(view.LastVerify.Tree).To(Equal(w.Git("rev-parse", view.Branch+"^{tree}")))
		Expect(w.Read(".git/index")).To(Equal(index))
		Expect(w.Git("rev-parse", "HEAD")).To(Equal(head))
		Expect(w.Git("rev-list", "--count", "main.."+view.Branch)).To(Equal("2"))
		Expect(w.OK("sessions", "diff")).To(ContainSubstring("-41\n+42\n"))

		w.OK("sessions", "merge")
		Expect(w.Git("status", "--porcelain")).To(BeEmpty())
		Expect(w.Git("rev-parse", "HEAD^")).To(Equal(head))
		Expect(w.Git("rev-parse", "HEAD^{tree}")).To(Equal(view.Tree))
		Expect(w.Show().MergedInto).To(Equal("main"))
	},
	Entry("over Anthropic Messages", scripted.Anthropic),
	Entry("over Chat Completions", scripted.Chat),
	Entry("over Responses", scripted.Responses),
	Entry("as an ordinary user", scripted.Chat, world.AsOrdinaryUser),
)
