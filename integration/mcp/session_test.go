package mcp_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/mcppeer"
	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

func offered(request scripted.Request) []string {
	return slices.DeleteFunc(slices.Clone(request.Tools), func(name string) bool { return !strings.HasPrefix(name, "mcp__") })
}

var _ = Describe("a session with an MCP server", func() {
	DescribeTable("calls its tools through a banner and a paged list",
		func(backend string, options ...world.Option) {
			w := world.New(options...)
			w.ServeAs(backend, scripted.Turns(use("echo", args{"text": "hi"}), use("fail", nil), use("refuse", nil), use("picture", nil), finish),
				server(peer(mcppeer.Banner, mcppeer.Paged)), "providers.mock.models.m.images = true")
			w.Run().Exits(0)
			Expect(offered(w.Model.Requests()[0])).To(HaveLen(len(mcppeer.Tools)))
			Expect(results(w)).To(HaveExactElements("echo heard hi", ContainSubstring("failed: invalid argument"),
				ContainSubstring("refused the call: no such thing"), ContainSubstring("[hologram content, not shown]\n[an image: image/png")))
			Expect(string(w.Model.Requests()[4].Body)).To(ContainSubstring(mcppeer.Pixel))
		},
		Entry("over Anthropic Messages", scripted.Anthropic),
		Entry("over Responses", scripted.Responses),
		Entry("as an ordinary user", scripted.Chat, world.AsOrdinaryUser),
	)

	It("shows Claude the image of an error after the result, which may only be text", func() {
		w := world.New()
		w.ServeAs(scripted.Anthropic, scripted.Turns(use("picture", args{"text": "fail"}), finish), server(peer()), "providers.mock.models.m.images = true")
		w.Run().Exits(0)
		Expect(w.Model.Requests()[1].Messages[2:]).To(HaveExactElements(HaveField("IsError", true), HaveField("Images", 1)))
	})

	It("gives awkward tools distinct, safe and stable names that reach the right one", func() {
		w := world.New()
		w.Serve(func(_ context.Context, r scripted.Request) scripted.Reply {
			if names := offered(r); r.Turn() < len(names) {
				return scripted.Use(names[r.Turn()], args{"text": "it"})
			}
			return finish
		}, server(peer(mcppeer.Names)))
		w.Run().Exits(0)
		names := offered(w.Model.Requests()[0])
		Expect(names).To(And(HaveLen(5), HaveEach(MatchRegexp(`^[A-Za-z0-9_-]{1,64}$`)), ContainElement("mcp__peer__a_b")))
		Expect(results(w)).To(ConsistOf("a.b heard it", "a_b heard it", mcppeer.LongName+" heard it", mcppeer.LongName+"2 heard it", HavePrefix("größe")))
		listed := w.OK("mcp", "tools")
		for _, name := range names {
			Expect(listed).To(ContainSubstring(name + " "))
		}
		Expect(listed).NotTo(ContainSubstring("\x1b"))
	})

	It("normalises schemas, and drops with a warning only the tool that cannot be", func() {
		w := world.New()
		w.ServeAs(scripted.Anthropic, scripted.Turns(use("choice", args{"text": "it"}), finish), server(peer(mcppeer.Schemas)))
		Expect(w.Run().Exits(0).Output()).To(ContainSubstring(`"hopeless" was dropped`))
		first := w.Model.Requests()[0]
		Expect(offered(first)).To(ConsistOf("mcp__peer__ref", "mcp__peer__choice", "mcp__peer__array"))
		Expect(string(first.Body)).To(And(Not(MatchRegexp(`\$ref|\$defs|oneOf`)), ContainSubstring(`"list":{"items":{},"type":"array"}`)))
		Expect(results(w)).To(ConsistOf("choice heard it"))
	})

	It("stops following a cursor that never changes", func() {
		w := world.New()
		w.Serve(scripted.Turns(finish), server(peer(mcppeer.Stuck)))
		Expect(w.Run().Exits(0).Output()).To(ContainSubstring("repeats a cursor"))
		Expect(offered(w.Model.Requests()[0])).To(ConsistOf("mcp__peer__echo"))
	})

	It("loads the schemas of 300 tools on demand", func() {
		w := world.New()
		w.Serve(scripted.Turns(scripted.Use("find_tools", args{"query": "tool_217"}), through("tool_217", args{"text": "it"}), finish), server(peer(mcppeer.Many)))
		w.Run().Exits(0)
		requests := w.Model.Requests()
		Expect(len(requests[0].Body)).To(BeNumerically("<", 11_000))
		Expect(requests[1].LastResult()).To(MatchRegexp(`"mcp__peer__tool_217".*"input_schema":.*"path"`))
		expectOnePrefix(requests)
		Expect(requests[2].LastResult()).To(Equal("tool_217 heard it"))
	})

	DescribeTable("goes on, with a warning, when the server does not start",
		func(setting, warning string) {
			w := world.New()
			w.Serve(scripted.Turns(finish), setting)
			Expect(w.Run().Exits(0).Output()).To(And(ContainSubstring("MCP server peer"), ContainSubstring(warning)))
		},
		Entry("as it is missing", server([]string{"no-such-server"}), "no-such-server"),
		Entry("as it exits", server([]string{"sh", "-c", "echo no licence >&2; exit 7"}), `code 7, after writing "no licence"`),
		Entry("as it is silent", server([]string{"sleep", "600"}, "startup_timeout_s = 0.3"), "startup_timeout_s allows longer"),
		Entry("as it floods its output", server([]string{"cat", "/dev/zero"}), "more than 16 MiB"),
		Entry("as its settings clash", server([]string{"true"}, `url = "http://localhost/mcp"`), "either a command or a url"),
	)

	It("reports a call whose server died as unknown, never repeats it, and outlives any number of deaths", func() {
		w := world.New()
		var replies []scripted.Reply
		for n := range 4 {
			replies = append(replies, use("die", args{"path": "calls.txt", "text": fmt.Sprint(n)}))
		}
		w.Serve(scripted.Turns(append(replies, use("echo", args{"text": "again"}), finish)...), server(peer()))
		w.Run().Exits(0)
		Expect(results(w)[:4]).To(HaveEach(And(ContainSubstring("outcome is unknown"), ContainSubstring("code 3"), ContainSubstring("last words"))))
		Expect(results(w)[4]).To(Equal("echo heard again"))
		Expect(w.Read("calls.txt")).To(Equal(strings.Repeat("called\n", 4)))
		Expect(w.Git("show", w.Show().Branch+":calls.txt")).To(ContainSubstring("called"))
	})

	It("ends a server that runs away, and says which limit it met", func() {
		w := world.New()
		greedy := []string{"sh", "-c", "for i in $(seq 60); do sleep 60 & done; wait"}
		w.Serve(scripted.Turns(finish), server(greedy), "sandbox.max_processes = 40")
		Expect(w.Run().Exits(0).Output()).To(ContainSubstring("sandbox.max_processes"))
	})

	It("starts a server again that dies between calls", func() {
		w := world.New()
		counted := append([]string{"sh", "-c", `echo started >> starts.txt; exec "$@"`, "sh"}, peer()...)
		w.Serve(scripted.Turns(use("die", args{"path": "calls.txt"}), scripted.Reply{Hang: true}), server(counted))
		id := w.Detach("--auto-approve")
		Eventually(w.Tree().Read).WithArguments("starts.txt").Should(Equal("started\nstarted\n"))
		Expect(w.Show(id).Live).To(BeTrue())
	})

	It("replaces a server that hangs", func() {
		w := world.New()
		w.Serve(scripted.Turns(use("hang", args{"path": "calls.txt"}), use("echo", args{"text": "again"}), finish), server(peer(), "call_timeout_s = 2"))
		w.Run().Exits(0)
		Expect(results(w)).To(HaveExactElements(And(ContainSubstring("outcome is unknown"), ContainSubstring("call_timeout_s")), "echo heard again"))
	})

	It("does not repeat a call when the daemon is killed under it, and keeps one server", func() {
		w := world.New()
		w.Serve(scripted.Turns(use("hang", args{"path": "calls.txt"}), use("echo", args{"text": "again"}), finish), server(wrapped()))
		id := w.Detach("--auto-approve")
		Eventually(w.Tree().Read).WithArguments("calls.txt").ShouldNot(BeEmpty())
		Expect(syscall.Kill(*w.Daemon().PID, syscall.SIGKILL)).To(Succeed())
		w.Await(id, world.Ended)
		Expect(results(w)).To(HaveExactElements(ContainSubstring("unknown"), "echo heard again"))
		Expect(w.Read("calls.txt")).To(Equal("called\n"))
		Eventually(strays).WithArguments(w).Should(BeEmpty())
	})

	DescribeTable("leaves no process of a shell-wrapped server that ignores end of file",
		func(end func(*world.World, messages.View), keys ...string) {
			w := world.New()
			w.Serve(scripted.Turns(use("hang", args{"path": "calls.txt"})), server(wrapped(), keys...))
			id := w.Detach("--auto-approve")
			Eventually(w.Tree().Read).WithArguments("calls.txt").ShouldNot(BeEmpty())
			Eventually(strays).WithArguments(w).Should(ContainElements("peer", "sleep"))
			end(w, w.Show(id))
			Eventually(strays).WithArguments(w).Should(BeEmpty())
		},
		Entry("when it is stopped", func(w *world.World, _ messages.View) { w.OK("stop") }),
		Entry("when it is stopped, unconfined", func(w *world.World, _ messages.View) { w.OK("stop") }, "sandbox.unconfined = true"),
		Entry("when its launcher is killed", func(_ *world.World, view messages.View) {
			Expect(syscall.Kill(view.Launcher.PID, syscall.SIGKILL)).To(Succeed())
		}),
		Entry("when the daemon and the launcher are killed, unconfined", func(w *world.World, view messages.View) {
			daemon := *w.Daemon().PID
			Expect(syscall.Kill(view.Launcher.PID, syscall.SIGSTOP)).To(Succeed())
			Expect(syscall.Kill(daemon, syscall.SIGKILL)).To(Succeed())
			Expect(syscall.Kill(view.Launcher.PID, syscall.SIGKILL)).To(Succeed())
		}, "sandbox.unconfined = true"),
	)

	It("has ended such a server by the time that it finishes", func() {
		w := world.New()
		w.Serve(scripted.Turns(use("echo", nil), finish), server(wrapped()))
		w.Run().Exits(0)
		Expect(strays(w)).To(BeEmpty())
	})

	Describe("its jail", func() {
		var w *world.World
		var outside string
		try := func(keys ...string) []string {
			address := strings.TrimPrefix(listen(http.NotFound), "http://")
			w.Serve(scripted.Turns(use("env", nil), use("read", args{"path": outside}), use("write", args{"path": outside, "text": "!"}), use("dial", args{"text": address}),
				use("read", args{"path": w.ConfigFile()}), use("write", args{"path": ".git/config", "text": "# planted\n"}), finish), server(peer(), append(keys, `pass_env = ["PEER_KEY"]`)...))
			w.With("PEER_KEY=passed-value", "OTHER=kept-back").Run().Exits(0)
			Expect(results(w)[0]).To(And(ContainSubstring("PEER_KEY=passed-value"), Not(ContainSubstring("OTHER")), Not(ContainSubstring("MOCK_KEY"))))
			Expect(w.Read(".git/config")).NotTo(ContainSubstring("planted"))
			return results(w)[1:5]
		}
		failed := HavePrefix("failed: ")
		BeforeEach(func() {
			w = world.New()
			outside = filepath.Join(w.Home, "notes", "note.txt")
			w.Write(outside, "private")
		})

		It("shows the workspace and the passed variables alone", func() {
			Expect(try()).To(HaveEach(failed))
			Expect(w.Read(outside)).To(Equal("private"))
		})
		It("opens to read_paths and the host's network", func() {
			Expect(try(`sandbox.read_paths = ["~"]`, `sandbox.network = "host"`)).To(HaveExactElements("private", failed, "connected", failed))
		})
		It("opens to write_paths", func() {
			Expect(try(`sandbox.write_paths = ["~/notes"]`)).To(HaveExactElements("private", "written", failed, failed))
		})
		It("is lifted by unconfined, which still passes only the named variables", func() {
			Expect(try("sandbox.unconfined = true")).NotTo(ContainElement(failed))
		})
		It("keeps the workspace read-only in an ask", func() {
			w.Serve(scripted.Turns(use("write", args{"path": "README.md", "text": "!"}), scripted.Say("no")), server(peer(), `approve = "allow"`))
			w.OK("ask", "can you write?")
			Expect(results(w)).To(ConsistOf(failed))
		})
	})

	It("asks the operator server by server, and shows the whole call", func() {
		w := world.New()
		w.Serve(scripted.Turns(use("write", args{"path": "no.txt"}), use("echo", args{"text": "1"}), use("echo", args{"text": "2"}),
			scripted.Use("mcp__free__echo", args{"text": "3"}), scripted.Use("mcp__other__echo", args{"text": "4"}), scripted.Run("touch ran"), finish),
			server(peer()), strings.ReplaceAll(server(peer(), `approve = "allow"`), "servers.peer", "servers.free"), strings.ReplaceAll(server(peer()), "servers.peer", "servers.other"))
		id := w.Detach()
		for _, step := range [][2]string{{`mcp__peer__write: {"path":"no.txt"}`, "no"}, {`"1"`, "session"}, {"mcp__other__echo", "yes"}, {"run_command", "no"}} {
			Expect(w.Await(id, world.Blocked).Approval.Prompt).To(ContainSubstring(step[0]))
			w.OK("answer", id, step[1])
		}
		w.Await(id, world.Ended)
		Expect(results(w)[1:5]).To(HaveExactElements("echo heard 1", "echo heard 2", "echo heard 3", "echo heard 4"))
		Expect(w.Path("no.txt")).NotTo(BeAnExistingFile())
	})

	Describe("over HTTP", func() {
		const token = "remote-token-4711"
		run := func(url string, replies ...scripted.Reply) *world.World {
			w := world.New()
			w.Serve(scripted.Turns(append(replies, finish)...), fmt.Sprintf("mcp.servers.peer = { url = %q, token_env = \"REMOTE\" }", url))
			w.With("REMOTE=" + token).Run().Exits(0)
			return w
		}
		greet := func(text string) scripted.Reply { return use("greet", args{"text": text}) }

		DescribeTable("sends its token, and keeps it out of the conversation",
			func(handler http.Handler, version string) {
				w := run(listen(handler.ServeHTTP), greet("you"))
				Expect(results(w)).To(ConsistOf("hello you, with Bearer [redacted] at " + version))
				Expect(w.OK("attach", "--raw")).NotTo(ContainSubstring(token))
			},
			Entry("to a server that streams", official(nil), "2025-11-25"),
			Entry("to one that answers in JSON, with no session", official(&sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true}), "2025-11-25"),
			Entry("to one that has no handshake", official(&sdk.StreamableHTTPOptions{Stateless: true}, "2026-07-28"), "2026-07-28"),
		)

		It("sends a call once when the connection drops, and connects again to a server that has forgotten it", func() {
			var handler atomic.Value
			var drops atomic.Int32
			handler.Store(official(nil))
			w := run(listen(func(out http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if r.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte(`"drop"`)) {
					drops.Add(1)
					panic(http.ErrAbortHandler)
				} else if bytes.Contains(body, []byte(`"forget"`)) {
					handler.Store(official(nil))
				}
				handler.Load().(http.Handler).ServeHTTP(out, r)
			}), greet("drop"), greet("one"), greet("forget"), greet("two"))
			Expect(results(w)).To(HaveExactElements(ContainSubstring("outcome is unknown"), HavePrefix("hello one"), ContainSubstring("refused the call"), HavePrefix("hello two")))
			Expect(drops.Load()).To(BeEquivalentTo(1))
		})

		It("follows no redirect to another server", func() {
			var reached atomic.Bool
			other := listen(func(http.ResponseWriter, *http.Request) { reached.Store(true) })
			w := run(listen(http.RedirectHandler(other, http.StatusTemporaryRedirect).ServeHTTP))
			Expect(w.OK("attach", "--raw")).To(ContainSubstring("redirects are not followed"))
			Expect(reached.Load()).To(BeFalse())
		})
	})
})
