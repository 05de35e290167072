package cli

func auditVerbs() []verb { return nil }
