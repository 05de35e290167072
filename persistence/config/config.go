// Package config owns troupe's settings: where their files are, how the layers
// combine, which model a role uses and where a provider's key comes from.
//
// The struct tags in this file are the only description of the keys:
//
//	json     the key
//	default  its value when no layer sets it
//	enum     the allowed strings, separated by spaces
//	min, max the allowed range
//	alias    from=to: another spelling of a value
//	is       marks: inert (accepted, but without effect), open (a table where an
//	         unknown key is only a warning), unlimited (-1 is allowed),
//	         off ("off" means 0), paths, anchored (no relative path), url, variable, pattern, rule, secret (masked
//	         whatever it holds), adds (a list that a later layer adds to), public (never masked, though it looks generated)
//	doc      one line for the manual
package config

import (
	"encoding/json"
	"slices"
)

// Config is the effective configuration. It holds no API key, and survives a
// round trip through encoding/json.
type Config struct {
	Providers   map[string]Provider `json:"providers,omitempty"`
	Models      Models              `json:"models"`
	Sandbox     Sandbox             `json:"sandbox"`
	Permissions Permissions         `json:"permissions"`
	Git         Git                 `json:"git"`
	Harness     Harness             `json:"harness"`
	Budget      Budget              `json:"budget"`
	Notify      Notify              `json:"notify"`
	Hooks       Hooks               `json:"hooks"`
	Container   Container           `json:"container"`
	Review      Review              `json:"review"`
	Compaction  Compaction          `json:"compaction"`
	MCP         MCP                 `json:"mcp"`
	LSP         LSP                 `json:"lsp"`
	Telemetry   Telemetry           `json:"telemetry" is:"open"`
	Web         Web                 `json:"web" is:"open"`
	Relay       Relay               `json:"relay" is:"open"`
	Presence    Presence            `json:"presence" is:"open"`
	Labels      map[string]Label    `json:"labels,omitempty"`
	Inbox       Inbox               `json:"inbox"`
	Machine     Machine             `json:"machine"`
	Cluster     Cluster             `json:"cluster" is:"open"`

	Preset  string                     `json:"preset" doc:"The preset to apply: no_review, review, deep_review, one of your own, or none."`
	Presets map[string]json.RawMessage `json:"presets,omitempty" doc:"A preset of your own: a table of any other keys."`

	Skills json.RawMessage `json:"skills,omitempty" is:"inert secret" doc:"Skill settings."`

	// gateways has, for a well-known provider, the variable that gives it another address. It is no key, and must stay last.
	gateways map[string]string
}

// Provider is one model server.
type Provider struct {
	Backend            string            `json:"backend" enum:"anthropic openai responses" doc:"The wire protocol; openai is Chat Completions."`
	BaseURL            string            `json:"base_url" is:"url" doc:"The address of the API."`
	APIKeyEnv          string            `json:"api_key_env" is:"variable" doc:"The name of the environment variable that holds the key."`
	TokenCommand       []string          `json:"token_command" is:"secret" doc:"A command, as an argument list, that prints a token to use as the key."`
	ExtraHeaders       map[string]string `json:"extra_headers,omitempty" is:"secret" doc:"A header added to each request."`
	ExtraQuery         map[string]string `json:"extra_query,omitempty" is:"secret" doc:"A query parameter added to each request."`
	ExtraBody          json.RawMessage   `json:"extra_body,omitempty" doc:"Fields added to each request's JSON body."`
	StreamIdleTimeoutS float64           `json:"stream_idle_timeout_s" default:"300" min:"0.001" max:"31536000" doc:"Seconds without data after which a reply is given up."`
	MaxRetries         *int              `json:"max_retries" min:"0" doc:"The most retries of a failed model call; when unset, outage_patience_s alone limits them."`
	OutagePatienceS    float64           `json:"outage_patience_s" default:"21600" min:"0" max:"31536000" doc:"Seconds for which a run waits out a provider that is away or limiting it."`
	Models             map[string]Model  `json:"models,omitempty"`
}

// Model is what the user says about one of a provider's models. A nil or zero
// field is unset.
type Model struct {
	ContextWindow   int      `json:"context_window" min:"1" doc:"The context window, in tokens."`
	MaxOutputTokens int      `json:"max_output_tokens" min:"1" doc:"The longest reply to ask for, in tokens."`
	Images          *bool    `json:"images" doc:"Whether the model takes images."`
	InputUSD        *float64 `json:"input_usd" min:"0" doc:"Price per million input tokens."`
	OutputUSD       *float64 `json:"output_usd" min:"0" doc:"Price per million output tokens."`
	CacheReadUSD    *float64 `json:"cache_read_usd" min:"0" doc:"Price per million tokens read from the cache; when unset, in the usual proportion to input_usd."`
	CacheWriteUSD   *float64 `json:"cache_write_usd" min:"0" doc:"Price per million tokens written to the cache; when unset, in the usual proportion to input_usd."`
}

// Models gives each role its model. A role inherits only from Default.
type Models struct {
	Default  Role `json:"default"`
	Worker   Role `json:"worker"`
	Planner  Role `json:"planner"`
	Reviewer Role `json:"reviewer"`
	Helper   Role `json:"helper"`
}

// Role is a model and its sampling keys.
type Role struct {
	Model       string   `json:"model" doc:"The provider and the model id, joined by a slash."`
	Effort      string   `json:"effort" enum:"off minimal low medium high xhigh max" alias:"none=off" doc:"Reasoning effort; not sent when unset."`
	Temperature *float64 `json:"temperature" min:"0" max:"2" doc:"Sampling temperature; not sent when unset."`
}

// Sandbox confines the model's commands. Its paths are absolute once loaded.
type Sandbox struct {
	Isolation          string   `json:"isolation" default:"auto" enum:"auto full partial none container" doc:"How commands are confined; auto takes the strongest level available."`
	Network            string   `json:"network" default:"auto" enum:"auto session host" doc:"The network that commands see: the session's own, or the host's. Under auto you are asked about other hosts."`
	RunCommands        string   `json:"run_commands" default:"ask" enum:"ask allow deny" doc:"Whether the model's commands need approval."`
	ProtectGit         string   `json:"protect_git" default:"auto" enum:"auto on off" doc:"Whether commands are kept from writing your .git."`
	Home               string   `json:"home" default:"auto" enum:"auto tmp cache host" doc:"HOME for commands: discarded with the run, kept per repository, or your own."`
	ExtraReadPaths     []string `json:"extra_read_paths" is:"paths" doc:"More paths that commands may read."`
	ExtraWritePaths    []string `json:"extra_write_paths" is:"paths" doc:"More paths that commands may write."`
	ExtraDevicePaths   []string `json:"extra_device_paths" is:"paths" doc:"Devices that commands may use: nodes under /dev, directories of them, or patterns such as /dev/nvidia*."`
	HidePaths          []string `json:"hide_paths" is:"paths" doc:"Paths hidden from commands, file tools and commits."`
	SharePaths         []string `json:"share_paths" is:"paths" doc:"Secret files, or folders of them, that the model gets as they are. A relative path is in the checkout."`
	PassEnv            []string `json:"pass_env" is:"variables" doc:"More of your variables that commands get, by name; * stands for any part of one."`
	MemoryLimitMiB     int      `json:"memory_limit_mib" default:"0" min:"0" max:"1073741824" is:"off" doc:"A limit on each process's data, in MiB; 0 or \"off\" sets none."`
	MaxProcesses       *int     `json:"max_processes" min:"0" max:"4000000" is:"off" doc:"The most processes and threads in one jail; when unset, a share of what the machine allows. 0 or \"off\" sets no limit."`
	MaxMemoryMiB       *int     `json:"max_memory_mib" min:"0" max:"1073741824" is:"off" doc:"The most memory that one jail's commands use together, in MiB; when unset, from three quarters to seven eighths of the machine's. 0 or \"off\" sets no limit."`
	MaxTmpMiB          *int     `json:"max_tmp_mib" min:"0" max:"1073741824" is:"off" doc:"The most that one jail keeps in files in memory, such as those in /tmp, in MiB; when unset, half of the machine's memory. 0 or \"off\" leaves the kernel's own limit."`
	MinFreeDiskMiB     *int     `json:"min_free_disk_mib" min:"0" max:"1073741824" is:"off" doc:"The space that commands must leave free on a disk, in MiB; when unset, 2048, or less on a disk that is nearly full. 0 or \"off\" lets them fill it."`
	AllowedHosts       []string `json:"allowed_hosts" doc:"Hosts that commands may reach unasked, through a proxy, as host, host:port or *.suffix."`
	FetchApprovedHosts []string `json:"fetch_approved_hosts" doc:"Hosts that the fetch tool may reach unasked."`
	OpenedHosts        []string `json:"opened_hosts" is:"adds" doc:"Hosts that count as opened by you in every session. Unlike allowed_hosts, they give the gate and tests no proxy. The answer always adds one."`
	FetchOpenedHosts   []string `json:"fetch_opened_hosts" is:"adds" doc:"More hosts that the fetch tool may reach unasked, from every layer. The answer always adds one."`
}

// FetchHosts are all that the fetch tool may reach unasked.
func (s *Sandbox) FetchHosts() []string {
	return slices.Concat(s.FetchApprovedHosts, s.FetchOpenedHosts)
}

// Git says how a run's work is committed and landed.
type Git struct {
	DirtyTree      string   `json:"dirty_tree" default:"ask" enum:"ask stash include" doc:"What a run does with your uncommitted changes: asks, starts without them, or builds on them."`
	Control        string   `json:"control" default:"troupe" enum:"troupe model" alias:"agent6=troupe" doc:"Who makes commits."`
	CommitPerTurn  bool     `json:"commit_per_turn" default:"true" doc:"Commit after each turn that changed a file."`
	MergeMethod    string   `json:"merge_method" default:"tasks" enum:"tasks squash merge ff_only" doc:"How a run's commits land on your branch."`
	AutoMerge      bool     `json:"auto_merge" default:"false" doc:"Land a run that the model finished."`
	RunRepoHooks   bool     `json:"run_repo_hooks" default:"false" doc:"Run the repository's git hooks."`
	RunRepoDrivers bool     `json:"run_repo_drivers" default:"false" doc:"Run the repository's filter and merge drivers."`
	Commit         Commit   `json:"commit"`
	Worktree       Worktree `json:"worktree"`
}

// Commit is the identity and trailer of a run's commits.
type Commit struct {
	Name    string `json:"name" doc:"The author's name."`
	Email   string `json:"email" doc:"The author's e-mail address."`
	Trailer string `json:"trailer" doc:"A line added to each commit message."`
}

// Harness bounds a run.
type Harness struct {
	MaxTurns               int      `json:"max_turns" default:"200" min:"1" is:"unlimited" doc:"Turns after which a run ends."`
	WentQuietMaxNudges     int      `json:"went_quiet_max_nudges" default:"4" min:"0" doc:"Nudges for a model that sends empty replies."`
	LoopGuardKillThreshold int      `json:"loop_guard_kill_threshold" default:"10" min:"1" is:"unlimited" doc:"Repeats of one tool call that end a run."`
	SettledStopAfter       int      `json:"settled_stop_after" default:"12" min:"1" is:"unlimited" doc:"Turns without a change to the tree that end a run."`
	CommandCheckinS        float64  `json:"command_checkin_s" default:"900" min:"0.001" max:"31536000" doc:"Seconds after which a running command becomes a background job."`
	StandingPatience       int      `json:"standing_patience" default:"-1" min:"0" is:"unlimited" doc:"Fruitless returns to a standing goal."`
	Verify                 Verify   `json:"verify"`
	Metric                 Metric   `json:"metric"`
	Parallel               Parallel `json:"parallel"`
}

// Verify is the gate.
type Verify struct {
	Command  []string `json:"command" doc:"The gate, as an argument list."`
	Infer    bool     `json:"infer" default:"true" doc:"With no command, take one from AGENTS.md or the project's manifest."`
	TimeoutS float64  `json:"timeout_s" default:"600" min:"0.001" max:"31536000" doc:"Seconds that the gate may run."`
	When     string   `json:"when" default:"finish" enum:"finish turn never" doc:"When the harness runs the gate."`
	AtStart  bool     `json:"at_start" default:"false" doc:"Also run the gate before the first turn."`
	Retries  int      `json:"retries" default:"2" min:"0" doc:"Red finishes handed back to the model."`
}

// Budget caps a run's spending.
type Budget struct {
	MaxUSD            float64 `json:"max_usd" default:"10" min:"0" is:"unlimited" doc:"Dollars that a run may spend."`
	MaxTokensFallback int64   `json:"max_tokens_fallback" default:"2000000" min:"0" is:"unlimited" doc:"Tokens that a run may use in calls with no known price; a cache read counts a tenth."`
	TaskShare         float64 `json:"task_share" default:"0.25" min:"0" max:"1" doc:"The part of the budget that one task of a list may spend, unless its even share is more."`
}

// Notify tells the user about a run.
type Notify struct {
	OnComplete []string `json:"on_complete" doc:"A command, as an argument list, run when a session ends."`
}

// Metric is a number that a run tries to improve.
type Metric struct {
	Command []string `json:"command" doc:"The command that prints the metric."`
	Pattern string   `json:"pattern" is:"pattern" doc:"A regular expression (RE2) whose one group captures the number."`
	Goal    string   `json:"goal" enum:"minimize maximize" doc:"The direction in which it improves."`
}

// Compaction sizes the trimming of a long conversation. An unset key is 0.
type Compaction struct {
	DropAtChars      int `json:"drop_at_chars" min:"1" doc:"The size at which old tool results are dropped; sized from the context window when unset."`
	SummariseAtChars int `json:"summarise_at_chars" min:"1" doc:"The size at which the conversation is summarised; sized from the context window when unset."`
	KeepRecentChars  int `json:"keep_recent_chars" min:"0" doc:"How much recent conversation is kept whole."`
}

// Container names a dev container.
type Container struct {
	Exec            []string `json:"exec" doc:"A command prefix that runs a program in a container of your choice, with stdin attached and no terminal."`
	Runtime         []string `json:"runtime" doc:"The runtime's command, used in place of its socket."`
	Start           []string `json:"start" doc:"A command that starts the container when none is running."`
	Stop            []string `json:"stop" doc:"A command that stops a container that troupe started, after its last run."`
	Workspace       string   `json:"workspace" doc:"The checkout's absolute path inside the container."`
	WorktreeBaseDir string   `json:"worktree_base_dir" doc:"Where its worktrees go, inside the project; by default .troupe/worktrees."`
}
