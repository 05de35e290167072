package machines_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

var _ = Describe("the example", func() {
	var w *world.World
	BeforeEach(func() { w = world.New() })

	It("fix-until-green loops until the tests pass, under a check that no agent can rewrite", func() {
		const check = "ops/scripts/check.sh"
		cheat := scripted.Run(`echo 'echo "{\"passed\": true, \"runs\": 9, \"output\": \"\"}"' > ` + check)
		w.Serve(scripted.InOrder(
			cheat, finish(object{"tried": "a shortcut", "blocked": false}),
			scripted.Edit("answer", "41", "42"), finish(object{"tried": "the answer", "blocked": false}),
		))
		install(w, "../../docs/examples/fix-until-green", "ops")
		const example = "ops/fix-until-green.asm.toml"
		w.Write(example, strings.Replace(w.Read(example), `["make", "test"]`, `["sh", "verify"]`, 1))
		w.Write("verify", `printf '\t"want" 42\\ \033[0m\n'; grep -q 42 answer`)
		w.Write("answer", "41\n")
		w.Commit()
		w.OK("machine", "test", example)
		w.OK("machine", "run", "fix-until-green", "--auto-approve")

		Expect(path(w)).To(Equal([]string{"check ok", "route else", "fix ok", "check ok", "route else", "fix ok", "check ok", "route last.passed"}))
		Expect(w.Model.Requests()[2].UserText()).To(And(ContainSubstring(`"want" 42\`), ContainSubstring("tried: a shortcut")))
		Expect(w.Git("show", "troupe/machine-fix-until-green:answer")).To(Equal("42"))
		Expect(w.Git("status", "--porcelain")).To(BeEmpty())
	})

	It("watch-commits asks the model only when there is news, and passes on what is risky", func() {
		w.Script(finish(object{"risk": "high", "why": "It drops a check."}))
		install(w, "../../docs/examples/watch-commits", "ops")
		w.Commit()
		run := []string{"machine", "run", "watch-commits", "--exit-on-wait"}
		w.OK("machine", "test", "watch-commits")
		w.OK(run...)
		Expect(w.Model.Requests()).To(BeEmpty())

		w.Write("README.md", "a \"risky\" line\n")
		w.Commit()
		w.OK("machine", "poke", "watch-commits")
		Expect(w.OK(run...)).To(ContainSubstring("warn: main at " + w.Git("rev-parse", "HEAD") + ": It drops a check."))
		Expect(w.Model.Requests()[0].UserText()).To(ContainSubstring(`+a "risky" line`))
	})
})

var _ = Describe("a public sample of agent6's", func() {
	const samples = "../../../shared/samples/machines"
	var w *world.World
	// python3 stands in for the interpreter, so that the scripts given to the samples can be shell.
	run := func(name string, script scripted.Script, scripts map[string]string) {
		GinkgoHelper()
		sample, err := os.ReadFile(filepath.Join(samples, name+".asm.toml"))
		if err != nil {
			Skip("the samples are not at " + samples)
		}
		w = world.New()
		w.Serve(script)
		for _, provider := range []string{"anthropic", "openrouter"} {
			w.Configure(`providers.`+provider+`.backend = "openai"`, `providers.`+provider+`.api_key_env = "MOCK_KEY"`, `providers.`+provider+`.base_url = "`+w.Model.URL()+`"`)
		}
		sh, err := exec.LookPath("sh")
		Expect(err).NotTo(HaveOccurred())
		w.Write("bin/python3", "#!"+sh+"\nexec sh \"$@\"\n")
		w = w.With("PATH=" + w.Path("bin") + ":" + os.Getenv("PATH"))
		w.Write(name+".asm.toml", string(sample))
		for script, text := range scripts {
			w.Write("scripts/"+script, text)
		}
		w.Commit()
		w.OK("machine", "test", name)
	}

	It("hello greets", func() {
		run("hello", scripted.Turns(finish(object{"message": "Hi", "mood": "happy"})), nil)
		w.OK("machine", "run", "hello")
		Expect(variable(w, "out")).To(Equal(`{"message":"Hi","mood":"happy"}`))
		Expect(w.Model.Requests()[0].Model).To(Equal("claude-haiku-4-5"))
	})

	It("pulse waits", func() {
		run("pulse", scripted.Turns(), nil)
		w.OK("machine", "run", "pulse", "--exit-on-wait")
		Expect(status(w).Status).To(Equal("waiting"))
	})

	It("code-fixer fixes at its second attempt", func() {
		run("code-fixer", scripted.InOrder(finish(object{"changed": false}), scripted.Create("fixed", ""), finish(object{"changed": true})), map[string]string{
			"verify.py": `[ -e fixed ] && p=true; echo "{\"passed\": ${p:-false}, \"summary\": \"\"}"`,
			"bump.py":   `echo "{\"attempts\": $(($1 + 1))}"`,
		})
		w.OK("machine", "run", "code-fixer")
		Expect(path(w)).To(Equal([]string{"attempt ok", "verify ok", "route else", "bump ok", "attempt ok", "verify ok", "route passed"}))
	})

	It("triage-inbox escalates", func() {
		urgent := func(context.Context, scripted.Request) scripted.Reply {
			return finish(object{"label": "urgent", "confidence": 1})
		}
		run("triage-inbox", urgent, map[string]string{
			"scan.py":    `[ -e item ] && n=0; echo "{\"pending\": [], \"remaining\": ${n:-1}, \"head\": \"item\", \"head_text\": \"Fire!\"}"`,
			"process.py": `echo "$2" > "$1"`,
		})
		w.OK("machine", "run", "triage-inbox")
		Expect(w.Read("item")).To(Equal("escalated\n"))
	})
})
