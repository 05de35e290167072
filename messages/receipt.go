package messages

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/messages/clip"
)

// Receipt is the evidence behind a session's status: which tree each check ran
// on, where, and with what result.
type Receipt struct {
	SessionID string   `json:"session_id"`
	Status    string   `json:"status"`
	Gate      GateWord `json:"gate"`
	Branch    string   `json:"branch"`
	BaseSHA   string   `json:"base_sha"`
	TipSHA    string   `json:"tip_sha"`
	Tree      string   `json:"tree"`
	Checks    []Check  `json:"checks"`
	// Trials are the runs of the gate outside the session's own tree.
	Trials []Check `json:"trials,omitempty"`
	// Environment describes where the last execution's commands ran.
	Environment []Fact `json:"environment,omitempty"`
	// Altered is nil until an execution has been put away, which a crash can prevent.
	Altered []Alteration `json:"altered"`
	Usage   Usage        `json:"usage"`
	// CacheHitRate is the share of prompt tokens that were read from the provider's cache.
	CacheHitRate float64 `json:"cache_hit_rate"`
	Revert       string  `json:"revert"`
	// ExecutionID numbers the latest execution, from 1. FinalVerifyID names the last check of Tree, if there was one.
	ExecutionID   string  `json:"execution_id"`
	FinalVerifyID *string `json:"final_verify_id"`
	// Merged is nil until all of the work has landed.
	Merged *ReceiptMerge `json:"merged"`
	Review ReceiptReview `json:"review"`

	execution  ExecutionStarted
	executions int
	merged     ReceiptMerge
	// tip is the last commit that the run made, and mixed says that an execution began with one that may hold work of the user's.
	tip   string
	mixed bool
}

// Check is one run of the gate.
type Check struct {
	Verdict
	Command     []string  `json:"command"`
	Environment string    `json:"environment"`
	At          time.Time `json:"at"`
	Seconds     float64   `json:"seconds"`
	Trial       *Trial    `json:"trial,omitempty"`
	// VerifyID is the seq of its event. Baseline marks a check of the tree as the session found it.
	VerifyID    string `json:"verify_id"`
	ExecutionID string `json:"execution_id"`
	Baseline    bool   `json:"baseline"`
	// OutputTail is the end of both of its streams.
	OutputTail      string `json:"stdout_tail"`
	OutputTruncated bool   `json:"stdout_truncated"`
}

// outputTail is how many bytes of a check's output a receipt has.
const outputTail = 2000

// ReceiptMerge is how a session's work landed: its commit Tip, as SHA on a branch that was at Before.
type ReceiptMerge struct {
	Into   string    `json:"into"`
	SHA    string    `json:"sha"`
	At     time.Time `json:"ts"`
	Tip    string    `json:"tip"`
	Method string    `json:"method"`
	Before string    `json:"target_before"`
}

// ReceiptReview is each meeting of a session's reviewers, and what the last found.
type ReceiptReview struct {
	Panels     []Review       `json:"panels"`
	Findings   []Finding      `json:"findings"`
	OpenCounts map[string]int `json:"open_counts"`
	// Freshness is current when the last panel read the final tree, stale when it read another, and unknown with no panel.
	Freshness string `json:"freshness"`
}

func summarise(panels []Review, tree string) ReceiptReview {
	review := ReceiptReview{Panels: []Review{}, Findings: []Finding{}, OpenCounts: map[string]int{"block": 0, "warn": 0, "nit": 0}, Freshness: "unknown"}
	if len(panels) == 0 {
		return review
	}
	last := panels[len(panels)-1]
	review.Panels, review.Findings, review.Freshness = panels, append(review.Findings, last.Findings...), "stale"
	if last.Tree == tree {
		review.Freshness = "current"
	}
	for _, finding := range last.Findings {
		review.OpenCounts[finding.Severity]++
	}
	return review
}

// Apply folds one event into the receipt.
func (r *Receipt) Apply(event Event) {
	switch body := event.Body.(type) {
	case ExecutionStarted:
		r.execution, r.Environment, r.Altered = body, body.Environment, nil
		r.mixed = r.mixed || body.Tip != cmp.Or(r.tip, body.Base)
		r.tip, r.executions = body.Tip, r.executions+1
		r.ExecutionID = strconv.Itoa(r.executions)
	case Committed:
		r.tip = body.SHA
	case Inspected:
		r.Altered = append([]Alteration{}, body.Altered...)
	case Noted:
		if strings.HasPrefix(body.Text, "container left running") || strings.HasPrefix(body.Text, "container stopped") {
			r.Environment = append(slices.Clip(r.execution.Environment), Fact{Label: "afterwards", Value: body.Text})
		}
	case Merged:
		r.addMerge(body, event)
	case GroupFinished:
		if body.Review != nil {
			r.Review.Panels = append(r.Review.Panels, *body.Review)
		}
	case GateFinished:
		if r.execution.Gate != nil {
			r.add(body, event)
		}
	}
}

func (r *Receipt) add(gate GateFinished, event Event) {
	check := Check{
		Verdict: Verdict{Tree: gate.Tree, Word: gate.Word, ExitCode: gate.ExitCode, NoTests: gate.NoTests, Uncommitted: gate.Uncommitted},
		Command: r.execution.Gate.Command, Environment: r.execution.Isolation, At: event.TS, Seconds: gate.Seconds, Trial: gate.Trial,
		VerifyID: strconv.FormatInt(event.Seq, 10), ExecutionID: r.ExecutionID, Baseline: gate.Baseline,
		OutputTail: clip.Tail(gate.Output, outputTail), OutputTruncated: len(gate.Output) > outputTail,
	}
	if gate.Trial == nil {
		r.Checks = append(r.Checks, check)
	} else {
		r.Trials = append(r.Trials, check)
	}
}

// ChecksAndTrials lists every run of the gate, in order.
func (r *Receipt) ChecksAndTrials() []Check {
	all := slices.Concat(r.Checks, r.Trials)
	slices.SortStableFunc(all, func(a, b Check) int { return a.At.Compare(b.At) })
	return all
}

// Close completes the receipt from the view of the same events.
func (r *Receipt) Close(view View) {
	r.SessionID, r.Status, r.Gate, r.Usage = view.SessionID, view.Status, view.Gate, view.Usage
	r.Branch, r.BaseSHA, r.TipSHA, r.Tree = view.Branch, view.BaseSHA, view.TipSHA, view.Tree
	if view.Usage.CacheReadTokens > 0 {
		r.CacheHitRate = float64(view.Usage.CacheReadTokens) / float64(view.Usage.PromptTokens())
	}
	r.Review = summarise(r.Review.Panels, view.Tree)
	if view.MergedInto != "" {
		r.merged.Tip = view.TipSHA
		r.Merged = &r.merged
	}
	for _, check := range r.Checks {
		if check.Tree == view.Tree {
			r.FinalVerifyID = &check.VerifyID
		}
	}
	// Where the run did not start from its base, what landed may hold work of the user's.
	landedAlone := view.MergedInto != "" && view.FromSHA == view.BaseSHA
	switch {
	case landedAlone && r.merged.Method == "merge":
		r.Revert = fmt.Sprintf("git revert -m 1 %.12s", r.merged.SHA)
	case landedAlone && r.merged.Before != "":
		r.Revert = fmt.Sprintf("git revert %.12s..%.12s", r.merged.Before, r.merged.SHA)
	case view.Tree != "" && view.FromSHA != "" && !r.mixed:
		r.Revert = fmt.Sprintf("troupe sessions diff %s | git apply -R", view.SessionID)
	case view.Tree != "" && view.FromSHA != "":
		r.Revert = fmt.Sprintf("troupe sessions diff %s --run-only | git apply -R", view.SessionID)
	}
	if r.Checks == nil {
		r.Checks = []Check{}
	}
}

// Inspected lists the test files and gate scripts that the run had altered when an execution ended.
type Inspected struct {
	Altered []Alteration `json:"altered"`
}

// Alteration is a test file or a gate script, as Kind says, that a run changed or deleted.
type Alteration struct {
	Path    string `json:"path"`
	Kind    string `json:"kind"`
	Deleted bool   `json:"deleted"`
}

// Alterations says what was altered, in a few words that follow "the run".
func Alterations(altered []Alteration) string {
	const named = 20
	var parts []string
	for _, a := range altered[:min(len(altered), named)] {
		verb := "changed"
		if a.Deleted {
			verb = "deleted"
		}
		parts = append(parts, fmt.Sprintf("%s the %s %s", verb, a.Kind, a.Path))
	}
	if len(altered) > named {
		parts = append(parts, fmt.Sprintf("and altered %d more", len(altered)-named))
	}
	return strings.Join(parts, ", ")
}

// addMerge passes over the merge of a part of a list, as a receipt is about all of the work.
func (r *Receipt) addMerge(merged Merged, event Event) {
	if len(merged.Tasks) == 0 {
		r.merged = ReceiptMerge{Into: merged.Into, SHA: merged.SHA, At: event.TS, Method: merged.Method, Before: merged.Before}
	}
}
