package git_test

import (
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func BenchmarkChain(b *testing.B) {
	for _, size := range []int{1000, 50000} {
		b.Run(fmt.Sprintf("files=%d", size), func(b *testing.B) {
			p := projectIn(NewWithT(b), b.TempDir())
			defer p.crash()
			// Git reads again any file that is as new as the index, as few in a real checkout are.
			earlier := time.Now().Add(-time.Hour)
			for i := range size {
				name := fmt.Sprintf("pkg%d/sub%d/file%d.go", i/500, i/25, i)
				p.write(name, strconv.Itoa(i)+"\n"+lines)
				p.Expect(os.Chtimes(p.path(name), earlier, earlier)).To(Succeed())
			}
			p.sh("git config gc.auto 0; git add -A; git commit -qm first")
			p.begin()
			p.finish()
			b.Run("begin", func(b *testing.B) {
				for b.Loop() {
					_, err := p.repo.Begin(ctx, p.start)
					p.Expect(err).NotTo(HaveOccurred())
					b.StopTimer()
					p.finish()
					b.StartTimer()
				}
			})
			p.begin()
			b.Run("unchanged", func(b *testing.B) {
				for b.Loop() {
					p.snapshot()
				}
			})
			turns := 0
			b.Run("turn", func(b *testing.B) {
				for b.Loop() {
					turns++
					p.turn("pkg0/sub0/file0.go", strconv.Itoa(turns)+" turns\n"+lines)
				}
			})
		})
	}
}
