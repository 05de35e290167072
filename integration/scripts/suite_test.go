package scripts_test

import (
	"encoding/json"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

func TestScripts(t *testing.T) { world.RunSuite(t, "Scripts and CI") }

type object = map[string]any

const moods = `{"type": "object", "properties": {"mood": {"$ref": "#/$defs/mood"}}, "required": ["mood"], "$defs": {"mood": {"enum": ["glad", "sad"]}}}`

var (
	glad = object{"mood": "glad"}
	odd  = object{"mood": "odd"}
	look = scripted.Use("list_dir", nil)
	hang = scripted.Reply{Text: "pondering\n", Hang: true}
)

func finish(result any) scripted.Reply {
	return scripted.Use("finish_session", object{"summary": "done", "result": result})
}

// outside makes a file beside the repository, and returns its path.
func outside(w *world.World, name, content string) string {
	GinkgoHelper()
	path := filepath.Join(w.Root, name)
	w.Write(path, content)
	return path
}

// printed is all of stdout, which must be one object.
func printed(p *world.Process) (one object) {
	GinkgoHelper()
	Expect(json.Unmarshal([]byte(p.Stdout()), &one)).To(Succeed(), p.Output)
	return one
}

func has(key string, value any) OmegaMatcher {
	if value == nil {
		value = BeNil()
	}
	return HaveKeyWithValue(key, value)
}

// shell runs a command line in which troupe is the binary.
func shell(w *world.World, line string) *world.Process {
	GinkgoHelper()
	return world.Launch(w.Command("sh", "-c", "PATH="+filepath.Dir(w.Binary)+":$PATH\n"+line))
}

func lastRequest(w *world.World) scripted.Request {
	GinkgoHelper()
	requests := w.Model.Requests()
	Expect(requests).NotTo(BeEmpty())
	return requests[len(requests)-1]
}
