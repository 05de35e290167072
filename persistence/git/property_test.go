package git_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
)

// disturb makes one random change. Few names and contents of one size make
// swaps of kind, and rewrites that stat data cannot tell apart, common.
func disturb(t *rapid.T, p *project) {
	names := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "-é *\n"}), 1, 3)
	parts := names.Draw(t, "path")
	file := p.path(filepath.Join(parts...))
	for i := 1; i < len(parts); i++ {
		dir := p.path(filepath.Join(parts[:i]...))
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
			os.Remove(dir)
			p.Expect(os.Mkdir(dir, 0o755)).To(Succeed())
		}
	}
	info, err := os.Lstat(file)
	regular := err == nil && info.Mode().IsRegular()
	switch rapid.SampledFrom([]string{"write", "write", "write", "remove", "link", "chmod", "rename"}).Draw(t, "operation") {
	case "write":
		if !regular {
			p.Expect(os.RemoveAll(file)).To(Succeed())
		}
		p.Expect(os.WriteFile(file, []byte(rapid.StringMatching("[a-z]").Draw(t, "content")), 0o644)).To(Succeed())
	case "remove":
		p.Expect(os.RemoveAll(file)).To(Succeed())
	case "link":
		p.Expect(os.RemoveAll(file)).To(Succeed())
		p.Expect(os.Symlink(filepath.Join(names.Draw(t, "target")...), file)).To(Succeed())
	case "chmod":
		if regular {
			p.Expect(os.Chmod(file, info.Mode()^0o111)).To(Succeed())
		}
	case "rename":
		_ = os.Rename(file, p.path(names.Draw(t, "target")[0])) // One that cannot be done is no change.
	}
}

// seeded makes a property repeatable and quick, unless the command line says otherwise.
func seeded(t *testing.T, checks string) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": checks, "rapid.nofailfile": "true"} {
		if !strings.Contains(strings.Join(os.Args, " "), name) {
			NewWithT(t).Expect(flag.Set(name, value)).To(Succeed())
		}
	}
}

func TestAnyRunCommitsWhatGitWouldAndMergesClean(t *testing.T) {
	seeded(t, "15")
	rapid.Check(t, func(rt *rapid.T) {
		p := projectIn(NewGomega(func(message string, _ ...int) { rt.Fatal(message) }), t.TempDir())
		defer p.crash()
		disturbances := func() {
			for range rapid.IntRange(1, 6).Draw(rt, "changes") {
				disturb(rt, p)
			}
		}
		disturbances()
		p.sh("git add -A; git commit -q --allow-empty -m first")
		if rapid.Bool().Draw(rt, "dirty") {
			disturbances()
			p.git("add", "-A")
		}
		before := p.userState()
		p.begin()
		for range rapid.IntRange(1, 4).Draw(rt, "turns") {
			disturbances()
			tree := p.turn().Tree
			plain, err := p.try("sh", "-ec", "export GIT_INDEX_FILE=~/index; rm -f ~/index; git add -A; git write-tree")
			p.Expect(strings.TrimSpace(plain), err).To(Equal(tree))
		}
		last := p.turn("done", "x")
		p.finish()
		p.Expect(p.userState()).To(Equal(before))
		if rapid.Bool().Draw(rt, "reset") {
			p.sh("git reset -q --hard; git clean -qfd")
		}
		_, err := p.tryMerge("trunk", rapid.SampledFrom([]string{"tasks", "merge", "ff_only"}).Draw(rt, "method"))
		p.Expect(err).NotTo(HaveOccurred())
		p.Expect(p.status()).To(BeEmpty())
		p.Expect(p.git("rev-parse", "HEAD^{tree}")).To(Equal(last.Tree))
	})
}
