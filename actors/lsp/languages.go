package lsp

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/troupe-agent/troupe/actors/internal/tools/diagnostic"
	"github.com/troupe-agent/troupe/messages/clip"
	"github.com/troupe-agent/troupe/persistence/config"
)

// language is how to find, start and read the server for some files.
type language struct {
	name       string
	commands   [][]string
	extensions []string
	settings   string
	// blank stands for a file that is not there yet.
	blank string
	// parsedHere says that troupe's own parser tells of its syntax errors.
	parsedHere bool
	// runsProject says that it runs code of the project's, such as its Python or its TypeScript, wherever its own program is.
	runsProject bool
	// ask replaces the protocol's own ways to learn of errors.
	ask func(*server, context.Context) ([]diagnostic.Error, error)
	// isSyntax knows a syntax error by its source and code.
	isSyntax func(source, code string) bool
	// unresolved are the sources and codes of errors that say a package is missing.
	// Commands may have it all the same, as they install into caches of their own jail.
	unresolved []string
}

// goplsSettings turn off the analyzers that go through every dependency, for warnings that are not shown.
const goplsSettings = `{"gopls": {"staticcheck": false, "diagnosticsTrigger": "Save", "analyses": {
	"printf": false, "lostcancel": false, "nilness": false, "unusedwrite": false, "yield": false, "deprecated": false, "gofix": false, "inline": false}}}`

func builtIn() []language {
	return []language{{
		name: config.Gopls, commands: [][]string{{"gopls"}}, extensions: []string{".go"}, settings: goplsSettings,
		blank: "//go:build ignore\n\npackage ignored\n", parsedHere: true, ask: (*server).askGopls,
		isSyntax:   func(source, _ string) bool { return source == "syntax" },
		unresolved: []string{"BrokenImport", "go list", "go mod tidy"},
	}, {
		name: config.Pyright, commands: [][]string{{"pyright-langserver", "--stdio"}, {"basedpyright-langserver", "--stdio"}},
		extensions: []string{".py", ".pyi"}, runsProject: true,
		settings:   `{"python": {"analysis": {"autoSearchPaths": true}}, "basedpyright": {"analysis": {"typeCheckingMode": "standard"}}}`,
		isSyntax:   func(_, code string) bool { return code == "" },
		unresolved: []string{"reportMissingImports"},
	}, {
		name: config.TypeScript, commands: [][]string{{"typescript-language-server", "--stdio"}},
		extensions: []string{".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"}, runsProject: true,
		settings: `{"disableAutomaticTypingAcquisition": true, "tsserver": {"useSyntaxServer": "never"}}`, ask: (*server).askTypeScript,
		isSyntax:   func(source, _ string) bool { return source == "syntacticDiagnosticsSync" },
		unresolved: []string{"2307", "7016"},
	}}
}

// languages puts the user's servers over the built-in ones.
func languages(settings config.LSP) []language {
	all := builtIn()
	for _, name := range slices.Sorted(maps.Keys(settings.Servers)) {
		at := slices.IndexFunc(all, func(l language) bool { return l.name == name })
		if at < 0 {
			at, all = len(all), append(all, language{name: name, settings: "{}"})
		}
		own, l := settings.Servers[name], &all[at]
		if len(own.Command) > 0 {
			l.commands, l.runsProject = [][]string{own.Command}, false // the operator has asked for this one
		}
		if len(own.Extensions) > 0 {
			l.extensions = own.Extensions
		}
		l.settings = cmp.Or(string(own.Settings), l.settings)
		if !own.Enabled {
			all = slices.Delete(all, at, at+1)
		}
	}
	return all
}

func (l language) takes(path string) bool {
	return slices.ContainsFunc(l.extensions, func(ending string) bool { return strings.HasSuffix(path, "."+strings.TrimLeft(ending, "*.")) })
}

// settingsFor names the project's virtualenv to a server that has settings for Python.
func (l language) settingsFor(root *os.Root, workspace string) json.RawMessage {
	settings := l.settings
	for _, python := range []string{".venv/bin/python", "venv/bin/python"} {
		if _, err := root.Lstat(python); err == nil && gjson.Get(settings, "python").IsObject() && !gjson.Get(settings, "python.pythonPath").Exists() {
			settings, _ = sjson.Set(settings, "python.pythonPath", filepath.Join(workspace, python)) // the path is well formed
		}
	}
	return json.RawMessage(settings)
}

// add appends an error, unless it is only that a package is missing. One that is imported by a relative name is the project's own.
func (l language) add(found []diagnostic.Error, source, code string, e diagnostic.Error) []diagnostic.Error {
	relative := strings.Contains(e.Message, ` ".`) || strings.Contains(e.Message, ` '.`)
	if !relative && (slices.Contains(l.unresolved, source) || slices.Contains(l.unresolved, code)) {
		return found
	}
	e.Syntax = l.isSyntax != nil && l.isSyntax(source, code)
	e.Message = strings.Clone(clip.Head(e.Message, 4096, ""))
	return append(found, e)
}

// languageID is the protocol's name for a file's language, which for most is the ending.
func languageID(path string) string {
	ending := strings.TrimPrefix(filepath.Ext(path), ".")
	return cmp.Or(map[string]string{
		"py": "python", "pyi": "python", "rs": "rust", "rb": "ruby", "cs": "csharp", "kt": "kotlin", "sh": "shellscript",
		"ts": "typescript", "mts": "typescript", "cts": "typescript", "tsx": "typescriptreact",
		"js": "javascript", "mjs": "javascript", "cjs": "javascript", "jsx": "javascriptreact",
		"h": "c", "cc": "cpp", "cxx": "cpp", "hpp": "cpp", "ex": "elixir", "exs": "elixir", "hs": "haskell", "ml": "ocaml", "yml": "yaml",
	}[ending], ending)
}
