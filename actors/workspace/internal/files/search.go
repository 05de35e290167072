package files

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	maxMatches = 500
	maxContext = 50
	maxOffset  = 5000
	batchFiles = 64
)

// Scope says which files to look at. An ignored file or directory counts when Path names it.
type Scope struct {
	Path, Glob string
	Exclude    []string
	// Candidates are the files that git does not ignore, relative to the root; nil means every file outside .git.
	Candidates []string
}

// Query says what to search for, and how to show it.
type Query struct {
	Pattern       string
	Before, After int // lines of context
	// FilesOnly names each file with a match, and Count also says how many of its lines have one.
	FilesOnly, Count bool
	// Offset results are passed over. A Limit of 0 is as many as a result may hold.
	Offset, Limit int
}

// most is how many results must be found.
func (q Query) most() int { return q.Offset + q.Limit }

// Search returns the lines that match a Go regular expression, as path:line:text, and those round them as path-line-text.
func (t *Tree) Search(ctx context.Context, scope Scope, q Query) (string, error) {
	p, err := compile(q.Pattern)
	if err != nil {
		return "", err
	}
	if min(q.Before, q.After, q.Offset, q.Limit) < 0 || max(q.Before, q.After) > maxContext || q.Offset > maxOffset {
		return "", fmt.Errorf("context can be 0 to %d lines, offset 0 to %d, and limit not negative; read_file shows more of a file", maxContext, maxOffset)
	}
	if q.Limit == 0 || q.Limit > maxMatches {
		q.Limit = maxMatches
	}
	names, err := t.inScope(ctx, scope)
	if err != nil {
		return "", err
	}
	found := t.searchAll(ctx, p, q, names)
	if err := ctx.Err(); err != nil {
		return "", fmt.Errorf("the search was stopped: %w", err)
	}
	return found.report(q, len(names)), nil
}

// inScope lists the files in order. Some may be gone.
func (t *Tree) inScope(ctx context.Context, scope Scope) ([]string, error) {
	for _, glob := range append([]string{scope.Glob}, scope.Exclude...) {
		if !doublestar.ValidatePattern(glob) {
			return nil, fmt.Errorf("%.200q is not a valid glob; write it like *.go, src/**/*.ts or *.{c,h}", glob)
		}
	}
	rel, err := t.resolve(scope.Path, reading)
	if err != nil {
		return nil, err
	}
	info, err := t.root.Lstat(rel)
	if err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		err = errSpecial
	}
	if err != nil {
		return nil, t.explain(rel, err)
	}
	if !info.IsDir() {
		return []string{rel}, nil
	}
	glob := scope.Glob
	for _, root := range []string{t.dir, t.alias} {
		if root != "" && strings.HasPrefix(glob, root+"/") {
			glob = "." + glob[len(root):]
		}
	}
	return slices.DeleteFunc(t.filesUnder(ctx, rel, scope.Candidates), func(name string) bool {
		return !globbed(glob, rel, name) || excluded(scope.Exclude, rel, name)
	}), nil
}

// excluded says whether a glob matches a file, or a directory between it and dir.
func excluded(globs []string, dir, name string) bool {
	for ; len(globs) > 0 && name != dir && name != "."; name = filepath.Dir(name) {
		if slices.ContainsFunc(globs, func(glob string) bool { return glob != "" && globbed(glob, dir, name) }) {
			return true
		}
	}
	return false
}

func (t *Tree) filesUnder(ctx context.Context, dir string, candidates []string) []string {
	var names []string
	for _, name := range candidates {
		name = filepath.Clean(name)
		if filepath.IsLocal(name) && name != dir && (dir == "." || within(dir, name)) && !t.isHidden(name) {
			names = append(names, name)
		}
	}
	if candidates == nil || len(names) == 0 && dir != "." {
		names = t.walk(ctx, dir, nil)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (t *Tree) walk(ctx context.Context, dir string, names []string) []string {
	entries, err := t.entries(dir)
	if err != nil {
		return append(names, dir+"/unreadable") // fails to open in turn, and so is counted
	}
	for _, entry := range entries {
		switch name := filepath.Join(dir, entry.Name()); {
		case ctx.Err() != nil, inGit(entry.Name()):
		case entry.IsDir():
			names = t.walk(ctx, name, names)
		case entry.Type().IsRegular():
			names = append(names, name)
		}
	}
	return names
}

// globbed matches a glob, or several with commas between them: any of those with no leading !, and all of the others.
func globbed(glob, dir, name string) bool {
	globs := splitGlobs(glob)
	if len(globs) < 2 {
		return glob == "" || globbedOnce(glob, dir, name)
	}
	wanted, found := false, false
	for _, one := range globs {
		matches := globbedOnce(one, dir, name)
		if !strings.HasPrefix(one, "!") {
			wanted, found = true, found || matches
		} else if !matches {
			return false
		}
	}
	return found || !wanted || globbedOnce(glob, dir, name) // a name may have a comma
}

// splitGlobs cuts at the commas outside braces and brackets.
func splitGlobs(list string) (globs []string) {
	depth, from := 0, 0
	for i := 0; i < len(list); i++ {
		switch c := list[i]; {
		case c == '\\':
			i++
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		case c == ',' && depth == 0:
			globs, from = append(globs, strings.TrimSpace(list[from:i])), i+1
		}
	}
	return append(globs, strings.TrimSpace(list[from:]))
}

// globbedOnce matches a glob with no slash against the base name, and any other
// against the path from the root or from dir. A leading ! inverts it.
func globbedOnce(glob, dir, name string) bool {
	glob, inverted := strings.CutPrefix(glob, "!")
	if !strings.Contains(glob, "/") {
		return doublestar.MatchUnvalidated(glob, filepath.Base(name)) != inverted
	}
	if glob = strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/"); strings.HasSuffix(glob, "/") {
		glob += "**"
	}
	matched := doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob, strings.TrimPrefix(name, dir+"/"))
	return matched != inverted
}

// findings are the matches in some files, and a count of those that were passed over.
type findings struct {
	lines                        []string // one for each match, with its context
	binary, unreadable, withheld int
}

// searchAll hands out batches in order and finishes each that it starts, so
// that stopping early gives the same first matches every time.
func (t *Tree) searchAll(ctx context.Context, p *pattern, q Query, names []string) findings {
	batches := slices.Collect(slices.Chunk(names, batchFiles))
	results := make([]findings, len(batches))
	var next, matches atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 8, len(batches)) {
		workers.Go(func() {
			s := &scanner{pattern: p, query: q, tree: t}
			for matches.Load() <= int64(q.most()) && ctx.Err() == nil {
				i := int(next.Add(1)) - 1
				if i >= len(batches) {
					return
				}
				results[i] = t.searchBatch(ctx, s, batches[i])
				matches.Add(int64(len(results[i].lines)))
			}
		})
	}
	workers.Wait()
	var all findings
	for _, r := range results {
		all = findings{append(all.lines, r.lines...), all.binary + r.binary, all.unreadable + r.unreadable, all.withheld + r.withheld}
	}
	return all
}

func (t *Tree) searchBatch(ctx context.Context, s *scanner, names []string) findings {
	s.findings = findings{}
	var dir *os.File
	var dirErr error
	opened := ""
	for _, name := range names {
		if parent := filepath.Dir(name); parent != opened {
			dir.Close()
			dir, dirErr = t.openDir(parent)
			opened = parent
		}
		err := dirErr
		if err == nil && !s.full() {
			err = s.scanFile(ctx, dir, name)
		}
		if os.IsPermission(err) {
			s.unreadable++
		} else if errors.Is(err, errWithheld) {
			s.withheld++
		}
	}
	dir.Close()
	return s.findings
}

func (f findings) report(q Query, searched int) string {
	var b strings.Builder
	for i, line := range f.lines[min(q.Offset, len(f.lines)):] {
		if i == q.Limit || b.Len()+len(line) > maxResultBytes {
			fmt.Fprintf(&b, "[The first %d matches are shown. Narrow the pattern, path or glob to see the rest.]\n", q.Offset+i)
			return b.String()
		}
		if i == 0 {
			line = strings.TrimPrefix(line, gap)
		}
		b.WriteString(line + "\n")
	}
	if len(f.lines) > 0 && len(f.lines) <= q.Offset {
		fmt.Fprintf(&b, "[There are only %d matches.]\n", len(f.lines))
	}
	if len(f.lines) == 0 {
		fmt.Fprintf(&b, "No matches. Files searched: %d.\n", searched-f.binary-f.unreadable-f.withheld)
		if f.binary > 0 {
			fmt.Fprintf(&b, "[Binary files skipped: %d.]\n", f.binary)
		}
	}
	if f.unreadable > 0 {
		fmt.Fprintf(&b, "[Files or directories that could not be read: %d.]\n", f.unreadable)
	}
	if f.withheld > 0 {
		fmt.Fprintf(&b, "[Files of credentials, withheld unless in sandbox.share_paths: %d.]\n", f.withheld)
	}
	return b.String()
}
