package tree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/troupe-agent/troupe/persistence/checkout"
	"github.com/troupe-agent/troupe/persistence/git"
)

// spareRoom is what a new tree must leave free on its filesystem.
const spareRoom = 48 << 20

// making is one pass over a tree.
type making struct {
	Tree
	// handed has the files that a conversation has delivered.
	handed    map[string]handedFile
	repo      *git.Repo
	root      *os.Root
	overlays  bool
	inventory git.Inventory
	manifest  manifest
	folders   folders
	// aliases has, for a file with a plain name, a link to it that has a secret's.
	aliases map[string]string
	// searched are the directories that are lent without a copy.
	searched map[string]withholder

	// wanted are the files to copy from the checkout, and dirs the directories that the tree needs.
	wanted map[string]want
	dirs   map[string]bool
	// size is that of all that is wanted.
	size               int64
	lent               git.Lent
	readOnly, withheld []string
	unlent             map[string][]string
	notes              []string
}

// want is a file of the checkout's that the tree is to have a copy of.
type want struct {
	stamp checkout.Stamp
	role  role
	// version names a tracked file's content.
	version string
	// mapped has the checkout's path replaced in it.
	mapped bool
	// linked has the tree link to it.
	linked bool
}

func (w want) from() uint64 {
	if w.mapped {
		return mark(w.stamp, "mapped")
	}
	return mark(w.stamp, w.version)
}

func (t Tree) newMaking(ctx context.Context, repo *git.Repo, overlays, fresh bool) (*making, error) {
	m := &making{Tree: t, repo: repo, overlays: overlays, wanted: map[string]want{}, dirs: map[string]bool{}, unlent: map[string][]string{}}
	var group errgroup.Group
	group.Go(func() (err error) {
		m.inventory, err = repo.Inventory(ctx, t.Start)
		return err
	})
	var err error
	if m.manifest, err = t.loadManifest(); err != nil && fresh {
		m.manifest, err = manifest{Files: map[string]entry{}}, nil // so nothing is kept
	}
	if err := errors.Join(err, group.Wait()); err != nil {
		return nil, err
	}
	if _, err := os.Lstat(t.home(linkFile)); err != nil && t.Linked {
		gitDir, err := repo.LinkWorktree(ctx, t.Dir(), m.inventory.Head)
		if err != nil {
			return nil, err
		}
		if err := os.WriteFile(t.home(linkFile), []byte(gitDir), 0o600); err != nil {
			return nil, err
		}
	}
	for p := range m.inventory.Tracked {
		addParents(m.dirs, p)
	}
	m.folders = newFolders(maps.Clone(m.dirs), t.Checkout)
	if err := errors.Join(os.MkdirAll(t.Dir(), 0o755), os.Chmod(t.Dir(), 0o755)); err != nil {
		return nil, err
	}
	m.root, err = os.OpenRoot(t.Dir())
	return m, err
}

// fill makes the tree what the inventory says, and keeps of an earlier one only files that nobody has touched.
func (m *making) fill(ctx context.Context) error {
	earlier := m.manifest
	m.manifest = manifest{Files: make(map[string]entry, len(m.inventory.Tracked)), Tree: m.inventory.Tree, Made: time.Now(), Mapped: !m.InPlaceOfCheckout}
	for _, name := range []string{manifestFile, usedFile, writtenFile, givenFile, "layers", "bases", "scratch"} {
		if err := RemoveAll(m.home(name)); err != nil {
			return err
		}
	}
	present, err := m.survey()
	if err != nil {
		return err
	}
	changed, err := m.sweep(present, earlier)
	if err != nil {
		return err
	}
	copied, err := m.copyWanted(ctx)
	if err != nil {
		return err
	}
	changed = changed || slices.ContainsFunc(copied, m.isTracked) || m.indexMark() != earlier.Index
	if err := m.complete(ctx, changed, earlier.Tree); err != nil {
		return err
	}
	m.manifest.Index = m.indexMark()
	if m.Start.Worktree {
		return m.update(ctx)
	}
	m.describeLent(slices.Collect(maps.Keys(m.wanted)))
	return m.keepBases()
}

func (m *making) indexMark() uint64 { return mark(checkout.StampOf(m.home(), "git/index"), "") }

func (m *making) isTracked(p string) bool { return m.inventory.Tracked[p] != "" }

// survey decides what the tree is to have, and meanwhile lists what it has.
func (m *making) survey() (present map[string]checkout.Stamp, err error) {
	present = make(map[string]checkout.Stamp, len(m.inventory.Tracked))
	var group errgroup.Group
	group.Go(func() error {
		return walk(m.Dir(), "", func(p string, stamp checkout.Stamp) bool {
			present[p] = stamp
			return p != ".git"
		})
	})
	for p, version := range m.inventory.Tracked {
		// Git writes what is missing here, and what proves to have other content.
		stamp, _ := checkout.Lstat(m.Checkout + "/" + p)
		if (stamp.IsRegular() || stamp.Kind() == checkout.Link) && m.inventory.Filtered[p] == "" {
			m.want(p, want{stamp: stamp, version: version})
		}
	}
	for _, p := range m.inventory.Submodules {
		m.wantDir(p)
	}
	if !m.Start.Worktree {
		m.findAliases()
		err = errors.Join(m.lendAll(), m.withholdAliased())
		if m.Trial.Lends == Everything {
			m.lendEmptyDirs()
		}
	}
	return present, errors.Join(err, group.Wait())
}

func (m *making) want(p string, w want) {
	m.wanted[p] = w
	addParents(m.dirs, p)
	if !w.linked {
		m.size += w.stamp.Size
	}
}

func (m *making) wantDir(p string) {
	addParents(m.dirs, p)
	m.dirs[p] = true
}

// sweep removes all that is not a sound copy of something wanted. It reports whether a tracked file is then missing.
func (m *making) sweep(present map[string]checkout.Stamp, earlier manifest) (incomplete bool, err error) {
	for p, stamp := range present {
		known := earlier.Files[p]
		switch {
		case stamp.IsDir() && m.dirs[p]:
			if stamp.Perm() != 0o755 {
				err = m.root.Chmod(p, 0o755)
			}
		case known.Own == mark(stamp, "") && m.isCurrent(p, known):
			m.manifest.Files[p] = known
		default:
			err = RemoveAll(filepath.Join(m.Dir(), p))
		}
		if err != nil {
			return false, err
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(m.dirs)) {
		if !present[dir].IsDir() {
			if err := m.root.Mkdir(dir, 0o755); err != nil {
				return false, err
			}
		}
	}
	for p := range m.inventory.Tracked {
		if _, kept := m.manifest.Files[p]; !kept {
			return true, nil
		}
	}
	return false, nil
}

// isCurrent reports whether a copy from an earlier run is what is wanted. What was shared then may be a secret now.
func (m *making) isCurrent(p string, known entry) bool {
	wanted := m.wanted[p]
	same := known.From == wanted.from() && known.Role == wanted.role && wanted.stamp.Exists()
	return same && (wanted.role == tracked || wanted.role != standIn && !m.isSuspect(p))
}

// copyWanted copies the wanted files that the manifest lacks, and returns those that it could.
func (m *making) copyWanted(ctx context.Context) (copied []string, err error) {
	var missing []string
	var size int64
	for p, wanted := range m.wanted {
		if _, kept := m.manifest.Files[p]; !kept {
			missing = append(missing, p)
			if !wanted.linked && wanted.role != standIn {
				size += wanted.stamp.Size
			}
		}
	}
	if err := m.needRoom(size); err != nil {
		return nil, err
	}
	slices.Sort(missing)
	const atOnce = 256
	entries := make([]entry, len(missing))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.NumCPU(), 8))
	for start := 0; start < len(missing); start += atOnce {
		group.Go(func() (err error) {
			for i := start; i < min(start+atOnce, len(missing)) && err == nil && ctx.Err() == nil; i++ {
				entries[i], err = m.copyFile(missing[i], m.wanted[missing[i]])
			}
			return errors.Join(err, ctx.Err())
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, p := range missing {
		if entries[i].Role == withheld {
			m.unlent[withheldNote] = append(m.unlent[withheldNote], p)
		} else if entries[i] != (entry{}) {
			m.manifest.Files[p], copied = entries[i], append(copied, p)
		}
	}
	return copied, nil
}

func (m *making) needRoom(size int64) error {
	var fs unix.Statfs_t
	if unix.Statfs(m.Dir(), &fs) != nil || size == 0 {
		return nil //nolint:nilerr // a write will tell
	}
	if free := int64(fs.Bavail) * int64(fs.Bsize); fs.Blocks > 0 && free < size+spareRoom { //nolint:unconvert // macOS has 32 bits
		return fmt.Errorf("it needs %d MiB, and %d are free: %w", (size+spareRoom)>>20, free>>20, unix.ENOSPC)
	}
	return nil
}

// complete has git write the tracked files that were not copied, or not right.
func (m *making) complete(ctx context.Context, changed bool, indexed string) error {
	lent := map[string]bool{}
	for p := range m.inventory.Filtered {
		if known, copied := m.manifest.Files[p]; copied && known.Role != tracked {
			lent[p] = true
		}
	}
	if changed {
		indexed = ""
	}
	written, err := m.repo.CompleteTree(ctx, m.Start, m.inventory, lent, indexed)
	for _, p := range written {
		// With no From it is written anew each time, and so is newer than anything built from the user's version.
		stamp, _ := checkout.Lstat(m.Dir() + "/" + p)
		m.manifest.Files[p] = entry{Own: mark(stamp, "")}
	}
	return err
}

// describeLent gathers what the chain and the user must be told of lent files.
func (m *making) describeLent(paths []string) {
	for _, p := range paths {
		known, copied := m.manifest.Files[p]
		if known.Role == masked {
			m.unlent[withheldNote] = append(m.unlent[withheldNote], p)
		}
		switch {
		case !copied || known.Role == tracked:
		case known.Role == untracked:
			m.lent.Untracked = append(m.lent.Untracked, p)
		case m.wanted[p].role != ignored:
			m.lent.Sealed = append(m.lent.Sealed, p)
		}
	}
	for _, why := range slices.Sorted(maps.Keys(m.unlent)) {
		m.notes = append(m.notes, fmt.Sprintf(why, git.Named(slices.Sorted(slices.Values(m.unlent[why])))))
	}
}
