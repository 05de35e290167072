package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// The limits on copies keep a huge untracked directory from slowing the start.
const (
	maxCopies     = 500
	maxCopySize   = 2 << 20
	maxCopiesSize = 8 << 20
)

// backup is the copy of an untracked file of the user's, as it was when an execution began.
type backup struct {
	// Tree holds the copy under the file's path, and a ref holds Tree.
	Tree, Object string
	Mode         uint32
	// Lost says that the file was deleted or changed, and LostAt where the branch was then.
	Lost   bool
	LostAt string
}

// backupRefs opens the names of the refs that keep a run's copies from git's garbage collection.
func backupRefs(branch string) string { return "refs/troupe/untracked/" + branch + "/" }

// theirs lists the user's untracked files that the run has left alone, those nearest the top first.
func (s *state) theirs() (paths []string) {
	for p, held := range s.Held {
		if held.Theirs {
			paths = append(paths, p)
		}
	}
	slices.SortFunc(paths, func(a, b string) int {
		return cmp.Or(cmp.Compare(strings.Count(a, "/"), strings.Count(b, "/")), cmp.Compare(a, b))
	})
	return paths
}

// watches reports whether an untracked file is one to name and copy. What may be a secret is not.
func (b *beginning) watches(p string, file signature) bool {
	return file.storable() && !b.hidden.covers(p) && !b.state.Ignored.covers(p)
}

// backUp names the user's untracked files, and copies as many as the limits allow.
func (b *beginning) backUp(ctx context.Context) error {
	theirs := b.state.theirs()
	if b.died || len(theirs) == 0 {
		return nil
	}
	b.note("The run sees your untracked files, but its commits lack them: %s.", named(theirs))
	var copied, passed []string
	var size int64
	for _, p := range theirs {
		file := b.state.Held[p].Signature
		if len(copied) < maxCopies && file.regular() && file.Size <= min(maxCopySize, maxCopiesSize-size) && unix.Access(b.repo.at.Checkout+"/"+p, unix.R_OK) == nil {
			copied, size = append(copied, p), size+file.Size
		} else {
			passed = append(passed, p)
		}
	}
	err := b.storeCopies(ctx, copied)
	if complained(err, "could not open", "Unable to hash", "short read") { // One vanished as it was read.
		passed, err = theirs, nil
	}
	if len(passed) > 0 {
		b.note("No copy is kept of %s: commit or move what you cannot afford to lose.", named(passed))
	}
	return err
}

func (b *beginning) storeCopies(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	r, s := b.repo, b.state
	var request strings.Builder
	for _, p := range paths {
		request.WriteString(quoted(p) + "\n")
	}
	out, err := r.objects().feed(ctx, request.String(), "hash-object", "-w", "--no-filters", "--stdin-paths")
	if err != nil {
		return err
	}
	versions := map[string]version{}
	for i, object := range strings.Fields(out) {
		versions[paths[i]] = version{s.Held[paths[i]].Signature.gitMode(), object}
	}
	tree, err := r.treeWith(ctx, r.treeOf(revision{}), versions)
	if err != nil {
		return err
	}
	for p, v := range versions {
		s.Backups[p] = backup{Tree: tree, Object: v.object, Mode: s.Held[p].Signature.Mode}
	}
	s.BackupTree = tree
	_, err = r.git.output(ctx, "update-ref", backupRefs(b.start.Branch)+tree, tree)
	return err
}

// losses warns, once for each, of the user's untracked files that are no longer as they were.
func (c *Chain) losses(files disk) (warnings []string) {
	var copied, gone []string
	for p, held := range c.state.Held {
		if !held.Theirs {
			continue
		}
		if now, _, err := files.stat(p); err != nil || now == held.Signature {
			continue
		}
		held.Theirs, c.unsaved = false, true
		c.state.Held[p] = held
		if kept, found := c.state.Backups[p]; found && !kept.Lost {
			kept.Lost, kept.LostAt = true, c.tip.sha
			c.state.Backups[p], copied = kept, append(copied, p)
		} else {
			gone = append(gone, p)
		}
	}
	slices.Sort(copied)
	slices.Sort(gone)
	if len(copied) > 0 {
		warnings = append(warnings, fmt.Sprintf("untracked files of yours were deleted or changed: %s; %s", named(copied), wayBack(c.state.Backups[copied[0]].Tree, copied)))
	}
	if len(gone) > 0 {
		warnings = append(warnings, "untracked files of yours were deleted or changed, and no copy was kept: "+named(gone))
	}
	return warnings
}

// wayBack gives the command that writes copies back.
func wayBack(tree string, paths []string) string {
	if len(paths) > mostNamed || slices.ContainsFunc(paths, func(p string) bool { return printable(p) != p }) {
		return fmt.Sprintf("at the top of the checkout, `git ls-tree -r %.12s` lists the copies and `git restore --source=%.12s -- PATH` brings one back", tree, tree)
	}
	var words []string
	for _, p := range paths {
		if strings.Trim(strings.ToLower(p), "abcdefghijklmnopqrstuvwxyz0123456789._-/") != "" {
			p = "':(literal)" + strings.ReplaceAll(p, "'", `'\''`) + "'"
		}
		words = append(words, p)
	}
	return fmt.Sprintf("at the top of the checkout, `git restore --source=%.12s -- %s` brings them back", tree, strings.Join(words, " "))
}

// lostSince finds the copies of files that were lost after the branch reached a commit.
func (r *Repo) lostSince(ctx context.Context, s *state, commit string) (pathSet, error) {
	lost, later := pathSet{}, map[string]bool{}
	for p, kept := range s.Backups {
		if !kept.Lost {
			continue
		}
		if _, known := later[kept.LostAt]; !known {
			after, err := r.isAncestor(ctx, commit, kept.LostAt)
			if err != nil {
				return nil, err
			}
			later[kept.LostAt] = after
		}
		if later[kept.LostAt] {
			lost[p] = true
		}
	}
	return lost, nil
}

// bringBack writes copies where nothing stands in their way, and makes the files the user's again.
func (r *Repo) bringBack(ctx context.Context, start Start, s *state, lost pathSet) error {
	files := newDisk(r.at.Checkout)
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(lost)), func(p string) bool {
		now, _, err := files.stat(p)
		return err != nil || !now.absent() || files.obstacle(path.Dir(p)) != ""
	})
	if len(paths) == 0 {
		return nil
	}
	root, err := os.OpenRoot(r.at.Checkout)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, p := range paths {
		kept := s.Backups[p]
		content, err := r.objects().output(ctx, "cat-file", "blob", kept.Object)
		if err == nil {
			err = errors.Join(root.MkdirAll(path.Dir(p), 0o755), root.WriteFile(p, []byte(content), fs.FileMode(kept.Mode).Perm()))
		}
		if err != nil {
			return fmt.Errorf("bring back %q: %w", p, err)
		}
		now, _, _ := files.stat(p)
		kept.Lost = false
		s.Backups[p], s.Held[p] = kept, heldFile{Signature: now, Theirs: true}
	}
	awaitTick(fileClock())
	return errors.Join(s.save(start.PrivateDir), r.git.withIndex(start.indexFile()).updateIndex(ctx, paths, "--force-remove"))
}

// dropSpareBackups forgets the copies of files that are as they were, and with the last of them their ref.
func (r *Repo) dropSpareBackups(ctx context.Context, branch string, s *state) {
	files, needed := newDisk(r.at.Checkout), false
	for p, kept := range s.Backups {
		if now, _, _ := files.stat(p); !kept.Lost && now == s.Held[p].Signature {
			delete(s.Backups, p)
		} else {
			needed = needed || kept.Tree == s.BackupTree
		}
	}
	if s.BackupTree != "" && !needed {
		_, _ = r.git.output(ctx, "update-ref", "-d", backupRefs(branch)+s.BackupTree) // A ref that stays costs only space.
	}
}

// dropBackups deletes the refs of all a run's copies.
func (r *Repo) dropBackups(ctx context.Context, branch string) error {
	deletions, err := r.git.output(ctx, "for-each-ref", "--format=delete %(refname)", backupRefs(branch))
	if err == nil && deletions != "" {
		_, err = r.git.feed(ctx, deletions, "update-ref", "--stdin")
	}
	return err
}
