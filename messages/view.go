package messages

import (
	"encoding/json"
	"strings"
	"time"
)

// The Status of a live session. An ended one has its headline.
const (
	StatusRunning = "running"
	StatusWaiting = "waiting"
	StatusPaused  = "paused"
)

// View is what every surface shows of a session: the fold of its events.
type View struct {
	SessionID string   `json:"session_id"`
	Mode      Mode     `json:"mode"`
	ParentID  *string  `json:"parent_id"`
	Children  []string `json:"children"`
	// ChildRows has a row for each of Children. ChildApprovals are theirs that wait; the first is Approval.
	ChildRows      []Child    `json:"child_rows,omitempty"`
	ChildApprovals []Approval `json:"child_approvals,omitempty"`
	Ranking        *Ranking   `json:"ranking,omitempty"`
	Worktree       *Worktree  `json:"worktree"`
	StartSHA       string     `json:"start_sha,omitempty"`
	ForkedFrom     string     `json:"parent_session_id,omitempty"`
	ForkedAtTurn   int        `json:"forked_from_turn,omitempty"`
	ForkedAtSHA    string     `json:"forked_from_sha,omitempty"`
	// List is set for the parent of `run --tasks`. It has a branch and no files: its Worktree is never made.
	List *TaskList `json:"list,omitempty"`
	// Skills are those that --skill named.
	Skills []string `json:"skills,omitempty"`
	// Machine is set when the session is a machine's state, and ResultSchema when its result must fit one.
	Machine      *MachineState   `json:"machine,omitempty"`
	ResultSchema json.RawMessage `json:"result_schema,omitempty"`
	// Result is what the model finished the latest execution with.
	Result json.RawMessage `json:"result,omitempty"`

	Task          string `json:"task"`
	TaskLine      string `json:"task_line"`
	ContinuedTask string `json:"continued_task"`

	SourceSessionID string   `json:"source_session_id"`
	Tasks           []Task   `json:"tasks"`
	Pins            []string `json:"pins"`
	UsableTools     []string `json:"usable_tools,omitempty"`
	// Labels are those that any of its executions was cleared for.
	Labels []string `json:"labels,omitempty"`
	// Planned is set once the session has a plan.md.
	Planned     bool `json:"planned"`
	Compactions int  `json:"compactions"`

	// Label is Status and Fate.
	Label      string     `json:"label"`
	Live       bool       `json:"live"`
	Status     string     `json:"status"`
	StopReason *EndReason `json:"stop_reason"`
	ExitCode   *int       `json:"exit_code"`
	Detail     string     `json:"detail"`
	EndSummary string     `json:"end_summary"`
	// CommitMessage is the model's for the work that has not landed, and CommitHook the repository's commit-msg hook.
	CommitMessage string `json:"commit_message,omitempty"`
	CommitHook    string `json:"commit_hook,omitempty"`

	Turn       int   `json:"turn"`
	Executions int   `json:"executions"`
	Restarts   int   `json:"restarts"`
	Usage      Usage `json:"usage"`
	// USDPartial says that the cost leaves out calls with no known price.
	USDPartial bool `json:"usd_partial"`
	// ContextPct is how full the last call left the model's window, when that is known.
	ContextPct *int `json:"context_pct"`

	// Gate is the word on Tree. An edit after a check makes it unverified again.
	Gate       GateWord `json:"gate"`
	PinnedGate *Gate    `json:"pinned_gate"`
	LastVerify *Verdict `json:"last_verify"`
	// TestsChanged says that Tree is not known to pass the tests and gate scripts as the run found them. OriginalsFailOn is the last such tree.
	TestsChanged    bool   `json:"tests_changed"`
	OriginalsFailOn string `json:"originals_fail_on,omitempty"`
	// BaselineOK is the gate's word on the tree as the session found it, if it was asked.
	BaselineOK *bool `json:"baseline_ok"`

	// Outage is set while a model call is to be tried again. Reached lists the providers that have answered this execution.
	Outage  *Outage  `json:"outage"`
	Reached []string `json:"providers_reached,omitempty"`
	// Served lists the providers that have given the session a reply.
	Served []string `json:"providers_served,omitempty"`

	// Conversation says that the latest execution hands the turn back after each reply. CutBy is why the latest was not whole.
	Conversation bool      `json:"conversation"`
	CutBy        EndReason `json:"cut_by,omitempty"`
	// Planning says that it can change nothing for now, and PlansOnce that this lasts for one reply.
	Planning  bool `json:"planning"`
	PlansOnce bool `json:"plans_once,omitempty"`
	// Request is the first line of the message that its unlanded work began with.
	Request string `json:"request,omitempty"`

	OperatorBlocked bool          `json:"operator_blocked"`
	Paused          bool          `json:"paused"`
	HandedBack      bool          `json:"handed_back"`
	Approval        *Approval     `json:"approval"`
	Questions       []QuestionSet `json:"questions"`
	UndoneText      string        `json:"undone_text"`
	// Taken are the offers that were taken up since this execution read its config.
	Taken []Offer `json:"taken,omitempty"`
	// Hosts are those beyond the config's lists.
	Hosts Hosts `json:"hosts,omitzero"`
	// UnattendedQuestions counts those that were closed with no answer, as nobody was there.
	UnattendedQuestions int `json:"unattended_questions"`

	RepoID     string `json:"repo_id"`
	Repository string `json:"repository"`
	CheckoutID string `json:"checkout_id,omitempty"`
	Workspace  string `json:"workspace"`
	Branch     string `json:"branch"`
	BaseBranch string `json:"base_branch"`
	BaseSHA    string `json:"base_sha"`
	FromSHA    string `json:"from_sha"`
	TipSHA     string `json:"tip_sha"`
	Tree       string `json:"tree"`
	Commits    int    `json:"commits"`
	Unmerged   bool   `json:"unmerged"`
	MergedInto string `json:"merged_into"`
	// LandedChild is the attempt that the operator landed for the session's group.
	LandedChild string `json:"landed_child,omitempty"`
	Discarded   bool   `json:"discarded"`
	// OwnTree is where the latest execution's tools and commands worked, unless that was at Workspace with git's own files.
	OwnTree string `json:"own_tree,omitempty"`

	Model         string   `json:"model"`
	ModelFromFlag bool     `json:"model_from_flag"`
	Isolation     string   `json:"isolation"`
	Environment   []Fact   `json:"environment,omitempty"`
	Options       Options  `json:"options"`
	Launcher      Launcher `json:"launcher"`
	// Deaths counts the daemon's deaths since the session last made progress,
	// and TrialDeaths those among them when it was the only suspect running.
	Deaths      int  `json:"daemon_deaths,omitempty"`
	TrialDeaths int  `json:"trial_deaths,omitempty"`
	OnTrial     bool `json:"on_trial,omitempty"`

	Seq int64 `json:"seq"`
	// LastEvent is the type of the latest event that this troupe knows.
	LastEvent string    `json:"last_event"`
	StartedAt time.Time `json:"started_at"`
	UpdatedAt time.Time `json:"updated_at"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	// ElapsedS runs from the start to the last end, or while the session is live to its latest event.
	ElapsedS float64 `json:"elapsed_s"`
	// ExecutionSeq is where the latest execution starts in the journal, and ExecutionAt when.
	ExecutionSeq int64     `json:"execution_seq"`
	ExecutionAt  time.Time `json:"execution_started_at,omitzero"`
	// PromptSeq is the latest execution that brought a system prompt of its own.
	PromptSeq int64 `json:"prompt_seq,omitempty"`
}

// Key names the session among all repositories, as ids are unique only within one.
func (v *View) Key() string { return SessionKey(v.SessionID, v.RepoID) }

// OwesResult says that the latest execution must end with a result that fits ResultSchema. A conversation owes none.
func (v *View) OwesResult() bool { return len(v.ResultSchema) > 0 && !v.Conversation }

// LacksResult says that it has given none. A machine has its own outcome for that, and a list's results are its tasks'.
func (v *View) LacksResult() bool {
	return v.OwesResult() && v.Result == nil && v.Machine == nil && v.List == nil
}

// Fate is what follows the status of a session whose work has not landed.
func (v *View) Fate() string {
	switch {
	case v.Discarded:
		return " · discarded"
	case v.Unmerged && !v.Live:
		return " · unmerged"
	}
	return ""
}

// SessionKey joins an id and its repository's id. Neither holds an @ or a slash.
func SessionKey(id, repoID string) string { return id + "@" + repoID }

// SessionID is the id in a session's key.
func SessionID(key string) string {
	id, _, _ := strings.Cut(key, "@")
	return id
}

// QuestionSet is the questions of one ask_user call.
type QuestionSet struct {
	ID       string `json:"id"`
	Answered bool   `json:"answered"`
	// Blocking is true while the call that asked is still waiting.
	Blocking  bool       `json:"blocking"`
	Questions []Question `json:"questions"`
	Answers   []string   `json:"answers"`
	CallID    string     `json:"call_id"`
}

// Question is one thing that the model asks. Options are suggestions.
type Question struct {
	Question string   `json:"question"`
	Options  []string `json:"options"`
}

// Unanswered returns the question sets that still take an answer.
func (v *View) Unanswered() []QuestionSet {
	var open []QuestionSet
	for _, set := range v.Questions {
		if !set.Answered {
			open = append(open, set)
		}
	}
	return open
}

// Parked returns the question set that the session is waiting on, if any.
func (v *View) Parked() *QuestionSet {
	for i, set := range v.Questions {
		if set.Blocking && !set.Answered {
			return &v.Questions[i]
		}
	}
	return nil
}
