package mcp_test

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/mcppeer"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

var _ = Describe("the mcp verbs", func() {
	var w *world.World
	BeforeEach(func() { w = world.New() })
	add := func(name string, command []string, flags ...string) *world.Process {
		return w.Troupe(slices.Concat([]string{"mcp", "add", name}, flags, []string{"--"}, command)...)
	}

	It("add, list, try and remove a server, and leave the rest of the config as it was", func() {
		const own = "# mine\r\n[budget]\r\nmax_usd = 2\r\n"
		w.Write(w.ConfigFile(), own)
		Expect(w.OK("mcp", "list", "--json")).To(Equal("[]\n"))
		added := add("peer", peer("--api-key", "hunter2"), "--pass-env", "PEER_KEY", "--read-path", "..", "--approve", "allow").Exits(0)
		Expect(added.Stdout()).To(ContainSubstring("10 tools"))
		Expect(added.Stderr()).To(ContainSubstring("PEER_KEY, which pass_env names, is not set"))
		Expect(w.OK("config", "get", "mcp.servers.peer.sandbox.read_paths")).To(ContainSubstring(filepath.Dir(w.Repo)))
		Expect(w.OK("mcp", "list")).To(MatchRegexp(`peer +allow +jailed .* --api-key \*\*\*`))
		Expect(world.JSON[[]args](w, "mcp", "list", "--json")).To(ConsistOf(HaveKeyWithValue("pass_env", ConsistOf("PEER_KEY"))))
		Expect(world.JSON[[]messages.RemoteTool](w, "mcp", "tools", "--json")).To(And(HaveLen(10), ContainElement(HaveField("Name", "mcp__peer__echo"))))
		Expect(w.OK("check", "mcp")).To(ContainSubstring("peer answers, with 10 tools"))

		add("peer", peer()).Refuses("exists", "--force")
		add("peer", peer(mcppeer.Many), "--force").Exits(0)
		Expect(w.Read(w.ConfigFile())).NotTo(ContainSubstring("PEER_KEY"))
		w.OK("mcp", "remove", "peer")
		Expect(strings.TrimSpace(w.Read(w.ConfigFile()))).To(Equal(strings.TrimSpace(own)))
		w.Troupe("mcp", "remove", "peer").Refuses(`no MCP server is named "peer"`)
		Expect(strays(w)).To(BeEmpty())
	})

	DescribeTable("show a server the packages that it is installed with, and nothing beside them",
		func(script, companion string) {
			script, companion, beside := filepath.Join(w.Home, script), filepath.Join(w.Home, companion), filepath.Join(w.Home, "tool/.env")
			w.Write(script, "#!/bin/sh\ntest -e "+companion+" && ! test -e "+beside+` && exec "$@"`)
			w.Write(companion, "")
			w.Write(beside, "")
			add("peer", append([]string{script}, peer()...)).Exits(0)
		},
		Entry(nil, "tool/node_modules/.bin/server", "tool/node_modules/library/index.js"),
		Entry(nil, "tool/venv/bin/server", "tool/venv/pyvenv.cfg"),
	)

	DescribeTable("keep the meaning of a file that is named from the current directory",
		func(elsewhere int, flags ...string) {
			below := w.In(w.Path("tools"))
			below.Write("server.sh", `. "$(dirname "$0")/library.sh"`)
			below.Write("library.sh", `exec "$@"`)
			Expect(below.OK("mcp", "tools", "--mcp", "stdio:sh server.sh "+strings.Join(peer(), " "))).To(ContainSubstring("__echo"))
			below.OK(slices.Concat([]string{"mcp", "add", "peer"}, flags, []string{"--", "sh", "server.sh"}, peer())...)
			Expect(world.JSON[[]args](w, "mcp", "tools", "--json")).To(HaveLen(10))
			other := w.In(w.NewRepo("other"))
			other.Write("server.sh", "exit 1")
			Expect(world.JSON[[]args](other, "mcp", "tools", "--json")).To(HaveLen(elsewhere))
		},
		Entry("for every workspace", 10),
		Entry("for one repository", 0, "--repo"),
	)

	It("leave a file that the command names writable under --write-path", func() {
		data := filepath.Join(w.Home, "db/data.txt")
		w.Write(data, "")
		add("peer", append([]string{"sh", "-c", `echo written > "$0" && exec "$@"`, data}, peer()...), "--write-path", filepath.Dir(data)).Exits(0)
		Expect(w.Read(data)).To(Equal("written\n"))
	})

	It("keep a repository's server to that repository", func() {
		add("peer", peer(), "--repo").Exits(0)
		Expect(w.In(w.NewRepo("other")).OK("mcp", "list", "--json")).To(Equal("[]\n"))
		w.Troupe("mcp", "remove", "peer").Refuses("--repo")
		w.OK("mcp", "remove", "peer", "--repo")
	})

	It("save a server that does not start only when told to, and then fail the check", func() {
		broken := []string{"sh", "-c", "echo changed > README.md"}
		Expect(add("broken", broken).Exits(1).Stderr()).To(And(ContainSubstring("was not saved"), ContainSubstring("sandbox.write_paths")))
		Expect(w.Read(w.ConfigFile())).To(BeEmpty())
		add("broken", broken, "--no-probe").Exits(0)
		add("peer", peer()).Exits(0)
		Expect(w.Troupe("check", "mcp").Exits(1).Stdout()).To(And(ContainSubstring("FAIL broken: it exited"), ContainSubstring("peer answers")))
		Expect(w.Troupe("mcp", "tools").Exits(1).Stdout()).To(ContainSubstring("mcp__peer__echo"))
		w.OK("config", "set", "mcp.servers.broken.enabled", "false")
		Expect(w.OK("check", "mcp")).To(ContainSubstring("broken is disabled"))
		Expect(w.Git("status", "--porcelain")).To(BeEmpty())
	})

	It("reach a remote server with its token, outside any repository", func() {
		inner := official(nil)
		url := listen(func(out http.ResponseWriter, r *http.Request) {
			switch {
			case r.Header.Get("Authorization") != "Bearer sesame":
				out.WriteHeader(http.StatusUnauthorized)
			case r.URL.Path == "/mcp":
				http.Redirect(out, r, "/mcp/", http.StatusTemporaryRedirect)
			default:
				inner.ServeHTTP(out, r)
			}
		}) + "/mcp"
		w = w.In(w.Home)
		Expect(w.Troupe("mcp", "tools", "--mcp", url).Exits(1).Stderr()).To(ContainSubstring("401 Unauthorized; check its token"))
		Expect(w.OK("mcp", "tools", "--mcp", url, "--mcp-token", "sesame", "--mcp", "stdio:'"+peerProgram+"' "+mcppeer.Flag)).To(And(ContainSubstring("__greet"), ContainSubstring("mcp__peer__echo")))
		Expect(add("remote", nil, "--url", url, "--token-env", "REMOTE").Exits(1).Stderr()).To(ContainSubstring("REMOTE, which token_env names, is not set"))
		w = w.With("REMOTE=sesame\r\n")
		add("remote", nil, "--url", url, "--token-env", "REMOTE").Exits(0)
		Expect(w.Read(w.ConfigFile())).NotTo(ContainSubstring("sesame"))
	})

	DescribeTable("refuse, and change nothing",
		func(line, complaint string) {
			w.Troupe(strings.Fields("mcp " + line)...).Refuses(complaint)
			Expect(w.Read(w.ConfigFile())).To(BeEmpty())
		},
		Entry(nil, "add x", "either --url URL or -- COMMAND"),
		Entry(nil, "add x --url http://localhost/mcp -- true", "either --url URL or -- COMMAND"),
		Entry(nil, "add a__b -- true", "cannot name"),
		Entry(nil, "add a].b -- true", "cannot name"),
		Entry(nil, "add x --url localhost:80", "http://"),
		Entry(nil, "add x --pass-env KEY=value -- true", "name alone"),
		Entry(nil, "add x --token-env KEY -- true", "token_env is for a url"),
		Entry(nil, "add x --unconfined --network none -- true", "mean nothing"),
		Entry(nil, "add x --write-path missing -- true", "nothing at missing"),
		Entry(nil, "tools nobody", "no MCP server"),
		Entry(nil, "tools --mcp ftp://localhost", "--mcp takes"),
		Entry(nil, "serve --bind 0.0.0.0:0", "--allow-unauthenticated"),
		Entry(nil, "serve --bind :0", "--allow-unauthenticated"),
		Entry(nil, "serve --bind 127.0.0.1:0 --token=", "empty"),
		Entry(nil, "serve --bind 8760", "HOST:PORT"),
		Entry(nil, "serve --token t", "--bind"),
		Entry(nil, "serve --max-calls-per-sec 0", "above 0"),
		Entry(nil, "serve --workspace missing", "no directory"),
	)
})
