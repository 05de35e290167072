package tasks_test

import (
	"context"
	"fmt"
	"image/color"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/screen"
	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages/transcript"
)

func (l *list) file(text string) string {
	l.Write("tasks.md", text)
	return "tasks.md"
}

func (l *list) onTheHub() string {
	GinkgoHelper()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	frames, err := l.Web().Stream(ctx, "/api/events?session=l")
	Expect(err).NotTo(HaveOccurred())
	for frame := range frames {
		if frame.Event == "update" {
			return frame.Data
		}
	}
	return ""
}

func (l *list) overMCP() string {
	GinkgoHelper()
	ctx := context.Background()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "spec", Version: "1"}, nil).Connect(ctx, &sdk.CommandTransport{Command: l.Command(l.Binary, "mcp", "serve")}, nil)
	Expect(err).NotTo(HaveOccurred())
	defer session.Close()
	result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: "show_session", Arguments: map[string]any{"session_id": "l"}})
	Expect(err).NotTo(HaveOccurred())
	return result.Content[0].(*sdk.TextContent).Text
}

func (l *list) inAnEditor() string {
	GinkgoHelper()
	cmd := l.Command(l.Binary, "acp")
	requests, err := cmd.StdinPipe()
	Expect(err).NotTo(HaveOccurred())
	agent := world.Launch(cmd)
	defer agent.Wait()
	defer requests.Close()
	fmt.Fprintln(requests, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}`)
	agent.Sees(`"id":1`)
	fmt.Fprintf(requests, `{"jsonrpc":"2.0","id":2,"method":"session/load","params":{"sessionId":"l","cwd":%q,"mcpServers":[]}}`+"\n", l.Dir)
	return agent.Sees(`"id":2`).Stdout()
}

var _ = Describe("the digest", func() {
	It("says on every surface what landed, what did not and why, what waits, and what it cost", func() {
		l := gated(map[string]scripted.Script{
			"weaken": runs("echo easy > a_test.go"),
			"refuse": scripted.Turns(scripted.Finish("It cannot be \x1b[2Jdone.")),
			"ask":    scripted.Turns(scripted.Use("ask_user", map[string]any{"questions": []map[string]any{{"question": "Which colour?", "options": []string{"red", "blue"}}}})),
		}, "providers.mock.models.m.input_usd = 1")
		l.Write("a_test.go", "hard\n")
		l.Commit()
		shown := l.run(2, "a\nweaken\nbroken\nrefuse\nask\n").Exits(4).Stdout()
		tally, answer := "2 of 5 tasks landed · 1 with changed tests · 2 set aside · 1 waiting for an answer", "troupe answer l --question l-t5/q1 TEXT"
		whole := And(
			ContainSubstring(tally), ContainSubstring(l.task("t1").Commit[:7]), ContainSubstring("changed the test a_test.go"),
			ContainSubstring("troupe/l-t3"), ContainSubstring("the gate is red"), ContainSubstring("It cannot be"),
			ContainSubstring("Which colour?"), ContainSubstring("red | blue"), ContainSubstring(answer), MatchRegexp(`\$0\.\d+`), Not(ContainSubstring("\x1b")),
		)
		for surface, text := range map[string]string{
			"run": shown, "show": l.OK("sessions", "show"), "graph": l.OK("sessions", "graph", "l"), "json": l.OK("sessions", "show", "--json"),
			"hub": l.onTheHub(), "mcp": l.overMCP(), "acp": l.inAnEditor(),
		} {
			Expect(text).To(whole, surface)
		}
		Expect(world.JSON[struct{ Digest transcript.Digest }](l.World, "sessions", "show", "--json").Digest.Sections).To(HaveLen(4))
		Expect(strings.Count(shown, "t1 ")).To(Equal(3), "a task has a line as it starts, one as it lands, and one in the digest:\n%s", shown)

		tui, err := screen.Start(l.With("TERM=xterm-256color").Command(l.Binary, "attach", "--tui", "l"), 120, 50, color.Black)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(tui.HangUp)
		Eventually(tui.Text).Should(And(ContainSubstring("Tasks 2/5"), ContainSubstring(tally), ContainSubstring(answer), ContainSubstring("troupe/l-t3")))

		l.OK(strings.Fields(answer)[1:]...)
		Expect(l.OK("sessions", "show", "l")).To(And(ContainSubstring("it has its answer"), Not(ContainSubstring("waiting for an answer"))))
	})

	It("gives the commands that take up a task which was set aside", func() {
		l := gated(map[string]scripted.Script{"a": scripted.Turns(scripted.Finish("I cannot."), scripted.Create("a", "a\n"), finish)})
		Expect(l.run(1, "a\n").Exits(4).Stdout()).To(ContainSubstring("$ troupe resume l-t1 --steer TEXT && troupe resume l\n"))
		l.OK("resume", "l-t1", "--steer", "You can.")
		Expect(l.OK("resume", "l")).To(ContainSubstring("1 of 1 task landed"))
	})

	It("shows the whole of a command that it says how to approve", func() {
		l := gated(map[string]scripted.Script{"a": scripted.Turns(scripted.Run("touch " + strings.Repeat("a ", 300) + "\ntouch last"))})
		Expect(l.With("TROUPE_DETACHED_AWAY=wait").Troupe("run", "--session-id", "l", "--tasks", l.file("a\n")).Exits(4).Stdout()).To(
			MatchRegexp(`\n {8}touch last\n +\$ troupe answer l --question l-t1/a1 yes\n`))
	})

	It("is kept up below a terminal's lines while the list is live", func() {
		l := gated(map[string]scripted.Script{"slow": scripted.Turns(scripted.Reply{Hang: true})})
		terminal, err := screen.Start(l.With("TERM=xterm-256color").Command(l.Binary, "run", "--auto-approve", "--session-id", "l", "--tasks", l.file("a\nslow\n")), 100, 40, color.Black)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(terminal.HangUp)
		Eventually(terminal.Text).Should(MatchRegexp(`1 of 2 tasks landed · 1 at work.*\n +t2 +turn 1 +slow`))
		l.OK("stop", "l")
		Eventually(terminal.Text).Should(And(ContainSubstring("1 still to do"), ContainSubstring("troupe resume l"), Not(ContainSubstring("· 1 at work"))))
	})
})
