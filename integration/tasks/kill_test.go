package tasks_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

var _ = Describe("a list whose daemon is killed", func() {
	It("lands each task exactly once, and only green", func() {
		const kills = 12
		random := rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))
		proceed := make(chan struct{})
		l := gated(scripts{"last": held(proceed, insists("last"))})
		wanted := []string{"last"}
		for i := range 8 {
			wanted = append(wanted, fmt.Sprint("file", i))
		}
		all := slices.Concat(wanted, []string{"left", "right", "broken"})
		for _, file := range all[1:] {
			l.scripts[file] = insists(file)
		}
		run := l.run(4, strings.Join(all, "\n"))
		Eventually(l.Model.Requests).ShouldNot(BeEmpty())

		for range kills {
			// The journal's length, and not the clock, picks the moment.
			moment := l.Show("l").Seq + random.Int64N(16)
			before := l.Await("l", func(view messages.View) bool { return view.Seq >= moment || onlyLastIsLeft(view.List) })
			Expect(syscall.Kill(*l.Daemon().PID, syscall.SIGKILL)).To(Succeed())
			l.Await("l", func(view messages.View) bool { return view.Restarts > before.Restarts })
		}
		close(proceed)
		run.Exits(messages.ExitGate)

		view := l.Await("l", world.Ended)
		Expect(l.subjects()).To(And(HaveLen(len(wanted)+1), ContainElements(wanted)))
		Expect(view.Commits).To(Equal(len(wanted) + 1))
		Expect(l.Git("rev-parse", "troupe/l")).To(Equal(view.TipSHA))
		for _, task := range view.List.With(messages.ListLanded) {
			Expect(l.Git("show", "--format=", "--name-only", task.Commit)).To(Equal(task.Title))
		}
		Expect(view.List.With(messages.ListSetAside)).To(HaveExactElements(HaveField("Cause", messages.CauseGate), HaveField("Cause", messages.CauseGate)))
		l.isGreenThroughout()
	})
})

func onlyLastIsLeft(tasks *messages.TaskList) bool {
	return len(tasks.With(messages.ListLanded))+len(tasks.With(messages.ListSetAside)) == len(tasks.Tasks)-1
}

// insists makes a file, and makes it again if a kill hid what became of the call.
func insists(file string) scripted.Script {
	return func(_ context.Context, r scripted.Request) scripted.Reply {
		if !strings.Contains(strings.Join(r.Results(), "\n"), "it is made") {
			return scripted.Run(fmt.Sprintf("echo %s > %[1]s && echo it is made", file))
		}
		return finish
	}
}
