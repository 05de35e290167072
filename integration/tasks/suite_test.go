package tasks_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

func TestTasks(t *testing.T) { world.RunSuite(t, "task lists") }

// gate is red if a file named broken exists, or both left and right do.
const gate = "test ! -e broken && { test ! -e left || test ! -e right; }"

var finish = scripted.Finish("done")

// list is a world with one task list, whose session is l. A task's script is that of its title. Without one, it makes a file of that name.
type list struct {
	*world.World
	scripts map[string]scripted.Script
}

func newList(scripts map[string]scripted.Script, settings ...string) *list {
	GinkgoHelper()
	l := &list{World: world.New(), scripts: scripts}
	l.Serve(l.reply, settings...)
	return l
}

func gated(scripts map[string]scripted.Script, settings ...string) *list {
	GinkgoHelper()
	return newList(scripts, append(settings, fmt.Sprintf(`harness.verify.command = ["sh", "-c", %q]`, gate), "harness.verify.retries = 0")...)
}

func titleOf(r scripted.Request) string {
	if strings.HasPrefix(r.System, "You are a reviewer") {
		return "reviewer"
	}
	return messages.Headline(r.UserText(), 100)
}

func (l *list) reply(ctx context.Context, r scripted.Request) scripted.Reply {
	if script := l.scripts[titleOf(r)]; script != nil {
		return script(ctx, r)
	}
	return makes(titleOf(r))(ctx, r)
}

func makes(file string) scripted.Script {
	return scripted.Turns(scripted.Create(file, file+"\n"), finish, finish, finish, finish)
}

// after holds a script back until the tasks with some ids have landed.
func (l *list) after(script scripted.Script, ids ...string) scripted.Script {
	return l.when(script, func(tasks *messages.TaskList) bool {
		for _, id := range ids {
			if tasks.Find(id).Status != messages.ListLanded {
				return false
			}
		}
		return true
	})
}

func (l *list) when(script scripted.Script, condition func(*messages.TaskList) bool) scripted.Script {
	return func(ctx context.Context, r scripted.Request) scripted.Reply {
		defer GinkgoRecover()
		l.Await("l", func(view messages.View) bool { return ctx.Err() != nil || condition(view.List) })
		return script(ctx, r)
	}
}

func (l *list) start(jobs int, text string, flags ...string) *world.Process {
	file := filepath.Join(l.Root, "tasks.md")
	l.Write(file, text)
	return l.Start(append([]string{"run", "--session-id", "l", "--tasks", file, "--jobs", fmt.Sprint(jobs)}, flags...)...)
}

func (l *list) run(jobs int, text string, flags ...string) *world.Process {
	return l.start(jobs, text, append(flags, "--auto-approve")...)
}

func (l *list) task(id string) messages.ListTask {
	GinkgoHelper()
	return *l.Show("l").List.Find(id)
}

func (l *list) awaitTask(id string, status messages.ListStatus) {
	GinkgoHelper()
	Eventually(l.Model.Requests).ShouldNot(BeEmpty())
	l.Await("l", func(view messages.View) bool { return view.List.Find(id) != nil && view.List.Find(id).Status == status })
}

func (l *list) asked(title string) (requests []scripted.Request) {
	for _, r := range l.Model.Requests() {
		if titleOf(r) == title {
			requests = append(requests, r)
		}
	}
	return requests
}

func (l *list) subjects() []string {
	return strings.Split(l.Git("log", "--reverse", "--first-parent", "--format=%s", "main..troupe/l"), "\n")
}

func (l *list) files(commit string) []string {
	return strings.Fields(l.Git("ls-tree", "-r", "--name-only", commit))
}

// isGreenThroughout holds each commit of the branch to what gate checks.
func (l *list) isGreenThroughout() {
	GinkgoHelper()
	for _, commit := range strings.Fields(l.Git("rev-list", "main..troupe/l")) {
		Expect(l.files(commit)).NotTo(Or(ContainElement("broken"), ContainElements("left", "right")))
	}
}

func isSetAside(cause messages.Cause, reason string) OmegaMatcher {
	return And(HaveField("Status", messages.ListSetAside), HaveField("Cause", cause), HaveField("Reason", ContainSubstring(reason)))
}

func hasLanded() OmegaMatcher { return HaveField("Status", messages.ListLanded) }
