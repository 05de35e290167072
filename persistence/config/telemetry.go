package config

// Telemetry selects what is exported, and where to.
type Telemetry struct{}
