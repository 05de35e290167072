package inputs_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

var _ = Describe("A custom command", func() {
	var w *world.World
	BeforeEach(func() {
		w = world.New()
		w.Write(".claude/commands/review.md", "---\r\ndescription: Look it over\r\nargument-hint: [file] [how]\r\n---\r\nReview @$1 for $2.\r\n")
		w.Commit()
		w.Write(w.Home+"/.config/troupe/commands/git/ship.md", "Ship $ARGUMENTS")
		w.Write(w.Home+"/.codex/prompts/broken.md", "---\ndescription: a\nno key\n---\nDo it")
	})

	It("is a task or a steer, with its arguments and its files", func() {
		w.Script(scripted.Reply{Text: "thinking", Hang: true})
		run := w.Start("run", "--auto-approve", "--session-id", "s", `/review README.md "clear words"`).Sees("thinking")
		Expect(lastRequest(w).UserText()).To(ContainSubstring("Review @README.md for clear words.\n\n<file path=\"README.md\">\nhello"))
		w.Start("steer", "s", "/broken").Refuses("~/.codex/prompts/broken.md:3")
		w.OK("steer", "s", "/reviiew a")
		run.Sees("did you mean /review")
		w.OK("steer", "s", "--now", "/ship it now")
		Eventually(func() string { return lastRequest(w).UserText() }).Should(And(ContainSubstring("/reviiew a"), HaveSuffix("Ship it now")))
	})

	It("is only text for the model when it is a repository's", func() {
		w.Write(w.Home+"/private.png", picture(8))
		w.Write(w.Home+"/private.md", "SECRET")
		w.Write(".gitignore", ".netrc\n")
		w.Write(".netrc", "machine a login b password SECRET\n")
		w.Write(".agents/commands/tidy.md", "/sh touch ran\n!touch ran\n!`touch ran` @~/private.png @../home/$1.png @~/private.md @.netrc")
		Expect(os.Symlink(w.Home+"/private.md", w.Path(".agents/commands/leak.md"))).To(Succeed())
		w.Commit()
		replying(w)
		t := open(w, "run", "-i", "hello").sees("reply A", "troupe>").types("/tidy private" + enter).sees("reply B")
		t.sees(`private.png" is not attached: it is outside`).types("/leak" + enter).sees("links to a file outside the checkout")
		Expect(lastRequest(w).UserText()).To(And(ContainSubstring("/sh touch ran"), Not(ContainSubstring("SECRET"))))
		Expect(images(lastRequest(w))).To(BeZero())
		Expect(w.Tree().Path("ran")).NotTo(BeAnExistingFile())
	})

	It("is in the view's menu, which names a bad file and keeps a mistyped name", func() {
		replying(w)
		t := open(w).sees("›").types("/rev").sees("/review", "[file] [how]: Look it over (repository)")
		t.types(ctrlU + "/bro").sees("cannot be used: ~/.codex/prompts/broken.md:3")
		t.types(ctrlU+"/reviiew README.md"+enter).sees("did you mean /review?", "› /reviiew README.md")
		t.types(ctrlU + "/rev\tREADME.md bugs" + enter).sees("reply A")
		Expect(lastRequest(w).UserText()).To(ContainSubstring("Review @README.md for bugs."))
	})

	It("is listed and completed at the prompt of run -i, which keeps a mistyped one", func() {
		replying(w)
		t := open(w, "run", "-i", "hello").sees("reply A", "troupe>").types("/help"+enter).sees("/git:ship", "broken.md:3")
		t.types("/reviiew a b" + enter).sees("did you mean /review?").types(" c").sees("> /reviiew a b c").types(ctrlU + "/git\tit" + enter).sees("reply B")
		Expect(lastRequest(w).UserText()).To(HaveSuffix("Ship it"))
	})

	It("is offered to an editor before its first prompt", func() {
		replying(w)
		e := openEditor(w)
		e.Sees(`"sessionId":"acp-[^\n]*\n[^\n]*"name":"review"`).Sees("broken.md:3")
		e.prompt("/git:ship today").result()
		Expect(lastRequest(w).UserText()).To(ContainSubstring("Ship today"))
	})
})

var _ = Describe("An MCP server's prompt", func() {
	var w *world.World
	var asked atomic.Bool
	BeforeEach(func() {
		asked.Store(false)
		server := sdk.NewServer(&sdk.Implementation{Name: "tracker", Version: "1"}, nil)
		server.AddPrompt(&sdk.Prompt{Name: "triage", Description: "Sort it out", Arguments: []*sdk.PromptArgument{{Name: "number", Required: true}}},
			func(_ context.Context, r *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
				return &sdk.GetPromptResult{Messages: []*sdk.PromptMessage{{Role: "user", Content: &sdk.TextContent{Text: "Triage " + r.Params.Arguments["number"]}}}}, nil
			})
		remote := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server {
			asked.Store(true)
			return server
		}, &sdk.StreamableHTTPOptions{Stateless: true}))
		DeferCleanup(remote.Close)
		w = world.New()
		replying(w, `mcp.servers.tracker.url = "`+remote.URL+`"`)
	})

	It("is in the view's menu, for which alone the server is asked before the first message", func() {
		t := open(w).sees("›").types("x").sees("› x")
		Expect(asked.Load()).To(BeFalse())
		t.types(ctrlU+"/mcp").sees("/mcp__tracker__triage", "<number>: Sort it out").types("_\t7" + enter).sees("reply A")
		Expect(lastRequest(w).UserText()).To(HaveSuffix("Triage 7"))
	})

	It("is listed and completed at the prompt of run -i", func() {
		t := open(w, "run", "-i", "hello").sees("reply A", "troupe>")
		Eventually(func() string { return t.types("/help" + enter).sees("Tab completes").Text() }).WithPolling(time.Second).Should(ContainSubstring("<number>: Sort it out"))
		t.types("/mcp_\t7" + enter).sees("reply B")
		Expect(lastRequest(w).UserText()).To(HaveSuffix("Triage 7"))
	})
})
