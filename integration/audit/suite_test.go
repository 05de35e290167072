package audit_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

func TestAudit(t *testing.T) { world.RunSuite(t, "troupe audit and hitl") }

var finish = scripted.Finish("done")

func rows(w *world.World, args ...string) []messages.AuditRow {
	GinkgoHelper()
	return world.JSON[[]messages.AuditRow](w, append(args, "--json")...)
}

func types(rows []messages.AuditRow) (names []string) {
	for _, row := range rows {
		names = append(names, row.Type)
	}
	return names
}

func export(w *world.World, args ...string) []string {
	GinkgoHelper()
	return slices.Collect(strings.Lines(w.OK(append([]string{"audit", "export"}, args...)...)))
}

func killDaemon(w *world.World) {
	GinkgoHelper()
	pid := *w.Daemon().PID
	Expect(syscall.Kill(pid, syscall.SIGKILL)).To(Succeed())
	Eventually(w.Processes).ShouldNot(ContainElement(pid))
}

// fails expects a verification to fail, and returns what it said.
func fails(w *world.World, args ...string) string {
	GinkgoHelper()
	return w.Troupe(append([]string{"audit", "verify"}, args...)...).Exits(1).Stderr()
}
