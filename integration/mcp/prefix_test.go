package mcp_test

import (
	"context"
	"strings"
	"sync/atomic"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

func through(tool string, arguments any) scripted.Reply {
	return scripted.Use("call_tool", args{"name": "mcp__peer__" + tool, "arguments": arguments})
}

// expectOnePrefix checks that each request starts with the bytes of the last, up to the end of its list of messages.
// Only Anthropic's cache markers may move, which are no part of what is cached.
func expectOnePrefix(requests []scripted.Request) {
	GinkgoHelper()
	unmark := strings.NewReplacer(`,"cache_control":{"type":"ephemeral"}`, "", `,"cache_control":{"type":"ephemeral","ttl":"1h"}`, "")
	for i, request := range requests[1:] {
		last := unmark.Replace(string(requests[i].Body))
		Expect(unmark.Replace(string(request.Body))).To(HavePrefix(strings.TrimSuffix(last, "]}")), "request %d", i+1)
	}
}

var _ = Describe("the start of a request", func() {
	DescribeTable("stays the same bytes as instructions, a skill and a tool arrive, and when the daemon dies", func(backend string) {
		l, w := newLibrary(nil), world.New()
		w.Write("sub/AGENTS.md", "NESTED-RULE\n")
		w.Write("sub/file.txt", "text\n")
		w.Write(".agents/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies\n---\nSKILL-BODY\n")
		w.Git("add", "-A")
		w.Git("commit", "-m", "Add instructions")
		turns := scripted.Turns(scripted.Use("read_file", args{"path": "sub/file.txt"}), scripted.Use("use_skill", args{"name": "tidy"}),
			use("unlock", args{}), through("added", args{}), use("unlock", args{}), finish)
		var waiting atomic.Bool
		w.ServeAs(backend, func(ctx context.Context, r scripted.Request) scripted.Reply {
			if r.Turn() == 3 && !waiting.Swap(true) {
				return scripted.Reply{Hang: true}
			}
			return turns(ctx, r)
		}, l.setting)
		id := w.Detach("--auto-approve")
		Eventually(waiting.Load).Should(BeTrue())
		l.addTool("meanwhile", func() {})
		Expect(syscall.Kill(*w.Daemon().PID, syscall.SIGKILL)).To(Succeed())
		w.Await(id, world.Ended)

		requests := w.Model.Requests()
		expectOnePrefix(requests)
		Expect(results(w)[1:]).To(HaveExactElements(ContainSubstring("SKILL-BODY"), "unlock ran", "added ran", ContainSubstring("withdrawn")))
		told := requests[len(requests)-1].UserText()
		Expect(told).To(And(ContainSubstring("NESTED-RULE"), ContainSubstring(`"mcp__peer__meanwhile"`)))
		Expect(strings.Count(told, "tools have changed")).To(Equal(2))
	}, Entry("for Anthropic", scripted.Anthropic), Entry("for Chat Completions", scripted.Chat), Entry("for Responses", scripted.Responses))

	It("has no tool for MCP where there is no server", func() {
		w := world.New()
		w.Script(finish)
		w.Run().Exits(0)
		Expect(w.Model.Requests()[0].Tools).NotTo(ContainElement(BeElementOf("call_tool", "find_tools")))
	})
})

var _ = Describe("a tool that came later", func() {
	It("is approved, hooked and shown under its own name", func() {
		w := world.New()
		w.Serve(scripted.Turns(through("echo", `{"text":"hi"}`), through("env", nil), scripted.Use("call_tool", args{"name": "mcp__peer__echo", "text": "lost"}),
			scripted.Use("call_tool", args{"name": "run_command", "arguments": args{"command": "touch ran"}}), finish),
			server(peer()), `hooks.before_tool = [{ tools = ["mcp__peer__env"], command = ["sh", "-c", "cat >&2; exit 2"] }]`)
		id := w.Detach()
		Expect(w.Await(id, world.Blocked).Approval.Prompt).To(Equal(`mcp__peer__echo: {"text":"hi"}`))
		w.OK("answer", id, "yes")
		w.Await(id, world.Ended)
		Expect(results(w)).To(HaveExactElements("echo heard hi", ContainSubstring(`"tool":"mcp__peer__env"`), ContainSubstring("there is no text"), ContainSubstring("directly")))
		Expect(w.OK("attach", id)).To(MatchRegexp(`mcp__peer__echo +\{"text":"hi"\}`))
	})

	It("is described again after a summary, and listed after a resume", func() {
		l, w := newLibrary(nil), world.New()
		turns := scripted.InOrder(use("unlock", args{}), through("added", args{}), scripted.Reply{Hang: true}, finish)
		w.Serve(func(ctx context.Context, r scripted.Request) scripted.Reply {
			if len(r.Tools) == 0 {
				return scripted.Say("SUMMARY")
			}
			return turns(ctx, r)
		}, l.setting)
		id := w.Detach("--auto-approve")
		Eventually(w.Model.Requests).Should(HaveLen(3))
		w.OK("steer", id, "/compact")
		w.OK("steer", id, "/now go on")
		w.Await(id, world.Ended)
		Expect(w.Model.Requests()).To(ContainElement(HaveField("UserText()", MatchRegexp(`(?s)SUMMARY.*"mcp__peer__added"`))))
		w.OK("resume", id, "--steer", "more")
		requests := w.Model.Requests()
		Expect(offered(requests[len(requests)-1])).To(HaveExactElements("mcp__peer__list_resources", "mcp__peer__read_resource", "mcp__peer__added"))
	})
})
