package cli

func historyVerbs() []verb { return nil }
