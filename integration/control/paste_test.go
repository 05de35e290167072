package control_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/world"
)

func marked(text string) string { return "\x1b[200~" + text + "\x1b[201~" }

var _ = Describe("a paste", func() {
	const trace = "panic: 日本語\n\tmain.go:12\n\nexit status 2"
	long := strings.Repeat("\tat frame\n", 3000)

	DescribeTable("at the pause menu is one message",
		func(keys, want string) {
			w := world.New()
			release := script(w, held, look)
			run := pause(w.StartOnTerminal(foreground()...).Sees("turn 1"))
			run.Type(keys).Sees("» steer")
			release()
			run.Exits(0)
			Expect(lastRequest(w).UserText()).To(ContainSubstring(want))
		},
		Entry("when the terminal marks it", "see "+marked(strings.ReplaceAll(trace, "\n", "\r"))+" and fix it\r", "see "+trace+" and fix it"),
		Entry("when it does not", trace+"\r", trace),
		Entry("with CRLF", strings.ReplaceAll(trace+"\n", "\n", "\r\n"), trace),
		Entry("when it is long", marked("top\n"+long+"end")+"\r", "top\n"+long+"end"),
		Entry("and none of it acts as a key", marked("one\x03 two\x04")+"\r", "one two"),
	)

	It("answers a question whole, once Enter is pressed", func() {
		w := world.New()
		script(w, ask(true, "What failed?"))
		run := w.StartOnTerminal(foreground()...).Sees("answer: ")
		run.Type(marked("first\rsecond\r")).Sees(`\[paste 1: 12 bytes\]`).Type(" third\r").Exits(0)
		Expect(lastRequest(w).Results()[0]).To(MatchRegexp(`first(\n|\\n)second third`))
	})
})
