// Package host owns a caller's surroundings as the daemon sees them: its config,
// keys and repository, and the launcher through which its processes start.
package host

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/config"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/persistence/journal"
	"github.com/troupe-agent/troupe/persistence/places"
	"github.com/troupe-agent/troupe/persistence/tree"
	"github.com/troupe-agent/troupe/sandbox"
	"github.com/troupe-agent/troupe/supervisor"
)

// shortestSecret keeps a placeholder key such as "none" from garbling ordinary text.
const shortestSecret = 8

// Host is one caller's surroundings. Only its launcher ever changes.
type Host struct {
	Caller   messages.Caller
	Config   config.Config
	Dirs     config.Dirs
	Location git.Location
	// Profile is that of the caller's session. With none, it is that of a run with no flags.
	Profile Profile

	secrets  []string
	redactor *strings.Replacer
	redacted *atomic.Bool
	launcher *atomic.Pointer[launcher]
	verdicts *verdicts
	surveys  *surveys
	moves    places.Moves
	// origin is set in a worktree.
	origin *Host
	// tree is set when tools and commands work in a tree of the session's own.
	tree *tree.Tree
	// getsTree is set while the level of such a session is being settled.
	getsTree bool
}

// New reads what a caller sent. peer is its connection.
func New(caller messages.Caller, peer *supervisor.Peer) (*Host, error) {
	if peer.Foreign {
		return nil, messages.Refuse("the daemon is busy in other namespaces (another container or network); set XDG_STATE_HOME to get a daemon of your own")
	}
	h := &Host{Caller: caller, Location: git.Location{Checkout: caller.Checkout, GitDir: caller.GitDir, CommonDir: caller.CommonDir}}
	if err := json.Unmarshal(caller.Config, &h.Config); err != nil {
		return nil, fmt.Errorf("the daemon cannot read this troupe's config: %w; run `troupe daemon stop` and try again", err)
	}
	h.Config.NoteGateways(caller.Env)
	var err error
	if h.Dirs, err = config.DirsFrom(caller.Env); err != nil {
		return nil, err
	}
	h.Profile = NewProfile(messages.ModeRun, messages.Options{}, &h.Config, ByOperator)
	h.moves = places.Book(h.Dirs).Moves()
	h.findSecrets()
	h.verdicts, h.surveys = new(verdicts), new(surveys)
	h.launcher = new(atomic.Pointer[launcher])
	h.launcher.Store(&launcher{peer: peer})
	return h, nil
}

func (h *Host) findSecrets() {
	h.secrets = slices.Collect(maps.Values(h.Caller.Keys))
	for _, entry := range h.Caller.Env {
		name, value, _ := strings.Cut(entry, "=")
		for _, server := range h.Config.MCP.Servers {
			if name == server.TokenEnv {
				h.secrets = append(h.secrets, value)
			}
		}
	}
	for _, provider := range h.Config.Providers {
		for header, value := range provider.ExtraHeaders {
			if header = strings.ToLower(header); strings.Contains(header, "auth") || strings.Contains(header, "key") || strings.Contains(header, "token") {
				h.secrets = append(h.secrets, strings.TrimPrefix(value, "Bearer "))
			}
		}
	}
	h.secrets = slices.DeleteFunc(h.secrets, func(secret string) bool { return len(secret) < shortestSecret })
	slices.SortFunc(h.secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range h.secrets {
		if !isPlaceholder(secret) {
			pairs = append(pairs, secret, messages.RedactionMark)
		}
	}
	h.redactor, h.redacted = strings.NewReplacer(pairs...), new(atomic.Bool)
}

// isPlaceholder knows the words that people give as the key of a server that wants none. They are no secret, and occur in source code.
func isPlaceholder(key string) bool {
	word := strings.NewReplacer("-", "", "_", "", " ", "", ".", "").Replace(strings.TrimPrefix(strings.ToLower(key), "sk-"))
	return slices.Contains([]string{
		"lmstudio", "llamacpp", "ollama", "localhost", "notneeded", "notrequired", "notused", "nokey", "nokeyrequired", "nokeyneeded",
		"placeholder", "anything", "dummy", "dummykey", "dummyapikey", "fakekey", "yourapikey", "apikey",
	}, word)
}

// Redact takes the caller's keys out of text that is about to be journaled.
func (h *Host) Redact(text string) string {
	hidden := h.redactor.Replace(text)
	if hidden != text {
		h.redacted.Store(true)
	}
	return hidden
}

// NoteRedacted is for text that the caller is given from another session, in which a mark stands for a key.
func (h *Host) NoteRedacted() { h.redacted.Store(true) }

// HasRedacted says whether Redact has found a key in anything.
func (h *Host) HasRedacted() bool { return h.redacted != nil && h.redacted.Load() }

// Secrets returns the variables that hold keys, and the keys.
func (h *Host) Secrets() (names, values []string) {
	for _, provider := range h.Config.Providers {
		if provider.APIKeyEnv != "" {
			names = append(names, provider.APIKeyEnv)
		}
	}
	return names, h.secrets
}

// Hidden lists what no tool, command or commit may see.
func (h *Host) Hidden() []string {
	return slices.Concat([]string{h.Dirs.State, h.Dirs.Config}, h.HidePaths(), h.Profile.Barred.Paths, h.Profile.Barred.copies)
}

// HiddenIn is Hidden, with the same places in a copy of the user's checkout at root.
func (h *Host) HiddenIn(root string) []string {
	hidden, checkouts := h.Hidden(), []string{h.Origin().Location.Checkout}
	if h.tree != nil && h.tree.Checkout != checkouts[0] {
		checkouts = append(checkouts, h.tree.Checkout)
	}
	for _, checkout := range checkouts {
		if checkout == root {
			continue
		}
		for _, path := range h.Hidden() {
			for _, spelling := range []string{path, realDir(path)} {
				if inside, found := strings.CutPrefix(spelling, realDir(checkout)+"/"); found {
					hidden = append(hidden, filepath.Join(root, inside))
				}
			}
		}
	}
	return hidden
}

// HidePaths are those of sandbox.hide_paths, and where they have moved to with a repository.
func (h *Host) HidePaths() []string { return h.followed(h.Config.Sandbox.HidePaths) }

func (h *Host) followed(paths []string) []string {
	if len(h.moves) == 0 {
		return paths
	}
	all := slices.Clone(paths)
	for _, path := range paths {
		all = append(all, h.moves.Follow(realDir(path))...)
	}
	return all
}

// Repository is the caller's repository, or outside one its directory.
func (h *Host) Repository() string { return places.Repository(h.Origin().Location) }

// RepoID names the caller's Repository.
func (h *Host) RepoID() string {
	if h.Caller.RepoID != "" {
		return h.Caller.RepoID
	}
	return config.RepoKey(h.Repository()) // one of troupe's own, which never moves
}

// CheckoutID names the caller's own checkout.
func (h *Host) CheckoutID() string { return cmp.Or(h.Caller.CheckoutID, h.RepoID()) }

// CheckOwns refuses a session of another repository, such as an earlier one at the caller's path.
func (h *Host) CheckOwns(view *messages.View) error {
	if view.RepoID != h.RepoID() {
		return view.Astray()
	}
	return nil
}

// CheckInPlace fails once the caller's repository has left its path, so that nothing is written to one that takes its place.
func (h *Host) CheckInPlace() error {
	if !places.IsPinned(h.Caller.CommonDir, h.Caller.Pinned) {
		return messages.Refuse("the repository at %s has been moved or replaced; resume the session where it is now", h.Repository())
	}
	return nil
}

// Subdir is the caller's directory, relative to the checkout.
func (h *Host) Subdir() string {
	subdir, err := filepath.Rel(h.Location.Checkout, h.Caller.Dir)
	if err != nil || !filepath.IsLocal(subdir) {
		return "."
	}
	return subdir
}

// Umask is the caller's.
func (h *Host) Umask() os.FileMode { return os.FileMode(h.Caller.Umask) }

// Repo opens the caller's repository, with git started by the launcher.
func (h *Host) Repo(ctx context.Context) (*git.Repo, error) {
	if err := h.CheckInPlace(); err != nil {
		return nil, err
	}
	if h.tree != nil {
		h = h.Origin()
	}
	settings := h.Config.Git
	return git.Open(ctx, GitRunner(h), h.Location, git.Settings{
		Name: settings.Commit.Name, Email: settings.Commit.Email, Trailer: settings.Commit.Trailer,
		RunHooks: settings.RunRepoHooks, RunDrivers: settings.RunRepoDrivers, Hidden: h.Hidden(),
		Shared: h.Config.Sandbox.SharePaths, Umask: h.Umask(),
	})
}

// Chain identifies a session's commit chain.
func (h *Host) Chain(view *messages.View) git.Start {
	start := git.Start{
		Branch: view.Branch, Base: view.BaseSHA, Tip: view.TipSHA,
		PrivateDir: journal.WorkDir(h.Dirs.State, view.Key()), Tree: view.OwnTree, Worktree: view.Worktree != nil,
		Converses: view.Conversation, Discarded: view.Discarded,
	}
	if !h.Profile.ModelCommits {
		start.Read = view.Tree
	}
	return start
}

// GitRunner runs git's commands through a runner.
func GitRunner(runner sandbox.Runner) git.Runner {
	return func(ctx context.Context, c git.Command) (int, error) {
		return sandbox.Run(ctx, runner, sandbox.Command{Argv: c.Argv, Dir: c.Dir, Env: c.Env}, c.Stdin, c.Stdout, c.Stderr)
	}
}
