package knowledge

import (
	"context"
	"fmt"
	"strings"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/clip"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/persistence/plan"
)

// maxPart bounds the task, the summary and the diff in a digest.
const maxPart = 20_000

// Digest tells a model what another session was asked, how it ended, and what it
// left: its diff, or its plan as the operator has edited it.
func (l Library) Digest(ctx context.Context, view *messages.View) (string, error) {
	if err := l.Host.StillCleared(view.Labels); err != nil {
		return "", err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "<session id=%q mode=%q outcome=%q>\n", view.SessionID, view.Mode, view.Status)
	part := func(name, content string) {
		if content = strings.TrimSpace(content); content != "" {
			fmt.Fprintf(&text, "<%s>\n%s\n</%[1]s>\n", name, content)
		}
	}
	part("task", head(view.Task))
	part("follow_up", head(view.ContinuedTask))
	part("summary", head(view.EndSummary+"\n"+view.Detail))
	if view.Planned {
		written, err := plan.Read(l.Ledger.StateDir, view.Key())
		if err != nil {
			return "", err
		}
		part("plan", written)
	}
	if view.Commits > 0 {
		diff := clip.HeadWriter{Size: maxPart + 1} // enough for head to see that it must cut
		repo, err := l.Host.Origin().Repo(ctx)
		if err == nil && repo.Diff(ctx, view.FromSHA, view.TipSHA, git.DiffOptions{}, &diff) == nil { // a pruned branch has none to give
			part("diff", head(string(diff.Kept)))
		}
	}
	if strings.Contains(text.String(), messages.RedactionMark) {
		if err := l.inheritMarks(view); err != nil {
			return "", err
		}
	}
	return text.String() + "</session>", nil
}

// inheritMarks has a mark that stood for a key in another session stand for one in this, too.
func (l Library) inheritMarks(view *messages.View) error {
	return l.Ledger.Replay(view.Key(), 0, func(event messages.Event) {
		if _, hidden := event.Body.(messages.KeyHidden); hidden {
			l.Host.NoteRedacted()
		}
	})
}

func head(text string) string { return clip.Head(text, maxPart, "\n[… the rest is cut …]") }
