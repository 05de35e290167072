package cli

func machineVerbs() []verb { return nil }
