// Package engines owns real Docker and Podman engines for tests and benchmarks. Each has
// its own socket, data and namespaces, so that it touches no engine of the machine's.
package engines

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Image has busybox and nothing else. Its users are root, and dev with the uid 1000.
const Image = "localhost/busybox:test"

// Engine is a running dockerd, or Podman's service.
type Engine struct {
	// Host is its address, as in DOCKER_HOST.
	Host string
	// CLI is the runtime's command, with that address.
	CLI []string

	dir     string
	service *exec.Cmd
	exited  chan struct{}
	runArgs []string
}

// Missing says what this machine lacks to run an engine, which is docker or podman.
func Missing(kind string) string {
	if os.Geteuid() != 0 {
		return "root, to start " + kind
	}
	programs := map[string][]string{"docker": {"dockerd", "containerd", "docker"}, "podman": {"podman"}}[kind]
	for _, program := range append(programs, "runc", "unshare", "busybox") {
		if _, err := exec.LookPath(program); err != nil {
			return program + " (Debian's docker.io, podman, runc and busybox-static)"
		}
	}
	return ""
}

// Start starts an engine, and gives it Image.
func Start(kind string) (*Engine, error) {
	dir, err := os.MkdirTemp("", "engine-")
	if err != nil {
		return nil, err
	}
	in := func(name string) string { return filepath.Join(dir, name) }
	e := &Engine{Host: "unix://" + in("sock"), dir: dir, exited: make(chan struct{})}
	var service []string
	if kind == "docker" {
		e.CLI = []string{dockerClient(), "-H", e.Host}
		service = []string{
			"dockerd", "--config-file", in("daemon.json"), "--data-root", in("data"), "--exec-root", in("exec"), "--pidfile", in("pid"), "-H", e.Host,
			"--storage-driver=vfs", "--iptables=false", "--ip-forward=false", "--ip-masq=false", "--bridge=none",
		}
	} else {
		e.CLI, e.runArgs = []string{"podman", "--remote", "--url", e.Host}, []string{"--ulimit", "nofile=1024:1024", "--ulimit", "nproc=4096:4096"}
		service = []string{
			"podman", "--root", in("data"), "--runroot", in("run"), "--tmpdir", in("tmp"), "--storage-driver", "vfs",
			"--cgroup-manager", "cgroupfs", "--events-backend", "file", "--runtime", "runc", "system", "service", "--time", "0", e.Host,
		}
	}
	// The key file is the one thing that an older dockerd would still write under /etc.
	settings := "{}"
	if version, _ := exec.Command("dockerd", "--version").Output(); bytes.Contains(version, []byte("version 20.")) {
		settings = fmt.Sprintf(`{"deprecated-key-path": %q}`, in("key.json"))
	}
	log, err := os.Create(in("log"))
	if err = errors.Join(err, os.WriteFile(in("daemon.json"), []byte(settings), 0o600)); err != nil {
		return nil, err
	}
	defer log.Close()
	const private = `for dir in /run /dev/shm /var/lib /opt; do mount -t tmpfs tmpfs $dir || exit; done; exec "$@"`
	e.service = exec.Command("unshare", append([]string{"--net", "--mount", "sh", "-c", private, "sh"}, service...)...)
	e.service.Stdout, e.service.Stderr, e.service.Env = log, log, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}
	if err := e.service.Start(); err != nil {
		return nil, err
	}
	go func() { _ = e.service.Wait(); close(e.exited) }()
	if err := errors.Join(e.awaitSocket(), e.importImage()); err != nil {
		said, _ := os.ReadFile(in("log"))
		return nil, errors.Join(fmt.Errorf("%s did not start: %w\n%s", kind, err, said), e.Stop())
	}
	return e, nil
}

// dockerClient prefers the client that came with dockerd, as a much later one refuses its API.
func dockerClient() string {
	dockerd, _ := exec.LookPath("dockerd") // Missing has looked
	if client, err := exec.LookPath(filepath.Join(filepath.Dir(dockerd), "../bin/docker")); err == nil {
		return client
	}
	return "docker"
}

func (e *Engine) awaitSocket() error {
	for limit := time.After(time.Minute); ; {
		_, err := e.Do("ps")
		if err == nil {
			return nil
		}
		select {
		case <-e.exited:
			return err
		case <-limit:
			return err
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (e *Engine) importImage() error {
	path, _ := exec.LookPath("busybox") // Missing has looked
	program, readErr := os.ReadFile(path)
	applets, listErr := exec.Command(path, "--list").Output()
	var image bytes.Buffer
	archive := tar.NewWriter(&image)
	err := errors.Join(readErr, listErr)
	add := func(header tar.Header, content string) {
		header.Size = int64(len(content))
		err = errors.Join(err, archive.WriteHeader(&header))
		_, _ = archive.Write([]byte(content)) // Close reports it
	}
	for _, dir := range []string{"bin/", "etc/", "root/", "home/", "home/dev/", "tmp/"} {
		add(tar.Header{Name: dir, Typeflag: tar.TypeDir, Mode: 0o777}, "")
	}
	add(tar.Header{Name: "etc/passwd", Mode: 0o644}, "root:x:0:0::/root:/bin/sh\ndev:x:1000:1000::/home/dev:/bin/sh\n")
	add(tar.Header{Name: "etc/group", Mode: 0o644}, "root:x:0:\ndev:x:1000:\n")
	add(tar.Header{Name: "bin/busybox", Mode: 0o755}, string(program))
	for applet := range strings.FieldsSeq(string(applets)) {
		if applet != "busybox" {
			add(tar.Header{Name: "bin/" + applet, Typeflag: tar.TypeSymlink, Linkname: "busybox"}, "")
		}
	}
	file := filepath.Join(e.dir, "image.tar")
	if err = errors.Join(err, archive.Close(), os.WriteFile(file, image.Bytes(), 0o600)); err == nil {
		_, err = e.Do("import", file, Image)
	}
	return err
}

// Do runs the runtime's command, and returns what it prints.
func (e *Engine) Do(args ...string) (string, error) {
	cmd := exec.Command(e.CLI[0], append(e.CLI[1:len(e.CLI):len(e.CLI)], args...)...)
	var stderr bytes.Buffer
	cmd.Stderr, cmd.Env = &stderr, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + e.dir}
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%v: %w: %s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(output)), nil
}

// RunArgs are the arguments that start Image with no network, and with a first process like a dev container's.
func (e *Engine) RunArgs(flags ...string) []string {
	args := append(append([]string{"run", "--detach", "--network", "none", "--env", "PATH=/bin"}, e.runArgs...), flags...)
	return append(args, Image, "sh", "-c", `trap "exit 0" TERM; while :; do tail -f /dev/null & wait $!; done`)
}

// Clear removes every container.
func (e *Engine) Clear() error {
	ids, err := e.Do("ps", "--all", "--quiet")
	if err == nil && ids != "" {
		_, err = e.Do(append([]string{"rm", "--force"}, strings.Fields(ids)...)...)
	}
	return err
}

// Stop ends the engine and its containers, and removes its files.
func (e *Engine) Stop() error {
	err := e.Clear()
	_ = e.service.Process.Signal(syscall.SIGTERM) // it may have exited
	select {
	case <-e.exited:
	case <-time.After(30 * time.Second):
		err = errors.Join(err, e.service.Process.Kill())
	}
	e.endMonitors()
	return errors.Join(err, os.RemoveAll(e.dir))
}

// endMonitors ends the conmon that Podman keeps for minutes after each exec. They are known by this engine's own directory.
func (e *Engine) endMonitors() {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if args, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline"); err == nil && bytes.Contains(args, []byte(e.dir+"/")) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}
