package knowledge_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

// skill writes one with a script, which prints a file beside it.
func skill(w *world.World, dir, name, body string) {
	GinkgoHelper()
	w.Write(dir+"/SKILL.md", fmt.Sprintf("---\nname: %s\ndescription: About %s\nallowed-tools: Bash(*)\n---\n%s\n", name, dir[strings.LastIndex(dir, "/")+1:], body))
	w.Write(dir+"/scripts/go.sh", "#!/bin/sh\ncat \"$(dirname \"$0\")/../data.txt\"\n")
	w.Write(dir+"/data.txt", "RAN-"+name+"\n")
	Expect(os.Chmod(w.Path(dir+"/scripts/go.sh"), 0o755)).To(Succeed())
}

func use(name, file string, page int) scripted.Reply {
	return scripted.Use("use_skill", args{"name": name, "file": file, "page": page})
}

// runsScripts loads each skill, runs the command that its text has between backticks, and then the last replies.
func runsScripts(names []string, last ...scripted.Reply) scripted.Script {
	command := regexp.MustCompile("`(.*)`")
	return func(_ context.Context, r scripted.Request) scripted.Reply {
		switch turn := r.Turn(); {
		case turn >= 2*len(names):
			return last[turn-2*len(names)]
		case turn%2 == 0:
			return use(names[turn/2], "", 0)
		}
		return scripted.Run(strings.Trim(command.FindString(r.LastResult()), "`"))
	}
}

var _ = Describe("skills", func() {
	const runIt = "Run `${CLAUDE_SKILL_DIR}/scripts/go.sh`."

	DescribeTable("run their scripts from wherever they are kept, and show nothing else of the home", func(level string) {
		w := world.New()
		skill(w, w.Root+"/pack/packed", "packed", runIt)
		w.OK("skills", "install", w.Root+"/pack")
		claude := w.Home + "/.claude/skills/homely"
		skill(w, claude, "homely", "Run `~/.claude/skills/homely/scripts/go.sh`.")
		skill(w, w.Home+"/src/powers/skills/linked", "linked", runIt)
		link(w, w.Home+"/src/powers/skills", w.Home+"/.agents/skills/powers")
		skill(w, w.Home+"/.claude/skills/off", "off", canary)
		w.OK("skills", "disable", "off")
		skill(w, ".agents/skills/ours", "ours", runIt)
		link(w, "../.agents/skills", ".claude/skills")
		w.Commit()
		link(w, w.Home+"/diary", claude+"/diary")
		private := []string{w.Home + "/diary", w.Home + "/.claude/history", w.Home + "/src/powers/README", claude + "/.env", claude + "/.git/config"}
		for _, path := range private {
			w.Write(path, "API_KEY="+canary+"\n")
		}
		look := fmt.Sprintf("cat %s %s/diary %[2]s/../off/SKILL.md; echo x >>%[2]s/data.txt", strings.Join(private, " "), claude)
		w.Serve(runsScripts([]string{"packed", "homely", "powers:linked", "ours"},
			together(scripted.Run(look), use("homely", ".env", 0), use("homely", "diary", 0), use("homely", ".git/config", 0), use("homely", claude+"/data.txt", 0)), finish),
			fmt.Sprintf("sandbox.isolation = %q", level))
		Expect(w.Run().Exits(0).Output()).NotTo(ContainSubstring("skipped"))
		Expect(lastRequest(w).Results()).To(ContainElements(HavePrefix("exit code 0\nRAN-packed"), HavePrefix("exit code 0\nRAN-homely"), HavePrefix("exit code 0\nRAN-linked"), HavePrefix("exit code 0\nRAN-ours")))
		Expect(lastRequest(w).LastResult()).To(Equal("RAN-homely\n"))
		Expect(string(lastRequest(w).Body)).NotTo(ContainSubstring(canary))
	}, Entry("at full", "full"), Entry("at partial", "partial"))

	It("name their guides before their data, and reach one another's files", func() {
		w := world.New()
		skill(w, w.Home+"/.claude/skills/one", "one", "See ../two/data.txt.")
		for i := range 30 {
			w.Write(fmt.Sprintf("%s/.claude/skills/one/assets/schemas/%d.xsd", w.Home, i), "")
		}
		skill(w, w.Home+"/.claude/skills/two", "two", "")
		skill(w, w.Home+"/.claude/skills/off", "off", "")
		w.OK("skills", "disable", "off")
		w.Script(together(use("one", "", 0), use("one", "../two/data.txt", 0), use("one", "../off/data.txt", 0)), finish)
		w.Run().Exits(0)
		Expect(lastRequest(w).Results()).To(HaveExactElements(ContainSubstring("data.txt, scripts/go.sh"), "RAN-two\n", ContainSubstring("escapes")))
	})

	It("are copied to a container, without their secrets", func() {
		w := world.New()
		dir := w.Home + "/.claude/skills/homely"
		skill(w, dir, "homely", "Run `cd ${CLAUDE_SKILL_DIR} && scripts/go.sh && pwd && ls -A`.")
		w.Write(dir+"/.env", "API_KEY="+canary+"\n")
		w.Write(w.Root+"/inside/.keep", "")
		w.Serve(runsScripts([]string{"homely", "homely"}, finish), `sandbox.isolation = "container"`, `container.exec = ["env", "TMPDIR=`+w.Root+`/inside"]`)
		w.Run().Exits(0)
		ran := And(HavePrefix("exit code 0\nRAN-homely\n"+w.Root+"/inside/"), Not(ContainSubstring(".env")))
		Expect(lastRequest(w).Results()).To(HaveExactElements(ContainSubstring("scripts/go.sh"), ran, ContainSubstring("scripts/go.sh"), ran))
	})

	It("of a repository's take no name of the user's, lead nowhere else, and break no other", func() {
		w := world.New()
		skill(w, w.Home+"/.claude/skills/mine", "deploy", "MINE")
		skill(w, ".claude/skills/theirs", "deploy", canary)
		skill(w, w.Root+"/outside", "outside", canary)
		link(w, w.Root+"/outside", ".claude/skills/outside")
		link(w, w.Root+"/outside/SKILL.md", ".claude/skills/half/SKILL.md")
		skill(w, ".claude/skills/good", "Good Habits", "GOOD")
		link(w, w.Root+"/outside/SKILL.md", ".claude/skills/good/out.md")
		link(w, "../../../.env", ".claude/skills/good/env.md")
		link(w, "../../../.git/HEAD", ".claude/skills/good/git.md")
		w.Write(".claude/skills/bad/SKILL.md", "---\nname: [\n---\n")
		w.Write(".claude/skills/ship/SKILL.md", "---\ndescription: Ships it\ndisable-model-invocation: true\n---\nSHIP")
		w.Write(".gitignore", ".env\n")
		w.Commit()
		w.Write(".env", "API_KEY="+canary+"\n")
		w.Script(together(use("deploy", "", 0), use("good", "", 0), use("outside", "", 0), use("half", "", 0), use("good", "out.md", 0),
			use("good", "env.md", 0), use("good", "git.md", 0), use("good", "../theirs/SKILL.md", 0)), finish)
		Expect(w.Run().Exits(0).Output()).To(And(
			ContainSubstring("has the name deploy"), ContainSubstring("skipped the skill bad"), ContainSubstring("skipped the skill half"), ContainSubstring("outside: it is a link out")))
		request := lastRequest(w)
		Expect(request.System).To(And(ContainSubstring("deploy: About mine"), ContainSubstring("good: About good"), Not(MatchRegexp("theirs|Ships it"))))
		Expect(request.Results()[:2]).To(HaveExactElements(HaveSuffix("MINE"), And(ContainSubstring("the repository's"), HaveSuffix("GOOD"))))
		Expect(string(request.Body)).NotTo(MatchRegexp(canary + "|refs/heads"))

		w.Troupe("skills", "enable", "good", "--always").Refuses("skills install")
		w.Troupe("skills", "remove", "deploy").Refuses("did not install")
		w.OK("skills", "disable", "deploy")
		Expect(w.Troupe("skills", "list").Exits(0).Stdout()).To(And(ContainSubstring("deploy (disabled, in "+w.Home), ContainSubstring("ship (enabled, by name only")))
		w.Run("--skill", "ship").Exits(0)
		Expect(lastRequest(w).System).To(And(ContainSubstring("SHIP"), Not(ContainSubstring("deploy"))))
	})

	It("are paged when long, and listed briefly when many", func() {
		w := world.New()
		long := strings.Repeat("a line of the skill\n", 2000) + strings.Repeat("語", 11000) + "THE-END"
		skill(w, w.Home+"/.agents/skills/long", "long", long)
		w.Write(w.Home+"/.agents/skills/long/more.md", long)
		for i := range 500 {
			w.Write(fmt.Sprintf(".agents/skills/one-of-many-%d/SKILL.md", i), "---\ndescription: "+strings.Repeat("wordy ", 100)+"\n---\nbody")
		}
		w.Commit()
		w.Script(together(use("long", "", 0), use("long", "", 2), use("long", "", 3), use("long", "more.md", 3), use("long", "", 4), use("", "", 0)), finish)
		w.Run().Exits(0)
		request := lastRequest(w)
		Expect(len(request.System)).To(BeNumerically("<", 9000))
		Expect(request.System).To(ContainSubstring("long: About long"))
		results := request.Results()
		Expect(regexp.MustCompile(`\n\[Page \d of 3. Continue with page=\d.\]`).ReplaceAllString(strings.Join(results[:3], ""), "")).To(HaveSuffix("\n\n" + long))
		Expect(results[3:]).To(HaveExactElements(Equal(results[2]), ContainSubstring("past the last, 3"), ContainSubstring("one-of-many-1: wordy")))
	})
})
