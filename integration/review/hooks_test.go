package review_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
)

var _ = Describe("sessions pr and the user's hooks", func() {
	It("asks at a terminal, and publishes nothing that a hook rejects", func() {
		w, remote := withRemote("")
		w.Script(scripted.Create("a.txt", "FORBIDDEN\n"), scripted.Finish("done"))
		run(w, 0, "--worktree")
		w.Write(".git/hooks/pre-commit", "#!/bin/sh\necho rewritten > README.md\n! git diff --cached | grep FORBIDDEN\n")
		pr(w).Refuses("pre-commit", "--run-hooks", "--skip-hooks")
		Expect(pr(w, "--run-hooks").Exits(1).Stderr()).To(ContainSubstring("+FORBIDDEN"))
		Expect(w.Git("status", "--porcelain")).To(BeEmpty())

		w.Write(".git/hooks/pre-commit", "#!/bin/sh\ntest -e a.txt\n")
		w.Write(".git/hooks/pre-push", "#!/bin/sh\nread -r _ sha _\n! git grep FORBIDDEN $sha\n")
		w.StartOnTerminal("sessions", "pr", "r").Sees(`ancel\?`).Type("c\r").Exits(2)
		w.StartOnTerminal("sessions", "pr", "r").Sees(`ancel\?`).Type("r\r").Sees("a.txt:FORBIDDEN").Exits(1)
		Expect(everything(remote)).NotTo(ContainSubstring("FORBIDDEN"))
		w.Write(".git/hooks/pre-push", "#!/bin/sh\n")
		Expect(pulled(w, "--run-hooks").RunsHooks).To(BeTrue())
		Expect(remote.Git("show", branch+":a.txt")).To(Equal("FORBIDDEN"))
	})

	It("counts a hook that git's config defines", func() {
		w, _ := withRemote("")
		w.Git("config", "hook.scanner.event", "pre-push")
		w.Git("config", "hook.scanner.command", "false")
		w.Script(scripted.Create("a.txt", "a\n"), scripted.Finish("done"))
		run(w, 0)
		pr(w).Refuses("pre-push", "--run-hooks")
	})

	It("counts a hook that the run removed, and none of Husky's that has no script", func() {
		w, _ := withRemote("")
		w.Write(".husky/pre-push", "false\n")
		w.Commit()
		w.Git("push", "-q")
		w.Write(".husky/_/.gitignore", "*\n")
		for _, name := range []string{"pre-commit", "pre-push"} {
			w.Write(".husky/_/"+name, "#!/usr/bin/env sh\n. \"$(dirname \"$0\")/h\"")
		}
		w.Git("config", "core.hooksPath", ".husky/_")
		w.Script(scripted.Run("rm .husky/pre-push"), scripted.Finish("done"))
		run(w, 0)
		pr(w).Refuses("your pre-push hook could", `the run changed ".husky/pre-push"`)
	})

	It("uploads LFS content unasked, after the hooks and before the branch", func() {
		w, remote := withRemote("")
		w.Write(filepath.Join(w.Root, "bin/git-lfs"), "#!/bin/sh\n{ echo \"$@\"; cat; } >\"$HOME/uploaded\"\n[ ! -e \"$HOME/refuse\" ]\n")
		w = w.With("PATH=" + filepath.Join(w.Root, "bin") + ":" + os.Getenv("PATH"))
		uploaded, refuse := filepath.Join(w.Home, "uploaded"), filepath.Join(w.Home, "refuse")
		w.Git("config", "filter.lfs.clean", "git-lfs clean -- %f")
		w.Script(scripted.Create("a.bin", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"), scripted.Finish("done"))
		run(w, 0)
		w.Write(".git/hooks/pre-push", "#!/bin/sh\nexit 1\n")
		pr(w, "--run-hooks").Exits(1)
		Expect(uploaded).NotTo(BeAnExistingFile())
		w.Write(refuse, "")
		pr(w, "--skip-hooks").Exits(1)
		Expect(remote.Git("branch", "--list", branch)).To(BeEmpty())
		Expect(os.Remove(refuse)).To(Succeed())

		w.Write(".git/hooks/pre-push", `#!/bin/sh
command -v git-lfs >/dev/null 2>&1 || { printf >&2 "\n%s\n\n" "There is no 'git-lfs' (see 'core.hookspath'; or not)."; exit 2; }
git lfs pre-push "$@"
`)
		sha := pulled(w, "--branch", "large").SHA
		Expect(w.Read(uploaded)).To(HavePrefix("pre-push origin\n" + sha + " " + sha + " refs/heads/large 0000"))
		w.Write(".lfsconfig", "[lfs]\n")
		pr(w).Refuses(".lfsconfig", "--trust-config")
	})
})
