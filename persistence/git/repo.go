package git

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Settings are troupe's own choices about a repository.
type Settings struct {
	// Name and Email go over the user's identity. Trailer ends each commit message.
	Name, Email, Trailer string
	// RunHooks runs pre-commit and commit-msg for the commit that Merge makes.
	RunHooks bool
	// RunDrivers lets filter and merge drivers run.
	RunDrivers bool
	// Hidden holds absolute paths that are never committed.
	Hidden []string
}

// Repo is one checkout of a repository. It is safe for concurrent use.
type Repo struct {
	at          Location
	settings    Settings
	config      config
	git         program
	name, email string
	hidden      pathSet
	disabled    map[string]bool // by filter name
}

// Open reads the configuration of the repository at a Location.
func Open(ctx context.Context, host Runner, at Location, settings Settings) (*Repo, error) {
	cfg, err := readConfig(ctx, host, at.Checkout)
	if err != nil {
		return nil, err
	}
	r := &Repo{
		at: at, settings: settings, config: cfg, hidden: pathSet{},
		name:  cmp.Or(identityPart(settings.Name), cfg.name, "troupe"),
		email: cmp.Or(identityPart(settings.Email), cfg.email, "troupe@localhost"),
	}
	for _, hidden := range settings.Hidden {
		r.hidden.addInside(at.Checkout, hidden)
	}
	r.git = program{runner: host, dir: at.Checkout, config: fixed, env: []string{
		"GIT_DIR=" + at.GitDir, "GIT_COMMON_DIR=" + at.CommonDir, "GIT_WORK_TREE=" + at.Checkout,
		"GIT_INDEX_FILE=" + r.indexFile(), "GIT_OBJECT_DIRECTORY=" + filepath.Join(at.CommonDir, "objects"),
		"GIT_LITERAL_PATHSPECS=1", "GIT_GLOB_PATHSPECS=0", "GIT_NOGLOB_PATHSPECS=0", "GIT_ICASE_PATHSPECS=0",
		"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_FLUSH=1", "GIT_ATTR_NOSYSTEM=1",
		"GIT_CONFIG_PARAMETERS=", "GIT_DIFF_OPTS=", "LC_ALL=C",
		"GIT_COMMITTER_NAME=" + r.name, "GIT_COMMITTER_EMAIL=" + r.email, "GIT_COMMITTER_DATE=",
	}}
	for _, key := range carried {
		if value, set := cfg.values[key]; set {
			r.git = r.git.withConfig(key, value)
		}
	}
	r.disableDrivers(ctx)
	return r, nil
}

// reopen also disables the drivers that a run has configured since Open.
func (r *Repo) reopen(ctx context.Context) (*Repo, error) {
	return Open(ctx, r.git.runner, r.at, r.settings)
}

func (r *Repo) indexFile() string { return filepath.Join(r.at.GitDir, "index") }

func (r *Repo) excludesFile() string {
	return r.config.path(r.at.Checkout, "core.excludesfile", filepath.Join(r.config.xdg, "git", "ignore"))
}

func (r *Repo) attributesFile() string {
	return r.config.path(r.at.Checkout, "core.attributesfile", filepath.Join(r.config.xdg, "git", "attributes"))
}

// Needs lists what a Chain's runner must see besides the checkout and PrivateDir.
func (r *Repo) Needs() (read, write []string) {
	write = slices.Compact([]string{r.at.CommonDir, r.at.GitDir})
	stores := []string{filepath.Join(r.at.CommonDir, "objects")}
	for i := 0; i < len(stores); i++ {
		alternates, _ := os.ReadFile(filepath.Join(stores[i], "info", "alternates"))
		for line := range strings.SplitSeq(string(alternates), "\n") {
			store, err := filepath.EvalSymlinks(absolute(stores[i], line))
			if line != "" && err == nil && !slices.Contains(stores, store) {
				stores = append(stores, store)
			}
		}
	}
	read = slices.DeleteFunc(slices.Concat(stores, r.config.localFiles), func(p string) bool {
		return strings.HasPrefix(p, r.at.CommonDir+"/")
	})
	slices.Sort(read)
	return slices.Compact(read), write
}

// Head is what a checkout has checked out.
type Head struct {
	// Commit is empty on a branch with no commits.
	Commit string
	// Branch is empty when HEAD is detached.
	Branch string
}

// Head reads the checkout's HEAD.
func (r *Repo) Head(ctx context.Context) (Head, error) {
	var head Head
	var group errgroup.Group
	group.Go(func() (err error) {
		head.Branch, err = r.branchOf(ctx, r.at.GitDir)
		return err
	})
	group.Go(func() error {
		found, err := resolve(ctx, r.git, "HEAD")
		head.Commit = found[0].sha
		return err
	})
	err := group.Wait()
	return head, err
}

// BranchExists reports whether the repository has a local branch of that name.
func (r *Repo) BranchExists(ctx context.Context, name string) (bool, error) {
	_, err := r.git.output(ctx, "show-ref", "--verify", "--quiet", heads+name)
	if exitedWith(err, 1) {
		return false, nil
	}
	return err == nil, err
}

// Dirty lists the tracked paths that have staged or unstaged changes. It passes
// over what a run cannot commit: submodules, hidden paths and filtered files.
func (r *Repo) Dirty(ctx context.Context) ([]string, error) {
	if err := r.refuseUnfinished(); err != nil {
		return nil, err
	}
	out, err := r.git.output(ctx, "status", "--porcelain", "-z", "--untracked-files=no", "--ignore-submodules=all", "--no-renames")
	if err != nil {
		return nil, err
	}
	var dirty, unmerged []string
	for _, record := range records(out) {
		switch status, path := record[:2], record[3:]; {
		case strings.Contains(status, "U") || status == "AA" || status == "DD":
			unmerged = append(unmerged, path)
		case !r.hidden.covers(path):
			dirty = append(dirty, path)
		}
	}
	if len(unmerged) > 0 {
		return nil, unmergedError(unmerged)
	}
	filters, err := r.filtered(ctx, r.git, dirty)
	return slices.DeleteFunc(dirty, func(path string) bool { return filters[path] != "" }), err
}

func unmergedError(paths []string) error {
	return fmt.Errorf("the checkout has unresolved conflicts in %s: resolve them and `git add` the files first", named(paths))
}

// refuseUnfinished fails while the user is in the middle of a git operation.
func (r *Repo) refuseUnfinished() error {
	for _, sign := range [][2]string{
		{"rebase-merge", "rebase"}, {"rebase-apply/applying", "am"}, {"rebase-apply", "rebase"},
		{"MERGE_HEAD", "merge"}, {"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"},
	} {
		if _, err := os.Lstat(filepath.Join(r.at.GitDir, sign[0])); err == nil {
			return fmt.Errorf("a git %s is in progress in %q: finish it, or run `git %[1]s --abort`", sign[1], r.at.Checkout)
		}
	}
	return nil
}

// pathSet holds paths relative to the checkout.
type pathSet map[string]bool

// covers reports whether the set holds p or a directory above it.
func (s pathSet) covers(p string) bool { return s.cover(p) != "" }

// cover is the member that is p or a directory above it, if any.
func (s pathSet) cover(p string) string {
	for p = strings.TrimSuffix(p, "/"); len(s) > 0 && p != "." && p != "/"; p = path.Dir(p) {
		if s[p] {
			return p
		}
	}
	return ""
}

// addInside adds an absolute path, as written and as resolved, where it lies in the checkout.
func (s pathSet) addInside(checkout, abs string) {
	resolved, _ := filepath.EvalSymlinks(abs)
	parent, _ := filepath.EvalSymlinks(filepath.Dir(abs))
	for _, p := range []string{abs, resolved, filepath.Join(parent, filepath.Base(abs))} {
		if rel, err := filepath.Rel(checkout, p); err == nil && filepath.IsLocal(rel) {
			s[rel] = true
		}
	}
}
