package cli

func capVerbs() []verb { return nil }
