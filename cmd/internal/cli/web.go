package cli

func webVerbs() []verb { return nil }
