package host

import (
	"context"
	"os"
	"path"

	"github.com/troupe-agent/troupe/container"
)

// InContainer is the isolation of a session whose commands run in a dev container.
const InContainer = "container"

// FindContainer returns the caller's dev container, through the engines that the caller's own environment names.
func (h *Host) FindContainer(ctx context.Context) (found container.Container, err error) {
	settings := h.Config.Container
	if len(settings.Exec) > 0 {
		found = container.Named(settings.Exec)
	} else {
		exists := func(path string) bool { _, err := os.Stat(path); return err == nil }
		found, err = container.Find(ctx, h, container.Engines(settings.Runtime, h.Caller.Env, exists), h.Location.Checkout, h.Caller.Dir)
	}
	if settings.Workspace != "" {
		found.Workspace = path.Clean(settings.Workspace)
	}
	return found, err
}
