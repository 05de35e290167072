package scripts_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

var _ = Describe("the manual's CI job", func() {
	var w *world.World
	BeforeEach(func() {
		_, missing := exec.LookPath("jq")
		world.Need(missing == nil, "jq")
		page, err := os.ReadFile("../../docs/scripts.md")
		Expect(err).NotTo(HaveOccurred())
		_, script, _ := strings.Cut(string(page), "## A CI job")
		_, script, _ = strings.Cut(script, "```sh\n")
		script, _, found := strings.Cut(script, "```")
		Expect(found).To(BeTrue())

		w = world.New()
		outside(w, "mend.sh", script)
		w.Write("Makefile", "test:\n\t@grep -q 4 sum.txt || { echo 'the sum is wrong'; exit 1; }\n")
		w.Write("sum.txt", "5\n")
		w.Commit()
		w.Git("checkout", "-q", "--detach")
	})

	It("leaves a patch that mends the tests, and nothing running", func() {
		w.Script(
			scripted.Use("ask_user", object{"questions": []object{{"question": "May I?"}}}),
			scripted.Edit("sum.txt", "5", "4"), finish(object{"cause": "A typo"}), finish(object{"cause": "A typo", "risk": "low"}))
		Expect(shell(w, "../mend.sh ../out").Exits(0).Stdout()).To(Equal("A typo (risk: low)\n"))
		Expect(w.Model.Requests()[0].UserText()).To(ContainSubstring("the sum is wrong"))
		Eventually(w.Processes).Should(BeEmpty())

		w.Git("checkout", "-q", ".")
		w.Git("apply", filepath.Join(w.Root, "out/fix.patch"))
		Expect(shell(w, "../mend.sh ../out").Exits(0).Stdout()).To(Equal("the tests pass\n"))
	})

	It("fails, with no patch, when the model weakens the test", func() {
		w.Script(scripted.Edit("Makefile", "-q 4", "-q 5"), finish(object{"cause": "A strict test", "risk": "low"}))
		Expect(shell(w, "../mend.sh ../out").Exits(1).Stderr()).To(ContainSubstring("no fix: passed · tests changed"))
		Expect(filepath.Join(w.Root, "out/fix.patch")).NotTo(BeAnExistingFile())
	})
})
