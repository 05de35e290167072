package session

import (
	"context"
	"fmt"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/actors/shell/trial"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/supervisor"
)

// maxTrialFiles bounds the files that an event names.
const maxTrialFiles = 20

// succeeded says that the gate is green on the tree as it is committed, whether or not it found tests.
func (s *state) succeeded() bool {
	return s.View.Gate == messages.GateGreen || s.foundNoTests()
}

func (s *state) foundNoTests() bool {
	return s.View.PinnedGate != nil && s.View.Gate == messages.GateNone
}

// restsOnUncommitted says that the gate is green on the session's tree, and has yet to be so without the files that no commit holds.
func (s *state) restsOnUncommitted() bool {
	last := s.View.LastVerify
	return last != nil && last.Tree == s.View.Tree && len(last.Uncommitted) > 0
}

// certify drives all the checks that an end which counts as finished needs.
func (s step) certify() (next move, done bool) {
	if s.gated() && (!s.succeeded() || s.Gate.Outdated) {
		if next, done := s.check(forFinish); !done {
			return next, false
		}
	}
	switch compared := s.Gate.Compared; {
	case !s.succeeded() || s.tools.Commands == host.Deny:
	case s.busy.commit:
		return wait, false
	case s.Tree.Unread:
		return s.commit(), false
	case compared.Tree != s.View.Tree:
		return move{effect: compareTests{s.View}}, false
	case compared.Original != "" && !s.Gate.Originals.over():
		about := messages.Trial{Of: messages.TrialOriginalTests}
		for _, altered := range compared.Altered {
			about.Files = append(about.Files, altered.Path)
		}
		return s.startTrial(compared.Original, about, forFinish)
	}
	return wait, true
}

// startTrial runs the gate on a git tree. It is done, with nothing run, if the operator denies that.
func (s step) startTrial(tree string, about messages.Trial, why purpose) (next move, done bool) {
	if next, ready, allowed := s.readyToCheck("verify gate", s.View.PinnedGate.Command); !ready || !allowed {
		return next, ready
	}
	about.Files = about.Files[:min(len(about.Files), maxTrialFiles)]
	next = record(messages.GateStarted{Tree: tree, Trial: &about})
	next.effect = runTrial{view: s.View, tree: tree, about: about, why: why}
	return next, false
}

type compareTests struct{ view messages.View }

func (c compareTests) run(ctx, _ context.Context, with *Wiring) []messages.Event {
	compared, err := supervisor.Insist(ctx, with.Workspace, &mail.CompareTests{View: c.view})
	if err != nil {
		// The run's first tree has all the original tests, and they are then not known to pass.
		unknown := messages.Trial{Of: messages.TrialOriginalTests}
		return mail.Events(
			messages.TestsCompared{Tree: c.view.Tree, Original: c.view.FromSHA},
			messages.GateFinished{Tree: c.view.FromSHA, Word: messages.GateRed, Trial: &unknown, Output: "the original tests cannot be read: " + err.Error()},
		)
	}
	return mail.Events(compared)
}

type runTrial struct {
	view  messages.View
	tree  string
	about messages.Trial
	why   purpose
}

func (t runTrial) run(ctx, interrupt context.Context, with *Wiring) []messages.Event {
	finished := trial.Trial{
		Host: with.Host, Docker: with.Docker, Session: &t.view, Tree: t.tree, Parent: t.view.TipSHA, About: t.about, Tick: with.noteProgress(ctx),
		ForModel: true, Hosts: with.Hosts.Now(ctx).Hosts, Display: with.Ledger.Display(with.Start.Key(), with.Host),
	}.Run(interrupt)
	events := mail.Events(finished)
	if t.why == forTurn && finished.Word != messages.GateUnverified {
		events = append(events, mail.Say(messages.KindNotice, tools.Clip(gateReport(finished))))
	}
	return events
}

// uncommittedReport tells the model of a gate that is green only with files that no commit holds.
func uncommittedReport(gate messages.GateFinished) string {
	return fmt.Sprintf("The verify gate is green here, but not on what is committed. No commit holds these files as they are: %s. "+
		"Files that git ignores are never committed, even with `git add -f`, nor are empty directories or the operator's own edits. "+
		"Move what the gate needs to a path that is not ignored, drop the rule that ignores a file of your own, or have the build make it. "+
		"Output that was edited by hand, or built before a source was deleted, must be deleted and built or installed again.\nWithout them: %s",
		strings.Join(gate.Trial.Files, ", "), outcome(gate))
}

// verdictDetail is what the operator must know of a finish that is not a plain pass or a plain failure.
func (s step) verdictDetail() string {
	switch last := s.Gate.Last; {
	case s.succeeded() && s.View.TestsChanged && s.Gate.Compared.Tree == s.View.Tree:
		return originalsDetail(s.Gate.Compared.Altered, s.Gate.Originals.Last)
	case s.View.Gate != messages.GateUnverified:
		return ""
	case s.tools.Commands == host.Deny:
		return "the gate did not run, as commands are denied"
	case s.restsOnUncommitted() && last.Word == messages.GateUnverified:
		return "the gate could not be tried without " + messages.SomeOf(s.View.LastVerify.Uncommitted) + ", which no commit holds: " + messages.Headline(last.Output, 300)
	case s.restsOnUncommitted() && s.tools.HandsBack:
		return "the gate is green here, but not on the conversation's commits alone, which lack " + messages.SomeOf(s.View.LastVerify.Uncommitted)
	case s.restsOnUncommitted():
		return "the gate is green only with files that no commit holds (" + messages.SomeOf(s.View.LastVerify.Uncommitted) +
			"), so a fresh clone would fail; resume, and say where they belong"
	case s.Gate.Runs >= maxGateRuns:
		return "tracked files change each time the gate runs, so no result holds for the final tree"
	}
	return ""
}

func originalsDetail(altered []messages.Alteration, tried messages.GateFinished) string {
	detail := "the gate fails with the original tests"
	if tried.Word == "" || tried.Word == messages.GateUnverified {
		detail = "the gate could not be tried with the original tests"
	}
	if len(altered) > 0 {
		detail += ", and the run " + messages.Alterations(altered)
	}
	return detail + "; read that part of `troupe sessions diff` before you merge"
}
