package parts

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestParts(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "parts")
}

var _ = Describe("a patch in parts", func() {
	It("has every line once, under its file's name and at its number", func() {
		const limit = 600
		random := rand.New(rand.NewPCG(1, 2))
		for range 200 {
			var patch strings.Builder
			added := 0
			for file := range 1 + random.IntN(5) {
				first, count := 1+random.IntN(90), 1+random.IntN(80)
				fmt.Fprintf(&patch, "diff --git a/f%d b/f%[1]d\n--- a/f%[1]d\n+++ b/f%[1]d\n@@ -1 +%d,%d @@\n-gone\n", file, first, count)
				for line := range count {
					fmt.Fprintf(&patch, "+f%d:%d %s\n", file, first+line, strings.Repeat("é", random.IntN(30)))
				}
				added += count
			}
			for _, part := range split(patch.String(), limit) {
				Expect(len(part)).To(BeNumerically("<=", limit))
				name, number := "", 0
				for line := range strings.Lines(part) {
					_, _ = fmt.Sscanf(line, "+++ b/%s", &name)
					_, _ = fmt.Sscanf(line, "@@ -1 +%d", &number)
					_, _ = fmt.Sscanf(line, "@@ continued at line %d", &number)
					if strings.HasPrefix(line, "+f") {
						Expect(line).To(HavePrefix("+%s:%d ", name, number))
						number, added = number+1, added-1
					}
				}
			}
			Expect(added).To(BeZero())
		}
	})

	It("keeps all of a line that is longer than a part", func() {
		all := split("diff --git a/f b/f\n@@ -0,0 +1 @@\n+"+strings.Repeat("é", 2000)+"\n", 600)
		Expect(len(all)).To(BeNumerically(">", 6))
		Expect(strings.Count(strings.Join(all, ""), "é")).To(Equal(2000))
	})
})
