package messages

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// ForReview is a finish handed back for a reviewer's finding.
const ForReview = "review"

// Worktree says that a session's workspace is a checkout of its own, made from the user's at Origin.
type Worktree struct {
	// Kind is clone or linked.
	Kind   string `json:"kind"`
	Origin string `json:"origin"`
	// Setup prepares it, before the first turn.
	Setup []string `json:"setup,omitempty"`
}

// SetUp records that a worktree's setup command has succeeded.
type SetUp struct {
	Seconds float64 `json:"seconds"`
}

// GroupStarted opens a group of child sessions. With a Task they each attempt it; without, they review the work so far.
type GroupStarted struct {
	Group string `json:"group"`
	Task  string `json:"task,omitempty"`
	// Spec is a count, or a list of roles and models.
	Spec string `json:"spec,omitempty"`
	// Whole marks the group of `run --parallel`, after which the session ends.
	Whole bool `json:"whole,omitempty"`
	// CallID is the call of the parallel tool, if that asked for it.
	CallID string `json:"call_id,omitempty"`
	// Finishing marks the review of a finish.
	Finishing bool `json:"finishing,omitempty"`
	// Change is what the group of `troupe review` reads, after which the session ends.
	Change *Change `json:"change,omitempty"`
	// Explores makes it a group of explorers in place of reviewers, one for each of these calls.
	Explores []string `json:"explores,omitempty"`
}

// Child is what a parent shows of one of its children.
type Child struct {
	SessionID string   `json:"session_id"`
	Group     string   `json:"group"`
	Mode      Mode     `json:"mode"`
	Model     string   `json:"model"`
	Live      bool     `json:"live"`
	Status    string   `json:"status"`
	Turn      int      `json:"turn"`
	Gate      GateWord `json:"gate"`
	Usage     Usage    `json:"usage"`
	Outage    *Outage  `json:"outage,omitempty"`
}

// ChildChanged brings a child's row up to date. Spent is what it has used since its last one.
// Its approval and questions surface on the parent, with the child's id and a slash before theirs.
type ChildChanged struct {
	Child     Child         `json:"child"`
	Spent     Usage         `json:"spent,omitzero"`
	Approval  *Approval     `json:"approval,omitempty"`
	Questions []QuestionSet `json:"questions,omitempty"`
}

// GroupFinished closes the open group, with the ranking of its attempts or its reviewers' findings.
type GroupFinished struct {
	Group   string   `json:"group"`
	Ranking *Ranking `json:"ranking,omitempty"`
	Review  *Review  `json:"review,omitempty"`
	// Explored marks a group of explorers, whose findings are the results of their calls.
	Explored bool `json:"explored,omitempty"`
}

// Ranked saves a verdict that `sessions compare --rejudge` reached.
type Ranked struct {
	Ranking Ranking `json:"ranking"`
}

// Ranking orders attempts, the best first.
type Ranking struct {
	Attempts []Attempt `json:"ranking"`
	// By is "judges", or "mechanical" when none gave a usable order: then it is by gate, and then by cost.
	By      string   `json:"ranked_by"`
	Reasons []string `json:"reasons"`
	// Joined is the attempt whose work was put on the parent's branch, if any.
	Joined string `json:"joined,omitempty"`
}

// Attempt is one session in a Ranking.
type Attempt struct {
	SessionID string   `json:"session_id"`
	Model     string   `json:"model"`
	Status    string   `json:"status"`
	Gate      GateWord `json:"gate"`
	Usage     Usage    `json:"usage"`
	// Failed says that it ended with an exit code other than 0, as when it was stopped half way.
	Failed bool `json:"failed"`
	// Finished says that it ended by finish_session, which git.auto_merge asks of the joined one.
	Finished bool `json:"finished,omitempty"`
	// Unfinished says that its provider ended it, so that a resume would go on with it.
	Unfinished bool `json:"unfinished,omitempty"`
	// TestsChanged says that it fails the tests as it found them.
	TestsChanged bool `json:"tests_changed,omitempty"`
	// CommitMessage is what it would land with.
	CommitMessage string `json:"commit_message,omitempty"`
	// Result is what it finished with.
	Result json.RawMessage `json:"result,omitempty"`
	// RankSum adds up the places that the judges gave it.
	RankSum int `json:"rank_sum"`
}

// Review is what a panel of reviewers said of one tree.
type Review struct {
	Turn     int       `json:"turn"`
	Tree     string    `json:"tree"`
	Findings []Finding `json:"findings"`
	// Blocks says that under review.block_on the findings stand in the way of a finish.
	Blocks    bool     `json:"blocks"`
	Abstained []string `json:"abstained"`
}

// Finding is one remark of a reviewer's. Its Severity is block or warn.
type Finding struct {
	Path     string `json:"path"`
	Line     int    `json:"line"`
	Severity string `json:"severity"`
	Text     string `json:"text"`
	Reviewer string `json:"reviewer"`
	Model    string `json:"model"`
	// Ungrounded marks a block that cites no changed line, and so was made a warning.
	Ungrounded bool `json:"ungrounded,omitempty"`
}

// String is the finding on one line.
func (f Finding) String() string {
	line := fmt.Sprintf("%s %s:%d: %s", f.Severity, f.Path, f.Line, strings.Join(strings.Fields(f.Text), " "))
	if f.Ungrounded {
		line += " (cites no changed line, so it cannot block)"
	}
	return line
}

// Compare ranks ended runs, or gives one parent's saved verdict.
type Compare struct {
	Reply[Ranking]
	Keys     []string
	Rejudge  bool
	Caller   Caller
	Launcher Launcher
}

// Minus returns what was used since an earlier reading.
func (u Usage) Minus(earlier Usage) Usage {
	return u.Plus(Usage{
		-earlier.InputTokens, -earlier.OutputTokens, -earlier.CacheReadTokens, -earlier.CacheCreationTokens,
		-earlier.CostUSD, -earlier.EstimatedUSD, -earlier.UnpricedTokens,
	})
}

// Checkout is the user's checkout that the session was started from.
func (v *View) Checkout() string {
	if v.Worktree != nil {
		return v.Worktree.Origin
	}
	return v.Workspace
}

// AsChild is the session as its parent shows it.
func (v *View) AsChild(group string) ChildChanged {
	change := ChildChanged{Child: Child{
		SessionID: v.SessionID, Group: group, Mode: v.Mode, Model: v.Model,
		Live: v.Live, Status: v.Status, Turn: v.Turn, Gate: v.Gate, Usage: v.Usage,
	}}
	if v.Outage != nil {
		outage := *v.Outage
		outage.Trying = false // the parent hears of each failure, and not also of each try
		change.Child.Outage = &outage
	}
	if v.Approval != nil {
		asked := v.Approval
		change.Approval = &Approval{ID: v.SessionID + "/" + asked.ID, Prompt: asked.Prompt, Why: asked.Why, Server: asked.Server, Offers: asked.Offers}
	}
	for _, set := range v.Questions {
		set.ID, set.CallID = v.SessionID+"/"+set.ID, ""
		change.Questions = append(change.Questions, set)
	}
	return change
}

func (v *View) applyGroups(body Body) {
	switch body := body.(type) {
	case ChildChanged:
		v.applyChild(body)
	case GroupFinished:
		if body.Ranking != nil {
			v.Ranking = body.Ranking
		}
	case Ranked:
		v.Ranking = &body.Ranking
	case Ended:
		if v.List == nil {
			v.ChildApprovals = nil
		} else {
			v.Approval = v.firstChildApproval() // a parked child's can still be answered
		}
	}
}

func (v *View) applyChild(change ChildChanged) {
	id := change.Child.SessionID
	if at := slices.Index(v.Children, id); at >= 0 {
		v.ChildRows = slices.Clone(v.ChildRows)
		v.ChildRows[at] = change.Child
	} else {
		v.Children, v.ChildRows = append(slices.Clip(v.Children), id), append(slices.Clip(v.ChildRows), change.Child)
	}
	for _, set := range change.Questions {
		v.Questions = slices.Clone(v.Questions)
		if at := slices.IndexFunc(v.Questions, func(other QuestionSet) bool { return other.ID == set.ID }); at >= 0 {
			v.Questions[at] = set
		} else {
			v.Questions = append(v.Questions, set)
		}
	}
	// The approval on show stays there until it is answered.
	v.ChildApprovals = slices.DeleteFunc(slices.Clone(v.ChildApprovals), func(a Approval) bool {
		return strings.HasPrefix(a.ID, id+"/") && (change.Approval == nil || a.ID != change.Approval.ID)
	})
	if change.Approval != nil && !slices.ContainsFunc(v.ChildApprovals, func(a Approval) bool { return a.ID == change.Approval.ID }) {
		v.ChildApprovals = append(v.ChildApprovals, *change.Approval)
	}
	if v.HostApproval() == nil {
		v.Approval = v.firstChildApproval()
	}
}

func (v *View) firstChildApproval() *Approval {
	if len(v.ChildApprovals) == 0 {
		return nil
	}
	return &v.ChildApprovals[0]
}
