package session

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/troupe-agent/troupe/cmd/internal/cli/verb"
	"github.com/troupe-agent/troupe/cmd/internal/client"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/transcript"
)

// listFlags make a run a task list.
type listFlags struct {
	Tasks *string `long:"tasks" value-name:"FILE" unquote:"false" description:"Work through a list, such as a Markdown checklist, with a commit for each task; - is stdin"`
	Jobs  *int    `long:"jobs" value-name:"N" description:"How many of the list's tasks are at work at once, by default 4; with --from and no --tasks, the plan's steps are the list"`
}

// checkList refuses the flags that make no sense beside a list.
func (c *runCommand) checkList() error {
	switch {
	case c.Tasks == nil && c.From == "":
		return messages.Refuse("--jobs is for a list; name one with --tasks FILE, or a plan with --from ID")
	case c.Jobs != nil && (*c.Jobs < 1 || *c.Jobs > messages.MaxJobs):
		return messages.Refuse("--jobs is %d; give 1 to %d", *c.Jobs, messages.MaxJobs)
	case c.Args.Task != nil:
		return messages.Refuse("a list takes no TASK beside it; add that to the list, or give it to every task with --pin")
	case c.Interactive:
		return messages.Refuse("a list is no conversation; leave -i out, and add to it with `troupe steer ID '/task TEXT'`")
	case c.Parallel != "":
		return messages.Refuse("--parallel makes attempts at one task, and cannot go with a list; --jobs says how many tasks run at once")
	case c.Standing != "":
		return messages.Refuse("a list ends when its tasks do, so it cannot have --standing; leave that out")
	case c.Tasks != nil && isStdin(*c.Tasks) && slices.ContainsFunc(c.Files, isStdin):
		return messages.Refuse("stdin can be read only once; give the list or the attachment as a file")
	case c.Decompose:
		return messages.Refuse("a list is its own task graph; leave --decompose out")
	case c.DirtyTree == "include":
		return messages.Refuse("a list starts from HEAD; commit what its tasks need, and leave --dirty-tree out")
	}
	return nil
}

// startList starts the run that works through a file's tasks, or a plan's.
func (c *runCommand) startList(ctx context.Context, a *verb.App, request *messages.Run) error {
	if err := c.checkList(); err != nil {
		return err
	}
	request.Jobs = *cmp.Or(c.Jobs, new(client.DefaultJobs))
	if c.Tasks == nil {
		list, err := a.PlannedList(ctx, c.From)
		if err != nil {
			return err
		}
		request.Tasks = client.ListItems(list)
		return c.start(ctx, a, request, nil)
	}
	list, err := client.ReadList(*c.Tasks)
	if err != nil {
		return err
	}
	if len(list.Prose) > 0 {
		var numbers []string
		for _, number := range list.Prose {
			numbers = append(numbers, strconv.Itoa(number))
		}
		verb.Warn(fmt.Sprintf("the list has %s; text that is in no item is only background to those below it (line %s)",
			transcript.Count(len(list.Items), "open item"), messages.SomeOf(numbers)))
	}
	name := "Work through " + strconv.Quote(filepath.Base(*c.Tasks))
	if slices.Contains([]string{"/dev", "/dev/fd"}, filepath.Dir(*c.Tasks)) || *c.Tasks == "-" {
		name = "Work through a list"
	}
	request.Tasks = client.ListItems(list)
	return c.start(ctx, a, request, &name)
}
