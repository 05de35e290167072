package cli

func a2aVerbs() []verb { return nil }
func jobVerbs() []verb { return nil }
