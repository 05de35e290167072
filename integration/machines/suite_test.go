package machines_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

func TestMachines(t *testing.T) { world.RunSuite(t, "state machines") }

type object = map[string]any

const (
	file       = "m.asm.toml"
	toolEdges  = `on = { ok = "done", nonzero = "done", timeout = "done" }` + "\n"
	agentEdges = `on = { ok = "done", failed = "done", timeout = "done", budget_exhausted = "done" }` + "\n"
	// untilPoked is a first state that only a poke leaves.
	untilPoked = "[states.first]\nkind = \"wait\"\non = { signal = \"done\" }\n"
	priced     = "providers.mock.models.m.input_usd = 1\nproviders.mock.models.m.output_usd = 0"
)

// source is a machine m that starts in first, and has the terminal done. Its states follow the header, in [budget].
func source(states string) string {
	return "machine = \"m\"\nversion = 1\ninitial = \"first\"\n[budget]\nmax_transitions = 20\n" + states +
		"\n[states.done]\nkind = \"terminal\"\nstatus = \"ok\"\nreason = \"all done\"\n"
}

func commit(w *world.World, states string) {
	GinkgoHelper()
	w.Write(file, source(states))
	w.Commit()
}

// tool is a first state that runs a line of shell, with more keys.
func tool(line string, keys ...string) string {
	return fmt.Sprintf("[states.first]\nkind = \"tool\"\ncommand = [\"sh\", \"-c\", %q]\ntimeout_secs = 600\n%s%s\n", line, toolEdges, strings.Join(keys, "\n"))
}

// agent is a first state whose result, a mood, goes to out.
func agent(keys ...string) string {
	return `[vars.agent]
out = { type = "reply", default = {} }
[schemas.reply]
mood = { type = "str", enum = ["glad", "sad"] }
[states.first]
kind = "agent"
prompt = "How do you feel?"
output_schema = "reply"
capture = { finish_json = "out" }
timeout_secs = 600
` + agentEdges + strings.Join(keys, "\n") + "\n"
}

func finish(result object) scripted.Reply {
	return scripted.Use("finish_session", object{"summary": "done", "result": result})
}

var glad = finish(object{"mood": "glad"})

func status(w *world.World) messages.MachineView {
	GinkgoHelper()
	return world.JSON[messages.MachineView](w, "machine", "status", "--json")
}

func variable(w *world.World, name string) string {
	GinkgoHelper()
	compact, err := json.Marshal(status(w).Blackboard[name])
	Expect(err).NotTo(HaveOccurred())
	return string(compact)
}

// path is each state that the machine left, with the label that it left by, as a replay finds them.
func path(w *world.World) (moves []string) {
	GinkgoHelper()
	for _, move := range world.JSON[messages.MachineReplay](w, "machine", "replay", "--json").Path {
		moves = append(moves, move.State+" "+move.Label)
	}
	return moves
}

// data reads a file of the machine's data directory.
func data(w *world.World, name string) string {
	found, _ := filepath.Glob(filepath.Join(w.Home, ".local/share/troupe/machines/*/*", name))
	if len(found) == 0 {
		return ""
	}
	return w.Read(found[0])
}

// install copies a directory of this repository into the world's.
func install(w *world.World, from, to string) {
	GinkgoHelper()
	Expect(fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var content []byte
			content, err = os.ReadFile(filepath.Join(from, name))
			w.Write(filepath.Join(to, name), string(content))
		}
		return err
	})).To(Succeed())
}
