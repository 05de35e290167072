package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/cmd/internal/client"
	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/messages"
)

// actions carry out the composer's own commands. Other directives than /model have none, as the session reads it from a steer.
func actions() map[string]func(s *session, argument string) {
	showing := func(t tab) func(*session, string) { return func(s *session, _ string) { s.show(t) } }
	quit := func(s *session, _ string) { s.quit() }
	return map[string]func(*session, string){
		"/answer":   (*session).askOpen,
		"/diff":     showing(tabDiff),
		"/tasks":    showing(tabTasks),
		"/children": showing(tabChildren),
		"/status": func(s *session, _ string) {
			s.inform("Status", render.Session(render.Style{}, &s.view, s.view.UpdatedAt))
		},
		"/cost":     func(s *session, _ string) { s.inform("Cost", render.Spend(s.view.Usage)) },
		"/shells":   (*session).shells,
		"/pause":    func(s *session, _ string) { s.tell(&messages.Pause{Key: s.view.Key()}) },
		"/continue": func(s *session, _ string) { s.tell(&messages.Pause{Key: s.view.Key(), Lift: true}) },
		"/stop":     func(s *session, _ string) { s.stop(s.view, false) },
		"/undo":     (*session).askUndo,
		"/resume":   (*session).resume,
		"/model":    (*session).askRoute,
		"/merge":    func(s *session, _ string) { s.askMerge(s.view) },
		"/run":      func(s *session, task string) { s.push(newStarter(s.app, s.view.SessionID, task)) },
		"/new":      func(s *session, task string) { s.push(newStarter(s.app, "", task)) },
		"/detach":   (*session).detach,
		"/quit":     quit,
		"/exit":     quit,
		"/help":     func(s *session, _ string) { s.push(newHelp(s.app)) },
	}
}

func (s *session) complete(word string, first bool) (offers []completion) {
	add := func(candidate, help string) {
		if strings.HasPrefix(candidate, word) {
			offers = append(offers, completion{candidate, help})
		}
	}
	switch text := s.composer.Text(); {
	case first && strings.HasPrefix(word, "/"):
		for _, command := range slices.Concat(s.menu(), s.customMenu(word), s.promptMenu()) {
			add(command.Word(), command.Usage())
		}
	case text == "/retire "+word:
		for _, task := range s.view.Tasks {
			if task.Open() {
				add(task.ID, task.Title)
			}
		}
	case text == "/model "+word:
		for _, route := range s.routes() {
			add(route, "")
		}
	default:
		return s.files.complete(s.life, s.app, word, s.composer.offer)
	}
	return offers
}

func (s *session) submit(text string) {
	if text == "" {
		if s.view.Paused && !s.view.HandedBack {
			s.tell(&messages.Pause{Key: s.view.Key(), Lift: true})
		}
		return
	}
	if s.thread != nil {
		s.talk.held, s.talk.chosen = false, 0
		s.submitToThread(text)
		return
	}
	name := strings.Fields(text)[0]
	act := actions()[name]
	directive, _ := messages.ParseSteer(text)
	unknown := s.checkCommand(text, s.menu())
	key := s.view.Key()
	switch {
	case act != nil && (!directive.NeedsConversation || !s.view.Conversation || !s.view.Live):
		act(s, strings.TrimSpace(text[len(name):]))
		return
	case unknown != nil:
		s.fail(unknown)
		s.composer.giveBack(text)
	case s.view.Live || s.resuming:
		s.send(func(ctx context.Context) error { return s.daemon.Steer(ctx, key, text, false) }, s.keepIfRefused(text))
	default:
		s.resume(text)
	}
	s.talk.held, s.talk.chosen = false, 0
}

func (s *session) keepIfRefused(text string) func(error) {
	return func(err error) {
		if err != nil && text != "" {
			s.composer.giveBack(text)
		}
	}
}

func (s *session) tell(request messages.Request[messages.Done]) {
	s.send(func(ctx context.Context) error {
		_, err := client.Call(ctx, s.daemon, request)
		return err
	}, nil)
}

func (a *app) inform(title, text string) {
	a.dialog = &dialog{title: title, text: text, passing: true, options: []option{{"", "Close", func() {}}}}
}

func (s *session) shells(string) {
	request := &messages.Shells{Key: s.view.Key()}
	fetch(s.life, s.app, func() ([]messages.Shell, error) { return client.Call(s.life, s.daemon, request) }, func(shells []messages.Shell) {
		var lines []string
		for _, shell := range shells {
			state := "running"
			if shell.ExitCode != nil {
				state = fmt.Sprint("exit code ", *shell.ExitCode)
			}
			lines = append(lines, fmt.Sprintf("%s  %s: %s", shell.ID, state, messages.Headline(shell.Command, headlineRunes)))
		}
		s.inform("Background commands", cmp.Or(strings.Join(lines, "\n"), "There are none."))
	})
}

func (s *session) detach(string) {
	switch {
	case s.thread != nil && !s.daemon.Hosted: // after any message that is still on its way
		s.send(func(context.Context) error { return nil }, func(error) { s.leaving = Detach })
	case s.thread == nil && !s.start.Own:
		s.leaving = Quit
	case s.daemon.Hosted:
		s.fail(errors.New("a run under --no-daemon cannot be detached; /quit stops it"))
	default:
		s.leaving = Detach
	}
}

func (s *session) undo() {
	view := s.view
	s.send(func(ctx context.Context) error {
		_, err := s.daemon.Undo(ctx, &view)
		return err
	}, nil)
}

func (s *session) askUndo(string) {
	s.dialog = &dialog{title: "Undo?", text: "This takes back your last message and the edits since, and ends the run.", at: 1, options: []option{
		{"y", "Undo", s.undo},
		{"n", "Keep them", func() {}},
	}}
}

// routes lists the recorded route, and then the config's.
func (s *session) routes() []string {
	if !s.begun() {
		return nil
	}
	routes := []string{s.view.Model}
	if s.settings != nil {
		routes = append(routes, slices.DeleteFunc(client.Routes(s.settings), func(route string) bool { return route == s.view.Model })...)
	}
	return routes
}

// reroute gives a live session another model, and offers the routes if none is named.
func (s *session) reroute(route string) {
	if key := s.view.Key(); route != "" {
		text := "/" + messages.DirectiveModel + " " + route
		s.send(func(ctx context.Context) error { return s.daemon.Steer(ctx, key, text, false) }, s.keepIfRefused(text))
		return
	}
	s.configure(func() {
		s.dialog = &dialog{title: "Go on with"}
		for _, route := range s.routes() {
			s.dialog.options = append(s.dialog.options, option{"", route, func() { s.reroute(route) }})
		}
	})
}

// askRoute offers to resume an ended session on one of the routes, with what the composer holds. Given a route, it only notes it for later.
func (s *session) askRoute(route string) {
	choose := func(route string) {
		s.route = route
		if route == s.view.Model {
			s.route = ""
		}
	}
	switch {
	case s.view.Live:
		s.reroute(route)
	case route != "":
		choose(route)
	default:
		s.configure(func() {
			s.dialog = &dialog{title: "Resume " + s.view.SessionID + " with", at: max(0, slices.Index(s.routes(), s.route))}
			for i, route := range s.routes() {
				label := route
				if i == 0 {
					label += " (recorded)"
				}
				s.dialog.options = append(s.dialog.options, option{"", label, func() {
					choose(route)
					s.resume(s.composer.take())
				}})
			}
		})
	}
}

func (s *session) resume(steer string) {
	view, request := s.view, client.Resumption{Steer: steer, Options: messages.Options{Model: s.route}}
	s.resuming = true
	s.send(func(ctx context.Context) error {
		_, err := s.daemon.Resume(ctx, &view, request)
		return err
	}, func(err error) {
		s.resuming = false
		if err == nil {
			s.route = ""
		}
		s.keepIfRefused(steer)(err)
	})
}
