package config

// Inbox says who may send what to whom.
type Inbox struct{}
