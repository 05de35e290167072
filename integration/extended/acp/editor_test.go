package acp_test

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/troupe-agent/troupe/integration/internal/world"
)

func TestACP(t *testing.T) { world.RunSuite(t, "troupe acp") }

type object = map[string]any

// editor drives editor.js, which runs troupe acp.
type editor struct {
	*world.Process
	w       *world.World
	orders  io.WriteCloser
	session string
	// sent counts the requests to the agent, and asked those from it that the spec has taken.
	sent, asked int
}

func openEditor(w *world.World, capabilities object, flags ...string) *editor {
	GinkgoHelper()
	node, err := exec.LookPath("node")
	_, missing := os.Stat("node_modules")
	world.Need(err == nil && missing == nil, "Node, and `npm ci` in integration/extended/acp")
	script, err := filepath.Abs("editor.js")
	Expect(err).NotTo(HaveOccurred())
	cmd := w.In(w.Root).Command(node, append([]string{script, w.Binary, "acp"}, flags...)...)
	e := &editor{w: w}
	e.orders, err = cmd.StdinPipe()
	Expect(err).NotTo(HaveOccurred())
	e.Process = world.Launch(cmd)
	DeferCleanup(func() {
		_ = e.orders.Close()
		e.Wait()
		Expect(e.Stderr()).To(BeEmpty(), "the SDK complained")
	})
	welcome := e.call("initialize", object{"protocolVersion": 1, "clientCapabilities": capabilities})
	Expect(welcome.Get("result.agentCapabilities.loadSession").Bool()).To(BeTrue(), welcome.Raw)
	return e
}

// newThread opens an editor with a new session.
func newThread(w *world.World, flags ...string) *editor {
	GinkgoHelper()
	return openEditor(w, object{}, flags...).create()
}

func (e *editor) create(servers ...object) *editor {
	GinkgoHelper()
	created := e.call("session/new", object{"cwd": e.w.Dir, "mcpServers": append([]object{}, servers...)})
	e.session = created.Get("result.sessionId").Str
	Expect(e.session).NotTo(BeEmpty(), created.Raw)
	return e
}

func (e *editor) load(id string) gjson.Result {
	GinkgoHelper()
	e.session = id
	return e.call("session/load", object{"sessionId": id, "cwd": e.w.Dir, "mcpServers": []object{}})
}

func (e *editor) order(order object) {
	GinkgoHelper()
	Expect(json.NewEncoder(e.orders).Encode(order)).To(Succeed())
}

func (e *editor) send(method string, params object) int {
	GinkgoHelper()
	e.sent++
	e.order(object{"id": e.sent, "method": method, "params": params})
	return e.sent
}

func (e *editor) reports() (reports []gjson.Result) {
	for line := range strings.Lines(e.Stdout()) {
		if strings.HasSuffix(line, "\n") {
			reports = append(reports, gjson.Parse(line))
		}
	}
	return reports
}

// await returns the report whose field has a number.
func (e *editor) await(field string, number int) (found gjson.Result) {
	GinkgoHelper()
	Eventually(func() bool {
		for _, report := range e.reports() {
			if report.Get(field).Int() == int64(number) {
				found = report
			}
		}
		return found.Exists()
	}).Should(BeTrue(), e.Output)
	return found
}

func (e *editor) call(method string, params object) gjson.Result {
	GinkgoHelper()
	return e.await("answered", e.send(method, params))
}

// say sends a prompt, and does not wait.
func (e *editor) say(text string, more ...object) *editor {
	GinkgoHelper()
	e.send("session/prompt", object{"sessionId": e.session, "prompt": append([]object{{"type": "text", "text": text}}, more...)})
	return e
}

// stops waits for the latest prompt's answer.
func (e *editor) stops(reason string) {
	GinkgoHelper()
	Expect(e.await("answered", e.sent).Get("result.stopReason").Str).To(Equal(reason), e.Output)
}

func (e *editor) cancel() {
	GinkgoHelper()
	e.order(object{"method": "session/cancel", "params": object{"sessionId": e.session}})
}

// request waits for the agent's next one.
func (e *editor) request() gjson.Result {
	GinkgoHelper()
	e.asked++
	return e.await("asked", e.asked).Get("params")
}

func (e *editor) reply(with object) {
	GinkgoHelper()
	e.order(object{"reply": e.asked, "params": with})
}

func (e *editor) pick(option string) {
	GinkgoHelper()
	e.reply(object{"outcome": object{"outcome": "selected", "optionId": option}})
}

func (e *editor) updates(kind string) (updates []gjson.Result) {
	for _, report := range e.reports() {
		if update := report.Get("update"); strings.HasPrefix(update.Get("sessionUpdate").Str, kind) {
			updates = append(updates, update)
		}
	}
	return updates
}

func (e *editor) chunks(kind string) (text string) {
	for _, update := range e.updates(kind) {
		text += update.Get("content.text").Str
	}
	return text
}

func (e *editor) said() string { return e.chunks("agent_message_chunk") }

// call is a tool call as the editor shows it after all of its updates. Statuses are those that it went through.
type call struct{ ID, Title, Kind, Statuses, Content string }

func (e *editor) calls() (calls []call) {
	GinkgoHelper()
	at := map[string]int{}
	for _, update := range e.updates("tool_call") {
		id := update.Get("toolCallId").Str
		if update.Get("sessionUpdate").Str == "tool_call" {
			Expect(at).NotTo(HaveKey(id))
			at[id], calls = len(calls), append(calls, call{ID: id, Kind: update.Get("kind").Str})
		}
		Expect(at).To(HaveKey(id))
		shown := &calls[at[id]]
		shown.Statuses = strings.TrimSpace(shown.Statuses + " " + update.Get("status").Str)
		if title := update.Get("title"); title.Exists() {
			shown.Title = title.Str
		}
		if content := update.Get("content"); content.Exists() {
			shown.Content = content.Raw
		}
	}
	return calls
}

func (e *editor) titled(prefix string) (found call) {
	GinkgoHelper()
	Expect(e.calls()).To(ContainElement(HaveField("Title", HavePrefix(prefix)), &found))
	return found
}
