// Package evidence owns the question of what a green gate is worth: did the run change what the gate relies on?
package evidence

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
)

// maxNamed bounds the files that are named.
const maxNamed = 200

var testPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|/)(tests?|specs?|__tests__|__snapshots__|testdata|e2e)/` +
		`|(^|/)(test_[^/]*|tests?\.\w+|conftest\.py|pytest\.ini|tox\.ini|noxfile\.py|(jest|vitest|playwright)\.config\.\w+|\.mocharc[^/]*|phpunit\.xml[^/]*)$` +
		`|[._-](test|spec)s?\.\w+$|[a-z0-9]Tests?\.\w+$`)
})

// scripts are the files in which a gate's program finds what to run.
var scripts = map[string][]string{
	"make": {"Makefile", "makefile", "GNUmakefile"}, "just": {"justfile"},
	"npm": {"package.json"}, "pnpm": {"package.json"}, "yarn": {"package.json"}, "bun": {"package.json"},
	"pytest": {"pyproject.toml", "setup.cfg"},
}

// Altered returns the test files and gate scripts that a run changed or deleted. New ones weaken nothing.
func Altered(ctx context.Context, repo *git.Repo, view *messages.View, tree string) ([]messages.Alteration, error) {
	files, err := repo.Altered(ctx, view.FromSHA, tree)
	gate, alterations := gateFiles(view.PinnedGate), []messages.Alteration{}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		alteration := messages.Alteration{Path: file, Kind: "gate script", Deleted: files[file]}
		if !gate[file] {
			alteration.Kind = "test"
		}
		if (gate[file] || testPath().MatchString(file)) && len(alterations) < maxNamed {
			alterations = append(alterations, alteration)
		}
	}
	return alterations, err
}

// gateFiles are those that the gate's command line names, or that its programs read.
func gateFiles(gate *messages.Gate) map[string]bool {
	files := map[string]bool{}
	if gate == nil {
		return files
	}
	files[gate.Source] = strings.HasSuffix(gate.Source, ".md")
	for _, word := range strings.FieldsFunc(strings.Join(gate.Command, " "), func(r rune) bool { return strings.ContainsRune(" \t\n;&|()<>'\"=", r) }) {
		for _, name := range append([]string{word}, scripts[path.Base(word)]...) {
			files[path.Join(gate.Dir, name)] = true
		}
	}
	for _, argument := range gate.Command {
		files[path.Join(gate.Dir, argument)] = true
	}
	return files
}
