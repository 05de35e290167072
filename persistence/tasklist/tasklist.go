// Package tasklist owns reading a list of tasks as people keep one: a Markdown
// checklist or list, one task a line, or the steps of a plan.
package tasklist

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/textfile"
)

// MaxTasks is the most that one list may have open.
const MaxTasks = 1000

const (
	maxTitle = 150
	// maxContext bounds what is said around a task, as a list repeats it for each.
	maxContext = 4000
)

// Item is one open task.
type Item struct {
	// Title is its first line, cut short if that is long. Text is all of it, with its detail.
	Title, Text string
	// Context is what the file says around it: the headings and prose above it, and the items that it is nested in.
	Context string
	// Line is where it starts.
	Line int
	// After is the number, from 1, of the earlier task that it waits for. It is 0 for none.
	After int
}

// List is what a file holds.
type List struct {
	Items []Item
	// Ticked counts the items that are done already.
	Ticked int
	// Prose has the numbers of the lines that are neither in an item nor a heading, and so are no tasks.
	Prose []int
}

// Read parses a list, however an editor saved it. An error leaves the file's name to the caller.
func Read(saved io.Reader) (List, error) {
	text, err := io.ReadAll(io.LimitReader(textfile.Valid(saved), messages.MaxText+1))
	switch {
	case err != nil:
		return List{}, textfile.Cause(err)
	case len(text) > messages.MaxText:
		return List{}, fmt.Errorf("it is over the limit of %d KiB; split it", messages.MaxText>>10)
	case slices.Contains(text, 0):
		return List{}, errors.New("it is not plain text; save it as UTF-8")
	}
	lines, err := scan(ansi.Strip(textfile.WithLF(string(text))))
	if err != nil {
		return List{}, err
	}
	list := outline(lines, isList(lines))
	return list, list.check()
}

func (l List) check() error {
	switch {
	case len(l.Items) > MaxTasks:
		return fmt.Errorf("it has %d tasks, and a list may have %d; split it", len(l.Items), MaxTasks)
	case len(l.Items) > 0:
		return nil
	case l.Ticked > 0:
		return errors.New("it has no task left, as every item is ticked")
	}
	return errors.New(`it has no task; write one on each line, or a list of "- [ ] what to do"`)
}

func newItem(text, context string, line, after int) Item {
	text = strings.TrimSpace(text)
	return Item{Title: messages.Headline(text, maxTitle), Text: text, Context: context, Line: line, After: after}
}
