package telemetry_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

func TestPromtool(t *testing.T) { world.RunSuite(t, "Prometheus") }

var _ = It("promtool finds no fault in the text file, whatever the model called its tools", func() {
	promtool, err := exec.LookPath("promtool")
	world.Need(err == nil, "promtool, of the package prometheus")
	w := world.New()
	file := filepath.Join(w.Home, "troupe.prom")
	at := func(percent string, reply scripted.Reply) scripted.Reply {
		reply.Header = http.Header{"X-Codex-Primary-Used-Percent": {percent}}
		return reply
	}
	w.Serve(scripted.Turns(at("10", scripted.Use(`a"b\c} 1 語`, nil)), at("12.5", scripted.Run("touch made")), scripted.Finish("made")),
		`harness.verify.command = ["true"]`, `telemetry.metrics = "prometheus"`, fmt.Sprintf("telemetry.prometheus_file = %q", file))
	w.With("TROUPE_DETACHED_AWAY=approve").OK("run", "make a file")
	w.OK("telemetry", "export")

	text := w.Read(file)
	check := exec.Command(promtool, "check", "metrics")
	check.Stdin = strings.NewReader(text)
	Expect(world.Launch(check).Exits(0).Output()).To(BeEmpty())
	for _, name := range []string{
		"tokens_total", "cost_usd_total", "tool_calls_total", "verifications_total", "verification_duration_seconds_bucket",
		"approvals_total", "operator_wait_duration_seconds_sum", "actor_restarts", "actor_mailbox_depth",
	} {
		Expect(text).To(ContainSubstring("\ntroupe_" + name + "{"))
	}
	Expect(text).To(MatchRegexp(`\ntroupe_plan_observed_points_total\{.*window="primary"\} 2.5\n`))
	Expect(text).To(ContainSubstring(`tool="a\"b\\c} 1 語"`))
})
