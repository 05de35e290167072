package files

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/troupe-agent/troupe/actors/workspace/internal/edit"
	"github.com/troupe-agent/troupe/actors/workspace/internal/notebook"
)

const notebookNote = "[A notebook. Edit its cells as this text, leaving out the outputs. To add a cell, add a heading with no number; to delete one, delete its heading and text.]\n"

// asCells reads a notebook as its cells and outputs, and any other file as it is.
func asCells(r io.Reader, name string, size int64) (text io.Reader, isNotebook bool) {
	if !notebook.Named(name) || size > maxFileBytes {
		return r, false
	}
	var saved strings.Builder
	_, err := io.Copy(&saved, io.LimitReader(r, maxFileBytes))
	if book := notebook.Parse(saved.String()); book != nil && err == nil {
		return strings.NewReader(book.WithOutputs()), true
	}
	return io.MultiReader(strings.NewReader(saved.String()), r), false // a failure to read recurs
}

// rewrite makes a change to the file's text. That of a notebook is its cells; if mayBeJSON says so, a change that
// does not fit those is tried on the file itself, and stands if that is still a notebook.
func (f *planned) rewrite(mayBeJSON func(cells string) bool, change func(text string) (edit.Result, error)) error {
	if !notebook.Named(f.path) {
		return withEncodingAsCause(f.take(change(f.after.text)), f.after.text)
	}
	book := notebook.Parse(f.after.text)
	if book == nil {
		result, err := change(f.after.text)
		if err == nil && notebook.StartsWithHeading(result.Text) {
			result.Text, _, err = notebook.Empty().Save(result.Text)
		}
		return f.take(result, err)
	}
	f.book = book
	result, err := change(book.Sources())
	f.book = nil
	if err != nil {
		if raw, rawErr := change(f.after.text); mayBeJSON(book.Sources()) && rawErr == nil && notebook.Parse(raw.Text) != nil {
			return f.take(raw, nil)
		}
		return fmt.Errorf("%w\n(A notebook is edited as the headings and text of its cells, without their outputs.)", err)
	}
	if notebook.Parse(result.Text) != nil {
		return f.take(result, nil)
	}
	saved, renumbered, err := book.Save(result.Text)
	if renumbered {
		f.remark += " (its cells have new numbers)"
	}
	return f.take(edit.Result{Text: saved, Loose: result.Loose}, err)
}

// replaceAll leaves a notebook's headings alone, so that code, cell or 1 can be replaced like any other text.
func (f *planned) replaceAll(text string, e Edit) (result edit.Result, count int, err error) {
	if f.book == nil {
		return edit.ReplaceAll(text, e.Old, e.New, maxFileBytes)
	}
	var b strings.Builder
	for i, part := range f.book.Parts(text) {
		if i%2 == 0 && e.Old != "" && strings.Contains(part, e.Old) {
			changed, n, err := edit.ReplaceAll(part, e.Old, e.New, maxFileBytes-b.Len())
			if err != nil {
				return result, 0, err
			}
			part, count = changed.Text, count+n
		}
		b.WriteString(part)
	}
	if count == 0 {
		return result, 0, errors.New("old_string was not found within any cell")
	}
	return edit.Result{Text: b.String()}, count, nil
}
