package landing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/clip"
	"github.com/troupe-agent/troupe/messages/transcript"
	"github.com/troupe-agent/troupe/persistence/secrets"
)

const (
	titleRunes = 200
	// summaryBytes keeps a body within GitHub's 65,536 characters.
	summaryBytes = 30_000
)

// private takes the keys and the local paths out of a text.
func (p Push) private(text string) string {
	view := p.View
	for _, dir := range []string{view.OwnTree, view.Workspace, view.Checkout(), view.Repository} {
		text = withoutDir(text, dir, ".")
	}
	dirs := p.Host.Dirs
	for _, dir := range []string{dirs.Home, dirs.Data, dirs.State, dirs.Cache} {
		text = withoutDir(text, dir, "~")
	}
	return p.Host.Redact(text)
}

// public is a text as a title or a commit message may have it.
func (p Push) public(text string) string { return inert(p.private(text)) }

func (p Push) title() string {
	subject := firstLine(wholeMessage(p.View))
	if steps := p.steps(); p.View.List != nil && len(steps) > 0 {
		subject = firstLine(steps[0].Message)
		if len(steps) > 1 {
			subject += ", and " + transcript.Count(len(steps)-1, "more task")
		}
	}
	return inert(messages.Headline(p.private(subject), titleRunes))
}

func (p Push) body(tree, commit string) string {
	verdict := p.verdict(tree)
	return strings.Join([]string{
		messages.BodyStart, "**" + strings.ToUpper(verdict[:1]) + verdict[1:] + ".**",
		"### Summary, in the model's words", fenced(clip.Head(p.private(p.summary()), summaryBytes, "\n[… the rest is cut …]")),
		"### Receipt", fenced(p.private(p.receipt(tree, commit))), messages.BodyEnd,
	}, "\n\n") + "\n"
}

// verdict holds only troupe's own words.
func (p Push) verdict(tree string) string {
	switch view := p.View; {
	case view.Status == "passed" && p.greenOn(tree):
		return "the run passed: the gate is green on these commits"
	case view.Status == "passed":
		return "these commits are unverified: the run's gate was green with other files"
	case view.TestsChanged:
		return fmt.Sprintf("the run ended as `%s`: it does not pass the tests as it found them", view.Status)
	case view.PinnedGate == nil:
		return fmt.Sprintf("the run ended as `%s`, with no gate to test it", view.Status)
	case p.greenOn(tree):
		return fmt.Sprintf("the run ended as `%s`, which is no pass, though the gate is green on these commits", view.Status)
	}
	return fmt.Sprintf("the run did not pass: it ended as `%s`", p.View.Status)
}

// summary names no task that has not landed, as a list is the user's own.
func (p Push) summary() string {
	if list := p.View.List; list != nil {
		var lines []string
		for _, task := range list.With(messages.ListLanded) {
			lines = append(lines, "- "+strings.TrimSpace(cmp.Or(firstLine(task.CommitMessage), task.Title)+"\n  "+messages.Headline(task.Summary, titleRunes)))
		}
		return strings.Join(lines, "\n")
	}
	return cmp.Or(strings.Join(p.History.Summaries, "\n\n"), strings.TrimSpace(p.View.CommitMessage), "It gave none.")
}

// receipt leaves out the gate's output and the facts of this machine.
func (p Push) receipt(tree, commit string) string {
	const mostChecks = 8
	view, receipt := p.View, p.Receipt
	var text strings.Builder
	row := func(label, format string, args ...any) {
		fmt.Fprintf(&text, "%-9s %s\n", label, strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " "))
	}
	row("session", "%s", view.SessionID)
	row("status", "%s", view.Status)
	row("commit", "%.12s, with the tree %.12s", commit, tree)
	if view.PinnedGate == nil {
		row("gate", "none")
	} else {
		row("gate", "%s", messages.Headline(strings.Join(secrets.ShownList(view.PinnedGate.Command), " "), 1000))
	}
	checks := slices.DeleteFunc(receipt.ChecksAndTrials(), func(check messages.Check) bool { return check.Baseline && check.Tree != tree })
	for _, check := range checks[max(0, len(checks)-mostChecks):] {
		row("check", "%s", checkLine(check, tree))
	}
	if len(p.withheld) > 0 {
		row("missing", "what the run wrote to the filtered (LFS) %s", messages.SomeOf(p.withheld))
	}
	altered := receipt.Altered
	if list := view.List; list != nil {
		row("tasks", "%d landed, %d left", len(list.With(messages.ListLanded)), list.Left())
		altered = alteredByTasks(list)
	}
	switch {
	case len(altered) > 0:
		row("altered", "the run %s", messages.Headline(messages.Alterations(altered), 4000))
	case altered != nil:
		row("altered", "no test file or gate script was changed or deleted")
	}
	if review := receipt.Review; len(review.Panels) > 0 {
		row("review", "%d blocking, %s, %d abstained (%s)", review.OpenCounts["block"], transcript.Count(review.OpenCounts["warn"], "warning"),
			len(review.Panels[len(review.Panels)-1].Abstained), review.Freshness)
	}
	row("model", "%s", view.Model)
	if view.Usage.CostUSD > 0 {
		row("cost", "%s", view.Usage.Dollars(2))
	}
	return text.String()
}

func alteredByTasks(list *messages.TaskList) []messages.Alteration {
	all := []messages.Alteration{}
	for _, task := range list.With(messages.ListLanded) {
		for _, altered := range task.Altered {
			if !slices.Contains(all, altered) {
				all = append(all, altered)
			}
		}
	}
	return all
}

func checkLine(check messages.Check, tree string) string {
	word := transcript.GateWord(check.Word)
	if check.NoTests {
		word = "no tests ran"
	}
	line := fmt.Sprintf("%s, exit code %d, in sandbox %s, on tree %.12s", word, check.ExitCode, check.Environment, check.Tree)
	switch {
	case check.Trial != nil && check.Trial.Of == messages.TrialOriginalTests:
		line += " (with the original tests)"
	case len(check.Uncommitted) > 0:
		line += " (with files outside git)"
	case check.Tree == tree:
		line += " (this one)"
	}
	return line
}
