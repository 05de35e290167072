package files

import (
	"errors"
	"fmt"

	"github.com/troupe-agent/troupe/actors/workspace/internal/edit"
)

// Edit is one step of a batch. Kind is replace (or ""), create or overwrite; the last two write New as the whole file.
type Edit struct{ Old, New, Kind string }

// Edit makes the edits to one file in order, each to the result of the last. It makes all or none.
func (t *Tree) Edit(path string, edits []Edit) (Change, error) {
	if len(edits) == 0 {
		return Change{}, errors.New("edits is empty; give at least one, with old_string and new_string")
	}
	p := &plan{tree: t}
	f, err := p.file(path, writing)
	if err != nil {
		return Change{}, err
	}
	for i, e := range edits {
		if f.after == nil && (e.Kind == "" || e.Kind == "replace") {
			return Change{}, fmt.Errorf(`%s does not exist (kind "create" makes a new file)%s`, shown(f.path), t.similar(f.path))
		}
		if err := f.edit(e); err != nil {
			if len(edits) > 1 {
				return Change{}, fmt.Errorf("%s is unchanged, as edit %d of %d failed: %w", shown(f.path), i+1, len(edits), err)
			}
			return Change{}, fmt.Errorf("%s: %w", shown(f.path), err)
		}
	}
	return p.commit()
}

func (f *planned) edit(e Edit) error {
	switch e.Kind {
	case "", "replace":
		return f.take(edit.Replace(f.after.text, e.Old, e.New))
	case "create", "overwrite":
	default:
		return fmt.Errorf("unknown kind %.40q; use replace, create or overwrite", e.Kind)
	}
	switch {
	case e.Old != "" && e.New == "":
		return fmt.Errorf("kind %q takes the file's content in new_string, which is empty, and no old_string", e.Kind)
	case f.after == nil:
		f.after = &version{mode: f.newMode}
		return f.take(edit.Result{Text: e.New}, nil)
	case e.Kind == "create":
		return errors.New(`the file already exists; edit it, or use kind "overwrite" to replace all of it`)
	}
	text, err := edit.Overwrite(f.after.text, e.New)
	return f.take(edit.Result{Text: text}, err)
}
