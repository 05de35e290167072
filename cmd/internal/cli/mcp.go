package cli

func mcpVerbs() []verb { return nil }
