package launch

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/host/outbound"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/project"
	"github.com/troupe-agent/troupe/container"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/sandbox"
)

// pinGate settles the gate. Only the operator's config overrides one that an earlier
// execution pinned: by then the model may have rewritten what it was inferred from.
func (l *launch) pinGate(pinned *messages.Gate) {
	verify := l.host.Config.Harness.Verify
	switch {
	case !l.host.Profile.Commits:
	case len(verify.Command) > 0:
		l.start.Gate = &messages.Gate{Command: verify.Command, Source: "harness.verify.command"}
	case pinned != nil:
		l.start.Gate = pinned
	case verify.Infer:
		gate, found := project.InferGate(l.host.Location.Checkout, l.host.Subdir(), l.surroundings())
		if found {
			l.start.Gate = &messages.Gate{Command: gate.Argv, Dir: gate.Dir, Source: gate.Source}
		}
		l.leftOut = leftOut(gate.LeftOut)
	}
}

func leftOut(parts []string) (sentences []string) {
	const named = 8
	for _, part := range parts[:min(len(parts), named)] {
		sentences = append(sentences, "the gate leaves out "+part)
	}
	if len(parts) > named {
		sentences = append(sentences, fmt.Sprintf("the gate leaves out %d more parts", len(parts)-named))
	}
	return sentences
}

func (l *launch) surroundings() project.Surroundings {
	settings := l.host.Config.Sandbox
	in := project.Surroundings{Env: l.host.Caller.Env, Lender: l.lender(), Setup: l.setup, HasModule: l.hasModule}
	in.Online = l.start.Isolation == string(sandbox.None) || settings.Network == "host" || len(settings.AllowedHosts) > 0
	in.Unconfined = l.start.Isolation == string(sandbox.None)
	if settings.Isolation == host.InContainer {
		in.Env, in.Online, in.Unconfined, in.Installed = nil, true, true, l.inContainer
		if in.Installed == nil {
			in.Installed = func(string) bool { return true }
		}
	}
	return in
}

// asker returns a function that runs a question in a box, which it opens at the first one and closes when ctx ends.
// The answer is yes unless the box says no with exit code 3.
func asker(ctx context.Context, open func() (sandbox.Box, error)) func(argv ...string) bool {
	const no = 3
	opened := sync.OnceValues(func() (sandbox.Box, error) {
		box, err := open()
		if err == nil {
			context.AfterFunc(ctx, func() { _ = box.Close() })
		}
		return box, err
	})
	answers := map[string]bool{}
	return func(argv ...string) bool {
		question := strings.Join(argv, "\x00")
		if answer, known := answers[question]; known {
			return answer
		}
		box, err := opened()
		code := 0
		if err == nil {
			code, err = sandbox.Run(ctx, box, sandbox.Command{Argv: argv}, nil, nil, nil)
		}
		answers[question] = err != nil || code != no
		return answers[question]
	}
}

// askContainer has the launch look for programs in a dev container.
func (l *launch) askContainer(ctx context.Context, found container.Container, key string) {
	h := l.host.Origin()
	ask := asker(ctx, func() (sandbox.Box, error) { return found.Open(ctx, h, key+"/programs", nil) })
	l.inContainer = func(program string) bool { return ask("sh", "-c", `command -v "$1" || exit 3`, "sh", program) }
}

// askJail has the launch ask Python for its modules, in a jail that cannot write the checkout.
func (l *launch) askJail(ctx context.Context, level sandbox.Level) {
	if level == sandbox.None {
		return // the repository can choose which Python runs
	}
	h := l.host.Origin()
	ask := asker(ctx, func() (sandbox.Box, error) {
		return h.OpenJail(ctx, h.Editing(false).CommandPolicy(level), new(outbound.Refusals))
	})
	const finds = "import sys, importlib.util; sys.exit(0 if importlib.util.find_spec(sys.argv[1]) else 3)"
	l.hasModule = func(python, module string) bool { return ask(python, "-c", finds, module) }
}

// missingPrograms splits what the gate lacks into what must be installed first, and what the task may yet supply.
// Once the model has been at work, it may have written the recipe that names a program, and can mend it.
func (l *launch) missingPrograms(worked bool) (fatal, inTree []string) {
	gate := l.start.Gate
	for _, missing := range project.MissingPrograms(l.host.Location.Checkout, gate.Dir, gate.Command, l.surroundings()) {
		switch {
		case missing.InTree || worked && missing.CalledIn != "":
			inTree = append(inTree, missing.String())
		case l.inContainer != nil:
			fatal = append(fatal, fmt.Sprintf("the container has no program %q", missing.Program))
		default:
			fatal = append(fatal, missing.String())
		}
	}
	return fatal, inTree
}

func (l *launch) cannotStart(fatal []string) string {
	where := "where commands can see it"
	if l.host.Config.Sandbox.Isolation == host.InContainer {
		where = "in the container"
	}
	return fmt.Sprintf("%s; install it %s, or set harness.verify.command", strings.Join(fatal, ", and "), where)
}

// vetGate warns of what the gate leaves out or lacks. It returns the events that tell the model, or that end the session before it is called.
func (l *launch) vetGate(key string) []messages.Event {
	settings, gate := l.host.Config, l.start.Gate
	onWorkers := l.start.Isolation == messages.IsolationCluster || l.start.Options.Cluster && (!l.worktree || l.budget == nil)
	if l.undoes || l.host.Profile.Commands == host.Deny || settings.Harness.Verify.When == "never" {
		return nil
	}
	l.warn(l.leftOut...)
	if gate == nil || onWorkers {
		return nil
	}
	view, _ := l.Ledger.View(key) // a new session has none yet
	if view.Worktree != nil {
		l.setup = view.Worktree.Setup
	}
	fatal, inTree := l.missingPrograms(view.Turn > 0)
	if l.start.Conversation {
		if len(fatal) > 0 && view.Executions == 0 {
			l.warn(l.host.Redact("the gate will not start: " + l.cannotStart(fatal)))
		}
		return nil
	}
	if len(fatal) > 0 {
		detail := fmt.Sprintf("the gate `%s` does not start: %s", messages.Headline(strings.Join(gate.Command, " "), 200), l.cannotStart(fatal))
		return mail.Events(messages.Stopping{Reason: messages.EndGateUnexecutable, Detail: l.host.Redact(detail)})
	}
	if len(inTree) == 0 {
		return nil
	}
	lack := l.host.Redact(strings.Join(inTree, ", and "))
	l.warn("the gate cannot pass as things are: " + lack + "; unless the task supplies that, add it or set harness.verify.command")
	return []messages.Event{mail.Say(messages.KindNotice, "The verify gate cannot pass as things are: "+lack+". Supply that if it is part of your task. Otherwise say so when you finish, and do not fake it.")}
}
