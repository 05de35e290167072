// Package shell owns the actor that runs a session's commands: its jail, its
// background jobs and its gate.
package shell

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/actors/shell/job"
	"github.com/troupe-agent/troupe/actors/shell/network"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/sandbox"
	"github.com/troupe-agent/troupe/supervisor"
)

// New returns the shell actor. A crash takes its jail, and every command, with it.
// display shows the output of the command that a call waits for.
func New(session mail.Session, display job.Display) supervisor.Producer {
	return func(self *supervisor.Self) supervisor.Actor {
		return &shell{self: self, Session: session, display: display, way: network.Way{Decider: session.Hosts}, readerWay: network.Way{Decider: session.Hosts}}
	}
}

type shell struct {
	mail.Session
	self    *supervisor.Self
	display job.Display
	// policy is zero when commands run in a container.
	policy sandbox.Policy
	jail   sandbox.Box
	// reader is the jail of a conversation that is planning.
	reader *sandbox.Jail
	// replaced holds the news of a dead jail until a result can carry it.
	replaced []messages.Body
	jobs     []*background
	// env goes over the environment of every command.
	env []string
	// way and readerWay lead out of jail and reader.
	way, readerWay network.Way
	// limited is the latest jail, for commands in flight to read.
	limited atomic.Pointer[sandbox.Jail]
	// closed is set once the session has taken its last look at what commands wrote.
	closed bool
}

func (s *shell) Receive(message any) {
	switch message := message.(type) {
	case *tools.RunCommand:
		s.run(message)
	case outlasted:
		message.call.Respond(s.putInBackground(message), nil)
	case *tools.ReadBackground:
		s.await(&message.Call, message.ID, message.WaitS, false)
	case *tools.WriteBackground:
		s.write(message)
	case *tools.StopBackground:
		s.await(&message.Call, message.ID, message.WaitS, true)
	case *messages.Shells:
		message.Respond(s.list(), nil)
	case *mail.RunGate:
		s.runGate(message, nil)
	case gateAgain:
		s.runGate(message.request, message.env)
	case *mail.OpenShell:
		err := s.open()
		message.Respond(s.treeNotes(), err)
	case *mail.BorrowJail:
		message.Respond(s.lend())
	case *mail.BorrowRunner:
		err := s.open()
		message.Respond(mail.Borrowed{Runner: s.jail, Env: slices.Clone(job.Unattended)}, err)
	case *mail.CloseShell:
		s.closed = true
		s.closeReader()
		message.Respond(messages.Done{}, s.close())
	default:
		supervisor.Unexpected(message)
	}
}

// open makes sure of a jail, replacing one that died.
func (s *shell) open() error {
	if s.jail != nil {
		select {
		case <-s.jail.Done():
			s.replaced = append(s.replaced, messages.Restarted{Actor: messages.RestartJail, Cause: "its process died"})
			_ = s.close() // it is already gone
		default:
			return nil
		}
	}
	jail, err := s.openBox()
	if err == nil {
		s.jail = jail
		context.AfterFunc(s.self.Context(), func() { _ = jail.Close() })
	}
	return err
}

func (s *shell) close() error {
	jail := s.jail
	if s.jail = nil; jail == nil {
		return nil
	}
	return jail.Close()
}

// starter is job.Start or job.StartWithInput.
type starter func(context.Context, sandbox.Runner, sandbox.Command) (*job.Job, error)

func (s *shell) start(begin starter, command sandbox.Command) (*job.Job, error) {
	s.closeReader()
	if err := s.open(); err != nil {
		return nil, err
	}
	if s.env == nil {
		s.env = slices.Concat(job.Unattended, s.Host.GitIdentity(s.self.Context()))
	}
	command.Env = slices.Concat(s.env, command.Env)
	return begin(s.self.Context(), s.jail, command)
}

// take returns a command's new output, and keeps the whole of one that is too long for a result.
func (s *shell) take(command *job.Job) string {
	return job.ArchiveOf(s.Host, &s.Start).Take(command)
}

// output takes what a finished command wrote, and says so when the jail likely made it fail.
func (s *shell) output(command *job.Job, code int) string {
	output := s.take(command)
	hints := s.withheldHints(command, output, code)
	if hint := job.Hint(output, code, s.policy); hint != "" && command.LimitMet() == "" {
		output += "\n" + hint
	}
	return strings.Join(append([]string{output}, hints...), "\n")
}

// notices takes what the sandbox has done that is no one command's result: the connections that the proxy
// has refused, and the ends of what commands left running.
func (s *shell) notices() []string {
	notices := slices.Concat(s.way.Refusals.Take(), s.readerWay.Refusals.Take())
	if jail := s.limited.Load(); jail != nil {
		notices = append(notices, jail.TakeLimitsMet()...)
	}
	return notices
}

func (s *shell) openJail() (sandbox.Box, error) {
	jail, policy, err := s.way.Open(s.self.Context(), s.Host, s.Start.Isolation, s.Start.Launcher.Attended())
	if s.policy.Level == "" { // commands in flight read it
		s.policy = policy
	}
	s.limited.Store(jail)
	return jail, err
}

func (s *shell) treeNotes() []string {
	if own := s.Host.Tree(); own != nil {
		return own.View().Notes
	}
	return nil
}

func (s *shell) lend() (*sandbox.Jail, error) {
	switch {
	case s.Start.Isolation == host.InContainer:
		return nil, host.ErrInContainer
	case s.closed:
		return nil, messages.Refuse("session %s is ending; try again in a moment", s.Start.SessionID)
	}
	if err := s.open(); err != nil {
		return nil, err
	}
	return s.jail.(*sandbox.Jail), nil
}
