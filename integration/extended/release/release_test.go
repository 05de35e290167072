package release_test

import (
	"debug/elf"
	"fmt"
	"os"
	"runtime"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

var _ = DescribeTableSubtree("troupe, installed", func(install installer) {
	It("takes a red repository to a merged fix, in a jail", func() {
		w, _ := installed(install)
		w.Write("answer.txt", "41\n")
		w.Write("Makefile", "test:\n\tgrep -x 42 answer.txt\n")
		w.Commit()
		w.Script(scripted.Run("echo 42 > answer.txt"), scripted.Finish("The answer is 42."))

		view := w.Await(w.Detach("--auto-approve"), world.Ended)
		Expect(view.Status).To(Equal("passed"))
		Expect(view.Isolation).To(BeElementOf("full", "partial"))
		Expect(os.Readlink(fmt.Sprintf("/proc/%d/exe", *w.Daemon().PID))).To(Equal(w.Binary))
		w.OK("sessions", "merge")
		Expect(w.Git("show", "main:answer.txt")).To(Equal("42"))
	})

	It("is static, and names its commit", func() {
		w, _ := installed(install)
		binary, err := elf.Open(w.Binary)
		Expect(err).NotTo(HaveOccurred())
		defer binary.Close()
		for _, segment := range binary.Progs {
			Expect(segment.Type).NotTo(BeElementOf(elf.PT_INTERP, elf.PT_DYNAMIC))
		}
		Expect(w.OK("--version")).To(MatchRegexp(`^troupe \d+\.\d+\.\d+ \(commit %s\)\n$`, release.commit))
	})

	It("has a man page of every verb, which renders with no warning", func() {
		need("man")
		w, prefix := installed(install)
		page := world.Launch(w.With("MANWIDTH=80").Command("man", "--warnings=w", "-M", prefix+"/share/man", "troupe")).Exits(0)
		Expect(page.Stderr()).To(BeEmpty())
		verbs := strings.Fields(w.OK("__complete", "--", ""))
		Expect(verbs).To(ContainElements("run", "daemon"))
		for _, verb := range verbs {
			Expect(page.Stdout()).To(MatchRegexp(`(?m)^   troupe %s\b`, verb))
		}
		Expect(page.Stdout()).To(ContainSubstring("--max-usd USD"))
		Expect(page.Stdout()).To(ContainSubstring(`id=$(troupe run --detach --auto-approve "port the parser")`))
		Expect(page.Stdout()).NotTo(MatchRegexp(`__complete|@[A-Z]+@`))
	})
},
	Entry("from the archive", fromArchive),
	Entry("from the .deb", fromPackage),
	Entry("from a clone, with make install", fromClone),
)

var _ = Describe("make dist", func() {
	It("gives the checksum of each file", func() {
		checked := do(release.dist, "sha256sum", "--check", "SHA256SUMS")
		Expect(strings.Split(checked, "\n")).To(ConsistOf(HaveSuffix(".deb: OK"), HaveSuffix(".tar.gz: OK")))
	})

	It("makes a package of root's files, that needs git and carries the libraries' licences", func() {
		deb := built("*.deb")
		Expect(do("/", "dpkg-deb", "--show", "--showformat=${Package} ${Architecture} ${Depends}", deb)).To(HavePrefix("troupe " + runtime.GOARCH + " git "))
		Expect(strings.Split(do("/", "dpkg-deb", "--contents", deb), "\n")).To(HaveEach(MatchRegexp(`^[-d]rw[-x]r-[-x]r-[-x] root/root `)))
		w, prefix := installed(fromPackage)
		Expect(w.Read(prefix + "/share/doc/troupe/THIRD-PARTY")).To(ContainSubstring("dgraph-io/badger"))
	})

	DescribeTable("packages completions where the shell looks for them",
		func(shell, script string) {
			need(shell)
			w, prefix := installed(fromPackage)
			offered := world.Launch(w.With("share="+prefix+"/share", "XDG_DATA_DIRS="+prefix+"/share").Command(shell, "-c", script)).Exits(0)
			Expect(strings.Fields(offered.Stdout())).To(Equal([]string{"merge"}))
		},
		Entry("for bash", "bash", `. "$share/bash-completion/completions/troupe"; COMP_WORDS=(troupe sessions mer) COMP_CWORD=2; _troupe; echo "${COMPREPLY[@]}"`),
		Entry("for zsh", "zsh", `fpath+=("$share/zsh/vendor-completions"); autoload -Uz compinit; compinit -u -D
			compadd() { print -l ${(P)2} }; words=(troupe sessions mer) CURRENT=3; $_comps[troupe]`),
		Entry("for fish", "fish", `complete -C 'troupe sessions mer'`),
	)
})

var _ = Describe("a build with uncommitted changes", func() {
	It("says so, and takes the daemon over from the package, which is older", func() {
		packaged, _ := installed(fromPackage)
		edited := packaged.With()
		edited.Binary = release.edited
		Expect(edited.OK("--version")).To(HaveSuffix(" (commit " + release.commit + "-dirty)\n"))

		packaged.Script(scripted.Finish("done"))
		packaged.Run().Exits(0)
		edited.Run().Exits(0)
		packaged.Run().Exits(0)
		Expect(os.Readlink(fmt.Sprintf("/proc/%d/exe", *packaged.Daemon().PID))).To(Equal(release.edited))
	})
})
