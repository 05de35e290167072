package project

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// The overview is a part of every first request, so it is small, and reads little of a large repository.
const maxOverviewBytes, maxOverviewFolders, maxOverviewEntries = 500, 24, 200

// Overview names the files nearest the top, which spares the model a first turn of listing them.
// A folder that there was no room to open ends with a slash.
func (s Source) Overview() string {
	w, err := open(s.Root, s.Hidden)
	if err != nil {
		return ""
	}
	defer w.Close()
	shown := w.names(".")
	if len(spell(shown)) > maxOverviewBytes {
		return cutOverview(shown)
	}
	waiting := folders(shown)
	for opened := 0; opened < min(len(waiting), maxOverviewFolders); opened++ {
		inside, at := w.names(waiting[opened]), slices.Index(shown, waiting[opened])
		wider := slices.Concat(shown[:at], inside, shown[at+1:])
		if len(inside) > 0 && len(spell(wider)) <= maxOverviewBytes {
			shown, waiting = wider, append(waiting, folders(inside)...)
		}
	}
	return spell(shown)
}

// cutOverview keeps the folders, and then as many files as fit.
func cutOverview(names []string) string {
	names = append(folders(names), slices.DeleteFunc(slices.Clone(names), isFolder)...)
	for len(spell(names)) > maxOverviewBytes {
		names = names[:len(names)-1]
	}
	return spell(names) + " and more"
}

// names lists a folder in order, less dotfiles, caches and what is hidden. One that is too long to read yields nothing.
func (w *workspace) names(folder string) (names []string) {
	dir, err := w.Open(folder)
	if err != nil {
		return nil
	}
	defer dir.Close()
	entries, _ := dir.ReadDir(maxOverviewEntries + 1) // a folder that fails has none
	if len(entries) > maxOverviewEntries {
		return nil
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		if isClutter(entry) || w.permit(filepath.Join(w.dir, name)) != nil {
			continue
		}
		if entry.IsDir() {
			name += "/"
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

func isClutter(entry fs.DirEntry) bool {
	return strings.HasPrefix(entry.Name(), ".") || entry.Name() == "__pycache__" || entry.Name() == "node_modules"
}

func isFolder(name string) bool { return strings.HasSuffix(name, "/") }

func folders(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !isFolder(name) })
}

// spell joins names with spaces, and quotes one that could pass for several, or for the prompt's own text.
func spell(names []string) string {
	words := slices.Clone(names)
	for i, name := range names {
		if quoted := strconv.Quote(name); quoted[1:len(quoted)-1] != name || strings.ContainsAny(name, " <>") {
			words[i] = quoted
		}
	}
	return strings.Join(words, " ")
}
