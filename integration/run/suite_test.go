package run_test

import (
	"testing"

	"github.com/troupe-agent/troupe/integration/internal/world"
)

func TestRun(t *testing.T) { world.RunSuite(t, "troupe run") }
