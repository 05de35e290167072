package shell

import (
	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/sandbox"
)

// openBox opens the place where the session's commands run.
func (s *shell) openBox() (sandbox.Box, error) {
	if s.Start.Isolation == host.InContainer {
		return openContainer(s.self.Context(), s.Session)
	}
	return s.openJail()
}
