package messages

import (
	"encoding/json"
	"time"
)

// bodies lists every kind of event. A name and its fields are stored formats:
// add to them, and never rename or reuse one.
var bodies = []Body{
	SessionStarted{}, ExecutionStarted{}, LauncherChanged{}, Restarted{}, Cleared{},
	MessageQueued{}, TurnStarted{}, ModelRetried{}, ModelReplied{},
	ApprovalAsked{}, ApprovalAnswered{}, Granted{}, QuestionAsked{}, QuestionAnswered{},
	ToolStarted{}, ToolFinished{}, GateStarted{}, GateFinished{},
	Committed{}, TreeRead{}, Paused{}, Continued{}, Undone{}, Noted{},
	Directed{}, AsideAnswered{}, TaskAdded{}, TaskUpdated{}, Elided{}, Compacted{}, Overflowed{}, Sampled{}, HandedBack{}, Inspected{}, TestsCompared{}, HookChecked{},
	SetUp{}, GroupStarted{}, ChildChanged{}, GroupFinished{}, Ranked{},
	ToolsOffered{}, ToolsLoaded{}, Proposed{}, Rerouted{},
	Stopping{}, WorkSaved{}, Ended{}, Merged{}, Discarded{}, UserEditsTaken{}, Moved{},
	HooksStarted{}, HostRefused{}, KeyHidden{},
	Yielded{}, HandedOver{}, PlanningChanged{},
	CommandStarted{}, CommandFinished{}, PushPrepared{},
	TasksListed{}, TaskMoved{}, TaskRetired{},
}

// SessionStarted is a session's first event. Its message is the system prompt.
type SessionStarted struct {
	SessionID string `json:"session_id"`
	// RepoID names the repository's directory under the state directory.
	RepoID     string `json:"repo_id"`
	Repository string `json:"repository"`
	Workspace  string `json:"workspace"`
	Mode       Mode   `json:"mode"`
	Task       string `json:"task"`
	Branch     string `json:"branch"`
	// CheckoutID is set when the checkout is a linked worktree of the user's.
	CheckoutID string `json:"checkout_id,omitempty"`
	// BaseBranch is empty when the session started on a detached HEAD.
	BaseBranch string    `json:"base_branch"`
	Worktree   *Worktree `json:"worktree,omitempty"`
	// Parent is set for a child, which starts at the commit StartSHA.
	Parent       string `json:"parent_id,omitempty"`
	StartSHA     string `json:"start_sha,omitempty"`
	ForkedFrom   string `json:"parent_session_id,omitempty"`
	ForkedAtTurn int    `json:"forked_from_turn,omitempty"`
	// Source is the session that --from named.
	Source string `json:"source_session_id,omitempty"`
	// Usable lists the optional tools that had something to work on at the start. They stay on offer.
	Usable []string `json:"usable_tools,omitempty"`
	// Skills are those that --skill named, which the children that work on its task get too.
	Skills []string `json:"skills,omitempty"`
	// Machine is set when the session is a machine's state, and ResultSchema when its result must fit one.
	Machine      *MachineState   `json:"machine,omitempty"`
	ResultSchema json.RawMessage `json:"result_schema,omitempty"`
}

// ExecutionStarted opens one stretch of work: the first run, or a resume.
// Turn and budget limits count from here. A message replaces a pruned system prompt.
type ExecutionStarted struct {
	Launcher Launcher `json:"launcher"`
	Options  Options  `json:"options"`
	Model    string   `json:"model"`
	// Prompted says that the event came with a message.
	Prompted bool `json:"prompted,omitempty"`
	// Steer is what a resume asked for.
	Steer     string `json:"steer,omitempty"`
	Isolation string `json:"isolation"`
	// Environment says more of where commands run, for the start block and the receipt.
	Environment []Fact `json:"environment,omitempty"`
	// Gate is nil when there is nothing to gate on.
	Gate *Gate `json:"gate"`
	// Base is the commit that the branch forks from, and From the one where the
	// session's own work starts: they differ when uncommitted work was included.
	Base string `json:"base_sha"`
	From string `json:"from_sha"`
	Tip  string `json:"tip_sha"`
	Tree string `json:"tree"`
	// Remade says that the worktree had been pruned, and with it what its setup command made.
	Remade bool `json:"remade,omitempty"`
	// OwnTree is the directory that tools and commands work in, unless that is an ordinary checkout at the session's Workspace.
	OwnTree string `json:"own_tree,omitempty"`
	// Labels are those of the config that the device was cleared for.
	Labels []string `json:"labels,omitempty"`
	// CommitHook is the repository's commit-msg hook, if it has one.
	CommitHook string `json:"commit_hook,omitempty"`
	// Conversation has each reply hand the turn back. With Waits, the first word is the operator's too.
	Conversation bool `json:"conversation,omitempty"`
	Waits        bool `json:"waits,omitempty"`
	// ResultSchema, if set, takes the place of the session's.
	ResultSchema json.RawMessage `json:"result_schema,omitempty"`
	// BaseBranch is set when a conversation follows its user to another branch.
	BaseBranch string `json:"base_branch,omitempty"`
}

// Fact is a labelled line for the operator.
type Fact struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

// Gate is the command whose success makes a run pass.
type Gate struct {
	Command []string `json:"command"`
	// Dir is relative to the workspace.
	Dir    string `json:"dir,omitempty"`
	Source string `json:"source"`
}

// LauncherChanged records a detach. It lifts a pause.
type LauncherChanged struct {
	Launcher Launcher `json:"launcher"`
}

// Restarted records that part of a live session was brought back.
type Restarted struct {
	// Actor is the name of the actor that crashed, or one of the constants below.
	Actor string `json:"actor"`
	Cause string `json:"cause,omitempty"`
	// Alone is set when the session is under suspicion of killing the daemon.
	Alone bool `json:"alone,omitempty"`
}

// What a Restarted event names when it is not an actor.
const (
	RestartDaemon  = "daemon"
	RestartUpgrade = "upgrade"
	RestartJail    = "jail"
	RestartWorker  = "worker"
)

// Cleared records that a suspect session ran alone without killing the daemon.
type Cleared struct{}

// MessageQueued holds a user message. The next TurnStarted delivers it.
type MessageQueued struct {
	Kind MessageKind `json:"kind"`
	// Words are what the operator typed, where the message has more: a custom command's prompt, files or images.
	Words string `json:"words,omitempty"`
	// Line is the start of what they typed in a conversation, for the view, which is folded without messages.
	Line string `json:"line,omitempty"`
	// Now interrupts whatever is in flight.
	Now bool `json:"now,omitempty"`
	// RequestID makes a repeated request harmless.
	RequestID string `json:"request_id,omitempty"`
}

// MessageKind says where a user message came from.
type MessageKind string

// The kinds of user message. All but a notice are the operator's words.
const (
	KindTask      MessageKind = "task"
	KindSteer     MessageKind = "steer"
	KindAnswer    MessageKind = "answer"
	KindPin       MessageKind = "pin"
	KindDirective MessageKind = "directive"
	KindNotice    MessageKind = "notice"
)

// TurnStarted precedes a model call. A call that is sent again keeps its turn.
type TurnStarted struct {
	Turn int `json:"turn"`
	// Retry marks a call that is sent again after a wait.
	Retry bool `json:"retry,omitempty"`
}

// ModelRetried voids the deltas of a failed attempt. With RetryAt it opens or prolongs an Outage, which explains the fields that they share.
type ModelRetried struct {
	Attempt int     `json:"attempt"`
	Of      int     `json:"of"`
	WaitS   float64 `json:"wait_s"`
	Cause   string  `json:"cause"`
	Usage   Usage   `json:"usage,omitzero"`

	Status   int       `json:"http_status,omitempty"`
	Broken   int       `json:"broken,omitempty"`
	Faults   int       `json:"faults,omitempty"`
	RetryAt  time.Time `json:"retry_at,omitzero"`
	GiveUpAt time.Time `json:"give_up_at,omitzero"`
}

// ModelReplied carries the assistant's message.
type ModelReplied struct {
	Usage  Usage `json:"usage"`
	CutOff bool  `json:"cut_off,omitempty"`
	// ContextWindow is the model's, or 0 when it is unknown.
	ContextWindow int64 `json:"context_window,omitempty"`
	// Plan is set when the provider sent usage-window headers.
	Plan *PlanUsage `json:"plan_usage,omitempty"`
}

// ApprovalAsked blocks the session until an ApprovalAnswered.
type ApprovalAsked struct {
	Approval
}

// ApprovalAnswered settles the open approval.
type ApprovalAnswered struct {
	ID       string `json:"id"`
	Approved bool   `json:"approved"`
	// Standing extends the answer to the rest of the session.
	Standing bool `json:"standing,omitempty"`
	// Taken is the approval's offer that the answer took up.
	Taken     *Offer `json:"taken,omitempty"`
	Source    string `json:"source"`
	RequestID string `json:"request_id,omitempty"`
}

// Granted is an offer that the operator took in the session's parent, or in a child or a sibling.
type Granted struct {
	Offer
}

// QuestionAsked records an ask_user call.
type QuestionAsked struct {
	ID        string     `json:"id"`
	CallID    string     `json:"call_id"`
	Blocking  bool       `json:"blocking"`
	Questions []Question `json:"questions"`
}

// QuestionAnswered holds one answer for each question of a set. None means nobody was there.
type QuestionAnswered struct {
	ID        string   `json:"id"`
	Answers   []string `json:"answers"`
	RequestID string   `json:"request_id,omitempty"`
}

// ToolStarted is synced before a tool runs, so that no crash runs it twice.
type ToolStarted struct {
	CallID  string `json:"call_id"`
	Name    string `json:"name"`
	Summary string `json:"summary"`
	// Writes is set when the tool may change the workspace.
	Writes bool `json:"writes,omitempty"`
}

// ToolFinished carries a call's result. Every call gets one, whether it ran or not.
type ToolFinished struct {
	CallID string `json:"call_id"`
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	// Unknown is set when a crash hid the outcome.
	Unknown  bool   `json:"unknown,omitempty"`
	ExitCode *int   `json:"exit_code,omitempty"`
	Diff     string `json:"diff,omitempty"`
}

// GateStarted names the tree that the gate is about to run on.
type GateStarted struct {
	Tree  string `json:"tree"`
	Trial *Trial `json:"trial,omitempty"`
}

// GateFinished is the gate's word on a tree. GateUnverified means that it was cut short.
type GateFinished struct {
	Tree     string   `json:"tree"`
	Word     GateWord `json:"word"`
	ExitCode int      `json:"exit_code"`
	Seconds  float64  `json:"seconds"`
	Output   string   `json:"output"`
	// Baseline marks a run, not for a finish, on the tree as the session found it.
	Baseline bool `json:"baseline,omitempty"`
	// NoTests marks a green gate that found no test to run.
	NoTests bool `json:"no_tests,omitempty"`
	// Uncommitted names some of the files, held by no commit, that a green gate may have rested on. It then takes a trial to certify the tree.
	Uncommitted []string `json:"uncommitted,omitempty"`
	Trial       *Trial   `json:"trial,omitempty"`
}

// Committed records a commit on the session's branch.
type Committed struct {
	Turn    int        `json:"turn"`
	SHA     string     `json:"sha"`
	Tree    string     `json:"tree"`
	Subject string     `json:"subject"`
	Files   []FileStat `json:"files"`
	Patch   string     `json:"patch"`
}

// FileStat counts the lines that a commit changed in one file.
type FileStat struct {
	Path    string `json:"path"`
	Added   int    `json:"added"`
	Deleted int    `json:"deleted"`
}

// TreeRead records a look at the workspace that made no commit: nothing had
// changed, commits are off, or the commit failed with Error.
type TreeRead struct {
	Tree  string `json:"tree"`
	Error string `json:"error,omitempty"`
}

// Paused holds the session before its next step, until a Continued or a steer.
type Paused struct {
	// HandedBack marks the end of a conversation's reply: the next word is the operator's.
	HandedBack bool `json:"handed_back,omitempty"`
	// Passed says that the reply's changes have met every check that a run's pass takes. Detail is what to know of a gate that is neither plainly green nor red.
	Passed bool   `json:"passed,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// Continued lifts a pause.
type Continued struct{}

// Undone takes the conversation back to before the operator's message at Before.
type Undone struct {
	Before int64  `json:"before"`
	Text   string `json:"text"`
}

// Noted is something that the operator should know.
type Noted struct {
	Warning bool   `json:"warning,omitempty"`
	Text    string `json:"text"`
	// ToModel says that the model is told the same.
	ToModel bool `json:"to_model,omitempty"`
	// LeftOut are the paths that the text names as left out of the commits.
	LeftOut []string `json:"left_out,omitempty"`
}

// Stopping records the decision to end. Ended follows once the work is put away.
type Stopping struct {
	Reason    EndReason `json:"reason"`
	AfterTurn bool      `json:"after_turn,omitempty"`
	// ClosedPipe marks an interruption by the reader of the output going away.
	ClosedPipe bool `json:"closed_pipe,omitempty"`
	// Detail is the cause and the next step; Summary is the model's closing words.
	Detail  string          `json:"detail,omitempty"`
	Summary string          `json:"summary,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	// CommitMessage is what the model wants its work landed with.
	CommitMessage string `json:"commit_message,omitempty"`
	// Plan is what plan.md is about to be given.
	Plan string `json:"plan,omitempty"`
}

// WorkSaved records that a stopping execution has made its last commit, so that only the checkout is left to give back.
type WorkSaved struct{}

// Ended closes an execution.
type Ended struct {
	Reason   EndReason `json:"reason"`
	Headline string    `json:"headline"`
	ExitCode int       `json:"exit_code"`
	Detail   string    `json:"detail,omitempty"`
	Summary  string    `json:"summary,omitempty"`
}

// Merged records that the session's work landed.
type Merged struct {
	Into   string `json:"into"`
	SHA    string `json:"sha"`
	Method string `json:"method"`
	// Before is where the branch was, when troupe moved it.
	Before string `json:"before,omitempty"`
	// Child is the attempt that was landed for the session's group, when the operator chose one.
	Child string `json:"child,omitempty"`
	// Tasks are those of a list that were merged, when others are left.
	Tasks []string `json:"tasks,omitempty"`
}

// Discarded records that the session's edits were taken out of the checkout.
type Discarded struct{}

// UserEditsTaken records that the run's own tree was given what the user had changed in the checkout.
type UserEditsTaken struct {
	Paths []string `json:"paths"`
}
