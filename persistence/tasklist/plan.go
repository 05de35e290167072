package tasklist

import (
	"errors"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/messages/lazy"
)

var (
	stepsHeading = lazy.Regexp(`(?i)^[\W\d]*(?:(?:the|implementation|proposed|ordered)\s+)?(?:steps|tasks|to ?-?do)\b|^[\W\d]*(?:implementation(?: plan)?|plan|changes)\W*$`)
	otherHeading = lazy.Regexp(`(?i)^[\W\d]*(?:(?:open )?questions?|risks?|(?:how to )?(?:check|verif|valid)\w*|testing|test plan|acceptance|context|background|` +
		`notes?|assumptions?|out of scope|(?:non-)?goals?|summary|overview|files|rollback)\b`)
	stepHeading = lazy.Regexp(`(?i)^\W*(?:(?:step|task|phase)\s*\d+|\d+[.):])`)
)

// FromPlan takes a plan's steps as tasks, and leaves out its risks, checks and questions.
// A numbered step waits for the one before it. The text has LF line endings.
func FromPlan(plan string) (List, error) {
	lines, err := scan(plan)
	if err != nil {
		return List{}, err
	}
	lines = stepsOf(lines)
	list := headedSteps(lines)
	if len(list.Items) == 0 {
		list = outline(lines, true)
		putInOrder(list.Items, lines)
	}
	if len(list.Items)+list.Ticked == 0 {
		return List{}, errors.New(`it has no list of steps; add one under "## Steps"`)
	}
	list.Prose = nil
	return list, list.check()
}

// stepsOf is the section that has the steps or, when no heading names one, all but the sections that are known not to.
func stepsOf(lines []line) (steps []line) {
	for i, l := range lines {
		if l.kind == heading && l.level > 1 && stepsHeading().MatchString(l.text) {
			return lines[i+1 : sectionEnd(lines, i)]
		}
	}
	for i := 0; i < len(lines); i++ {
		if l := lines[i]; l.kind == heading && i > 0 && otherHeading().MatchString(l.text) {
			i = sectionEnd(lines, i) - 1
		} else {
			steps = append(steps, l)
		}
	}
	return steps
}

func sectionEnd(lines []line, start int) int {
	for i := start + 1; i < len(lines); i++ {
		if lines[i].kind == heading && lines[i].level <= lines[start].level {
			return i
		}
	}
	return len(lines)
}

// headedSteps reads steps that are sections, such as "### Step 1: add the flag".
func headedSteps(lines []line) (list List) {
	for i := 0; i < len(lines); i++ {
		if lines[i].kind != heading || !stepHeading().MatchString(lines[i].text) {
			continue
		}
		text, end := []string{lines[i].text}, sectionEnd(lines, i)
		for _, l := range lines[i+1 : end] {
			text = append(text, l.raw)
		}
		list.Items = append(list.Items, newItem(strings.Join(text, "\n"), "", lines[i].number, len(list.Items)))
		i = end - 1
	}
	return list
}

// putInOrder has each numbered step wait for the task before it.
func putInOrder(items []Item, lines []line) {
	for i := range items {
		at := slices.IndexFunc(lines, func(l line) bool { return l.number == items[i].Line })
		if stepHeading().MatchString(lines[at].raw) {
			items[i].After = i
		}
	}
}
