package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/integration/internal/mcppeer"
	"github.com/troupe-agent/troupe/integration/internal/procs"
	"github.com/troupe-agent/troupe/integration/internal/scripted"
)

// mcpServers has live sessions each call a shell-wrapped server that ignores the end of its input, and then looks for what they leave.
func mcpServers(l *lab) []figure {
	sessions, peer := l.size(50), must(os.Executable())
	results, finish := make(chan string, sessions), make(chan struct{})
	l.serve(func(ctx context.Context, r scripted.Request) scripted.Reply {
		if r.Turn() == 0 {
			return scripted.Use("mcp__peer__echo", map[string]string{"text": "hello"})
		}
		if r.Turn() == 1 {
			results <- r.LastResult()
		}
		select {
		case <-finish:
		case <-ctx.Done():
		}
		return scripted.Finish("Called it.")
	}, `mcp.servers.peer.approve = "allow"`,
		fmt.Sprintf(`mcp.servers.peer.command = ["sh", "-c", '"$@"; true', "sh", %q, %q, %q, %q]`, peer, mcppeer.Flag, mcppeer.Deaf, l.root))

	for n := range sessions {
		l.in(l.newRepo(fmt.Sprint("repo-", n))).troupe("run", "--detach", "call the server")
		if result := receive(results); result != "echo heard hello" {
			panic("the server did not answer: " + result)
		}
	}
	// A server that outlived its jail would be no descendant of troupe's, so they are found by their arguments.
	servers := func() (n int) {
		for _, p := range procs.Of(peer) {
			if strings.Contains(strings.Join(p.Args, " "), l.root) {
				n++
			}
		}
		return n
	}
	live := servers()
	close(finish)
	if !settle(patience, func() bool { return l.troupe("ps", "--json") == "[]" }) {
		panic("the sessions did not finish")
	}
	left := func() int { return servers() + len(procs.Family(l.binary)) - 1 }
	settle(10*time.Second, func() bool { return left() <= 0 })
	return []figure{
		count(fmt.Sprint("MCP servers running for ", sessions, " live sessions"), live),
		count("processes left once they finish, the daemon aside", max(0, left())).atMost(0),
	}
}
