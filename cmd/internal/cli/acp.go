package cli

func acpVerbs() []verb { return nil }
