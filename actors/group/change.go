package group

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/troupe-agent/troupe/actors/group/members"
	"github.com/troupe-agent/troupe/actors/group/parts"
	"github.com/troupe-agent/troupe/actors/internal/launch"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/transcript"
)

// reviewChange has the whole panel read each part of a change of the user's, and decides how the session ends.
func (j job) reviewChange(ctx context.Context) (outcome mail.Outcome, err error) {
	change, settings := j.Group.Change, j.Host.Config.Review
	seats, focuses, err := members.Reviewers(j.Host, j.Parent.Model)
	if err != nil {
		return outcome, err
	}
	diff, err := parts.Diff(ctx, j.Host, change)
	if err != nil {
		return outcome, err
	}
	var children []launch.Child
	patches := parts.Split(diff)
	for number, patch := range patches {
		about := "The operator asks for a review of " + change.Title + "."
		if len(patches) > 1 {
			about += fmt.Sprintf(" This is part %d of %d of the diff, and others read the rest.", number+1, len(patches))
		}
		for i, m := range seats {
			if j.Parent.Options.Model != "" && m.Role == "reviewer" && (len(settings.Reviewers) == 0 || settings.Reviewers[i].Model == "") {
				m.Model = j.Parent.Model
			}
			task := fmt.Sprintf("Your focus: %s\n%s\n\n<diff>\n%s\n</diff>", cmp.Or(focuses[i], "correctness"), about, patch)
			children = append(children, j.child("r", len(children)+1, messages.ModeReviewer, m, task))
		}
	}
	views, err := j.consult(ctx, children, settings.Concurrency)
	if settings.BlockOn == "none" { // that spares a run's finish, and here there is none to spare
		settings.BlockOn = "any"
	}
	review, changed := messages.Review{Tree: change.Tree, Findings: []messages.Finding{}, Abstained: []string{}}, transcript.ChangedLines(diff)
	for panel := range slices.Chunk(views, len(seats)) {
		part := tally(panel, changed, settings)
		review.Findings, review.Abstained = append(review.Findings, part.Findings...), append(review.Abstained, part.Abstained...)
		review.Blocks = review.Blocks || part.Blocks
	}
	outcome.Finished.Review, outcome.End = &review, endOfReview(&review, views)
	return outcome, err
}

// endOfReview approves only what every reviewer has given a verdict on.
func endOfReview(review *messages.Review, views []messages.View) messages.Stopping {
	end := messages.Stopping{Reason: messages.EndReviewApproved, Summary: transcript.Count(len(review.Findings), "finding")}
	if len(review.Abstained) > 0 {
		silent := &views[slices.IndexFunc(views, func(view messages.View) bool { return view.SessionID == review.Abstained[0] })]
		end.Reason = messages.EndReviewIncomplete
		end.Detail = fmt.Sprintf("%d of %s gave no verdict; %s: %s", len(review.Abstained), transcript.Count(len(views), "reviewer"),
			silent.SessionID, cmp.Or(silent.Detail, "it finished without a list of findings; review again, or choose another model with --model"))
		if silent.StopReason != nil && *silent.StopReason == messages.EndBudgetExhausted {
			end.Reason = messages.EndBudgetExhausted
		}
	}
	if review.Blocks {
		end.Reason = messages.EndReviewBlocked
	}
	return end
}
