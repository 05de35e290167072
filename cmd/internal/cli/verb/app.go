package verb

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/troupe-agent/troupe/actors"
	"github.com/troupe-agent/troupe/cmd/internal/client"
	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/cmd/internal/terminal"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/config"
	"github.com/troupe-agent/troupe/supervisor"
)

// App is the surroundings of one command line.
type App struct {
	*client.Client
	Style render.Style
	// Progress is where a live conversation goes, and Executed how the last execution followed here was left.
	Progress *os.File
	Executed messages.View
	// Events, if set, is where the events of an execution that is followed here go, one a line.
	Events *os.File
	// unhost ends the daemon that this process hosts, if it does.
	unhost func()
}

// NewApp starts nothing: the daemon is reached, or hosted, at the first call.
func NewApp(version string, configFiles []string, hosted bool) (*App, error) {
	dirs, err := config.DirsFrom(os.Environ())
	if err != nil {
		return nil, err
	}
	for i, file := range configFiles {
		if configFiles[i], err = filepath.Abs(file); err != nil {
			return nil, err
		}
	}
	a := &App{Progress: os.Stdout, Style: render.Style{Colour: terminal.Colour(os.Stdout)}, unhost: func() {}}
	a.Client = client.New(client.Setup{
		Dirs: dirs, Build: supervisor.ThisBuild(version), StartDaemon: a.startDaemon, ConfigFiles: configFiles, Hosted: hosted, Warn: Warn,
	})
	return a, nil
}

func (a *App) startDaemon(ctx context.Context, lock *os.File) error {
	if !a.Hosted {
		return supervisor.StartDaemon(ctx, "", a.Dirs.State, lock)
	}
	daemon, err := actors.Open(actors.Options{StateDir: a.Dirs.State, Build: a.Build, Lock: lock, Hosted: true})
	if err != nil {
		return err
	}
	life, stop := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- daemon.Serve(life) }()
	a.unhost = func() {
		stop()
		if err := <-served; err != nil {
			Warn(err.Error())
		}
	}
	return nil
}

// Close hangs up, and ends a hosted daemon.
func (a *App) Close() {
	a.Daemon.Close()
	a.unhost()
}

// StopSignals leaves out a hang-up that nohup has turned off.
func StopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	}
	return []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}
}

// UntilStopped returns a context that one of StopSignals ends.
func UntilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, StopSignals()...)
}
