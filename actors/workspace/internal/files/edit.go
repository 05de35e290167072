package files

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/workspace/internal/edit"
)

// Edit is one step of a batch. Kind is replace (or ""), create or overwrite; the last two write New as the whole file.
type Edit struct {
	Old, New, Kind string
	// All replaces every occurrence. So does Expected, if there are just that many.
	All      bool
	Expected int
}

func (e Edit) replaces() bool { return e.Kind == "" || e.Kind == "replace" }

// Edit makes the edits to one file in order, each to the result of the last. It makes all or none.
func (t *Tree) Edit(path string, edits []Edit) (Change, error) {
	if len(edits) == 0 {
		return Change{}, errors.New("edits is empty; give at least one, with old_string and new_string")
	}
	p := &plan{tree: t, hasMarks: slices.ContainsFunc(edits, func(e Edit) bool { return hasMark(e.Old) || hasMark(e.New) })}
	f, err := p.file(path, writing)
	if err != nil {
		return Change{}, err
	}
	if f.after == nil && edits[0].replaces() {
		return Change{}, fmt.Errorf(`%s does not exist (kind "create" makes a new file)%s`, shown(f.path), t.similar(f.path))
	}
	if f.after == nil {
		f.after = &version{mode: f.newMode}
	}
	quotesJSON := func(cells string) bool {
		return !slices.ContainsFunc(edits, func(e Edit) bool { return !strings.Contains(e.Old, `"`) || strings.Contains(cells, e.Old) })
	}
	err = f.rewrite(quotesJSON, func(text string) (edit.Result, error) { return f.editAll(text, edits) })
	if err != nil {
		return Change{}, fmt.Errorf("%s: %w", shown(f.path), err)
	}
	return p.commit()
}

func (f *planned) editAll(text string, edits []Edit) (edit.Result, error) {
	all := edit.Result{Text: text}
	f.replaced = 0
	for i, e := range edits {
		result, err := f.edit(all.Text, e, f.before != nil || i > 0)
		if err == nil && len(result.Text) > maxFileBytes {
			err = errTooLarge
		}
		if err != nil && len(edits) > 1 {
			return all, fmt.Errorf("it is unchanged, as edit %d of %d failed: %w", i+1, len(edits), err)
		}
		if err != nil {
			return all, err
		}
		all = edit.Result{Text: result.Text, Loose: all.Loose || result.Loose}
	}
	return all, nil
}

func (f *planned) edit(text string, e Edit, exists bool) (edit.Result, error) {
	switch {
	case e.replaces() && startsInCharacter(text, e.Old):
		return edit.Result{}, errHalfCharacter
	case e.replaces() && (e.All || e.Expected > 1):
		result, count, err := f.replaceAll(text, e)
		if err == nil && e.Expected > 0 && count != e.Expected {
			err = fmt.Errorf("old_string was expected %d times, and the file has %d", e.Expected, count)
		}
		f.replaced += count
		return result, err
	case e.replaces():
		return edit.Replace(text, e.Old, e.New)
	case e.Kind != "create" && e.Kind != "overwrite":
		return edit.Result{}, fmt.Errorf("unknown kind %.40q; use replace, create or overwrite", e.Kind)
	case e.Old != "" && e.New == "":
		return edit.Result{}, fmt.Errorf("kind %q takes the file's content in new_string, which is empty, and no old_string", e.Kind)
	case !exists:
		return edit.Result{Text: e.New}, nil
	case e.Kind == "create":
		return edit.Result{}, errors.New(`the file already exists; edit it, or use kind "overwrite" to replace all of it`)
	}
	f.overwritten = true
	text, err := edit.Overwrite(text, e.New)
	return edit.Result{Text: text}, err
}
