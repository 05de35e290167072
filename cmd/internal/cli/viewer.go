package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/cmd/internal/terminal"
	"github.com/troupe-agent/troupe/messages"
)

// readerGrace is how long a write may wait for its reader, once a signal has stopped the run.
const readerGrace = time.Second

// viewer shows one execution live, and on a terminal takes the operator's input for it.
type viewer struct {
	*app
	view messages.View
	// own is set when this process is the session's launcher.
	own     *launched
	signals <-chan os.Signal
	shown   render.Conversation
	cursor  messages.Cursor
	// since is the last event from before the viewer came, and over is set once the end is shown.
	since int64
	over  bool
	// interrupts counts the Ctrl-Cs that no menu has answered yet.
	interrupts int
	closedPipe bool
	// signalled is set once a signal has stopped the run, and unread once its output has been given up on.
	signalled, unread bool
	alerts            sync.WaitGroup

	dialogue
}

func newViewer(a *app, view messages.View, own *launched, signals <-chan os.Signal) *viewer {
	v := &viewer{app: a, view: view, own: own, signals: signals, since: view.Seq, shown: render.Conversation{Style: a.style, View: view}}
	v.present, v.history = terminal.Present(), []string{messages.Headline(view.Task, 1000)}
	if own != nil {
		v.cursor.Seq, v.shown.Usage = view.ExecutionSeq-1, view.Usage
	}
	return v
}

type fed struct {
	feed messages.Feed
	err  error
}

// feed reads the journal from a cursor, only as fast as the feeds are taken.
func (a *app) feed(ctx context.Context, key string, cursor messages.Cursor) <-chan fed {
	feeds := make(chan fed)
	go func() {
		for {
			feed, err := call(ctx, a, &messages.Follow{Key: key, Cursor: cursor, Wait: true})
			select {
			case feeds <- fed{feed, err}:
			case <-ctx.Done():
				return
			}
			if cursor = feed.Next; err != nil {
				return
			}
		}
	}()
	return feeds
}

func (v *viewer) watch(ctx context.Context) error {
	defer v.alerts.Wait()
	following, stop := context.WithCancel(ctx)
	defer stop()
	defer v.withdraw()
	feeds := v.feed(following, v.view.Key(), v.cursor)
	var ended chan error
	if v.own != nil {
		ended = v.own.ended
	}
	for !v.over {
		var err error
		select {
		case next := <-feeds:
			if next.err != nil {
				return unfinished(next.err)
			}
			v.take(ctx, next.feed)
		case line := <-v.lines:
			err = v.hear(ctx, line)
		case signal := <-v.signals:
			err = v.obey(ctx, signal)
		case err = <-ended:
			ended, err = nil, unfinished(err)
		}
		if err == nil {
			err = v.refresh(ctx)
		}
		if err != nil {
			return err
		}
	}
	if ended != nil {
		<-ended //nolint:errcheck // the end is shown; this only waits for notify.on_complete
	}
	return v.conclude()
}

// unfinished marks an error that came after the run began, so that it does not read as a refusal.
func unfinished(err error) error {
	if err == nil {
		return nil
	}
	return &messages.Problem{Text: err.Error(), Exit: messages.ExitUnfinished}
}

func (v *viewer) take(ctx context.Context, feed messages.Feed) {
	for _, event := range feed.Events {
		if v.over {
			return // what follows belongs to a later execution
		}
		v.shown.Event(event)
		v.remember(event)
		if v.cursor.Seq = event.Seq; event.Seq > v.view.Seq {
			v.view.Apply(event)
		}
		v.over = !v.view.Live && event.Seq >= v.since
		if event.Seq > v.since {
			v.alert(ctx, event.Body)
		}
	}
	for _, delta := range feed.Deltas {
		v.shown.Delta(delta)
	}
}

func (v *viewer) alert(ctx context.Context, body messages.Body) {
	var news string
	away := v.view.Launcher.Away
	if v.view.Launcher.Terminal {
		away = messages.AwayWait
	}
	switch body := body.(type) {
	case messages.ApprovalAsked:
		if !body.Queued && away != messages.AwayApprove && away != messages.AwayDeny {
			news = "waiting for your approval"
		}
	case messages.QuestionAsked:
		if body.Blocking && away != messages.AwayDeny {
			news = "waiting for your answer"
		}
	case messages.ChildChanged:
		if body.Child.Status == messages.StatusWaiting && away != messages.AwayApprove && away != messages.AwayDeny {
			news = "a child is waiting for you"
		}
	case messages.Ended:
		news = body.Headline
	}
	if news == "" {
		return
	}
	if v.view.Live && !v.present {
		v.shown.Event(messages.Event{Body: messages.Noted{Text: fmt.Sprintf("%s; see `troupe answer %s`", news, v.view.SessionID)}})
	}
	title := "troupe " + v.view.SessionID
	v.alerts.Go(func() { terminal.Alert(ctx, title, news) })
}

// refresh brings the screen up to date. Output waits while a prompt is open.
func (v *viewer) refresh(ctx context.Context) error {
	wanted := v.wanted()
	if v.asking == wanted && wanted != (subject{}) {
		return nil
	}
	v.withdraw()
	if wanted != (subject{}) {
		v.shown.EndLine()
	}
	// A yes typed before the command is shown was meant for something else.
	if wanted.approval != "" && wanted.approval != v.offered {
		v.offered = wanted.approval
		terminal.Discard()
	}
	if err := v.flush(ctx); err != nil {
		return err
	}
	v.ask(ctx, v.wanted())
	return nil
}

// flush writes what is rendered. A reader that has stopped reading does not keep a signal from ending the run.
func (v *viewer) flush(ctx context.Context) error {
	var text bytes.Buffer
	if err := v.shown.Flush(&text); err != nil || text.Len() == 0 || v.unread {
		return err
	}
	written := make(chan error, 1)
	go func() {
		_, err := text.WriteTo(v.progress)
		written <- err
	}()
	for {
		var giveUp <-chan time.Time
		if v.signalled {
			giveUp = time.After(readerGrace)
		}
		select {
		case err := <-written:
			return v.cannotShow(ctx, err)
		case <-giveUp:
			v.unread = true
			return nil
		case signal := <-v.signals:
			if err := v.obey(ctx, signal); err != nil {
				return err
			}
		}
	}
}

// cannotShow stops the run when nobody is reading it any more.
func (v *viewer) cannotShow(ctx context.Context, err error) error {
	if err == nil || v.own == nil {
		return err
	}
	v.unread, v.closedPipe = true, errors.Is(err, syscall.EPIPE)
	stop := &messages.Stop{Key: v.view.Key(), Reason: messages.EndInterrupted, ClosedPipe: v.closedPipe}
	if !v.closedPipe {
		stop.Detail = fmt.Sprintf("its output could not be written: %v", err)
	}
	_, err = call(ctx, v.app, stop)
	return unfinished(err)
}

func (v *viewer) obey(ctx context.Context, signal os.Signal) error {
	switch {
	case signal == syscall.SIGTSTP:
		fmt.Fprintln(os.Stderr, "\n"+v.status())
		return nil
	case signal == syscall.SIGINT:
		return v.interrupt(ctx)
	case v.own == nil:
		return exit(messages.ExitStopped)
	}
	v.present, v.signalled = false, true
	return v.stop(ctx, messages.EndInterrupted)
}

// interrupt is Ctrl-C: it leaves a session that is only attached, and pauses our own.
func (v *viewer) interrupt(ctx context.Context) error {
	v.interrupts++
	switch {
	case v.own == nil:
		v.withdraw()
		fmt.Fprintf(os.Stderr, "\n%s is still running; `troupe stop %[1]s` ends it\n", v.view.SessionID)
		return exit(messages.ExitOK)
	case !v.present || v.interrupts > 1 || v.asking.pause != 0:
		v.signalled = true
		return v.stop(ctx, messages.EndInterrupted)
	}
	_, err := call(ctx, v.app, &messages.Pause{Key: v.view.Key()})
	return unfinished(err)
}

func (v *viewer) stop(ctx context.Context, reason messages.EndReason) error {
	_, err := call(ctx, v.app, &messages.Stop{Key: v.view.Key(), Reason: reason})
	v.stopping = err == nil
	return err
}

func (v *viewer) status() string { return render.Session(v.style, &v.view, time.Now()) }

func (v *viewer) conclude() error {
	if v.closedPipe {
		return exit(messages.ExitClosedPipe)
	}
	if v.view.Detail != "" {
		fmt.Fprintln(os.Stderr, "troupe: "+render.Line(v.view.Detail))
	}
	if steps := render.NextSteps(v.style, &v.view); steps != "" && !v.unread {
		fmt.Fprintln(v.progress, steps)
	}
	if v.own == nil && *v.view.StopReason != messages.EndCrashed {
		return nil
	}
	return exit(*v.view.ExitCode)
}
