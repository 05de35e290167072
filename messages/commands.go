package messages

import "encoding/json"

// Every command may be sent twice: a client repeats it when the daemon dies
// before answering. A command that changes a session is answered after its event is synced.

// Run starts a session, with the sender as its launcher. After a CodeDirtyTree
// problem it may be sent again with the operator's choice in Options.DirtyTree.
type Run struct {
	Reply[View]
	Caller   Caller
	Launcher Launcher
	Options  Options
	Mode     Mode
	Task     string
	// SessionID is empty to have one made up.
	SessionID string
	// From is the id, or a prefix, of a session to start from. A plan needs no Task.
	From         string
	Standing     string
	Pins, Skills []string
	Decompose    bool
	// Plans starts a conversation as after a bare /plan.
	Plans bool `json:",omitempty"`
	// Worktree has the run work in a checkout of its own. Parallel is the spec of children that attempt the task in its place.
	Worktree bool
	Parallel string
	// Tasks makes the run a list, which Jobs children at a time work through. Task then only names the list.
	Tasks []ListItem `json:",omitempty"`
	Jobs  int        `json:",omitempty"`
	// Change is what a review reads, as ReadChange gave it.
	Change *Change `json:",omitempty"`
	// Fork is the key of a run to continue from the end of AtTurn, or of its latest. Task is then a steer.
	Fork   string
	AtTurn *int
	// Machine is the state that the session carries out. A finish whose result does not fit ResultSchema, a JSON Schema, is handed back.
	Machine      *MachineState
	ResultSchema json.RawMessage `json:",omitempty"`
	// SchemaFile, if set, is checked, and takes the place of ResultSchema.
	SchemaFile *File `json:",omitempty"`
	// Attachments follow the task.
	Attachments []Attachment
	// Typed is set by the daemon for what came from a client of the operator's, and never travels.
	Typed bool `json:"-"`
}

// Preview returns what a Run would first send to the model, and starts nothing.
type Preview struct {
	Reply[Prompt]
	Caller Caller
	Mode   Mode
	// Check, if set, has the preview refused when that Run would be for its session id, relay or model.
	Check *Run
}

// Prompt answers a Preview.
type Prompt struct {
	Mode         Mode   `json:"mode"`
	System       string `json:"system"`
	Tools        []Tool `json:"tools"`
	FirstMessage string `json:"first_message"`
	// Warnings are what a run would say at its start about the project's files.
	Warnings []string `json:"warnings,omitempty"`
}

// Tool is a tool as the model sees it.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"input_schema"`
}

// Resume starts the next execution of an ended session, with the sender as its launcher.
type Resume struct {
	Reply[View]
	Key      string
	Caller   Caller
	Launcher Launcher
	Options  Options
	Steer    string
	// Merge is a branch to merge into the run's work first.
	Merge string
	// Include commits the user's edits since the last execution to the run's branch.
	Include bool
	// SchemaFile, if set, has the schema that results must fit from now on.
	SchemaFile *File `json:",omitempty"`
	// Attachments follow the steer.
	Attachments []Attachment
}

// Adopt makes the sender the launcher of a live session: its own again after the
// daemon died, or, when From is the ID of the present launcher, in that one's place.
type Adopt struct {
	Reply[View]
	Key      string
	Caller   Caller
	Launcher Launcher
	From     string
}

// Show finds one session. ID is exact, an unambiguous prefix, a Key, or empty for
// the most recent. Sessions of RepoID are preferred to those of other repositories.
type Show struct {
	Reply[View]
	ID     string
	RepoID string
	// PreferLive makes an empty ID mean the most recent live session, if there is one.
	PreferLive bool
	// Mode, if set, makes an empty ID mean the most recent session of that mode.
	Mode Mode
}

// List returns sessions, the most recent first: those of RepoID, or with Live
// the live ones, where an empty RepoID means every repository.
type List struct {
	Reply[[]View]
	RepoID string
	Live   bool
}

// Follow reads a session's journal from a cursor. With Wait it is answered only
// once there is something new, so a reader sets its own pace.
type Follow struct {
	Reply[Feed]
	Key    string
	Cursor Cursor
	Wait   bool
	// Bare lets the events come without their messages, which are most of a journal.
	Bare bool `json:",omitempty"`
	// Output makes a running command's output news too.
	Output bool `json:",omitempty"`
}

// Cursor is how far a reader has come.
type Cursor struct {
	Seq int64
	// Stream names the reply that is streaming, and Deltas counts those read of it.
	Stream int64
	Deltas int
	// Output numbers the last Feed.Output that was read.
	Output int64 `json:",omitempty"`
}

// Feed is what came after a Cursor. The deltas follow the events.
type Feed struct {
	Events []Event
	Deltas []Delta
	// Output, if set, is the last lines of the command or the gate that is running, in place of any before. It is not journaled.
	Output string `json:",omitempty"`
	Next   Cursor
}

// AwaitEnd is answered once the session is not live and its checkout is free.
type AwaitEnd struct {
	Reply[View]
	Key string
}

// Steer gives a live session an instruction for its next turn, or a directive such as /task.
type Steer struct {
	Reply[Done]
	Key       string
	RequestID string
	Text      string
	Now       bool
	// Attachments follow the text. Typed is that of a Run.
	Attachments []Attachment `json:",omitempty"`
	Typed       bool         `json:"-"`
}

// Answer answers the open approval (see Approval.Read), or a question set.
type Answer struct {
	Reply[Done]
	Key       string
	RequestID string
	// ID picks a question set or an approval; empty picks what the session waits on.
	ID    string
	Texts []string
	// Caller brings the keys that an answer must not hold. A live session has its own, and an ended one asks with CodeNeedsCaller.
	Caller *Caller `json:",omitempty"`
	// Attachments are the images that go with it. Typed is that of a Run.
	Attachments []Attachment `json:",omitempty"`
	Typed       bool         `json:"-"`
}

// Stop ends a live session, resumably. It is answered when the decision is synced.
type Stop struct {
	Reply[Done]
	Key        string
	Reason     EndReason
	AfterTurn  bool
	ClosedPipe bool
	Detail     string
	// IfHandedBack has it do nothing unless the session is a conversation that waits for the operator.
	IfHandedBack bool `json:",omitempty"`
}

// Pause holds a live session before its next step, or with Lift lets it go on. With HandBack it cuts a conversation's turn short.
type Pause struct {
	Reply[Done]
	Key      string
	Lift     bool
	HandBack bool `json:",omitempty"`
}

// Command is how those four, or a change of launcher, reach a session's actor, here or on a worker. One field is set.
// It is answered once its events are synced, and with supervisor.ErrStopped by a session that has ended.
type Command struct {
	Reply[Done]
	Steer  *Steer  `json:"steer,omitempty"`
	Answer *Answer `json:"answer,omitempty"`
	Stop   *Stop   `json:"stop,omitempty"`
	Pause  *Pause  `json:"pause,omitempty"`
	// Launcher has taken the session over.
	Launcher *Launcher `json:"launcher,omitempty"`
	// Grant passes on an offer that was taken in a related session.
	Grant *Offer `json:"grant,omitempty"`
}

// Shells lists a live session's background commands.
type Shells struct {
	Reply[[]Shell]
	Key string
}

// Shell is a background command. ExitCode is nil while it runs.
type Shell struct {
	ID       string `json:"id"`
	Command  string `json:"command"`
	ExitCode *int   `json:"exit_code"`
}

// Merge lands an ended session's work. Empty fields take their defaults.
type Merge struct {
	Reply[Landing]
	Key     string
	Caller  Caller
	Method  string
	Into    string
	Message string
	// Tasks, if there are any, are the only ones of a list to land, by id or number.
	Tasks []string `json:",omitempty"`
	// NoVerify lands a certified run as another tree without trying that.
	NoVerify bool
	// RunConfig, if set, is the config with the run's own files and preset, under which a trial runs.
	RunConfig json.RawMessage `json:",omitempty"`
	// Watcher, if set, is sent Progress.
	Watcher string
}

// Progress goes from the daemon to a client whose command takes long. The answer says whether it is still wanted.
type Progress struct {
	Reply[bool]
	Watcher, Text string
	// Step marks news, as against a sign of life.
	Step bool
}

// Landing is the result of a Merge.
type Landing struct {
	SessionID     string `json:"session_id"`
	Into          string `json:"into"`
	SHA           string `json:"sha"`
	Before        string `json:"before"`
	Method        string `json:"method"`
	AlreadyMerged bool   `json:"already_merged"`
	// Tried says that the gate was run on the tree that landed, as that is not the run's.
	Tried bool     `json:"tried"`
	Notes []string `json:"notes"`
	// Tasks are those of a list that were merged, when others are left.
	Tasks []string `json:"tasks,omitempty"`
}

// Event is the record of the landing.
func (l Landing) Event() Merged {
	return Merged{Into: l.Into, SHA: l.SHA, Method: l.Method, Before: l.Before, Tasks: l.Tasks}
}

// Undo is the steer that takes back the operator's last message, and the edits since. A Resume with it does only that.
const Undo = "/undo"

// Discard takes an ended run's edits out of the checkout.
type Discard struct {
	Reply[Discarding]
	Key    string
	Caller Caller
}

// Discarding is the result of a Discard.
type Discarding struct {
	SessionID string `json:"session_id"`
	Branch    string `json:"branch"`
	// Files are those that no longer have the run's edits. Kept still have some, as the user has changed those too.
	Files []string `json:"files"`
	Kept  []string `json:"kept"`
	Notes []string `json:"notes"`
}
