package client

import (
	"context"
	"io"
	"os"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/plan"
	"github.com/troupe-agent/troupe/persistence/tasklist"
	"github.com/troupe-agent/troupe/persistence/textfile"
)

// DefaultJobs is how many of a list's tasks are at work at once, unless the operator says.
const DefaultJobs = 4

// ReadList reads the list in a file, or with "-" on stdin.
func ReadList(name string) (list tasklist.List, err error) {
	var saved io.Reader = os.Stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return list, messages.Refuse("cannot read the list %q: %v; name a file of tasks", name, textfile.Cause(err))
		}
		defer file.Close()
		saved = file
	}
	if list, err = tasklist.Read(saved); err != nil {
		return list, messages.Refuse("the list %q cannot be used: %v", name, err)
	}
	return list, nil
}

// PlannedList reads the steps of a session's plan.
func (c *Client) PlannedList(ctx context.Context, id string) (list tasklist.List, err error) {
	view, err := c.Find(ctx, messages.Show{ID: id})
	if err != nil {
		return list, err
	}
	if !view.Planned {
		return list, messages.Refuse("session %s has no plan to take tasks from; name a list with --tasks", view.SessionID)
	}
	written, err := plan.Read(c.Dirs.State, view.Key())
	if err != nil {
		return list, messages.Refuse("%v", err)
	}
	if list, err = tasklist.FromPlan(written); err != nil {
		return list, messages.Refuse("the plan of %s cannot be used: %v; `troupe plan edit %[1]s` opens it", view.SessionID, err)
	}
	return list, nil
}

// ListItems are a list's tasks as their children are told them.
func ListItems(list tasklist.List) (items []messages.ListItem) {
	for _, item := range list.Items {
		if item.Context != "" {
			item.Text += "\n\nThe list has this above the task. It is background, and no work for you:\n" + item.Context
		}
		items = append(items, messages.ListItem{Text: item.Text, After: item.After})
	}
	return items
}
