package container

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/sandbox"
)

// Engine is a way to reach Docker or Podman: its command line, or else its API.
type Engine struct {
	// Command is the runtime's command, such as sudo -n docker.
	Command []string
	// Host is the API's address, as in DOCKER_HOST.
	Host string
	// CertDir, if set, turns TLS on. It holds ca.pem, cert.pem and key.pem.
	CertDir string
}

func (e Engine) String() string { return cmp.Or(strings.Join(e.Command, " "), e.Host) }

// Engines lists where to look for a user's containers. env is that user's environment, never
// this process's, and exists says whether there is a file at a path. An engine that the
// user names, by runtime or in env, is the only one.
func Engines(runtime, env []string, exists func(path string) bool) []Engine {
	get := func(name string) string { value, _ := lookup(env, name); return strings.TrimSpace(value) }
	home, host := get("HOME"), get("DOCKER_HOST")
	switch {
	case len(runtime) > 0:
		return []Engine{{Command: runtime}}
	case strings.HasPrefix(host, "ssh://"), host == "" && get("DOCKER_CONTEXT") != "":
		return []Engine{{Command: []string{"docker"}}}
	case strings.HasPrefix(host, "tcp://") && get("DOCKER_TLS_VERIFY")+get("DOCKER_TLS") != "":
		return []Engine{{Host: host, CertDir: cmp.Or(get("DOCKER_CERT_PATH"), get("DOCKER_CONFIG"), filepath.Join(home, ".docker"))}}
	case host != "":
		return []Engine{{Host: host}}
	case get("CONTAINER_HOST") != "":
		return []Engine{{Command: []string{"podman"}}}
	}
	var engines []Engine
	socket := func(dir, name string) bool {
		path := filepath.Join(dir, name)
		found := filepath.IsAbs(dir) && exists(path)
		if found {
			engines = append(engines, Engine{Host: "unix://" + path})
		}
		return found
	}
	socket("/var/run", "docker.sock")
	socket(get("XDG_RUNTIME_DIR"), "docker.sock")
	socket(home, ".docker/desktop/docker.sock")
	socket(home, ".docker/run/docker.sock") // Docker Desktop on macOS
	// Podman needs no service, and most of its users run none.
	installed := func(dir string) bool { return filepath.IsAbs(dir) && exists(filepath.Join(dir, "podman")) }
	if !socket(get("XDG_RUNTIME_DIR"), "podman/podman.sock") && slices.ContainsFunc(filepath.SplitList(get("PATH")), installed) {
		engines = append(engines, Engine{Command: []string{"podman"}})
	}
	return engines
}

func lookup(env []string, name string) (value string, found bool) {
	for _, entry := range slices.Backward(env) {
		if value, found = strings.CutPrefix(entry, name+"="); found {
			return value, true
		}
	}
	return "", false
}

// inspection is the part of `inspect` on which Docker and Podman agree.
type inspection struct {
	ID, Name string
	State    struct {
		Running, Paused bool
		StartedAt       time.Time
	}
	Config struct {
		User   string
		Env    []string
		Labels map[string]string
	}
	HostConfig struct {
		NetworkMode string
		Memory      int64
		Privileged  bool
	}
	Mounts []Mount
}

// devContainers inspects the engine's running dev containers.
func (e Engine) devContainers(ctx context.Context, runner sandbox.Runner) ([]inspection, error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	if e.Command == nil {
		return e.listByAPI(ctx)
	}
	ids, err := e.output(ctx, runner, "ps", "--quiet", "--no-trunc", "--filter", "label="+folderLabel)
	if err != nil || len(bytes.TrimSpace(ids)) == 0 {
		return nil, err
	}
	// When one has gone since the listing, inspect fails and still describes the rest.
	described, err := e.output(ctx, runner, append([]string{"container", "inspect"}, strings.Fields(string(ids))...)...)
	var found []inspection
	if unread := json.Unmarshal(described, &found); unread != nil {
		return nil, cmp.Or(err, fmt.Errorf("cannot read what inspect printed: %w", unread))
	}
	return found, nil
}

func (e Engine) output(ctx context.Context, runner sandbox.Runner, args ...string) ([]byte, error) {
	var stdout bytes.Buffer
	var stderr tail
	// Outside the checkout, so that a relative name never picks a program that the model wrote.
	code, err := sandbox.Run(ctx, runner, sandbox.Command{Argv: slices.Concat(e.Command, args), Dir: "/"}, nil, &stdout, &stderr)
	if err == nil && code != 0 {
		err = fmt.Errorf("exit code %d: %s", code, lastWords(stderr))
	}
	return stdout.Bytes(), err
}
