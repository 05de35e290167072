package session

import (
	"context"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/project"
	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/supervisor"
)

// A directory's instructions come as a notice, so that what was sent before stays as it was. The conversation itself says
// which the model has, and so they come again once a summary or an undo has dropped them.
const (
	instructionsHead = "The project has instructions for a directory that you are working in. " +
		"Follow them for the files under it, also in what you have just changed; there they go over the wider ones.\n"
	instructionsUnread = "Not finished: a directory that you worked in has instructions, which follow. Check your work against them, and finish again."
)

// instructed is what the model has of the project's instructions, and how many bytes more a call may bring.
type instructed struct {
	texts []string
	room  int
}

func (s step) instructed() instructed {
	have := instructed{texts: []string{s.Talk.System.message.Text(messages.BlockText)}, room: max(minRoom, s.room.summariseAt/5)}
	for _, entries := range [][]entry{s.Talk.History, s.Talk.Inbox} {
		for _, e := range entries {
			if text := e.instructions(); text != "" {
				have.texts = append(have.texts, text)
			}
		}
	}
	for _, e := range s.Talk.Inbox { // the calls of one reply share the room
		have.room -= len(e.instructions())
	}
	return have
}

// instructions is the entry's text, if it is a notice of instructions.
func (e entry) instructions() string {
	if e.Kind != messages.KindNotice || e.message == nil {
		return ""
	}
	if text := e.message.Text(messages.BlockText); strings.HasPrefix(text, instructionsHead) {
		return text
	}
	return ""
}

func (c *conversation) instructionsWait() bool {
	return slices.ContainsFunc(c.Inbox, func(e entry) bool { return e.instructions() != "" })
}

// filesOf names the files that a call worked on. A command's workdir counts as a file in it.
func filesOf(ctx context.Context, with *Wiring, admitted tools.Admitted, result tools.Result) []string {
	if command, is := admitted.Arguments.(*tools.RunCommand); is && command.Dir != "" {
		return []string{command.Dir + "/*"}
	}
	if admitted.Owner != tools.Workspace || len(result.Written) > 0 {
		return result.Written
	}
	files, _ := supervisor.Insist(ctx, with.Workspace, &mail.NameFiles{Arguments: admitted.Arguments}) // a workspace that is gone has no files
	return files
}

// due returns the instructions that the model lacks for some files.
func (have instructed) due(ctx context.Context, with *Wiring, files []string) (events []messages.Event) {
	h := with.Host
	// Outside a repository, a folder below may be anybody's download.
	if len(files) == 0 || h.Location.GitDir == "" {
		return nil
	}
	texts, warnings := h.Project(ctx).Nested(project.Work{
		Files: files, Room: have.room,
		Ignored: func(path string) bool { return h.InIgnoredFolder(ctx, path) },
		Given: func(tagEnd string) bool {
			tagEnd = h.Redact(tagEnd)
			return slices.ContainsFunc(have.texts, func(text string) bool { return strings.Contains(text, tagEnd) })
		},
	})
	for _, text := range warnings {
		events = append(events, warning(h.Redact(text)))
	}
	for _, text := range texts {
		events = append(events, mail.Say(messages.KindNotice, instructionsHead+text))
	}
	return events
}
