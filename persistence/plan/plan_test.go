package plan_test

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/persistence/plan"
)

func TestPlan(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "plan")
}

var _ = DescribeTable("the open questions of a plan",
	func(text string, open ...string) { Expect(plan.Unanswered(text)).To(HaveExactElements(open)) },
	Entry("a blank answer at the end", "**Q1:** Which?\n**A:**", "Which?"),
	Entry("an answer on the line", "**Q1:** Which?\n**A:** this\n"),
	Entry("an answer below the line", "**Q1:** Which?\n**A:**\nthis one\n"),
	Entry("a list set apart below the line", "**Q1:** Which?\n**A:**\n\n- this one\n"),
	Entry("a blank answer before the plan goes on", "**Q1:** Which?\n**A:**\n\nThen we ship.\n", "Which?"),
	Entry("answers on their questions' lines", "**Q1:** One? **A:** yes\n**Q2:** Two? **A:**\n", "Two?"),
	Entry("a list below the line", "**Q1:** Which?\n**A:**\n- this\n- that\n"),
	Entry("stray spaces", "  **Q:**  Which? \n  **A:** \u00a0\t\n## Risks\nsome", "Which?"),
	Entry("several, in a list", "- **Q1:** One?\n  - **A:**\n- **Q2:** Two?\n  - **A**: yes\n- **Q3:** 三？\n  - **A：**\n", "One?", "三？"),
	Entry("numbered questions with no label", "## Open questions\n1. One?\n   **A:**\n2. Two?\n   **A:**\n", "1. One?", "2. Two?"),
	Entry("no questions", "# Plan\n**Aim:** speed\n"),
)

var _ = DescribeTable("a plan reads the same however it was saved",
	func(saved string) {
		state := GinkgoT().TempDir()
		Expect(plan.Write(state, "p@r", "first")).To(Succeed())
		Expect(os.WriteFile(plan.Path(state, "p@r"), []byte(saved), 0o600)).To(Succeed())
		Expect(plan.Read(state, "p@r")).To(Equal("# é\nb\n"))
	},
	Entry("with CRLF and a byte-order mark", "\ufeff# é\r\nb\r\n"),
	Entry("as UTF-16", "\xff\xfe#\x00 \x00\xe9\x00\r\x00\n\x00b\x00\r\x00\n\x00"),
)

var _ = DescribeTable("a plan that cannot be used is refused by its cause",
	func(saved, cause string) {
		state := GinkgoT().TempDir()
		Expect(plan.Write(state, "p@r", saved)).To(Succeed())
		Expect(plan.Read(state, "p@r")).Error().To(MatchError(ContainSubstring(cause)))
	},
	Entry("blank", " \n", "is empty"),
	Entry("too long", strings.Repeat("x", 1<<20+1), "over the limit"),
)
