package landing

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/shell/job"
	"github.com/troupe-agent/troupe/actors/shell/trial"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/config"
	"github.com/troupe-agent/troupe/persistence/git"
)

// maxTrials bounds how often a merge starts again because its target moved under the trial.
const maxTrials = 5

// maxNamed bounds the files that a trial's event names.
const maxNamed = 20

// ErrStopped is the end of a merge that nobody waits for any more.
var ErrStopped = &messages.Problem{Text: "the merge was stopped, and nothing was changed", Exit: messages.ExitStopped}

// Queue waits until the repository's earlier merges are done. The turn lasts until release.
func Queue(ctx context.Context, h *host.Host, progress func(text string, step bool)) (release func(), err error) {
	var told time.Time
	release, err = h.Origin().Location.QueueToMerge(ctx, func() {
		if time.Since(told) >= time.Second {
			progress("waiting for an earlier merge in this repository", told.IsZero())
			told = time.Now()
		}
	})
	if ctx.Err() != nil && err != nil {
		return nil, ErrStopped
	}
	return release, err
}

// tryAndMerge runs the gate on each tree that the merge would land, until it lands one.
func (m Merge) tryAndMerge(ctx, wanted context.Context, repo *git.Repo, options git.MergeOptions) (merged git.Merged, tried bool, err error) {
	for trials := 0; ; trials++ {
		merged, err = repo.Merge(ctx, options)
		untried, refused := errors.AsType[git.UntriedError](err)
		if !refused {
			return merged, trials > 0 && merged.Tree != m.View.Tree, err
		}
		if trials == maxTrials {
			return merged, false, messages.Refuse("the tree that would land on %s changed during each of %d runs of the gate, so nothing was changed; merge again when it is still", untried.Into, trials)
		}
		if err := m.try(wanted, untried); err != nil {
			return merged, false, err
		}
		options.Certified = append(options.Certified, untried.Tree)
	}
}

func (m Merge) try(ctx context.Context, untried git.UntriedError) error {
	h, err := m.trialHost()
	if err != nil {
		return err
	}
	about := messages.Trial{Of: messages.TrialMerge, Into: untried.Into, Files: m.without[:min(len(m.without), maxNamed)]}
	what := "another tree than the one that passed"
	if len(m.without) > 0 {
		what = "the work without the untracked " + messages.SomeOf(m.without)
	}
	m.Progress(fmt.Sprintf("%s would get %s, so the gate runs on that first: %s", untried.Into, what, strings.Join(m.View.PinnedGate.Command, " ")), true)
	m.Record(messages.GateStarted{Tree: untried.Tree, Trial: &about})
	finished := trial.Trial{
		Host: h, Docker: m.Docker, Session: cmp.Or(m.State, m.View), Tree: untried.Tree, Parent: untried.Parent, About: about, Hosts: m.View.Hosts,
		Tick: func(progress job.Progress) { m.Progress(h.Redact(progress.String()), progress.Notable) },
	}.Run(ctx)
	m.Record(finished)
	passed := finished.Word == messages.GateGreen && (!finished.NoTests || m.ranNoTests())
	if passed {
		m.Progress(fmt.Sprintf("the gate is green on the merged tree, after %.1fs", finished.Seconds), true)
	}
	switch {
	case ctx.Err() != nil:
		return ErrStopped
	case finished.Word == messages.GateUnverified:
		return messages.Refuse("the merged tree could not be tried, so nothing was changed: %s; --no-verify lands it untried", messages.Headline(finished.Output, 500))
	case passed:
		return nil
	}
	verdict := fmt.Sprintf("is red (exit code %d)", finished.ExitCode)
	if finished.Word == messages.GateTimedOut {
		verdict = "timed out"
	} else if finished.NoTests {
		verdict = "finds no tests"
	}
	text := fmt.Sprintf("the gate %s on the tree that %s would get, so nothing was changed; have the run mend it with %s, or land it all the same with --no-verify",
		verdict, untried.Into, resumeCommand(m.View, untried.Into))
	if m.View.IsMachine() {
		text = fmt.Sprintf("the gate %s on the tree that %s would get, so nothing was changed; mend it on %s, or land it all the same with --no-verify",
			verdict, untried.Into, m.View.Branch)
	}
	if len(m.Tasks) > 0 {
		text = fmt.Sprintf("the gate %s on the tree that %s would get with these tasks, so nothing was changed; %s", verdict, untried.Into, chooseMore)
	}
	if len(m.without) > 0 {
		text = fmt.Sprintf("the gate %s on the tree that %s would get, which lacks the untracked %s; commit what it needs, then run `troupe sessions merge %s`",
			verdict, untried.Into, messages.SomeOf(m.without), m.View.SessionID)
	}
	return &messages.Problem{Code: messages.CodeMergeRed, Exit: messages.ExitGate, Output: finished.Output, Text: text}
}

// trialHost is the caller with the settings that the run had. Labels bind it, as the gate runs what the model wrote.
func (m Merge) trialHost() (*host.Host, error) {
	configured := *m.Host
	if len(m.RunConfig) > 0 {
		configured.Config = config.Config{}
		if err := json.Unmarshal(m.RunConfig, &configured.Config); err != nil {
			return nil, err
		}
	}
	h := configured.Labelled()
	if m.View.Isolation == "none" && len(h.Profile.Barred.Paths) > 0 {
		return nil, h.Uncleared("the run had no sandbox, so its gate could read labelled paths", "land it untried with --no-verify")
	}
	return h, nil
}
