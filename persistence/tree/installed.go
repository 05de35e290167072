package tree

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/troupe-agent/troupe/persistence/checkout"
	"github.com/troupe-agent/troupe/persistence/filelock"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/persistence/internal/gobfile"
)

const (
	// installedFile is beside the files of an Installed, and givenFile beside a tree that has been given them.
	installedFile = "installed"
	givenFile     = "given"
)

// Installed keeps what the landed tasks of a list did in dependency folders, which their commits rest on and do not hold.
// The zero value has nothing.
type Installed struct {
	Dir string
	// InPlaceOfCheckout is that of the tasks' trees.
	InPlaceOfCheckout bool
}

// installation is what became of one file.
type installation struct {
	Folder string
	Gone   bool
}

func (i Installed) files() Tree {
	return Tree{Start: git.Start{Tree: i.Dir + "/files"}, InPlaceOfCheckout: i.InPlaceOfCheckout}
}

func (i Installed) load() (index map[string]installation, err error) {
	index = map[string]installation{}
	if i.Dir != "" {
		err = gobfile.Load(i.files().home(installedFile), &index)
	}
	return index, err
}

// Folders names those in which something was installed.
func (i Installed) Folders() []string {
	index, _ := i.load() // what cannot be read is given to nobody
	folders := map[string]bool{}
	for _, file := range index {
		folders[file.Folder] = true
	}
	return slices.Sorted(maps.Keys(folders))
}

// Add takes in what a task has installed in its tree. It is safe to repeat.
func (i Installed) Add(ctx context.Context, repo *git.Repo, task Tree) error {
	changes, layers, err := task.installs(ctx, repo)
	if err != nil || len(changes) == 0 {
		return err
	}
	store := i.files()
	unlock, err := filelock.HoldDir(ctx, store.home())
	if err != nil {
		return err
	}
	defer unlock()
	index, err := i.load()
	if err := errors.Join(err, os.MkdirAll(store.Dir(), 0o700)); err != nil {
		return err
	}
	if err := (filling{Tree: store}).take(ctx, task, layers, changes); err != nil {
		return err
	}
	for _, c := range changes {
		index[c.path] = installation{Folder: c.folder, Gone: c.file == ""}
		if c.file == "" && !c.lent {
			delete(index, c.path)
		}
	}
	return gobfile.Store(store.home(installedFile), index)
}

// GiveTask puts it in a task's tree, which no jail has open. What the task has installed itself stays.
func (i Installed) GiveTask(ctx context.Context, repo *git.Repo, task Tree) error {
	given, err := i.give(ctx, repo, task, task)
	if err != nil {
		return err
	}
	known, err := task.loadManifest()
	if err != nil {
		return err
	}
	marks := map[string]givenMark{}
	for _, c := range given {
		file := ""
		if c.file != "" {
			dir, name, _ := place(task, known.Layers, c.path)
			file = dir + "/" + name
		}
		marks[c.path] = givenMark{Folder: c.folder, Own: markOf(file)}
	}
	return gobfile.Store(task.home(givenFile), marks)
}

// givenMark tells a file that a task was given from one that it has written since.
type givenMark struct {
	Folder string
	Own    uint64
}

// GiveTrial puts it in a trial's tree, but for what the session that is tried has installed itself.
func (i Installed) GiveTrial(ctx context.Context, repo *git.Repo, trial, tried Tree) error {
	_, err := i.give(ctx, repo, trial, tried)
	return err
}

func (i Installed) give(ctx context.Context, repo *git.Repo, to, owner Tree) (given []change, err error) {
	if len(i.Folders()) == 0 {
		return nil, nil
	}
	own, _, err := owner.installs(ctx, repo)
	if err != nil {
		return nil, err
	}
	store := i.files()
	unlock, err := filelock.HoldDir(ctx, store.home())
	if err != nil {
		return nil, err
	}
	defer unlock()
	index, err := i.load()
	if err != nil {
		return nil, err
	}
	for _, c := range own {
		delete(index, c.path)
	}
	for _, p := range slices.Sorted(maps.Keys(index)) {
		c := change{path: p, folder: index[p].Folder}
		if !index[p].Gone {
			c.file = store.Dir() + "/" + p
		}
		given = append(given, c)
	}
	f, err := to.newFilling()
	if err != nil {
		return nil, err
	}
	return given, f.take(ctx, store, nil, given)
}

// installs lists what a session's own commands did in dependency folders. To only delete from one is not to install.
func (t Tree) installs(ctx context.Context, repo *git.Repo) ([]change, []Layer, error) {
	if t.Dir() == "" || !Exists(t.Dir()) {
		return nil, nil, nil
	}
	known, err := t.loadManifest()
	if err != nil {
		return nil, nil, err
	}
	changes, err := t.changes(ctx, repo, known)
	if err != nil {
		return nil, nil, err
	}
	given := map[string]givenMark{}
	left, err := loadRemains(t.Start)
	if err := errors.Join(err, gobfile.Load(t.home(givenFile), &given)); err != nil {
		return nil, nil, err
	}
	var own []change
	written := map[string]bool{}
	for _, c := range changes {
		before, wasGiven := given[c.path]
		delete(given, c.path)
		_, stray := left.strays[c.path]
		switch {
		case c.purpose != dependencies || stray || isCached(c.path) || path.Ext(c.path) == ".tsbuildinfo":
		case wasGiven && before.Own == c.own, !wasGiven && t.isReinstalled(c):
		default:
			own, written[c.folder] = append(own, c), written[c.folder] || c.file != ""
		}
	}
	for _, p := range slices.Sorted(maps.Keys(given)) {
		if !checkout.StampOf(t.Checkout, p).Exists() { // it was given the file, and has removed it
			own = append(own, change{path: p, folder: given[p].Folder})
		}
	}
	return slices.DeleteFunc(own, func(c change) bool { return !written[c.folder] }), known.Layers, nil
}

// isReinstalled tells a file that was written again just as the user has it, as by `npm ci`.
func (t Tree) isReinstalled(c change) bool {
	own, _ := checkout.Lstat(c.file) // a deletion has the zero stamp
	if !c.lent || c.file == "" || own.Size != checkout.StampOf(t.Checkout, c.path).Size {
		return false
	}
	ours, err := c.content()
	if err != nil {
		return false
	}
	theirs, err := checkout.Read(t.Checkout, c.path)
	if err != nil {
		return false
	}
	written, unread := ours.ReadAll()
	lent, err := theirs.ReadAll()
	return unread == nil && err == nil && bytes.Equal(written, lent)
}
