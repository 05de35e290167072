package tui

import (
	"cmp"
	"strings"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/slash"
)

// custom is a session's custom commands, which are read only once a slash is typed.
type custom struct {
	commands slash.Commands
	read     bool
	// prompts are those of the MCP servers, which are asked once.
	prompts []messages.Directive
	asked   bool
}

func (s *session) readCustom() slash.Commands {
	s.custom.commands, s.custom.read = s.daemon.CustomCommands(cmp.Or(s.view.Checkout(), s.daemon.Repository)), true
	return s.custom.commands
}

// customMenu lists them as a word is typed. A file that cannot be used comes last, with the reason as its help.
func (s *session) customMenu(word string) []messages.Directive {
	if word == "/" || !s.custom.read {
		s.readCustom()
	}
	menu := s.custom.commands.Menu()
	for _, command := range s.custom.commands {
		if command.Problem != nil {
			menu = append(menu, messages.Directive{Name: command.Name, Help: "cannot be used: " + command.Problem.Error()})
		}
	}
	return menu
}

// promptMenu lists the MCP servers' prompts, which join the end of an open menu as they come.
func (s *session) promptMenu() []messages.Directive {
	if s.custom.asked {
		return s.custom.prompts
	}
	s.custom.asked = true
	view, options := s.view, s.view.Options
	if s.thread != nil {
		options = s.start.Thread.Request.Options
	}
	fetch(s.life, s.app, func() ([]messages.Directive, error) { return s.daemon.PromptMenu(s.life, &view, options), nil }, func(prompts []messages.Directive) {
		s.custom.prompts = prompts
		if word, first := s.composer.Word(); len(prompts) == 0 || !first || !strings.HasPrefix(word, "/") {
			return
		}
		open, marked := len(s.composer.offers), s.composer.at
		s.composer.offer()
		if marked < min(open, len(s.composer.offers)) {
			s.composer.at = marked
		}
	})
	return nil
}

// checkCommand refuses a text that starts like a command and is none.
func (s *session) checkCommand(text string, menu []messages.Directive) error {
	if name, _ := messages.SplitCommand(text); name == "" {
		return nil
	}
	return s.readCustom().Check(text, menu)
}
