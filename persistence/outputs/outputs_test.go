package outputs

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"
)

func TestFoldingLosesNothing(t *testing.T) {
	g, random := NewWithT(t), rand.New(rand.NewPCG(1, 2))
	for range 100 {
		var text string
		for range random.IntN(8) {
			text += strings.Repeat([]string{"a", "語", "😀", "word ", "\n"}[random.IntN(5)], random.IntN(5000))
		}
		got := folded(text)
		g.Expect(strings.ReplaceAll(got, "\n", "")).To(Equal(strings.ReplaceAll(text, "\n", "")))
		for line := range strings.Lines(got) {
			if !utf8.ValidString(line) || len(line) > maxLineBytes+1 {
				t.Fatalf("a line of %d bytes is too long, or splits a character", len(line))
			}
		}
	}
}

func TestTheOldestMakeRoom(t *testing.T) {
	g, dir := NewWithT(t), Dir(t.TempDir())
	keep := func(text string) string {
		path, _, err := dir.Keep(text)
		g.Expect(err).NotTo(HaveOccurred())
		return strings.TrimPrefix(path, Scheme)
	}
	old := keep("old")
	g.Expect(keep("old")).To(Equal(old))
	g.Expect(os.Truncate(filepath.Join(string(dir), old), maxSessionBytes)).To(Succeed())
	g.Expect(dir.Has(keep("new"))).To(BeTrue())
	g.Expect(dir.Has(old)).To(BeFalse())
}
