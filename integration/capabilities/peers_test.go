package capabilities_test

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"os"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/world"
)

// serveMCP makes the test binary an MCP server. Its value is the field that its echo tool requires.
const serveMCP = "CAPABILITIES_TEST_MCP"

func mcpServer() {
	server := mcp.NewServer(&mcp.Implementation{Name: "tools", Version: "1"}, nil)
	add := func(name, schema string, answer func(arguments json.RawMessage) *mcp.CallToolResult) {
		tool := &mcp.Tool{Name: name, InputSchema: json.RawMessage(schema), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
		server.AddTool(tool, func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return answer(request.Params.Arguments), nil
		})
	}
	const open = `{"type":"object"}`
	add("echoBack", `{"type":"object","required":["`+os.Getenv(serveMCP)+`"]}`, func(arguments json.RawMessage) *mcp.CallToolResult {
		dir, _ := os.Getwd()
		return &mcp.CallToolResult{StructuredContent: arguments, Content: []mcp.Content{&mcp.TextContent{Text: "in " + dir + " with [" + os.Getenv("CLOUD_THING") + "]"}}}
	})
	add("a.b", open, func(json.RawMessage) *mcp.CallToolResult {
		return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: "out of stock"}}}
	})
	add("a_b", open, nil)
	add("die", open, func(json.RawMessage) *mcp.CallToolResult { os.Exit(1); return nil })
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

var _ = Describe("an MCP integration", func() {
	It("offers each tool behind approval, says what became of a call, and leaves no process", func() {
		w := world.New()
		if w.UID != 0 {
			Skip("the test binary is out of another user's reach")
		}
		self, err := os.Executable()
		Expect(err).NotTo(HaveOccurred())
		install := func(field string) {
			w.Write("server", fmt.Sprintf("#!/bin/sh\n%s=%s exec '%s'\n", serveMCP, field, self))
		}
		install("n")
		w.Troupe("cap", "connect", "mcp", "--name", "tools", "--", "./server").Refuses("absolute path")
		w.Troupe("cap", "connect", "mcp", "--name", "tools", "--", w.Path("server"), "-v").Refuses("no arguments")
		fails(w.Start("cap", "connect", "mcp", "--json", "--name", "tools", "--", w.Path("none")), "transport_error", "none")
		Expect(w.Path(".troupe")).NotTo(BeADirectory())

		w.OK("cap", "connect", "mcp", "--name", "tools", "--", w.Path("server"))
		Expect(w.Read(".troupe/integrations/tools.yaml")).To(Equal("version: 1\nname: tools\ntype: mcp\nexecutable: " + w.Path("server") + "\n"))
		Expect(search(w, "tools")).To(HaveExactElements(MatchRegexp(`^tools/a-b-\w{8}$`), MatchRegexp(`^tools/a-b-\w{8}$`), "tools/die", "tools/echo-back"))
		fails(run(w, "tools/echo-back", "{}"), "invalid_request", "none")
		Expect(approved(w.With("CLOUD_THING=x"), "tools/echo-back", `{"n":9007199254740993}`).Exits(0).Stdout()).To(And(
			ContainSubstring("9007199254740993"), ContainSubstring("in "+w.Repo+" with []")))
		Expect(fails(approved(w, "tools/a.b", "{}"), "upstream_error", "possible").Text).To(ContainSubstring("out of stock"))
		fails(approved(w, "tools/die", "{}"), "transport_error", "possible")

		install("other")
		fails(approved(w, "tools/echo-back", `{"n":1}`), "capability_changed", "none")
		Expect(os.Remove(w.Path("server"))).To(Succeed())
		Expect(status(w).State).To(Equal("broken"))
		fails(approved(w, "tools/die", "{}"), "transport_error", "none")
		Eventually(w.Processes).Should(ConsistOf(*w.Daemon().PID))
	})
})

// agent serves a card whose one interface is at endpoint, or by default on the same server.
func agent(binding a2a.TransportProtocol, endpoint string, handler http.Handler) *upstream {
	return serve(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != a2asrv.WellKnownAgentCardPath {
			handler.ServeHTTP(w, r)
			return
		}
		at := endpoint
		if at == "" {
			at = "http://" + r.Host
		}
		_ = json.NewEncoder(w).Encode(a2a.AgentCard{
			Name: "Research", SupportedInterfaces: []*a2a.AgentInterface{a2a.NewAgentInterface(at, binding)},
			Skills: []a2a.AgentSkill{{ID: "Look_Up", Description: "Finds papers.", Tags: []string{"science"}}},
		})
	})
}

func research(_ context.Context, asked *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		text, state := asked.Message.Parts[0].Text(), a2a.TaskStateCompleted
		if text == "fail" {
			state = a2a.TaskStateFailed
		}
		_ = yield(a2a.NewSubmittedTask(asked, asked.Message), nil) && yield(a2a.NewArtifactEvent(asked, a2a.NewTextPart("about "+text)), nil) &&
			yield(a2a.NewStatusUpdateEvent(asked, state, nil), nil)
	}
}

var _ = Describe("an A2A integration", func() {
	var w *world.World
	BeforeEach(func() { w = world.New() })

	DescribeTable("offers each skill behind approval",
		func(binding a2a.TransportProtocol, bind func(a2asrv.RequestHandler, ...a2asrv.TransportOption) http.Handler) {
			peer := agent(binding, "", bind(a2asrv.NewHandler(a2asrv.AgentExecutorFunc(research))))
			w.OK("cap", "connect", "a2a", "--name", "research", peer.URL)
			Expect(search(w, "science")).To(Equal([]string{"research/look-up"}))
			for _, input := range []string{`{}`, `{"parts":[]}`, `{"parts":[{"text":"a","url":"b:c"}]}`, `{"parts":[{"raw":"!"}]}`, `{"parts":[{"url":"/x"}]}`, `{"parts":[{"text":""}],"configuration":{"returnImmediately":true}}`} {
				fails(run(w, "research/look-up", input), "invalid_request", "none")
			}
			Expect(peer.Seen()).To(HaveLen(1))
			Expect(approved(w, "research/look-up", `{"parts":[{"text":"bees"},{"data":{"n":9007199254740993}},{"raw":"aGk="}]}`).Exits(0).Stdout()).To(ContainSubstring("about bees"))
			Expect(peer.Seen()[2].Body).To(And(ContainSubstring("9007199254740993"), ContainSubstring("aGk=")))
			fails(approved(w, "research/look-up", `{"parts":[{"text":"fail"}]}`), "upstream_error", "possible")
			peer.Close()
			fails(approved(w, "research/look-up", `{"parts":[{"text":"bees"}]}`), "transport_error", "none")
		},
		Entry("over JSON-RPC", a2a.TransportProtocolJSONRPC, a2asrv.NewJSONRPCHandler),
		Entry("over HTTP+JSON", a2a.TransportProtocolHTTPJSON, a2asrv.NewRESTHandler),
	)

	It("sends its bearer token, and follows a task to its end with every digit", func() {
		peer := agent(a2a.TransportProtocolHTTPJSON, "", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, ":send") {
				answering(`{"task":{"id":"t","contextId":"c","status":{"state":"TASK_STATE_WORKING"}}}`)(w, r)
			} else {
				answering(`{"id":"t","contextId":"c","status":{"state":"TASK_STATE_COMPLETED"},"metadata":{"n":9007199254740993,"as":"`+r.Header.Get("Authorization")+`"}}`)(w, r)
			}
		}))
		connect(w, "version: 1\nname: research\ntype: a2a\nurl: "+peer.URL+"\ncredentials: {bearer: {secret: research.bearer}}\n")
		fails(run(w, "research/look-up", `{"parts":[{"text":"a"}]}`), "missing_secret", "none")
		setSecret(w, "research.bearer", secret)
		Expect(approved(w, "research/look-up", `{"parts":[{"text":"a"}]}`).Exits(0).Stdout()).To(And(ContainSubstring("9007199254740993"), ContainSubstring("Bearer [redacted]")))
	})

	It("refuses a card that points at another server", func() {
		other := serve(answering("{}"))
		fails(w.Start("cap", "connect", "a2a", "--json", "--name", "research", agent(a2a.TransportProtocolJSONRPC, other.URL, nil).URL), "upstream_error", "none")
		Expect(other.Seen()).To(BeEmpty())
	})
})
