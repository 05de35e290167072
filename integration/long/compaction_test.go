package long_test

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

const summary = "SUMMARY-OF-THE-WORK"

func summarising(r scripted.Request) bool { return len(r.Tools) == 0 }

// counted gives the session's calls the reply for their number, which compaction does not reset, and answers the summariser.
func counted(reply func(call int, r scripted.Request) scripted.Reply) scripted.Script {
	var calls atomic.Int64
	return func(_ context.Context, r scripted.Request) scripted.Reply {
		if summarising(r) {
			return scripted.Say(summary)
		}
		return reply(int(calls.Add(1))-1, r)
	}
}

// wordy is a turn that adds about size characters of the model's own text, which only a summary can shrink.
func wordy(call, size int) scripted.Reply {
	reply := scripted.Use("list_tasks", args{"description": fmt.Sprint("call ", call)})
	reply.Text = fmt.Sprintf("step-%d ", call) + strings.Repeat("x", size)
	return reply
}

func output(call, size int) scripted.Reply {
	return scripted.Run(fmt.Sprintf("echo output-%d; yes | head -c %d", call, size))
}

func until(last int, reply func(call int) scripted.Reply) scripted.Script {
	return counted(func(call int, _ scripted.Request) scripted.Reply {
		if call >= last {
			return finish
		}
		return reply(call)
	})
}

var _ = Describe("compaction", func() {
	It("elides old output in occasional batches, and otherwise only adds to the last request", func() {
		w := world.New()
		w.Serve(until(40, func(call int) scripted.Reply { return output(call, 2000) }), "compaction = { drop_at_chars = 30000, summarise_at_chars = 90000, keep_recent_chars = 5000 }")
		w.Run().Exits(0)
		requests, breaks := w.Model.Requests(), 0
		for i := 1; i < len(requests); i++ {
			if !bytes.HasPrefix(requests[i].Body, bytes.TrimSuffix(requests[i-1].Body, []byte("]}"))) {
				breaks++
			}
		}
		Expect(breaks).To(And(BeNumerically(">=", 2), BeNumerically("<=", 4), Equal(count[messages.Elided](w.Events()))))
		Expect(lastRequest(w).Results()[0]).To(ContainSubstring("removed to save room"))
		Expect(lastRequest(w).LastResult()).To(ContainSubstring("output-39"))
		Expect(w.OK("sessions", "transcript")).To(ContainSubstring("output-0\n    y"))
	})

	DescribeTable("keeps the current request, pins, AGENTS.md and the latest turns through a summary in the second task",
		func(backend string) {
			w := world.New()
			w.Write("AGENTS.md", "HOUSE-RULE\n")
			w.Commit()
			w.ServeAs(backend, counted(func(call int, _ scripted.Request) scripted.Reply {
				if call == 1 || call >= 14 {
					return finish
				}
				return wordy(call, 2000)
			}), "compaction = { summarise_at_chars = 12000, keep_recent_chars = 3000 }", `models.helper.model = "mock/cheap"`)
			w.OK("run", "--auto-approve", "--pin", "PINNED-RULE", "FIRST-TASK")
			w.OK("resume", "--steer", "SECOND-TASK")

			last := lastRequest(w)
			Expect(last.System).To(ContainSubstring("HOUSE-RULE"))
			Expect(last.UserText()).To(And(ContainSubstring("SECOND-TASK"), ContainSubstring("PINNED-RULE"), ContainSubstring(summary), ContainSubstring("stays finished")))
			Expect(string(last.Body)).To(And(ContainSubstring("step-13 "), Not(ContainSubstring("FIRST-TASK")), Not(ContainSubstring("step-2 "))))
			Expect(w.Model.Requests()).To(ContainElement(And(HaveField("Model", "cheap"), HaveField("Body", ContainSubstring("FIRST-TASK")))))
		},
		Entry("over Anthropic Messages", scripted.Anthropic), Entry("over Chat Completions", scripted.Chat), Entry("over Responses", scripted.Responses),
	)

	It("trims a result that is larger than the window before it is ever sent, and shows how full the context is", func() {
		w := world.New()
		w.Serve(until(2, func(call int) scripted.Reply { return output(call, 50000) }), "providers.mock.models.m.context_window = 6000")
		Expect(w.Run().Exits(0).Stdout()).To(MatchRegexp(`context \d+%`))
		Expect(w.Model.Requests()).To(HaveEach(HaveField("Body", WithTransform(func(body []byte) int { return len(body) }, BeNumerically("<", 6000*4)))))
		Expect(lastRequest(w).LastResult()).To(And(ContainSubstring("output-1"), ContainSubstring("cut to fit")))
	})

	It("compacts and retries when the provider finds the conversation too long", func() {
		w := world.New()
		var refused atomic.Int64
		script := until(20, func(call int) scripted.Reply { return wordy(call, 3000) })
		w.Serve(func(ctx context.Context, r scripted.Request) scripted.Reply {
			if len(r.Body) > 40000 {
				refused.Add(1)
				return scripted.Reply{Status: 400, Text: "This model's maximum context length is 10000 tokens."}
			}
			return script(ctx, r)
		})
		expectEnd(w, w.Run(), messages.EndFinishSession, "finished", 0)
		Expect(refused.Load()).To(BeEquivalentTo(1))
	})

	DescribeTable("gives up, and does not loop, when nothing helps", func(turns int) {
		w := world.New()
		w.Serve(counted(func(call int, _ scripted.Request) scripted.Reply {
			if call < turns {
				return wordy(call, 3000)
			}
			return scripted.Reply{Status: 400, Text: "prompt is too long: 300000 tokens > 200000 maximum"}
		}))
		expectEnd(w, w.Run(), messages.EndProviderError, "failed · provider error", 1)
		Expect(len(w.Model.Requests())).To(BeNumerically("<=", turns+8))
	}, Entry("at the first request", 0), Entry("later", 6))

	It("shrinks the conversation even when the summariser fails", func() {
		w := world.New()
		script := until(12, func(call int) scripted.Reply { return wordy(call, 2000) })
		w.Serve(func(ctx context.Context, r scripted.Request) scripted.Reply {
			if summarising(r) {
				return scripted.Reply{Status: 400, Text: "no"}
			}
			return script(ctx, r)
		}, "compaction.summarise_at_chars = 10000")
		Expect(w.Run().Exits(0).Stdout()).To(ContainSubstring("only an excerpt"))
		Expect(len(lastRequest(w).Body)).To(BeNumerically("<", 20000))
	})

	It("summarises on /compact, with the operator's focus", func() {
		w := world.New()
		w.Serve(counted(func(call int, _ scripted.Request) scripted.Reply {
			if call < 3 {
				return wordy(call, 10)
			}
			return finish
		}))
		w.Run().Exits(0)
		w.OK("resume", "--steer", "/compact the parser")
		Expect(w.Model.Requests()).To(ContainElement(HaveField("Body", ContainSubstring("focus on: the parser"))))
		Expect(string(lastRequest(w).Body)).To(And(ContainSubstring(summary), Not(ContainSubstring("step-0 "))))
	})

	It("stores only the summaries over 100 compactions, and resumes from a checkpoint with the same conversation", func() {
		w := world.New()
		task := "THE-TASK " + strings.Repeat("t", 1000)
		w.Serve(until(320, func(call int) scripted.Reply { return wordy(call, 1000) }), "compaction = { summarise_at_chars = 5000, keep_recent_chars = 1200 }", "harness.max_turns = -1")
		w.OK("run", "--auto-approve", task)
		view, before := w.Show(), lastRequest(w)
		Expect(view.Compactions).To(BeNumerically(">=", 100))
		log := w.Read(filepath.Join(w.StateDir(), "repos", view.RepoID, "sessions", view.SessionID, "logs.jsonl"))
		Expect(strings.Count(log, task)).To(Equal(2), "once as the session's task, and once as a message")
		Expect(strings.Count(log, "step-7 ")).To(Equal(1))

		w.Write(w.Root+"/roomy.toml", "compaction.summarise_at_chars = 100000\n")
		w.OK("resume", "--config", w.Root+"/roomy.toml")
		Expect(lastRequest(w).Messages[:len(before.Messages)]).To(Equal(before.Messages))
		Expect(lastRequest(w).System).To(Equal(before.System))
	})
})
