package project_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/actors/internal/project"
)

var _ = Describe("an import", func() {
	DescribeTable("is followed only from prose", func(markdown string, followed bool) {
		root := repository(files{"AGENTS.md": markdown, "docs/a.md": "IMPORTED", "docs/a b.md": "IMPORTED", "docs/my_a_b.md": utf16("IMPORTED"), "example.com": "IMPORTED"})
		text, warnings := project.Source{Root: root}.Instructions()
		Expect(warnings).To(BeEmpty())
		Expect(strings.Contains(text, "IMPORTED")).To(Equal(followed))
	},
		Entry(nil, "@docs/a.md", true), Entry(nil, "\ufeff@./docs/a.md\r\nmore", true), Entry(nil, "See (@docs/a.md).", true),
		Entry(nil, "- a\n  - **@docs/my_a_b.md**", true), Entry(nil, "# @docs/a.md", true), Entry(nil, `@"docs/a b.md"`, true),
		Entry(nil, "<important>\n@docs/a.md\n</important>", true), Entry(nil, "| a | @docs/a.md |\n|---|---|", true),
		Entry(nil, "`code` @docs/a.md `code`", true), Entry(nil, "詳細は@docs/a.mdを参照", true), Entry(nil, utf16("@docs/a.md\r\n"), true),
		Entry(nil, "`@docs/a.md`", false), Entry(nil, "``a ` @docs/a.md``", false), Entry(nil, "```\n@docs/a.md\n```", false),
		Entry(nil, "- a\n  ~~~\n  @docs/a.md\n  ~~~", false), Entry(nil, "a\n\n    @docs/a.md", false),
		Entry(nil, "<!--\n@docs/a.md\n-->", false), Entry(nil, "a <!-- @docs/a.md --> b", false),
		Entry(nil, "me@example.com", false), Entry(nil, "ask @alice about @types/node and @docs and @/usr", false),
	)

	It("is named when it is missing or too deep", func() {
		content := files{"AGENTS.md": "@gone.md @1.md"}
		for i := 1; i < 9; i++ {
			content[fmt.Sprintf("%d.md", i)] = fmt.Sprintf("rule-%d @%d.md", i, i+1)
		}
		text, warnings := project.Source{Root: repository(content)}.Instructions()
		Expect(text).To(And(ContainSubstring("rule-5"), Not(ContainSubstring("rule-6"))))
		Expect(warnings).To(HaveExactElements(ContainSubstring("gone.md"), ContainSubstring("5 deep")))
	})

	It("comes at most once and within the limit, whatever imports what", func() {
		for seed := range uint64(30) {
			random, content := rand.New(rand.NewPCG(seed, 1)), files{}
			names := []string{"AGENTS.md", "a.md", "b.md", "d/c.md", "d/e/f.md", "d/g.md"}
			for _, name := range names {
				content[name] = "rule of " + name + "\n"
				for range 4 {
					content[name] += "@" + strings.Repeat("../", strings.Count(name, "/")) + names[random.IntN(len(names))] + "\n"
				}
				content[name] += strings.Repeat("filler\n", random.IntN(2)*random.IntN(12_000))
			}
			text, _ := project.Source{Root: repository(content)}.Instructions()
			Expect(len(text)).To(BeNumerically("<", 129<<10), "seed %d", seed)
			for _, name := range names {
				want := BeNumerically("<=", 1)
				if name == strings.Fields(content["AGENTS.md"])[3][1:] {
					want = Equal(1)
				}
				Expect(strings.Count(text, "rule of "+name)).To(want, "seed %d", seed)
			}
		}
	})
})
