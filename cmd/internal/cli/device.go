package cli

func deviceVerbs() []verb { return nil }
