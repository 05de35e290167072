package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/troupe-agent/troupe/actors"
	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/journal"
	"github.com/troupe-agent/troupe/supervisor"
)

// idleExit is how long a daemon that was started on demand stays with nothing to do.
const idleExit = 2 * time.Minute

type statusCommand struct {
	JSON bool `long:"json" description:"Print running, pid and tree as one object"`
}

func (c *statusCommand) run(ctx context.Context, a *app) error {
	a.client.Start = nil
	status, err := call(ctx, a, &messages.Status{})
	if errors.Is(err, supervisor.ErrNoDaemon) {
		status, err = messages.DaemonStatus{StateDir: a.dirs.State}, nil
	}
	switch {
	case err != nil:
		return err
	case c.JSON:
		return printJSON(status)
	case !status.Running:
		return say("the daemon is not running; the next command that needs it starts it")
	}
	return say("daemon running: pid %d, troupe %s, state in %s\n%s", *status.PID, status.Build.Version, render.Line(status.StateDir), render.Tree(a.style, *status.Tree))
}

type shutdownCommand struct{}

func (*shutdownCommand) run(ctx context.Context, a *app) error {
	a.client.Start = nil
	var stopped []string
	status, err := call(ctx, a, &messages.Status{})
	if err == nil {
		stopped, err = call(ctx, a, &messages.Shutdown{})
	}
	if errors.Is(err, supervisor.ErrNoDaemon) {
		return say("the daemon is not running")
	}
	if err != nil {
		return err
	}
	a.client.Close()
	for deadline := time.Now().Add(10 * time.Second); supervisor.Born(*status.PID) != "" && time.Now().Before(deadline); {
		time.Sleep(2 * time.Millisecond)
	}
	if len(stopped) > 0 {
		return say("stopped the daemon and %s: %s; `troupe resume ID` continues one", render.Count(len(stopped), "session"), strings.Join(stopped, ", "))
	}
	return say("stopped the daemon")
}

type serveCommand struct {
	Idle    time.Duration `long:"idle" value-name:"DURATION" description:"Exit after this long with no client and no live session; by default never"`
	Inherit bool          `long:"inherit" hidden:"yes"`
}

func (c *serveCommand) run(ctx context.Context, a *app) (err error) {
	options := actors.Options{StateDir: a.dirs.State, Build: a.client.Build, Idle: c.Idle, Signals: stopSignals()}
	ready := func(err error) {
		if err == nil {
			_ = say("the daemon is running with pid %d; its log is %s", os.Getpid(), render.Line(filepath.Join(a.dirs.State, "daemon.log")))
		}
	}
	if c.Inherit {
		nameProcess()
		options.Idle = idleExit
		options.Lock, ready = supervisor.Inherited(a.dirs.State)
	} else if options.Lock, err = supervisor.Lock(a.dirs.State); errors.Is(err, supervisor.ErrLocked) {
		return messages.Refuse("%v; `troupe daemon stop` ends it", err)
	} else if err != nil {
		return err
	}
	syscall.Umask(0o077)
	daemon, err := actors.Open(options)
	if ready(err); err != nil {
		return err
	}
	return daemon.Serve(ctx)
}

type fileArg struct {
	Args struct {
		File string `positional-arg-name:"FILE" required:"yes"`
	} `positional-args:"yes"`
}

type backupCommand struct{ fileArg }

func (c *backupCommand) run(ctx context.Context, a *app) error {
	path, err := filepath.Abs(c.Args.File)
	if err != nil {
		return err
	}
	count, err := call(ctx, a, &messages.Backup{Path: path})
	if err != nil {
		return err
	}
	return say("wrote %s to %s", render.Count(count, "session"), render.Line(path))
}

type restoreCommand struct{ fileArg }

func (c *restoreCommand) run(ctx context.Context, a *app) error {
	return a.replaceJournal(ctx, func() (journal.Replaced, error) { return journal.Restore(a.dirs.State, c.Args.File) })
}

type rebuildCommand struct{}

func (*rebuildCommand) run(ctx context.Context, a *app) error {
	return a.replaceJournal(ctx, func() (journal.Replaced, error) { return journal.Rebuild(a.dirs.State) })
}

// replaceJournal takes the daemon's lock, from an idle daemon if need be, for as long as replace runs.
func (a *app) replaceJournal(ctx context.Context, replace func() (journal.Replaced, error)) error {
	a.client.Start = nil
	lock, err := supervisor.Lock(a.dirs.State)
	for errors.Is(err, supervisor.ErrLocked) {
		leaving, failed := call(ctx, a, &messages.HandOver{})
		if failed != nil && !errors.Is(failed, supervisor.ErrNoDaemon) {
			return failed
		}
		if failed == nil && !leaving {
			return messages.Refuse("sessions are live; wait for them, or run `troupe daemon stop` first")
		}
		lock, err = supervisor.Lock(a.dirs.State)
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	replaced, err := replace()
	if err != nil {
		return err
	}
	for _, warning := range replaced.Warnings {
		warn(warning)
	}
	if replaced.KeptAt == "" {
		return say("the journal now holds %s", render.Count(replaced.Sessions, "session"))
	}
	return say("the journal now holds %s; the earlier one is kept in %s", render.Count(replaced.Sessions, "session"), render.Line(replaced.KeptAt))
}

func daemonVerbs() []verb {
	return []verb{
		{name: "daemon", summary: "Look after the daemon, which otherwise starts and exits by itself", examples: []string{"troupe daemon status"}},
		{name: "daemon status", command: &statusCommand{}, summary: "Draw the live supervision tree", examples: []string{"troupe daemon status --json"}},
		{name: "daemon stop", command: &shutdownCommand{}, summary: "Stop every live session, resumably, and then the daemon", examples: []string{"troupe daemon stop"}},
		{name: "daemon run", command: &serveCommand{}, summary: "Run the daemon in the foreground", examples: []string{"troupe daemon run --idle 10m"}},
		{name: "daemon backup", command: &backupCommand{}, summary: "Write every session to one file, while they run", examples: []string{"troupe daemon backup sessions.gz"}},
		{name: "daemon restore", command: &restoreCommand{}, summary: "Replace the journal with a backup, keeping the old one beside it", examples: []string{"troupe daemon restore sessions.gz"}},
		{name: "daemon rebuild", command: &rebuildCommand{}, summary: "Replace a damaged journal with one made from the sessions' logs.jsonl", examples: []string{"troupe daemon rebuild"}},
		{name: "daemon launcher", command: &launcherCommand{}, summary: "Be the launcher of a detached run", hidden: true},
	}
}
