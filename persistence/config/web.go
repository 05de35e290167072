package config

// Web sets up the web hub.
type Web struct {
	Host             string   `json:"host" default:"127.0.0.1" doc:"The address that troupe web listens on."`
	Port             int      `json:"port" default:"7658" min:"0" max:"65535" doc:"Its port; 0 takes a free one."`
	AllowNonLoopback bool     `json:"allow_non_loopback" doc:"Allow an address that other machines can reach. The hub speaks plain HTTP."`
	AllowedHosts     []string `json:"allowed_hosts" doc:"Further names under which browsers may reach the hub, such as that of a proxy in front of it."`
	MetricsRoute     bool     `json:"metrics_route" doc:"Have troupe web serve /metrics, to requests that carry its secret as a bearer token. It needs telemetry.metrics = prometheus."`
}
