package host

import (
	"context"
	"path/filepath"

	"github.com/troupe-agent/troupe/actors/internal/project"
	"github.com/troupe-agent/troupe/sandbox"
)

// Project is where the session's instructions, skills and @paths are read from.
func (h *Host) Project(ctx context.Context) project.Source {
	source := project.Source{Root: h.Location.Checkout, Subdir: h.Subdir(), Home: h.Dirs.Home, Hidden: h.HiddenIn(h.Location.Checkout)}
	if h.tree == nil || !h.tree.Start.Worktree { // a worktree has no secret, and a .git that nothing may trust
		source.KindOf = h.Withheld(ctx).Kind
	}
	return source
}

// OwnInstructions reads the user's AGENTS.md. It names a project's files by their paths in the user's own checkout, wherever the session works.
func (h *Host) OwnInstructions(ctx context.Context) (text string, warnings []string) {
	return h.Origin().withConfigOf(h).Project(ctx).OwnInstructions(h.Dirs.Config)
}

// InIgnoredFolder says whether git ignores a file's folder, and does not track the file. It asks in the user's own checkout.
func (h *Host) InIgnoredFolder(ctx context.Context, path string) bool {
	origin := h.Origin()
	if origin.Location.GitDir == "" {
		return false
	}
	const notIgnored = 1
	check := func(args ...string) int {
		command := sandbox.Command{Argv: append([]string{"git", "-c", "core.fsmonitor=false", "check-ignore", "--quiet"}, args...), Dir: origin.Location.Checkout}
		exit, err := sandbox.Run(ctx, origin, command, nil, nil, nil)
		if err != nil {
			return -1
		}
		return exit
	}
	return check("--no-index", "./"+filepath.Dir(path)+"/") == 0 && check("./"+path) != notIgnored
}
