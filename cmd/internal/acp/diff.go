package acp

import (
	"cmp"
	"strconv"
	"strings"

	protocol "github.com/coder/acp-go-sdk"
)

// hunk is a stretch of a file, before and after. line is where it starts afterwards.
type hunk struct {
	path          string
	created       bool
	line          int64
	before, after string
}

// diffs gives an editor each hunk of a unified diff as its old and new text. The journal
// has no more of a file than that. What is no hunk, such as the mark of a cut, follows as text.
func (t *transcript) diffs(unified string) (content []protocol.ToolCallContent, locations []protocol.ToolCallLocation) {
	hunks, remarks := readHunks(unified)
	for _, h := range hunks {
		path, inside := t.inWorkspace(h.path)
		if !inside {
			continue
		}
		diff := protocol.ToolDiffContent(path, h.after, h.before)
		if h.created {
			diff = protocol.ToolDiffContent(path, h.after)
		}
		content, locations = append(content, diff), append(locations, protocol.ToolCallLocation{Path: path, Line: new(max(h.line, 1))})
	}
	return append(content, verbatim(remarks)...), locations
}

// readHunks goes by each hunk's counts, since a removed line may look like a file's header.
func readHunks(unified string) (hunks []hunk, remarks string) {
	var from, to string
	var old, fresh int64 // the lines that the open hunk still has
	var last byte
	for line := range strings.Lines(unified) {
		switch mark := line[0]; {
		case mark == '\\' && len(hunks) > 0:
			hunks[len(hunks)-1].dropNewline(last)
		case (old > 0 || fresh > 0) && strings.IndexByte(" -+", mark) >= 0:
			h := &hunks[len(hunks)-1]
			if last = mark; mark != '+' {
				h.before, old = h.before+line[1:], old-1
			}
			if mark != '-' {
				h.after, fresh = h.after+line[1:], fresh-1
			}
		case strings.HasPrefix(line, "--- "):
			from = fileOf(line)
		case strings.HasPrefix(line, "+++ "):
			to = fileOf(line)
		case strings.HasPrefix(line, "@@ ") && len(strings.Fields(line)) > 2:
			h, ranges := hunk{path: cmp.Or(to, from), created: from == ""}, strings.Fields(line)
			_, old = lineRange(ranges[1])
			h.line, fresh = lineRange(ranges[2])
			hunks = append(hunks, h)
		case mark == '[' || strings.HasPrefix(line, "Binary files "):
			remarks += line
		}
	}
	return hunks, remarks
}

func (h *hunk) dropNewline(mark byte) {
	if mark != '+' {
		h.before = strings.TrimSuffix(h.before, "\n")
	}
	if mark != '-' {
		h.after = strings.TrimSuffix(h.after, "\n")
	}
}

// fileOf reads the path in a header, less its a/ or b/. /dev/null is none.
func fileOf(header string) string {
	name := strings.TrimRight(header[len("--- "):], "\t\n")
	if plain, err := strconv.Unquote(name); err == nil {
		name = plain
	}
	if name == "/dev/null" {
		return ""
	}
	_, path, _ := strings.Cut(name, "/")
	return path
}

// lineRange reads -START,COUNT or +START, where a count that is left out is 1.
func lineRange(text string) (start, count int64) {
	first, second, _ := strings.Cut(text[1:], ",")
	start, _ = strconv.ParseInt(first, 10, 64) // a header that was cut short counts as nothing
	count, _ = strconv.ParseInt(cmp.Or(second, "1"), 10, 64)
	return start, count
}
