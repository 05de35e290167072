package history_test

import (
	"testing"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

func TestHistory(t *testing.T) { world.RunSuite(t, "what sessions leave, and draw on") }

type args = map[string]any

var finish = scripted.Finish("done")

func lastRequest(w *world.World) scripted.Request {
	requests := w.Model.Requests()
	return requests[len(requests)-1]
}
