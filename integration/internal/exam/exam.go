// Package exam reads the tasks that a model is measured on.
//
// A task is a txtar archive whose name starts with its language. The archive's comment is
// the prompt. Files under hidden/ are the tests, those under solution/ pass them, and the rest are given.
package exam

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/tools/txtar"
)

var testCommands = map[string][]string{
	"go": {"go", "test", "-vet=off", "."},
	"py": {"python3", "-B", "-m", "unittest", "hidden_test"},
	"js": {"node", "--test", "hidden_test.mjs"},
}

// Files has the content of each path.
type Files map[string]string

// Task is one piece of work, and the means to mark it.
type Task struct {
	Name, Path, Prompt      string
	Given, Hidden, Solution Files
	// Test runs the hidden tests, and exits with 0 if they pass.
	Test []string
}

// Load reads the tasks that match a pattern, such as tasks/*.txtar.
func Load(pattern string) (tasks []Task, err error) {
	paths, _ := filepath.Glob(pattern) // a malformed pattern matches nothing
	if len(paths) == 0 {
		return nil, fmt.Errorf("no task matches %s", pattern)
	}
	for _, path := range paths {
		task, err := read(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		tasks = append(tasks, task)
	}
	return tasks, nil
}

func read(path string) (Task, error) {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		return Task{}, err
	}
	t := Task{Name: strings.TrimSuffix(filepath.Base(path), ".txtar"), Prompt: strings.TrimSpace(string(archive.Comment)), Given: Files{}, Hidden: Files{}, Solution: Files{}}
	for _, file := range archive.Files {
		if name, is := strings.CutPrefix(file.Name, "hidden/"); is {
			t.Hidden[name] = string(file.Data)
		} else if name, is := strings.CutPrefix(file.Name, "solution/"); is {
			t.Solution[name] = string(file.Data)
		} else {
			t.Given[name] = string(file.Data)
		}
	}
	language, _, _ := strings.Cut(t.Name, "-")
	if t.Test = testCommands[language]; t.Test == nil || t.Prompt == "" || len(t.Hidden) == 0 {
		return t, errors.New("a task needs a name that starts with go-, py- or js-, a prompt, and files under hidden/")
	}
	t.Path, err = filepath.Abs(path)
	return t, err
}

// WriteTo puts the files in dir, in place of whatever has their names. No link there can lead it outside.
func (f Files) WriteTo(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range f {
		if err := errors.Join(root.RemoveAll(name), root.MkdirAll(filepath.Dir(name), 0o755), root.WriteFile(name, []byte(content), 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// Reveal makes dir ready for Test. Go tests that are there would be built with the hidden ones, so they go.
func (t Task) Reveal(dir string) error {
	own, _ := fs.Glob(os.DirFS(dir), "*_test.go") // the pattern is valid
	for _, name := range own {
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return t.Hidden.WriteTo(dir)
}
