package execution

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/cmd/internal/cli/setup"
	"github.com/troupe-agent/troupe/cmd/internal/cli/verb"
	"github.com/troupe-agent/troupe/cmd/internal/client"
	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/cmd/internal/terminal"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
)

// action carries out a command of the pause menu, which is also the prompt of `run -i`.
type action func(v *viewer, ctx context.Context, argument string) error

func actions() map[string]action {
	return map[string]action{
		"/continue": (*viewer).proceed,
		"/answer":   (*viewer).answer,
		"/status":   func(v *viewer, _ context.Context, _ string) error { return verb.Say("%s", v.status()) },
		"/cost":     func(v *viewer, _ context.Context, _ string) error { return verb.Say("%s", render.Spend(v.view.Usage)) },
		"/diff": func(v *viewer, ctx context.Context, _ string) error {
			return PrintDiff(ctx, v.App, &v.view, git.DiffOptions{}, false)
		},
		"/tasks": func(v *viewer, _ context.Context, _ string) error {
			return verb.Say("%s", render.Graph(v.Style, v.view.Tasks))
		},
		"/shells":  (*viewer).shells,
		"/restate": (*viewer).restate,
		"/watch":   (*viewer).latest,
		"/mcp":     (*viewer).servers,
		"/init": func(v *viewer, ctx context.Context, _ string) error {
			return setup.InitRepository(ctx, v.App, v.view.Workspace)
		},
		"/stop":   ending(messages.EndSteerAbort),
		"/undo":   ending(messages.EndUndone),
		"/detach": (*viewer).leave,
		"/quit":   ending(messages.EndSteerExit),
		"/exit":   ending(messages.EndSteerExit),
		"/help":   (*viewer).help,
	}
}

// actions are those of the viewer's prompt.
func (v *viewer) actions() map[string]action {
	all := actions()
	if v.conversing {
		maps.Copy(all, threadActions())
	}
	return all
}

func (v *viewer) menuWords() (words []string) {
	for _, item := range append(messages.MenuOf(&v.view, v.actions()), v.CustomCommands(v.view.Checkout()).Menu()...) {
		words = append(words, item.Word())
	}
	return words
}

func (v *viewer) menu(ctx context.Context, about subject, said heard) error {
	switch {
	case errors.Is(said.err, terminal.ErrInterrupt):
		said.line = "/stop"
	case said.err != nil:
		said.line = "/exit"
	default:
		v.note(said.line)
	}
	name, argument, _ := strings.Cut(cmp.Or(said.line, "/continue"), " ")
	if act := v.actions()[name]; act != nil {
		return act(v, ctx, strings.TrimSpace(argument))
	}
	if err := v.CustomCommands(v.view.Checkout()).Check(said.line, messages.MenuOf(&v.view, v.actions())); err != nil {
		if argument != "" { // a name alone is quicker typed again than put right
			v.draft = said.line
		}
		return err
	}
	if v.conversing {
		return v.say(ctx, said.line)
	}
	return v.send(ctx, about, &messages.Steer{Key: v.view.Key(), RequestID: rand.Text(), Text: said.line})
}

func ending(reason messages.EndReason) func(*viewer, context.Context, string) error {
	return func(v *viewer, ctx context.Context, _ string) error {
		return v.stop(ctx, reason)
	}
}

func (v *viewer) proceed(ctx context.Context, _ string) error {
	return v.send(ctx, subject{pause: v.pause}, &messages.Pause{Key: v.view.Key(), Lift: true})
}

func (v *viewer) leave(context.Context, string) error {
	if err := v.Detach(v.own); err != nil {
		return err
	}
	return errors.Join(verb.Say("detached; follow it with `troupe attach %s`", v.view.SessionID), verb.Exit(messages.ExitOK))
}

func (v *viewer) help(ctx context.Context, _ string) error {
	var pairs []string
	custom := v.CustomCommands(v.view.Checkout())
	verb.Warn(custom.Problems()...)
	for _, item := range slices.Concat(messages.MenuOf(&v.view, v.actions()), custom.Menu(), v.serverPrompts(ctx)()) {
		pairs = append(pairs, item.Word(), item.Usage())
	}
	return verb.Say("%s\nAnything else goes to the model as an instruction. Tab completes, Up recalls, Ctrl-R searches.", render.Facts(v.Style, pairs...))
}

func (v *viewer) answer(ctx context.Context, argument string) error {
	if argument == "" {
		return verb.Say("%s", cmp.Or(render.Pending(v.Style, &v.view), "nothing is pending"))
	}
	id := ""
	first, rest, _ := strings.Cut(argument, " ")
	several := false
	for _, set := range v.view.Unanswered() {
		if set.ID == first {
			id, argument = first, rest
		}
		several = several || len(set.Questions) > 1 && (set.ID == first || id == "")
	}
	texts := []string{argument}
	if several {
		texts = strings.Split(argument, ";")
	}
	return verb.Done(v.Answer(ctx, v.view.Key(), id, texts...), "answered")
}

func (v *viewer) shells(ctx context.Context, _ string) error {
	shells, err := client.Call(ctx, v.App, &messages.Shells{Key: v.view.Key()})
	if err != nil {
		return err
	}
	var pairs []string
	for _, shell := range shells {
		state := "running"
		if shell.ExitCode != nil {
			state = fmt.Sprintf("exit code %d", *shell.ExitCode)
		}
		pairs = append(pairs, shell.ID, state+": "+render.Line(messages.Headline(shell.Command, 100)))
	}
	return verb.Say("%s", cmp.Or(render.Facts(v.Style, pairs...), "no background commands"))
}

func (v *viewer) restate(ctx context.Context, _ string) error {
	var again render.Conversation
	err := v.Replay(ctx, v.view.Key(), 0, func(event messages.Event) error {
		if queued, ok := event.Body.(messages.MessageQueued); event.Seq == 1 || ok && queued.Kind != messages.KindNotice {
			again = render.Conversation{Style: v.Style, View: v.view, Usage: again.Usage}
		}
		again.Event(event)
		return nil
	})
	return errors.Join(err, again.Flush(os.Stdout))
}

func (v *viewer) latest(ctx context.Context, _ string) error {
	const shown = 20
	return v.Replay(ctx, v.view.Key(), max(0, v.view.Seq-shown), func(event messages.Event) error {
		return verb.Say("%5d  %s  %s", event.Seq, event.TS.Local().Format("15:04:05"), render.Line(event.Body.Type()))
	})
}

func (v *viewer) servers(context.Context, string) error {
	loaded, err := v.SettingsOf(v.view.Repository, v.view.Options)
	if err != nil {
		return messages.Refuse("%v", err)
	}
	if len(loaded.MCP.Servers) == 0 {
		return verb.Say("no MCP servers are configured")
	}
	return setup.ShowEntries(loaded, []string{"mcp.servers"}, false)
}
