package shell

import "github.com/troupe-agent/troupe/sandbox"

// openBox opens the place where the session's commands run.
func (s *shell) openBox() (sandbox.Box, error) { return s.openJail() }
