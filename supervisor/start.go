package supervisor

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/troupe-agent/troupe/messages"
)

const readyWord = "ready"

// executable is the path of the installed binary, which after an upgrade is newer
// than this process, or this process's own image when that path is gone.
func executable() string {
	if path, err := os.Executable(); err == nil {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return image()
}

// ThisBuild identifies the running binary.
func ThisBuild(version string) messages.Build {
	build := messages.Build{Version: version}
	if info, err := os.Stat(self()); err == nil {
		build.Time = info.ModTime().UTC()
	}
	return build
}

// KeepDescriptors stops what this process inherited from reaching those it starts.
// Otherwise a daemon would hold its first caller's pipes open.
func KeepDescriptors() { keepDescriptors() }

// StartDaemon starts binary, or this one when it is empty, as the daemon of a state
// directory: in its own session, in /, with none of the caller's environment or
// descriptors. It closes lock. ErrDisconnected means that the daemon was killed meanwhile.
func StartDaemon(ctx context.Context, binary, stateDir string, lock *os.File) error {
	defer lock.Close()
	ready, report, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ready.Close()
	if binary == "" {
		binary = executable()
	}
	cmd := &exec.Cmd{
		Path: binary, Args: []string{"troupe", "daemon", "run", "--inherit"}, Dir: "/",
		Env:         []string{"HOME=/", "XDG_STATE_HOME=" + filepath.Dir(stateDir)},
		ExtraFiles:  []*os.File{lock, report},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	err = cmd.Start()
	_ = report.Close()
	if err != nil {
		return fmt.Errorf("cannot start the daemon: %w; try --no-daemon", err)
	}
	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }()
	defer context.AfterFunc(ctx, func() { _ = ready.Close() })()
	said, _ := io.ReadAll(ready) // what was read decides
	switch text := strings.TrimSpace(string(said)); text {
	case readyWord:
		return nil
	case "":
		select {
		case <-ctx.Done():
			return ErrDisconnected
		case <-exited:
		}
		if !cmd.ProcessState.Exited() {
			return ErrDisconnected
		}
		// The store panics, on a goroutine of its own, over some kinds of damage.
		return messages.Refuse("the daemon crashed as it started; see daemon.log in %s, and if its journal is damaged, run `troupe daemon rebuild`", stateDir)
	default:
		return messages.Refuse("%s", text)
	}
}

// Inherited returns, in a daemon that StartDaemon started, its lock and the
// function that tells the starter whether it came up.
func Inherited(stateDir string) (lock *os.File, ready func(error)) {
	report := os.NewFile(4, "ready")
	return os.NewFile(3, filepath.Join(stateDir, "daemon")), func(err error) {
		text := readyWord
		if err != nil {
			text = err.Error()
		}
		_, _ = report.WriteString(text) // the starter may be gone
		_ = report.Close()
	}
}
