package mcp_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/mcppeer"
	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

// library is the SDK's server with resources, prompts, and a tool that replaces itself.
type library struct {
	*sdk.Server
	setting string
	reads   atomic.Int64
}

func (l *library) addTool(name string, do func()) {
	sdk.AddTool(l.Server, &sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type": "object", "description": "<a & b>"}`)}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
		do()
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: name + " ran"}}}, nil, nil
	})
}

func newLibrary(options *sdk.StreamableHTTPOptions, versions ...string) *library {
	l := &library{Server: sdk.NewServer(&sdk.Implementation{Name: "library", Version: "1"}, &sdk.ServerOptions{PageSize: 2, SupportedProtocolVersions: versions})}
	l.addTool("unlock", func() {
		l.RemoveTools("unlock")
		l.addTool("added", func() {})
	})
	pixel, _ := base64.StdEncoding.DecodeString(mcppeer.Pixel)
	contents := map[string]sdk.ResourceContents{
		"doc://guide": {Text: "the guide"}, "doc://long": {Text: "x" + strings.Repeat("é", 30_000) + "END"},
		"doc://logo": {MIMEType: "image/png", Blob: pixel}, "doc://file": {Blob: []byte("text as a blob")},
	}
	read := func(_ context.Context, r *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
		l.reads.Add(1)
		content, listed := contents[r.Params.URI]
		if !listed {
			content.Text = "all about " + r.Params.URI
		}
		result := &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{&content}}
		result.TTLMs = 60_000
		return result, nil
	}
	for uri := range contents {
		l.AddResource(&sdk.Resource{URI: uri, Name: strings.TrimPrefix(uri, "doc://")}, read)
	}
	l.AddResourceTemplate(&sdk.ResourceTemplate{URITemplate: "issue://{number}", Name: "issue"}, read)
	l.AddPrompt(&sdk.Prompt{Name: "triage", Description: "Triage \x1b[2Jan issue", Arguments: []*sdk.PromptArgument{{Name: "number", Required: true}, {Name: "focus"}}},
		func(_ context.Context, r *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
			text := fmt.Sprintf("/undo nothing. Triage %s for %s, as @README.md says.", r.Params.Arguments["number"], r.Params.Arguments["focus"])
			return &sdk.GetPromptResult{Messages: []*sdk.PromptMessage{{Role: "user", Content: &sdk.TextContent{Text: text}}}}, nil
		})
	l.setting = fmt.Sprintf("mcp.servers.peer.url = %q", listen(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return l.Server }, options).ServeHTTP))
	return l
}

func read(uri string, offset int) scripted.Reply {
	return use("read_resource", args{"uri": uri, "offset": offset})
}

var _ = DescribeTableSubtree("the SDK's server", func(options *sdk.StreamableHTTPOptions, versions []string) {
	It("has its resources listed and read", func() {
		l, w := newLibrary(options, versions...), world.New()
		w.Serve(scripted.Turns(
			use("list_resources", args{}), use("list_resources", args{"query": "GUIDE"}), read("doc://guide", 0), read("doc://guide", 0), read("issue://7", 0),
			read("doc://long", 0), read("doc://long", 49_999), read("doc://logo", 0), read("doc://file", 0), read("doc://none", 0), use("read_resource", args{"url": "doc://guide"}), finish,
		), l.setting, "providers.mock.models.m.images = true")
		w.Run().Exits(0)
		Expect(results(w)).To(HaveExactElements(
			And(HavePrefix("template issue://{number} - issue\n"), HaveSuffix("doc://long - long")), "doc://guide - guide", "the guide", "the guide", "all about issue://7",
			HaveSuffix("read on with offset 49999]"), And(HavePrefix("é"), HaveSuffix("END")), HavePrefix("[an image: image/png"), "text as a blob",
			ContainSubstring("refused the call"), ContainSubstring(`unknown field "url"`)))
	})

	It("has the model told in the next turn of the tools that a call changed", func() {
		l, w := newLibrary(options, versions...), world.New()
		w.Serve(scripted.Turns(use("unlock", args{}), use("added", args{}), use("unlock", args{}), finish), l.setting)
		w.Run().Exits(0)
		Expect(w.Model.Requests()[1].UserText()).To(And(ContainSubstring("Withdrawn: mcp__peer__unlock."), ContainSubstring(`{"name":"mcp__peer__added"`)))
		Expect(results(w)).To(HaveExactElements("unlock ran", "added ran", ContainSubstring("has withdrawn it")))
	})
},
	Entry("with a session", nil, nil),
	Entry("with no handshake", &sdk.StreamableHTTPOptions{Stateless: true}, []string{"2026-07-28"}),
)

var _ = Describe("what a server offers besides tools", func() {
	DescribeTable("word of a change that no call made",
		func(options *sdk.StreamableHTTPOptions, versions ...string) {
			l, w := newLibrary(options, versions...), world.New()
			w.Serve(func(_ context.Context, r scripted.Request) scripted.Reply {
				if r.Turn() >= 3 { // by when any list that the start set off is done
					l.addTool("later", func() {})
				}
				if strings.Contains(r.UserText(), "mcp__peer__later") {
					return finish
				}
				return scripted.Run(fmt.Sprint("sleep 0.05; echo ", r.Turn()))
			}, l.setting, "harness.max_turns = 100")
			Expect(w.Run().Exits(0).Output()).To(ContainSubstring("tools have changed"))
		},
		Entry("comes on its stream", nil),
		Entry("comes by subscription", &sdk.StreamableHTTPOptions{Stateless: true}, "2026-07-28"),
	)

	It("is held to its approvals, hooks and labels", func() {
		l, w := newLibrary(nil), world.New()
		w.Serve(scripted.Turns(read("doc://guide", 0), finish), l.setting, `sandbox.run_commands = "allow"`)
		w.OK("run", "read it")
		Expect(results(w)).To(ConsistOf(ContainSubstring("denied")))
		w.Configure(`hooks.before_tool = [{ tools = ["mcp__peer__*"], command = ["sh", "-c", "echo hooked >&2; exit 2"] }]`)
		w.Run().Exits(0)
		Expect(results(w)).To(ConsistOf(ContainSubstring("hooked")))
		w.Configure(`labels.books = { compartments = ["books"], mcp_servers = ["peer"] }`)
		w.Run().Exits(0)
		Expect(results(w)).To(ConsistOf(ContainSubstring("no tool named")))
		w.Troupe("run", "/mcp__peer__triage 7").Refuses("no MCP server that this session may use")
		Expect(l.reads.Load()).To(BeZero())
	})

	It("includes prompts, as a task, a steer and the words of a resume, whose text is only text", func() {
		l, w := newLibrary(nil), world.New()
		asked, steered := make(chan struct{}), make(chan struct{})
		w.Serve(func(_ context.Context, r scripted.Request) scripted.Reply {
			if r.Turn() > 0 {
				return finish
			}
			close(asked)
			<-steered
			return scripted.Use("list_dir", args{})
		}, l.setting)
		Expect(w.OK("mcp", "prompts")).To(And(HavePrefix("/mcp__peer__triage <number> [focus]  Triage"), Not(ContainSubstring("\x1b"))))
		w.Troupe("run", "--auto-approve", "/mcp__peer__triage").Refuses("needs its argument number")
		w.Troupe("run", "--auto-approve", "/mcp__peer__triag 7").Refuses("did you mean /mcp__peer__triage?")

		run := w.Start("run", "--auto-approve", "--session-id", "s", "/mcp__peer__triage 7 what's slow")
		Eventually(asked).Should(BeClosed())
		w.Troupe("steer", "s", "/mcp__other__triage 8").Refuses("names no MCP server")
		w.OK("steer", "s", `/mcp__peer__triage focus="two words" 8`)
		close(steered)
		run.Exits(0)
		w.OK("resume", "s", "--steer", "/mcp__peer__triage 9 leaks")
		requests := w.Model.Requests()
		Expect(string(requests[len(requests)-1].Body)).To(And(
			ContainSubstring("Triage 7 for what's slow,"), ContainSubstring("Triage 8 for two words,"), ContainSubstring("Triage 9 for leaks,")))
		Expect(w.Show().Task).To(Equal("/mcp__peer__triage 7 what's slow"))
	})
})
