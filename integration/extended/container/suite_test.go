package container_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/engines"
	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

func TestContainer(t *testing.T) { world.RunSuite(t, "container") }

var running = map[string]*engines.Engine{}

var _ = AfterSuite(func() {
	for _, engine := range running {
		Expect(engine.Stop()).To(Succeed())
	}
})

const mountedAt = "/workspaces/the project"

// project is a world whose only engine is one of the suite's own.
type project struct {
	*world.World
	engine *engines.Engine
}

func newProject(kind string) project {
	GinkgoHelper()
	missing := engines.Missing(kind)
	world.Need(missing == "", missing)
	if running[kind] == nil {
		engine, err := engines.Start(kind)
		Expect(err).NotTo(HaveOccurred())
		running[kind] = engine
	}
	DeferCleanup(running[kind].Clear)
	p := project{World: world.New(), engine: running[kind]}
	p.Env = append(p.Env, "DOCKER_HOST="+p.engine.Host)
	return p
}

func (p project) do(args ...string) string {
	GinkgoHelper()
	output, err := p.engine.Do(args...)
	Expect(err).NotTo(HaveOccurred())
	return output
}

// upArgs start a container as dev container tools do.
func (p project) upArgs(name string, flags ...string) []string {
	return p.engine.RunArgs(append([]string{"--name", name, "--label", "devcontainer.local_folder=" + p.Repo, "--volume", p.Repo + ":" + mountedAt}, flags...)...)
}

func (p project) up(name string, flags ...string) { GinkgoHelper(); p.do(p.upArgs(name, flags...)...) }

func (p project) serve(script scripted.Script, settings ...string) {
	GinkgoHelper()
	p.ServeAs(scripted.Chat, script, append(settings, `sandbox.isolation = "container"`, `sandbox.run_commands = "allow"`)...)
}

// command is a setting whose value is the runtime's command with these arguments.
func (p project) command(key string, args ...string) string {
	return list(key, slices.Concat(p.engine.CLI, args)...)
}

func list(key string, words ...string) string {
	encoded, _ := json.Marshal(words)
	return fmt.Sprintf("%s = %s", key, encoded)
}

// results are what the model was told of its calls.
func (p project) results() []string {
	requests := p.Model.Requests()
	return requests[len(requests)-1].Results()
}

func (p project) containers() string { return p.do("ps", "--format", "{{.Names}}") }

// sleepers lists the arguments of the container's sleep processes.
func (p project) sleepers() (seconds []string) {
	for line := range strings.Lines(p.do("exec", "dev", "ps", "-o", "args")) {
		if words := strings.Fields(line); len(words) == 2 && words[0] == "sleep" {
			seconds = append(seconds, words[1])
		}
	}
	return seconds
}

func (p project) notes(id ...string) (texts []string) {
	for _, event := range p.Events(id...) {
		if note, ok := event.Body.(messages.Noted); ok {
			texts = append(texts, note.Text)
		}
	}
	return texts
}

func (p project) branches() (names []string) {
	for _, node := range p.Daemon().Tree.Children {
		names = append(names, node.Name)
	}
	return names
}

// waitFor is a command that lasts until the workspace has a file.
func waitFor(file string) scripted.Reply {
	return scripted.Run("touch waiting; until [ -e " + file + " ]; do usleep 20000; done")
}

func (p project) awaitWaiting() {
	GinkgoHelper()
	Eventually(p.Path).WithArguments("waiting").Should(BeAnExistingFile())
}
