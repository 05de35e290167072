// Package patch owns reading the two forms of patch that models write: the
// unified diff, and the envelope that starts with "*** Begin Patch". It does no I/O.
package patch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/workspace/internal/edit"
)

// Action is what a patch does to a file.
type Action int

// The actions.
const (
	Update Action = iota // From and To differ only if a plain diff's headers do
	Create
	Delete
	Rename
	Copy
)

// File is the part of a patch that concerns one file.
type File struct {
	Action     Action
	From, To   string // its path before and after; "" where it does not exist
	Executable *bool  // nil leaves the mode alone
	Hunks      []edit.Hunk
}

// reader steps through a patch's lines.
type reader struct {
	lines []string
	at    int
}

func (r *reader) done() bool { return r.at >= len(r.lines) }

func (r *reader) peek(ahead int) string {
	if r.at+ahead >= len(r.lines) {
		return ""
	}
	return r.lines[r.at+ahead]
}

func (r *reader) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d of the patch: %s", r.at+1, fmt.Sprintf(format, args...))
}

// Parse reads a patch. Text before it, and a Markdown fence round it, are ignored.
func Parse(text string) ([]File, error) {
	lines := strings.Split(strings.TrimSuffix(strings.TrimPrefix(text, "\ufeff"), "\n"), "\n")
	first := slices.IndexFunc(lines, func(line string) bool {
		return opensEnvelope(line) || strings.HasPrefix(line, "diff --git ") || strings.HasPrefix(line, "--- ")
	})
	if first < 0 {
		return nil, errNoFiles
	}
	if strings.HasSuffix(lines[first], "\r") {
		for i := range lines {
			lines[i] = strings.TrimSuffix(lines[i], "\r")
		}
	}
	if slices.ContainsFunc(lines[:first], isFence) {
		for i := len(lines) - 1; i > first; i-- {
			if isFence(lines[i]) {
				lines = lines[:i]
				break
			}
		}
	}
	r := &reader{lines, first}
	read := r.unified
	if opensEnvelope(lines[first]) {
		read = r.envelope
	}
	files, err := read()
	if err == nil && len(files) == 0 {
		err = errNoFiles
	}
	return files, err
}

var errNoFiles = errors.New(`the patch names no file; start it with "--- a/PATH" and "+++ b/PATH", or with "*** Begin Patch" and "*** Update File: PATH"`)

func isFence(line string) bool {
	return strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~")
}

func marked(line string) bool { return line != "" && strings.ContainsRune(` +-\`, rune(line[0])) }

// body reads a hunk's lines. One with no mark is context that lost its leading space.
func body(h edit.Hunk, lines []string) edit.Hunk {
	for len(lines) > 0 && lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1]
	}
	for _, line := range lines {
		switch {
		case strings.HasPrefix(line, `\ `) && len(h.Lines) > 0:
			last := h.Lines[len(h.Lines)-1].Op
			h.OldUnended = h.OldUnended || last != edit.Add
			h.NewUnended = h.NewUnended || last != edit.Remove
		case marked(line) && line[0] != '\\':
			h.Lines = append(h.Lines, edit.Line{Op: edit.Op(line[0]), Text: line[1:]})
		default:
			h.Lines = append(h.Lines, edit.Line{Op: edit.Keep, Text: line})
		}
	}
	return h
}

// finish checks a file's part, and joins a new file's hunks into one.
func (f *File) finish() error {
	if f.Action == Update && len(f.Hunks) == 0 && f.Executable == nil {
		return fmt.Errorf("the patch has no hunk for %s; start each with a line of @@", f.To)
	}
	if f.Action != Create {
		return nil
	}
	var whole edit.Hunk
	for _, h := range f.Hunks {
		for _, line := range h.Lines {
			if line.Op != edit.Add && line != (edit.Line{Op: edit.Keep}) {
				return fmt.Errorf("every line of the new file %s must start with +, and %.80q does not", f.To, line.Text)
			}
			whole.Lines = append(whole.Lines, edit.Line{Op: edit.Add, Text: line.Text})
		}
		whole.NewUnended = h.NewUnended
	}
	f.Hunks = []edit.Hunk{whole}
	return nil
}
