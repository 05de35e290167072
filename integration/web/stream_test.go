package web_test

import (
	"fmt"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/hubclient"
	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

// until takes frames up to the first whose data holds a text.
func until(frames chan hubclient.Frame, text string) (taken []hubclient.Frame) {
	GinkgoHelper()
	Eventually(func() bool {
		for len(frames) > 0 {
			if taken = append(taken, <-frames); strings.Contains(taken[len(taken)-1].Data, text) {
				return true
			}
		}
		return false
	}).Should(BeTrue(), "no frame has %s", text)
	return taken
}

// journalIn is the events among the frames, as `attach --raw` prints them.
func journalIn(frames []hubclient.Frame) (lines string) {
	GinkgoHelper()
	for _, frame := range frames {
		if frame.Event == "" {
			Expect(frame.Data).To(HavePrefix(`{"seq":` + frame.ID + ","))
			lines += frame.Data + "\n"
		}
	}
	return lines
}

const ended = `"type":"session.end"`

var _ = Describe("an event stream", func() {
	var w *world.World
	BeforeEach(func() { w = world.New() })

	It("gives every viewer each event once, whenever it joins or reconnects", func() {
		w.Script(question, scripted.Edit("README.md", "hello", "line one\n\ndata: line two"), finish)
		id := w.Detach()
		hub := w.Web()
		path := "/api/sessions/" + id + "/events"
		steady, _ := watch(hub, path)
		dropped, hangUp := watch(hub, path)
		before := until(dropped, "question.prompt")
		hangUp()
		ahead, _ := watch(hub, fmt.Sprint(path, "?after=", w.Show(id).Seq+2))
		skipped := int(w.Show(id).Seq + 2)
		w.OK("answer", id, "any")
		again, _ := watch(hub, path+"?after=1", "Last-Event-ID: "+before[len(before)-1].ID)

		journal := w.OK("attach", id, "--raw")
		late, _ := watch(hub, path)
		Expect(journalIn(until(steady, ended))).To(Equal(journal))
		Expect(journalIn(append(before, until(again, ended)...))).To(Equal(journal))
		Expect(journalIn(until(ahead, ended))).To(Equal(strings.Join(strings.SplitAfter(journal, "\n")[skipped:], "")))
		Expect(journalIn(until(late, ended))).To(Equal(journal))
		Expect(get(hub, path+"?after=soon")).To(refusal(400, "seq"))
	})

	It("brings a late viewer the reply that is streaming", func() {
		w.Script(scripted.Reply{Text: "ab", Hang: true})
		id := w.Detach()
		hub := w.Web()
		for _, path := range []string{"/api/sessions/" + id + "/events", "/api/sessions/" + id + "/events?after=2", "/api/events?session=" + id} {
			frames, _ := watch(hub, path)
			until(frames, `{"kind":"text","text":"a`)
		}
	})

	It("says when the daemon has restarted, and goes on with no gap", func() {
		w.Script(question, finish)
		id := w.Detach()
		w.Await(id, world.Blocked)
		hub := w.Web()
		frames, _ := watch(hub, "/api/sessions/"+id+"/events")
		seen := until(frames, `{"up":true,"restarts":0}`)
		Expect(syscall.Kill(*w.Daemon().PID, syscall.SIGKILL)).To(Succeed())
		seen = append(seen, until(frames, `{"up":true,"restarts":1}`)...)
		as[args](post(hub, "/api/sessions/"+id+"/answer", `{"answers": ["any"]}`))
		Expect(journalIn(append(seen, until(frames, ended)...))).To(And(Equal(w.OK("attach", id, "--raw")), ContainSubstring("session.restart")))
	})

	It("keeps a page's lists and tree up to date with what the command line does", func() {
		w.Script(question, scripted.Create("new.txt", "new\n"), finish)
		frames, _ := watch(w.Web(), "/api/events?daemon")
		until(frames, `"sessions":[]`)
		id := w.Detach()
		until(frames, `"name":"session/`+id)
		w.Await(id, world.Blocked)
		w.OK("answer", id, "any")
		until(frames, `"tone":"good","unmerged":true`)
		w.OK("sessions", "merge", id)
		until(frames, `"tone":"good","unmerged":false`)
	})
})
