package container_test

import (
	"context"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/messages"
)

var _ = It("A task list works in a container, which it starts once and stops again", func() {
	p := newProject("docker")
	script := func(ctx context.Context, r scripted.Request) scripted.Reply {
		return scripted.Turns(scripted.Run("touch "+messages.Headline(r.UserText(), 20)), scripted.Finish("done"))(ctx, r)
	}
	p.serve(script, `harness.verify.command = ["sh", "-c", "test -h /bin/sh -o -f /bin/busybox && test ! -e broken"]`, "harness.verify.retries = 0",
		p.command("container.start", p.upArgs("dev", "--rm")...), p.command("container.stop", "rm", "--force", "dev"))
	file := filepath.Join(p.Root, "tasks.md")
	p.Write(file, "a\nb\nbroken\n")
	p.Troupe("run", "--session-id", "l", "--tasks", file, "--jobs", "3").Exits(messages.ExitGate)
	Expect(p.Show("l").List.Tasks).To(HaveExactElements(
		HaveField("Status", messages.ListLanded), HaveField("Status", messages.ListLanded), HaveField("Cause", messages.CauseGate)))
	Expect(p.containers()).To(BeEmpty())
	p.OK("sessions", "merge", "l")
	Expect(strings.Fields(p.Git("ls-files"))).To(ConsistOf("README.md", "a", "b"))
	Expect(p.Git("status", "--porcelain")).To(BeEmpty())
})
