package session

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/config"
	"github.com/troupe-agent/troupe/supervisor"
)

// plateauAfter is how many changed trees in a row may fail to beat the best score.
const plateauAfter = 5

// metricState keeps the extremes both ways, as the goal is config and the fold must not depend on it.
type metricState struct {
	// Tree and Turn are those of the last sample.
	Tree            string
	Turn            int
	Lowest, Highest extreme
}

type extreme struct {
	Score *float64
	// Since counts the trees sampled after it.
	Since int
}

func (m *metricState) apply(event messages.Event, turn int) {
	sample, ok := event.Body.(messages.Sampled)
	if !ok {
		return
	}
	fresh := sample.Tree != m.Tree
	m.Tree, m.Turn = sample.Tree, turn
	for sign, best := range map[float64]*extreme{-1: &m.Lowest, 1: &m.Highest} {
		switch {
		case sample.Score == nil:
		case best.Score == nil || sign**sample.Score > sign**best.Score:
			*best = extreme{Score: sample.Score}
		case fresh:
			best.Since++
		}
	}
}

func (s step) best() extreme {
	if s.harness.Metric.Goal == "maximize" {
		return s.Metric.Highest
	}
	return s.Metric.Lowest
}

// sampleDue says whether the harness measures before the next turn: at the start, and after each change.
func (s step) sampleDue() bool {
	changed := s.busy.commit || s.View.Tree != s.Metric.Tree
	return s.tools.Metric && s.tools.Commands != "deny" && !s.Awaiting && !s.Interrupted && changed && (s.Metric.Tree == "" || s.Metric.Turn < s.View.Turn)
}

// measure runs the metric on the tree as it is, for a call or, with none, for the harness.
func (s step) measure(c *call) (next move, denied bool) {
	if next, ready, allowed := s.readyToCheck("metric", s.harness.Metric.Command); !ready || !allowed {
		return next, ready
	}
	return move{effect: sample{settings: s.harness.Metric, tree: s.View.Tree, best: s.best().Score, call: c}}, false
}

type sample struct {
	settings config.Metric
	tree     string
	best     *float64
	call     *call
}

func (s sample) run(ctx, interrupt context.Context, with *Wiring) []messages.Event {
	ran, err := supervisor.Ask(ctx, with.Shell, &mail.RunGate{Gate: messages.Gate{Command: s.settings.Command}, Interrupt: interrupt})
	if interrupt.Err() != nil {
		return nil
	}
	sampled := messages.Sampled{Tree: s.tree}
	if ran.Word == messages.GateGreen {
		sampled.Score = score(s.settings.Pattern, ran.Output)
	}
	var report string
	switch {
	case sampled.Score == nil:
		report = fmt.Sprintf("The metric gave no score (exit code %d; pattern %s).\n%s", ran.ExitCode, s.settings.Pattern, errOr(err, ran.Output))
	case s.best == nil:
		report = fmt.Sprintf("The metric is %g; the goal is to %s it.", *sampled.Score, s.settings.Goal)
	default:
		report = fmt.Sprintf("The metric is %g; the best before was %g, and the goal is to %s it.", *sampled.Score, *s.best, s.settings.Goal)
	}
	if s.call != nil {
		return resultEvents(*s.call, tools.Result{Text: report, Events: []messages.Body{sampled}})
	}
	return append(mail.Events(sampled), mail.Say(messages.KindNotice, tools.Clip(report)))
}

// score reads the last match's number.
func score(pattern, output string) *float64 {
	expression, err := regexp.Compile("(?m)" + pattern)
	if err != nil {
		return nil
	}
	matches := expression.FindAllStringSubmatch(output, -1)
	if len(matches) == 0 {
		return nil
	}
	last := matches[len(matches)-1]
	number, err := strconv.ParseFloat(strings.TrimSpace(last[len(last)-1]), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return nil
	}
	return &number
}

func metricPlateau(s step) verdict {
	switch best := s.best(); {
	case best.Since >= plateauAfter && s.View.StandingGoal() == nil:
		return verdict{messages.EndMetricPlateau, fmt.Sprintf("%d changes in a row did not beat the best score, %g", best.Since, *best.Score)}
	case best.Since == plateauAfter-2 && s.Metric.Turn == s.View.Turn:
		return verdict{text: "The metric has stopped improving. Try something quite different, or go back to your best version and finish."}
	}
	return verdict{}
}
