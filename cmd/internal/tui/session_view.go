package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/cmd/internal/tui/draw"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/transcript"
)

const (
	headerHeight = 3
	// From roomyWidth on, the conversation has a sidebar.
	roomyWidth, sidebarWidth = 110, 32
)

func (s *session) draw(width, height int) frame {
	if s.thread != nil && s.tab == tabConversation {
		return s.drawThread(width, height)
	}
	s.headed = headerHeight
	foot := s.foot(width, height-headerHeight-1)
	s.bodyHeight = max(0, height-headerHeight-len(foot.lines))
	f := frame{lines: s.header(width), hints: foot.hints, busy: s.working() || s.resuming}
	f.lines = append(f.lines, draw.Indent(s.body(width-2, s.bodyHeight), " ", " ")...)
	f.stack(foot)
	return f
}

func (s *session) header(width int) []string {
	pen, view := s.pen, &s.view
	title := draw.Bold.Text(view.SessionID) + "  " + status(pen, view.ShownStatus(), view.ExitCode)
	if width >= 80 {
		title += "  " + pen.Dim.Text(messages.Headline(view.Task, headlineRunes))
	}
	var tabs, under string
	s.tabEdges = nil
	for _, t := range s.tabs() {
		label, style, line := s.tabLabel(t, width), pen.Dim, pen.Rule.Text
		dash := "─"
		if t == s.tab {
			style, line, dash = draw.Bold+pen.Accent, pen.Accent.Text, "━"
		}
		tabs += " " + style.Text(label) + " "
		under += line(draw.Repeat(dash, pen.Width(label)+2))
		s.tabEdges = append(s.tabEdges, pen.Width(tabs))
	}
	return []string{
		s.banner(title, pen.Dim.Textf(" turn %d", view.Turn), width),
		pen.Spread(tabs, s.meters(width-pen.Width(tabs)-2), width),
		under + s.rule(width-pen.Width(under)),
	}
}

func (s *session) tabLabel(t tab, width int) string {
	switch {
	case t == tabDiff:
		return "Diff"
	case t == tabTasks && s.view.List != nil:
		return "Tasks " + listCount(s.view.List)
	case t == tabTasks && len(s.view.Tasks) > 0:
		return "Tasks " + taskCount(s.view.Tasks)
	case t == tabTasks:
		return "Tasks"
	case t == tabChildren:
		return fmt.Sprint("Children ", len(s.view.Children))
	case width < 90 && len(s.view.Children) > 0 || width < 60:
		return "Talk"
	}
	return "Conversation"
}

// meters draws cost and context, as fully as there is room for.
func (s *session) meters(room int) string {
	pen := s.pen
	used, limit := s.budget()
	for _, cells := range []int{10, 5, 0} {
		text := pen.Dim.Text("cost ") + render.Cost(s.view.Usage) + " "
		if limit != "" && cells > 0 {
			text += pen.Meter(used, cells) + " "
		}
		if limit != "" && cells > 5 {
			text += pen.Dim.Text(limit) + " "
		}
		if percent := s.view.ContextPct; percent != nil {
			text += pen.Dim.Text(" context ") + fmt.Sprintf("%d%% ", *percent) + strings.TrimLeft(pen.Meter(float64(*percent)/100, cells)+" ", " ")
		}
		if pen.Width(text) <= room {
			return text
		}
	}
	return pen.Cut(render.Cost(s.view.Usage)+" ", room)
}

// budget says how much of its limit the latest execution has used, if it has one and all of it has been read.
// A conversation has its limit afresh with each message.
func (s *session) budget() (used float64, limit string) {
	spent := s.view.Usage
	if s.settings == nil || s.view.Conversation || s.view.Executions > 1 && s.talk.first() > s.view.ExecutionSeq {
		return 0, ""
	}
	if s.view.Executions > 1 {
		spent = messages.Usage{}
		for i := len(s.talk.events) - 1; i >= 0 && s.talk.events[i].Seq > s.view.ExecutionSeq; i-- {
			spent = spent.Plus(s.talk.events[i].Usage())
		}
	}
	switch budget := s.settings.Budget; {
	case spent.UnpricedTokens > 0 && spent.CostUSD == 0 && budget.MaxTokensFallback > 0:
		return float64(spent.UnpricedTokens) / float64(budget.MaxTokensFallback), strings.TrimSuffix(render.Cost(messages.Usage{UnpricedTokens: budget.MaxTokensFallback}), " tokens")
	case spent.CostUSD > 0 && budget.MaxUSD > 0:
		return spent.CostUSD / budget.MaxUSD, fmt.Sprintf("$%g", budget.MaxUSD)
	}
	return 0, ""
}

func (s *session) body(width, height int) []string {
	switch s.tab {
	case tabDiff:
		return s.diff.draw(s.pen, width, height)
	case tabTasks:
		return s.tasks.show(s.plans(width), height)
	case tabChildren:
		return s.children.draw(s, width, height)
	}
	talkWidth := width
	if width+2 >= roomyWidth {
		talkWidth -= sidebarWidth + 3
	}
	lines := s.talk.draw(s.pen, talkWidth, max(0, height-1))
	lines = draw.Tall(append(lines, s.activity(talkWidth)), height)
	if talkWidth == width {
		return lines
	}
	return s.pen.Beside(lines, talkWidth, s.pen.Rule.Text(" │ "), draw.Tall(s.sidebar(sidebarWidth), height))
}

// working says that the session is not waiting, for the operator or for its provider.
func (s *session) working() bool {
	return s.view.Status == messages.StatusRunning && !s.view.AnyOutage().Waits()
}

// activity is the line below the conversation.
func (s *session) activity(width int) string {
	var doing, aside string
	switch open := len(s.view.Unanswered()); {
	case s.talk.held:
		aside = s.pen.Accent.Text("↓ more below; esc follows")
	case open > 0 && s.prompt.dialog == nil:
		aside = s.pen.Alert.Text(transcript.Count(open, "open question") + "; /answer")
	}
	switch outage := s.view.AnyOutage(); {
	case s.resuming:
		doing = s.spinner() + s.pen.Dim.Text(" resuming")
	case !s.view.OperatorBlocked && outage.Waits():
		doing = s.pen.Cut(s.pen.Alert.Text("! "+outage.Why()+"; "+outage.Until()), width)
	case s.working():
		doing = s.spinner() + s.pen.Dim.Text(" working · "+age(time.Since(s.view.UpdatedAt)))
	}
	return s.pen.Spread(doing, aside, width)
}

func (s *session) sidebar(width int) (lines []string) {
	pen, view := s.pen, &s.view
	fact := func(label, painted string) {
		lines = append(lines, pen.Cut(pen.Fit(pen.Dim.Text(label), 9)+painted, width))
	}
	lines = append(lines, s.heading(string(view.Mode)))
	fact("model", draw.Plain.Text(view.Model))
	fact("sandbox", draw.Plain.Text(view.Isolation))
	until := view.EndedAt
	if view.Live {
		until = time.Now()
	}
	fact("elapsed", age(until.Sub(view.StartedAt)))
	if view.Traits().Commits {
		fact("branch", draw.Plain.Text(view.Branch))
		fact("commits", fmt.Sprint(view.Commits)+pen.Dim.Text(landing(view)))
		fact("gate", gate(pen, view.Gate))
		if view.PinnedGate != nil {
			fact("", pen.Dim.Text(strings.Join(view.PinnedGate.Command, " ")))
		}
	}
	if view.List != nil {
		return append(append(lines, ""), s.digest(width, false)...)
	}
	if len(view.Tasks) > 0 {
		lines = append(append(lines, "", s.heading("tasks "+taskCount(view.Tasks))), taskGraph(pen, view.Tasks, width, false)...)
	}
	if len(view.ChildRows) > 0 {
		lines = append(lines, "", s.heading("children"))
		for _, child := range view.ChildRows {
			lines = append(lines, pen.Spread(draw.Plain.Text(strings.TrimPrefix(child.SessionID, view.SessionID+"-")), pen.Cut(pen.Dim.Text(child.ShownStatus()), width/2), width))
		}
	}
	return lines
}

func landing(view *messages.View) string {
	switch {
	case view.MergedInto != "":
		return " · merged"
	case view.Unmerged && !view.Live:
		return " · unmerged"
	}
	return ""
}

// foot is what stands below the body: the prompt that waits, the completions and the composer.
func (s *session) foot(width, height int) (f frame) {
	if s.thread != nil {
		return s.threadFoot(width, height)
	}
	var writing frame
	if !s.prompt.focused {
		aside, placeholder := "", "Steer the session, or / for commands"
		if !s.view.Live {
			aside = s.pen.Dim.Text("resume with ") + s.pen.Code.Text(cmp.Or(s.route, s.view.Model))
			if s.route == "" {
				aside += s.pen.Dim.Text(" (recorded)")
			}
			placeholder = "Say what to do next, or / for commands"
		}
		box := s.composer.draw(s.pen, true, aside, placeholder, width, max(1, height/4))
		writing.lines = s.composer.drawOffers(s.pen, width, height-len(box.lines))
		writing.stack(box)
		f.hints = s.hints()
	}
	if room := height - len(writing.lines); s.prompt.dialog != nil && room >= 5 {
		edge := s.pen.Dim
		if s.prompt.focused {
			edge = s.pen.Alert
		}
		asking := s.prompt.dialog.draw(s.pen, edge, width, max(min(room, 10), room*3/4))
		f.stack(asking)
		if s.prompt.focused {
			f.hints = append(slices.Clip(asking.hints), "esc", "write instead", "tab", "next view", "ctrl+x", "stop")
		}
	}
	f.stack(writing)
	return f
}

func (s *session) hints() (hints []string) {
	switch {
	case len(s.composer.offers) > 0:
		return []string{"tab", "complete", "↑↓", "choose", "esc", "close"}
	case s.prompt.dialog != nil:
		return []string{"tab", "answer", "enter", "send", "ctrl+x", "stop", "esc", "back"}
	case s.tab == tabDiff:
		hints = []string{"↑↓", "scroll", "ctrl+n", "next file"}
	case s.tab == tabChildren:
		hints = []string{"←→", "choose", "enter", "open"}
	}
	switch {
	case s.view.Live:
		hints = append(hints, "ctrl+x", "stop")
	case s.view.Unmerged:
		hints = append(hints, "ctrl+g", "merge", "ctrl+r", "resume")
	case s.view.Planned:
		hints = append(hints, "/run", "carry out", "ctrl+r", "resume")
	default:
		hints = append(hints, "ctrl+r", "resume")
	}
	return append(hints, "tab", "views", "esc", "back", "ctrl+c", "quit", "f1", "help", "ctrl+o", "unfold", "pgup", "scroll")
}
