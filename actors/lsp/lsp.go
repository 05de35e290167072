// Package lsp owns the actors that keep a session's language servers, and ask them which errors an edit introduced.
// A server is shown the edited files as they were and then as they are, so that no older error passes for a new one.
package lsp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/tools/diagnostic"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/sandbox"
	"github.com/troupe-agent/troupe/supervisor"
)

const (
	// maxServers bounds those of all a daemon's sessions together.
	maxServers = 4
	// After so many failures in a row, a session does without the server.
	maxFailures = 3
	// maxEdited bounds the files of one check.
	maxEdited = 64
	// A server that takes longer than this over one check has hung.
	checkTimeout = 2 * time.Minute
)

// Slots has an element for each server that runs.
type Slots chan struct{}

// NewSlots returns the slots that a daemon's sessions share.
func NewSlots() Slots { return make(Slots, maxServers) }

// For lists the language servers that a session may use. Their actors go under a supervisor
// of their own, so that a crash does not count against the session.
func For(s mail.Session, branch *supervisor.Branch, workspace *supervisor.Ref, slots Slots) (servers []mail.LanguageServer) {
	if !allowed(s) {
		return nil
	}
	own := sync.OnceValue(func() *supervisor.Branch { return branch.Branch("lsp", nil) })
	for _, language := range languages(s.Host.Config.LSP) {
		produce := func(self *supervisor.Self) supervisor.Actor {
			a := &actor{self: self, before: map[string]string{}, stopIdling: func() bool { return false }}
			a.open, a.close = context.WithCancel(self.Context())
			a.checker = &checker{Session: s, language: language, workspace: workspace, slots: slots}
			return a
		}
		servers = append(servers, mail.LanguageServer{
			Takes:   language.takes,
			Spawn:   sync.OnceValue(func() *supervisor.Ref { return own().Spawn(language.name, produce) }),
			Spawned: func() *supervisor.Ref { return branch.Find("lsp", language.name) },
		})
	}
	return servers
}

// allowed holds a server to the rules for commands, since it may run the repository's code.
func allowed(s mail.Session) bool {
	settings, level := s.Host.Config.LSP, sandbox.Level(s.Start.Isolation)
	confined := level == sandbox.Full || level == sandbox.Partial
	return settings.Enabled && s.Host.Profile.Edits && s.Host.Profile.Commands != host.Deny && (confined || level == sandbox.None && settings.Unconfined)
}

type actor struct {
	self *supervisor.Self
	// checker belongs to the work in flight while busy is set.
	checker *checker
	busy    bool
	// open ends when the server is to end for good.
	open    context.Context
	close   context.CancelFunc
	working sync.WaitGroup

	// before has the text that each file had before the edits that are yet to be judged, and edits counts all edits.
	before map[string]string
	edits  int
	// due is set while the model may have errors to hear of.
	due     bool
	waiting *mail.Diagnose

	failures   int
	warnings   []messages.Body
	stopIdling func() bool
}

type checked struct {
	edits  int
	source string
	errors []diagnostic.Error
	err    error
}

type idle struct{ edits int }

func (a *actor) Receive(message any) {
	switch message := message.(type) {
	case *mail.Diagnose:
		a.diagnose(message)
	case checked:
		a.heed(message)
	case idle:
		if !a.busy && message.edits == a.edits && a.open.Err() == nil {
			a.checker.stop()
		}
	case *mail.CloseServer:
		a.close()
		a.working.Wait()
		a.checker.stop()
		message.Respond(messages.Done{}, nil)
	default:
		supervisor.Unexpected(message)
	}
}

func (a *actor) diagnose(request *mail.Diagnose) {
	for _, path := range request.Edited {
		text, existed := request.Before[path]
		if !existed {
			text = a.checker.language.blank
		}
		if _, known := a.before[path]; !known && len(a.before) < maxEdited && len(text) <= diagnostic.MaxFileBytes {
			a.before[path] = text
		}
		a.edits++
		a.due = true
	}
	// A check that is still in flight has used up one wait already.
	if a.busy || !a.due || a.failures >= maxFailures || a.open.Err() != nil {
		a.answer(request, checked{})
		return
	}
	a.waiting = request
	a.check()
}

func (a *actor) check() {
	a.busy = true
	a.stopIdling()
	before, edits := maps.Clone(a.before), a.edits
	a.working.Add(1)
	a.self.Go(func(context.Context) any {
		defer a.working.Done()
		found, err := a.checker.check(a.open, before, edits)
		return checked{edits: edits, source: a.checker.source, errors: found, err: err}
	})
}

func (a *actor) heed(result checked) {
	request := a.waiting
	a.busy, a.waiting = false, nil
	if a.open.Err() != nil {
		return
	}
	a.count(result.err)
	if result.err == nil && result.edits != a.edits {
		a.check()
		return
	}
	heard := request != nil && request.Until.Err() == nil
	if heard {
		a.answer(request, result)
	}
	if heard || len(result.errors) == 0 {
		a.due = false
		// Broken syntax hides an edit's other errors, so the edit is judged again with the one that mends it.
		if !diagnostic.HasSyntax(result.errors) {
			clear(a.before)
		}
	}
	if !errors.Is(result.err, errAbsent) {
		a.stopIdling = time.AfterFunc(host.Seconds(a.checker.Host.Config.LSP.IdleS), func() { a.self.Tell(idle{result.edits}) }).Stop
	}
}

// count tells the operator of the first failure in a row.
func (a *actor) count(err error) {
	switch {
	case errors.Is(err, errAbsent):
	case err == nil:
		a.failures = 0
	default:
		if a.failures++; a.failures == 1 {
			name := a.checker.language.name
			text := fmt.Sprintf("the language server %s failed, so an edit went unchecked (lsp.servers.%s.enabled = false turns it off): %s",
				name, name, diagnostic.OneLine(a.checker.Host.Redact(err.Error())))
			a.warnings = append(a.warnings, messages.Noted{Warning: true, Text: text})
		}
	}
}

func (a *actor) answer(request *mail.Diagnose, result checked) {
	found := result.errors
	if a.checker.language.parsedHere && diagnostic.HasSyntax(found) {
		found = nil
	}
	text := diagnostic.Describe("New errors since your edits, from "+result.source+":", found, a.checker.Host.Redact)
	request.Respond(mail.Diagnosis{Text: text, Warnings: a.warnings}, nil)
	a.warnings = nil
}
