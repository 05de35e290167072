package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// wholeMark, in a worktree's git directory, says that AddWorktree completed it.
const wholeMark = "troupe-worktree"

// ErrNoCommit refuses a worktree in a new repository.
var ErrNoCommit = errors.New("a worktree starts from a commit, and the repository has none; commit something first")

// Worktree is a checkout of a run's own.
type Worktree struct {
	Dir string
	// Linked shares the repository. Otherwise it is a clone, which works at any path.
	Linked bool
	// Base is what its HEAD is detached at. Tip, if set, is where Branch starts.
	Base, Branch, Tip string
}

// AddWorktree makes a worktree, unless it is there. One that was left half made is made again.
func (r *Repo) AddWorktree(ctx context.Context, w Worktree) (Location, error) {
	if at, whole := r.FindWorktree(ctx, w.Dir); whole {
		return at, nil
	}
	if w.Base == "" {
		return Location{}, ErrNoCommit
	}
	making := w.Dir + ".making"
	if err := makeRoom(w.Dir, making); err != nil {
		return Location{}, err
	}
	if err := r.create(ctx, w); err != nil {
		return Location{}, err
	}
	at, err := Locate(ctx, r.git.runner, w.Dir)
	if err != nil {
		return at, err
	}
	made, err := Open(ctx, r.git.runner, at, r.settings)
	if err != nil {
		return at, err
	}
	if err := made.fill(ctx, w); err != nil {
		return at, err
	}
	if !w.Linked {
		if err := writeFile(at.localExcludes(), readAll(r.at.localExcludes())); err != nil {
			return at, err
		}
	}
	if err := os.WriteFile(filepath.Join(at.GitDir, wholeMark), nil, 0o600); err != nil {
		return at, err
	}
	return at, os.Remove(making)
}

// makeRoom leaves a mark that a worktree is being made in dir, and clears away one that was marked so before.
func makeRoom(dir, mark string) error {
	if _, err := os.Lstat(dir); err == nil {
		if _, err := os.Lstat(mark); err != nil {
			return fmt.Errorf("%q exists and is not a worktree of troupe's; move it away, or choose another session id", dir)
		}
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(mark, nil, 0o600); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

func (l Location) localExcludes() string { return filepath.Join(l.CommonDir, "info", "exclude") }

// FindWorktree locates a worktree that AddWorktree completed.
func (r *Repo) FindWorktree(ctx context.Context, dir string) (Location, bool) {
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err != nil {
		return Location{}, false
	}
	at, err := Locate(ctx, r.git.runner, dir)
	_, unmarked := os.Lstat(filepath.Join(at.GitDir, wholeMark))
	return at, err == nil && unmarked == nil
}

func (r *Repo) create(ctx context.Context, w Worktree) error {
	// A clone of a local path links the objects where it can. --shared would name a path of the host's.
	script := `exec git -c core.hooksPath=/dev/null clone --quiet --no-checkout --template= --origin origin -- "$1" "$2"`
	if w.Linked {
		release, err := r.takeTurn(ctx)
		if err != nil {
			return err
		}
		defer release()
		script = `exec git -c core.hooksPath=/dev/null worktree add --quiet --force --detach --no-checkout -- "$2" "$3"`
	}
	_, _, err := capture(ctx, r.git.runner, "make a worktree", unredirected(r.at.Checkout, script, r.at.CommonDir, w.Dir, w.Base))
	return err
}

func (r *Repo) fill(ctx context.Context, w Worktree) error {
	steps := [][]string{{"update-ref", "--no-deref", "HEAD", w.Base}, {"read-tree", "--reset", "-u", w.Base}}
	if r.Shallow() && !w.Linked { // git then clones only what branches reach, and Base may be on none
		steps = slices.Insert(steps, 0, []string{"fetch", "--quiet", "--no-tags", "--update-shallow", "--no-recurse-submodules", "origin", w.Base})
	}
	if w.Tip != "" && w.Tip != w.Base {
		steps = append(steps, []string{"update-ref", heads + w.Branch, w.Tip})
	}
	for _, args := range steps {
		if _, err := r.git.output(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

// Fetch brings a branch over from another repository, if it is there, to a ref of this one. It only ever moves a branch forward.
func (r *Repo) Fetch(ctx context.Context, from Location, branch, to string) error {
	if from.CommonDir == r.at.CommonDir && to == heads+branch {
		return nil
	}
	refspec := heads + branch + ":" + to
	if !strings.HasPrefix(to, heads) {
		refspec = "+" + refspec
	}
	_, err := r.git.withConfig("protocol.file.allow", "always", "fetch.recurseSubmodules", "false", "fetch.prune", "false").
		output(ctx, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--", from.CommonDir, refspec)
	if complained(err, "couldn't find remote ref") {
		return nil
	}
	return err
}

// Exclude keeps a directory of the checkout out of git, through info/exclude.
func (r *Repo) Exclude(dir string) error {
	inside, err := filepath.Rel(r.at.Checkout, dir)
	if err != nil || !filepath.IsLocal(inside) {
		return nil //nolint:nilerr // git does not see it anyway
	}
	file := r.at.localExcludes()
	line := "\n/" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(inside) + "/\n"
	if rules, _ := os.ReadFile(file); strings.Contains(string(rules), line) { // there may be none yet
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	rules, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = rules.WriteString(line)
	return errors.Join(err, rules.Close())
}

// RemoveWorktree deletes a worktree, unless it holds a file or a commit that this repository lacks. tip is the run's last commit.
func (r *Repo) RemoveWorktree(ctx context.Context, at Location, tip string) error {
	theirs, err := Open(ctx, r.git.runner, at, r.settings)
	if err != nil {
		return err
	}
	scratch, dir, err := theirs.scratchIndex()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if _, err := scratch.output(ctx, "read-tree", tip); err != nil {
		return err
	}
	loose, err := scratch.output(ctx, "ls-files", "-z", "--modified", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	if paths := records(loose); len(paths) > 0 {
		return fmt.Errorf("it holds work that no commit has: %s", named(paths))
	}
	listed, err := theirs.git.output(ctx, "rev-parse", "HEAD", "--branches", "--glob=refs/stash*")
	if err != nil {
		return err
	}
	commits := strings.Fields(listed)
	found, err := resolve(ctx, r.git, commits...)
	if err != nil {
		return err
	}
	if lacked := slices.Index(found, revision{}); lacked >= 0 {
		return fmt.Errorf("it holds the commit %.12s, which the repository lacks", commits[lacked])
	}
	if at.CommonDir == r.at.CommonDir {
		return errors.Join(os.RemoveAll(at.Checkout), os.RemoveAll(at.GitDir))
	}
	return os.RemoveAll(at.Checkout)
}
