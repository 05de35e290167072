package capabilities_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

func TestMain(m *testing.M) {
	if os.Getenv(serveMCP) != "" {
		mcpServer()
		return
	}
	os.Exit(m.Run())
}

func TestCapabilities(t *testing.T) { world.RunSuite(t, "troupe cap") }

const secret = "s3cr3t/canary+9f2 e71"

// seen is a request as the upstream got it.
type seen struct {
	Method, URI, Body string
	Header            http.Header
}

// upstream is a server on loopback that keeps its requests.
type upstream struct {
	*httptest.Server
	mu       sync.Mutex
	requests []seen
}

func unstarted(handler http.HandlerFunc) *upstream {
	u := &upstream{}
	u.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		u.mu.Lock()
		u.requests = append(u.requests, seen{r.Method, r.RequestURI, string(body), r.Header})
		u.mu.Unlock()
		handler(w, r)
	}))
	DeferCleanup(func() { u.CloseClientConnections(); u.Close() })
	return u
}

func serve(handler http.HandlerFunc) *upstream {
	u := unstarted(handler)
	u.Start()
	return u
}

func answering(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, body)
	}
}

func silent(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func (u *upstream) Seen() []seen {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.requests)
}

// shop is a manifest whose capabilities are each "name: fields", in flow style and with open schemas.
func shop(url string, capabilities ...string) string {
	text := fmt.Sprintf("version: 1\nname: shop\ntype: http\nsecurity: {allowExecutableHooks: true}\ncredentials: {}\nservices:\n  api:\n    baseURL: %s\ncapabilities:\n", url)
	for _, capability := range capabilities {
		name, fields, _ := strings.Cut(capability, ": ")
		text += fmt.Sprintf("  %s: {service: api, inputSchema: {}, outputSchema: {}, %s}\n", name, fields)
	}
	if strings.Contains(text, "secrets.token") {
		text = strings.Replace(text, "credentials: {}", "credentials: {token: {secret: shop.token}}", 1)
	}
	return text
}

const (
	read     = "read: method: GET, path: /orders, " + bodyOnly
	order    = `order: method: POST, path: /orders, request: {body: "{{ input }}"}, ` + bodyOnly
	bodyOnly = "hooks: {afterResponse: [{transform: {language: jq, expression: .body}}]}"
)

func connect(w *world.World, manifest string) {
	GinkgoHelper()
	w.Write("manifest.yaml", manifest)
	w.OK("cap", "connect", "manifest.yaml")
}

func piping(w *world.World, stdin string, args ...string) *world.Process {
	cmd := w.Command(w.Binary, args...)
	cmd.Stdin = strings.NewReader(stdin)
	return world.Launch(cmd)
}

func setSecret(w *world.World, ref, value string) {
	GinkgoHelper()
	piping(w, value+"\n", "cap", "secret", "set", ref).Exits(0)
}

func run(w *world.World, ref, input string, more ...string) *world.Process {
	return w.Start(append([]string{"cap", "run", ref, "--input", input, "--json"}, more...)...)
}

// fails waits for a command that must print one error object.
func fails(p *world.Process, code, sideEffect string) (failure messages.CapFailure) {
	GinkgoHelper()
	Expect(p.Wait()).NotTo(BeZero(), p.Output)
	Expect(json.Unmarshal([]byte(p.Stdout()), &failure)).To(Succeed(), p.Output)
	Expect(failure.Code+" "+failure.Data.SideEffect).To(Equal(code+" "+sideEffect), p.Output)
	Expect(failure.Data.NextAction.Instruction).NotTo(BeEmpty())
	Expect(sideEffect == "possible" && failure.Data.Retryable).To(BeFalse())
	return failure
}

func token(w *world.World, ref, input string) string {
	GinkgoHelper()
	return fails(run(w, ref, input), "approval_required", "none").Data.ApprovalToken
}

func approved(w *world.World, ref, input string) *world.Process {
	GinkgoHelper()
	return run(w, ref, input, "--approve", token(w, ref, input))
}

func status(w *world.World) messages.Readiness {
	GinkgoHelper()
	return world.JSON[messages.Readiness](w, "cap", "status", "--json")
}

func search(w *world.World, query string) (refs []string) {
	GinkgoHelper()
	for _, match := range world.JSON[messages.CapMatches](w, "cap", "search", query, "--json").Results {
		refs = append(refs, match.Ref)
	}
	return refs
}

func calls(w *world.World) []messages.CapCall {
	GinkgoHelper()
	return world.JSON[struct{ Calls []messages.CapCall }](w, "cap", "calls", "--json").Calls
}
