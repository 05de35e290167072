package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/host/outbound"
	"github.com/troupe-agent/troupe/persistence/config"
	"github.com/troupe-agent/troupe/sandbox"
)

// baseNames are the variables that any program needs in order to be found and to start.
var baseNames = []string{
	"PATH", "HOME", "LANG", "LC_ALL", "TZ", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS",
	"PYENV_ROOT", "RBENV_ROOT", "NODENV_ROOT", "RUSTUP_HOME", "VOLTA_HOME", "ASDF_DATA_DIR", "MISE_DATA_DIR", "GOROOT", "JAVA_HOME",
}

// OpenJail opens the jail that a local server would have, for a command that is none.
func (s Server) OpenJail(ctx context.Context, h *host.Host) (*sandbox.Jail, error) {
	policy, _, err := s.confine(ctx, h)
	if err != nil {
		return nil, err
	}
	return h.OpenJail(ctx, policy, new(outbound.Refusals))
}

// confine returns a local server's jail: that of a command, with a bare environment and the server's own grants.
// An unconfined server has one too, which confines nothing, so that its processes still end with it.
func (s Server) confine(ctx context.Context, h *host.Host) (policy sandbox.Policy, warnings []string, err error) {
	level, err := s.level(ctx, h)
	if err != nil {
		return policy, nil, err
	}
	if err := h.MakeTree(ctx); err != nil {
		return policy, nil, err
	}
	h = s.hostFor(h)
	policy = h.Editing(s.Edits).CommandPolicy(level)
	policy.Write = slices.Concat(policy.Write, h.MapPaths(s.Sandbox.WritePaths))
	around := surroundings{
		workspace: policy.Dir, home: resolved(h.Dirs.Home), writable: policy.Write,
		exposed: slices.Concat(policy.Write, h.Config.Sandbox.ExtraWritePaths, []string{policy.Dir, h.Origin().Location.Checkout}),
	}
	seen := s.argv(h)
	for _, at := range s.unseen { // nobody agreed to a path that was shown as stars
		seen[at] = ""
	}
	policy.Read = slices.Concat(policy.Read, h.MapPaths(s.Sandbox.ReadPaths), around.named(seen))
	switch network := s.Sandbox.Network; {
	case network == "host" && policy.Proxied:
		policy.HostNetwork, policy.Proxied, policy.Env = true, false, h.Caller.Env
	case network == "host":
		policy.HostNetwork = true
	case (network == "none" || network == "session") && level == sandbox.None:
		return policy, nil, fmt.Errorf("sandbox.network = %q cannot be enforced at isolation %q; unset it, or see `troupe check sandbox`", network, level)
	case network == "none" || network == "session":
		policy.HostNetwork, policy.Proxied = false, policy.Proxied && network == "session"
	}
	if level == sandbox.None {
		policy.Home, policy.Toolchains = h.Dirs.Home, false
	}
	online := policy.HostNetwork || level == sandbox.None
	policy.Env = slices.DeleteFunc(slices.Clone(policy.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(baseNames, name) && (!online || !strings.HasSuffix(strings.ToUpper(name), "_PROXY"))
	})
	if level != sandbox.Full && s.Isolation != level && !s.Sandbox.Unconfined { // a session has said so of its own level
		warnings = append(warnings, fmt.Sprintf("it runs at isolation %q; `troupe check sandbox` says what is weaker", level))
	}
	for _, name := range s.PassEnv {
		if config.Variable(h.Caller.Env, name) == "" {
			warnings = append(warnings, name+", which pass_env names, is not set")
		}
	}
	return policy, warnings, nil
}

func (s Server) hostFor(h *host.Host) *host.Host {
	if s.Sandbox.Unconfined {
		return h.Unjailed()
	}
	return h
}

// argv is the server's command, with the paths in it leading to the session's own files. What is lent
// through an overlay is there only in a jail, so an unconfined server finds that in the checkout.
func (s Server) argv(h *host.Host) []string {
	argv, own := slices.Clone(s.hostFor(h).MapPaths(s.Command)), h.Tree()
	if own == nil || !s.Sandbox.Unconfined {
		return argv
	}
	for _, layer := range own.View().Layers {
		for i, word := range argv {
			if inside := strings.TrimPrefix(filepath.Clean(word), own.Dir()+"/"); strings.HasPrefix(inside, layer.Path+"/") {
				argv[i] = filepath.Join(own.Checkout, inside)
			}
		}
	}
	return argv
}

func (s Server) level(ctx context.Context, h *host.Host) (sandbox.Level, error) {
	switch {
	case s.Sandbox.Unconfined:
		return sandbox.None, nil
	case s.Isolation == host.InContainer || s.Isolation == "" && h.Config.Sandbox.Isolation == host.InContainer:
		if level := h.StrongestLevel(ctx); level != sandbox.None {
			return level, nil
		}
		return "", errors.New("it runs on the host, where it cannot be confined; see `troupe check sandbox`, or set its sandbox.unconfined")
	case s.Isolation != "":
		return s.Isolation, nil
	}
	confinement, err := h.Editing(s.Edits).Confine(ctx, false)
	return confinement.Level, err
}

// passed is what a local server gets beyond its jail's environment.
func (s Server) passed(h *host.Host) (env []string) {
	for _, entry := range h.Caller.Env {
		if name, _, _ := strings.Cut(entry, "="); slices.Contains(s.PassEnv, name) {
			env = append(env, entry)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Variables)) {
		env = append(env, s.hostFor(h).MapPaths([]string{name + "=" + s.Variables[name]})...)
	}
	return append(env, s.Env...)
}

// dir is where a local server starts, given its workspace.
func (s Server) dir(h *host.Host, workspace string) string {
	switch {
	case s.Cwd == "":
		return s.Dir
	case filepath.IsAbs(s.Cwd):
		return s.hostFor(h).MapPaths([]string{s.Cwd})[0]
	}
	return filepath.Join(workspace, s.Cwd)
}
