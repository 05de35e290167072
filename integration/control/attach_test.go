package control_test

import (
	"os"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

var _ = Describe("attach", func() {
	var w *world.World
	BeforeEach(func() { w = world.New() })

	It("gives each of several viewers the whole run, whenever it came", func() {
		release := script(w, scripted.Run("echo early words"), held, scripted.Create("a.txt", "late words\n"))
		printed := w.OK(foreground("--detach")...)
		Expect(printed).To(Equal("s\n"))
		requested(w, 2)
		first, second, raw := w.Start("attach"), w.Start("attach", "s"), w.Start("attach", "--raw")
		first.Sees("turn 2")
		second.Sees("turn 2")
		raw.Sees(`"turn":2`)
		release()

		Expect(first.Exits(0).Stdout()).To(MatchRegexp(`(?s)do the task.*early words.*\+late words.*finished.*All done`))
		Expect(second.Exits(0).Stdout()).To(Equal(first.Stdout()))
		Expect(w.OK("attach")).To(Equal(first.Stdout()))
		Expect(raw.Exits(0).Stdout()).To(Equal(w.OK("attach", "--raw")))
		for i, event := range w.Events() {
			Expect(event.Seq).To(BeEquivalentTo(i + 1))
			Expect(event.TS).NotTo(BeZero())
		}
		Expect(w.OK("attach", "--raw", "--since", "1")).To(MatchRegexp(`^\{[^\n]*"type":"session.end"[^\n]*\n$`))
		w.Troupe("attach", "--since", "1").Refuses("--raw")
	})

	It("shows a reply as it streams, and leaves the run going on Ctrl-C", func() {
		w.Script(hang)
		id := w.Detach()
		viewer := w.StartOnTerminal("attach").Sees("pondering").Type("\x03")
		Expect(viewer.Exits(0).Stdout()).To(ContainSubstring("troupe stop " + id))
		snapshot := world.JSON[map[string]any](w, "attach", "--json")
		Expect(snapshot).To(And(
			HaveKeyWithValue("live", true), HaveKeyWithValue("stop_reason", BeNil()), HaveKeyWithValue("exit_code", BeNil()),
			HaveKeyWithValue("questions", BeEmpty()), HaveKeyWithValue("children", BeEmpty()), HaveKeyWithValue("approval", BeNil()),
		))
	})

	It("rings and notifies when the run starts waiting and when it ends, and takes the answer", func() {
		w.Write(w.Root+"/bin/notify-send", "#!/bin/sh\necho \"$*\" >> "+w.Home+"/notified\n")
		release := script(w, held, ask(true, "Which colour?"))
		id := w.Detach()
		viewer := w.With("PATH=" + w.Root + "/bin:" + os.Getenv("PATH")).StartOnTerminal("attach").Sees("turn 1")
		release()
		viewer.Sees("answer: ").Type("2\r").Exits(0)
		Expect(strings.Count(viewer.Stdout(), "\a")).To(Equal(2))
		Expect(strings.Split(w.Read(w.Home+"/notified"), "\n")).To(ConsistOf("-- troupe "+id+" waiting for your answer", "-- troupe "+id+" finished", ""))
		Expect(lastRequest(w).LastResult()).To(ContainSubstring("A: blue"))
	})

	It("does not hold the run up when it is stopped, and then misses nothing", func() {
		replies := []scripted.Reply{held}
		for _, word := range []string{"one", "two", "three"} {
			reply := scripted.Create(word, word)
			reply.Text = strings.Repeat("more than a socket holds\n", 12_000)
			replies = append(replies, reply)
		}
		release := script(w, replies...)
		w.Configure("providers.mock.models.m.context_window = 10000000")
		id := w.Detach()
		viewer := w.Start("attach", "--raw").Sees("turn.start")
		viewer.Signal(syscall.SIGSTOP)
		release()
		Expect(reason(w, id)).To(Equal(messages.EndFinishSession))
		viewer.Signal(syscall.SIGCONT)
		Expect(viewer.Exits(0).Stdout()).To(Equal(w.OK("attach", "--raw")))
	})
})

var _ = Describe("a session's id", func() {
	It("is exact or an unambiguous prefix, and otherwise the candidates are listed and nothing changes", func() {
		w := world.New()
		w.Script(finish)
		w.Troupe("attach").Refuses("no sessions", "troupe run")
		for _, id := range []string{"fix-a", "fix-b", "job", "job-2"} {
			w.Run("--session-id", id).Exits(0)
		}
		before := w.OK("sessions", "list", "--json")
		Expect(w.Show().SessionID).To(Equal("job-2"))
		Expect(w.Show("fix-b").SessionID).To(Equal("fix-b"))
		Expect(w.Show("j").SessionID).To(Equal("job"), "its id starts every other match")
		Expect(w.Show("job-").SessionID).To(Equal("job-2"))
		Expect(w.In(w.Root).Show("fix-a").SessionID).To(Equal("fix-a"))
		for _, verb := range [][]string{{"attach"}, {"stop"}, {"resume"}, {"steer", "text"}, {"answer", "yes"}} {
			w.Troupe(append([]string{verb[0], "fix"}, verb[1:]...)...).Refuses("several", "fix-a, fix-b")
			w.Troupe(append([]string{verb[0], "nope"}, verb[1:]...)...).Refuses(`"nope"`, "job-2", "fix-a")
		}
		w.Troupe("steer", "job", "more").Refuses("has ended", "troupe resume job --steer")
		w.Run("--session-id", "job").Refuses("exists", "troupe resume job")
		w.Run("--session-id", "../up").Refuses("id")
		Expect(w.OK("sessions", "list", "--json")).To(Equal(before))
	})
})
