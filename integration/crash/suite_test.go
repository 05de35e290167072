package crash_test

import (
	"context"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/procs"
	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/supervisor"
)

func TestCrash(t *testing.T) { world.RunSuite(t, "surviving crashes") }

var (
	question = scripted.Use("ask_user", map[string]any{"questions": []messages.Question{{Question: "Go on?"}}})
	finish   = scripted.Finish("All done.")
)

// daemon waits for there to be a daemon, which may not be listening yet, and returns its pid.
func daemon(w *world.World) (pid int) {
	GinkgoHelper()
	Eventually(func() int { pid = procs.Daemon(w.Binary); return pid }).WithPolling(time.Millisecond).ShouldNot(BeZero())
	return pid
}

// kill sends SIGKILL, waits for it to act, and says whether the process was still there.
func kill(pid int) bool {
	GinkgoHelper()
	hit := supervisor.Born(pid) != "" && syscall.Kill(pid, syscall.SIGKILL) == nil
	Eventually(supervisor.Born).WithArguments(pid).WithPolling(time.Millisecond).Should(BeEmpty())
	return hit
}

func lastRequest(w *world.World) scripted.Request {
	requests := w.Model.Requests()
	return requests[len(requests)-1]
}

// restarted lists what a session's journal says was restarted.
func restarted(w *world.World, id string) (actors []string) {
	GinkgoHelper()
	for _, event := range w.Events(id) {
		if body, ok := event.Body.(messages.Restarted); ok {
			actors = append(actors, body.Actor)
		}
	}
	return actors
}

// leavesNothing stops the daemon, after which no process of the world's may remain.
func leavesNothing(w *world.World) {
	GinkgoHelper()
	w.OK("daemon", "stop")
	Eventually(w.Processes).Should(BeEmpty())
	Eventually(procs.Family).WithArguments(w.Binary).Should(BeEmpty())
}

// byTask serves one script to the session whose task has a word, and another to the rest.
func byTask(word string, matching, others scripted.Script) scripted.Script {
	return func(ctx context.Context, r scripted.Request) scripted.Reply {
		if strings.Contains(r.UserText(), word) {
			return matching(ctx, r)
		}
		return others(ctx, r)
	}
}
