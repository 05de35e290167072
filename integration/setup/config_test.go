package setup_test

import (
	"fmt"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/world"
)

var _ = Describe("config", func() {
	var w *world.World
	BeforeEach(func() { w = world.New() })

	DescribeTable("gives back a value as it was typed", func(key, typed, want string) {
		w.OK("config", "set", key, typed)
		Expect(get(w, key)).To(Equal(want))
	},
		Entry("a word", "sandbox.home", "cache", "cache"),
		Entry("a number", "harness.max_turns", "12", "12"),
		Entry("no limit", "budget.max_usd", "-1", "-1"),
		Entry("a switch", "git.auto_merge", "true", "true"),
		Entry("a list", "harness.verify.command", `["go","test"]`, `["go", "test"]`),
		Entry("inside a free-form table", "presets.cheap.budget.max_usd", "0.5", "0.5"),
		Entry("quoted text", "git.commit.name", `"名 前"`, "名 前"),
	)
	It("keeps a repository's setting to it and out of its checkout, and says when that hides a global one", func() {
		w.OK("config", "set", "budget.max_usd", "2", "--repo")
		Expect(w.Troupe("config", "set", "budget.max_usd", "3").Exits(0).Stderr()).To(ContainSubstring("still gives budget.max_usd = 2"))
		Expect(get(w, "budget.max_usd")).To(Equal("2"))
		Expect(get(w.In(w.NewRepo("other")), "budget.max_usd")).To(Equal("3"))
		Expect(w.Git("status", "--porcelain")).To(BeEmpty())
		w.OK("config", "unset", "--repo", "budget.max_usd")
		Expect(w.OK("config")).To(ContainSubstring("budget.max_usd = 3"))
	})
	It("refuses mistakes, and writes nothing", func() {
		w.Start("config", "set", "harness.max_turn", "1").Refuses("did you mean harness.max_turns?")
		w.Start("config", "get", "harness.max_turn").Refuses("did you mean harness.max_turns?")
		w.Start("config", "unset", "harness.max_turn").Refuses("did you mean harness.max_turns?")
		w.Start("config", "get", "sandbox").Refuses("is a table")
		w.Start("config", "set", "harness.verify.command", "go", "test").Refuses("write a list")
		w.Start("config", "set", "providers.x.api_key", world.Key).Refuses("--secret")
		w.Start("config", "set", "--secret", "sandbox.home", "tmp").Refuses("holds only")
		w.Start("config", "set", "--secret", "providers.x.api_key").Refuses("empty")
		w.In(w.Home).Start("config", "set", "--repo", "sandbox.home", "tmp").Refuses("not a git repository")
		Expect(w.ConfigFile()).NotTo(BeAnExistingFile())
		Expect(secretsFile(w)).NotTo(BeAnExistingFile())
	})
	It("names the preset that a value came from", func() {
		Expect(w.OK("config", "show", "review.when", "--preset", "review")).To(HaveSuffix("# preset review\n"))
	})
	It("mends a config that does not load", func() {
		w.Configure("# mine", "typo = 1")
		w.Start("config", "show").Refuses("config.toml:2")
		w.OK("config", "unset", "typo")
		Expect(w.Read(w.ConfigFile())).To(Equal("# mine\n"))
	})
	It("leaves a read-only file alone", func() {
		w := world.New(world.AsOrdinaryUser)
		w.Configure("# mine")
		Expect(os.Chmod(w.ConfigFile(), 0o444)).To(Succeed())
		w.Start("config", "set", "sandbox.home", "tmp").Refuses("permission denied")
	})
	It("keeps the edits of several processes at once", func() {
		var all []*world.Process
		for i := range 6 {
			all = append(all, w.Start("config", "set", fmt.Sprintf("presets.p%d.budget.max_usd", i), "1"))
		}
		for i, p := range all {
			p.Exits(0)
			Expect(w.Read(w.ConfigFile())).To(ContainSubstring("[presets.p%d.budget]", i))
		}
	})
	It("stores a secret from a pipe or a hidden prompt, privately and unseen", func() {
		w.Write(secretsFile(w), "# keys\n")
		piped := piping(w, world.Key+"\r\n", "config", "set", "--secret", "providers.a.api_key").Exits(0)
		typed := w.StartOnTerminal("config", "set", "--secret", "providers.b.api_key").Sees("hidden").Type(world.Key + "\r").Exits(0)
		Expect(piped.Output() + typed.Output()).NotTo(ContainSubstring(world.Key))
		Expect(w.Read(secretsFile(w))).To(Equal(fmt.Sprintf("# keys\n\n[providers.a]\napi_key = %q\n\n[providers.b]\napi_key = %[1]q\n", world.Key)))
		Expect(os.Stat(secretsFile(w))).To(HaveField("Mode()", os.FileMode(0o600)))
	})
	It("fills in the defaults, and an existing file only by force", func() {
		w.OK("config", "set", "--repo", "budget.max_usd", "2")
		w.OK("config", "fill")
		filled := w.Read(w.ConfigFile())
		Expect(filled).To(ContainSubstring("max_usd = 10\n"))
		w.Start("config", "fill").Refuses("--force")
		w.OK("config", "fill", "--force")
		Expect(w.Read(w.ConfigFile())).To(Equal(filled))
		Expect(w.OK("config", "path")).To(ContainSubstring(w.ConfigFile()))
	})
})
