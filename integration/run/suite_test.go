package run_test

import (
	"testing"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

func TestRun(t *testing.T) { world.RunSuite(t, "troupe run") }

type args = map[string]any

var (
	finish = scripted.Finish("done")
	verify = scripted.Use("run_verify_command", nil)
	create = scripted.Create("new.txt", "new\n")
)

func lastRequest(w *world.World) scripted.Request {
	requests := w.Model.Requests()
	return requests[len(requests)-1]
}

// results are the tool results that the model has been sent.
func results(w *world.World) []string { return lastRequest(w).Results() }
