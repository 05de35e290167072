package patch

import (
	"errors"
	"strings"

	"github.com/troupe-agent/troupe/actors/workspace/internal/edit"
)

const (
	beginPatch = "*** Begin Patch"
	endPatch   = "*** End Patch"
	endOfFile  = "*** End of File"
	moveTo     = "*** Move to:"
)

func opensEnvelope(line string) bool {
	_, ok := fileHeader(line)
	return ok || strings.HasPrefix(strings.TrimSpace(line), beginPatch)
}

func fileHeader(line string) (File, bool) {
	verb, path, _ := strings.Cut(line, ":")
	path = unquote(strings.TrimSpace(path))
	switch verb {
	case "*** Add File":
		return File{Action: Create, To: path}, true
	case "*** Delete File":
		return File{Action: Delete, From: path}, true
	case "*** Update File":
		return File{Action: Update, From: path, To: path}, true
	}
	return File{}, false
}

func (r *reader) envelope() ([]File, error) {
	var files []File
	open := false
	for !r.done() {
		line := strings.TrimSpace(r.peek(0))
		f, ok := fileHeader(line)
		switch {
		case ok:
			r.at++
			if err := r.envelopeFile(&f); err != nil {
				return nil, err
			}
			files = append(files, f)
			continue
		case strings.HasPrefix(line, beginPatch):
			open = true
		case strings.HasPrefix(line, endPatch):
			open = false
		case line != "" && (open || strings.HasPrefix(line, "*** ")):
			return nil, r.errorf(`expected "*** Add File:", "*** Update File:", "*** Delete File:" or %q, not %.80q`, endPatch, line)
		}
		r.at++
	}
	if open {
		return nil, errors.New(`the patch does not end with "*** End Patch", so it may be cut short; send it again, in parts if it is long`)
	}
	return files, nil
}

func (r *reader) envelopeFile(f *File) error {
	if path, ok := strings.CutPrefix(r.peek(0), moveTo); ok && f.Action == Update {
		f.Action, f.To = Rename, unquote(strings.TrimSpace(path))
		r.at++
	}
	for !r.done() && !strings.HasPrefix(r.peek(0), "*** ") {
		var h edit.Hunk
		for ; strings.HasPrefix(r.peek(0), "@@"); r.at++ {
			if numbered, _ := hunkHeader(r.peek(0)); numbered.Numbered {
				h = numbered
			} else if anchor := strings.TrimSpace(strings.TrimSuffix(r.peek(0)[2:], "@@")); anchor != "" {
				h.Anchors = append(h.Anchors, anchor)
			}
		}
		start := r.at
		for !r.done() && !strings.HasPrefix(r.peek(0), "@@") && !strings.HasPrefix(r.peek(0), "*** ") {
			r.at++
		}
		h = body(h, r.lines[start:r.at])
		if h.AtEnd = strings.TrimSpace(r.peek(0)) == endOfFile; h.AtEnd {
			r.at++
		}
		if len(h.Lines) > 0 {
			f.Hunks = append(f.Hunks, h)
		}
	}
	return f.finish()
}
