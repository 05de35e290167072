package config

// Web sets up the web hub.
type Web struct{}
