package config

// Presence says whose delegations the device trusts.
type Presence struct{}
