// Package scratch gives a program a user of its own, in a temporary directory: a HOME,
// repositories, and a copy of troupe, so that its daemon is nobody else's.
package scratch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/troupe-agent/troupe/integration/internal/procs"
)

// User is where, and with what environment, commands run.
type User struct {
	Root, Binary string
	// Dir is where commands start: at first, Root.
	Dir string
	Env []string
}

// New makes a user with a copy of the binary. Close takes it down.
func New(binary string) (*User, error) {
	root, err := os.MkdirTemp("", "troupe-")
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return nil, err
	}
	return At(root, binary)
}

// At is New in an empty directory that the caller has made.
func At(root, binary string) (*User, error) {
	image, err := os.ReadFile(binary)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w; run make build first", err), os.Remove(root))
	}
	u := &User{Root: root, Dir: root, Binary: filepath.Join(root, "troupe")}
	u.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Join(root, "home"), "LANG=C.UTF-8", "GIT_CONFIG_NOSYSTEM=1"}
	return u, errors.Join(os.WriteFile(u.Binary, image, 0o755), u.Write("home/.gitconfig", "[user]\nname = Tester\nemail = tester@example.invalid\n"))
}

// In is the same user in a directory under Root.
func (u User) In(dir string) *User {
	u.Dir = filepath.Join(u.Root, dir)
	return &u
}

// StateDir is troupe's state directory.
func (u *User) StateDir() string { return filepath.Join(u.Root, "home/.local/state/troupe") }

// Write makes a file under Dir, and the directories above it.
func (u *User) Write(path, content string) error {
	path = filepath.Join(u.Dir, path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}

// Configure writes the global config, with the scripted model at url as mock/m. Each setting is a line of TOML.
func (u *User) Configure(url string, settings ...string) error {
	model := []string{`models.default.model = "mock/m"`, `providers.mock.backend = "openai"`, fmt.Sprintf("providers.mock.base_url = %q", url)}
	return u.In("home").Write(".config/troupe/config.toml", strings.Join(append(model, settings...), "\n")+"\n")
}

// Commit commits all of Dir, which it first makes a repository.
func (u *User) Commit(ctx context.Context) error {
	return u.Run(ctx, "sh", "-c", "git init -q -b main && git add -A && git commit -qm start").Exited(0)
}

// Result is how a command ended. Its Code is -1 if it did not exit by itself.
type Result struct {
	Command, Stdout, Stderr string
	Code                    int
}

// Run runs a program to its end, or to that of ctx.
func (u *User) Run(ctx context.Context, program string, args ...string) Result {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = u.Dir, u.Env, &stdout, &stderr, 30*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	err := cmd.Run()
	result := Result{Command: filepath.Base(program) + " " + strings.Join(args, " "), Code: cmd.ProcessState.ExitCode()}
	if err != nil && (result.Code == -1 || ctx.Err() != nil) {
		result.Code = -1
		fmt.Fprintln(&stderr, errors.Join(err, ctx.Err()))
	}
	result.Stdout, result.Stderr = stdout.String(), stderr.String()
	return result
}

// Troupe runs the user's troupe.
func (u *User) Troupe(ctx context.Context, args ...string) Result {
	return u.Run(ctx, u.Binary, args...)
}

// Exited is an error, with the end of the output, unless the command exited with code.
func (r Result) Exited(code int) error {
	if r.Code == code {
		return nil
	}
	output := strings.TrimSpace(r.Stdout + r.Stderr)
	return fmt.Errorf("%s exited with %d, not %d: %s", r.Command, r.Code, code, output[max(0, len(output)-2000):])
}

// Decode reads the JSON of a command that succeeded.
func (r Result) Decode(into any) error {
	if err := r.Exited(0); err != nil {
		return err
	}
	return json.Unmarshal([]byte(r.Stdout), into)
}

// Processes lists the user's troupes, their descendants, and any orphan that works under Root.
func (u *User) Processes() []procs.Process {
	found := procs.Family(u.Binary)
	for _, p := range procs.WorkingIn(u.Root) {
		if !slices.ContainsFunc(found, func(known procs.Process) bool { return known.PID == p.PID }) {
			found = append(found, p)
		}
	}
	return found
}

// Stop ends the daemon, and kills whatever is left.
func (u *User) Stop() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	u.In("").Troupe(ctx, "daemon", "stop")
	for _, p := range procs.Family(u.Binary) {
		_ = syscall.Kill(p.PID, syscall.SIGKILL) // it may have gone by now
	}
}

// Close stops the user's processes and removes its files.
func (u *User) Close() error {
	u.Stop()
	u.In("").Run(context.Background(), "chmod", "-R", "u+w", u.Root) // module caches are read-only
	return os.RemoveAll(u.Root)
}
