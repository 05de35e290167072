package scripts_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

var _ = Describe("--output-schema", func() {
	var (
		w      *world.World
		schema string
	)
	BeforeEach(func() {
		w = world.New()
		schema = outside(w, "schema.json", moods)
	})

	It("hands back a result that does not fit, also after the daemon has died", func() {
		w.Serve(scripted.InOrder(hang, finish(odd), scripted.Finish("none"), finish(glad)))
		run := w.Start("run", "--auto-approve", "--json", "--output-schema", schema, "work")
		Eventually(run.Stderr).Should(ContainSubstring("pondering"))
		Expect(syscall.Kill(*w.Daemon().PID, syscall.SIGKILL)).To(Succeed())
		Expect(printed(run.Exits(0))).To(has("result", glad))
		Expect(lastRequest(w).System).To(ContainSubstring(`"enum":["glad","sad"]`))
		Expect(lastRequest(w).Results()).To(HaveExactElements(ContainSubstring("odd"), ContainSubstring("there is none")))
	})

	It("fails a run that never fits, lands none of it, and asks again at a resume", func() {
		w.Serve(scripted.Turns(scripted.Create("a.txt", "a\n"), finish(odd), finish(odd), finish(odd), finish(odd), finish(glad)),
			"git.auto_merge = true", `harness.verify.command = ["true"]`)
		Expect(printed(w.Run("--json", "--output-schema", schema).Exits(1))).To(And(has("status", "passed · no result"), has("result", nil), has("unmerged", true)))
		Expect(w.Model.Requests()).To(HaveLen(5))
		Expect(printed(w.Troupe("resume", "--json").Exits(0))).To(And(has("result", glad), has("merged_into", "main")))
	})

	DescribeTable("fails a model that only talks", func(verb string) {
		w.Script()
		Expect(printed(w.Troupe(verb, "--auto-approve", "--json", "--output-schema", schema, "work").Exits(1))).To(has("status", HaveSuffix(" · no result")))
		Expect(w.Model.Requests()).To(HaveLen(3))
	}, Entry("in a run", "run"), Entry("in a plan", "plan"), Entry("in an ask", "ask"))

	It("gives a plan a result beside its text", func() {
		planned := func(result any) scripted.Reply {
			return scripted.Use("finish_planning", object{"summary": "s", "plan_markdown": "# Steps", "result": result})
		}
		w.Script(planned(odd), planned(glad))
		Expect(printed(w.Troupe("plan", "--auto-approve", "--json", "--output-schema", schema, "how?").Exits(0))).To(And(has("result", glad), has("planned", true)))
	})

	DescribeTable("makes the result an ask's whole output", func(backend, written string, reply scripted.Reply, result string) {
		w.ServeAs(backend, scripted.Turns(reply))
		Expect(w.OK("ask", "--output-schema", outside(w, "s.json", written), "what?")).To(MatchJSON(result))
		Expect(w.Show().Status).To(Equal("answered"))
	},
		Entry("an empty list", scripted.Chat, `{"type": "array"}`, finish([]int{}), `[]`),
		Entry("false", scripted.Anthropic, `{"type": ["boolean", "string"]}`, finish(false), `false`),
		Entry("JSON in a string", scripted.Responses, moods, finish(`{"mood": "sad"}`), `{"mood": "sad"}`),
		Entry("a reply that is a code block", scripted.Chat, moods, scripted.Say("```json\n{\"mood\": \"glad\"}\n```"), `{"mood": "glad"}`),
	)

	It("is set or replaced by a resume, which never shows an earlier result", func() {
		w.Script(scripted.Say("fine"), finish(glad), finish(glad), finish([]int{1}), hang)
		w.OK("ask", "how are you?")
		Expect(printed(w.Troupe("resume", "--json", "--output-schema", schema).Exits(0))).To(has("result", glad))
		list := outside(w, "list.json", `{"type": "array"}`)
		Expect(printed(w.Troupe("resume", "--json", "--output-schema", list).Exits(0))).To(has("result", []any{1.0}))
		Expect(lastRequest(w).System).To(And(ContainSubstring(`{"type":"array"}`), Not(ContainSubstring("glad"))))
		Expect(printed(w.Troupe("resume", "--json", "--detach", "--steer", "again").Exits(0))).To(has("result", nil))
	})

	It("holds a fork to its source's schema", func() {
		w.Serve(scripted.InOrder(scripted.Create("a.txt", "a\n"), finish(object{"mood": "sad"}), finish(odd), finish(glad)))
		w.Run("--session-id", "source", "--output-schema", schema).Exits(0)
		w.OK("fork", "source", "--steer", "again")
		Expect(lastRequest(w).System).To(ContainSubstring(`"enum":["glad","sad"]`))
		Expect(lastRequest(w).LastResult()).To(ContainSubstring("odd"))
		Expect(w.Show()).To(And(HaveField("ForkedFrom", "source"), HaveField("Result", MatchJSON(`{"mood": "glad"}`))))
	})

	It("gives a parallel run its winner's result, and each child the attachments", func() {
		w.Serve(func(ctx context.Context, r scripted.Request) scripted.Reply {
			if strings.Contains(r.System, "-g1c2,") && strings.Contains(r.UserText(), "the clue") {
				return scripted.Turns(scripted.Create("a.txt", "a\n"), finish(odd), finish(glad))(ctx, r)
			}
			return finish(object{"mood": "sad"})
		})
		run := w.Run("--json", "--parallel", "2", "--output-schema", schema, "--file", outside(w, "clue.txt", "the clue"))
		Expect(printed(run.Exits(0))).To(And(has("stop_reason", "children_ranked"), has("result", glad)))
	})

	It("refuses a bad schema before anything is spent, and follows no reference out of it", func() {
		var fetched atomic.Bool
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetched.Store(true) }))
		defer server.Close()
		w.Script()
		for written, cause := range map[string]string{
			"":                                      "empty",
			"{\n\"type\": \"object\",\n}":           "line 3",
			`{"type": "objekt"}`:                    "type: it must be",
			`{"mood": "glad"}`:                      "any would fit",
			`{"name": "m", "schema": {}}`:           "wrapper",
			`{"$ref": "#"}`:                         "circle",
			`{"$ref": "` + server.URL + `/s.json"}`: "external reference",
			`{"$ref": "file://` + schema + `"}`:     "external reference",
		} {
			w.Run("--output-schema", outside(w, "bad.json", written)).Refuses("bad.json", cause)
		}
		w.Run("--output-schema", "missing.json").Refuses("missing.json", "no such file")
		w.Run("--output-schema", "").Refuses("cannot read the schema")
		Expect(fetched.Load()).To(BeFalse())
		Expect(w.Model.Requests()).To(BeEmpty())
		Expect(w.OK("sessions", "list", "--json")).To(MatchJSON("[]"))
	})
})
