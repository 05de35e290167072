package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/cmd/internal/terminal"
	"github.com/troupe-agent/troupe/cmd/internal/tui"
	"github.com/troupe-agent/troupe/messages"
)

func tuiVerbs() []verb {
	return []verb{{
		name: "tui", command: &tuiCommand{}, summary: "Open the full-screen hub of sessions and machines",
		about:    "Runs that you start in it are detached, and go on when you leave. Without a terminal it lists the sessions.",
		examples: []string{"troupe tui", `troupe run --tui "fix the failing test"`, "troupe attach --tui calm-mime"},
	}}
}

type tuiCommand struct{}

func (*tuiCommand) run(ctx context.Context, a *app) error {
	if !hasScreen() {
		return (&listCommand{}).run(ctx, a)
	}
	return a.browse(ctx, tui.Start{})
}

// hasScreen says whether there is a terminal to take over. Without one, every --tui continues as the CLI.
func hasScreen() bool {
	return terminal.Present() && terminal.Is(os.Stdout) && os.Getenv("TERM") != "dumb"
}

// browse shows the TUI, with no run that depends on this process.
func (a *app) browse(ctx context.Context, start tui.Start) error {
	ctx, stop := signal.NotifyContext(ctx, stopSignals()...)
	defer stop()
	leaving, err := a.fullScreen(ctx, start)
	if err == nil && leaving == tui.Interrupted {
		return exit(messages.ExitStopped)
	}
	return err
}

func (a *app) fullScreen(ctx context.Context, start tui.Start) (tui.Leaving, error) {
	h, err := a.hub(ctx)
	if err != nil {
		return tui.Interrupted, err
	}
	defer h.Close()
	release, err := holdStderr()
	if err != nil {
		return tui.Interrupted, err
	}
	defer release()
	// A stopped launcher would hold up its run, and leave the terminal raw.
	unheard := make(chan os.Signal, 1)
	signal.Notify(unheard, syscall.SIGTSTP)
	defer signal.Stop(unheard)
	return tui.Run(ctx, h, start)
}

// holdStderr keeps what this process and its hooks write there off the screen, until release prints it.
func holdStderr() (release func(), err error) {
	held, err := scratchFile()
	if err != nil {
		return nil, err
	}
	saved, err := unix.FcntlInt(uintptr(unix.Stderr), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, errors.Join(err, held.Close())
	}
	stderr := os.NewFile(uintptr(saved), "stderr")
	release = func() {
		// There is nowhere to report that stderr cannot be had back.
		_ = unix.Dup2(saved, unix.Stderr)
		_ = debug.SetCrashOutput(nil, debug.CrashOptions{})
		_, _ = io.Copy(stderr, io.NewSectionReader(held, 0, 1<<30))
		_, _ = held.Close(), stderr.Close()
	}
	if err = errors.Join(debug.SetCrashOutput(stderr, debug.CrashOptions{}), unix.Dup2(int(held.Fd()), unix.Stderr)); err != nil {
		release()
	}
	return release, err
}

// executeOnScreen is execute for --tui. This process is the launcher, and exits with the run's code.
func (a *app) executeOnScreen(ctx context.Context, request launch) error {
	signalled, stop := signal.NotifyContext(ctx, stopSignals()...)
	defer stop()
	own, err := a.send(signalled, request)
	if errors.Is(err, context.Canceled) {
		return exit(messages.ExitStopped)
	}
	if err != nil {
		return err
	}
	leaving, failed := a.fullScreen(signalled, tui.Start{Session: &own.view, Own: true})
	view, err := a.release(ctx, &own, leaving)
	switch {
	case failed != nil || err != nil:
		return unfinished(errors.Join(failed, err))
	case view.Live:
		return say("detached; follow it with `troupe attach %s`", view.SessionID)
	case view.Detail != "":
		fmt.Fprintln(os.Stderr, "troupe: "+render.Line(view.Detail))
	}
	// The terminal may be gone, and the code still stands.
	_ = say("%s  %s · %s", a.style.Bold(view.SessionID), a.style.Status(view.Status, view.ExitCode), render.Spend(view.Usage))
	_ = say("%s", render.NextSteps(a.style, &view))
	return exit(*view.ExitCode)
}

// release detaches or stops the execution that this process launched, if it is still going, and returns how the session stands.
func (a *app) release(ctx context.Context, own *launched, leaving tui.Leaving) (messages.View, error) {
	key := own.view.Key()
	view, err := call(ctx, a, &messages.Show{ID: key})
	switch {
	case err != nil:
	case !view.Live || view.Launcher.ID != own.adoption.Launcher.ID:
		err = <-own.ended
	case leaving == tui.Detach:
		err = a.detach(own)
	default:
		reason := map[tui.Leaving]messages.EndReason{tui.Quit: messages.EndSteerExit, tui.Interrupted: messages.EndInterrupted}[leaving]
		if _, err = call(ctx, a, &messages.Stop{Key: key, Reason: reason}); err == nil {
			err = <-own.ended
		}
	}
	if err != nil {
		return view, err
	}
	return call(ctx, a, &messages.Show{ID: key})
}
