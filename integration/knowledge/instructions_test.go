package knowledge_test

import (
	"bytes"
	"context"
	"strings"
	"sync/atomic"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

// counts says how often each request has a text.
func counts(w *world.World, text string) (found []int) {
	for _, request := range w.Model.Requests() {
		if len(request.Tools) > 0 {
			found = append(found, bytes.Count(request.Body, []byte(text)))
		}
	}
	return found
}

var _ = Describe("nested instructions", func() {
	DescribeTable("come once, after the first work under them, and change nothing that was sent", func(flags ...string) {
		w := world.New()
		for path, text := range map[string]string{
			"AGENTS.md": "TOP-RULE @docs/all.md", "docs/all.md": "COMMON-RULE", "a/AGENTS.md": "A-RULE @../docs/all.md @more.md", "a/more.md": "MORE-RULE",
			"a/b/CLAUDE.md": "\ufeffB-RULE\r\n", "a/b/x.txt": "x\n", "c/AGENTS.md": "C-RULE", "c/y.txt": "y\n", "d/AGENTS.md": "D-RULE", "unused/AGENTS.md": canary,
		} {
			w.Write(path, text)
		}
		w.Commit()
		patch := scripted.Use("apply_patch", args{"patch": "*** Begin Patch\n*** Add File: d/new/z.txt\n+z\n*** End Patch"})
		w.Script(together(read("a/b/x.txt"), read("a/more.md"), read(w.Path("a/b/x.txt"))), scripted.Edit("c/y.txt", "y", "Y"), together(patch, finish), read("a/b/x.txt"), finish)
		w.Run(flags...).Exits(0)
		Expect(counts(w, "COMMON-RULE")).To(Equal([]int{1, 1, 1, 1, 1}))
		Expect(counts(w, "A-RULE")).To(Equal([]int{0, 1, 1, 1, 1}))
		Expect(counts(w, "B-RULE")).To(Equal([]int{0, 1, 1, 1, 1}))
		Expect(counts(w, "C-RULE")).To(Equal([]int{0, 0, 1, 1, 1}))
		Expect(counts(w, "D-RULE")).To(Equal([]int{0, 0, 0, 1, 1}))
		Expect(counts(w, canary)).To(HaveEach(0))
		Expect(lastRequest(w).UserText()).To(MatchRegexp(`(?s)A-RULE.*MORE-RULE.*B-RULE\n<`))
		requests := w.Model.Requests()
		for i, request := range requests[1:] {
			Expect(string(request.Body)).To(HavePrefix(strings.TrimSuffix(string(requests[i].Body), "]}")))
		}
	}, Entry("in a plain run"), Entry("in a worktree", "--worktree"))

	It("are not repeated after a restart, nor where the prompt has them", func() {
		w := world.New()
		w.Write("a/AGENTS.md", "A-RULE")
		w.Write("start/AGENTS.md", "START-RULE")
		w.Commit()
		ask := scripted.Use("ask_user", args{"questions": []args{{"question": "Go on?"}}})
		w.Script(read("a/x"), ask, together(read("a/y"), read("start/z")), finish)
		id := w.In(w.Path("start")).Detach()
		w.Await(id, world.Blocked)
		Expect(syscall.Kill(*w.Daemon().PID, syscall.SIGKILL)).To(Succeed())
		Eventually(func() int { return w.Troupe("answer", id, "yes").Wait() }).Should(BeZero())
		w.Await(id, world.Ended)
		Expect(counts(w, "A-RULE")).To(Equal([]int{0, 1, 1, 1}))
		Expect(counts(w, "START-RULE")).To(Equal([]int{1, 1, 1, 1}))
	})

	It("come again once a summary has dropped them", func() {
		w := world.New()
		w.Write("a/AGENTS.md", "A-RULE")
		w.Commit()
		var calls atomic.Int64
		w.Serve(func(_ context.Context, r scripted.Request) scripted.Reply {
			if len(r.Tools) == 0 {
				return scripted.Say("a summary")
			}
			switch call := calls.Add(1); call {
			case 1, 7:
				return read("a/x")
			case 8:
				return finish
			default:
				wordy := scripted.Run("echo " + strings.Repeat("y", int(call)))
				wordy.Text = strings.Repeat("x", 4000)
				return wordy
			}
		}, "compaction = { summarise_at_chars = 14000, keep_recent_chars = 3000 }")
		w.Run().Exits(0)
		found := counts(w, "A-RULE")
		Expect([]int{found[1], found[6], found[7]}).To(Equal([]int{1, 0, 1}))
	})

	It("are the project's alone, and one that cannot be read is named once", func() {
		w := world.New()
		w.Write(".gitignore", "out/\nmine/AGENTS.md\n")
		w.Write(w.Root+"/outside.md", canary)
		w.Write("node_modules/p/AGENTS.md", canary)
		w.Write("out/kept/AGENTS.md", "TRACKED-RULE")
		link(w, w.Root+"/outside.md", "linked/AGENTS.md")
		w.Git("add", "-f", "out/kept")
		w.Commit()
		w.Write("out/deep/AGENTS.md", canary)
		w.Write("mine/AGENTS.md", "PERSONAL-RULE")
		w.Script(together(read("node_modules/p/x"), read("out/deep/x"), read("out/kept/x"), read("mine/x"), read("linked/x")), read("linked/y"), finish)
		Expect(strings.Count(w.Run().Exits(0).Output(), `"linked/AGENTS.md" is not read`)).To(Equal(1))
		Expect(lastRequest(w).UserText()).To(And(ContainSubstring("TRACKED-RULE"), ContainSubstring("PERSONAL-RULE"), Not(ContainSubstring(canary))))
	})

	It("come once, with their imports and their warnings, for reads that run together, and for a command's workdir", func() {
		w := world.New()
		w.Write("common.md", "COMMON-RULE")
		w.Write("a/AGENTS.md", "A-RULE @common.md @gone.md")
		w.Write("b/AGENTS.md", "B-RULE @common.md")
		w.Write("c/AGENTS.md", "C-RULE")
		w.Commit()
		w.Script(together(read("a/x"), read("a/y"), read("b/x")), scripted.Use("run_command", args{"command": "true", "workdir": "c"}), finish)
		Expect(strings.Count(w.Run().Exits(0).Output(), "is not imported")).To(Equal(1))
		for _, rule := range []string{"A-RULE", "B-RULE", "COMMON-RULE"} {
			Expect(counts(w, rule)).To(Equal([]int{0, 1, 1}), rule)
		}
		Expect(counts(w, "C-RULE")).To(Equal([]int{0, 0, 1}))
	})

	It("are cut to fit a small window, however many a reply meets", func() {
		w := world.New()
		var reads []scripted.Reply
		for _, dir := range strings.Fields("a b c d e f g h") {
			w.Write(dir+"/AGENTS.md", "A-RULE\n"+strings.Repeat("a long rule\n", 5000))
			reads = append(reads, read(dir+"/x"))
		}
		w.Commit()
		w.Serve(scripted.Turns(together(reads...), finish), "providers.mock.models.m.context_window = 8000")
		Expect(w.Run().Exits(0).Output()).To(ContainSubstring("is long"))
		Expect(lastRequest(w).UserText()).To(And(ContainSubstring("A-RULE"), ContainSubstring("Read the file for the rest")))
		Expect(counts(w, "A-RULE")).To(Equal([]int{0, 1}))
		Expect(len(lastRequest(w).Body)).To(BeNumerically("<", 8000*3))
	})
})

var _ = Describe("imports", func() {
	DescribeTable("of a repository's reach nothing outside it, withheld or hidden", func(flags ...string) {
		w := world.New()
		w.Write(w.Root+"/outside.md", canary)
		w.Write(w.Home+"/private.md", canary)
		w.Write("hidden/notes.md", canary)
		w.Write(".gitignore", ".env\n.netrc\n")
		link(w, w.Root+"/outside.md", "link.md")
		link(w, ".env", "env.md")
		imports := "@../outside.md @~/private.md @" + w.Root + "/outside.md @link.md @hidden/notes.md @.env @env.md @.netrc @.git/HEAD"
		w.Write("AGENTS.md", "TOP-RULE "+imports)
		w.Write("a/AGENTS.md", "A-RULE "+imports)
		w.Commit()
		w.Write(".env", "API_KEY="+canary+"\n")
		w.Write(".netrc", "machine example.com login me password "+canary+"\n")
		w.Serve(scripted.Turns(read("a/x"), finish), `sandbox.hide_paths = ["`+w.Path("hidden")+`"]`)
		Expect(w.Run(flags...).Exits(0).Output()).To(And(ContainSubstring("outside the workspace"), ContainSubstring("hidden/notes.md")))
		Expect(string(lastRequest(w).Body)).To(And(ContainSubstring("A-RULE"), Not(MatchRegexp(canary+"|API_KEY|refs/heads"))))
	}, Entry("in a plain run"), Entry("in a worktree", "--worktree"))

	DescribeTable("of the user's own file may leave its directory, but for keys, and a repository's file cannot borrow that", func(flags ...string) {
		w := world.New()
		w.Write(w.Home+"/dotfiles/agents.md", "OWN-RULE @beside.md @near.md @~/notes/far.md @config.toml @~/.netrc @"+w.Path("team.md"))
		link(w, w.Home+"/dotfiles/agents.md", w.Home+"/.config/troupe/AGENTS.md")
		w.Write(w.Home+"/dotfiles/beside.md", "BESIDE-RULE")
		w.Write(w.Home+"/.config/troupe/near.md", "NEAR-RULE")
		w.Write(w.Home+"/notes/far.md", "FAR-RULE")
		w.Write(w.Home+"/notes/diary.md", canary)
		w.Write(w.Home+"/.netrc", "machine example.com login me password "+canary+"\n")
		w.Write("team.md", "TEAM-RULE @~/notes/diary.md")
		w.Write("AGENTS.md", "TOP-RULE")
		w.Commit()
		w.Script(finish)
		w.Run(flags...).Exits(0)
		Expect(lastRequest(w).System).To(And(
			MatchRegexp("(?s)OWN-RULE.*BESIDE-RULE.*NEAR-RULE.*FAR-RULE.*TEAM-RULE.*TOP-RULE"), Not(MatchRegexp(canary+"|base_url"))))
	}, Entry("in a plain run"), Entry("in a worktree", "--worktree"))
})

var _ = DescribeTable("a hidden file that git tracks is neither attached nor read in a worktree", func(settings ...string) {
	w := world.New()
	w.Write("hidden/notes.md", canary)
	w.Write("open.md", "OPEN-TEXT")
	w.Commit()
	w.Serve(scripted.Turns(read("hidden/notes.md"), finish), append(settings, `sandbox.hide_paths = ["`+w.Path("hidden")+`"]`)...)
	w.OK("run", "--auto-approve", "--worktree", "see @open.md and @hidden/notes.md")
	Expect(string(lastRequest(w).Body)).To(And(ContainSubstring("OPEN-TEXT"), Not(ContainSubstring(canary))))
}, Entry("that troupe fills"), Entry("that git fills", `git.control = "model"`))

var _ = DescribeTable("the first request names the project's files, less the hidden", func(flags ...string) {
	w := world.New()
	w.Write("shop/cart.go", "package shop\n")
	w.Write("shop/private/plan.md", "a plan\n")
	w.Commit()
	w.Script(finish)
	w.Configure(`sandbox.hide_paths = ["` + w.Path("shop/private") + `"]`)
	w.Run(flags...).Exits(0)
	Expect(counts(w, "shop/cart.go")).To(Equal([]int{1}))
	Expect(counts(w, "shop/private")).To(Equal([]int{0}))
}, Entry("in a plain run"), Entry("in a worktree", "--worktree"))
