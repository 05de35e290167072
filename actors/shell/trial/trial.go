// Package trial owns the run of a gate on a git tree, in a tree and a jail that are made for it and
// that nothing else sees. It has the dependencies that the session had, and no other file of the session's.
package trial

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/project"
	"github.com/troupe-agent/troupe/actors/shell/job"
	"github.com/troupe-agent/troupe/actors/shell/network"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/sandbox"
	"github.com/troupe-agent/troupe/supervisor"
)

// exitNotFound is what a shell gives for a program that it cannot find.
const exitNotFound = 127

// Trial is one run of a session's gate.
type Trial struct {
	// Host is the session's own while it is at work, and otherwise the caller's.
	Host *host.Host
	// Docker is the actor that leases dev containers.
	Docker  *supervisor.Ref
	Session *messages.View
	// List is set when the session is a task that is tried for that list's merge queue.
	List *messages.View
	// ForModel says that the session's model gets the output, and so can be sent to the whole of a long one.
	ForModel bool
	// Tree is the git tree to try, and Parent the commit that it is shown on top of.
	Tree, Parent string
	About        messages.Trial
	// Hosts are those that the operator has opened. A trial asks about no other.
	Hosts messages.Hosts
	// Tick, if set, is called every second while the gate runs.
	Tick    func(job.Progress)
	Display job.Display
}

// Run returns the gate's word. That is GateUnverified, with the cause as its output, if the trial could not be held or ctx ended it.
func (t Trial) Run(ctx context.Context) messages.GateFinished {
	finished, err := t.run(ctx)
	switch {
	case ctx.Err() != nil:
		finished.Word, finished.Output = messages.GateUnverified, "it was stopped"
	case errors.Is(err, sandbox.ErrUnexecutable):
		finished = messages.GateFinished{Word: messages.GateRed, ExitCode: exitNotFound, Output: err.Error()}
	case err != nil:
		finished = messages.GateFinished{Word: messages.GateUnverified, Output: err.Error()}
	}
	finished.Tree, finished.Trial, finished.Output = t.Tree, &t.About, t.Host.Redact(finished.Output)
	return finished
}

func (t Trial) run(ctx context.Context) (finished messages.GateFinished, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	where, err := t.locate(ctx)
	if err != nil {
		return finished, err
	}
	defer where.leave()
	h, release, err := t.makeTree(ctx, where.mountedAt)
	defer release()
	if err != nil {
		return finished, err
	}
	way := &network.Way{Decider: network.Settled(t.Hosts)}
	box, err := where.open(ctx, h, way)
	if err != nil {
		return finished, err
	}
	defer box.Close()
	if worktree := t.Session.Worktree; worktree != nil && len(worktree.Setup) > 0 {
		finished, err = t.judge(ctx, h, box, way, messages.Gate{Command: worktree.Setup})
		if err != nil || finished.Word != messages.GateGreen {
			finished.Output += fmt.Sprintf("\nThe setup command `%s` failed, so the gate did not run.", strings.Join(worktree.Setup, " "))
			return finished, err
		}
	}
	gate := *t.Session.PinnedGate
	finished, err = t.judge(ctx, h, box, way, gate)
	finished = NoteNoTests(h, gate, finished)
	finished.Output = strings.Join(append([]string{finished.Output}, way.Refusals.Take()...), "\n")
	return finished, err
}

func (t Trial) judge(ctx context.Context, h *host.Host, box sandbox.Box, way *network.Way, gate messages.Gate) (messages.GateFinished, error) {
	finished, err := t.judgeWith(ctx, h, box, gate, way.GateEnv())
	if env, due := way.RetryEnv(ctx, finished); due {
		return t.judgeWith(ctx, h, box, gate, env)
	}
	return finished, err
}

func (t Trial) judgeWith(ctx context.Context, h *host.Host, box sandbox.Box, gate messages.Gate, env []string) (messages.GateFinished, error) {
	command, err := job.Start(ctx, box, sandbox.Command{Argv: h.MapPaths(gate.Command), Dir: gate.Dir, Env: slices.Concat(job.Unattended, env)})
	if err != nil {
		return messages.GateFinished{}, err
	}
	hide := t.Display.Watch(command)
	defer hide()
	finished := command.Judge(ctx, host.Seconds(h.Config.Harness.Verify.TimeoutS), t.Tick)
	take := (*job.Job).Take
	if t.ForModel {
		take = job.ArchiveOf(t.Host, t.Session).Take
	}
	finished.Output = take(command)
	return finished, nil
}

// NoteNoTests marks a gate whose runner found no test. That is no failure, whatever the runner's exit code.
func NoteNoTests(h *host.Host, gate messages.Gate, finished messages.GateFinished) messages.GateFinished {
	root := h.Location.Checkout
	if own := h.Tree(); own != nil {
		root = own.Dir()
	}
	ended := finished.Word == messages.GateGreen || finished.Word == messages.GateRed
	if ended && project.RanNoTests(root, gate.Dir, gate.Command, finished.ExitCode, finished.Output) {
		finished.Word, finished.NoTests = messages.GateGreen, true
	}
	return finished
}
