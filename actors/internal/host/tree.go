package host

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/host/outbound"
	"github.com/troupe-agent/troupe/actors/internal/project"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/config"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/persistence/tree"
	"github.com/troupe-agent/troupe/sandbox"
)

// GetsOwnTree says whether a new execution at a level works in a tree of its own. With a .git
// that the user has made writable there is nothing to keep it from, unless it is in a worktree.
func (h *Host) GetsOwnTree(isolation string, worktree bool) bool {
	return isJail(isolation) && !h.Profile.ModelCommits && (worktree || !h.gitIsWritable())
}

// dataDir has no link in its path, as a jail mounts through none.
func (h *Host) dataDir(names ...string) string {
	return filepath.Join(append([]string{realDir(h.Dirs.Data)}, names...)...)
}

// realDir follows the links in the part of a path that exists.
func realDir(dir string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil || dir == filepath.Dir(dir) {
		return resolved
	}
	return filepath.Join(realDir(filepath.Dir(dir)), filepath.Base(dir))
}

// Pool holds the trees of plain runs.
func (h *Host) Pool() tree.Pool { return tree.Pool(h.dataDir("trees")) }

// CheckoutKey names the caller's checkout in the Pool. A spare tree is of use only to the same checkout at the same path.
func (h *Host) CheckoutKey() string {
	checkout := h.Origin().Location.Checkout
	if key := config.RepoKey(checkout); key == h.CheckoutID() {
		return key
	}
	return config.RepoKey(filepath.Join(checkout, h.CheckoutID()))
}

// ClaimTree returns the directory of a plain run's tree.
func (h *Host) ClaimTree(ctx context.Context, owner string) (string, error) {
	return h.Pool().Claim(ctx, h.CheckoutKey(), filepath.Base(h.Origin().Location.Checkout), owner)
}

// KeptDir holds a run's version of the files that were neither committed nor delivered.
func (h *Host) KeptDir(view *messages.View) string {
	return h.dataDir("kept", view.RepoID, view.SessionID)
}

// OriginalsDir holds what deliveries to dependency and build folders replaced.
func (h *Host) OriginalsDir() string { return h.dataDir("replaced") }

// TreeOf describes the own tree of a session's latest execution.
func (h *Host) TreeOf(view *messages.View) tree.Tree {
	own := h.NewTree(h.Chain(view), view.Isolation)
	own.Checkout, own.Linked = view.Checkout(), view.Worktree != nil && view.Worktree.Kind == "linked"
	return own
}

// NewTree describes a tree that is lent files from the caller's checkout.
func (h *Host) NewTree(start git.Start, isolation string) tree.Tree {
	settings, checkout := h.Config.Git.Worktree, h.Origin().Location.Checkout
	private := append(h.Hidden(), h.dataDir(), realDir(h.Dirs.Cache), filepath.Dir(h.WorktreeDir("any")))
	return tree.Tree{
		Start: start, Checkout: checkout, InPlaceOfCheckout: isolation == string(sandbox.Full),
		Private:    slices.DeleteFunc(private, func(dir string) bool { return holds(dir, checkout) }),
		Neighbours: slices.Concat(h.Config.Sandbox.ExtraReadPaths, h.Config.Sandbox.ExtraWritePaths),
		Borrows: func(dir string) bool {
			return settings.Lend && len(settings.SetupCommand) == 0 && project.SetupCommand(dir, h.Caller.Env) == nil
		},
	}
}

// InTree is the same caller with its tools and commands in a tree. The project's files are then read from a worktree,
// but for a plain run still from the checkout.
func (h *Host) InTree(own tree.Tree) *Host {
	at := h.Origin().Location
	if own.Start.Worktree {
		at.Checkout = own.Dir()
	}
	moved := h.In(at)
	moved.tree = &own
	return moved
}

// Tree is the session's own tree, or nil.
func (h *Host) Tree() *tree.Tree { return h.tree }

// MakeTree makes the session's own tree, if it has one and that is not done.
func (h *Host) MakeTree(ctx context.Context) error {
	if h.tree == nil {
		return nil
	}
	return h.tree.Make(ctx, h.Repo, false)
}

// SettleTree makes the tree, for more to be written there. A jail is opened on it first, as a kernel that refuses its overlays has it made again.
func (h *Host) SettleTree(ctx context.Context) error {
	if err := h.MakeTree(ctx); err != nil || len(h.tree.View().Layers) == 0 {
		return err
	}
	jail, _, err := h.OpenWorkspace(ctx, sandbox.Policy{Level: sandbox.Full}, new(outbound.Refusals))
	if err != nil {
		return err
	}
	return jail.Close()
}

// InstalledBy is what the landed tasks of a list have installed. It is empty for another session, and where a setup command sees to that.
func (h *Host) InstalledBy(list *messages.View) tree.Installed {
	if list.List == nil || len(list.Worktree.Setup) > 0 {
		return tree.Installed{}
	}
	return tree.Installed{Dir: filepath.Join(realDir(h.Chain(list).PrivateDir), "installed"), InPlaceOfCheckout: list.Isolation == string(sandbox.Full)}
}

// Workspace is the path by which tools and commands know the session's files.
func (h *Host) Workspace() string {
	switch {
	case h.tree == nil:
		return h.Location.Checkout
	case h.tree.InPlaceOfCheckout:
		return h.tree.Checkout
	}
	return h.tree.Dir()
}

// MapPaths turns the paths in texts that lead into the checkout to the session's own files.
func (h *Host) MapPaths(texts []string) []string {
	if h.tree == nil || h.tree.InPlaceOfCheckout {
		return texts
	}
	mapped := make([]string, len(texts))
	for i, text := range texts {
		mapped[i] = tree.MapPaths(text, h.tree.Checkout, h.tree.Dir())
	}
	return mapped
}

// Unjailed is the caller for a program that no jail shows the session's own tree to, such as an unconfined MCP server.
func (h *Host) Unjailed() *Host {
	if h.tree == nil {
		return h
	}
	own := *h.tree
	own.InPlaceOfCheckout = false
	return h.InTree(own)
}

// OpenWorkspace opens the jail for a session's commands, and returns it with its policy. more has its level, further paths to grant and to hide,
// and the fields for a proxy on request.
func (h *Host) OpenWorkspace(ctx context.Context, more sandbox.Policy, refusals *outbound.Refusals) (*sandbox.Jail, sandbox.Policy, error) {
	open := func(policy sandbox.Policy) (*sandbox.Jail, sandbox.Policy, error) {
		policy.Read, policy.Write = append(policy.Read, more.Read...), append(policy.Write, more.Write...)
		policy.Hide = append(policy.Hide, more.Hide...)
		policy.OnRequest, policy.MayDownload = more.OnRequest, more.MayDownload
		jail, err := h.OpenJail(ctx, policy, refusals)
		return jail, policy, err
	}
	if h.tree == nil {
		return open(h.CommandPolicy(more.Level))
	}
	if err := h.MakeTree(ctx); err != nil {
		return nil, sandbox.Policy{}, err
	}
	jail, policy, err := open(h.treePolicy(more.Level, true))
	if errors.Is(err, sandbox.ErrCannotLayer) {
		if err = h.tree.Make(ctx, h.Repo, true); err == nil {
			jail, policy, err = open(h.treePolicy(more.Level, true))
		}
	}
	if err != nil {
		return nil, policy, err
	}
	if err := h.tree.MarkUsed(); err != nil {
		return nil, policy, errors.Join(err, jail.Close())
	}
	return jail, policy, nil
}

// treePolicy shows commands the session's own tree, and nothing of the checkout. An overlay has one
// writer, so any jail but the one that has writesLent can only read what is lent through one.
func (h *Host) treePolicy(level sandbox.Level, writesLent bool) sandbox.Policy {
	own, view := h.tree, h.tree.View()
	policy := h.Origin().withConfigOf(h).basePolicy(level)
	inCheckout := func(path string) bool { return holds(own.Checkout, path) || strings.HasPrefix(path, own.Checkout+"/") }
	policy.Read, policy.Write = slices.DeleteFunc(policy.Read, inCheckout), slices.DeleteFunc(policy.Write, inCheckout)
	policy.Dir, policy.Files, policy.Env = h.Workspace(), own.Dir(), h.MapPaths(policy.Env)
	policy.Hide = append(policy.Hide, git.TreeHome(own.Dir()), h.dataDir("kept"), h.OriginalsDir())
	workspace := []string{policy.Dir}
	if view.Scratch != "" && level != sandbox.Full {
		workspace = append(workspace, view.Scratch)
	}
	if h.Profile.Edits {
		policy.Write = append(policy.Write, workspace...)
	} else {
		policy.Read = append(policy.Read, workspace...)
	}
	if level == sandbox.Full {
		policy.Grafts = grafts(own, view, h.Profile.Edits, writesLent)
		return policy
	}
	policy.Read = slices.Concat(policy.Read, view.ReadOnly, slices.Sorted(maps.Values(view.Stores)))
	policy.Hide = slices.Concat(policy.Hide, view.Withheld, []string{own.Checkout})
	return policy
}

func (h *Host) withConfigOf(other *Host) *Host {
	same := *h
	same.Config, same.Profile = other.Config, other.Profile
	return &same
}

func grafts(own *tree.Tree, view tree.View, edits, writesLent bool) []sandbox.Graft {
	all := []sandbox.Graft{{At: own.Checkout, From: own.Dir(), Writable: edits}}
	if own.Start.Worktree && !holds(own.Checkout, own.Dir()) {
		all = append(all, sandbox.Graft{At: own.Dir(), Link: own.Checkout})
	}
	for _, at := range slices.Sorted(maps.Keys(view.Stores)) {
		all = append(all, sandbox.Graft{At: at, From: view.Stores[at]})
	}
	if view.Scratch != "" {
		all = append(all, sandbox.Graft{At: view.Scratch, From: view.Scratch, Writable: edits})
	}
	for _, layer := range view.Layers {
		graft := sandbox.Graft{At: filepath.Join(own.Checkout, layer.Path), Name: layer.Name, Lower: []string{layer.Masks, layer.Source}}
		if edits && writesLent {
			graft.Upper, graft.Work = layer.Upper, layer.Work
		} else {
			graft.Lower = append([]string{layer.Upper}, graft.Lower...)
		}
		all = append(all, graft)
	}
	return all
}

// enforceable refuses settings that partial cannot honour. A session with a tree of its own is shown nothing of the checkout.
func (h *Host) enforceable(level sandbox.Level) error {
	if !h.getsTree {
		return h.CommandPolicy(level).Enforceable()
	}
	return h.InTree(h.NewTree(git.Start{Tree: h.dataDir("trees", "any")}, string(level))).treePolicy(level, false).Enforceable()
}

// ForTree is the caller for settling the level of a session that, if that is full or partial, gets a tree of its own.
func (h *Host) ForTree(gets bool) *Host {
	asking := *h
	asking.getsTree = gets && !h.gitIsWritable()
	return &asking
}
