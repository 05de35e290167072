package tasks_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/messages"
)

// hasLibraries is green if the libraries that are installed are those that libs/ lists, at their versions.
const hasLibraries = `for lib in libs/*; do cmp $lib node_modules/${lib#libs/}/version || exit; done; test -e libs/old || test ! -e node_modules/old`

func install(name, version string) string {
	return fmt.Sprintf("mkdir -p node_modules/%s && echo %s | tee libs/%[1]s > node_modules/%[1]s/version", name, version)
}

var _ = DescribeTable("What a task installs reaches the tasks and the trials that follow", func(level string, files int) {
	l := newList(scripts{}, fmt.Sprintf(`harness.verify.command = ["sh", "-c", %q]`, hasLibraries), "harness.verify.retries = 0", fmt.Sprintf("sandbox.isolation = %q", level))
	l.Write(".gitignore", "node_modules/\n")
	l.Write("package.json", "{}\n")
	for _, name := range []string{"base", "old"} {
		l.Write("libs/"+name, "1\n")
		l.Write("node_modules/"+name+"/version", "1\n")
	}
	for i := range files {
		l.Write(fmt.Sprint("node_modules/base/", i), "")
	}
	l.Commit()
	othersStarted := func(tasks *messages.TaskList) bool { return len(l.asked("beside")) > 0 && len(l.asked("collides")) > 0 }
	first := install("x", "1") + " && " + install("base", "2") + " && rm -r libs/old node_modules/old && echo add >> README.md"
	l.scripts["add"] = l.when(scripted.Turns(scripted.Run(first), finish), othersStarted)
	l.scripts["upgrade"] = scripted.Turns(scripted.Run(install("x", "2")), finish)
	// It writes the user's version again, as `npm ci` would.
	l.scripts["beside"] = l.after(scripted.Turns(scripted.Run(install("y", "1")+" && "+install("base", "1")), finish), "t1")
	l.scripts["collides"] = l.after(appends("collides"), "t1", "t2", "t3")
	l.run(3, "- add\n  - upgrade\n- beside\n- collides\n").Exits(0)
	Expect(l.Show("l").List.Tasks).To(HaveExactElements(HaveField("Mends", 0), HaveField("Mends", 0), HaveField("Mends", 0), HaveField("Mends", 1)))

	l.Write("mine", "mine\n")
	l.Commit()
	Expect(l.Troupe("sessions", "merge", "l").Exits(0).Output()).To(ContainSubstring(`installed dependencies in "node_modules"`))
	Expect(l.Read("libs/x") + l.Read("node_modules/base/version")).To(Equal("2\n1\n"))
	l.OK("sessions", "prune")
	Expect(l.Command("find", l.Home, "-name", "version").Output()).To(BeEmpty())
}, Entry("at full, where the folder is mounted", "full", 501), Entry("at partial", "partial", 0))
