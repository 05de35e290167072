package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/transcript"
)

// Facts lines up labelled values, leaving out the empty ones.
func Facts(style Style, pairs ...string) string {
	var lines []string
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			lines = append(lines, fmt.Sprintf("  %s %s", style.Dim(fmt.Sprintf("%-11s", pairs[i])), pairs[i+1]))
		}
	}
	return strings.Join(lines, "\n")
}

func startBlock(style Style, view *messages.View, start messages.ExecutionStarted) string {
	pairs := []string{"model", Line(start.Model), "workspace", Line(workspace(view)), "branch", view.Branch, "sandbox", start.Isolation}
	for _, fact := range start.Environment {
		pairs = append(pairs, fact.Label, Line(fact.Value))
	}
	if view.Traits().Commits {
		pairs = append(pairs, "gate", gateCommand(start.Gate))
	}
	return style.Bold("troupe "+string(view.Mode)+" "+view.SessionID) + "\n" + Facts(style, pairs...)
}

// workspace is where a session works. A list has no files of its own.
func workspace(view *messages.View) string {
	if view.List != nil {
		return view.Checkout()
	}
	return view.Workspace
}

func gateCommand(gate *messages.Gate) string {
	if gate == nil {
		return "none"
	}
	return Line(fmt.Sprintf("%s (from %s)", strings.Join(gate.Command, " "), gate.Source))
}

// Approval shows, in full, what the operator is asked to allow.
func Approval(style Style, approval messages.Approval) string {
	text := style.Alert("? approval "+approval.ID) + "\n    " + strings.ReplaceAll(Plain(approval.Prompt), "\n", "\n    ")
	if approval.Why != "" {
		text += "\n      " + style.Dim(Line(approval.Why))
	}
	for _, offer := range approval.Offers {
		text += "\n      " + style.Dim(Line(offer.Answer+": "+offer.Label))
	}
	return text
}

// Questions shows a question set with its numbered options.
func Questions(style Style, set messages.QuestionSet) string {
	text := style.Alert("? question " + set.ID)
	if !set.Blocking {
		text += style.Dim(" (not waiting for it)")
	}
	for _, question := range set.Questions {
		text += "\n    " + strings.ReplaceAll(Plain(question.Question), "\n", "\n    ")
		for i, option := range question.Options {
			text += fmt.Sprintf("\n      %d. %s", i+1, Line(option))
		}
	}
	return text
}

// Pending shows all that a session would like answered, or nothing.
func Pending(style Style, view *messages.View) string {
	var blocks []string
	if view.Approval != nil {
		blocks = append(blocks, Approval(style, *view.Approval))
	}
	for _, set := range view.Unanswered() {
		blocks = append(blocks, Questions(style, set))
	}
	return strings.Join(blocks, "\n")
}

// Session shows a session's state.
func Session(style Style, view *messages.View, now time.Time) string {
	if !view.Live {
		now = view.UpdatedAt
	}
	gate, restarts, context := "none", "", ""
	if view.PinnedGate != nil {
		gate = transcript.GateWord(view.Gate) + ": " + gateCommand(view.PinnedGate)
	}
	if view.Restarts > 0 {
		restarts = fmt.Sprint(view.Restarts)
	}
	if view.ContextPct != nil {
		context = fmt.Sprintf("%d%% full", *view.ContextPct)
	}
	text := style.Bold(view.SessionID) + "  " + style.Status(view.ShownStatus(), view.ExitCode) + "\n" + Facts(style,
		"task", Line(view.TaskLine),
		"forked from", view.ForkedFrom,
		"seeded from", view.SourceSessionID,
		"waits for", Line(view.AnyOutage().String()),
		"detail", Line(view.Detail),
		"summary", Line(messages.Headline(view.EndSummary, lineRunes)),
		"model", Line(view.Model),
		"turn", fmt.Sprint(view.Turn),
		"elapsed", span(now.Sub(view.StartedAt)),
		"usage", Spend(view.Usage),
		"context", context,
		"restarts", restarts,
		"gate", gate,
		"refused", Line(view.Hosts.RefusedNames()),
		"workspace", Line(workspace(view)),
		"changes", changes(view),
		"tasks", progress(view.Tasks),
		"pins", Line(messages.Headline(strings.Join(view.Pins, " | "), lineRunes)),
	)
	if view.List != nil {
		text += "\n" + Digest(style, DigestOf(view))
		if asked := view.HostApproval(); asked != nil { // which is the list's own, and no task's
			text += "\n" + Approval(style, *asked)
		}
		return text
	}
	for _, child := range view.ChildRows {
		text += "\n" + Child(style, child)
	}
	if pending := Pending(style, view); pending != "" {
		text += "\n" + pending
	}
	return text
}

func changes(view *messages.View) string {
	switch {
	case !view.Traits().Commits:
		return ""
	case view.Commits == 0:
		return "no commits"
	case view.Discarded:
		return fmt.Sprintf("%s on %s, discarded", transcript.Count(view.Commits, "commit"), view.Branch)
	case view.LandedChild != "":
		return fmt.Sprintf("merged into %s with its attempt %s", Line(view.MergedInto), view.LandedChild)
	case view.Unmerged:
		return fmt.Sprintf("%s on %s, not merged", transcript.Count(view.Commits, "commit"), view.Branch)
	}
	return fmt.Sprintf("%s on %s, merged into %s", transcript.Count(view.Commits, "commit"), view.Branch, Line(view.MergedInto))
}

// NextSteps says what can be done with a session that has ended, or nothing.
func NextSteps(style Style, view *messages.View) string {
	var review, land, drop, resume string
	if view.Unmerged {
		review, land = "troupe sessions diff "+view.SessionID, "troupe sessions merge "+view.SessionID
	}
	if view.Unmerged && view.Worktree == nil && view.UndoneText == "" {
		drop = "troupe sessions discard " + view.SessionID
	}
	switch {
	case view.Traits().Convenes:
	case view.Conversation:
		resume = "troupe resume " + view.SessionID
	case view.UndoneText != "":
		resume = "troupe resume " + view.SessionID + " --steer TEXT"
	case view.ExitCode != nil && *view.ExitCode != messages.ExitOK:
		resume = "troupe resume " + view.SessionID
	}
	var edit, run string
	if view.Planned && resume == "" {
		review, edit, run = "troupe plan show "+view.SessionID, "troupe plan edit "+view.SessionID, "troupe run --from "+view.SessionID
	}
	return Facts(style, "review", review, "edit", edit, "run", run, "land", land, "drop", drop, "continue", resume)
}

// Sessions lists sessions a line each. With where, it says in which directory they run.
func Sessions(w io.Writer, views []messages.View, now time.Time, where bool) error {
	const taskRunes = 60
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		if !where {
			cells = append(cells[:5], cells[6])
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	row("ID", "STATUS", "TURN", "COST", "UPDATED", "DIRECTORY", "TASK")
	for _, view := range underParents(views) {
		status := view.ShownStatus()
		if outage := view.AnyOutage(); outage != nil {
			status += " · " + cell(outage.Brief())
		}
		status += view.Fate()
		if view.List != nil {
			status += fmt.Sprintf(" · landed: %d of %d", len(view.List.With(messages.ListLanded)), len(view.List.Tasks))
		} else if len(view.Children) > 0 {
			status += fmt.Sprintf(" · children: %d", len(view.Children))
		}
		task := messages.Headline(cmp.Or(view.ContinuedTask, view.Task), taskRunes)
		row(view.SessionID, status, fmt.Sprint(view.Turn), Cost(view.Usage), span(now.Sub(view.UpdatedAt))+" ago", cell(workspace(view)), cell(task))
	}
	return table.Flush()
}

// underParents moves each child to just after its parent, where that is listed.
func underParents(views []messages.View) (ordered []*messages.View) {
	listed, children := map[string]bool{}, map[string][]*messages.View{}
	for i := range views {
		listed[views[i].Key()] = true
	}
	for i := range views {
		var parent string
		if view := &views[i]; view.ParentID != nil && listed[messages.SessionKey(*view.ParentID, view.RepoID)] {
			parent = messages.SessionKey(*view.ParentID, view.RepoID)
		}
		children[parent] = append(children[parent], &views[i])
	}
	var add func(parent string)
	add = func(parent string) {
		for _, view := range children[parent] {
			ordered = append(ordered, view)
			add(view.Key())
		}
	}
	add("")
	return ordered
}

func cell(text string) string { return strings.ReplaceAll(Line(text), "\t", " ") }

// Tree draws the supervision tree.
func Tree(style Style, node messages.Node) string {
	var text strings.Builder
	var draw func(node messages.Node, branch, below string)
	draw = func(node messages.Node, branch, below string) {
		text.WriteString(branch + node.Name)
		if node.Kind == "actor" {
			text.WriteString(style.Dim(fmt.Sprintf("  mailbox %d, restarts %d", node.Mailbox, node.Restarts)))
		}
		text.WriteByte('\n')
		for i, child := range node.Children {
			if i == len(node.Children)-1 {
				draw(child, below+"└─ ", below+"   ")
			} else {
				draw(child, below+"├─ ", below+"│  ")
			}
		}
	}
	draw(node, "", "")
	return strings.TrimSuffix(text.String(), "\n")
}

func progress(tasks []messages.Task) string {
	if len(tasks) == 0 {
		return ""
	}
	open := slices.DeleteFunc(slices.Clone(tasks), func(task messages.Task) bool { return !task.Open() })
	return fmt.Sprintf("%d open of %d", len(open), len(tasks))
}

// Graph draws the tasks, each led by its id, with a task's parts indented below it.
func Graph(style Style, tasks []messages.Task) string {
	var lines []string
	var draw func(parent, indent string)
	draw = func(parent, indent string) {
		for _, task := range tasks {
			if task.Parent != parent {
				continue
			}
			line := fmt.Sprintf("%-4s %s%s", task.ID, indent, Line(strings.TrimPrefix(task.String(), task.ID+" ")))
			if !task.Open() {
				line = style.Dim(line)
			}
			lines = append(lines, line)
			draw(task.ID, indent+"  ")
		}
	}
	draw("", "")
	return cmp.Or(strings.Join(lines, "\n"), "there are no tasks")
}
