package tree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/troupe-agent/troupe/persistence/checkout"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/persistence/secrets"
)

// Trial is what a tree does without, when the gate is to be tried on a commit. The zero value leaves nothing out.
type Trial struct {
	Lends Lending
	// Omitted are files of the checkout's that are not lent.
	Omitted map[string]bool
	// Untracked, if set, has the only untracked files that are lent, secrets apart.
	Untracked map[string]bool
	// undone are the files in which the trial does without the run's changes.
	undone map[string]bool
	// Mounted is the directory that a dev container has at MountedAt, if commands run in one. The checkout and the tree lie in it.
	Mounted, MountedAt string
}

// Lending is how much a trial has of what git lacks.
type Lending int

// A trial is lent what its run was.
const (
	Everything Lending = iota
	OnlyFolders
	Nothing
)

// admits says whether a path that git listed is lent.
func (m *making) admits(p string, as role) bool {
	switch _, what := m.folders.around(p); {
	case m.Trial.Lends == Nothing:
		return false
	case what != data:
		return true
	case m.Trial.Lends == OnlyFolders:
		return false
	}
	return as != untracked || m.Trial.Untracked == nil || m.Trial.Untracked[p] || secrets.Suspect(p)
}

// mapping returns the paths by which commands know the checkout and the tree.
func (t Tree) mapping() (from, to string) {
	outside, inside := t.Trial.Mounted, t.Trial.MountedAt
	return inside + strings.TrimPrefix(t.Checkout, outside), inside + strings.TrimPrefix(t.Dir(), outside)
}

// OmitStrays has the trial do without what a run did outside git. That includes all that it built, if
// some of that may be stale, as it is when the tried tree has lost files since.
func (t *Trial) OmitStrays(run git.Start, lostFiles bool) error {
	known, err := loadRemains(run)
	t.undone = map[string]bool{}
	for p, made := range known.strays {
		t.Omitted[p], t.undone[p] = t.Omitted[p] || made, true
	}
	if lostFiles || len(known.stale()) > 0 {
		for p, built := range known.outputs {
			t.Omitted[p], t.undone[p] = t.Omitted[p] || built.Made, true
		}
	}
	return err
}

// filling writes in a tree that has been made and is not mounted.
type filling struct {
	Tree
	layers []Layer
	// committed are the tracked files and their directories, which stay as the commit has them.
	committed map[string]bool
}

func (t Tree) newFilling() (filling, error) {
	known, err := t.loadManifest()
	f := filling{Tree: t, layers: known.Layers, committed: map[string]bool{}}
	for p, file := range known.Files {
		if file.Role == tracked {
			addParents(f.committed, p)
			f.committed[p] = true
		}
	}
	return f, err
}

// place returns the directory on the host that takes a write to a path, and the path below it.
func place(t Tree, layers []Layer, p string) (dir, name string, layered bool) {
	for _, layer := range layers {
		if layer.Name != "" && p == layer.Path {
			return layer.Upper, layer.Name, true
		}
		if inner, found := strings.CutPrefix(p, layer.Path+"/"); found {
			return layer.Upper, inner, true
		}
	}
	return t.Dir(), p, false
}

// replace removes what the tree has at a path, and has put write something else there.
func (f filling) replace(p string, put func(root *os.Root, name string, layered bool) error) error {
	if f.committed[p] {
		return nil
	}
	dir, name, layered := place(f.Tree, f.layers, p)
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := makeDirs(root, path.Dir(name)); err != nil {
		return err
	}
	if err := root.RemoveAll(name); err != nil {
		return err
	}
	return put(root, name, layered)
}

// makeDirs takes away a file, or the mark of a deletion, that is where a directory must be.
func makeDirs(root *os.Root, dir string) error {
	if root.MkdirAll(dir, 0o755) == nil {
		return nil
	}
	for above := dir; above != "."; above = path.Dir(above) {
		if info, err := root.Lstat(above); err == nil && !info.IsDir() {
			_ = root.Remove(above) // one that stays fails what follows
			break
		}
	}
	return root.MkdirAll(dir, 0o755)
}

func (f filling) remove(p string) error {
	return f.replace(p, func(root *os.Root, name string, layered bool) error {
		if !layered {
			return nil
		}
		return unix.Mknod(filepath.Join(root.Name(), name), unix.S_IFCHR, 0)
	})
}

// RestoreEdited gives a trial the user's version of each ignored file that a run's edit has reached, and of those that it is to do without in a folder.
func (t Tree) RestoreEdited(run git.Start) error {
	known, err := loadOutside(run.PrivateDir)
	if err != nil || t.Trial.Lends != Everything {
		return err
	}
	f, err := t.newFilling()
	if err != nil {
		return err
	}
	for _, d := range slices.Backward(known.Delivered) {
		if err := f.restoreOriginals(d); err != nil {
			return err
		}
		stamp := checkout.StampOf(t.Checkout, d.Path)
		if d.Made || d.Folder || !stamp.IsRegular() || t.Trial.Omitted[d.Path] {
			continue
		}
		if err := f.replace(d.Path, func(root *os.Root, name string, _ bool) error { return root.WriteFile(name, d.Before, stamp.Perm()) }); err != nil {
			return err
		}
	}
	return nil
}

func (f filling) restoreOriginals(d delivered) error {
	for _, p := range d.Files {
		if !f.Trial.undone[p] || f.Trial.Omitted[p] {
			continue
		}
		stamp := checkout.StampOf(d.Originals.files(), p)
		if !stamp.IsRegular() {
			continue
		}
		from, err := os.Open(filepath.Join(d.Originals.files(), p))
		if err != nil {
			return err
		}
		err = f.replace(p, func(root *os.Root, name string, _ bool) error { return create(root, name, stamp, cloneOf(from)) })
		if err := errors.Join(err, from.Close()); err != nil {
			return err
		}
	}
	return nil
}

// TakeFolders gives a trial what a run has done in the dependency and build folders of its own tree.
func (t Tree) TakeFolders(ctx context.Context, repo *git.Repo, run Tree) error {
	known, err := run.loadManifest()
	if err != nil {
		return err
	}
	changes, err := run.changes(ctx, repo, known)
	if err != nil {
		return err
	}
	changes = slices.DeleteFunc(changes, func(c change) bool {
		return c.purpose == data || t.Trial.undone[c.path] || strings.Contains("/"+c.path, "/__pycache__/")
	})
	f, err := t.newFilling()
	if err != nil {
		return err
	}
	return f.take(ctx, run, known.Layers, changes)
}

// take makes some of another tree's changes, which are in order.
func (f filling) take(ctx context.Context, run Tree, layers []Layer, changes []change) error {
	removed := ""
	for _, c := range changes {
		if c.file != "" || removed != "" && within(c.path, removed) {
			continue
		}
		removed = outermostGone(run, layers, c)
		if err := f.remove(removed); err != nil {
			return err
		}
	}
	for _, c := range changes {
		if c.file == "" {
			continue
		}
		if err := errors.Join(ctx.Err(), f.copyFrom(run, layers, c.path)); err != nil {
			return err
		}
	}
	return nil
}

// outermostGone is a deleted file, or the directory in its folder that was deleted with it.
func outermostGone(run Tree, layers []Layer, c change) string {
	gone := c.path
	for above := path.Dir(gone); len(above) > len(c.folder); above = path.Dir(above) {
		if dir, name, _ := place(run, layers, above); checkout.StampOf(dir, name).IsDir() {
			break
		}
		gone = above
	}
	return gone
}

// copyFrom reads through a root, as a background job of the run's may be putting links in the way.
func (f filling) copyFrom(run Tree, layers []Layer, p string) error {
	dir, name, _ := place(run, layers, p)
	source, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer source.Close()
	if target, err := source.Readlink(name); err == nil {
		target = MapPaths(target, run.Dir(), f.Dir())
		return f.replace(p, func(root *os.Root, name string, _ bool) error { return root.Symlink(target, name) })
	}
	from, err := source.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	if err != nil {
		return err
	}
	defer from.Close()
	info, err := from.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	fill := cloneOf(from)
	if !run.InPlaceOfCheckout && info.Size() <= maxMapped {
		content, err := io.ReadAll(io.LimitReader(from, maxMapped))
		if err != nil {
			return err
		}
		fill = bytesOf(mapText(content, run.Dir(), f.Dir()))
	}
	like := checkout.Stamp{Mode: uint32(info.Mode().Perm()), Modified: info.ModTime().UnixNano()}
	return f.replace(p, func(root *os.Root, name string, _ bool) error { return create(root, name, like, fill) })
}

// Touch makes files newer than all that the run has built from its own versions of them.
func (t Tree) Touch(paths []string) error {
	now := time.Now()
	for _, p := range paths {
		if !checkout.StampOf(t.Dir(), p).IsRegular() {
			continue
		}
		if err := os.Chtimes(filepath.Join(t.Dir(), p), now, now); err != nil {
			return err
		}
	}
	return nil
}
