package group

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/group/members"
	"github.com/troupe-agent/troupe/actors/internal/launch"
	"github.com/troupe-agent/troupe/messages"
)

// rank puts unfinished attempts last, and orders the rest by their gates, then by the sum of the judges' ranks, then by cost.
func (j job) rank(ctx context.Context, views []messages.View, judged bool) (messages.Ranking, error) {
	ranking := messages.Ranking{By: "mechanical", Reasons: []string{}}
	for _, view := range views {
		ranking.Attempts = append(ranking.Attempts, messages.Attempt{
			SessionID: view.SessionID, Model: view.Model, Status: view.Status, Gate: view.Gate, Usage: view.Usage,
			TestsChanged: view.TestsChanged, CommitMessage: view.CommitMessage, Result: view.Result,
			Failed: view.ExitCode == nil || *view.ExitCode != messages.ExitOK, Unfinished: unfinished(view),
			Finished: view.StopReason != nil && *view.StopReason == messages.EndFinishSession,
		})
	}
	if judged && len(views) > 1 {
		if err := j.judge(ctx, views, &ranking); err != nil {
			return ranking, err
		}
	}
	order(ranking.Attempts)
	return ranking, nil
}

func order(attempts []messages.Attempt) {
	slices.SortStableFunc(attempts, func(a, b messages.Attempt) int {
		return cmp.Or(
			trueLast(a.Unfinished, b.Unfinished), cmp.Compare(gateRank(a.Gate), gateRank(b.Gate)), trueLast(a.TestsChanged, b.TestsChanged),
			trueLast(a.Gate == messages.GateNone, b.Gate == messages.GateNone), cmp.Compare(a.RankSum, b.RankSum),
			trueLast(a.Failed, b.Failed), // an attempt that was cut short is cheap only for that reason
			cmp.Compare(a.Usage.CostUSD, b.Usage.CostUSD), cmp.Compare(a.Usage.UnpricedTokens, b.Usage.UnpricedTokens))
	})
}

func trueLast(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func label(place int) string {
	if place < 26 {
		return string(rune('A' + place))
	}
	return label(place/26-1) + label(place%26)
}

func (j job) judge(ctx context.Context, views []messages.View, ranking *messages.Ranking) error {
	seats, err := members.Judges(j.Host, j.Parent.Model)
	if err != nil {
		return err
	}
	attempts := make([]string, len(views))
	for i, view := range views {
		attempts[i] = fmt.Sprintf("gate: %s\ncost: $%.4f, %d tokens\n%s", view.Gate, view.Usage.CostUSD, view.Usage.PromptTokens()+view.Usage.OutputTokens,
			cut(j.diff(ctx, &view, cmp.Or(view.StartSHA, view.FromSHA), view.TipSHA), shownBytes/len(views)))
	}
	children, shuffles := make([]launch.Child, len(seats)), make([][]int, len(seats))
	for i, m := range seats {
		children[i] = j.child("j", i+1, messages.ModeJudge, m, "Rank the attempts at this task:\n<task>\n"+j.Group.Task+"\n</task>\n")
		// Seeded by the judge's id, so that a restart reads its answer by the same labels.
		shuffles[i] = rand.New(rand.NewChaCha8(sha256.Sum256([]byte(j.key(children[i]))))).Perm(len(views))
		for place, attempt := range shuffles[i] {
			children[i].Task += fmt.Sprintf("\n<attempt label=%q>\n%s\n</attempt>\n", label(place), attempts[attempt])
		}
	}
	verdicts, err := j.consult(ctx, children, 0)
	for i, verdict := range verdicts {
		places, reason := readOrder(verdict.Result, len(views))
		for rank, place := range places {
			ranking.By = "judges"
			ranking.Attempts[shuffles[i][place]].RankSum += rank + 1
		}
		if places != nil {
			var key []string
			for place, attempt := range shuffles[i] {
				key = append(key, label(place)+" is "+views[attempt].SessionID)
			}
			ranking.Reasons = append(ranking.Reasons, fmt.Sprintf("%s: %s (%s)", verdict.Model, messages.Headline(reason, 1000), strings.Join(key, ", ")))
		}
	}
	return err
}

// readOrder returns the places of a judge's labels, the best first, or nil unless it names each once.
func readOrder(result json.RawMessage, count int) (places []int, reason string) {
	var verdict struct {
		Order  []string
		Reason string
	}
	if json.Unmarshal(result, &verdict) != nil || len(verdict.Order) != count {
		return nil, ""
	}
	byLabel := map[string]int{}
	for place := range count {
		byLabel[label(place)] = place
	}
	for _, name := range verdict.Order {
		name = strings.TrimSpace(strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(name)), "ATTEMPT"))
		place, known := byLabel[name]
		if delete(byLabel, name); !known {
			return nil, ""
		}
		places = append(places, place)
	}
	return places, strings.Join(strings.Fields(verdict.Reason), " ")
}
