package commands

import (
	"cmp"

	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
)

// listEvents are those of a steer to a task list, which has no model to read it. Plain words are pinned, for the tasks that have yet to start.
func listEvents(view *messages.View, name, text, requestID string) ([]messages.Event, error) {
	if name == messages.DirectiveNow {
		name = ""
	}
	directed := messages.Directed{Name: cmp.Or(name, messages.DirectivePin), Text: text, RequestID: requestID}
	switch directed.Name {
	case messages.DirectiveModel:
		return mail.Events(directed), nil
	case messages.DirectivePin:
		if _, err := pin(view, text); err != nil {
			return nil, messages.Refuse("%v", err)
		}
		return mail.Events(directed), nil
	case messages.DirectiveTask:
		if len(view.List.Tasks) >= messages.MaxListTasks {
			return nil, messages.Refuse("/task: a list holds %d tasks at most; start another", messages.MaxListTasks)
		}
		return mail.Events(directed, messages.TasksListed{Items: []messages.ListItem{{Text: text}}}), nil
	case messages.DirectiveRetire:
		if task := view.List.Find(text); task == nil || task.Status == messages.ListLanded {
			return nil, messages.Refuse("/retire: %q is no task that has yet to land; `troupe sessions show %s` lists them", messages.Headline(text, 40), view.SessionID)
		}
		return mail.Events(directed, messages.TaskRetired{ID: text}), nil
	}
	return nil, messages.Refuse("/%s: a task list has no conversation of its own; steer one of its children, or add to it with /task", name)
}
