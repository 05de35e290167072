package render

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/transcript"
)

// How many lines of each kind of text the live conversation shows. The transcript has all.
const (
	outputLines  = 8
	diffLines    = 60
	gateLines    = 20
	ownLines     = 200
	messageLines = 12
	lineRunes    = 300
)

// Conversation paints a session's transcript as its live view, which only grows. Untrusted
// text is always indented, so it cannot pass for one of troupe's own lines.
type Conversation struct {
	Style
	// View gives the session's names, and Usage what it had spent before the first event shown.
	View  messages.View
	Usage messages.Usage
	// Typed is a message that the terminal already shows, so that it is not shown again.
	Typed string

	fold transcript.Fold
	text bytes.Buffer
	// open is the kind of the reply's text whose line is unfinished.
	open       messages.BlockKind
	midLine    bool
	contextPct int64
	// called is the last call whose start was shown. starting says that the last event started a call.
	called   int64
	starting bool
	children children
}

// Flush writes what has been rendered since the last Flush.
func (c *Conversation) Flush(w io.Writer) error {
	_, err := c.text.WriteTo(w)
	return err
}

// EndLine finishes a line that a streaming reply has open.
func (c *Conversation) EndLine() {
	if c.midLine {
		c.text.WriteByte('\n')
	}
	c.midLine, c.open = false, ""
}

func (c *Conversation) line(format string, args ...any) {
	c.EndLine()
	c.children.drawn = 0
	fmt.Fprintf(&c.text, format+"\n", args...)
}

// block shows untrusted text, indented, and at most limit lines of it: its head, or with tail its end.
func (c *Conversation) block(text string, limit int, tail bool, paint func(string) string) {
	text = strings.TrimRight(text, " \t\r\n")
	if text == "" {
		return
	}
	lines := strings.Split(Plain(text), "\n")
	hidden := len(lines) - limit
	more := c.Dim(fmt.Sprintf("… %d more lines", hidden))
	switch {
	case hidden <= 1:
		hidden = 0
	case tail:
		c.line("    %s", more)
		lines = lines[hidden:]
	default:
		lines = lines[:limit]
	}
	for _, line := range lines {
		if runes := []rune(line); len(runes) > lineRunes {
			line = string(runes[:lineRunes]) + "…"
		}
		c.line("    %s", paint(line))
	}
	if hidden > 0 && !tail {
		c.line("    %s", more)
	}
}

// Delta shows a piece of the reply that is streaming.
func (c *Conversation) Delta(delta messages.Delta) {
	c.fold.Stream(delta)
	c.paintDelta(delta)
}

// Output takes the last lines of the command that is running.
func (c *Conversation) Output(lines string) { c.fold.Output(lines) }

// Running is those lines, until the command's result is shown.
func (c *Conversation) Running() string { return c.fold.Running() }

func (c *Conversation) paintDelta(delta messages.Delta) {
	if delta.Text == "" {
		return
	}
	if c.open != delta.Kind {
		c.EndLine()
	}
	indent, paint := "  ", unpainted
	if delta.Kind == messages.BlockThinking {
		indent, paint = "  ┆ ", c.Dim
	}
	for piece := range strings.Lines(Plain(delta.Text)) {
		words, ended := strings.CutSuffix(piece, "\n")
		if !c.midLine && words != "" {
			c.text.WriteString(paint(indent))
		}
		c.text.WriteString(paint(words))
		if c.midLine = !ended; ended {
			c.text.WriteByte('\n')
		}
	}
	c.open = delta.Kind
}

func unpainted(text string) string { return text }

// Event shows one event.
func (c *Conversation) Event(event messages.Event) {
	c.Usage = c.Usage.Plus(event.Usage())
	if reply, ok := event.Body.(messages.ModelReplied); ok && reply.ContextWindow > 0 {
		c.contextPct = 100 * (reply.Usage.PromptTokens() + reply.Usage.OutputTokens) / reply.ContextWindow
	}
	change := c.fold.Take(event)
	_, starts := event.Body.(messages.ToolStarted)
	joins := starts && c.starting
	if c.starting = starts; joins {
		return // of calls that start together, each but the first is named with its result
	}
	if _, groups := event.Body.(messages.GroupStarted); groups {
		c.children = children{}
	}
	for _, delta := range change.Unstreamed {
		c.paintDelta(delta)
	}
	for _, entry := range change.Entries {
		switch {
		case c.View.List != nil && c.paintOfList(entry):
		case entry.IsStep():
			c.paintStep(entry)
		default:
			c.paintEntry(entry)
		}
	}
}

func (c *Conversation) paintEntry(entry transcript.Entry) {
	switch entry.Kind {
	case transcript.KindStart:
		// Each question of an ask or a chat is an execution, and one start block does for all.
		if !c.View.Traits().Converses || entry.Start.Steer == "" {
			c.line("%s", startBlock(c.Style, &c.View, *entry.Start))
		}
	case transcript.KindPause: // the menu says so, below any rows of children
		c.children.drawn = 0
	case transcript.KindTurn:
		facts := "── turn " + entry.Title
		if c.Usage != (messages.Usage{}) {
			facts += " · " + Cost(c.Usage)
		}
		if c.contextPct > 0 {
			facts += fmt.Sprintf(" · context %d%%", c.contextPct)
		}
		c.line("\n%s", c.Dim(facts))
	case transcript.KindReply:
		c.EndLine()
	case transcript.KindOperator, transcript.KindAside:
		if c.Typed != "" && entry.Kind == transcript.KindOperator && strings.HasPrefix(entry.Text, c.Typed) {
			c.Typed = ""
			return
		}
		limit := diffLines
		if c.View.Conversation { // it is the reply
			limit = math.MaxInt
		}
		c.line("\n%s", c.Bold("» "+Line(entry.Title)))
		c.block(entry.Text, messageLines, false, unpainted)
		c.block(entry.Markdown, limit, false, unpainted)
	case transcript.KindQuestion:
		c.paintRequests(entry)
	case transcript.KindChild:
		c.paintChild(*entry.Child)
		c.paintRequests(entry)
	case transcript.KindEnd:
		c.line("\n%s · %s", c.Bold(c.tone(entry.Tone, entry.Title)), Spend(c.Usage))
		c.block(entry.Markdown, diffLines, false, unpainted)
	default:
		c.paintNote(entry)
	}
}

func (c *Conversation) paintNote(note transcript.Entry) {
	switch {
	case note.Title != "":
		c.line("%s %s", c.tone(note.Tone, note.Title+":"), Line(note.Text))
	case note.Tone == transcript.ToneAlert:
		c.line("%s", c.Alert("! "+Line(note.Text)))
	default:
		c.line("%s", c.tone(note.Tone, "· "+Line(note.Text)))
	}
}

func (c *Conversation) paintRequests(entry transcript.Entry) {
	for _, set := range entry.Questions {
		c.line("%s", Questions(c.Style, set))
	}
	if entry.Approval != nil {
		c.line("%s", Approval(c.Style, *entry.Approval))
	}
}

// paintStep is called when a step starts, and again when it is settled.
func (c *Conversation) paintStep(step transcript.Entry) {
	started, title, subject := step.Tone == transcript.ToneBusy, Line(step.Title), Line(step.Subject)
	switch {
	case step.Outcome == transcript.CutShort: // the turn or the end that follows says enough
	case step.Kind == transcript.KindNotice && c.View.Conversation: // the operator has the same news in other words
	case step.Kind == transcript.KindNotice:
		c.line("%s", c.Dim("· "+subject))
	case step.Kind == transcript.KindCommit:
		subject, _, _ = strings.Cut(subject, " Turn ") // which would repeat the turn above
		c.line("%s %s %s", c.Good("● "+title), subject, c.Dim("· "+step.Outcome))
		c.paintExcerpt(step, outputLines)
	case step.Approval != nil:
		c.paintRequests(step)
	case step.Kind == transcript.KindGate && !started:
		c.paintExcerpt(step, gateLines)
		c.line("%s %s", c.tone(step.Tone, "◆ gate "+step.Outcome), c.Dim("on "+subject))
	case step.Kind == transcript.KindGate:
		c.line("%s %s", c.Accent("◆ "+title+":"), subject)
	case step.Verdict != nil:
		if verdict := Verdict(c.Style, step.Verdict); verdict != "" {
			c.line("%s", verdict)
		}
	case step.Kind == transcript.KindGroup:
		c.line("%s", strings.TrimSpace(c.Accent("◆ "+title)+" "+subject))
	default:
		if step.Kind == transcript.KindCall && (started || c.called != step.Seq) {
			c.called = step.Seq
			c.line("%s", strings.TrimSpace(c.Accent("→ "+title)+" "+subject))
		}
		c.paintResult(step)
	}
}

func (c *Conversation) paintResult(step transcript.Entry) {
	if step.Outcome == transcript.Failed || step.Outcome == transcript.Unknown {
		c.block("error: "+step.Text, outputLines, false, c.Bad)
		return
	}
	c.paintExcerpt(step, outputLines)
	if step.Outcome != "" && step.Tone == transcript.ToneGood {
		c.line("    %s", c.Dim(Line(step.Outcome)))
	} else if step.Outcome != "" {
		c.line("    %s", c.tone(step.Tone, Line(step.Outcome)))
	}
}

func (c *Conversation) paintExcerpt(step transcript.Entry, textLines int) {
	if step.Own {
		c.block(step.Text, ownLines, true, unpainted)
	} else if step.Excerpt != transcript.ExcerptNone {
		c.block(step.Diff, diffLines, false, c.DiffLine)
		c.block(step.Text, textLines, step.Excerpt == transcript.ExcerptTail, c.Dim)
	}
}
