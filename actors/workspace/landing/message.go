package landing

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
)

const subjectRunes = 72

// Message is a commit message that a session's work would land with. Task is the id of the task that it is for, if it is for one.
type Message struct{ Task, Text string }

// Messages lists what a merge by a method would write.
func Messages(view *messages.View, method string) (all []Message) {
	if method == "ff_only" {
		return nil
	}
	if method == "tasks" {
		for _, step := range stepsOf(view) {
			all = append(all, step.Message)
		}
	}
	if len(all) == 0 {
		all = append(all, Message{Text: wholeMessage(view)})
	}
	return all
}

// step is the part of a session's branch that ends at a commit.
type step struct {
	Message
	commit string
}

// stepsOf cuts the chain where each task was done. What came after the last is one more step.
func stepsOf(view *messages.View) (steps []step) {
	done := slices.DeleteFunc(slices.Clone(view.Tasks), func(task messages.Task) bool { return task.Commit == "" || task.Commit == view.FromSHA })
	slices.SortFunc(done, func(a, b messages.Task) int { return cmp.Compare(a.DoneSeq, b.DoneSeq) })
	done = slices.CompactFunc(done, func(a, b messages.Task) bool { return a.Commit == b.Commit })
	if len(done) == 0 || len(done) == 1 && done[0].Commit == view.TipSHA && view.CommitMessage != "" {
		return nil
	}
	for _, task := range done {
		text := cmp.Or(strings.TrimSpace(task.CommitMessage), messages.Headline(task.Title, subjectRunes))
		steps = append(steps, step{Message{task.ID, SignedOff(view, text)}, task.Commit})
	}
	if steps[len(steps)-1].commit != view.TipSHA {
		steps = append(steps, step{Message{Text: wholeMessage(view)}, view.TipSHA})
	}
	return steps
}

func gitSteps(view *messages.View) (steps []git.Step) {
	for _, step := range stepsOf(view) {
		steps = append(steps, git.Step{Commit: step.commit, Message: step.Text})
	}
	return steps
}

func wholeMessage(view *messages.View) string { return SignedOff(view, TaskMessage(view)) }

// TaskMessage is the model's, with no trailer. Without one, the subject is the task if that fits, or else the summary's first sentence.
func TaskMessage(view *messages.View) string {
	if given := strings.TrimSpace(view.CommitMessage); given != "" {
		return given
	}
	subject, summary := firstLine(cmp.Or(view.Request, view.Task)), strings.TrimSpace(view.EndSummary)
	if utf8.RuneCountInString(subject) > subjectRunes {
		said, _, _ := strings.Cut(firstLine(summary), ". ")
		if said = strings.TrimSuffix(said, "."); strings.Contains(said, " ") && utf8.RuneCountInString(said) <= subjectRunes {
			subject = said
		}
	}
	if subject == strings.TrimSuffix(summary, ".") {
		summary = ""
	}
	return strings.TrimSpace(messages.Headline(subject, subjectRunes) + "\n\n" + summary)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.TrimSpace(line)
}

// SignedOff parts the subject from the body, names the session, and leaves nothing that a terminal acts on.
func SignedOff(view *messages.View, text string) string {
	text = strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.IsControl(r) {
			return -1
		}
		return r
	}, text)
	subject, body, _ := strings.Cut(strings.TrimSpace(text), "\n")
	paragraphs := []string{strings.TrimSpace(subject), strings.TrimSpace(body), "Troupe-Session: " + view.SessionID}
	paragraphs = slices.DeleteFunc(paragraphs, func(paragraph string) bool { return paragraph == "" })
	if last := len(paragraphs) - 2; last > 0 && endsInTrailers(paragraphs[last]) {
		return strings.Join(paragraphs[:last+1], "\n\n") + "\n" + paragraphs[last+1]
	}
	return strings.Join(paragraphs, "\n\n")
}

// endsInTrailers tells a body whose last paragraph has lines such as Signed-off-by, which git reads only in the last.
func endsInTrailers(body string) bool {
	paragraphs := strings.Split(body, "\n\n")
	for line := range strings.Lines(paragraphs[len(paragraphs)-1]) {
		if key, _, found := strings.Cut(line, ": "); !found || strings.ContainsFunc(key, func(r rune) bool { return r != '-' && !unicode.IsLetter(r) }) {
			return false
		}
	}
	return true
}
