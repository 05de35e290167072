package capabilities_test

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/world"
)

func hangUp(w http.ResponseWriter) {
	conn, _, _ := http.NewResponseController(w).Hijack()
	_ = conn.Close()
}

var _ = Describe("an HTTP call", func() {
	var w *world.World
	BeforeEach(func() { w = world.New() })

	It("keeps input as data in the path, the query, the headers and the body", func() {
		api := serve(answering("{}"))
		connect(w, shop(api.URL+"/base/", `find: method: GET, path: "/a%2Fb/{{ input.id }}/x", request: {query: {q: "{{ input.q }}"}, headers: {X-Note: "n={{ input.note }}"}, body: {text: "<{{ input.q }}>", n: "{{ input.n }}"}}`))
		run(w, "shop/find", `{"id":"a/b?c=d#e%2F é","q":"1&admin=true {{ secrets.token }}\"","note":"x","n":[1,null]}`).Exits(0)
		got := api.Seen()[0]
		Expect(got.URI).To(Equal("/base/a%2Fb/a%2Fb%3Fc=d%23e%252F%20%C3%A9/x?q=1%26admin%3Dtrue+%7B%7B+secrets.token+%7D%7D%22"))
		Expect(got.Body).To(Equal(`{"n":[1,null],"text":"<1&admin=true {{ secrets.token }}\">"}`))
		for _, fields := range []string{`"id":"..","note":""`, `"id":".","note":""`, `"id":"","note":""`, `"id":"../x","note":""`, `"id":null,"note":""`, `"note":""`, `"id":1,"note":"a\r\nX-Admin: 1"`} {
			fails(run(w, "shop/find", `{"q":1,"n":1,`+fields+`}`), "invalid_request", "none")
		}
		Expect(api.Seen()).To(HaveLen(1))
	})

	It("keeps every digit, through templates, jq and schemas", func() {
		const big, fine = "123456789012345678901234567890", "0.12345678901234567890123"
		api := serve(answering(`{"id":` + big + `,"price":` + fine + `}`))
		manifest := shop(api.URL,
			`echo: method: GET, path: "/{{ input.id }}", request: {query: {id: "{{ input.id }}"}, body: {fixed: `+big+`}}, hooks: {afterResponse: [{transform: {language: jq, expression: "{next: (.body.id + 1), price: .body.price}"}}]}`,
			`double: method: GET, path: /, hooks: {afterResponse: [{transform: {language: jq, expression: ".body.price * 2"}}]}`)
		connect(w, strings.Replace(manifest, "inputSchema: {}", "inputSchema: {properties: {id: {type: integer, minimum: 1}}}", 1))
		Expect(run(w, "shop/echo", `{"id":`+big+`}`).Exits(0).Stdout()).To(And(ContainSubstring("123456789012345678901234567891"), ContainSubstring(fine)))
		Expect(api.Seen()[0]).To(And(HaveField("URI", "/"+big+"?id="+big), HaveField("Body", `{"fixed":`+big+`}`)))
		fails(run(w, "shop/double", "{}"), "hook_failed", "possible")
	})

	It("takes its input from an argument, a file or stdin, as editors save it, and from one only", func() {
		api := serve(answering("[1]"))
		connect(w, shop(api.URL, read, `echo: method: GET, path: /, request: {body: "{{ input }}"}`))
		w.Write("bom.json", "\uFEFF{\r\n\"a\": \"é\"\r\n}\r\n")
		w.Write("utf16.json", "\xff\xfe{\x00\"\x00a\x00\"\x00:\x00\"\x00\xe9\x00\"\x00}\x00")
		run(w, "shop/echo", "@bom.json").Exits(0)
		run(w, "shop/echo", "@utf16.json").Exits(0)
		piping(w, `{"a":"é"}`, "cap", "run", "shop/echo", "--input", "-").Exits(0)
		piping(w, `{"a":"é"}`, "cap", "run", "shop/echo").Exits(0)
		Expect(api.Seen()).To(And(HaveLen(4), HaveEach(HaveField("Body", `{"a":"é"}`))))

		w.Write("latin1.json", "{\"a\":\"\xe9\"}")
		w.Write("both.json", "{}")
		w.Write("large.json", `"`+strings.Repeat("x", 8<<20)+`"`)
		for input, cause := range map[string]string{
			"@latin1.json": "UTF-8", "@large.json": "8 MiB", "@none.json": "no such file", `{"a":1,"a":2}`: "twice", "{} {}": "more follows", "{\n'a'}": "line 2",
			strings.Repeat("[", 101) + strings.Repeat("]", 101): "100 levels",
		} {
			Expect(fails(run(w, "shop/echo", input), "invalid_request", "none").Text).To(ContainSubstring(cause))
		}
		both := w.Command("sh", "-c", `exec "$0" cap run shop/echo --input {} --json < both.json`, w.Binary)
		fails(world.Launch(both), "invalid_request", "none")
		Expect(api.Seen()).To(HaveLen(4))

		open, held, err := os.Pipe()
		Expect(err).NotTo(HaveOccurred())
		defer held.Close()
		for _, args := range [][]string{{"cap", "run", "shop/read", "--json"}, {"cap", "run", "shop/read", "--json", "--input", "{}"}} {
			cmd := w.Command(w.Binary, args...)
			cmd.Stdin = open
			Expect(world.Launch(cmd).Exits(0).Stdout()).To(MatchJSON(`{"output":[1]}`))
		}
	})

	It("says that nothing was sent when no connection could be made", func() {
		secure := unstarted(answering("{}"))
		secure.Config.ErrorLog = log.New(io.Discard, "", 0)
		secure.StartTLS()
		connect(w, shop(secure.URL, order))
		Expect(fails(approved(w, "shop/order", "{}"), "transport_error", "none").Data.Retryable).To(BeTrue())
		Expect(secure.Seen()).To(BeEmpty())

		w.Write("root.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
		approved(w.With("SSL_CERT_FILE="+w.Path("root.pem")), "shop/order", "{}").Exits(0)
		secure.Close()
		fails(approved(w, "shop/order", "{}"), "transport_error", "none")
	})

	It("is not sent again when a connection that could have been reused breaks", func() {
		api := serve(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/break" {
				hangUp(w)
			}
		})
		connect(w, shop(api.URL, read, "break: method: GET, path: /break", "keyed: method: POST, path: /break, request: {headers: {Idempotency-Key: k}}")+
			"workflows:\n  both: {inputSchema: {}, outputSchema: {}, steps: [{id: a, use: read}, {id: b, use: break}]}\n")
		Expect(fails(run(w, "shop/both", "{}"), "transport_error", "possible").Text).To(ContainSubstring("step b"))
		Expect(api.Seen()).To(HaveLen(2))
		run(w, "shop/read", "{}").Exits(0)
		fails(approved(w, "shop/keyed", "{}"), "transport_error", "possible")
		Expect(api.Seen()).To(HaveLen(4))
	})

	DescribeTable("may have taken effect, and is sent once",
		func(handler http.HandlerFunc, code, cause string) {
			api := serve(handler)
			manifest := strings.Replace(shop(api.URL, read), "outputSchema: {}", "outputSchema: {required: [id]}", 1)
			if cause == "timeout" {
				manifest = strings.Replace(manifest, "    baseURL", "    timeout: 2s\n    baseURL", 1)
			}
			connect(w, manifest)
			call := run(w, "shop/read", "{}")
			failure := fails(call.Exits(1), code, "possible")
			Expect(failure.Text).To(ContainSubstring(cause))
			Expect(api.Seen()).To(HaveLen(1))
			Expect(calls(w)).To(HaveExactElements(And(HaveField("ID", failure.Data.CallID), HaveField("Outcome", code), HaveField("SideEffect", "possible"))))
		},
		Entry("when it is refused", func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "try later", http.StatusServiceUnavailable)
		}, "upstream_error", "503 Service Unavailable: try later"),
		Entry("when it times out", silent, "transport_error", "timeout"),
		Entry("when the answer breaks off", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") }, "transport_error", "broke off"),
		Entry("when the answer is against its schema", answering("{}"), "invalid_output", "id"),
		Entry("when the answer is not JSON", answering("{"), "invalid_output", "JSON"),
		Entry("when the answer is too large", answering(strings.Repeat(" ", 8<<20+1)), "invalid_output", "8 MiB"),
	)

	It("may have taken effect when a later step of a workflow cannot be sent", func() {
		api := serve(answering("{}"))
		connect(w, shop(api.URL, read, order)+"workflows:\n  both: {inputSchema: {}, outputSchema: {}, steps: [{id: a, use: order}, {id: b, use: read, input: \"{{ steps.a.id }}\"}]}\n")
		Expect(fails(approved(w, "shop/both", "{}"), "invalid_request", "possible").Text).To(ContainSubstring("steps.a.id is missing"))
	})

	It("is journaled before it is sent, and is not sent again when the daemon dies", func() {
		api := serve(silent)
		connect(w, shop(api.URL, read))
		call := run(w, "shop/read", `{"n":1}`)
		Eventually(api.Seen).Should(HaveLen(1))
		Expect(syscall.Kill(*w.Daemon().PID, syscall.SIGKILL)).To(Succeed())
		fails(call, "transport_error", "possible")
		Expect(calls(w)).To(HaveExactElements(And(HaveField("Outcome", "unknown"), HaveField("Input", MatchJSON(`{"n":1}`)))))
		Expect(api.Seen()).To(HaveLen(1))
	})

	It("holds up no other command while it waits, and reports an interrupt", func() {
		api := serve(silent)
		connect(w, shop(api.URL, read))
		call := run(w, "shop/read", "{}")
		Eventually(api.Seen).Should(HaveLen(1))
		Expect(search(w, "shop")).To(HaveLen(1))
		call.Signal(syscall.SIGINT)
		fails(call.Exits(130), "interrupted", "possible")
	})

	It("runs its hooks in order, with only the variables that they list", func() {
		api := serve(answering(`{"id":1}`))
		w.Write("sign", "#!/bin/sh\nread -r request\necho \"$request\" | /bin/sed \"s/UNSIGNED/$SIGNER-$OTHER-$HOME/\"\n")
		connect(w, shop(api.URL, `signed: method: GET, path: /, request: {headers: {X-Debug: a}}, hooks: {beforeRequest: [{setHeaders: {X-Sign: UNSIGNED}}, {removeHeaders: [x-debug]}, `+
			`{transform: {language: jq, expression: ".query.page = .input.page | .query.size = .input.size"}}, {exec: {command: [`+w.Path("sign")+`], env: [SIGNER]}}]}`))
		Expect(approved(w.With("SIGNER=me", "OTHER=you"), "shop/signed", `{"page":2}`).Exits(0).Stdout()).To(And(ContainSubstring(`"status": 200`), ContainSubstring(`"id": 1`)))
		Expect(api.Seen()[0]).To(And(HaveField("URI", "/?page=2"), HaveField("Header", And(HaveKeyWithValue("X-Sign", []string{"me--"}), Not(HaveKey("X-Debug"))))))
	})

	DescribeTable("sends nothing, and leaves no process, when a request's hook fails",
		func(script, limits, cause string) {
			api := serve(answering("{}"))
			w.Write("hook", "#!/bin/sh\n"+script+"\n")
			connect(w, shop(api.URL, `hooked: method: GET, path: /, hooks: {beforeRequest: [{exec: {command: [`+w.Path("hook")+`], env: [], `+limits+`}}]}`))
			Expect(fails(approved(w, "shop/hooked", "{}"), "hook_failed", "none").Text).To(ContainSubstring(cause))
			Expect(api.Seen()).To(BeEmpty())
			Eventually(w.Processes).Should(ConsistOf(*w.Daemon().PID))
		},
		Entry("with an exit code", `echo "no$HOME key" >&2; exit 3`, "timeout: 30s", "exited with 3: no key"),
		Entry("by taking too long", "/bin/sleep 600 & wait", "timeout: 200ms", "timeout"),
		Entry("by writing too much", "while :; do echo y; done", "timeout: 30s, maxOutputBytes: 100", "maxOutputBytes"),
		Entry("by giving no request back", "echo 7", "timeout: 30s", "as an object"),
	)
})
