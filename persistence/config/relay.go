package config

// Relay is the remote model that `chat --relay` and `do --relay` reason through.
type Relay struct {
	Model string `json:"model" doc:"The provider/model for --relay."`
}
