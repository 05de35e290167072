package group

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/group/members"
	"github.com/troupe-agent/troupe/actors/internal/launch"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/transcript"
	"github.com/troupe-agent/troupe/persistence/config"
)

// maxFindings bounds what one reviewer may say.
const maxFindings = 50

func (j job) review(ctx context.Context) (outcome mail.Outcome, err error) {
	parent, settings := &j.Parent, j.Host.Config.Review
	seats, focuses, err := members.Reviewers(j.Host, parent.Model)
	if err != nil {
		return outcome, err
	}
	diff := j.diff(ctx, parent, parent.FromSHA, parent.Tree)
	var children []launch.Child
	for i, m := range seats {
		task := fmt.Sprintf("Your focus: %s\nThe gate is %s. The task was:\n<task>\n%s\n</task>\n\n<diff>\n%s\n</diff>",
			cmp.Or(focuses[i], "correctness"), parent.Gate, strings.TrimSpace(parent.Task+"\n\n"+parent.ContinuedTask), cut(diff, shownBytes))
		children = append(children, j.child("r", i+1, messages.ModeReviewer, m, task))
	}
	views, err := j.consult(ctx, children, settings.Concurrency)
	review := tally(views, transcript.ChangedLines(diff), settings)
	review.Turn, review.Tree = parent.Turn, parent.Tree
	outcome.Finished = messages.GroupFinished{Group: j.Group.Group, Review: &review}
	for _, view := range views {
		if resumable(&view) && *view.ExitCode < messages.ExitStopped {
			outcome.Failure = &messages.Stopping{Reason: *view.StopReason, Detail: view.Detail}
		}
	}
	return outcome, err
}

// tally gathers the reviewers' findings. One that gave none in the right form abstains.
func tally(views []messages.View, changed map[transcript.Place]bool, settings config.Review) messages.Review {
	review := messages.Review{Findings: []messages.Finding{}, Abstained: []string{}}
	blockers, models := map[string]bool{}, map[string]bool{}
	for _, view := range views {
		var said struct{ Findings []messages.Finding }
		if json.Unmarshal(view.Result, &said) != nil || said.Findings == nil {
			review.Abstained = append(review.Abstained, view.SessionID)
			continue
		}
		var findings []messages.Finding
		for _, f := range said.Findings {
			finding := messages.Finding{
				Path: path.Clean(messages.Headline(f.Path, 500)), Line: f.Line, Severity: "warn", Reviewer: view.SessionID, Model: view.Model,
				Text: messages.Headline(strings.Join(strings.Fields(f.Text), " "), 1000),
			}
			if blocks := strings.EqualFold(f.Severity, "block"); blocks && changed[transcript.Place{Path: finding.Path, Line: f.Line}] {
				finding.Severity, blockers[view.SessionID], models[view.Model] = "block", true, true
			} else {
				finding.Ungrounded = blocks
			}
			findings = append(findings, finding)
		}
		if len(findings) > maxFindings { // what blocks is kept first
			slices.SortStableFunc(findings, func(a, b messages.Finding) int { return strings.Compare(a.Severity, b.Severity) })
		}
		review.Findings = append(review.Findings, findings[:min(len(findings), maxFindings)]...)
	}
	if len(blockers) == 0 {
		return review
	}
	switch settings.BlockOn {
	case "any":
		review.Blocks = true
	case "model_quorum":
		review.Blocks = len(models) >= settings.MinBlockingModels
	case "all":
		review.Blocks = len(blockers) == len(views)-len(review.Abstained)
	}
	return review
}
