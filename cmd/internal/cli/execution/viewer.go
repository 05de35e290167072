package execution

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/troupe-agent/troupe/cmd/internal/cli/verb"
	"github.com/troupe-agent/troupe/cmd/internal/client"
	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/cmd/internal/terminal"
	"github.com/troupe-agent/troupe/messages"
)

// ReaderGrace is how long a write may wait for its reader, once a signal has stopped the run.
const ReaderGrace = time.Second

// viewer shows one execution live, and on a terminal takes the operator's input for it.
type viewer struct {
	*verb.App
	view messages.View
	// own is set when this process is the session's launcher.
	own     *client.Launched
	signals <-chan os.Signal
	shown   render.Conversation
	// running is set on a terminal that can redraw.
	running *render.Running
	// shownSeq is the last event that was shown. step marks a viewer of ShowStep.
	shownSeq int64
	step     bool
	// since is the last event from before the viewer came, and over is set once the end is shown.
	since int64
	over  bool
	// interrupts counts the Ctrl-Cs that no menu has answered yet.
	interrupts int
	closedPipe bool
	// signalled is set once a signal has stopped the run, and unread once its output has been given up on.
	signalled, unread bool
	alerts            sync.WaitGroup
	// raw has the lines that are still to go to Events.
	raw bytes.Buffer
	// prompts is set by serverPrompts.
	prompts func() []messages.Directive

	dialogue
	thread
}

func newViewer(a *verb.App, view messages.View, own *client.Launched, signals <-chan os.Signal) *viewer {
	v := &viewer{App: a, view: view, own: own, signals: signals, since: view.Seq, shown: render.Conversation{Style: a.Style, View: view}}
	v.present, v.history = terminal.Present(), []string{messages.Headline(view.Task, 1000)}
	if terminal.Redraws(a.Progress) {
		v.running = &render.Running{Style: a.Style}
	}
	if own != nil {
		v.shownSeq, v.shown.Usage = view.ExecutionSeq-1, view.Usage
		v.conversing = view.Conversation
	}
	return v
}

func (v *viewer) watch(ctx context.Context) error {
	defer v.alerts.Wait()
	following, stop := context.WithCancel(ctx)
	defer stop()
	defer v.stopListening()
	defer v.withdraw()
	defer v.eraseRunning()
	after := v.shownSeq
	if v.Events != nil && v.view.Executions == 1 {
		after = 0 // the session's own start comes before that of its first execution
	}
	feeds := v.Feeds(following, v.view.Key(), after)
	var ended <-chan struct{}
	first := v.own // a conversation may have gone on to another execution by the time that this one's end is heard
	if first != nil {
		ended = first.Over
	}
	for !v.over {
		var err error
		select {
		case next := <-feeds:
			if next.Err != nil {
				return client.Unfinished(next.Err)
			}
			v.take(ctx, next.Feed)
		case line := <-v.lines:
			err = v.hear(ctx, line)
		case <-v.typed():
			v.typing = true
		case signal := <-v.signals:
			err = v.obey(ctx, signal)
		case <-ended:
			ended, err = nil, client.Unfinished(first.Wait())
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err == nil {
			err = v.refresh(ctx)
		}
		if err != nil {
			return err
		}
	}
	if v.own != nil && v.own.Over != nil {
		<-v.own.Over // the end is shown; this only waits for notify.on_complete
	}
	return v.conclude()
}

func (v *viewer) take(ctx context.Context, feed messages.Feed) {
	for _, event := range feed.Events {
		if v.over {
			return // what follows belongs to a later execution
		}
		if v.Events != nil {
			_ = render.JSON(&v.raw, event, false) // it came as JSON
		}
		if event.Seq <= v.shownSeq {
			continue
		}
		v.shown.Event(event)
		v.remember(event)
		v.shownSeq = event.Seq
		if event.Seq > v.view.Seq {
			v.view.Apply(event)
		}
		v.over = event.Seq >= v.since && (v.leaving || !v.view.Live && !v.goesOn(client.EndReason(&v.view)))
		if event.Seq > v.since {
			v.alert(ctx, event)
		}
	}
	for _, delta := range feed.Deltas {
		v.shown.Delta(delta)
	}
	v.shown.Output(feed.Output)
}

// newsOf is what the operator is to be alerted to, if anything.
func (v *viewer) newsOf(event messages.Event) (news string) {
	away := v.view.Launcher.Away
	if v.view.Launcher.Terminal {
		away = messages.AwayWait
	}
	asks := away != messages.AwayApprove && away != messages.AwayDeny
	switch body := event.Body.(type) {
	case messages.Paused:
		if body.HandedBack {
			news = v.noteHandBack(event.TS)
		}
	case messages.ApprovalAsked:
		if !body.Queued && asks {
			news = "waiting for your approval"
		}
	case messages.QuestionAsked:
		if body.Blocking && away != messages.AwayDeny {
			news = "waiting for your answer"
		}
	case messages.ChildChanged:
		if body.Child.Status == messages.StatusWaiting && v.view.List == nil && asks {
			news = "a child is waiting for you"
		}
	case messages.TaskMoved:
		if body.Status == messages.ListWaiting && !body.Parked && asks {
			news = body.ID + " is waiting for you"
		}
	case messages.Ended:
		if !v.step && !v.goesOn(body.Reason) {
			news = body.Headline
		}
	}
	return news
}

func (v *viewer) alert(ctx context.Context, event messages.Event) {
	news := v.newsOf(event)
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
	if err := v.write(ctx, v.Events, bytes.Clone(v.raw.Bytes())); err != nil {
		return err
	}
	v.raw.Reset()
	wanted := v.wanted()
	if v.asking == wanted && wanted != (subject{}) {
		return nil
	}
	v.withdraw()
	if wanted != (subject{}) {
		v.shown.EndLine()
	}
	if wanted != (subject{}) && !wanted.steer {
		v.stopListening()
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

// flush writes what is rendered.
func (v *viewer) flush(ctx context.Context) error {
	var text bytes.Buffer
	if err := v.shown.Flush(&text); err != nil || v.unread {
		return err
	}
	return v.write(ctx, v.Progress, v.withRunning(text.Bytes()))
}

// write does not let a reader that has stopped reading keep a signal from ending the run.
func (v *viewer) write(ctx context.Context, to *os.File, out []byte) error {
	if len(out) == 0 || v.unread {
		return nil
	}
	written := make(chan error, 1)
	go func() {
		_, err := to.Write(out)
		written <- err
	}()
	for {
		var giveUp <-chan time.Time
		if v.signalled {
			giveUp = time.After(ReaderGrace)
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
	if v.conversing && !v.closedPipe { // its terminal was closed
		return v.quit(ctx, "")
	}
	stop := &messages.Stop{Key: v.view.Key(), Reason: messages.EndInterrupted, ClosedPipe: v.closedPipe}
	if !v.closedPipe {
		stop.Detail = fmt.Sprintf("its output could not be written: %v", err)
	}
	_, err = client.Call(ctx, v.App, stop)
	return client.Unfinished(err)
}

func (v *viewer) obey(ctx context.Context, signal os.Signal) error {
	switch {
	case signal == syscall.SIGTSTP:
		v.eraseRunning()
		fmt.Fprintln(os.Stderr, "\n"+v.status())
		return nil
	case signal == syscall.SIGINT:
		return v.interrupt(ctx)
	case v.own == nil:
		return verb.Exit(messages.ExitStopped)
	}
	v.present, v.signalled = false, true
	if v.conversing {
		return v.quit(ctx, "")
	}
	return v.stop(ctx, messages.EndInterrupted)
}

// interrupt is Ctrl-C: it leaves a session that is only attached, and pauses our own.
func (v *viewer) interrupt(ctx context.Context) error {
	if v.conversing {
		return v.cutShort(ctx)
	}
	v.interrupts++
	switch {
	case v.own == nil:
		v.withdraw()
		v.eraseRunning()
		fmt.Fprintf(os.Stderr, "\n%s is still running; `troupe stop %[1]s` ends it\n", v.view.SessionID)
		return verb.Exit(messages.ExitOK)
	case !v.present || v.step || v.interrupts > 1 || v.asking.pause != 0:
		v.signalled = true
		return v.stop(ctx, messages.EndInterrupted)
	}
	_, err := client.Call(ctx, v.App, &messages.Pause{Key: v.view.Key()})
	return client.Unfinished(err)
}

func (v *viewer) stop(ctx context.Context, reason messages.EndReason) error {
	err := v.StopAs(ctx, v.view.Key(), reason)
	v.stopping = err == nil
	return err
}

func (v *viewer) status() string { return render.Session(v.Style, &v.view, time.Now()) }

func (v *viewer) conclude() error {
	if v.closedPipe {
		return verb.Exit(messages.ExitClosedPipe)
	}
	if v.step {
		return nil
	}
	if digest := render.DigestOf(&v.view); digest != nil && !v.unread {
		fmt.Fprintln(v.Progress, "\n"+render.Digest(v.Style, digest))
	}
	if v.view.Detail != "" {
		fmt.Fprintln(os.Stderr, "troupe: "+render.Line(v.view.Detail))
	}
	if steps := render.NextSteps(v.Style, &v.view); steps != "" && !v.unread {
		fmt.Fprintln(v.Progress, steps)
	}
	if v.leaving && (v.view.Live || v.goesOn(client.EndReason(&v.view))) {
		return nil
	}
	if v.own == nil && client.EndReason(&v.view) != messages.EndCrashed {
		return nil
	}
	return verb.Exit(client.ExitCode(v.view.ExitCode))
}
