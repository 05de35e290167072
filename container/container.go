// Package container owns running commands in a dev container: finding it on Docker
// or Podman, mapping the workspace into it, and the sandbox.Box over one exec.
package container

import (
	"crypto/sha256"
	"encoding/hex"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// Container is a running container in which a workspace's commands can run.
type Container struct {
	ID, Name string
	// Workspace is the checkout's path inside it.
	Workspace string
	// User is who commands run as. Empty leaves that to the container.
	User string
	// Setup is nil for a container that is known only by a command prefix.
	Setup *Setup

	engine Engine
	prefix []string
	// env is the dev container's remoteEnv.
	env []string
}

// Setup is how a container was started, as far as that confines its commands.
type Setup struct {
	// Engine names what runs it.
	Engine string
	Mounts []Mount
	// Network is its network mode, such as none, bridge or host.
	Network string
	// MemoryBytes is zero when there is no limit.
	MemoryBytes int64
	Privileged  bool
	StartedAt   time.Time
}

// Mount shows the host's Source at Destination.
type Mount struct {
	Source, Destination string
	RW                  bool
}

// Named is the container that a command prefix, such as docker exec -i NAME, runs programs in.
// Nothing else is known of it until Probe.
func Named(prefix []string) Container {
	sum := sha256.Sum256([]byte(strings.Join(prefix, "\x00")))
	return Container{ID: hex.EncodeToString(sum[:]), Name: "`" + strings.Join(prefix, " ") + "`", prefix: prefix}
}

// Path returns where the container shows a path of the host. Of several
// mounts it takes the closest, and none that another mount covers.
func (s *Setup) Path(host string) (inside string, shown bool) {
	var by Mount
	host = resolved(host)
	for _, mount := range s.Mounts {
		rest, ok := below(mount.Source, host)
		if at := path.Join(mount.Destination, rest); ok && !s.covers(mount, at) && (!shown || len(mount.Source) > len(by.Source)) {
			inside, by, shown = at, mount, true
		}
	}
	return inside, shown
}

// Exposes says whether any mount shows a path of the host or something under it, and whether one lets that be written.
func (s *Setup) Exposes(host string) (shown, writable bool) {
	host = resolved(host)
	for _, mount := range s.Mounts {
		rest, whole := below(mount.Source, host)
		_, part := below(host, mount.Source)
		if part || whole && !s.covers(mount, path.Join(mount.Destination, rest)) {
			shown, writable = true, writable || mount.RW
		}
	}
	return shown, writable
}

// covers says whether a mount inside another hides what that one shows at a path.
func (s *Setup) covers(under Mount, inside string) bool {
	for _, mount := range s.Mounts {
		if _, ok := below(mount.Destination, inside); ok && len(mount.Destination) > len(under.Destination) {
			return true
		}
	}
	return false
}

// below returns a path relative to a directory that is it or holds it.
func below(dir, file string) (rest string, ok bool) {
	rest, err := filepath.Rel(dir, file)
	return rest, err == nil && filepath.IsAbs(dir) && filepath.IsLocal(rest)
}

// resolved follows the symbolic links in a path of the host, if it is there.
func resolved(file string) string {
	if real, err := filepath.EvalSymlinks(file); err == nil {
		return real
	}
	return file
}
