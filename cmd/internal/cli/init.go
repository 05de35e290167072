package cli

import "context"

// initRepository is the set-up wizard, for the repository that holds dir.
func (a *app) initRepository(_ context.Context, _ string) error { return nil }
