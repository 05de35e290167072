package tui

import (
	"context"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/troupe-agent/troupe/cmd/internal/client"
	"github.com/troupe-agent/troupe/cmd/internal/terminal"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/config"
)

// followed is a session whose conversation is kept up to date.
type followed struct {
	view messages.View
	talk conversation
}

// follow reads the last page of the conversation and then all that comes, until ctx ends.
func (f *followed) follow(ctx context.Context, a *app, key string, changed func(news []messages.Event)) {
	go func() {
		view, events, err := a.daemon.Open(ctx, key)
		if err != nil {
			a.post(ctx, func() { a.fail(err) })
			return
		}
		a.post(ctx, func() {
			f.view = view
			f.talk.prepend(events)
			changed(nil)
		})
		for update, err := range a.daemon.Follow(ctx, view, view.Seq) {
			a.post(ctx, func() {
				if err != nil {
					a.fail(err)
					return
				}
				f.take(update)
				changed(update.Events)
			})
		}
	}()
}

func (f *followed) take(update client.Update) {
	f.view = update.View
	f.talk.take(update.Events, update.Deltas)
	f.talk.output(update.Output)
}

type tab int

const (
	tabConversation tab = iota
	tabDiff
	tabTasks
	tabChildren
)

// session is the screen of one session.
type session struct {
	*app
	followed
	life context.Context
	end  context.CancelFunc

	tab      tab
	diff     diffPane
	tasks    pager
	children childrenPane
	// paging is set while earlier events are being read.
	paging bool
	// tabEdges are the columns at which the tabs end, and bodyHeight the rows between header and composer.
	tabEdges   []int
	bodyHeight int
	// headed is the height of the header.
	headed int

	composer *composer
	files    paths
	custom   custom
	prompt   prompt
	// route is the one chosen for a resume, if it is not the recorded one.
	route    string
	resuming bool
	settings *config.Config
	// configured is the execution that settings were read for.
	configured int64

	// thread is set where the session is a conversation of this screen's.
	thread *thread
}

func newSession(a *app, view messages.View) *session {
	s := &session{app: a, followed: followed{view: view}, files: paths{dir: view.Checkout()}}
	if view.List != nil {
		s.tab = tabTasks
	}
	s.life, s.end = context.WithCancel(a.ctx)
	s.composer = a.draft(view.Key())
	s.composer.complete = s.complete
	s.composer.remember(view.Task)
	s.follow(s.life, a, view.Key(), s.changed)
	return s
}

func (a *app) draft(key string) *composer {
	if a.drafts[key] == nil {
		a.drafts[key] = &composer{app: a}
	}
	return a.drafts[key]
}

func (s *session) close() {
	s.raise("", nil) // half an answer stays in the draft
	s.end()
}

func (s *session) changed(news []messages.Event) {
	if s.configured == 0 {
		s.composer.remember(s.view.Task)
		for _, e := range s.talk.entries {
			if e.Said == messages.KindSteer {
				s.composer.remember(e.Words)
			}
		}
	}
	if s.configured != s.view.ExecutionSeq {
		s.configured = s.view.ExecutionSeq
		s.configure(func() {})
	}
	fresh := s.raisePrompt()
	ended := slices.ContainsFunc(news, func(event messages.Event) bool { _, is := event.Body.(messages.Ended); return is })
	if s.thread != nil {
		ended = s.threadChanged(news) && s.blurred
	}
	// An approval that the away mode settles comes and goes by itself.
	away := s.view.Launcher.Away
	if ended || fresh && len(news) > 0 && (s.view.Launcher.Terminal || away != messages.AwayApprove && away != messages.AwayDeny) {
		go terminal.Alert(s.ctx, "troupe "+s.view.SessionID, s.view.Status)
	}
	s.refresh()
}

// configure reads the session's config afresh.
func (s *session) configure(then func()) {
	view := s.view
	fetch(s.life, s.app, func() (*config.Loaded, error) { return client.LoadConfig(view.Repository, view.Options) }, func(loaded *config.Loaded) {
		s.settings = &loaded.Config
		then()
	})
}

// refresh reads what the open tab lacks.
func (s *session) refresh() {
	switch s.tab {
	case tabDiff:
		s.diff.read(s)
	case tabChildren:
		s.children.watch(s)
	case tabConversation:
		if first, key := s.talk.first(), s.view.Key(); first > 1 && !s.paging && s.talk.height > 0 && s.talk.nearStart() {
			s.paging = true
			fetch(s.life, s.app, func() ([]messages.Event, error) { return s.daemon.Before(s.life, key, first) }, func(earlier []messages.Event) {
				s.talk.prepend(earlier)
				s.paging = false
			})
		}
	}
}

func (s *session) tabs() []tab {
	tabs := []tab{tabConversation}
	if s.view.Traits().Commits {
		tabs = append(tabs, tabDiff)
	}
	tabs = append(tabs, tabTasks)
	if len(s.view.Children) > 0 {
		tabs = append(tabs, tabChildren)
	}
	return tabs
}

func (s *session) show(next tab) {
	if !slices.Contains(s.tabs(), next) {
		s.say(toneAlert, "this session has no "+map[tab]string{tabDiff: "diff", tabChildren: "children"}[next])
		return
	}
	s.tab = next
	if next != tabChildren {
		s.children.leave()
	}
}

func (s *session) input(msg tea.Msg) {
	defer s.refresh()
	key := keyOf(msg)
	if click, ok := msg.(tea.MouseClickMsg); ok && click.Button == tea.MouseLeft {
		s.click(click.X, click.Y)
		return
	}
	if s.thread != nil {
		defer s.notePrompt()
	}
	if s.thread != nil && s.threadInput(msg) || s.thread == nil && s.promptInput(msg) || len(s.composer.offers) == 0 && s.paneInput(key) {
		return
	}
	if key == "ctrl+d" && s.composer.Empty() {
		s.quit()
	} else if !s.composer.input(msg) {
		s.command(key)
	}
}

func (s *session) command(key string) {
	switch key {
	case "enter":
		s.submit(s.composer.take())
	case "up", "down":
		s.composer.recall(map[string]int{"up": 1, "down": -1}[key])
	case "tab", "shift+tab":
		tabs := s.tabs()
		s.show(tabs[(slices.Index(tabs, s.tab)+len(tabs)+map[string]int{"tab": 1, "shift+tab": -1}[key])%len(tabs)])
	case "ctrl+x":
		s.askStop(s.view)
	case "ctrl+g":
		s.askMerge(s.view)
	case "ctrl+r":
		s.askRoute("")
	case "ctrl+c":
		if s.composer.take() == "" {
			s.quit()
		}
	case "esc":
		switch {
		case s.tab != tabConversation:
			s.show(tabConversation)
		case s.talk.held || s.talk.chosen != 0:
			s.talk.held, s.talk.chosen = false, 0
		default:
			s.back()
		}
	}
}

// paneInput gives the open tab a key, and says whether it had a use for it.
func (s *session) paneInput(key string) bool {
	if (key == "up" || key == "down") && !s.composer.Empty() {
		return false
	}
	switch s.tab {
	case tabDiff:
		return s.diff.input(key)
	case tabTasks:
		return s.tasks.scroll(key)
	case tabChildren:
		return s.composer.Empty() && s.children.input(s, key)
	}
	switch key {
	case "ctrl+p":
		s.talk.choose(-1)
	case "ctrl+n":
		s.talk.choose(1)
	case "ctrl+o":
		s.talk.flip(s.talk.chosen)
	case "ctrl+end":
		s.talk.held = false
	default:
		by := scrollOf(key, s.bodyHeight)
		if by != 0 {
			s.talk.scroll(by)
		}
		return by != 0
	}
	return true
}

func (s *session) click(x, y int) {
	switch row := y - s.headed; {
	case row == -2 && s.headed == headerHeight:
		if at := slices.IndexFunc(s.tabEdges, func(edge int) bool { return x < edge }); at >= 0 {
			s.show(s.tabs()[at])
		}
	case s.tab == tabConversation && row >= 0 && row < len(s.talk.rows) && x <= s.talk.width:
		if entries := s.talk.all(); entries[indexOf(entries, s.talk.rows[row])].folds() {
			s.talk.flip(s.talk.rows[row])
		}
	}
}
