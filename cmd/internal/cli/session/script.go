package session

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"slices"

	"github.com/troupe-agent/troupe/cmd/internal/cli/execution"
	"github.com/troupe-agent/troupe/cmd/internal/cli/verb"
	"github.com/troupe-agent/troupe/cmd/internal/client"
	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/cmd/internal/terminal"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/transcript"
	"github.com/troupe-agent/troupe/persistence/plan"
)

// scriptFlags are what a script gives run, plan, ask and resume, and how it hears back.
type scriptFlags struct {
	Files        []string `long:"file" value-name:"PATH" unquote:"false" description:"Attach a text file or an image, as untrusted data; - is stdin; repeatable"`
	JSON         bool     `long:"json" description:"Print the session as one object, with its result, when it ends; all else goes to stderr"`
	Events       bool     `long:"events" description:"Print one JSON event a line, as attach --raw does; all else goes to stderr"`
	OutputSchema *string  `long:"output-schema" value-name:"FILE" unquote:"false" description:"End with a result that fits this JSON Schema, or fail"`
	MaxTurns     *int     `long:"max-turns" value-name:"N" description:"Stop after this many turns, over harness.max_turns; -1 is unlimited"`
	// takesPipe attaches stdin unasked.
	takesPipe bool
}

// forProgram says that no person is to read the outcome, so the session is no conversation.
func (f scriptFlags) forProgram() bool { return f.JSON || f.Events || f.OutputSchema != nil }

func (f scriptFlags) turns() int { return *cmp.Or(f.MaxTurns, new(0)) }

func (f scriptFlags) check(with execution.Flags) error {
	switch {
	case f.JSON && f.Events:
		return messages.Refuse("--json and --events each take the whole of stdout; pass one")
	case f.Events && with.Detach:
		return messages.Refuse("--events cannot be combined with --detach; detach, and then use `troupe attach --raw`")
	case f.forProgram() && (with.Interactive || with.OnScreen):
		return messages.Refuse("--json, --events and --output-schema are for scripts, and go with neither -i nor --tui; leave one out")
	case f.MaxTurns != nil && *f.MaxTurns < 1 && *f.MaxTurns != -1:
		return messages.Refuse("--max-turns is %d; give 1 or more, or -1 for no limit", *f.MaxTurns)
	}
	return nil
}

func isStdin(name string) bool { return name == "-" || name == "/dev/stdin" || name == "/dev/fd/0" }

// inputs reads the files that the flags name. stdinTaken says that the task or the steer is to come from stdin.
func (f scriptFlags) inputs(stdinTaken bool) (schema *messages.File, attachments []messages.Attachment, err error) {
	names := slices.Clone(f.Files)
	if f.OutputSchema != nil {
		names = append(names, *f.OutputSchema)
	}
	for _, name := range names {
		if isStdin(name) && stdinTaken {
			return nil, nil, messages.Refuse("stdin can be read only once; give your words as an argument, and - to one flag at most")
		}
		stdinTaken = stdinTaken || isStdin(name)
	}
	if f.OutputSchema != nil {
		if schema, err = readNamed(*f.OutputSchema); err != nil {
			return nil, nil, messages.Refuse("cannot read the schema %q: %v; name a file that holds a JSON Schema", *f.OutputSchema, err)
		}
	}
	room := messages.MaxFileBytes
	for _, name := range f.Files {
		file, err := readNamed(name)
		if err != nil {
			return nil, nil, messages.Refuse("cannot attach %q: %v; name a text file or an image", name, err)
		}
		if room -= len(file.Data); room < 0 {
			return nil, nil, messages.Refuse("the attachments are over the limit of %d MiB in all; attach fewer", messages.MaxFileBytes>>20)
		}
		attachments = append(attachments, messages.Attachment{File: file})
	}
	if !f.takesPipe || stdinTaken {
		return schema, attachments, nil
	}
	piped, err := readPiped()
	if err != nil {
		return nil, nil, messages.Refuse("cannot attach stdin: %v; pipe in a part of it, or nothing with `< /dev/null`", err)
	}
	if piped != nil {
		attachments = append(attachments, messages.Attachment{File: piped})
	}
	return schema, attachments, nil
}

func readNamed(name string) (*messages.File, error) {
	if isStdin(name) {
		return readStdin(os.Stdin)
	}
	return client.ReadFile(name)
}

// report carries out a verb, and prints its outcome in the form that the flags ask for.
func (f scriptFlags) report(a *verb.App, with execution.Flags, carryOut func() error) error {
	stdout := os.Stdout
	if f.JSON || f.Events { // so that nothing that prints, from a menu to a hook, can get between the lines
		os.Stdout, a.Progress, a.Style.Colour = os.Stderr, os.Stderr, terminal.Colour(os.Stderr)
	}
	if f.Events {
		a.Events = stdout
	}
	err := f.check(with)
	if err == nil {
		err = carryOut()
	}
	var unprinted error
	switch view := &a.Executed; {
	case f.JSON:
		unprinted = render.JSON(stdout, outcomeOf(a, err), true)
	case !f.Events && view.OwesResult() && view.Result != nil:
		unprinted = render.JSON(stdout, view.Result, true)
	}
	return cmp.Or(unprinted, err)
}

// outcome is what --json prints of a session.
type outcome struct {
	messages.View
	// Result is null where the view leaves it out.
	Result json.RawMessage `json:"result"`
	Plan   string          `json:"plan,omitempty"`
	// Digest is set for a task list.
	Digest *transcript.Digest `json:"digest,omitempty"`
	// Error is why the session could not be followed to its end.
	Error string `json:"error,omitempty"`
}

// outcomeOf is the session that was executed, or else the problem that kept it from starting.
func outcomeOf(a *verb.App, err error) any {
	view := a.Executed
	code, exited := errors.AsType[verb.Exit](err)
	switch {
	case view.SessionID == "" && (exited || err == nil):
		return messages.Problem{Text: "it was stopped before it started", Exit: int(code)}
	case view.SessionID == "":
		return messages.AsProblem(err)
	}
	printed := outcome{View: view, Result: view.Result, Digest: render.DigestOf(&view)}
	if err != nil && !exited {
		printed.Error = err.Error()
	}
	if view.Planned && !view.Live {
		printed.Plan, _ = plan.Read(a.Dirs.State, view.Key()) // the session's end says why a plan was not saved
	}
	return printed
}
