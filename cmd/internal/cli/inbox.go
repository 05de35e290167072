package cli

func inboxVerbs() []verb { return nil }
