package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"time"

	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/cmd/internal/terminal"
	"github.com/troupe-agent/troupe/messages"
)

// machineRow is a machine as `ps`, `attach` and `machine status` print it: its view, and the fields by which scripts know a session.
type machineRow struct {
	messages.MachineView
	SessionID       string             `json:"session_id"`
	Mode            string             `json:"mode"`
	ParentID        *string            `json:"parent_id"`
	Children        []string           `json:"children"`
	OperatorBlocked bool               `json:"operator_blocked"`
	Approval        *messages.Approval `json:"approval"`

	active messages.View
}

func (a *app) machineRow(ctx context.Context, view messages.MachineView) (row machineRow, err error) {
	row = machineRow{MachineView: view, SessionID: view.ID, Mode: "machine", Children: []string{}}
	for _, session := range view.Sessions {
		row.Children = append(row.Children, session.SessionID)
	}
	if view.Live && view.ActiveSession != "" {
		row.active, err = call(ctx, a, &messages.Show{ID: messages.SessionKey(view.ActiveSession, view.RepoID)})
		row.OperatorBlocked, row.Approval, row.Usage = row.active.OperatorBlocked, row.active.Approval, view.Usage.Plus(row.active.Usage)
	}
	return row, err
}

// asSession is the row for a table of sessions.
func (r machineRow) asSession() messages.View {
	view := messages.View{SessionID: r.ID, Live: r.Live, Status: r.Status, Turn: r.Transitions, Usage: r.Usage, UpdatedAt: r.UpdatedAt, Workspace: r.Repository, Task: "machine, in state " + r.State}
	if r.OperatorBlocked {
		view.Status = "waiting for an answer in " + r.ActiveSession
	}
	return view
}

func (c *attachCommand) showMachine(ctx context.Context, a *app, view messages.MachineView) error {
	row, err := a.machineRow(ctx, view)
	switch {
	case err != nil:
		return err
	case c.JSON:
		return printJSON(row)
	}
	return cmp.Or(say("%s", render.Machine(a.style, &row.MachineView, time.Now())), say("%s", render.Pending(a.style, &row.active)))
}

func (c *attachCommand) attachMachine(ctx context.Context, a *app, view messages.MachineView) error {
	if c.Raw {
		return c.tailMachine(ctx, a, view)
	}
	if err := c.showMachine(ctx, a, view); err != nil || c.JSON || !view.Live {
		return err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, stopSignals()...)
	return (&machineViewer{app: a, view: view, signals: signals}).watch(ctx)
}

func (c *attachCommand) tailMachine(ctx context.Context, a *app, view messages.MachineView) error {
	after := view.BeginSeq - 1
	if c.Since != nil {
		after = max(after, view.Seq-*c.Since)
	}
	for view.Live || after < view.Seq {
		records, err := call(ctx, a, &messages.ReadLog{Log: view.Log(), After: after, Wait: true})
		if err != nil {
			return unfinished(err)
		}
		for _, record := range records {
			if after = record.Seq; after > view.Seq {
				_, err = view.Apply(record)
			}
			if err = cmp.Or(err, render.JSON(os.Stdout, record, false)); err != nil {
				return err
			}
		}
	}
	return nil
}

// machinePace lets the records of a fast machine gather, so that following it costs less than running it.
const machinePace = 20 * time.Millisecond

// machineViewer shows a live machine until it ends or is parked: each transition, and the conversation of each agent state.
type machineViewer struct {
	*app
	view messages.MachineView
	// own is set when this process is the machine's launcher.
	own     *messages.RunMachine
	signals <-chan os.Signal
}

func (m *machineViewer) watch(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	followed := make(chan error, 1)
	view, log := m.view, m.view.Log()
	go func() { followed <- m.follow(ctx) }()
	var giveUp <-chan time.Time
	for {
		select {
		case err := <-followed:
			return err
		case <-giveUp:
			return exit(messages.ExitStopped)
		case <-m.signals:
		}
		if m.own == nil {
			stop()
			select {
			case <-followed: //nolint:errcheck // it was cancelled, and has given the terminal back
			case <-time.After(readerGrace):
			}
			fmt.Fprintf(os.Stderr, "\n%s is still running; `troupe machine stop %[1]s` parks it\n", view.ID)
			return nil
		}
		parked, err := call(ctx, m.app, &messages.StopMachine{Log: log, Now: true})
		if err != nil {
			return unfinished(err)
		}
		if giveUp = time.After(hookTimeout); !parked.Live {
			giveUp = time.After(5 * readerGrace) // only a reader that has stopped reading takes that long
		}
	}
}

func (m *machineViewer) follow(ctx context.Context) error {
	err := m.open(ctx)
	for err == nil && m.view.Live {
		var records []messages.Record
		if records, err = call(ctx, m.app, &messages.ReadLog{Log: m.view.Log(), After: m.view.Seq, Wait: true}); err != nil {
			return unfinished(err)
		}
		if err = m.show(ctx, records); err == nil && m.view.Live {
			time.Sleep(machinePace)
		}
	}
	if err != nil {
		return err // a launcher that leaves parks its machine
	}
	if err := say("%s", render.MachineEnd(m.style, &m.view, time.Now())); err != nil || m.own == nil {
		return err
	}
	if *m.view.ExitCode == messages.ExitOK {
		return nil
	}
	return exit(*m.view.ExitCode)
}

func (m *machineViewer) open(ctx context.Context) error {
	if m.own == nil {
		return m.converse(ctx, m.view.ActiveSession)
	}
	records, err := call(ctx, m.app, &messages.ReadLog{Log: m.view.Log(), After: m.view.Seq - 1})
	if err != nil {
		return unfinished(err)
	}
	body, _ := messages.MachineBody(records[0]) // only its warnings are wanted
	if launched, ok := body.(messages.MachineLaunched); ok {
		warn(launched.Warnings...)
	}
	verb := "starts"
	if m.view.Seq > m.view.BeginSeq+1 {
		verb = "continues"
	}
	return say("%s %s in %s", m.style.Bold("machine "+m.view.ID), verb, m.view.State)
}

func (m *machineViewer) show(ctx context.Context, records []messages.Record) error {
	out := bufio.NewWriter(os.Stdout)
	for i := 0; i < len(records) && m.view.Live; i++ {
		body, err := m.view.Apply(records[i])
		if err != nil {
			return err
		}
		if text := render.MachineRecord(m.style, &m.view, body, records[i].TS); text != "" {
			fmt.Fprintln(out, text)
		}
		switch body := body.(type) {
		case messages.MachineDelegated:
			if err = out.Flush(); err == nil {
				err = m.converse(ctx, body.SessionID)
			}
		case messages.MachineNotified:
			err = cmp.Or(out.Flush(), m.announce(ctx, body, body.Message))
		case messages.MachineEnded:
			err = cmp.Or(out.Flush(), m.announce(ctx, body, body.Status+": "+body.Reason))
		}
		if err != nil {
			return err
		}
	}
	return out.Flush()
}

func (m *machineViewer) announce(ctx context.Context, body messages.Body, news string) error {
	if terminal.Present() {
		terminal.Alert(ctx, "troupe "+m.view.ID, render.Line(messages.Headline(news, 200)))
	}
	if m.own != nil {
		m.onMachineEvent(ctx, m.own.Caller, m.view.ID, body)
	}
	return ctx.Err()
}

func (m *machineViewer) converse(ctx context.Context, sessionID string) error {
	if sessionID == "" {
		return nil
	}
	view, err := call(ctx, m.app, &messages.Show{ID: messages.SessionKey(sessionID, m.view.RepoID)})
	if err != nil {
		return unfinished(err)
	}
	_, err = m.showExecution(ctx, view, m.own != nil)
	return err
}

// showExecution shows a session's latest execution to its end, asks its approvals on a terminal, and
// suggests no next step. With own, Ctrl-C at a prompt stops the session.
func (a *app) showExecution(ctx context.Context, view messages.View, own bool) (messages.View, error) {
	v := newViewer(a, view, nil, nil)
	if v.cursor.Seq = view.ExecutionSeq - 1; own {
		v.own = &launched{view: view}
	}
	defer v.alerts.Wait()
	following, stop := context.WithCancel(ctx)
	defer stop()
	defer v.withdraw()
	for feeds := v.feed(following, view.Key(), v.cursor); !v.over; {
		var err error
		select {
		case next := <-feeds:
			if err = unfinished(next.err); err == nil {
				v.takeQuietly(ctx, next.feed)
			}
		case line := <-v.lines:
			if line.err != nil {
				v.interrupts++ // there is no menu
			}
			err = v.hear(ctx, line)
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err == nil {
			err = v.refresh(ctx)
		}
		if err != nil {
			return v.view, err
		}
	}
	if v.closedPipe {
		return v.view, exit(messages.ExitClosedPipe)
	}
	return v.view, nil
}

// takeQuietly is take, with no alert for the end: to the operator that is only a step.
func (v *viewer) takeQuietly(ctx context.Context, feed messages.Feed) {
	at := slices.IndexFunc(feed.Events, func(event messages.Event) bool { _, ended := event.Body.(messages.Ended); return ended })
	if at < 0 {
		v.take(ctx, feed)
		return
	}
	v.take(ctx, messages.Feed{Events: feed.Events[:at]})
	if end := feed.Events[at]; end.Seq > v.view.Seq {
		v.view.Apply(end)
	}
	v.shown.Event(feed.Events[at])
	v.over = true
}
