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
		random := rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))
		proceed := make(chan struct{})
		l := gated(scripts{})
		var wanted []string
		for i := range 8 {
			wanted = append(wanted, fmt.Sprint("file", i))
		}
		all := slices.Concat(wanted, []string{"left", "right", "broken"})
		for _, file := range all {
			l.scripts[file] = held(proceed, insists(file))
		}
		run := l.run(4, strings.Join(all, "\n"))
		Eventually(l.Model.Requests).ShouldNot(BeEmpty())

		const most = 15
		for view, kills := l.Show("l"), 0; view.Live && kills < most; kills++ {
			if pid := l.Daemon().PID; pid != nil {
				Expect(syscall.Kill(*pid, syscall.SIGKILL)).To(Succeed())
			}
			if kills == 0 {
				close(proceed)
			}
			// The journal's length, and not the clock, picks the next moment.
			restarts, moment := view.Restarts, view.Seq+3+random.Int64N(12)
			view = l.Await("l", func(now messages.View) bool { return !now.Live || now.Restarts > restarts && now.Seq >= moment })
		}
		run.Exits(messages.ExitGate)

		view := l.Await("l", world.Ended)
		Expect(view.Restarts).To(BeNumerically(">", 0))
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

// insists makes a file, and makes it again if a kill hid what became of the call.
func insists(file string) scripted.Script {
	return func(_ context.Context, r scripted.Request) scripted.Reply {
		if !strings.Contains(strings.Join(r.Results(), "\n"), "it is made") {
			return scripted.Run(fmt.Sprintf("echo %s > %[1]s && echo it is made", file))
		}
		return finish
	}
}
