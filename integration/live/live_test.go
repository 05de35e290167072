package live_test

import (
	"fmt"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

const question = "What is the capital of France?"

var backends = []string{scripted.Chat, scripted.Anthropic, scripted.Responses}

func bodies[B messages.Body](events []messages.Event) (found []B) {
	for _, event := range events {
		if body, ok := event.Body.(B); ok {
			found = append(found, body)
		}
	}
	return found
}

// results is what the model was told of each of its calls.
func (u *user) results() (texts []string) {
	for _, event := range u.Events() {
		if event.Message != nil && event.Message.Role == messages.RoleTool {
			texts = append(texts, event.Message.Blocks[0].Text)
		}
	}
	return texts
}

// endedCleanly checks the latest session against the process that ran it and the server's own counts.
func (u *user) endedCleanly(p *world.Process) messages.View {
	GinkgoHelper()
	view, now := u.Show(), u.server.work()
	AddReportEntry(fmt.Sprintf("%s after %d turns: %d tokens read, %d cached, %d written: %q", view.Status, view.Turn,
		view.Usage.InputTokens, view.Usage.CacheReadTokens, view.Usage.OutputTokens, p.Stdout()))
	Expect(view.ExitCode).To(HaveValue(Equal(p.Wait())), p.Output)
	Expect(view.StopReason).NotTo(HaveValue(BeElementOf(messages.EndProviderError, messages.EndCrashed)), p.Output)
	Expect(view.Restarts).To(BeZero())
	for _, retry := range bodies[messages.ModelRetried](u.Events()) {
		// llama.cpp may close a kept connection just as the next request is sent on it.
		Expect(retry).To(And(HaveField("Attempt", 1), HaveField("Cause", HavePrefix("no answer from"))))
	}
	Expect(work{view.Usage.InputTokens, view.Usage.OutputTokens}).To(Equal(work{now.read - u.before.read, now.written - u.before.written}))
	Expect(view.Usage.OutputTokens).To(BeNumerically(">", 0))
	u.OK("daemon", "stop")
	Eventually(u.Processes, "1m").Should(BeEmpty())
	return view
}

var _ = Describe("With the model's own chat template", Ordered, ContinueOnFailure, func() {
	var s *server
	BeforeAll(func() { s = startServer() })

	for _, backend := range backends {
		Describe("over "+backend, func() {
			var answer string

			It("lists the model", func() {
				Expect(s.user(backend, 1).OK("model", "worker", "local")).To(Equal("smol\n"))
			})

			It("ask prints an answer, and counts as the server does", func() {
				u := s.user(backend, 12)
				p := u.Troupe("ask", question)
				u.endedCleanly(p)
				answer = strings.TrimSpace(p.Exits(0).Stdout())
				Expect(answer).NotTo(BeEmpty())
			})

			It("ask shows a reply while it is being written, and stop frees the server", func() {
				u := s.user(backend, window, "providers.local.extra_body.ignore_eos = true")
				Expect(len(answer)).To(BeNumerically(">", 10), "the answer of the spec before")
				p := u.StartOnTerminal("ask", question).Sees(regexp.QuoteMeta(answer[:10]))
				Expect(s.metric("requests_processing")).To(BeEquivalentTo(1))
				u.OK("stop")
				p.Exits(130)
				Eventually(s.metric, "2m").WithArguments("requests_processing").Should(BeZero())
			})

			It("chat goes on with a conversation, from the server's cache", func() {
				u := s.user(backend, 12)
				u.OK("chat", "--session", "talk", question)
				first := u.Show().Usage
				view := u.endedCleanly(u.Troupe("chat", "--session", "talk", "And of Italy?").Exits(0))
				Expect(view.Usage.CacheReadTokens - first.CacheReadTokens).To(BeNumerically(">=", first.PromptTokens()))
			})

			It("run ends by itself, and not as a success, when the model only talks", func() {
				u := s.user(backend, 8, "harness.went_quiet_max_nudges = 1", `harness.verify.command = ["test", "-f", "hello.txt"]`)
				p := u.Troupe("run", "--auto-approve", "Create hello.txt.")
				u.endedCleanly(p)
				Expect(p.Wait()).NotTo(BeZero())
				Expect(strings.Count(p.Output(), "may not be shown its tools")).To(Equal(1), "this template has none")
				Expect(u.Git("status", "--porcelain")).To(BeEmpty())
			})

			It("ask says that a question does not fit the server's context", func() {
				u := s.user(backend, 8)
				p := u.Troupe("ask", strings.Repeat("one two ", window))
				AddReportEntry(p.Exits(1).Stderr())
				Expect(p.Stderr()).To(ContainSubstring("context"))
				Expect(bodies[messages.ModelRetried](u.Events())).To(BeEmpty())
			})
		})
	}
})

var _ = Describe("With a chat template that has tools", Ordered, ContinueOnFailure, func() {
	var s *server
	BeforeAll(func() { s = startServer("--chat-template-file", "testdata/tools.jinja") })

	for _, backend := range backends {
		Describe("over "+backend, func() {
			It("run carries out the model's call, and the server takes the result", func() {
				u := s.user(backend, 40, "harness.max_turns = 2")
				view := u.endedCleanly(u.Troupe("run", "--auto-approve", "Read README.md"))
				Expect(u.results()).To(ContainElement(ContainSubstring("hello")), "what README.md says")
				Expect(view.Turn).To(Equal(2))
			})

			It("run never carries out a call that the output limit cut", func() {
				u := s.user(backend, 24, "harness.max_turns = 2")
				u.endedCleanly(u.Troupe("run", "--auto-approve", "Read README.md"))
				Expect(u.results()).To(HaveEach(ContainSubstring("Write in parts")))
			})
		})
	}
})
