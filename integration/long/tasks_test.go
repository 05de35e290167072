package long_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

func mark(id, status string) scripted.Reply {
	return scripted.Use("update_task", args{"id": id, "status": status})
}

func together(replies ...scripted.Reply) (all scripted.Reply) {
	for _, reply := range replies {
		all.Calls = append(all.Calls, reply.Calls...)
	}
	return all
}

var _ = Describe("the task graph", func() {
	It("keeps dependencies in order, and lands one commit for each task", func() {
		w := world.New()
		w.Script(
			together(scripted.Use("add_task", args{"title": "Write a"}), scripted.Use("add_task", args{"title": "Write b", "depends_on": []string{"t1"}}),
				scripted.Use("add_task", args{"title": "Polish b", "parent": "t2"})),
			mark("t2", "in_progress"),
			scripted.Create("a.txt", "1\n"),
			together(scripted.Edit("a.txt", "1", "2"), mark("t1", "done"), scripted.Create("b.txt", "b\n")),
			together(mark("t3", "dropped"), mark("t2", "done")),
			finish,
		)
		w.Run().Exits(0)
		Expect(lastRequest(w).Results()).To(ContainElement("t2 waits for t1"))
		Expect(w.OK("sessions", "graph")).To(Equal("t1   [done] Write a\nt2   [done] Write b (after t1)\nt3     [dropped] Polish b\n"))
		w.OK("sessions", "merge")
		Expect(w.Git("log", "--format=%s", "--name-only", "-2")).To(Equal("Write b\n\nb.txt\nWrite a\n\na.txt"))
		Expect(w.Git("show", "HEAD^:a.txt")).To(Equal("2"))
		Expect(w.Git("status", "--porcelain")).To(BeEmpty())
	})

	It("hands a finish back while tasks are open, but not for ever", func() {
		w := world.New()
		w.Serve(after(scripted.Use("add_task", args{"title": "Forgotten"}), finishing))
		w.Run().Exits(0)
		Expect(w.Model.Requests()).To(HaveLen(4))
		Expect(lastRequest(w).LastResult()).To(ContainSubstring("t1 [pending] Forgotten"))
	})
})

var _ = Describe("a standing goal", func() {
	It("takes the run back until a ceiling ends it", func() {
		w := world.New()
		w.Serve(always(finish), "harness.max_turns = 12")
		expectEnd(w, w.Run("--standing", "raise coverage"), messages.EndMaxTurns, "failed · max turns", 1)
		Expect(lastRequest(w).LastResult()).To(ContainSubstring("raise coverage"))
	})

	It("lets the run end after harness.standing_patience rounds that changed nothing", func() {
		w := world.New()
		w.Serve(scripted.Turns(finish, edit, finish, finish, finish, finish), "harness.standing_patience = 2")
		expectEnd(w, w.Run("--standing", "raise coverage"), messages.EndFinishSession, "finished", 0)
		Expect(w.Model.Requests()).To(HaveLen(5))
	})

	It("is retired by the operator alone", func() {
		w, release := world.New(), make(chan struct{})
		w.Serve(held(1, release, scripted.Turns(mark("t1", "dropped"), finish, finish)))
		id := w.Detach("--standing", "raise coverage")
		Eventually(w.Model.Requests).Should(HaveLen(2))
		Expect(lastRequest(w).LastResult()).To(ContainSubstring("only the operator"))
		w.OK("steer", id, "/retire t1")
		close(release)
		Expect(w.Await(id, world.Ended).Status).To(Equal("finished"))
	})
})

var _ = Describe("directives", func() {
	It("queue tasks, pin and set the standing goal on a live run", func() {
		w, release := world.New(), make(chan struct{})
		w.Serve(held(0, release, scripted.Turns(idle(0), scripted.Reply{Hang: true})))
		id := w.Detach("--auto-approve")
		Eventually(w.Model.Requests).Should(HaveLen(1))
		for _, steer := range []string{"/task write the docs", "/pin never touch go.mod", "/standing old goal", "/standing\ttidy up", "/usr/bin is read-only"} {
			w.OK("steer", id, steer)
		}
		w.Troupe("steer", id, "/retire t9").Refuses("no open task")
		w.Troupe("steer", id, "/task").Refuses("needs something")
		close(release)
		Eventually(w.Model.Requests).Should(HaveLen(2))
		for _, told := range []string{"write the docs", "never touch go.mod", "tidy up", "/usr/bin is read-only"} {
			Expect(lastRequest(w).UserText()).To(ContainSubstring(told))
		}
		Expect(w.Show(id).Pins).To(Equal([]string{"never touch go.mod"}))
		Expect(w.OK("sessions", "graph")).To(Equal("t1   [pending] write the docs\nt2   [dropped] old goal (standing goal)\nt3   [pending] tidy up (standing goal)\n"))

		w.OK("steer", id, "/now change course")
		Eventually(w.Model.Requests).Should(HaveLen(3))
		Expect(lastRequest(w).UserText()).To(HaveSuffix("change course"))
	})

	It("answer /btw beside a call in flight, and keep it out of the conversation", func() {
		w, release := world.New(), make(chan struct{})
		main := held(1, release, scripted.Turns(idle(0), idle(1), finish))
		w.Serve(func(ctx context.Context, r scripted.Request) scripted.Reply {
			if strings.Contains(r.UserText(), "how far along") {
				return scripted.Say("About half way.")
			}
			return main(ctx, r)
		})
		run := w.Start("run", "--auto-approve", "--session-id", "s", "task")
		Eventually(w.Model.Requests).Should(HaveLen(2))
		w.OK("steer", "s", "/btw how far along are you?")
		run.Sees("About half way")
		close(release)
		run.Exits(0)
		Expect(string(lastRequest(w).Body)).NotTo(ContainSubstring("half way"))
		Expect(w.Show().Status).To(Equal("finished"))
	})

	It("work from the pause menu, which they close", func() {
		w, release := world.New(), make(chan struct{})
		w.Serve(held(0, release, scripted.Turns(idle(0), mark("t1", "done"), finish)))
		run := w.StartOnTerminal("run", "--auto-approve", "task").Sees("turn 1").Type("\x03").Sees("troupe> ")
		run.Type("/task from the menu\r").Sees("queued task t1").Type("\x03").Sees("troupe> ").Type("/tasks\r").Sees(`t1 +\[pending\] from the menu`)
		run.Sees("troupe> ").Type("\r")
		close(release)
		run.Exits(0)
	})

	It("work as the steer of a resume", func() {
		w := world.New()
		w.Script(finish, mark("t1", "done"), finish)
		w.Run().Exits(0)
		w.OK("resume", "--steer", "/task one more thing")
		Expect(w.OK("sessions", "graph")).To(Equal("t1   [done] one more thing\n"))
	})
})
