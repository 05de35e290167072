package tasklist_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/troupe-agent/troupe/persistence/tasklist"
)

func TestTaskList(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "task lists")
}

func read(text string) tasklist.List {
	GinkgoHelper()
	list, err := tasklist.Read(strings.NewReader(text))
	Expect(err).NotTo(HaveOccurred())
	return list
}

// texts has each task's text, and then "<N" if it waits for task N.
func texts(list tasklist.List) (all []string) {
	for _, item := range list.Items {
		if item.After > 0 {
			item.Text += fmt.Sprint("<", item.After)
		}
		all = append(all, item.Text)
	}
	return all
}

var _ = DescribeTable("a list's tasks",
	func(text string, want ...string) { Expect(texts(read(text))).To(Equal(want)) },
	Entry("are its open boxes", "# Todo\n\n- [ ] a\n- [x] b\n* [X] c\n+ [] d\n-[ ] e\n[ ] f\n- [-] g\n☐ h\n✅ i\n- [ ]j", "a", "d", "e", "f", "h", "j"),
	Entry("are its bullets and numbers", "- a\n• b\n1. c\n2) d\n- ~~e~~\n-\n- [x](http://f) is a link", "a", "b", "c", "d", "[x](http://f) is a link"),
	Entry("are its lines", "# a comment\na\n\n#12 b\n  more\n-v is c\n1.5 is d\n<div> e", "a", "#12 b\nmore", "-v is c", "1.5 is d", "<div> e"),
	Entry("may be pasted with their colours", "\x1b[32m- a\x1b[0m\n- b", "a", "b"),
	Entry("are lines with bullets of detail", "a\n  - one\nb\n  - two", "a\n- one", "b\n- two"),
	Entry("are bullets that are all indented", "Todo\n    - a\n    - b", "a", "b"),
	Entry("wait for their parent", "- a\n  - b\n\t\t- c\n  - d\n - e", "a", "b<1", "c<2", "d<1", "e"),
	Entry("nest under a number by two spaces", "1. a\n  1. b\n2. c", "a", "b<1", "c"),
	Entry("do not wait for a ticked parent", "- [ ] a\n  - [x] b\n    - note\n    - [ ] c\n- [x] d\n  - [ ] e", "a", "c<1", "e"),
	Entry("keep another kind of marker as detail", "- [ ] a\n  - one\n    - two\n1. b\n   - three", "a\n- one\n  - two", "b\n- three"),
	Entry("keep paragraphs and wrapped lines", "- a\nwrapped\n- b\n\n  more\n  - c\n\n  of b\n\nProse.\n- d", "a\nwrapped", "b\n\nmore\n\nof b", "c<2", "d"),
	Entry("keep code whole", "- a\n      ```\n      - [ ] no\n\n      # no\n      ```\n- b\n~~~\n- no\n~~~", "a\n```\n- [ ] no\n\n# no\n```", "b\n~~~\n- no\n~~~"),
	Entry("are not in comments, rules or front matter", "---\ntags:\n  - no\n---\nTitle\n===\n<!--\n- no\n-->\n- a\n---\n<!-- no -->\n* * *\n- b", "a", "b"),
	Entry("are not the labels of groups", "- Server:\n  - [ ] a\n- **Client**\n  1. b\nLater:\n- c", "a", "b", "c"),
)

var _ = DescribeTable("a list is refused",
	func(text, why string) {
		_, err := tasklist.Read(strings.NewReader(text))
		Expect(err).To(MatchError(ContainSubstring(why)))
	},
	Entry("when it is empty", "", "no task"),
	Entry("when it has only headings", "# Todo\n\n- [ ]\n", "no task"),
	Entry("when all is done", "- [x] a\n", "every item is ticked"),
	Entry("when it is too long", strings.Repeat("- a\n", 1001), "1001 tasks"),
	Entry("when it is too large", strings.Repeat("a", 1<<20+1), "1024 KiB"),
	Entry("when it is no text", "PK\x03\x04\x00", "not plain text"),
	Entry("when a fence would hide tasks", "- a\n  ```go\n- b", "line 2"),
	Entry("when a comment would hide tasks", "- a\n\n<!-- old\n- b", "line 3"),
)

var _ = It("gives a task the headings, prose and items around it", func() {
	list := read("# Todo\nKeep the API.\n## Old\nNot this.\n## Server\n- a\n  - b\n")
	Expect(list.Items[1]).To(Equal(tasklist.Item{Title: "b", Text: "b", Context: "# Todo\nKeep the API.\n## Server\n- a", Line: 7, After: 1}))
	Expect(list.Prose).To(Equal([]int{2, 4}))
})

var _ = It("reads the same tasks however they are indented, marked and saved", func() {
	random := rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 300 {
		indent, mark, end := pick("  ", "   ", "    ", "\t", "\u00a0\u00a0"), pick("- ", "* [ ] ", "1. ", "-\t", "1) [ ] "), pick("\n", "\r\n", "\r", " \n\n")
		var text string
		var want []string
		var parents []int
		for n := 1; n <= 12; n++ {
			parents = parents[:random.IntN(len(parents)+1)]
			text += strings.Repeat(indent, len(parents)) + mark + fmt.Sprint("tâche ", n) + end
			want = append(want, fmt.Sprint("tâche ", n))
			if len(parents) > 0 {
				want[n-1] += fmt.Sprint("<", parents[len(parents)-1])
			}
			parents = append(parents, n)
		}
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		Expect(err).NotTo(HaveOccurred())
		Expect(texts(read(pick(text, "\ufeff"+text, wide)))).To(Equal(want), "%q", text)
	}
})

var _ = It("has a task wait only for an earlier one, whatever the text", func() {
	random := rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 1))
	parts := []string{"\n", "\n", "\n", "  ", "- ", "1. ", "[ ] ", "[x] ", "```", "<!--", "-->", "# ", "## Steps", "---", "a", "b:", "**", "\t"}
	for range 5000 {
		var text string
		for range random.IntN(30) {
			text += parts[random.IntN(len(parts))]
		}
		list, _ := tasklist.Read(strings.NewReader(text))
		plan, _ := tasklist.FromPlan(text)
		for _, items := range [][]tasklist.Item{list.Items, plan.Items} {
			for i, item := range items {
				Expect(item.After <= i && item.Title != "").To(BeTrue(), "%q", text)
			}
		}
	}
})

var _ = DescribeTable("a plan's tasks",
	func(text string, want ...string) {
		list, err := tasklist.FromPlan(text)
		Expect(err).NotTo(HaveOccurred())
		Expect(texts(list)).To(Equal(want))
	},
	Entry("are its steps, in order", "# Plan\n- why\n## Steps\n1. a\n   - how\n2. b\n## Risks\n- no", "a\n- how", "b<1"),
	Entry("need no order without numbers", "# Plan\n## Tasks\n- [ ] a\n- [x] no\n- [ ] b", "a", "b"),
	Entry("are not its checks or questions", "# Check the input\n1. a\n2. b\n## How to check\n- no\n## Open questions\n1. no", "a", "b<1"),
	Entry("may be sections", "# Plan\n## Step 1: a\n- how\n## Step 2: b\n## Risks\n- no", "Step 1: a\n- how", "Step 2: b<1"),
)

var _ = It("refuses a plan with no steps", func() {
	_, err := tasklist.FromPlan("# Plan\nJust do it.\n## Risks\n- none")
	Expect(err).To(MatchError(ContainSubstring("no list of steps")))
})
