package messages

// Mode is the kind of a session. What a kind may do is in its Traits: code asks those, and compares no modes.
type Mode string

// The modes. Their names are a stored format.
const (
	ModeRun  Mode = "run"
	ModePlan Mode = "plan"
	ModeAsk  Mode = "ask"
	ModeChat Mode = "chat"
	// ModeDo is a mission.
	ModeDo Mode = "do"
	// ModeReadOnly is an ask that ends with finish_session, and so with a result.
	ModeReadOnly Mode = "read_only"
	ModeJudge    Mode = "judge"
	ModeReviewer Mode = "reviewer"
	// ModeReview is `troupe review`, whose children are reviewers.
	ModeReview Mode = "review"
	// ModeExplorer answers one call of the explore tool.
	ModeExplorer Mode = "explorer"
)

// Traits are what every session of one mode may do.
type Traits struct {
	// Role names the model that it uses.
	Role string
	// Summary describes a mode that a form or a menu offers.
	Summary string
	// Edits lets it change its workspace.
	Edits bool
	// Commits gives it a branch, a gate and tasks.
	Commits bool
	// Plans has it end by handing in a plan.
	Plans bool
	// Converses makes a reply with no tool call its answer.
	Converses bool
	// AsksUser gives it the ask_user tool.
	AsksUser bool
	// ReachesOut gives it MCP tools and capabilities.
	ReachesOut bool
	// Wary has it ask before every consequential call, and not only before commands.
	Wary bool
	// NeedsRepository refuses it outside git.
	NeedsRepository bool
	// OnDevice marks the device agent, which works in any directory.
	OnDevice bool
	// Advises marks a session that only a parent starts, for its opinion.
	Advises bool
	// Convenes marks a session that calls no model, and ends with the verdict of its reviewers.
	Convenes bool
	// Borrows has it read through its parent's workspace, with no files, jail or commands of its own.
	Borrows bool
}

var modes = map[Mode]Traits{
	ModeRun: {
		Role: "worker", Summary: "Edit the checkout, commit each turn to a branch, and verify",
		Edits: true, Commits: true, AsksUser: true, ReachesOut: true, NeedsRepository: true,
	},
	ModePlan: {
		Role: "planner", Summary: "Read the repository and write a plan",
		Plans: true, AsksUser: true, ReachesOut: true, NeedsRepository: true,
	},
	ModeAsk:      {Role: "worker", Summary: "Answer questions and change nothing", Converses: true, ReachesOut: true},
	ModeChat:     {Role: "worker", Edits: true, Converses: true, ReachesOut: true, Wary: true, OnDevice: true},
	ModeDo:       {Role: "worker", Edits: true, ReachesOut: true, OnDevice: true},
	ModeReadOnly: {Role: "worker"},
	ModeJudge:    {Role: "reviewer", Advises: true},
	ModeReviewer: {Role: "reviewer", Advises: true},
	ModeReview:   {Role: "reviewer", Convenes: true, NeedsRepository: true},
	ModeExplorer: {Role: "helper", Advises: true, Converses: true, Borrows: true},
}

// Traits looks the mode up. One that is unknown may do nothing.
func (m Mode) Traits() Traits { return modes[m] }

// Traits are those of the session's mode.
func (v *View) Traits() Traits { return v.Mode.Traits() }

// OfferedModes lists the modes that a form or a menu offers, the default first.
func OfferedModes() []Mode { return []Mode{ModeRun, ModePlan, ModeAsk} }
