package config

// The tables in this file are validated, so that a config that has them loads,
// but nothing acts on them.

// Worktree places a run's own checkout.
type Worktree struct {
	BaseDir      string   `json:"base_dir" doc:"Where worktrees go."`
	Kind         string   `json:"kind" default:"clone" enum:"clone linked" doc:"A clone, or a linked worktree."`
	SetupCommand []string `json:"setup_command" doc:"A command run in a new worktree."`
}

// Parallel bounds child sessions.
type Parallel struct {
	MaxChildren int      `json:"max_children" default:"8" min:"1" doc:"Children of one run."`
	Judges      []string `json:"judges" default:"reviewer" doc:"The roles or models that rank them."`
	Tool        bool     `json:"tool" default:"false" doc:"Let the model start children."`
}

// Review is a panel of models that reads a run's changes.
type Review struct {
	When              string     `json:"when" default:"never" enum:"never verify_fail finish periodic" doc:"When the panel meets."`
	IntervalTurns     int        `json:"interval_turns" default:"10" min:"1" doc:"Turns between periodic reviews."`
	BlockOn           string     `json:"block_on" default:"none" enum:"none any model_quorum all" doc:"Whose findings block a finish."`
	MinBlockingModels int        `json:"min_blocking_models" default:"2" min:"1" doc:"The size of a quorum."`
	MaxRejections     int        `json:"max_rejections" default:"4" min:"0" doc:"Finishes that the panel may reject."`
	Reviewers         []Reviewer `json:"reviewers" doc:"The panel: tables with focus and model."`
	Concurrency       int        `json:"concurrency" min:"1" doc:"Reviewers at work at once."`
	MaxTurns          int        `json:"max_turns" default:"20" min:"1" doc:"Turns for each reviewer."`
}

// Reviewer is one seat on the panel.
type Reviewer struct {
	Focus string `json:"focus"`
	Model string `json:"model"`
}

// MCP lists tool servers.
type MCP struct {
	Servers map[string]MCPServer `json:"servers,omitempty"`
}

// MCPServer is one tool server.
type MCPServer struct {
	Command         []string   `json:"command" is:"secret" doc:"The command that starts a local server."`
	URL             string     `json:"url" is:"url" doc:"The address of a remote server."`
	TokenEnv        string     `json:"token_env" doc:"The variable that holds its token."`
	PassEnv         []string   `json:"pass_env" doc:"Variables passed to a local server."`
	Approve         string     `json:"approve" default:"ask" enum:"ask allow" doc:"Whether its tools need approval."`
	Enabled         bool       `json:"enabled" default:"true" doc:"Whether it is used."`
	StartupTimeoutS float64    `json:"startup_timeout_s" min:"0" doc:"Seconds that it may take to start."`
	CallTimeoutS    float64    `json:"call_timeout_s" min:"0" doc:"Seconds that a call may take."`
	Sandbox         MCPSandbox `json:"sandbox"`
}

// MCPSandbox confines a local tool server.
type MCPSandbox struct {
	ReadPaths  []string `json:"read_paths" is:"paths" doc:"Paths that it may read."`
	WritePaths []string `json:"write_paths" is:"paths" doc:"Paths that it may write."`
	Network    string   `json:"network" doc:"The network that it sees."`
	Unconfined bool     `json:"unconfined" default:"false" doc:"Run it outside the sandbox."`
}
