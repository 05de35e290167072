package setup_test

import (
	"fmt"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

var abc = []string{"a", "b", "org/c-1.5"}

var _ = Describe("connect", func() {
	var w *world.World
	BeforeEach(func() { w = world.New() })
	nothingSaved := func() {
		GinkgoHelper()
		Expect(w.ConfigFile()).NotTo(BeAnExistingFile())
		Expect(secretsFile(w)).NotTo(BeAnExistingFile())
	}

	DescribeTable("saves nothing for a wrong key, and all for the right one", func(name, base, backend string, v *vendor) {
		args := []string{"connect", name, "--base-url", v.start() + base, "--key-stdin", "--model", "b"}
		wrong := piping(w, "sk-wrong-key", args...)
		wrong.Refuses("nothing was saved", "401")
		Expect(wrong.Output()).NotTo(ContainSubstring("sk-wrong-key"))
		nothingSaved()

		Expect(piping(w, world.Key+"\n", args...).Exits(0).Output()).NotTo(Or(ContainSubstring(world.Key), ContainSubstring("warning")))
		Expect(get(w, "providers."+name+".backend")).To(Equal(backend))
		Expect(get(w, "models.default.model")).To(Equal(name + "/b"))
		Expect(w.OK("model", "worker", name)).To(Equal("a\nb\norg/c-1.5\n"))
		Expect(w.Read(w.ConfigFile())).NotTo(ContainSubstring(world.Key))
	},
		Entry("at Anthropic", "anthropic", "", "anthropic", &vendor{path: "/v1", anthropic: true, ids: abc}),
		Entry("at OpenAI", "openai", "/v1/", "responses", &vendor{path: "/v1", ids: abc}),
		Entry("at OpenRouter, whose list is public", "openrouter", "/api/v1", "openai", &vendor{path: "/api/v1", public: true, ids: abc}),
		Entry("at Gemini", "gemini", "/v1beta/openai", "openai", &vendor{path: "/v1beta/openai", ids: []string{"models/a", "models/b", "models/org/c-1.5"}}),
	)
	It("walks a user from no config to a model in a long list, and never shows the key", func() {
		v := &vendor{path: "/v1"}
		for i := range 50 {
			v.ids = append(v.ids, fmt.Sprint("model-", i))
		}
		v.ids = append(v.ids, "Big-Coder")
		p := w.StartOnTerminal("connect").Sees(`7  another server`).Sees(`Provider \(`).Type("7\r")
		p.Sees("A name").Type("lab\r").Sees("Address").Type(v.start() + "/v1\r").Sees("hidden").Type(world.Key + "\r")
		p.Sees("31 more").Sees("Default model").Type("coder\r").Sees("1  Big-Coder").Sees("Default model").Type("1\r")
		Expect(p.Exits(0).Output()).NotTo(ContainSubstring(world.Key))
		Expect(get(w, "models.default.model")).To(Equal("lab/Big-Coder"))

		w.StartOnTerminal("model", "planner", "lab").Sees(`Model \(`).Type("model-49\r").Exits(0)
		Expect(get(w, "models.planner.model")).To(Equal("lab/model-49"))
	})
	It("saves nothing after Ctrl-C", func() {
		address := (&vendor{path: "/v1", ids: abc}).start() + "/v1"
		w.StartOnTerminal("connect", address).Sees("hidden").Type("sk-\x03").Exits(130)
		w.StartOnTerminal("connect", address).Sees("hidden").Type(world.Key + "\r").Sees("Default model").Type("\x03").Exits(130)
		nothingSaved()
	})
	It("takes local servers without a key", func() {
		address := (&vendor{path: "/v1", public: true, ids: abc}).start()
		w.With("OLLAMA_HOST="+address).OK("connect", "ollama")
		w.OK("connect", "llama.cpp", "--base-url", address+"/v1", "--model", "org/c-1.5")
		Expect(get(w, "providers.ollama.base_url")).To(Equal(address + "/v1"))
		Expect(get(w, "models.default.model")).To(Equal("llamacpp/org/c-1.5"))
		Expect(secretsFile(w)).NotTo(BeAnExistingFile())
	})
	It("leaves a key in its variable, and goes through the caller's proxy", func() {
		proxy := &vendor{path: "/v1", ids: abc}
		w.OK("ps") // the daemon has no proxy
		w.With("HTTP_PROXY="+proxy.start()).OK("connect", "lab", "--base-url", "http://lab.invalid/v1", "--key-env", "MOCK_KEY")
		Expect(proxy.requests.Load()).To(BeEquivalentTo(2))
		Expect(get(w, "providers.lab.api_key_env")).To(Equal("MOCK_KEY"))
		Expect(secretsFile(w)).NotTo(BeAnExistingFile())
	})
	It("leaves a config that a run can use, until the key is taken away", func() {
		w.Script(scripted.Finish("done"))
		w.Write(w.ConfigFile(), "")
		piping(w, world.Key, "connect", "lab", "--base-url", w.Model.URL(), "--no-verify", "--key-stdin", "--model", "m").Exits(0)
		w.Run().Exits(0)
		Expect(w.Model.Requests()[0].Header.Get("Authorization")).To(Equal("Bearer " + world.Key))
		w.OK("connect", "lab", "--logout")
		Expect(w.Read(secretsFile(w))).To(BeEmpty())
	})
	It("refuses a server that is no API, and takes no key along a redirect", func() {
		elsewhere := &vendor{path: "/v1", ids: abc}
		target := elsewhere.start() + "/v1/models"
		piping(w, world.Key, "connect", serve(http.RedirectHandler(target, http.StatusFound).ServeHTTP), "--key-stdin").Refuses("redirects are not followed")
		Expect(elsewhere.requests.Load()).To(BeZero())
		w.Start("connect", serve(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") })).Refuses("not a list of models")
		w.Start("connect", serve(http.NotFound)).Refuses("ends in /v1")
		w.Start("connect").Refuses("name a provider")
		w.Start("connect", "lab").Refuses("--base-url")
		nothingSaved()
	})
	It("stops at a cursor that never moves, and drops an id that would act on the terminal", func() {
		w.OK("connect", "lab", "--base-url", serve(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"data":[{"id":"a"},{"id":"\u001b[2J"}],"has_more":true,"last_id":"a"}`)
		}))
		Expect(w.OK("model", "worker", "lab")).To(Equal("a\n"))
	})
})

var _ = Describe("model", func() {
	It("sets a role in each spelling, and shows what each role would call", func() {
		w := world.New()
		w.Script()
		w.OK("model", "planner", "mock/big", "--effort", "high")
		w.OK("model", "reviewer", "mock", "org/careful")
		w.OK("model", "helper", "small", "--repo")
		Expect(w.OK("model")).To(MatchRegexp(`worker +mock/m\n +planner +mock/big \(effort high\)\n +reviewer +mock/org/careful\n +helper +mock/small\n`))
		Expect(w.Troupe("model", "all", "mock/one").Exits(0).Stderr()).To(ContainSubstring(`still gives models.helper.model = "mock/small"`))
		Expect(w.OK("model", "reviewer")).To(ContainSubstring("mock/one"))
		w.Start("model", "boss", "mock/m").Refuses("worker, planner")
		w.Start("model", "worker", "nowhere", "m").Refuses("troupe connect nowhere")
	})
})
