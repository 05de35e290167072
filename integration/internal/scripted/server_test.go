package scripted_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
)

func TestScripted(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Scripted")
}

func start(script scripted.Script, options ...scripted.Option) *scripted.Server {
	server := scripted.Start(script, options...)
	DeferCleanup(server.Close)
	return server
}

const hi = `{"role":"user","content":"hi"}`

// post sends a conversation, and returns the status, the body, and why reading that ended early.
func post(server *scripted.Server, path string, items ...string) (int, string, error) {
	list := map[bool]string{true: "input", false: "messages"}[path == "/responses"]
	body := `{"model":"m","stream":true,"max_tokens":9,"` + list + `":[` + strings.Join(items, ",") + `]}`
	response, err := http.Post(server.URL()+path, "application/json", strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

var _ = DescribeTableSubtree("The server",
	func(path, call, result, garbled, forged, cutOff string) {
		DescribeTable("rejects",
			func(reason string, items ...string) {
				server := start(scripted.Turns())
				status, _, err := post(server, path, items...)
				Expect(status, err).To(Equal(http.StatusBadRequest))
				Expect(server.Rejections()).To(ConsistOf(ContainSubstring(reason)))
			},
			Entry("an unanswered call", "no result", hi, call),
			Entry("a result that is not directly after its call", "no result", hi, call, hi, result),
			Entry("a result with no call", "no call", hi, result),
			Entry("a call id used twice", "duplicate", hi, call, result, call, result),
			Entry("a blank message", "blank", `{"role":"user","content":" "}`),
			Entry("an empty assistant message", "blank", hi, `{"role":"assistant","content":[]}`, hi),
			Entry("a blank text block", "blank", `{"role":"user","content":[{"type":"text","text":"hi"},{"type":"text","text":""}]}`),
			Entry("a fifth cache marker", "cache markers", strings.Repeat(`{"role":"user","content":[{"type":"text","text":"hi","cache_control":{}}]},`, 5)+hi),
			Entry("a changed signature", "signature", hi, forged, call, result),
			Entry("arguments that are not a JSON object", "arguments", hi, garbled, result),
		)

		It("picks a reply by turn, so that a request sent again gets the same", func() {
			server := start(scripted.Turns(scripted.Say("A"), scripted.Reply{Text: "B", CutOff: true, NoUsage: true}))
			for range 2 {
				_, body, err := post(server, path, hi, call, result)
				Expect(body, err).To(And(ContainSubstring(`"B"`), ContainSubstring(cutOff), Not(ContainSubstring("usage"))))
			}
			Expect(server.Requests()).To(HaveEach(HaveField("Results()", []string{"ok"})))
		})

		It("breaks the connection after the text when told to drop", func() {
			_, body, err := post(start(scripted.InOrder(scripted.Reply{Text: "A", Drop: true})), path, hi)
			Expect(body).To(ContainSubstring(`"A"`))
			Expect(err).To(MatchError(io.ErrUnexpectedEOF))
		})
	},
	Entry("as Anthropic", "/messages",
		`{"role":"assistant","content":[{"type":"tool_use","id":"c","name":"f","input":{}}]}`,
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":"ok"}]}`,
		`{"role":"assistant","content":[{"type":"tool_use","id":"c","name":"f","input":"{"}]}`,
		`{"role":"assistant","content":[{"type":"thinking","thinking":"x","signature":"y"}]}`, "max_tokens"),
	Entry("as Chat Completions", "/chat/completions",
		`{"role":"assistant","tool_calls":[{"id":"c","function":{"name":"f","arguments":"{}"}}]}`,
		`{"role":"tool","tool_call_id":"c","content":"ok"}`,
		`{"role":"assistant","tool_calls":[{"id":"c","function":{"name":"f","arguments":"{"}}]}`,
		`{"role":"assistant","content":"x","extra_content":{"google":{"thought_signature":"y"}}}`, "length"),
	Entry("as Responses", "/responses",
		`{"type":"function_call","call_id":"c","name":"f","arguments":"{}"}`,
		`{"type":"function_call_output","call_id":"c","output":"ok"}`,
		`{"type":"function_call","call_id":"c","name":"f","arguments":"{"}`,
		`{"type":"reasoning","summary":[],"encrypted_content":"y"}`, "max_output_tokens"),
)

var _ = Describe("The server", func() {
	It("gives statuses and raw bodies in order of arrival", func() {
		server := start(scripted.InOrder(scripted.Reply{Status: 429, Text: "slow down"}, scripted.Reply{Raw: "as is"}))
		status, body, err := post(server, "/messages", hi)
		Expect(status, err).To(Equal(http.StatusTooManyRequests))
		Expect(body).To(ContainSubstring("slow down"))
		_, body, err = post(server, "/messages", hi)
		Expect(body, err).To(Equal("as is"))
		Expect(server.Rejections()).To(BeEmpty())
	})

	DescribeTable("closes while a request waits",
		func(script scripted.Script) {
			server, ended := start(script), make(chan error)
			go func() {
				_, _, err := post(server, "/messages", hi)
				ended <- err
			}()
			Eventually(server.Requests, "10s").Should(HaveLen(1))
			server.Close()
			Expect(<-ended).To(HaveOccurred())
		},
		Entry("on a hanging reply", scripted.Turns(scripted.Reply{Text: "A", Hang: true})),
		Entry("on a blocked script", scripted.Script(func(ctx context.Context, _ scripted.Request) scripted.Reply {
			<-ctx.Done()
			return scripted.Say("late")
		})),
	)

	It("can forget the bodies that its script saw", func() {
		server := start(func(_ context.Context, r scripted.Request) scripted.Reply { return scripted.Reply{Raw: r.UserText()} }, scripted.ForgetBodies())
		_, body, err := post(server, "/responses", hi)
		Expect(body, err).To(Equal("hi"))
		Expect(server.Requests()).To(ConsistOf(And(HaveField("Body", BeNil()), HaveField("Messages", BeNil()), HaveField("Format", scripted.Responses))))
	})

	It("lists a model", func() {
		response, err := http.Get(start(nil).URL() + "/models")
		Expect(err).NotTo(HaveOccurred())
		defer response.Body.Close()
		Expect(response).To(HaveHTTPBody(ContainSubstring(`"id":"scripted"`)))
	})
})
