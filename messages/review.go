package messages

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

// ReviewVerdict is what a review of a Change comes to.
type ReviewVerdict string

// The verdicts. A review is incomplete when nothing blocks, and some reviewer did not say.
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
	if len(change.Files) == 0 {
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
