package confinement_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

func TestConfinement(t *testing.T) { world.RunSuite(t, "confinement") }

const canary = "canary-7c41"

var finish = scripted.Finish("done")

// The kernel is asked directly, so that a fault in the jail cannot skip its own specs.
func need(level string) {
	GinkgoHelper()
	switch level {
	case "full":
		world.Need(exec.Command("unshare", "-Urpf", "--mount-proc", "true").Run() == nil, "user namespaces")
	case "partial":
		_, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
		world.Need(errno == 0, "Landlock")
	}
}

func at(level string, options ...world.Option) *world.World {
	GinkgoHelper()
	need(level)
	w := world.New(options...)
	w.Serve(scripted.Turns(finish), fmt.Sprintf("sandbox.isolation = %q", level))
	return w
}

// script gives the world another model, and keeps its sandbox and git settings.
func script(w *world.World, replies ...scripted.Reply) {
	GinkgoHelper()
	var kept []string
	for line := range strings.Lines(w.Read(w.ConfigFile())) {
		if !strings.HasPrefix(line, "models.") && !strings.HasPrefix(line, "providers.") {
			kept = append(kept, line)
		}
	}
	w.Serve(scripted.Turns(replies...), kept...)
}

func results(w *world.World) []string {
	requests := w.Model.Requests()
	return requests[len(requests)-1].Results()
}

// commands has the model run each command in one run, and returns what it was told.
func commands(w *world.World, lines ...string) []string {
	GinkgoHelper()
	var replies []scripted.Reply
	for _, line := range lines {
		replies = append(replies, scripted.Run(line))
	}
	script(w, append(replies, finish)...)
	w.Run().Exits(0)
	return results(w)
}

// waiting starts a run that takes these steps and then waits for an answer.
func waiting(w *world.World, first ...scripted.Reply) string {
	GinkgoHelper()
	ask := scripted.Use("ask_user", map[string]any{"questions": []map[string]string{{"question": "Go on?"}}})
	script(w, append(first, ask, finish)...)
	id := w.Detach("--auto-approve")
	w.Await(id, world.Blocked)
	return id
}

// site is a server on loopback that answers with the canary.
type site struct {
	*httptest.Server
	port string
	hits atomic.Int64
}

func newSite(start func(http.Handler) *httptest.Server) *site {
	s := &site{}
	s.Server = start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.hits.Add(1)
		fmt.Fprintln(w, canary, r.RequestURI)
	}))
	DeferCleanup(s.Close)
	_, s.port, _ = net.SplitHostPort(s.Listener.Addr().String())
	return s
}

func have(program string) {
	GinkgoHelper()
	_, err := os.Stat("/usr/bin/" + program)
	world.Need(err == nil, program)
}

var (
	succeeded = HavePrefix("exit code 0")
	failed    = MatchRegexp(`^exit code ([1-9]|\d\d|12[0-6])(\n|$)`)
)
