package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

// client is the official SDK's, connected to `mcp serve`.
type client struct {
	*sdk.ClientSession
	process *os.Process
}

func connect(transport sdk.Transport, version string) client {
	GinkgoHelper()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "spec", Version: "1"}, nil).Connect(context.Background(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { _ = session.Close() })
	return client{ClientSession: session}
}

func serve(w *world.World, flags ...string) client {
	GinkgoHelper()
	command := w.Command(w.Binary, append([]string{"mcp", "serve"}, flags...)...)
	command.Stderr = GinkgoWriter
	c := connect(&sdk.CommandTransport{Command: command}, "")
	c.process = command.Process
	return c
}

func bind(w *world.World, flags ...string) (*world.Process, string) {
	GinkgoHelper()
	process := w.Start(append([]string{"mcp", "serve", "--bind", "127.0.0.1:0"}, flags...)...).Sees(`/mcp\n`)
	DeferCleanup(func() { _ = process.Cmd.Process.Kill() })
	return process, regexp.MustCompile(`http://\S+`).FindString(process.Stdout())
}

// call returns a result's text, which starts with "error: " if it is one.
func (c client) call(tool string, arguments args) string {
	result, err := c.CallTool(context.Background(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		return "protocol: " + err.Error()
	}
	text := result.Content[0].(*sdk.TextContent).Text
	if result.IsError {
		return "error: " + text
	}
	return text
}

func (c client) session(tool string, arguments args) (view messages.View) {
	GinkgoHelper()
	text := c.call(tool, arguments)
	Expect(json.Unmarshal([]byte(text), &view)).To(Succeed(), text)
	return view
}

func create(path string) args {
	return args{"path": path, "edits": []args{{"kind": "create", "new_string": "made\n"}}}
}

const longCommand = "echo called >> calls.txt; sleep 600"

var refused = HavePrefix("error: ")

var _ = Describe("mcp serve", func() {
	var w *world.World
	BeforeEach(func() { w = world.New() })

	DescribeTable("reads, edits and runs commands within the workspace, and journals each call",
		func(place func() (dir string, flags []string)) {
			dir, flags := place()
			outside := filepath.Join(filepath.Dir(dir), "outside.txt")
			w.Write(outside, "private")
			c := serve(w, append(flags, "--auto-approve")...)
			Expect(c.call("apply_edit", create("new.txt"))).NotTo(refused)
			Expect(c.call("read_file", args{"path": "new.txt"})).To(ContainSubstring("made"))
			Expect(c.call("search", args{"pattern": "made"})).To(ContainSubstring("new.txt"))
			Expect(c.call("run_command", args{"command": "cp new.txt copy.txt; echo key=$MOCK_KEY."})).To(Equal("exit code 0\nkey=."))
			Expect(w.Read(filepath.Join(dir, "copy.txt"))).To(Equal("made\n"))
			Expect(c.call("read_file", args{"path": "../outside.txt"})).To(refused)
			Expect(c.call("run_command", args{"command": "cat " + outside})).To(And(refused, Not(ContainSubstring("private"))))
			Expect(c.call("apply_edit", create(".git/hooks/pre-commit"))).To(refused)
			Expect(c.call("read_file", args{"path": 7})).To(ContainSubstring("bad arguments"))
			Expect(c.call("finish_session", nil)).To(HavePrefix("protocol: "))

			log := w.OK(append([]string{"mcp", "log"}, flags...)...)
			Expect(strings.Count(log, "\n")).To(Equal(8))
			Expect(log).To(And(MatchRegexp(`ok +spec +run_command .*cp new.txt`), MatchRegexp(`failed +spec +read_file .*outside`), MatchRegexp(`refused +spec +read_file`)))
			Expect(w.Git("-C", w.Repo, "rev-list", "--all", "--count")).To(Equal("1"))
		},
		Entry("in a repository", func() (string, []string) { return w.Repo, nil }),
		Entry("as an ordinary user", func() (string, []string) { w = world.New(world.AsOrdinaryUser); return w.Repo, nil }),
		Entry("outside one", func() (string, []string) {
			w.Write(filepath.Join(w.Root, "plain/file"), "")
			w = w.In(filepath.Join(w.Root, "plain"))
			return w.Dir, nil
		}),
		Entry("in the one directory of a repository that --workspace names", func() (string, []string) {
			w.Write("docs/file", "")
			return w.Path("docs"), []string{"--workspace", "docs"}
		}),
	)

	It("refuses a command that needs approval, and offers none that the config denies", func() {
		Expect(serve(w).call("run_command", args{"command": "touch ran"})).To(And(refused, ContainSubstring("approval"), ContainSubstring("--auto-approve")))
		w.Configure(`permissions = { allow = ["mkdir *"], allow_jailed = ["*"], deny = ["touch *"] }`)
		ruled := serve(w)
		Expect(ruled.call("run_command", args{"command": "mkdir made && ls"})).To(ContainSubstring("made"))
		Expect(ruled.call("run_command", args{"command": "rmdir made"})).To(And(refused, ContainSubstring("approval")))
		Expect(serve(w, "--auto-approve").call("run_command", args{"command": "touch ran"})).To(And(refused, ContainSubstring("permissions.deny")))
		w.Configure(`sandbox.run_commands = "deny"`)
		Expect(serve(w, "--auto-approve").call("run_command", args{"command": "touch ran"})).To(ContainSubstring("unknown tool"))
		Expect(w.Path("ran")).NotTo(BeAnExistingFile())
	})

	It("finds and runs capabilities, and sends nothing for one that needs approval", func() {
		var posts atomic.Int32
		w.Write(".troupe/integrations/notes.yaml", fmt.Sprintf(`version: 1
name: notes
type: http
services: {api: {baseURL: %q}}
capabilities:
  read: {description: Read the notes., service: api, method: GET, path: /notes, inputSchema: {type: object}, outputSchema: {type: object}}
  add: {description: Add a note., service: api, method: POST, path: /notes, inputSchema: {type: object}, outputSchema: {type: object}}
`, listen(func(out http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				posts.Add(1)
			}
			out.Header().Set("Content-Type", "application/json")
			fmt.Fprint(out, `{"note": "buy milk"}`)
		})))
		c := serve(w)
		w.OK("cap", "connect", ".troupe/integrations/notes.yaml")
		Expect(c.call("find_capability", args{"query": "note"})).To(ContainSubstring("notes/add"))
		Expect(c.call("run_capability", args{"capability": "notes/read"})).To(ContainSubstring("buy milk"))
		Expect(c.call("run_capability", args{"capability": "notes/add", "input": args{}})).To(And(refused, ContainSubstring("nobody to ask")))
		Expect(posts.Load()).To(BeZero())
		Expect(serve(w, "--auto-approve").call("run_capability", args{"capability": "notes/add"})).NotTo(refused)
		Expect(posts.Load()).To(BeEquivalentTo(1))
	})

	It("answers what is piped in, past lines that are bad or too long, and then exits", func() {
		command := w.Command(w.Binary, "mcp", "serve")
		command.Stdin = strings.NewReader("\uFEFF" + `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"pipe","version":"1"}}}` + "\r\n" +
			`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n\nnot json\n" + strings.Repeat("x", 9<<20) + "\n" +
			`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"list_dir"}}`)
		Expect(strings.Split(strings.TrimSpace(world.Launch(command).Exits(0).Stdout()), "\n")).To(ConsistOf(
			ContainSubstring(`"serverInfo"`), ContainSubstring("-32700"), ContainSubstring("8 MiB"), ContainSubstring("README.md")))
	})

	It("says that the outcome is unknown when the daemon dies under a call, runs it once, and goes on", func() {
		c, answer := serve(w, "--auto-approve"), make(chan string, 1)
		go func() { answer <- c.call("run_command", args{"command": longCommand}) }()
		Eventually(w.Read).WithArguments("calls.txt").ShouldNot(BeEmpty())
		Expect(syscall.Kill(*w.Daemon().PID, syscall.SIGKILL)).To(Succeed())
		Eventually(answer).Should(Receive(And(refused, ContainSubstring("unknown"))))
		Expect(c.call("run_command", args{"command": "cat calls.txt"})).To(Equal("exit code 0\ncalled"))
		Expect(w.OK("mcp", "log")).To(MatchRegexp(`unknown .*sleep 600.*\n.* ok `))
		Eventually(strays).WithArguments(w).Should(BeEmpty())
	})

	DescribeTable("leaves no command running",
		func(end func(client)) {
			c := serve(w, "--auto-approve")
			Expect(c.call("run_command", args{"command": "setsid sleep 600", "background": true})).To(ContainSubstring("bg1"))
			Eventually(strays).WithArguments(w).Should(ContainElement("sleep"))
			Expect(fmt.Sprint(*w.Daemon().Tree)).To(ContainSubstring("gateway/"))
			end(c)
			Eventually(strays).WithArguments(w).Should(BeEmpty())
			Eventually(func() string { return fmt.Sprint(*w.Daemon().Tree) }).ShouldNot(ContainSubstring("gateway/"))
		},
		Entry("when its client leaves", func(c client) { Expect(c.Close()).To(Succeed()) }),
		Entry("when it is killed", func(c client) { Expect(c.process.Kill()).To(Succeed()) }),
	)

	DescribeTable("kills a command whose call is cancelled",
		func(reach func() client) {
			c := reach()
			ctx, cancel := context.WithCancel(context.Background())
			go c.CallTool(ctx, &sdk.CallToolParams{Name: "run_command", Arguments: args{"command": longCommand}}) //nolint:errcheck // it is cancelled
			Eventually(strays).WithArguments(w).Should(ContainElement("sleep"))
			cancel()
			Eventually(strays).WithArguments(w).Should(BeEmpty())
		},
		Entry("over stdio", func() client { return serve(w, "--auto-approve") }),
		Entry("over HTTP", func() client {
			_, url := bind(w, "--auto-approve", "--allow-unauthenticated")
			return connect(&sdk.StreamableClientTransport{Endpoint: url}, "")
		}),
		Entry("over HTTP, with a handshake", func() client {
			_, url := bind(w, "--auto-approve", "--allow-unauthenticated")
			return connect(&sdk.StreamableClientTransport{Endpoint: url}, "2025-06-18")
		}),
	)

	It("refuses calls past the rate", func() {
		c := serve(w, "--max-calls-per-sec", "0.001", "--max-call-burst", "2")
		Expect([]string{c.call("list_dir", nil), c.call("list_dir", nil), c.call("apply_edit", create("late.txt"))}).To(HaveExactElements(
			Not(refused), Not(refused), And(refused, ContainSubstring("rate limit"))))
		Expect(w.Path("late.txt")).NotTo(BeAnExistingFile())
	})

	It("makes a new token for each server on loopback that is given none", func() {
		start := func() (url, token string) {
			process, url := bind(w)
			_, token, _ = strings.Cut(process.Sees(`token: \w{26}\n`).Stdout(), "token: ")
			return url, strings.TrimSpace(token)
		}
		url, token := start()
		_, other := start()
		Expect(w.Troupe("mcp", "tools", "--mcp", url).Exits(1).Stderr()).To(ContainSubstring("401"))
		Expect(w.Troupe("mcp", "tools", "--mcp", url, "--mcp-token", other).Exits(1).Stderr()).To(ContainSubstring("401"))
		Expect(w.OK("mcp", "tools", "--mcp", url, "--mcp-token", token)).To(ContainSubstring("__read_file"))
	})

	It("lets in over HTTP only the token's holder, from no web page, and within the limit on a body", func() {
		process, url := bind(w, "--token", "sesame")
		status := func(body io.Reader, header ...string) int {
			request, err := http.NewRequest(http.MethodPost, url, body)
			Expect(err).NotTo(HaveOccurred())
			header = append([]string{"Authorization", "Bearer sesame", "Content-Type", "application/json", "Accept", "application/json, text/event-stream"}, header...)
			for i := 0; i < len(header); i += 2 {
				request.Header.Set(header[i], header[i+1])
			}
			request.Host = request.Header.Get("Host")
			response, err := http.DefaultClient.Do(request)
			Expect(err).NotTo(HaveOccurred())
			defer response.Body.Close()
			return response.StatusCode
		}
		list := func() io.Reader {
			return strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"list_dir"}}`)
		}
		for _, bad := range []string{"", "Bearer ", "Bearer sesam", "sesame", "Basic sesame"} {
			Expect(status(list(), "Authorization", bad)).To(Equal(http.StatusUnauthorized), bad)
		}
		for _, bad := range []string{"https://page.invalid", "null", "http://localhost:1", strings.Replace(url, "127.0.0.1", "127.0.0.1.page.invalid", 1)} {
			Expect(status(list(), "Origin", bad)).To(Equal(http.StatusForbidden), bad)
		}
		Expect(status(list(), "Host", "page.invalid")).To(Equal(http.StatusForbidden))
		huge := strings.Repeat(" ", 8<<20+1)
		Expect(status(strings.NewReader(huge), "Expect", "100-continue")).To(Equal(http.StatusRequestEntityTooLarge))
		Expect(status(io.MultiReader(strings.NewReader(huge)))).To(Equal(http.StatusRequestEntityTooLarge))
		Expect(status(strings.NewReader("{"))).To(Equal(http.StatusBadRequest))
		Expect(w.OK("mcp", "log", "--json")).To(Equal("[]\n"))

		Expect(status(io.MultiReader(list(), strings.NewReader(huge[:7<<20])), "Origin", strings.TrimSuffix(url, "/mcp"))).To(Equal(http.StatusOK))
		Expect(w.OK("mcp", "tools", "--mcp", url+"/rpc", "--mcp-token", "sesame")).To(ContainSubstring("__start_session"))
		w.Troupe("mcp", "serve", "--bind", strings.Split(url, "/")[2]).Refuses("address already in use")
		process.Signal(syscall.SIGTERM)
		Expect(process.Exits(0).Output()).NotTo(ContainSubstring("sesame"))
	})

	Describe("its session tools", func() {
		It("start a session that outlives the server, and show, steer and stop it", func() {
			w.Serve(func(_ context.Context, r scripted.Request) scripted.Reply {
				if strings.Contains(r.UserText(), "wrap up") {
					return scripted.Finish("Wrapped up.")
				}
				return scripted.Reply{Hang: true}
			})
			c := serve(w)
			w.Write("README.md", "changed")
			Expect(c.call("start_session", args{"task": "work"})).To(And(refused, ContainSubstring("include_changes")))
			id := c.session("start_session", args{"task": "work", "include_changes": true}).SessionID
			Expect(c.Close()).To(Succeed())

			c = serve(w)
			Expect(c.session("show_session", args{"session_id": id}).Live).To(BeTrue())
			Expect(c.call("list_sessions", nil)).To(ContainSubstring(id))
			Expect(c.call("steer_session", args{"session_id": id, "text": " /parallel 8 -- more"})).To(refused)
			Expect(c.call("steer_session", args{"session_id": id, "text": "wrap up", "now": true})).NotTo(refused)
			Expect(c.session("show_session", args{"session_id": id, "wait_s": 90}).EndSummary).To(Equal("Wrapped up."))

			id = c.session("start_session", args{"task": "more", "worktree": true}).SessionID
			Expect(c.session("stop_session", args{"session_id": id}).Live).To(BeFalse())
			Expect(w.OK("mcp", "log")).To(MatchRegexp(`refused .*start_session.*\n.* ok .*start_session`))
		})

		It("leave approvals to the operator, whatever the client asks for", func() {
			w.Serve(scripted.Turns(scripted.Run("touch ran"), finish))
			c := serve(w.With("TROUPE_DETACHED_AWAY=approve"))
			Expect(c.call("start_session", args{"task": "work", "mode": "do"})).To(refused)
			Expect(c.call("start_session", args{"task": "work", "auto_approve": true, "options": args{"disable_sandbox": true}})).To(refused)
			id := c.session("start_session", args{"task": "--auto-approve"}).SessionID
			Expect(c.session("show_session", args{"session_id": id, "wait_s": 90}).Approval.Prompt).To(ContainSubstring("touch ran"))
			Expect(c.call("steer_session", args{"session_id": id, "text": "yes"})).NotTo(refused)
			Expect(w.Show(id)).To(And(HaveField("OperatorBlocked", true), HaveField("Options", BeZero())))
			Expect(w.Path("ran")).NotTo(BeAnExistingFile())
		})

		It("do not steer a session that may do more than the server allows, nor see another repository's", func() {
			w.Serve(scripted.Turns(scripted.Run("touch ran"), scripted.Reply{Hang: true}))
			wary, trusting := serve(w), serve(w, "--auto-approve")
			steer := func(c client, id string) string {
				return c.call("steer_session", args{"session_id": id, "text": "go on"})
			}
			approving := w.Detach("--worktree", "--auto-approve")
			Expect(steer(wary, approving)).To(ContainSubstring("approves its own calls"))
			Expect(steer(trusting, approving)).NotTo(refused)
			Expect(steer(trusting, w.Detach("--worktree", "--disable-sandbox"))).To(ContainSubstring("sandbox is off"))
			granted := w.Detach("--worktree")
			w.Await(granted, world.Blocked)
			w.OK("answer", granted, "session")
			Expect(steer(wary, granted)).To(ContainSubstring("standing approval"))

			elsewhere := w.Show(w.In(w.NewRepo("other")).Detach())
			for _, id := range []string{elsewhere.SessionID, elsewhere.Key(), ""} {
				Expect(trusting.call("show_session", args{"session_id": id})).To(ContainSubstring("has no session"))
			}
		})
	})
})
