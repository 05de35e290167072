package telemetry_test

import (
	"testing"

	"github.com/troupe-agent/troupe/integration/internal/world"
)

func TestTelemetry(t *testing.T) { world.RunSuite(t, "Telemetry") }
