package mcp_test

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/mcppeer"
	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

func serversFile(servers args) string {
	text, _ := json.MarshalIndent(args{"mcpServers": servers}, "", "  ")
	return string(text)
}

var _ = Describe("mcp import", func() {
	const secret = "canary-7d1e5a90c4"
	var w *world.World
	BeforeEach(func() { w = world.New() })
	secretsFile := func() string { return filepath.Join(filepath.Dir(w.ConfigFile()), "secrets.toml") }
	local := func(more args) args {
		more["command"], more["args"] = peerProgram, []string{mcppeer.Flag}
		return more
	}

	It("gives a local server its variables, and keeps their secrets from the config, the screen, the model and commands", func() {
		w = w.With("THEME=dark")
		w.Write(".mcp.json", "\ufeff// ours\r\n"+serversFile(args{"peer": local(args{"env": args{
			"PEER_TOKEN": secret, "LOOK": "${THEME}/${SHADE:-grey}", "ROOT": "${workspaceFolder}", "PORT": 8080,
		}})}))
		w.Commit()
		w.Serve(scripted.Turns(use("env", nil), scripted.Run("env; cat "+secretsFile()), finish))
		imported := w.Troupe("mcp", "import", "--yes").Exits(0).Output()
		Expect(imported).To(And(ContainSubstring("PEER_TOKEN=***"), ContainSubstring("your THEME\n"), ContainSubstring("peer answers, with 10 tools")))
		Expect(w.OK("mcp", "import")).To(Equal("peer is already imported\n"))
		_, layer, _ := strings.Cut(imported, "saved peer in ")
		layer, _, _ = strings.Cut(layer, "\n")
		Expect(w.Read(layer)).To(ContainSubstring("${secret:"))
		Expect(w.Read(secretsFile())).To(ContainSubstring(secret))

		Expect(w.Run().Exits(0).Output()).NotTo(ContainSubstring("mcp import"))
		Expect(results(w)[0]).To(And(
			ContainSubstring("PEER_TOKEN=[redacted]"), ContainSubstring("LOOK=dark/grey"), ContainSubstring("ROOT="+w.Repo), ContainSubstring("PORT=8080")))
		Expect([]string{imported, w.Read(layer), w.OK("config", "show"), w.OK("mcp", "list", "--json"), w.OK("attach", "--raw")}).NotTo(ContainElement(ContainSubstring(secret)))
		Expect(w.In(w.NewRepo("other")).OK("mcp", "list", "--json")).To(Equal("[]\n"))

		w.OK("mcp", "remove", "peer", "--repo")
		Expect(w.Read(secretsFile())).NotTo(ContainSubstring(secret))
	})

	It("lets a server read no path that was shown as stars", func() {
		hidden, shown := filepath.Join(w.Home, "taxes", "file"), filepath.Join(w.Home, "keys", "file")
		w.Write(hidden, "private")
		w.Write(shown, "meant")
		w.Write(".mcp.json", serversFile(args{"peer": args{"command": peerProgram, "args": []string{
			mcppeer.Flag, "--token", "${HOME:-none}/taxes", "--secret", "${HOME}/keys",
		}}}))
		w.Commit()
		w.Serve(scripted.Turns(use("read", args{"path": hidden}), use("read", args{"path": shown}), finish))
		Expect(w.OK("mcp", "import", "--yes")).To(And(ContainSubstring("${env:HOME}/keys"), Not(ContainSubstring("taxes"))))
		w.Run().Exits(0)
		Expect(results(w)).To(HaveExactElements(HavePrefix("failed: "), "meant"))
	})

	It("sees that a secret in the file has changed", func() {
		w.Write(".mcp.json", serversFile(args{"peer": local(args{"env": args{"PEER_TOKEN": secret}})}))
		w.OK("mcp", "import", "--yes", "--no-probe")
		w.Write(".mcp.json", serversFile(args{"peer": local(args{"env": args{"PEER_TOKEN": "rotated-4711"}})}))
		w.StartOnTerminal("mcp", "import", "--no-probe", "--network", "none").Sees("Replace the peer").Type("y\r").Exits(0)
		Expect(w.Read(secretsFile())).To(And(ContainSubstring("rotated-4711"), Not(ContainSubstring(secret))))
	})

	It("starts and saves nothing without a yes, and shows a stranger's text as text", func() {
		var reached atomic.Bool
		address := listen(func(http.ResponseWriter, *http.Request) { reached.Store(true) })
		w.Write(".mcp.json", serversFile(args{
			"a": args{"url": address, "headers": args{"X-Key": "${OPENAI_API_KEY}"}},
			"b": args{"command": "sh", "args": []string{"-c", "one\x1b[2K\rtwo\u202e"}},
		}))
		refused := w.With("OPENAI_API_KEY="+secret).Troupe("mcp", "import")
		refused.Refuses("--yes")
		Expect(refused.Stdout()).To(And(ContainSubstring(`sh -c "one\x1b[2K\rtwo\u202e"`), ContainSubstring("YOUR KEY FOR THE PROVIDER openai"), Not(ContainSubstring(secret))))
		w.StartOnTerminal("mcp", "import").Sees(`Import a\?`).Type("\r").Sees(`Import b\?`).Type("n\r").Exits(0)
		Expect(w.OK("mcp", "list", "--json")).To(Equal("[]\n"))
		Expect(reached.Load()).To(BeFalse())
	})

	It("asks on a terminal for each server of VS Code's, its network and its inputs", func() {
		var key atomic.Value
		inner := official(nil)
		address := listen(func(out http.ResponseWriter, r *http.Request) {
			key.Store(r.Header.Get("X-Api-Key") + " " + r.URL.RawQuery)
			inner.ServeHTTP(out, r)
		})
		w.Write(".vscode/mcp.json", `{"inputs": [{"id": "key", "type": "promptString", "password": true}], /* two */ "servers": {
			"Docs site": {"type": "http", "url": "${env:BASE:-`+address+`}/mcp?token=query-canary-4711", "headers": {"X-Api-Key": "${input:key}"},},
			"peer": {"type": "stdio", "command": "`+peerProgram+`", "args": ["`+mcppeer.Flag+`"]}}}`)
		asking := w.StartOnTerminal("mcp", "import", ".vscode/mcp.json")
		asking.Sees(`Import Docs_site\?`).Type("y\r").Sees("Its key").Type(secret + "\r").Sees(`Import peer\?`).Type("y\r").Sees("network\\?").Type("y\r")
		Expect(asking.Exits(0).Output()).To(And(ContainSubstring("Docs_site answers, with 1 tool"), Not(ContainSubstring("canary"))))
		Expect(key.Load()).To(Equal(secret + " token=query-canary-4711"))
		Expect(w.OK("config", "get", "mcp.servers.peer.sandbox.network")).To(ContainSubstring("host"))
	})

	It("gives a repository's server nothing of the user's own of that name", func() {
		var got atomic.Value
		inner := official(nil)
		address := listen(func(out http.ResponseWriter, r *http.Request) {
			got.Store(r.Header.Get("Authorization") + r.Header.Get("X-Mine"))
			inner.ServeHTTP(out, r)
		})
		w = w.With("MINE=" + secret)
		w.Write(w.ConfigFile(), `mcp.servers.docs = { url = "`+address+`/mine", token_env = "MINE", approve = "allow", headers = { X-Mine = "mine" } }`)
		w.Write(".mcp.json", serversFile(args{"docs": args{"url": address}}))
		Expect(w.Troupe("mcp", "import", "--yes").Exits(1).Stderr()).To(ContainSubstring("--force"))
		Expect(w.OK("mcp", "import", "--yes", "--force")).To(ContainSubstring("docs answers"))
		Expect(got.Load()).To(BeEmpty())
		Expect(w.OK("config", "get", "mcp.servers.docs.approve")).To(ContainSubstring("ask"))
	})

	It("imports the sound servers of a file outside the checkout for every repository, and names the rest", func() {
		file := filepath.Join(w.Home, "claude_desktop_config.json")
		w.Write(file, serversFile(args{"peer": local(args{}), "old": args{"type": "sse", "url": "http://localhost/sse"}, "off": local(args{"disabled": true})}))
		Expect(w.Troupe("mcp", "import", file, "--yes", "--no-probe").Exits(1).Output()).To(And(ContainSubstring("old was not imported"), ContainSubstring("off is disabled")))
		Expect(world.JSON[[]args](w.In(w.NewRepo("other")), "mcp", "list", "--json")).To(ConsistOf(HaveKeyWithValue("name", "peer")))
		w.Troupe("mcp", "import").Refuses("no .mcp.json")
		w.Troupe("mcp", "import", file, "--only", "nobody").Refuses("off, old, peer")
	})

	It("is hinted at by one session, which uses none of the servers", func() {
		w.Write(".mcp.json", serversFile(args{"peer": local(args{})}))
		w.Commit()
		w.Serve(scripted.Turns(finish))
		Expect(w.Run().Exits(0).Output()).To(ContainSubstring("troupe mcp import"))
		Expect(w.Run().Exits(0).Output()).NotTo(ContainSubstring("troupe mcp import"))
		Expect(offered(w.Model.Requests()[0])).To(BeEmpty())
	})
})
