package cli

func telemetryVerbs() []verb { return nil }
