package files_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/actors/workspace/internal/files"
)

var _ = Describe("Find", func() {
	tree := contents{"a.go": "", "d/b.go": "", "d/e/c.ts": "", "secret/k.go": "", "ignored/i.go": ""}
	listed := []string{"a.go", "d/b.go", "d/e/c.ts", "secret/k.go", "gone.go"}
	DescribeTable("names", func(scope files.Scope, limit int, want string) {
		w := newWorkspace(tree)
		scope.Candidates, scope.Glob = listed, strings.Replace(scope.Glob, "ROOT", w.dir, 1)
		Expect(w.Find(context.Background(), scope, limit)).To(Equal(want))
	},
		Entry("what is not hidden, ignored or gone", files.Scope{Glob: "*.go"}, 0, "a.go\nd/b.go\n"),
		Entry("by a path", files.Scope{Glob: "d/**/*.{go,ts}"}, 0, "d/b.go\nd/e/c.ts\n"),
		Entry("by an absolute one", files.Scope{Glob: "ROOT/*.go"}, 0, "a.go\n"),
		Entry("in an ignored directory that is named", files.Scope{Glob: "*", Path: "ignored"}, 0, "ignored/i.go\n"),
		Entry("outside an excluded directory", files.Scope{Glob: "**/*", Exclude: []string{"e"}}, 0, "a.go\nd/b.go\n"),
		Entry("up to a limit", files.Scope{Glob: "*", Path: "d"}, 1, "d/b.go\n[1 more files are not shown. Narrow the pattern or path.]\n"),
	)
	It("keeps to the workspace", func() {
		w := newWorkspace(tree)
		Expect(w.Find(context.Background(), files.Scope{Glob: "*", Path: "secret"}, 0)).Error().To(refusal("hidden"))
		Expect(w.Find(context.Background(), files.Scope{Glob: "*", Path: ".."}, 0)).Error().To(refusal("outside"))
		Expect(w.Find(context.Background(), files.Scope{Glob: "secret/*"}, 0)).To(HavePrefix("No file"))
	})
})

var _ = Describe("Search", func() {
	DescribeTable("shows", func(q files.Query, want string) {
		q.Pattern = "x"
		Expect(newWorkspace(contents{"a": "1\nx\nx\n4\n", "b": "x\n", "c": "y"}).Search(context.Background(), files.Scope{}, q)).To(Equal(want))
	},
		Entry("context", files.Query{Before: 1, After: 1}, "a-1-1\na:2:x\na:3:x\na-4-4\n--\nb:1:x\n"),
		Entry("only files", files.Query{FilesOnly: true, After: 1}, "a\nb\n"),
		Entry("counts", files.Query{Count: true}, "a:2\nb:1\n"),
		Entry("a page", files.Query{Offset: 1, Limit: 1}, "a:3:x\n[The first 2 matches are shown. Narrow the pattern, path or glob to see the rest.]\n"),
	)
	It("shows just the lines near a match, wherever a large file's chunks end", func() {
		random := rand.New(rand.NewPCG(21, 3))
		for range 20 {
			lines := slices.Repeat([]string{strings.Repeat(".", 127)}, 3000)
			q := files.Query{Pattern: "x", Before: random.IntN(5), After: 1 + random.IntN(4)}
			for range 4 {
				lines[1024*(1+random.IntN(2))+random.IntN(12)-6] = strings.Repeat("x", 127)
			}
			want, last := "", -1
			for i, line := range lines {
				if !strings.Contains(strings.Join(lines[max(i-q.After, 0):min(i+q.Before+1, len(lines))], ""), "x") {
					continue
				}
				if last >= 0 && last < i-1 {
					want += "--\n"
				}
				mark := "-"
				if line[0] == 'x' {
					mark = ":"
				}
				want, last = want+fmt.Sprint("f", mark, i+1, mark, line, "\n"), i
			}
			Expect(newWorkspace(contents{"f": strings.Join(lines, "\n")}).Search(context.Background(), files.Scope{}, q)).To(Equal(want))
		}
	})
})

var _ = DescribeTable("several globs with commas between them",
	func(glob, want string) {
		w := newWorkspace(contents{"a,b.txt": "x", "doc/c.go": "x", "doc/d.md": "x", "e.go": "x", "f.md": "x"})
		Expect(w.Find(GinkgoT().Context(), files.Scope{Glob: glob}, 0)).To(Equal(want))
	},
	Entry("each match as they would alone", "*.md, doc/*.go", "doc/c.go\ndoc/d.md\nf.md\n"),
	Entry("may leave files out", "*.{go,md},!doc/", "e.go\nf.md\n"),
	Entry("may do only that", "!*.go,!*.md", "a,b.txt\n"),
	Entry("may be one name after all", "a,b.txt", "a,b.txt\n"),
)
