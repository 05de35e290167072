package files

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/workspace/internal/edit"
	"github.com/troupe-agent/troupe/actors/workspace/internal/patch"
)

// Patch applies a unified diff, or a patch that starts with "*** Begin Patch", to all of its files or to none.
func (t *Tree) Patch(text string) (Change, error) {
	if len(text) > maxFileBytes {
		return Change{}, fmt.Errorf("the patch is over the limit of %d MiB; send it in parts", maxFileBytes>>20)
	}
	parts, err := patch.Parse(text)
	p := &plan{tree: t, hasMarks: hasMark(text)}
	for i := 0; err == nil && i < len(parts); i++ {
		err = p.patch(t.settle(parts[i]))
	}
	if err != nil {
		return Change{}, fmt.Errorf("no file was changed: %w", err)
	}
	return p.commit()
}

func (t *Tree) exists(path string) bool {
	rel, err := t.resolve(path, reading)
	if err == nil {
		_, err = t.root.Lstat(rel)
	}
	return err == nil
}

// settle decides, from the files that exist, what a plain diff with two different names means.
func (t *Tree) settle(part patch.File) patch.File {
	if part.Action != patch.Update || part.From == part.To {
		return part
	}
	_, fromRest, _ := strings.Cut(part.From, "/")
	_, toRest, _ := strings.Cut(part.To, "/")
	switch from, to := t.exists(part.From), t.exists(part.To); {
	case from && slices.Contains([]string{".new", ".modified"}, strings.TrimPrefix(part.To, part.From)):
		part.To = part.From
	case to && (!from || strings.HasPrefix(part.From, part.To)): // x.orig and x
		part.From = part.To
	case !from && fromRest == toRest && toRest != "": // old/x and new/x
		part.From, part.To = toRest, toRest
	default:
		part.Action = patch.Rename
	}
	return part
}

func (p *plan) patch(part patch.File) error {
	a := writing
	if part.Action == patch.Delete || part.Action == patch.Rename && part.From != part.To {
		a = unlinking
	}
	f, err := p.file(cmp.Or(part.From, part.To), a)
	if err != nil {
		return err
	}
	switch {
	case f.after != nil && part.Action == patch.Create:
		return fmt.Errorf("%s already exists; update it, or delete it earlier in the patch", shown(f.path))
	case f.after == nil && (part.Action == patch.Create || part.Action == patch.Update && fillsEmptyFile(part.Hunks)):
		f.after = &version{mode: f.newMode}
	case f.after == nil:
		return p.tree.explain(f.path, fs.ErrNotExist)
	case part.Action == patch.Delete:
		return f.remove(part.Hunks)
	case part.Action == patch.Rename, part.Action == patch.Copy:
		if f, err = p.move(f, part); err != nil {
			return err
		}
	}
	if len(part.Hunks) > 0 {
		mayBeJSON := func(string) bool { return true } // a hunk matches whole lines
		if err := f.rewrite(mayBeJSON, func(text string) (edit.Result, error) { return edit.Apply(text, part.Hunks) }); err != nil {
			return fmt.Errorf("%s: %w", shown(f.path), err)
		}
	}
	if part.Executable != nil && *part.Executable {
		f.after.mode |= 0o100 | f.after.mode&0o044>>2
	} else if part.Executable != nil {
		f.after.mode &^= 0o111
	}
	return nil
}

func fillsEmptyFile(hunks []edit.Hunk) bool {
	return len(hunks) == 1 && hunks[0].Numbered && hunks[0].Start == 0 &&
		!slices.ContainsFunc(hunks[0].Lines, func(line edit.Line) bool { return line.Op != edit.Add })
}

// remove deletes a file, unless the patch shows content that is not all of the file's.
func (f *planned) remove(hunks []edit.Hunk) error {
	if len(hunks) > 0 && f.after.link == "" {
		rest, err := edit.Apply(f.after.text, hunks)
		if err == nil && strings.Trim(rest.Text, "\ufeff \t\r\n") != "" {
			err = errors.New("it holds lines that the patch does not show; read it, or leave out the hunks to delete it regardless")
		}
		if err != nil {
			return fmt.Errorf("%s cannot be deleted: %w", shown(f.path), err)
		}
	}
	f.after = nil
	return nil
}

func (p *plan) move(from *planned, part patch.File) (*planned, error) {
	if from.after.link != "" {
		return nil, fmt.Errorf("%s is a link; move it with a command", shown(from.path))
	}
	to, err := p.file(part.To, writing)
	if err != nil || to == from {
		return to, err
	}
	if to.after != nil {
		return nil, fmt.Errorf("%s already exists, so %s cannot take its name; delete it earlier in the patch", shown(to.path), shown(from.path))
	}
	to.after = new(*from.after)
	if part.Action == patch.Rename {
		from.after, from.movedTo, to.movedFrom = nil, to, from
	}
	return to, nil
}
