//go:build linux

package sandbox

import (
	"context"

	"github.com/troupe-agent/troupe/sandbox/internal/wire"
)

// OpenWithLandlock opens a jail as a kernel with at most that version of Landlock would, and returns its gaps.
func OpenWithLandlock(policy Policy, version int) (*Jail, []string, error) {
	jail, err := open(context.Background(), policy, LaunchHere, func(policy Policy) (*wire.Setup, error) {
		setup, err := plan(policy)
		setup.MaxLandlock = version
		return setup, err
	})
	if err != nil {
		return nil, nil, err
	}
	return jail, jail.gaps(), nil
}
