package messages

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// PreparePush writes the commits and the words of a run's pull request. It reaches no remote:
// the client has fetched what Target names, and pushes, as it has the user's terminal and credentials.
type PreparePush struct {
	Reply[PreparedPush]
	Key    string
	Caller Caller
	Target PushTarget
	// IncludeMine lets the user's own unpushed commits and uncommitted changes go too.
	IncludeMine bool
	// NoVerify, RunConfig and Watcher are those of a Merge.
	NoVerify  bool
	RunConfig json.RawMessage `json:",omitempty"`
	Watcher   string
}

// PushTarget is where a pull request's commits go, and what it asks to be merged into.
type PushTarget struct {
	Remote     string `json:"remote"`
	Branch     string `json:"branch"`
	BaseRemote string `json:"base_remote"`
	Base       string `json:"base"`
	// Before and BaseSHA are where the remotes have the two branches. Before is empty for a new one.
	Before  string `json:"before"`
	BaseSHA string `json:"base_sha"`
}

// PreparedPush answers a PreparePush.
type PreparedPush struct {
	// SHA is the commit to push, and Commits counts those of the run's that the branch lacks.
	SHA     string `json:"sha"`
	Commits int    `json:"commits"`
	// Passed says that the run passed, and that the gate is green on the tree of SHA.
	Passed bool   `json:"passed"`
	Title  string `json:"title"`
	Body   string `json:"body"`
	// RunsHooks says that the push may run the repository's hooks, and ChangedHooks are the files of theirs that the run changed.
	RunsHooks    bool     `json:"runs_hooks"`
	ChangedHooks []string `json:"changed_hooks,omitempty"`
	// LFS says that the commits have content which Git LFS must upload.
	LFS   bool     `json:"lfs,omitempty"`
	Notes []string `json:"notes"`
}

// PullRequest is the result of `sessions pr`.
type PullRequest struct {
	SessionID string `json:"session_id"`
	PushTarget
	PreparedPush
	State PullState `json:"state"`
	// URL is that of the pull request or, while it is only pushed, of the page that opens one, if that is known.
	URL string `json:"url"`
	// Prefilled says that such a page is given the title and the body.
	Prefilled bool `json:"prefilled"`
}

// PullState says how far a pull request has come.
type PullState string

// The states.
const (
	PullPushed  PullState = "pushed"
	PullOpened  PullState = "opened"
	PullUpdated PullState = "updated"
)

// The marks round troupe's part of a pull request's body. An update leaves what is outside them.
const (
	BodyStart = "<!-- troupe -->"
	BodyEnd   = "<!-- /troupe -->"
)

// PushPrepared records a commit before it is pushed, so that whatever stops the push, the next one knows the branch for the run's.
type PushPrepared struct {
	Branch string `json:"branch"`
	SHA    string `json:"sha"`
	// Tip is the run's commit that it stands for, and Tree that one's tree as it is published, without others' commits.
	Tip         string `json:"tip_sha"`
	Tree        string `json:"tree"`
	IncludeMine bool   `json:"include_mine,omitempty"`
}

// Type implements Body.
func (PushPrepared) Type() string { return "push.prepared" }

// PushHistory is the fold of what a push must know of a session's past.
type PushHistory struct {
	Pushes []PushPrepared
	// Bases are the user's commits that its executions grew from. Moved says that its own work no longer starts where it first did.
	Bases []string
	Moved bool
	// ReachedGit says that its commands were confined, and yet could write the user's .git.
	ReachedGit bool
	// Summaries are the model's closing words, one for each execution that was no conversation.
	Summaries []string
	// LeftOut are files that it wrote, and that a commit did not take.
	LeftOut []string

	last ExecutionStarted
	list bool
}

// Apply folds one event.
func (h *PushHistory) Apply(event Event) {
	switch body := event.Body.(type) {
	case ExecutionStarted:
		h.Moved = h.Moved || len(h.Bases) > 0 && body.From != h.last.From
		h.ReachedGit = h.ReachedGit || h.last.reachesGit(h.list)
		h.Bases, h.last = append(h.Bases, body.Base), body
	case TasksListed:
		h.list = true
	case Ended:
		h.ReachedGit = h.ReachedGit || h.last.reachesGit(h.list)
		if summary := strings.TrimSpace(body.Summary); summary != "" && !h.last.Conversation && !slices.Contains(h.Summaries, summary) {
			h.Summaries = append(h.Summaries, summary)
		}
	case Noted:
		h.LeftOut = append(h.LeftOut, body.LeftOut...)
	case PushPrepared:
		h.Pushes = append(h.Pushes, body)
	}
}

// reachesGit is false for a list in a jail, which has no tree as only its children work.
func (e ExecutionStarted) reachesGit(list bool) bool {
	jailed := e.Isolation == "full" || e.Isolation == "partial"
	return e.Isolation == "container" || jailed && e.OwnTree == "" && !list
}

// Branch is the name that a push has: the one asked for, or the last one's, or the run's own.
func (h *PushHistory) Branch(asked string, view *View) string {
	if asked == "" && len(h.Pushes) > 0 {
		return h.Pushes[len(h.Pushes)-1].Branch
	}
	return cmp.Or(asked, view.Branch)
}

// CheckPushable refuses a session that has no finished work to push.
func (v *View) CheckPushable() error {
	switch {
	case v.IsMachine() || v.Machine != nil:
		return Refuse("%s is a machine's work, which has no receipt; land it with `troupe sessions merge %[1]s --into BRANCH`, and push that", v.SessionID)
	case v.Live && !v.HandedBack:
		return Refuse("session %s is still running; wait for it, or end it with `troupe stop %[1]s`", v.SessionID)
	case v.Commits == 0:
		return Refuse("session %s made no commits, so there is nothing to push", v.SessionID)
	}
	return nil
}
