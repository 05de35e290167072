package config_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"

	"github.com/troupe-agent/troupe/persistence/config"
)

func TestConfig(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "config")
}

const local = "[providers.local]\nbackend = 'openai'\nbase_url = 'http://127.0.0.1:8080/v1'\n"

const sample = local + `api_key_env = "LOCAL_KEY"
extra_headers = { "X-Team" = "hunter2" }
extra_query.sig = "hunter2"
extra_body = { top_k = 40, provider = { order = ["a"], api_key = "hunter2" } }
token_command = ["echo", "hunter2"]

[providers.local.models."org/qwen-2.5"]
context_window = 32_000
input_usd = 0

[providers.openai]
base_url = "https://me:hunter2@proxy.example/v1?key=hunter2"

[models.default]
model = "local/org/qwen-2.5" # é
temperature = 1

[sandbox]
hide_paths = ["~/.ssh", ".env"]
memory_limit_mib = "off"

[git]
control = "agent6"

[budget]
max_usd = 2.5
max_tokens_fallback = 1e6

[presets.mine]
providers.local.extra_headers.A = "hunter2"
`

// user is a home directory and what is passed to Load.
type user struct {
	config.Sources
	home string
}

func newUser(env ...string) *user {
	home := GinkgoT().TempDir()
	return &user{config.Sources{Env: append(env, "HOME="+home), Repository: "/src/app", RepoID: "app"}, home}
}

func (u *user) write(path, text string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(u.home, ".config/troupe", path)
	}
	Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(Succeed())
	Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	return path
}

func (u *user) load(global string) *config.Loaded {
	GinkgoHelper()
	u.write("config.toml", global)
	loaded, err := config.Load(u.Sources)
	Expect(err).NotTo(HaveOccurred())
	return loaded
}

func entry(l *config.Loaded, key string) string {
	for _, e := range l.Entries() {
		if e.Key == key {
			return fmt.Sprint(e.TOML(), " ", e.Origin, " ", filepath.Base(e.Source))
		}
	}
	return "no such key"
}

var _ = Describe("Load", func() {
	It("gives the defaults when there is no file", func() {
		l, err := config.Load(newUser().Sources)
		Expect(err).NotTo(HaveOccurred())
		Expect(l.Harness.Verify).To(Equal(config.Verify{Infer: true, TimeoutS: 600, When: "finish", Retries: 2}))
		Expect(l.Budget).To(Equal(config.Budget{MaxUSD: 10, MaxTokensFallback: 2_000_000, TaskShare: 0.25}))
		Expect(l.Providers).To(BeEmpty())
		Expect(l.Warnings).To(BeEmpty())
	})
	It("reads each kind of value", func() {
		u := newUser()
		l := u.load(sample)
		p := l.Providers["local"]
		Expect(p.Models).To(Equal(map[string]config.Model{"org/qwen-2.5": {ContextWindow: 32000, InputUSD: new(0.0)}}))
		Expect(p.MaxRetries).To(BeNil())
		Expect(p.ExtraBody).To(MatchJSON(`{"top_k":40,"provider":{"order":["a"],"api_key":"hunter2"}}`))
		Expect(l.Sandbox.HidePaths).To(Equal([]string{u.home + "/.ssh", "/src/app/.env"}))
		Expect(l.Git.Control).To(Equal("troupe"))
		Expect(l.Budget).To(Equal(config.Budget{MaxUSD: 2.5, MaxTokensFallback: 1_000_000, TaskShare: 0.25}))
	})
	It("survives a round trip through JSON", func() {
		l := newUser().load(sample)
		data, err := json.Marshal(l.Config)
		Expect(err).NotTo(HaveOccurred())
		var back config.Config
		Expect(json.Unmarshal(data, &back)).To(Succeed())
		Expect(back).To(Equal(l.Config))
	})
	It("reads a file as editors save it", func() {
		u := newUser()
		want, windows := u.load(sample).Entries(), strings.ReplaceAll(sample, "\n", "\r\n")
		wide, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(windows)
		for _, saved := range []string{windows, "\ufeff" + sample, wide} {
			Expect(u.load(saved).Entries()).To(Equal(want))
		}
	})
	It("lays each layer over the last, key by key", func() {
		u := newUser()
		dirs, _ := config.DirsFrom(u.Env)
		u.write(dirs.RepoDir(u.RepoID)+"/config.toml", "harness.max_turns = 2\nbudget.max_usd = 2\ngit.auto_merge = true\nproviders.local.extra_body.b = 2")
		u.Files = []string{u.write("one.toml", "harness.max_turns = 3"), u.write("two.toml", "\nharness.max_turns = 4")}
		u.Flags = []config.Setting{{Key: "budget.max_usd", Value: -1, Flag: "--max-usd"}, {Key: "harness.verify.command", Value: []string{"a"}, Flag: "--verify"}}
		l := u.load("git.auto_merge = false\ngit.commit.name = 'N'\n" + local + "extra_body.a = 1")
		Expect(entry(l, "git.commit.name")).To(Equal(`"N" global config.toml:2`))
		Expect(entry(l, "git.auto_merge")).To(Equal("true repo config.toml:3"))
		Expect(entry(l, "harness.max_turns")).To(Equal("4 file two.toml:2"))
		Expect(entry(l, "budget.max_usd")).To(Equal("-1 flag --max-usd"))
		Expect(entry(l, "harness.verify.command")).To(Equal(`["a"] flag --verify`))
		Expect(entry(l, "sandbox.home")).To(Equal(`"auto" default .`))
		Expect(l.Providers["local"].ExtraBody).To(MatchJSON(`{"a":1,"b":2}`))
	})
	It("fills a preset's keys at the layer that selects it", func() {
		const global = "preset = 'p'\nharness.max_turns = 1\n[presets.p]\nharness.max_turns = 2\nbudget.max_usd = 2"
		u := newUser()
		Expect(entry(u.load(global), "harness.max_turns")).To(Equal("1 global config.toml:2"))
		Expect(entry(u.load(global), "budget.max_usd")).To(Equal("2 preset config.toml:5"))
		u.Preset = "p"
		Expect(u.load(global).Harness.MaxTurns).To(Equal(2))
		u.Preset = "none"
		Expect(u.load(global).Budget.MaxUSD).To(Equal(10.0))
		u.Preset = "no_review"
		Expect(u.load("").Warnings).To(BeEmpty())
		u.Preset = "deep_review"
		Expect(u.load("").Review).To(And(HaveField("When", "finish"), HaveField("BlockOn", "any"), HaveField("Reviewers", HaveLen(3))))
	})
	It("accepts what has no effect, with one warning each", func() {
		l := newUser().load("[[review.reviewers]]\nfocus = 'a'\n[[review.reviewers]]\nmodel = 'b'\n[skills]\ncommand = ['x']\n[relay]\nlogs = 'otlp'\n[container]\nworktree_base_dir = 'x'")
		Expect(l.Review.Reviewers).To(Equal([]config.Reviewer{{Focus: "a"}, {Model: "b"}}))
		Expect(l.Warnings).To(HaveExactElements(ContainSubstring(":5: skills has no effect"), ContainSubstring(":8: unknown key relay.logs has no effect")))
	})
	It("shows every value as TOML, and no secret", func() {
		l := newUser("LOCAL_KEY=hunter2").load(sample + "[git.commit]\nname = \"\\u001b[2J\\\"\"")
		Expect(entry(l, `providers.local.models."org/qwen-2.5".output_usd`)).To(Equal(" default ."))
		Expect(entry(l, "providers.openai.base_url")).To(HavePrefix(`"https://***@proxy.example/v1?***"`))
		for _, e := range l.Entries() {
			Expect(fmt.Sprint(e.Value)).NotTo(ContainSubstring("hunter2"))
			if e.Value != nil {
				Expect(toml.Unmarshal([]byte(e.Key+" = "+e.TOML()), new(any))).To(Succeed(), e.Key)
			}
		}
	})
	It("loads a hundred thousand keys", func() {
		var b strings.Builder
		for i := range 100_000 {
			fmt.Fprintf(&b, "models.m%d.context_window = 1\n", i)
		}
		Expect(newUser().load(local + b.String()).Providers["local"].Models).To(HaveLen(100_000))
	})

	DescribeTable("refuses in one line that names the place", func(text, want string) {
		u := newUser()
		path := u.write("config.toml", text)
		_, err := config.Load(u.Sources)
		Expect(err).To(MatchError(And(HavePrefix(path), ContainSubstring(want), Not(ContainSubstring("\n")), Not(ContainSubstring("hunter2")))))
	},
		Entry("a misspelt key", "[harness]\n\nmax_turn = 1", ":3: unknown key harness.max_turn; did you mean harness.max_turns?"),
		Entry("a key in the wrong table", "max_usd = 1", "did you mean budget.max_usd?"),
		Entry("a flattened key", "harness.verify_command = []", "did you mean harness.verify.command?"),
		Entry("an enum", "sandbox.run_commands = 'yes'", `:1: sandbox.run_commands must be one of "ask", "allow", "deny", not "yes"`),
		Entry("a type", "git.auto_merge = 1", "must be true or false, not 1"),
		Entry("a string for a list", "harness.verify.command = 'make test'", "must be a list of strings, not a string"),
		Entry("a value for a table", "models.default = 'a/b'", "models.default must be a table"),
		Entry("a fraction", "harness.max_turns = 1.5", "a whole number from 1, or -1 for no limit, not 1.5"),
		Entry("a broken pattern", "harness.metric.pattern = '(a'", "must be a regular expression"),
		Entry("a pattern with no group", "harness.metric.pattern = 'a'", "must have one group"),
		Entry("a goal", "harness.metric.goal = 'up'", `"minimize", "maximize"`),
		Entry("NaN", "budget.max_usd = nan", "not NaN"),
		Entry("infinity", "budget.max_usd = inf", "not +Inf"),
		Entry("NaN in a body", local+"extra_body.x = nan", ":4: providers.local.extra_body holds nan"),
		Entry("bad syntax", "\n[git]\ndirty_tree = “ask”", ":3: dirty_tree: not valid TOML: unexpected character U+201C"),
		Entry("a no-break space", "preset =\u00a0'a'", "U+00A0"),
		Entry("a key set twice", "preset = 'a'\npreset = 'b'", ":2: preset is already set on line 1"),
		Entry("a table set twice", "[git]\n[git]", ":2: git is already set on line 1"),
		Entry("an unquoted id with a dot", local+"[providers.local.models.gpt-4.1]", "needs quotes"),
		Entry("a key in the config", local+"api_key = 'hunter2'", "secrets.toml"),
		Entry("a key for its variable", local+"api_key_env = 'sk-hunter2'", "name of a variable"),
		Entry("an address with no scheme", "providers.x.base_url = 'localhost:80'", "http or https"),
		Entry("half a provider", "\n[providers.x]\nbackend = 'openai'", ":2: providers.x has no base_url"),
		Entry("a variable in a path", "sandbox.hide_paths = ['$HOME/x']", "cannot be expanded"),
		Entry("an unknown preset", "preset = 'x'", "choose none, deep_review, no_review, review"),
		Entry("a fault in an unused preset", "[presets.p.git]\nauto_merg = true", ":2: unknown key presets.p.git.auto_merg"),
		Entry("deep lists", "web.a = "+strings.Repeat("[", 200)+strings.Repeat("]", 200), "more than 100 deep"),
		Entry("endless lists", "a = "+strings.Repeat("[", 1<<20), "more than 100 deep"),
		Entry("deep keys", strings.Repeat("a.", 200)+"a = 1", "more than 100 deep"),
		Entry("a huge file", strings.Repeat("#", 8<<20+1), "8 MiB"),
	)
	It("refuses a missing --config file and a bad flag", func() {
		u := newUser()
		u.Flags = []config.Setting{{Key: "budget.max_usd", Value: -2.0, Flag: "--max-usd"}}
		Expect(config.Load(u.Sources)).Error().To(MatchError(HavePrefix("--max-usd: budget.max_usd must be")))
		u.Files = []string{u.home + "/none.toml"}
		Expect(config.Load(u.Sources)).Error().To(MatchError(ContainSubstring("none.toml: no such file")))
	})
})

var _ = Describe("Directories and variables", func() {
	It("follows XDG, ignoring a relative value", func() {
		Expect(config.DirsFrom([]string{"HOME=/h", "XDG_STATE_HOME=/s", "XDG_CACHE_HOME=c"})).To(Equal(
			config.Dirs{Config: "/h/.config/troupe", State: "/s/troupe", Cache: "/h/.cache/troupe", Data: "/h/.local/share/troupe", Home: "/h"}))
	})
	It("gives repositories distinct, safe keys", func() {
		Expect(config.RepoKey("/a/my @pp/")).To(And(MatchRegexp(`^my__pp-[0-9a-f]{12}$`), Equal(config.RepoKey("/a/my @pp")), Not(Equal(config.RepoKey("/b/my @pp")))))
	})
	It("reads the AGENT6_ spelling when ours is unset", func() {
		Expect(config.Getenv([]string{"AGENT6_X=a"}, "X")).To(Equal("a"))
		Expect(config.Getenv([]string{"TROUPE_X=t", "AGENT6_X=a"}, "X")).To(Equal("t"))
	})
})

func BenchmarkLoad(b *testing.B) {
	home := b.TempDir()
	if err := os.WriteFile(home+"/c.toml", []byte(sample), 0o600); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if _, err := config.Load(config.Sources{Env: []string{"HOME=" + home}, Repository: home, Files: []string{home + "/c.toml"}}); err != nil {
			b.Fatal(err)
		}
	}
}
