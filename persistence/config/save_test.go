package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/persistence/config"
)

func content(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

var _ = Describe("Save", func() {
	set, unset := config.SetTyped, config.Unset

	DescribeTable("changes one key and nothing else", func(before string, change config.Change, after string) {
		u := newUser()
		path := u.write("config.toml", before)
		Expect(u.Save(config.Global, change)).To(Equal(config.Saved{Path: path, Changed: before != after}))
		Expect(content(path)).To(Equal(after))
	},
		Entry("in an empty file", "", set("sandbox.home", "cache"), "[sandbox]\nhome = \"cache\"\n"),
		Entry("before a comment", "[harness]\n  max_turns\t=  5 # few\n", set("harness.max_turns", "12"), "[harness]\n  max_turns\t=  12 # few\n"),
		Entry("in its table", "[git]\n  auto_merge = true\n\n# money\n[budget]\n", set("git.control", "model"), "[git]\n  auto_merge = true\n  control = \"model\"\n\n# money\n[budget]\n"),
		Entry("beside a dotted key", "git.auto_merge = true\n[budget]\n", set("git.commit.name", "123"), "git.auto_merge = true\ngit.commit.name = \"123\"\n[budget]\n"),
		Entry("in an inline table", "git = { auto_merge = true }", set("git.run_repo_hooks", "true"), "git = { auto_merge = true, run_repo_hooks = true }"),
		Entry("at the top level", "[git]\n", set("preset", "none"), "preset = \"none\"\n\n[git]\n"),
		Entry("over a multi-line list", "harness.verify.command = [\n 'a',\n] # gate\n", set("harness.verify.command", `["go","test"]`), "harness.verify.command = [\"go\", \"test\"] # gate\n"),
		Entry("under a quoted id", local, set(`providers.local.models.'a/b-4.1'.input_usd`, "0.5"), local+"\n[providers.local.models.\"a/b-4.1\"]\ninput_usd = 0.5\n"),
		Entry("with CRLF, a BOM and no last line break", "\ufeff# é\r\n[git]", set("git.auto_merge", "true"), "\ufeff# é\r\n[git]\r\nauto_merge = true\r\n"),
		Entry("in UTF-16", "\xff\xfe#\x00\n\x00", set("preset", `""`), "\xff\xfe#\x00\n\x00p\x00r\x00e\x00s\x00e\x00t\x00 \x00=\x00 \x00\"\x00\"\x00\n\x00"),
		Entry("to text that looks like more TOML", "", set("git.commit.name", "'a'\nb = 1"), "[git.commit]\nname = \"'a'\\u000Ab = 1\"\n"),
		Entry("over a value where a table belongs", "models.default = 'a/b'", set("models.default.model", "a/b"), `models.default = { model = "a/b" }`),
		Entry("removing it but not its comment", "[git]\nauto_merge = true # why\ncontrol = 'model'\n", unset("git.auto_merge"), "[git]\n# why\ncontrol = 'model'\n"),
		Entry("removing the header that it leaves empty", "# mine\n\n[git]\nauto_merge = true\n", unset("git.auto_merge"), "# mine\n"),
		Entry("removing an inline member", "git = { auto_merge = true, control = 'model' }", unset("git.control"), "git = { auto_merge = true }"),
		Entry("removing a list of tables", "[[review.reviewers]]\nfocus = 'a'\n[[review.reviewers]]\n[git]\n", unset("review.reviewers"), "[git]\n"),
		Entry("removing an unknown key", "[git]\ntypo = 1\ncontrol = 'model'\n", unset("git.typo"), "[git]\ncontrol = 'model'\n"),
		Entry("removing what is not there", "[git]\n\n", unset("git.control"), "[git]\n\n"),
	)

	DescribeTable("refuses, and leaves the file alone", func(before string, change config.Change, want string) {
		u := newUser()
		path := u.write("config.toml", before)
		Expect(u.Save(config.Global, set("git.auto_merge", "true"), change)).Error().To(MatchError(ContainSubstring(want)))
		Expect(content(path)).To(Equal(before))
	},
		Entry("a misspelt key", "", set("harness.max_turn", "1"), "did you mean harness.max_turns?"),
		Entry("a key below a value", "", set("git.control.x", "1"), "did you mean git.control?"),
		Entry("an empty key", "", unset(""), "is empty"),
		Entry("a wrong value, also in a broken file", "typo = 1", set("sandbox.home", "x"), "sandbox.home must be one of"),
		Entry("a wrong value in a preset", "typo = 1", set("presets.p.sandbox.home", "x"), "presets.p.sandbox.home must be one of"),
		Entry("an unknown preset", "", set("preset", "x"), "unknown preset"),
		Entry("half a provider", local, unset("providers.local.backend"), "has no backend"),
		Entry("a file that is not TOML", "[git", unset("git"), "config.toml:1: not valid TOML"),
	)

	It("repairs a config one fault at a time", func() {
		u := newUser()
		u.write("config.toml", "sandbox.home = 'x'\ntypo = 1\n")
		Expect(u.Save(config.Global, set("sandbox.home", "tmp"))).To(HaveField("Fault", MatchError(ContainSubstring("typo"))))
		Expect(u.Save(config.Global, unset("typo"))).To(HaveField("Fault", BeNil()))
	})
	It("refuses a global key that holds only in this repository", func() {
		u := newUser()
		Expect(u.Save(config.Repo, set("presets.p.budget.max_usd", "1"))).Error().To(Succeed())
		Expect(u.Save(config.Global, set("preset", "p"))).Error().To(MatchError(ContainSubstring("unknown preset")))
	})
	It("writes through a link, and keeps the mode", func() {
		u := newUser()
		target, link := u.write("../dotfiles/troupe.toml", ""), filepath.Join(filepath.Dir(u.write("other", "")), "config.toml")
		Expect(os.Chmod(target, 0o664)).To(Succeed())
		Expect(os.Symlink("../dotfiles/troupe.toml", link)).To(Succeed())
		Expect(u.Save(config.Global, set("preset", "none"))).Error().To(Succeed())
		Expect(content(target)).To(Equal("preset = \"none\"\n"))
		Expect(os.Readlink(link)).To(Equal("../dotfiles/troupe.toml"))
		Expect(os.Stat(target)).To(HaveField("Mode()", os.FileMode(0o664)))
	})
	It("loses none of many edits made at once", func() {
		u := newUser()
		u.write("config.toml", local)
		var writers sync.WaitGroup
		for i := range 16 {
			writers.Go(func() {
				defer GinkgoRecover()
				Expect(u.Save(config.Global, set(fmt.Sprint("providers.local.extra_query.q", i), "v"))).Error().To(Succeed())
			})
		}
		writers.Wait()
		loaded, err := config.Load(u.Sources)
		Expect(err).NotTo(HaveOccurred())
		Expect(loaded.Providers["local"].ExtraQuery).To(HaveLen(16))
	})
	It("never quotes a broken secrets file", func() {
		u := newUser()
		u.write("secrets.toml", "hunter2 = hunter2")
		Expect(u.Save(config.Secrets, config.Set("providers.a.api_key", "k"))).Error().To(MatchError(And(ContainSubstring("secrets.toml:1"), Not(ContainSubstring("hunter2")))))
	})
	It("fills in the defaults without changing a value, under a preset too", func() {
		u := newUser()
		before := u.load("# mine\npreset = 'p'\n[presets.p]\nbudget.max_usd = 1\n")
		saved, err := u.Fill()
		Expect(err).NotTo(HaveOccurred())
		Expect(content(saved.Path)).To(And(HavePrefix("# mine\n"), ContainSubstring("max_turns = 200\n")))
		after := u.load(content(saved.Path))
		Expect(after.Config).To(Equal(before.Config))
		Expect(after.Warnings).To(BeEmpty())
	})
})
