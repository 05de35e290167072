package device_test

import (
	"testing"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

func TestDevice(t *testing.T) { world.RunSuite(t, "the device agent") }

// device is a world whose commands start in a directory that is no repository.
func device(replies ...scripted.Reply) *world.World {
	w := world.New()
	w.Dir = w.Root + "/device"
	w.Write("notes.txt", "old\n")
	w.Script(replies...)
	return w
}

func lastRequest(w *world.World) scripted.Request {
	requests := w.Model.Requests()
	return requests[len(requests)-1]
}
