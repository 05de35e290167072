package cli

import "context"

func sandboxVerbs() []verb { return nil }

// checkSandbox prints the sandbox section of `check`, and says whether all is as configured.
func (a *app) checkSandbox(context.Context) (ok bool, err error) { return false, nil }
