package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"

	"github.com/troupe-agent/troupe/integration/internal/mcppeer"
	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

// peerProgram is a copy of this test, where an ordinary user can reach it.
var peerProgram string

func TestMCP(t *testing.T) {
	dir, err := os.MkdirTemp("", "mcp-peer-")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	peerProgram = filepath.Join(dir, "peer")
	if output, err := exec.Command("cp", fmt.Sprintf("/proc/%d/exe", os.Getpid()), peerProgram).CombinedOutput(); err != nil || os.Chmod(dir, 0o755) != nil {
		t.Fatalf("%v: %s", err, output)
	}
	world.RunSuite(t, "troupe mcp")
}

type args = map[string]any

var finish = scripted.Finish("done")

func peer(quirks ...string) []string { return append([]string{peerProgram, mcppeer.Flag}, quirks...) }

// wrapped is a server under a shell. Neither ends with its input, and they leave a process in a session of its own.
func wrapped() []string {
	return append([]string{"sh", "-c", `trap '' TERM HUP; setsid sleep 600 & "$@"; sleep 600`, "sh"}, peer(mcppeer.Deaf)...)
}

// server is the config of a server named peer.
func server(command []string, keys ...string) string {
	list, _ := json.Marshal(command)
	return "mcp.servers.peer." + strings.Join(append(keys, "command = "+string(list)), "\nmcp.servers.peer.")
}

func use(tool string, arguments args) scripted.Reply {
	return scripted.Use("mcp__peer__"+tool, arguments)
}

func results(w *world.World) []string {
	requests := w.Model.Requests()
	return requests[len(requests)-1].Results()
}

// strays lists the programs that run in the world, other than troupe's own.
func strays(w *world.World) (programs []string) {
	for _, pid := range w.Processes() {
		if program, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)); err == nil && !slices.Contains([]string{"troupe", "git"}, filepath.Base(program)) {
			programs = append(programs, filepath.Base(program))
		}
	}
	return programs
}

// official is the SDK's own server, with one tool.
func official(options *sdk.StreamableHTTPOptions, versions ...string) http.Handler {
	s := sdk.NewServer(&sdk.Implementation{Name: "remote", Version: "1"}, &sdk.ServerOptions{SupportedProtocolVersions: versions})
	sdk.AddTool(s, &sdk.Tool{Name: "greet"}, func(_ context.Context, r *sdk.CallToolRequest, in struct {
		Text string `json:"text"`
	}) (*sdk.CallToolResult, any, error) {
		text := fmt.Sprintf("hello %s, with %s at %s", in.Text, r.Extra.Header.Get("Authorization"), r.Extra.Header.Get("Mcp-Protocol-Version"))
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil, nil
	})
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s }, options)
}

func listen(handler http.HandlerFunc) string {
	remote := httptest.NewServer(handler)
	DeferCleanup(remote.Close)
	return remote.URL
}
