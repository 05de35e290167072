package container

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/sandbox"
)

// The labels that dev container tools put on what they start.
const (
	folderLabel   = "devcontainer.local_folder"
	configLabel   = "devcontainer.config_file"
	metadataLabel = "devcontainer.metadata"
)

// ErrNotRunning means that the workspace's container is not running.
var ErrNotRunning = errors.New("no dev container is running")

type candidate struct {
	inspection
	engine Engine
	fit    int
}

// Find returns the running dev container of a checkout, for someone who works in its directory dir.
// Its Workspace is empty if no mount shows the checkout. runner starts the engines' commands.
func Find(ctx context.Context, runner sandbox.Runner, engines []Engine, checkout, dir string) (Container, error) {
	var best []candidate
	var asked []string
	for _, engine := range engines {
		running, err := engine.devContainers(ctx, runner)
		if err != nil {
			asked = append(asked, fmt.Sprintf("%s did not answer: %s", engine, lastWords([]byte(err.Error()))))
			continue
		}
		asked = append(asked, "asked "+engine.String())
		for _, described := range running {
			c := candidate{described, engine, fit(described.folder(), resolved(checkout), resolved(dir))}
			switch {
			case c.fit == 0 || !c.State.Running || c.State.Paused:
			case len(best) == 0 || c.fit > best[0].fit:
				best = []candidate{c}
			case c.fit == best[0].fit && !slices.ContainsFunc(best, func(other candidate) bool { return other.ID == c.ID }):
				best = append(best, c)
			}
		}
	}
	switch {
	case ctx.Err() != nil:
		return Container{}, ctx.Err()
	case len(best) == 0:
		return Container{}, fmt.Errorf("%w for %s (%s)", ErrNotRunning, checkout, cmp.Or(strings.Join(asked, "; "), "found neither Docker nor Podman"))
	case len(best) > 1:
		return Container{}, ambiguous(best, checkout)
	}
	return best[0].container(checkout)
}

// fit ranks the folder that a container was opened on: the closest one around dir is best, then any
// other in the checkout, then the closest around the checkout. Zero is another project's.
func fit(folder, checkout, dir string) int {
	const step = 1 << 16
	_, inCheckout := below(checkout, folder)
	_, aroundDir := below(folder, dir)
	_, aroundCheckout := below(folder, checkout)
	switch {
	case inCheckout && (aroundDir || aroundCheckout):
		return 2*step + len(folder)
	case inCheckout:
		return step
	case aroundCheckout:
		return len(folder)
	}
	return 0
}

// folder is the one that the container was opened on. VS Code on Windows names one in WSL by its network path.
func (i inspection) folder() string {
	folder := i.Config.Labels[folderLabel]
	if parts := strings.SplitN(folder, `\`, 5); len(parts) == 5 && strings.HasPrefix(strings.ToLower(folder), `\\wsl`) {
		folder = "/" + strings.ReplaceAll(parts[4], `\`, "/")
	}
	if !filepath.IsAbs(folder) {
		return ""
	}
	return resolved(filepath.Clean(folder))
}

func ambiguous(candidates []candidate, checkout string) error {
	var names []string
	for _, c := range candidates {
		name := strings.TrimPrefix(c.Name, "/")
		if config := c.Config.Labels[configLabel]; config != "" {
			name += " from " + config
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return fmt.Errorf(`%d dev containers are running for %s (%s); stop all but one, or name one with container.exec = ["docker", "exec", "-i", "NAME"]`,
		len(names), checkout, lastWords([]byte(strings.Join(names, ", "))))
}

func (c candidate) container(checkout string) (Container, error) {
	setup := &Setup{
		Engine: c.engine.String(), StartedAt: c.State.StartedAt,
		Network: c.HostConfig.NetworkMode, MemoryBytes: c.HostConfig.Memory, Privileged: c.HostConfig.Privileged,
	}
	for _, mount := range c.Mounts {
		mount.Source = resolved(mount.Source)
		setup.Mounts = append(setup.Mounts, mount)
	}
	found := Container{ID: c.ID, Name: strings.TrimPrefix(c.Name, "/"), Setup: setup, engine: c.engine}
	found.Workspace, _ = setup.Path(checkout)
	remote, err := readMetadata(c.Config.Labels[metadataLabel])
	if err != nil {
		return found, fmt.Errorf("the label %s of the container %s is not valid (%w); rebuild the container", metadataLabel, found.Name, err)
	}
	folder, _ := setup.Path(c.folder())
	values := variables{containerEnv: c.Config.Env, localFolder: c.folder(), containerFolder: folder}
	found.User, found.env = cmp.Or(values.expand(remote.RemoteUser), values.expand(remote.ContainerUser), c.Config.User), remote.environment(values)
	return found, nil
}
