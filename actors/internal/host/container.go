package host

import (
	"context"
	"errors"
	"os"
	"path"

	"github.com/troupe-agent/troupe/container"
	"github.com/troupe-agent/troupe/sandbox"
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

// LevelBesideContainer is how strongly the host can confine the git that reads a container's working tree.
func (h *Host) LevelBesideContainer(ctx context.Context) sandbox.Level {
	jail, err := sandbox.Open(ctx, h.SnapshotPolicy(sandbox.Full, nil, nil), h.Launch)
	if err == nil {
		_ = jail.Close() // it ran nothing
	}
	if errors.Is(err, sandbox.ErrUnavailable) {
		return sandbox.None
	}
	return sandbox.Full
}
