// Package cli owns the command line: it parses a verb, sends typed messages to the
// daemon, and renders what comes back. The rules live behind the socket.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/jessevdk/go-flags"

	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/supervisor"
)

// command is a verb's flags, and what it does with them.
type command interface {
	run(ctx context.Context, a *app) error
}

// globals are the flags of every verb.
type globals struct {
	Config   []string `long:"config" value-name:"FILE" unquote:"false" description:"Load this config over the global and repository files; repeatable"`
	NoDaemon bool     `long:"no-daemon" description:"Host the actors in this process, and leave nothing running"`
	Version  bool     `long:"version" description:"Print the version, and the commit that it was built from"`
}

// exit ends a command with a code, when all that there is to say has been said.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// Main runs one command line and returns its exit code.
func Main(version, commit string, args []string) int {
	supervisor.KeepDescriptors()
	// With a handler, a closed pipe is an error from Write and not a sudden death.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	err := dispatch(context.Background(), version, commit, args)
	code, silent := errors.AsType[exit](err)
	switch {
	case err == nil || silent:
		return int(code)
	case errors.Is(err, syscall.EPIPE):
		return messages.ExitClosedPipe
	}
	problem := messages.AsProblem(err)
	if !printedCapFailure(args, err) {
		fmt.Fprintln(os.Stderr, "troupe: "+render.Line(problem.Text))
	}
	return problem.Exit
}

func dispatch(ctx context.Context, version, commit string, args []string) error {
	var options globals
	line := newCommandLine(&options, func(word string) bool { return slices.Contains(args, word) })
	rest, err := line.parse(args, &options)
	verb, name := line.active()
	taker, takes := verb.command.(interface{ take(words []string) })
	switch {
	case flags.WroteHelp(err):
		_, err = fmt.Print(line.help(verb))
		return err
	case options.Version:
		_, err = fmt.Println(versionLine(version, commit))
		return err
	case len(args) == 0:
		fmt.Fprint(os.Stderr, line.help(verb))
		return exit(messages.ExitRefused)
	case err != nil:
		return misparsed(err, name)
	case takes:
		taker.take(rest)
	case len(rest) > 0 && len(line.below(verb)) > 0:
		return messages.Refuse("`%s` has no command %q; choose one of: %s", name, messages.Headline(rest[0], 60), strings.Join(line.below(verb), ", "))
	case len(rest) > 0:
		return messages.Refuse("unexpected argument %q; quote text that has spaces, or see `%s --help`", messages.Headline(rest[0], 60), name)
	}
	a, err := newApp(version, options)
	if err != nil {
		return err
	}
	defer a.close()
	return verb.command.run(ctx, a)
}

// commandLine is the parser, built from the table of verbs.
type commandLine struct {
	*flags.Parser
	verbs map[*flags.Command]verb
}

func everyVerb(string) bool { return true }

// newCommandLine reads the flags only of the verbs whose first word is wanted, as reading all would cost each command milliseconds.
func newCommandLine(options *globals, wanted func(word string) bool) commandLine {
	line := commandLine{Parser: flags.NewNamedParser("troupe", flags.HelpFlag|flags.PassDoubleDash), verbs: map[*flags.Command]verb{}}
	line.LongDescription = root.about
	line.verbs[line.Command] = root
	_, err := line.AddGroup("Global options", "", options)
	parents := map[string]*flags.Command{"": line.Command}
	for _, v := range verbs() {
		parent, name := "", v.name
		if before, after, nested := strings.Cut(v.name, " "); nested {
			parent, name = before, after
		}
		var data any = v.command
		if v.command == nil || !wanted(cmp.Or(parent, name)) {
			data = &struct{}{}
		}
		added, failed := parents[parent].AddCommand(name, v.summary, strings.TrimSpace(v.summary+". "+v.about), data)
		if err = errors.Join(err, failed); err != nil {
			panic(err) // the tags are our own
		}
		added.Hidden, added.SubcommandsOptional = v.hidden, v.command != nil
		added.PassAfterNonOption = v.name == "exec" // what follows is another program's
		parents[v.name], line.verbs[added] = added, v
	}
	return line
}

func (l commandLine) active() (verb, string) {
	command := l.Command
	for command.Active != nil {
		command = command.Active
	}
	return l.verbs[command], strings.TrimSpace("troupe " + l.verbs[command].name)
}

// below names the commands under a verb.
func (l commandLine) below(v verb) (names []string) {
	if parent := l.Find(v.name); parent != nil {
		for _, command := range parent.Commands() {
			if !command.Hidden {
				names = append(names, command.Name)
			}
		}
	}
	return names
}

func (l commandLine) help(v verb) string {
	var text strings.Builder
	l.WriteHelp(&text)
	return strings.TrimRight(text.String(), "\n") + "\n\nExamples:\n  " + strings.Join(v.examples, "\n  ") + "\n"
}
