package hub

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/config"
)

// AdHocServers reads the values of --mcp. Each server is named after its host or its program.
func AdHocServers(specs []string) (map[string]config.MCPServer, error) {
	servers := map[string]config.MCPServer{}
	for _, spec := range specs {
		spec = strings.TrimSpace(spec)
		server, base := config.MCPServer{Enabled: true, Approve: "ask"}, ""
		if line, local := strings.CutPrefix(spec, "stdio:"); local {
			words, err := shellquote.Split(line)
			if err != nil || len(words) == 0 {
				return nil, messages.Refuse("--mcp stdio: needs a command whose quotes are closed, such as --mcp 'stdio:node server.js'")
			}
			server.Command, base = words, filepath.Base(words[0])
		} else {
			address, err := url.Parse(spec)
			if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
				return nil, messages.Refuse("--mcp takes a URL that starts with http:// or https://, or stdio:COMMAND, not %q", messages.Headline(spec, 80))
			}
			server.URL, base = spec, address.Hostname()
		}
		base = strings.Join(strings.FieldsFunc(strings.ToLower(base), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }), "-")
		base = cmp.Or(base[:min(len(base), 24)], "server")
		name := base
		for n := 2; servers[name].Enabled; n++ {
			name = fmt.Sprintf("%s-%d", base, n)
		}
		servers[name] = server
	}
	return servers, nil
}
