package messages

import "slices"

// ReadChange finds what a review is to read: the checkout's uncommitted changes or, with Base, what HEAD has since it left that.
type ReadChange struct {
	Reply[Change]
	Caller Caller
	Base   string
}

// Change is work of the user's that a review reads.
type Change struct {
	// Title names it, after the word "review".
	Title string `json:"title"`
	// Base is the commit that it starts from, which is empty in a repository with none.
	// Commit has it, with the tree Tree. For uncommitted changes, that is on no branch.
	Base   string   `json:"base_sha"`
	Commit string   `json:"commit"`
	Tree   string   `json:"tree"`
	Files  []string `json:"files"`
	// Unread are the changed files that the reviewers are not shown.
	Unread []Unread `json:"unread"`
}

// Unread is a file that a review leaves out.
type Unread struct {
	Path string `json:"path"`
	Why  string `json:"why"`
}

// NotCommitted is why a review of a branch leaves out what is no part of that.
const NotCommitted = "its latest changes are not committed"

// Readable says that the reviewers would be shown some file of the change.
func (c *Change) Readable() bool {
	unread := map[string]bool{}
	for _, file := range c.Unread {
		unread[file.Path] = unread[file.Path] || file.Why != NotCommitted
	}
	return slices.ContainsFunc(c.Files, func(path string) bool { return !unread[path] })
}

// ReviewVerdict is what a review of a Change comes to.
type ReviewVerdict string

// The verdicts. A review is incomplete when nothing blocks, and some reviewer did not say, or none could be shown anything.
const (
	ReviewApproved   ReviewVerdict = "approved"
	ReviewBlocked    ReviewVerdict = "blocked"
	ReviewIncomplete ReviewVerdict = "incomplete"
	ReviewEmpty      ReviewVerdict = "nothing_to_review"
)

// ReviewReport is the result of a review. One with nothing to read has no session.
type ReviewReport struct {
	SessionID string        `json:"session_id"`
	Verdict   ReviewVerdict `json:"verdict"`
	ExitCode  int           `json:"exit_code"`
	Detail    string        `json:"detail"`
	Change
	Findings  []Finding `json:"findings"`
	Blocks    bool      `json:"blocks"`
	Abstained []string  `json:"abstained"`
	Usage     Usage     `json:"usage"`
}

// NewReviewReport is the report on a change that nobody has read.
func NewReviewReport(change Change) ReviewReport {
	report := ReviewReport{Verdict: ReviewIncomplete, ExitCode: ExitUnfinished, Change: change, Findings: []Finding{}, Abstained: []string{}}
	switch {
	case change.Readable():
	case slices.ContainsFunc(change.Unread, func(file Unread) bool { return file.Why != NotCommitted }):
		report.Detail = "no changed file can be shown to a reviewer"
	default:
		report.Verdict, report.ExitCode = ReviewEmpty, ExitOK
	}
	return report
}

// Apply folds an event of the review's session into the report.
func (r *ReviewReport) Apply(event Event) {
	r.Usage = r.Usage.Plus(event.Usage())
	switch body := event.Body.(type) {
	case SessionStarted:
		r.SessionID = body.SessionID
	case GroupFinished:
		if review := body.Review; review != nil {
			r.Findings, r.Abstained, r.Blocks = append(r.Findings, review.Findings...), append(r.Abstained, review.Abstained...), review.Blocks
		}
	case Ended:
		r.ExitCode, r.Detail = body.ExitCode, body.Detail
		if body.Reason == EndReviewApproved {
			r.Verdict = ReviewApproved
		} else if r.Blocks {
			r.Verdict = ReviewBlocked
		}
	}
}
