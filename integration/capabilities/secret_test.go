package capabilities_test

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/world"
)

const authorised = `request: {query: {key: "{{ secrets.token }}"}, headers: {X-Key: "{{ secrets.token }}"}}`

var _ = Describe("a secret", func() {
	var w *world.World
	BeforeEach(func() { w = world.New() })

	It("is in no output, error or file but its own, however the upstream echoes it", func() {
		api := serve(func(w http.ResponseWriter, r *http.Request) {
			switch w.Header().Set("X-Echo", r.Header.Get("X-Key")); r.URL.Path {
			case "/refuse":
				w.WriteHeader(http.StatusUnauthorized)
			case "/break":
				hangUp(w)
				return
			}
			_ = json.NewEncoder(w).Encode(map[string]any{r.Header.Get("X-Key"): r.RequestURI, "headers": r.Header})
		})
		transform := func(when, expression string) string {
			return ", hooks: {" + when + `: [{transform: {language: jq, expression: '` + expression + `'}}]}`
		}
		connect(w, shop(api.URL, "echo: method: GET, path: /, "+authorised, "refuse: method: GET, path: /refuse, "+authorised, "break: method: GET, path: /break, "+authorised,
			"cut: method: GET, path: /, "+authorised+transform("afterResponse", `.headers["X-Echo"][0][0:14]`),
			"basic: method: GET, path: /, "+authorised+transform("beforeRequest", `.headers.Basic = ("user:" + .query.key | @base64)`),
			"wrong: method: GET, path: /, "+authorised+transform("beforeRequest", `.query.key + "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa" | .x`)))
		setSecret(w, "shop.token", secret)
		shown := ""
		for _, name := range []string{"echo", "refuse", "break", "cut", "basic", "wrong"} {
			call := run(w, "shop/"+name, `{"pasted":"`+secret+`"}`)
			call.Wait()
			shown += call.Output()
		}
		for _, verb := range []string{"status", "doctor", "calls", "secret list", "search shop/echo"} {
			shown += w.OK(strings.Fields("cap " + verb + " --json")...)
		}
		Expect(api.Seen()).To(HaveLen(5))
		Expect(shown).To(ContainSubstring("[redacted]"))
		Expect(shown).NotTo(Or(ContainSubstring("s3cr3t"), ContainSubstring("canary"), ContainSubstring(api.Seen()[4].Header.Get("Basic")[8:24])))

		w.OK("daemon", "backup", filepath.Join(w.Root, "backup"))
		w.OK("daemon", "stop")
		var holders []fs.FileMode
		Expect(filepath.Walk(w.Root, func(path string, info fs.FileInfo, _ error) error {
			if info != nil && info.Mode().IsRegular() && strings.Contains(w.Read(path), "s3cr3t") {
				Expect(path).To(HavePrefix(filepath.Dir(w.ConfigFile())))
				holders = append(holders, info.Mode())
			}
			return nil
		})).To(Succeed())
		Expect(holders).To(Equal([]fs.FileMode{0o600}))
	})

	DescribeTable("never follows a redirect", func(code int) {
		other := serve(answering("{}"))
		api := serve(func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other.URL+r.RequestURI, code) })
		connect(w, shop(api.URL, "moved: method: GET, path: /, "+authorised))
		setSecret(w, "shop.token", secret)
		failure := fails(run(w, "shop/moved", "{}"), "upstream_error", "possible")
		Expect(failure.Data.Status).To(Equal(code))
		Expect(failure.Text).To(And(ContainSubstring(other.URL), Not(ContainSubstring("key="))))
		Expect(other.Seen()).To(BeEmpty())
	}, Entry("that is temporary", http.StatusFound), Entry("that keeps the method", http.StatusPermanentRedirect))

	It("belongs to one workspace, and changes without connecting again", func() {
		api := serve(answering("{}"))
		other := w.In(w.NewRepo("other"))
		for _, in := range []*world.World{w, other} {
			connect(in, shop(api.URL, "me: method: GET, path: /, "+authorised))
		}
		setSecret(w, "shop.token", "\uFEFFfirst\r")
		fails(run(other, "shop/me", "{}"), "missing_secret", "none")
		Expect(other.OK("cap", "secret", "list", "--json")).To(MatchJSON(`{"secrets":[{"ref":"shop.token","present":false}]}`))
		run(w, "shop/me", "{}").Exits(0)

		typing := w.StartOnTerminal("cap", "secret", "set", "shop.token").Sees("hidden").Type("second\r").Exits(0)
		Expect(typing.Output()).NotTo(ContainSubstring("second"))
		run(w, "shop/me", "{}").Exits(0)
		Expect(api.Seen()).To(HaveExactElements(HaveField("URI", "/?key=first"), HaveField("URI", "/?key=second")))
		w.OK("cap", "secret", "unset", "shop.token")
		Expect(status(w).Integrations[0].MissingSecrets).To(ConsistOf("shop.token"))
	})

	It("is refused as an argument, without being repeated", func() {
		for _, args := range [][]string{{"shop.token", "hunter2"}, {"shop.token=hunter2"}, {"hunter2"}, {"../hunter2.x"}} {
			refusal := piping(w, "value", append([]string{"cap", "secret", "set"}, args...)...)
			refusal.Refuses()
			Expect(refusal.Output()).NotTo(ContainSubstring("hunter2"))
		}
		piping(w, "\n", "cap", "secret", "set", "shop.token").Refuses("not empty")
		_, err := os.Stat(filepath.Join(filepath.Dir(w.ConfigFile()), "cap-secrets"))
		Expect(err).To(MatchError(fs.ErrNotExist))
	})
})
