// Package parts owns the division of a change into patches that a reviewer can be shown whole.
package parts

import (
	"context"
	"fmt"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/clip"
)

const (
	// size is about the most that one part has.
	size = 160_000
	// mostBytes bounds a change, as each part costs a session for each reviewer.
	mostBytes = 25 * size
)

// Diff returns a change's whole patch, or refuses one that is too large to review.
func Diff(ctx context.Context, h *host.Host, change *messages.Change) (string, error) {
	repo, err := h.Origin().Repo(ctx)
	if err != nil {
		return "", err
	}
	text := clip.HeadWriter{Size: mostBytes + 1}
	if err := repo.ReviewDiff(ctx, change, &text); err != nil {
		return "", err
	}
	if len(text.Kept) > mostBytes {
		return "", messages.Refuse("the diff of %s is over %d MB, which is too large to review; have git ignore what is generated, or review fewer commits at a time",
			change.Title, mostBytes/1_000_000)
	}
	return h.Redact(strings.ToValidUTF8(strings.ReplaceAll(string(text.Kept), "\x00", "␀"), "?")), nil
}

// Split divides a patch between its files, and a file that fits no part between its lines.
func Split(patch string) []string { return split(patch, size) }

func split(patch string, size int) (parts []string) {
	for _, file := range files(patch) {
		for _, piece := range pieces(file, size) {
			if last := len(parts) - 1; last >= 0 && len(parts[last])+len(piece) <= size {
				parts[last] += piece
			} else {
				parts = append(parts, piece)
			}
		}
	}
	return parts
}

func files(patch string) (all []string) {
	for patch != "" {
		end := len(patch)
		if at := strings.Index(patch, "\ndiff --git "); at >= 0 {
			end = at + 1
		}
		all, patch = append(all, patch[:end]), patch[end:]
	}
	return all
}

// pieces gives each piece the file's header, and the line at which it goes on, as findings must cite lines.
func pieces(file string, size int) (all []string) {
	at := strings.Index(file, "\n@@ ")
	if len(file) <= size || at < 0 {
		return []string{file}
	}
	header, next := file[:at+1], 0
	var body strings.Builder
	for line := range strings.Lines(file[at+1:]) {
		for rest := line; rest != ""; {
			some := clip.Head(rest, size/2, "")
			if body.Len() > 0 && len(header)+body.Len()+len(some) > size {
				all = append(all, header+strings.TrimSuffix(body.String(), "\n")+"\n")
				body.Reset()
				fmt.Fprintf(&body, "@@ continued at line %d of the new file @@\n", next)
			}
			body.WriteString(some)
			rest = rest[len(some):]
		}
		switch line[0] {
		case '@':
			_, after, _ := strings.Cut(line, " +")
			_, _ = fmt.Sscanf(after, "%d", &next) // git's header always has it
		case '+', ' ':
			next++
		}
	}
	return append(all, header+body.String())
}
