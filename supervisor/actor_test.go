package supervisor_test

import (
	"context"
	"fmt"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/supervisor"
)

// job is a message that says what the actor does with it.
type job func(self *supervisor.Self)

// request is a job that is answered when it is done.
type request struct {
	messages.Reply[string]
	job job
}

type worker struct{ self *supervisor.Self }

func newWorker(self *supervisor.Self) supervisor.Actor { return worker{self} }

func (w worker) Receive(message any) {
	switch message := message.(type) {
	case job:
		message(w.self)
	case *request:
		message.job(w.self)
		message.Respond("done", nil)
	default:
		supervisor.Unexpected(message)
	}
}

var (
	nothing job = func(*supervisor.Self) {}
	explode job = func(*supervisor.Self) { panic("boom") }
)

// occupy keeps an actor inside one message until the function that it returns is called.
func occupy(ref *supervisor.Ref) (release func()) {
	entered, released := make(chan struct{}), make(chan struct{})
	ref.Tell(job(func(*supervisor.Self) { close(entered); <-released }))
	<-entered
	return func() { close(released) }
}

var _ = Describe("a supervised actor", func() {
	var (
		root, branch *supervisor.Branch
		ref          *supervisor.Ref
		logs         *observer.ObservedLogs
		failures     chan string
	)
	ask := func(work job) (string, error) { return supervisor.Ask(context.Background(), ref, &request{job: work}) }
	BeforeEach(func() {
		core, observed := observer.New(zap.DebugLevel)
		heard := make(chan string, 100)
		root, logs, failures = supervisor.NewTree(zap.New(core)), observed, heard
		branch = root.Branch("branch", func(actor, cause string) { heard <- actor + ": " + cause })
		ref = branch.Spawn("worker", newWorker)
		go root.Serve(context.Background())
		DeferCleanup(root.Stop)
	})

	It("keeps its mailbox, in order, across panics that restart no other", func() {
		sibling := branch.Spawn("sibling", newWorker)
		var sent, handled []int
		for n := range 300 {
			sent = append(sent, n)
			ref.Tell(job(func(*supervisor.Self) { handled = append(handled, n) }))
			if n%10 == 0 {
				ref.Tell(explode)
			}
		}
		Expect(ask(nothing)).To(Equal("done"))
		Expect(handled).To(Equal(sent))
		Expect(ref.Draw()).To(And(HaveField("Restarts", int64(30)), HaveField("Mailbox", int64(0))))
		Expect(sibling.Draw().Restarts).To(BeZero())
		Expect(failures).To(And(HaveLen(30), Receive(Equal("worker: boom"))))
		Expect(root.Find("branch", "worker")).To(BeIdenticalTo(ref))
	})

	It("fails the request that it crashes on, which Insist repeats", func() {
		Expect(ask(explode)).Error().To(MatchError(supervisor.ErrCrashed))
		tries := 0
		Expect(supervisor.Insist(context.Background(), ref, &request{job: func(self *supervisor.Self) {
			if tries++; tries < 3 {
				explode(self)
			}
		}})).To(Equal("done"))
	})

	It("is started again when it panics as it starts", func() {
		var starts atomic.Int64
		ref = branch.Spawn("shaky", func(self *supervisor.Self) supervisor.Actor {
			if starts.Add(1) < 3 {
				explode(self)
			}
			return worker{self}
		})
		Expect(ask(nothing)).To(Equal("done"))
		Expect(ref.Draw().Restarts).To(BeEquivalentTo(2))
	})

	It("crashes when its slow work panics, and never hears from the work of an earlier life", func() {
		var heard atomic.Bool
		cancelled := make(chan struct{})
		ref.Tell(job(func(self *supervisor.Self) {
			self.Go(func(ctx context.Context) any {
				<-ctx.Done()
				defer close(cancelled)
				return job(func(*supervisor.Self) { heard.Store(true) })
			})
			self.Go(func(context.Context) any { panic("slow boom") })
		}))
		Eventually(failures).Should(Receive(Equal("worker: slow boom")))
		Eventually(cancelled).Should(BeClosed())
		Consistently(heard.Load).Should(BeFalse())
	})

	It("does no queued work once stopped, and fails whoever waits", func() {
		var ran atomic.Bool
		release, waited := occupy(ref), make(chan error, 1)
		go func() {
			_, err := ask(func(*supervisor.Self) { ran.Store(true) })
			waited <- err
		}()
		Eventually(ref.Draw).Should(HaveField("Mailbox", int64(1)))
		branch.Stop()
		Eventually(waited).Should(Receive(MatchError(supervisor.ErrStopped)))
		release()
		Consistently(ran.Load).Should(BeFalse())
		Eventually(root.Draw).Should(HaveField("Children", BeEmpty()))
	})

	It("never logs a message, whether it crashed on it or was stopped before it", func() {
		type keyed struct{ Key string }
		ref.Tell(keyed{"sk-secret"})
		release := occupy(ref)
		ref.Tell(keyed{"sk-secret"})
		branch.Stop()
		release()
		ref.Tell(keyed{"sk-secret"})
		logged := func() string { return fmt.Sprintf("%+v", logs.All()) }
		Expect(logged()).To(ContainSubstring("unexpected message supervisor_test.keyed"))
		Consistently(logged).ShouldNot(ContainSubstring("sk-secret"))
	})

	It("leaves no goroutine when its branch stops, even between a crash and its restart", func() {
		ref.Tell(explode)
		Expect(ask(nothing)).To(Equal("done"), "a restart shows that the tree is being served")
		before := gleak.Goroutines()
		for crashes := range 20 {
			passing := root.Branch("passing", nil)
			doomed := passing.Spawn("worker", newWorker)
			Expect(supervisor.Ask(context.Background(), doomed, &request{job: nothing})).To(Equal("done"))
			for range crashes {
				doomed.Tell(explode)
			}
			Eventually(doomed.Draw).Should(HaveField("Restarts", BeNumerically(">=", min(crashes, 5))))
			passing.Stop()
		}
		Eventually(gleak.Goroutines).ShouldNot(gleak.HaveLeaked(before))
	})
})
