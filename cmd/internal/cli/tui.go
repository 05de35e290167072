package cli

func tuiVerbs() []verb { return nil }
