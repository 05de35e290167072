package conversation_test

import (
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

var _ = Describe("a reply", func() {
	It("hands the turn back, with the gate run only on a change, reported and not enforced", func() {
		t := newThread(gate("echo the gate speaks; test -f fixed"), `review.when = "verify_fail"`)
		t.say("explain only", scripted.Run("ls"), scripted.Say("It lacks a file."))
		Expect(t.Model.Requests()).To(HaveLen(2))
		Expect(t.last().System).To(And(ContainSubstring("in conversation"), Not(ContainSubstring("alone"))))
		Expect(t.gateRuns()).To(BeZero())
		Expect(t.Git("branch", "--list", "troupe/*")).To(BeEmpty())
		Expect(t.OK("ps")).To(ContainSubstring("waiting for you"))

		t.say("try", scripted.Use("add_task", object{"title": "later"}), scripted.Create("wrong", "x\n"), finish("I tried.", ""))
		Expect(t.Model.Requests()).To(HaveLen(5))
		Expect(t.screen.Output()).To(MatchRegexp(`(?s)I tried\..*gate red`))
		t.say("why?")
		Expect(t.Model.Requests()).To(HaveLen(6))
		Expect(t.last().UserText()).To(MatchRegexp(`(?s)the gate speaks.*why\?`))
		Expect(t.gateRuns()).To(Equal(1))
		Expect(t.leave().Status).To(Equal("left · gate red"))
	})

	DescribeTable("earns `passed` as a run does", func(status string, replies ...scripted.Reply) {
		t := newThread(gate("sh a_test.sh"))
		t.Write("a_test.sh", "test -f fixed\n")
		t.Commit()
		t.say("fix it", replies...)
		t.say("thanks")
		Expect(t.leave().Status).To(Equal(status))
	},
		Entry("on a green gate", "passed", scripted.Create("fixed", "x\n")),
		Entry("but not plainly with a weakened test", "passed · tests changed", scripted.Edit("a_test.sh", "test -f fixed", "true")),
		Entry("but not with a task open", "left", scripted.Use("add_task", object{"title": "more"}), scripted.Create("fixed", "x\n")),
		Entry("but not on a file that no commit holds", "left", scripted.Run("echo fixed > .gitignore; touch fixed")),
	)

	It("meets a limit with its cause, and has the limit afresh with the next message", func() {
		t := newThread("harness.max_turns = 2")
		t.say("look", scripted.Use("list_dir", nil), scripted.Run("true"))
		Expect(t.screen.Output()).To(MatchRegexp(`all of its 2 turns.*/continue`))
		t.say("", scripted.Use("list_dir", nil), scripted.Say("Seen."))
		Expect(t.Show()).To(And(HaveField("Turn", 4), HaveField("CutBy", BeEmpty())))
		t.say("")
		t.say("again", scripted.Reply{Status: 401, Text: "bad key"})
		Expect(t.Show()).To(And(HaveField("Turn", 5), HaveField("CutBy", messages.EndProviderError)))
		t.say("/model mock/spare")
		t.say("/pin be brief")
		t.say("/continue")
		Expect(t.Model.Requests()).To(HaveLen(6))
		Expect(t.last().Model).To(Equal("spare"))
	})
})

var _ = Describe("during a turn", func() {
	It("Ctrl-C and Esc take the turn back", func() {
		t := newThread(gate("true"))
		t.start("think", hang).Sees("Thinking aloud").Type("\x03").Sees("interrupted").Sees(prompt)
		t.script(scripted.Reply{Calls: append(scripted.Run("touch begun; sleep 600").Calls, scripted.Run("touch never").Calls...)})
		t.screen.Type("work\r")
		Eventually(t.Tree().Path).WithArguments("begun").Should(BeAnExistingFile())
		t.screen.Type("\x1b").Sees("interrupted").Sees(prompt)
		Expect(t.Git("status", "--porcelain")).To(Equal("?? begun"))
		t.say("never mind")
		Expect(t.Model.Requests()).To(HaveLen(3))
		Expect(t.gateRuns()).To(BeZero())
	})

	It("what is typed is queued, and is the next message if the turn ends first", func() {
		t := newThread()
		t.start("think", hang).Sees("Thinking aloud").Type("a").Sees("steer> a").Type("nd this\r").Sees(`\n`)
		Eventually(t.Show).Should(HaveField("LastEvent", (messages.MessageQueued{}).Type()))
		Expect(t.Model.Requests()).To(HaveLen(1))
		t.screen.Type("\x03").Sees("Very well").Sees(prompt)
		Expect(t.last().UserText()).To(HaveSuffix("and this"))
	})

	It("a message does not wait for the gate, which then runs after the next reply", func() {
		t := newThread(gate("test -f quick || sleep 600"))
		t.start("edit", scripted.Create("a", "a\n")).Sees("◆ gate:")
		t.script(scripted.Create("quick", "x\n"))
		t.screen.Type("one more thing\r").Sees("gate green").Sees(prompt)
		Expect(t.leave().Status).To(Equal("passed"))
	})
})

var _ = Describe("planning", func() {
	It("changes nothing, by tool or by command, until the plan is carried out", func() {
		t := newThread()
		t.say("serve", scripted.Use("run_command", object{"command": "sleep 600", "background": true}))
		t.say("/plan a greeting", scripted.Run("cat README.md; echo x > by-command"), scripted.Create("by-tool", "x\n"), scripted.Say("1. Greet."))
		Expect(t.last().Results()[1]).To(And(ContainSubstring("hello"), Not(HavePrefix("exit code 0"))))
		Expect(t.Git("status", "--porcelain")).To(BeEmpty())
		Expect(t.OK("plan", "show", "s")).To(ContainSubstring("1. Greet."))
		t.say("yes, do that", scripted.Use("read_background", object{"id": "bg1"}), scripted.Run("echo x > greeting"))
		Expect(t.last().Results()[3]).To(HavePrefix("still running"))
		Expect(t.Git("status", "--porcelain")).To(Equal("?? greeting"))

		t.say("/plan")
		t.say("go ahead", scripted.Run("rm greeting"))
		Expect(t.Path("greeting")).To(BeAnExistingFile())
		t.say("/run", scripted.Run("rm greeting"))
		Expect(t.Path("greeting")).NotTo(BeAnExistingFile())
		Expect(t.Model.Requests()).To(HaveEach(HaveField("Tools", t.last().Tools)))
	})

	It("runs no command where no jail can keep it from writing", func() {
		t := newThread(`sandbox.isolation = "none"`)
		t.say("/plan a greeting", scripted.Run("echo x > by-command"))
		Expect(t.Git("status", "--porcelain")).To(BeEmpty())
		Expect(t.last().LastResult()).To(ContainSubstring("while you are planning"))
		Expect(t.Show().Task).To(Equal("a greeting"))
	})
})

var _ = Describe("one thread", func() {
	It("undoes twice, lands twice, and is continued the next day", func() {
		t := newThread(gate("true"))
		t.say("hello")
		t.say("/undo")
		t.screen.Sees("hello").Type("\x03")
		t.say("make a", scripted.Create("a", "1\n"), finish("Made.", "Add a"))
		t.say("two", scripted.Edit("a", "1", "2"))
		t.say("three", scripted.Edit("a", "2", "3"))
		t.say("/undo")
		t.screen.Sees("three").Type("\x03")
		Expect(t.Read("a")).To(Equal("2\n"))
		t.say("/undo")
		t.screen.Sees("two")
		Expect(t.Read("a")).To(Equal("1\n"))
		t.say(", differently", scripted.Edit("a", "1", "II"), finish("Changed.", "Add a, in Roman"))
		Expect(t.last().UserText()).To(And(ContainSubstring("two, differently"), Not(ContainSubstring("three"))))

		t.say("/merge")
		t.say("make b", scripted.Create("b", "b\n"))
		t.say("/merge")
		Expect(t.Git("log", "-2", "--format=%s", "--name-only")).To(Equal("make b\n\nb\nAdd a, in Roman\n\na"))
		Expect(t.Git("status", "--porcelain")).To(BeEmpty())
		t.say("/undo")
		Expect(t.screen.Output()).To(ContainSubstring("has landed"))
		t.say("anything else?", scripted.Say("Nothing today."))
		t.screen.Signal(syscall.SIGHUP)
		t.screen.Exits(0)

		asked := len(t.Model.Requests())
		t.screen = t.StartOnTerminal("resume").Sees("Nothing today").Sees(prompt)
		Expect(t.Model.Requests()).To(HaveLen(asked))
		t.say("good morning")
		Expect(t.last().UserText()).To(And(ContainSubstring("make a"), HaveSuffix("good morning"), Not(ContainSubstring("Carry on"))))
	})

	It("follows its user to a new branch, and lands only the new tasks there", func() {
		t := newThread()
		task := func(id, file string) []scripted.Reply {
			return []scripted.Reply{
				scripted.Use("add_task", object{"title": "Add " + file}), scripted.Create(file, "x\n"), scripted.Use("update_task", object{"id": id, "status": "done"}),
			}
		}
		t.say("make a", task("t1", "a")...)
		t.Git("switch", "-c", "one")
		t.say("/merge")
		t.say("make b", task("t2", "b")...)
		t.Git("switch", "-c", "two")
		t.say("make c", task("t3", "c")...)
		Expect(t.Path("c")).To(BeAnExistingFile())
		t.say("/merge")
		Expect(t.Git("log", "--format=%s", "main..one")).To(Equal("Add a"))
		Expect(t.Git("log", "--format=%s", "one..two")).To(Equal("Add c\nAdd b"))
	})

	It("survives the daemon's death while it waits", func() {
		t := newThread()
		t.say("make a", scripted.Create("a", "1\n"))
		Expect(syscall.Kill(*t.Daemon().PID, syscall.SIGKILL)).To(Succeed())
		t.say("again", scripted.Edit("a", "1", "2"))
		Expect(t.Read("a")).To(Equal("2\n"))
		Expect(t.leave()).To(And(HaveField("Turn", 4), HaveField("Executions", 1)))
	})

	It("gives way to another conversation in its checkout, and to a merge", func() {
		t := newThread()
		t.say("make a", scripted.Create("a", "a\n"))
		t.script(scripted.Run("cat a > b"))
		other := t.StartOnTerminal("run", "-i", "--auto-approve", "--session-id", "other", "copy it").Sees(prompt)
		Expect(t.Read("b")).To(Equal("a\n"))
		t.say("make c", scripted.Create("c", "c\n"))
		Expect(t.Show("other").Live).To(BeFalse())
		t.OK("sessions", "merge", "s")
		Expect(t.Git("show", "--format=", "--name-only")).To(Equal("a\nc"))
		other.Type("/exit\r").Exits(0)
		t.leave()
	})

	It("has the right prompt as a run becomes a conversation, and back", func() {
		t := newThread()
		t.script(finish("Done.", ""))
		t.OK("run", "--auto-approve", "--session-id", "s", "work")
		alone := t.last().System
		t.screen = t.StartOnTerminal("resume", "-i").Sees(prompt)
		t.say("how so?")
		Expect(t.last().System).NotTo(ContainSubstring("alone"))
		t.screen.Type("/stop\r").Exits(130)
		Expect(*t.Show().StopReason).To(Equal(messages.EndInteractiveStop))
		t.OK("resume", "--steer", "finish it")
		Expect(t.last().System).To(Equal(alone))
		Expect(t.Await("s", world.Ended).Conversation).To(BeFalse())
	})
})

var _ = DescribeTableSubtree("the checkout", func(isolation string) {
	var t *thread
	BeforeEach(func() {
		t = newThread(`sandbox.isolation = "` + isolation + `"`)
		t.Write(".gitignore", "node_modules\n*.log\n")
		t.Write("a", "1\n2\n3\n4\n5\n")
		t.Commit()
	})

	It("shows the model the user's edits, before and between messages, and keeps them out of its commits", func() {
		t.Write("README.md", "mine\n")
		t.say("look", scripted.Run("cat README.md"))
		Expect(t.last().LastResult()).To(ContainSubstring("mine"))
		Expect(t.Git("branch", "--list", "troupe/*")).To(BeEmpty())
		t.Write("a", "1\n2\n3\n4\nfive\n")
		t.say("edit", scripted.Run("sed -i s/1/one/ a; cat a"))
		Expect(t.last().LastResult()).To(ContainSubstring("five"))
		t.say("/merge")
		Expect(t.Git("show", "HEAD:a", "HEAD:README.md")).To(Equal("one\n2\n3\n4\n5\nhello"))
		Expect(t.Read("a") + t.Read("README.md")).To(Equal("one\n2\n3\n4\nfive\nmine\n"))
	})

	It("has what is outside git by each hand-back, while a server goes on", func() {
		t.Write("node_modules/big/blob", strings.Repeat("x", 5<<20))
		t.Write("node_modules/.lock", "big\n")
		install := func(name, version string) scripted.Reply {
			return scripted.Run("mkdir -p node_modules/" + name + "; echo " + version + " | tee node_modules/" + name + "/index.js node_modules/.lock out.log")
		}
		files := func() string {
			return t.Read("node_modules/dates/index.js") + t.Read("node_modules/.lock") + t.Read("out.log")
		}
		t.say("install", scripted.Use("run_command", object{"command": "sleep 600", "background": true}), install("dates", "1"))
		Expect(files()).To(Equal("1\n1\n1\n"))
		t.say("upgrade", install("dates", "2"), scripted.Run("mkdir node_modules/spare; touch node_modules/spare/index.js"))
		Expect(files()).To(Equal("2\n2\n2\n"))
		t.say("remove", scripted.Run("rm -r node_modules/spare"), scripted.Use("read_background", object{"id": "bg1"}))
		Expect(t.last().LastResult()).To(HavePrefix("still running"))
		Expect(t.Path("node_modules/spare/index.js")).NotTo(BeAnExistingFile())

		t.Write("out.log", "mine\n")
		t.say("again", scripted.Run("cat out.log; echo 3 > node_modules/dates/index.js"))
		Expect(t.last().LastResult()).To(ContainSubstring("mine"))
		t.say("/undo")
		Expect(files()).To(Equal("2\n2\nmine\n"))
		Expect(t.screen.Output()).NotTo(ContainSubstring("not delivered"))
		t.OK("sessions", "discard")
		Expect(t.Read("node_modules/dates/index.js") + t.Read("node_modules/.lock")).To(Equal("big\n"))
	})
}, Entry("at full", "full"), Entry("at partial", "partial"))
