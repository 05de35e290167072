package setup_test

import (
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/world"
)

var _ = Describe("completions", func() {
	DescribeTable("offers, even with a broken config and in silence,", func(line, want string) {
		w := world.New()
		w.Configure("[broken")
		p := w.Troupe(append([]string{"__complete", "--"}, strings.Split(line, " ")...)...).Exits(0)
		Expect(strings.Join(strings.Fields(p.Output()), " ")).To(Equal(want))
	},
		Entry("verbs", "conn", "connect"),
		Entry("no hidden verb", "_", ""),
		Entry("verbs of a group", "--config x sessions dif", "diff"),
		Entry("flags", "init --eco", "--ecosystem"),
		Entry("choices", "init --ecosystem ", "go node py rust"),
		Entry("choices after =", "init --ecosystem=r", "--ecosystem=rust"),
		Entry("choices as bash splits them", "init --ecosystem = r", "rust"),
		Entry("keys", "config set --repo sandbox.ho", "sandbox.home"),
		Entry("values", "config set sandbox.home ", "auto cache host tmp"),
		Entry("files", "run --config ", ":files"),
		Entry("no id where there is no session", "attach ", ""),
	)
	It("installs for the user's shell once, after what the rc file holds", func() {
		w := world.New().With("SHELL=/bin/bash")
		rc := filepath.Join(w.Home, ".bashrc")
		w.Write(rc, "alias l=ls")
		Expect(w.OK("completions")).To(ContainSubstring(rc))
		once := w.Read(rc)
		Expect(once).To(And(HavePrefix("alias l=ls\n"), ContainSubstring("troupe.bash")))
		w.OK("completions")
		Expect(w.Read(rc)).To(Equal(once))
		w.Start("completions", "csh").Refuses("bash, zsh")
	})
})
