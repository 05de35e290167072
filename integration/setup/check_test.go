package setup_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/world"
)

var _ = Describe("check", func() {
	var w *world.World
	BeforeEach(func() { w = world.New() })
	fails := func(w *world.World, args ...string) string {
		GinkgoHelper()
		return w.Troupe(append([]string{"check"}, args...)...).Exits(1).Stdout()
	}

	It("passes a working set-up in every section", func() {
		w.Script()
		Expect(w.OK("check")).To(MatchRegexp(`(?s)^sandbox\n.*\nconfig\n.*\nmcp\n.*\nverify\n.*no gate.*\nPASS\n$`))
	})
	It("names each role's route and key, and dials only when asked", func() {
		v := &vendor{path: "/v1", ids: []string{"m"}}
		w.Configure(fmt.Sprintf(`providers.lab = {backend = "openai", base_url = "%s/v1", api_key_env = "MOCK_KEY"}`, v.start()), `models.worker.model = "lab/m"`)
		Expect(w.OK("check", "config")).To(And(ContainSubstring("worker: lab/m, key from MOCK_KEY"), Not(ContainSubstring(world.Key))))
		Expect(v.requests.Load()).To(BeZero())
		Expect(w.OK("check", "config", "--online")).To(ContainSubstring("lists 1 model"))
		Expect(fails(w.With("MOCK_KEY=stale-key"), "config", "--online")).To(ContainSubstring("401"))
		Expect(fails(w.With("MOCK_KEY="), "config")).To(ContainSubstring("set MOCK_KEY"))
	})
	It("fails with no model, or a config that does not load", func() {
		Expect(fails(w, "config")).To(ContainSubstring("troupe connect"))
		w.Configure("harness.max_turn = 1")
		Expect(fails(w, "config")).To(ContainSubstring("config.toml:1: unknown key"))
		w.Start("check", "everything").Refuses("sandbox, config")
	})
	It("fails while an MCP server does not start", func() {
		w.Configure(`mcp.servers.docs.command = ["x"]`)
		Expect(fails(w, "mcp")).To(ContainSubstring(`docs: cannot execute "x"`))
	})
	It("names the gate and its source, and fails while its program is missing", func() {
		w.Write("AGENTS.md", "## Verify command\n\n    ./check all\n")
		Expect(fails(w, "verify")).To(And(ContainSubstring("./check all (from AGENTS.md)"), ContainSubstring("not found")))
		w.Write("check", "#!/bin/sh\n")
		w.Write("sub/file", "")
		Expect(w.In("sub").OK("check", "verify")).To(ContainSubstring(w.Path("check")))
	})
})
