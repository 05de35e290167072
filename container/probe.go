package container

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/troupe-agent/troupe/sandbox"
)

// Inside is what a command finds in a container.
type Inside struct {
	// Workspace is where it sees the checkout.
	Workspace string
	UID, Home string
	Writable  bool
	// Boot changes when the container is stopped and started again.
	Boot string
}

// probeScript takes a file, and the directories in which to look for it. An empty one is where the exec began.
const probeScript = `
file=$1; shift
while read -r key value rest; do [ "$key" != Uid: ] || uid=$value; done </proc/self/status
read -r init </proc/1/stat
for dir in "$@"; do
	dir=${dir:-$PWD}
	[ -e "$dir/$file" ] && break
	dir=
done
[ -w "$dir" ] && writable=yes
printf '%s\036' "$dir" "$uid" "$HOME" "$writable" "${init##*) }"`

// Probe runs a first command in the container. It fails with ErrNotRunning if it cannot.
//
// It makes sure that Workspace is the checkout itself, by a file that it puts there for a moment: a
// gate that ran on a copy would prove nothing. With no Workspace it tries the usual places.
func (c Container) Probe(ctx context.Context, runner sandbox.Runner, checkout string) (Inside, error) {
	unplaced := c
	unplaced.Workspace = ""
	box, err := unplaced.Open(ctx, runner, rand.Text(), nil)
	if err != nil {
		return Inside{}, notRunning{err}
	}
	defer box.Close()
	file := ".troupe-probe-" + rand.Text()
	if info, err := os.Lstat(filepath.Join(checkout, ".git")); err == nil && info.IsDir() {
		file = filepath.Join(".git", file)
	}
	if err := os.WriteFile(filepath.Join(checkout, file), nil, 0o644); err != nil {
		return Inside{}, fmt.Errorf("cannot check that the container shares the checkout: %w", err)
	}
	defer os.Remove(filepath.Join(checkout, file))

	places := []string{c.Workspace}
	if c.Workspace == "" {
		places = append(places, checkout, path.Join("/workspaces", filepath.Base(checkout)), "/workspace")
	}
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	var output bytes.Buffer
	argv := append([]string{"sh", "-c", probeScript, "sh", file}, places...)
	if _, err := sandbox.Run(ctx, box, sandbox.Command{Argv: argv}, nil, &output, nil); err != nil {
		return Inside{}, notRunning{fmt.Errorf("cannot run a command in the container %s: %w", c.Name, err)}
	}
	fields := strings.Split(output.String(), markStart)
	if len(fields) < 5 || fields[0] == "" {
		return Inside{}, c.unshared(checkout)
	}
	inside := Inside{Workspace: fields[0], UID: fields[1], Home: fields[2], Writable: fields[3] != ""}
	const startTime = 19 // among the fields of /proc/PID/stat that follow the name
	if stat := strings.Fields(fields[4]); len(stat) > startTime {
		inside.Boot = stat[startTime]
	}
	if c.Setup != nil {
		inside.Boot = c.Setup.StartedAt.UTC().String()
	}
	return inside, nil
}

func (c Container) unshared(checkout string) error {
	if c.Workspace == "" {
		return fmt.Errorf("the container %s does not seem to mount %s; bind-mount it, or set container.workspace to its path there", c.Name, checkout)
	}
	return fmt.Errorf("%s in the container %s is not the checkout %s, or its user cannot read it; bind-mount the checkout, and set container.workspace to its path there",
		c.Workspace, c.Name, checkout)
}

// notRunning is an ErrNotRunning in the words of its cause.
type notRunning struct{ error }

func (n notRunning) Unwrap() []error { return []error{n.error, ErrNotRunning} }
