package cli

import "slices"

func auditVerbs() []verb { return slices.Concat(presenceVerbs(), keyVerbs()) }
