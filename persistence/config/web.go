package config

// Web sets up the web hub.
type Web struct {
	MetricsRoute bool `json:"metrics_route" doc:"Have troupe web serve /metrics, to requests that carry its secret as a bearer token. It needs telemetry.metrics = prometheus."`
}
