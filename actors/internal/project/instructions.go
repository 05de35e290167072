package project

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/persistence/secrets"
)

const (
	maxInstructionBytes    = 64 << 10 // of one file
	maxAllInstructionBytes = 128 << 10
	// leastRoom is too little to give any of a file in.
	leastRoom = 256
)

// Instructions joins the AGENTS.md, or failing that the CLAUDE.md, of the root and of each
// directory down to Subdir, each under its name and followed by its imports.
func (s Source) Instructions() (text string, warnings []string) {
	w, err := open(s.Root, s.Hidden)
	if err != nil {
		return "", []string{fmt.Sprintf("cannot look for AGENTS.md: %v", err)}
	}
	defer w.Close()
	var paths []string
	for _, dir := range slices.Backward(upward(s.Subdir)) {
		if path := w.instructionFile(dir); path != "" {
			paths = append(paths, path)
		}
	}
	r, room := newReading(w, s.KindOf), maxAllInstructionBytes
	for i, path := range paths {
		share := room / (len(paths) - i)
		r.room = share
		if err := r.add(w, path, 0); err != nil {
			r.warn("%q is not read: %v", path, err)
		}
		room -= share - r.room
	}
	return r.text(), r.warnings
}

// Work describes a tool call's files, and what the model already has.
type Work struct {
	// Files are relative to the root.
	Files []string
	// Given says whether the model has the text that starts with a tag that ends so.
	Given func(tagEnd string) bool
	// Ignored says whether an instruction file is in a folder that git ignores.
	Ignored func(path string) bool
	// Room bounds the texts together, in bytes.
	Room int
}

// Nested returns one text for each directory above some files whose instructions the model lacks, outermost first.
// The root's are not among them. Those that there is no room for are left for a later call.
func (s Source) Nested(work Work) (texts, warnings []string) {
	dirs := directoriesOver(work.Files)
	if len(dirs) == 0 {
		return nil, nil
	}
	w, err := open(s.Root, s.Hidden)
	if err != nil {
		return nil, nil // the tool's own result says so
	}
	defer w.Close()
	r := newReading(w, s.KindOf)
	r.given, r.room = work.Given, min(work.Room, maxAllInstructionBytes)
	for _, dir := range dirs {
		path := w.instructionFile(dir)
		if path == "" || r.room < leastRoom || slices.Contains(work.Files, path) || r.has(path) || w.inPackages(dir) || work.Ignored(path) {
			continue
		}
		r.blocks, r.bodies = nil, map[string]bool{}
		if err := r.add(w, path, 0); err != nil && !errors.Is(err, errHidden) {
			r.warn("%q is not read: %v", path, err)
			r.blocks = []string{block(instructionsTag, path, fmt.Sprintf("[Not read: %v.]", err))} // so that it is not tried at every call
		}
		if len(r.blocks) > 0 {
			texts = append(texts, r.text())
		}
	}
	return texts, r.warnings
}

// directoriesOver lists the directories between the root and some files, each after its parent.
func directoriesOver(files []string) (dirs []string) {
	for _, file := range files {
		above := upward(filepath.Dir(file))
		dirs = append(dirs, above[:len(above)-1]...)
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// inPackages says whether a directory holds other people's code, even where git tracks it.
func (w *workspace) inPackages(dir string) bool {
	has := func(dir, name string) bool {
		_, err := w.Lstat(filepath.Join(dir, name))
		return err == nil
	}
	return slices.ContainsFunc(upward(dir), func(dir string) bool {
		name := filepath.Base(dir)
		return name == ".git" || secrets.Packages(name) || name == "vendor" && (has(dir, "modules.txt") || has(dir, "autoload.php"))
	})
}

// instructionFile names the file that holds a directory's instructions, or "".
func (w *workspace) instructionFile(dir string) string {
	for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
		if _, err := w.resolve(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

// OwnInstructions reads the AGENTS.md in troupe's config directory. It is the user's, so its imports may be anywhere
// that is not hidden. Once they lead into the checkout, they stay there.
func (s Source) OwnInstructions(configDir string) (text string, warnings []string) {
	path := filepath.Join(configDir, "AGENTS.md")
	configDir, err := filepath.EvalSymlinks(configDir)
	if _, absent := os.Lstat(path); err != nil || absent != nil {
		return "", nil
	}
	machine, err := open("/", s.Hidden)
	if err != nil {
		return "", []string{fmt.Sprintf("%q is not read: %v", path, err)}
	}
	defer machine.Close()
	machine.home, machine.notes = s.Home, configDir
	checkout, err := open(s.Root, s.Hidden)
	if err != nil {
		return "", []string{fmt.Sprintf("%q is not read: %v", path, err)}
	}
	defer checkout.Close()
	r := newReading(checkout, s.KindOf)
	r.room = maxInstructionBytes
	if err := r.add(machine, path, 0); err != nil {
		r.warn("%q is not read: %v", path, err)
	}
	return r.text(), r.warnings
}

const (
	instructionsTag = "instructions"
	cutMark         = "[Cut here. Read the file for the rest.]"
)

// block delimits body with a tag that it does not itself close.
func block(kind, path, body string) string {
	tag := kind
	if strings.Contains(body, "</"+kind) {
		tag = fmt.Sprintf("%s-%.6x", kind, sha256.Sum256([]byte(body)))
	}
	return fmt.Sprintf("<%s%s%s\n</%[1]s>\n", tag, tagEnd(path), strings.TrimRight(body, "\n"))
}

func tagEnd(path string) string { return fmt.Sprintf(" path=%q>\n", path) }
