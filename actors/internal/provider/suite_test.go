package provider_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/troupe-agent/troupe/actors/internal/provider"
	"github.com/troupe-agent/troupe/actors/internal/provider/anthropic"
	"github.com/troupe-agent/troupe/actors/internal/provider/chat"
	"github.com/troupe-agent/troupe/actors/internal/provider/responses"
	"github.com/troupe-agent/troupe/messages"
)

func TestProvider(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Provider")
}

const key = "sk-very-secret"

var formats = map[string]func(provider.Route) provider.Format{"anthropic": anthropic.New, "chat": chat.New, "responses": responses.New}

// rig is a client, and a server that gives it some answers in order and then repeats the last.
type rig struct {
	route   provider.Route
	client  *provider.Client
	deltas  []messages.Delta
	retries []provider.Retry

	mu       sync.Mutex
	requests []*http.Request
	bodies   []string
}

func serve(backend string, answers ...http.HandlerFunc) *rig {
	r := &rig{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.mu.Lock()
		r.requests, r.bodies = append(r.requests, request), append(r.bodies, string(body))
		answer := answers[min(len(r.bodies), len(answers))-1]
		r.mu.Unlock()
		answer(w, request)
	}))
	DeferCleanup(server.Close)
	r.route = provider.Route{Provider: "p", Model: "m", Backend: backend, BaseURL: server.URL + "/v1", Key: key, MaxRetries: 2}
	return r
}

func (r *rig) connect() *provider.Client {
	if r.client == nil {
		r.client = provider.New(r.route, formats[r.route.Backend](r.route))
		provider.SkipWaits(r.client)
		DeferCleanup(r.client.Close)
	}
	return r.client
}

func (r *rig) try(conversation ...*messages.Message) (provider.Reply, error) {
	if conversation == nil {
		conversation = []*messages.Message{user("hi")}
	}
	request := provider.Request{System: "Be brief.", Tools: []provider.Tool{{Name: "read"}}, Messages: conversation}
	return r.connect().Complete(context.Background(), request, provider.Observer{
		Delta: func(delta messages.Delta) { r.deltas = append(r.deltas, delta) },
		Retry: func(retry provider.Retry) { r.retries, r.deltas = append(r.retries, retry), nil },
	})
}

// ask also checks that the deltas add up to the reply.
func (r *rig) ask(conversation ...*messages.Message) provider.Reply {
	GinkgoHelper()
	r.deltas = nil
	reply, err := r.try(conversation...)
	Expect(err).NotTo(HaveOccurred())
	shown := map[messages.BlockKind]string{}
	for _, delta := range r.deltas {
		shown[delta.Kind] += delta.Text
	}
	for _, kind := range []messages.BlockKind{messages.BlockText, messages.BlockThinking} {
		Expect(shown[kind]).To(Equal(reply.Message.Text(kind)))
	}
	return reply
}

func (r *rig) fail() error {
	GinkgoHelper()
	_, err := r.try()
	Expect(err).To(HaveOccurred())
	return err
}

func (r *rig) seen() []*http.Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// sent returns the JSON at a path in the last request, or all of it for "@this".
func (r *rig) sent(path string) string {
	GinkgoHelper()
	r.mu.Lock()
	defer r.mu.Unlock()
	body := r.bodies[len(r.bodies)-1]
	Expect(json.Valid([]byte(body))).To(BeTrue(), body)
	return gjson.Get(body, path).Raw
}

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func stream(data ...string) http.HandlerFunc { return status(http.StatusOK, events(data...)) }

func status(code int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

func quote(text string) string {
	out, _ := json.Marshal(text)
	return string(out)
}

func delta(fields string) string    { return `{"choices":[{"delta":{` + fields + `}}]}` }
func fragment(fields string) string { return delta(`"tool_calls":[{` + fields + `}]`) }
func finish(reason string) string {
	return `{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`
}

// words returns the events of a prose reply; the first carries the text.
func words(backend, text string) []string {
	switch backend {
	case "anthropic":
		return []string{
			`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":` + quote(text) + `}}`,
			`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`, `{"type":"message_stop"}`,
		}
	case "chat":
		return []string{delta(`"content":` + quote(text)), finish("stop"), "[DONE]"}
	}
	return []string{`{"type":"response.output_text.delta","delta":` + quote(text) + `}`, `{"type":"response.completed","response":{}}`}
}

func say(backend, text string) http.HandlerFunc { return stream(words(backend, text)...) }

// calling answers with one call of read; arguments is the JSON value on the wire.
func calling(backend, id, arguments string, cutOff bool) http.HandlerFunc {
	pick := func(whole, cut string) string { return map[bool]string{false: whole, true: cut}[cutOff] }
	switch backend {
	case "anthropic":
		return stream(`{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"`+id+`","name":"read","input":{}}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":`+arguments+`}}`,
			`{"type":"message_delta","delta":{"stop_reason":"`+pick("end_turn", "max_tokens")+`"}}`)
	case "chat":
		return stream(fragment(`"index":0,"id":"`+id+`","function":{"name":"read","arguments":`+arguments+`}`), finish(pick("stop", "length")))
	}
	return stream(`{"type":"response.output_item.done","item":{"type":"function_call","call_id":"`+id+`","name":"read","arguments":`+arguments+`}}`,
		`{"type":"response.`+pick("completed", "incomplete")+`","response":{}}`)
}

func user(text string) *messages.Message { return messages.NewText(messages.RoleUser, text) }

func assistant(route string, ids ...string) *messages.Message {
	message := &messages.Message{Role: messages.RoleAssistant, Model: route}
	for _, id := range ids {
		message.Blocks = append(message.Blocks, messages.Block{Kind: messages.BlockCall, CallID: id, Name: "read", Arguments: "{}"})
	}
	return message
}

var image = messages.Block{Kind: messages.BlockImage, MediaType: "image/png", Data: []byte("png")}

func result(id, text string, images ...messages.Block) *messages.Message {
	return &messages.Message{Role: messages.RoleTool, Blocks: append([]messages.Block{{Kind: messages.BlockResult, CallID: id, Text: text}}, images...)}
}

// inEveryFormat declares the same specs once for each wire format.
func inEveryFormat(subject string, specs func(backend string)) bool {
	for _, backend := range []string{"anthropic", "chat", "responses"} {
		Describe(subject+" in the "+backend+" format", func() { specs(backend) })
	}
	return true
}
