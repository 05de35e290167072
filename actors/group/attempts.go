package group

import (
	"context"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/group/members"
	"github.com/troupe-agent/troupe/actors/internal/launch"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
)

func (j job) attempt(ctx context.Context) (outcome mail.Outcome, err error) {
	outcome.Finished.Group = j.Group.Group
	seats, err := members.Attempts(j.Host, j.Group.Spec, j.Parent.Model)
	if err == nil {
		err = members.CheckModels(j.Interrupt, j.Host, seats, j.Parent.Model)
	}
	if err != nil {
		return outcome, err
	}
	var children []launch.Child
	for i, m := range seats {
		child := j.child("c", i+1, messages.ModeRun, m, j.Group.Task)
		if j.Group.Whole {
			child.ResultSchema = j.Parent.ResultSchema
		}
		children = append(children, child)
	}
	views, err := j.runAll(ctx, children, 0)
	if err != nil || j.Interrupt.Err() != nil {
		return outcome, err
	}
	results := slices.DeleteFunc(slices.Clone(views), func(view messages.View) bool { return view.Commits == 0 || view.Tree == j.Parent.Tree })
	outcome.Failure = failure(views, results)
	for _, view := range views {
		if unfinished(view) {
			outcome.FailedProviders = append(outcome.FailedProviders, messages.ProviderOf(view.Model))
		}
	}
	if len(results) > 0 {
		ranking, err := j.rank(ctx, results, outcome.Failure == nil)
		if err != nil {
			return outcome, err
		}
		outcome.Finished.Ranking = &ranking
		outcome.Winner = results[slices.IndexFunc(results, func(view messages.View) bool { return view.SessionID == ranking.Attempts[0].SessionID })]
	}
	return outcome, nil
}

// failure says why none of a group's attempts can be joined, if that is so.
func failure(all, results []messages.View) *messages.Stopping {
	var ends []string
	budget := true
	for _, view := range all {
		budget = budget && view.StopReason != nil && *view.StopReason == messages.EndBudgetExhausted
		ends = append(ends, strings.TrimSuffix(view.Status+": "+view.Detail, ": "))
	}
	how := messages.Headline(strings.Join(slices.Compact(ends), "; "), 600)
	switch {
	case budget:
		return &messages.Stopping{Reason: messages.EndBudgetExhausted, Detail: "the budget ended every child; raise it with --max-usd or --max-tokens-fallback"}
	case slices.ContainsFunc(all, unfinished) && !slices.ContainsFunc(results, joinable):
		return &messages.Stopping{Reason: messages.EndProviderError, Detail: "the provider failed before any child had work to join (" + how + ")"}
	case len(results) == 0:
		return &messages.Stopping{Reason: messages.EndNoChildResult, Detail: "no child changed anything (" + how + ")"}
	case !slices.ContainsFunc(results, joinable):
		return &messages.Stopping{Reason: messages.EndNoChildPassed, Detail: "no child passed the gate (" + how + "); each keeps its branch"}
	}
	return nil
}

// unfinished says that a child's provider ended it, wherever its work had got to.
func unfinished(view messages.View) bool {
	return view.StopReason != nil && *view.StopReason == messages.EndProviderError
}

func joinable(view messages.View) bool {
	return !unfinished(view) && (gateRank(view.Gate) == 0 || view.ExitCode != nil && *view.ExitCode == 0)
}

func gateRank(word messages.GateWord) int {
	switch word {
	case messages.GateUnverified:
		return 1
	case messages.GateTimedOut, messages.GateRed:
		return 2
	}
	return 0
}
