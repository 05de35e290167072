package host

import (
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/troupe-agent/troupe/actors/internal/outbound"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/sandbox"
)

// Level is how strongly the caller's commands are confined. It refuses a setting
// that the level cannot enforce.
func (h *Host) Level() (sandbox.Level, error) {
	settings := h.Config.Sandbox
	switch settings.Isolation {
	case "auto", "full":
		return sandbox.Full, nil
	case "none":
		if settings.Network == "session" || settings.ProtectGit == "on" {
			return "", messages.Refuse(`sandbox.network = "session" and sandbox.protect_git = "on" cannot be enforced with no sandbox; set them to "auto"`)
		}
		return sandbox.None, nil
	}
	return "", messages.Refuse(`sandbox.isolation = %q is not available in this version; use "full", or "none" on a disposable machine`, settings.Isolation)
}

// CommandPolicy confines the model's commands and the gate. env is their environment.
func (h *Host) CommandPolicy(level sandbox.Level, env []string) sandbox.Policy {
	settings := h.Config.Sandbox
	policy := sandbox.Policy{
		Level: level, Dir: h.Location.Checkout, Env: env, Hide: h.Hidden(), Toolchains: true,
		Write:       append([]string{h.Location.Checkout}, settings.ExtraWritePaths...),
		Read:        slices.Clone(settings.ExtraReadPaths),
		HostNetwork: settings.Network == "host", MemoryLimitMiB: settings.MemoryLimitMiB,
	}
	gitDirs := []string{filepath.Join(h.Location.Checkout, ".git"), h.Location.GitDir, h.Location.CommonDir}
	if settings.ProtectGit == "off" {
		policy.Write = append(policy.Write, gitDirs...)
	} else {
		policy.Read = append(policy.Read, gitDirs...)
	}
	switch settings.Home {
	case "cache":
		policy.Home = filepath.Join(h.Dirs.Cache, "homes", h.RepoID())
	case "host":
		policy.Home = h.Dirs.Home
	}
	return policy
}

// SnapshotPolicy confines the git that reads the working tree, which the model's
// commands may be rearranging under it. read and write are what git needs besides the checkout.
func (h *Host) SnapshotPolicy(level sandbox.Level, read, write []string) sandbox.Policy {
	policy := sandbox.Policy{
		Level: level, Dir: h.Location.Checkout, Env: h.environment(),
		Read: append(read, h.Location.Checkout), Write: write,
	}
	for _, dir := range filepath.SplitList(outbound.Getenv(h.Caller.Env, "PATH")) {
		program, err := filepath.EvalSymlinks(filepath.Join(dir, "git"))
		if _, unusable := exec.LookPath(program); err == nil && unusable == nil && filepath.IsAbs(dir) {
			prefix := filepath.Dir(filepath.Dir(program))
			policy.Read = append(policy.Read, filepath.Join(dir, "git"), program, filepath.Join(prefix, "lib"), filepath.Join(prefix, "libexec"))
		}
	}
	return policy
}
