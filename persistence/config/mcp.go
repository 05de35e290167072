package config

// MCP lists tool servers.
type MCP struct {
	Servers map[string]MCPServer `json:"servers,omitempty"`
}

// MCPServer is one tool server.
type MCPServer struct {
	Command         []string   `json:"command" is:"secret" doc:"The command that starts a local server."`
	URL             string     `json:"url" is:"url" doc:"The streamable HTTP endpoint of a remote server."`
	TokenEnv        string     `json:"token_env" doc:"The variable that holds its token."`
	PassEnv         []string   `json:"pass_env" doc:"Variables passed to a local server."`
	Approve         string     `json:"approve" default:"ask" enum:"ask allow" doc:"Whether its tools need approval."`
	Enabled         bool       `json:"enabled" default:"true" doc:"Whether it is used."`
	StartupTimeoutS float64    `json:"startup_timeout_s" min:"0" doc:"Seconds that it may take to start; 0 means 30."`
	CallTimeoutS    float64    `json:"call_timeout_s" min:"0" doc:"Seconds that a call may take; 0 means 60."`
	Sandbox         MCPSandbox `json:"sandbox"`
}

// MCPSandbox confines a local tool server.
type MCPSandbox struct {
	ReadPaths  []string `json:"read_paths" is:"paths" doc:"Paths that it may read."`
	WritePaths []string `json:"write_paths" is:"paths" doc:"Paths that it may write."`
	Network    string   `json:"network" doc:"The network that it sees: auto, none, session or host."`
	Unconfined bool     `json:"unconfined" default:"false" doc:"Run it outside the sandbox."`
}
