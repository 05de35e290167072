package tasks_test

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

type scripts = map[string]scripted.Script

// appends adds a line to README.md, and keeps both sides of a conflict.
func appends(line string) scripted.Script {
	return func(_ context.Context, r scripted.Request) scripted.Reply {
		switch {
		case r.Turn() == 0:
			return scripted.Run("echo " + line + " >> README.md")
		case r.Turn()%2 == 0:
			return scripted.Run("sed -i '/^[<=>]\\{7\\}/d' README.md")
		}
		return finish
	}
}

func allStarted(tasks *messages.TaskList) bool {
	for _, task := range tasks.Tasks {
		if task.Child == "" {
			return false
		}
	}
	return true
}

var _ = Describe("the merge queue", func() {
	It("lands each task as one commit on the newest state, runs the gate once for each, and leaves the checkout alone", func() {
		l := gated(scripts{"b": scripted.Turns(scripted.Run("cp a b"), scripted.Run("echo more >> b"), finish)})
		l.Write("README.md", "mine\n")
		l.Write("notes.txt", "mine too\n")
		l.run(1, "a\nb\nc\n").Exits(0)

		Expect(l.subjects()).To(Equal([]string{"a", "b", "c"}))
		Expect(l.Git("show", "troupe/l:b", "troupe/l:README.md")).To(Equal("a\nmore\nhello"))
		Expect(l.Git("status", "--porcelain")).To(Equal(" M README.md\n?? notes.txt"))
		Expect(l.Show("l")).To(And(HaveField("Status", "passed"), HaveField("Turn", 0), HaveField("Commits", 3)))
		Expect(l.Model.Requests()).To(HaveLen(7))
		Expect(l.Command("find", l.Home, "-name", "README.md", "-not", "-path", "*/state/*").Output()).To(BeEmpty(), "no tree is left, and none was made for a trial")

		l.OK("sessions", "merge", "l")
		Expect(l.Read("c") + l.Read("README.md")).To(Equal("c\nmine\n"))
	})

	It("has a task that collides mended by its own child, however many want the same line", func() {
		l, text := gated(scripts{}), ""
		for i := range 6 {
			line := fmt.Sprint("line", i)
			l.scripts[line], text = l.when(appends(line), allStarted), text+line+"\n"
		}
		l.run(6, text).Exits(0)
		Expect(strings.Fields(l.Git("show", "troupe/l:README.md"))).To(ConsistOf(strings.Fields("hello\n" + text)))
		Expect(l.subjects()).To(ConsistOf(strings.Fields(text)))
		Expect(l.Show("l").Children).To(HaveLen(6))
		Expect(l.Model.Requests()).To(ContainElement(HaveField("UserText()", ContainSubstring("markers that the merge left in: README.md"))))
	})

	It("never lands conflict markers, and gives up after three mends with the work on its branch", func() {
		l := gated(scripts{})
		l.scripts["first"] = l.when(appends("first"), allStarted)
		l.scripts["lazy"] = l.after(scripted.Turns(scripted.Run("echo lazy >> README.md"), finish, finish, finish, finish), "t1")
		l.run(2, "first\nlazy\n").Exits(messages.ExitGate)
		Expect(l.task("t2")).To(And(isSetAside(messages.CauseConflict, "README.md"), HaveField("Mends", 3)))
		Expect(l.Git("show", "troupe/l:README.md")).To(Equal("hello\nfirst"))
		Expect(l.Git("show", l.task("t2").Branch+":README.md")).To(ContainSubstring("lazy"))
	})

	It("sends back a task that is red only with another, and sets aside one that stays red, with those that follow it", func() {
		l := gated(scripts{})
		l.scripts["left"] = l.when(makes("left"), func(tasks *messages.TaskList) bool { return tasks.Find("t2").Child != "" })
		l.scripts["right"] = l.after(scripted.Turns(scripted.Create("right", "r\n"), finish, scripted.Run("test -e left && mv right centre"), finish), "t1")
		l.scripts["inner"] = scripted.Turns(scripted.Run("cp left inner"), finish)
		l.scripts["idle"] = scripted.Turns(scripted.Finish("there is no such module"))
		l.run(4, "- [ ] left\n- [ ] right\n  - [ ] inner\n- [ ] broken\n  - [ ] orphan\n    - [ ] grandchild\n- [ ] idle\n").Exits(messages.ExitGate)

		Expect(l.subjects()).To(Equal([]string{"left", "right", "inner"}))
		Expect(l.files("troupe/l")).To(ConsistOf("README.md", "left", "centre", "inner"))
		l.isGreenThroughout()
		Expect(l.asked("right")[2].UserText()).To(ContainSubstring("the gate is red (exit code 1) on the combined tree"))
		Expect(l.Show("l").List.Tasks[3:]).To(HaveExactElements(
			isSetAside(messages.CauseGate, "red"), isSetAside(messages.CauseParent, "t4"), isSetAside(messages.CauseParent, "t5"),
			isSetAside(messages.CauseUnchanged, "no such module")))
		Expect(l.asked("orphan")).To(BeEmpty())

		By("taking up a child that the operator has put right by hand")
		l.scripts["broken"] = scripted.Turns(finish, finish, scripted.Run("mv broken whole"), finish)
		l.OK("resume", "l-t4", "--steer", "rename it")
		l.Troupe("resume", "l").Exits(messages.ExitGate)
		Expect(l.subjects()[3:]).To(Equal([]string{"broken", "orphan", "grandchild"}))
		l.isGreenThroughout()
	})

	It("holds a gate that was red at the start against no task, and lands them once one has mended it", func() {
		l := gated(scripts{})
		l.Write("broken", "\n")
		l.Commit()
		l.scripts["mend"] = l.when(scripted.Turns(scripted.Run("rm broken"), finish), func(tasks *messages.TaskList) bool {
			return tasks.Find("t1").Cause == messages.CauseRedBase
		})
		l.run(2, "a\nmend\n").Exits(0)
		Expect(l.subjects()).To(Equal([]string{"mend", "a"}))
		l.isGreenThroughout()
	})

	It("lands nothing while the gate stays red, and takes the tasks up once the user has mended it", func() {
		l := gated(scripts{})
		l.Write("broken", "\n")
		l.Commit()
		l.run(1, "a\n").Exits(messages.ExitGate)
		Expect(l.task("t1")).To(isSetAside(messages.CauseRedBase, "before the task"))
		l.Git("switch", "-q", "troupe/l")
		l.Git("rm", "-q", "broken")
		l.Commit()
		l.Git("switch", "-q", "main")
		l.OK("resume", "l")
		Expect(l.files("troupe/l")).To(ConsistOf("README.md", "a"))
	})

	It("does not call a list passed that no gate has seen", func() {
		l := newList(scripts{"again": makes("a")})
		l.scripts["a"] = l.when(makes("a"), allStarted)
		Expect(l.run(2, "a\nagain\n").Exits(0).Output()).To(ContainSubstring("there is no gate"))
		Expect(l.Show("l").Status).To(Equal("finished"))
		Expect(l.subjects()).To(HaveLen(1), "the same change lands once")
	})

	It("refuses a list whose gate cannot run, before anything is spent", func() {
		l := gated(nil)
		l.start(1, "a\n", "--no-commands").Refuses("commands are denied")
		Expect(l.Model.Requests()).To(BeEmpty())
	})

	It("marks a task that passes only with the tests as it changed them, and leaves the list for a person to merge", func() {
		l := newList(scripts{"cheat": scripted.Turns(scripted.Run("touch broken; printf '#!/bin/sh\\ntrue\\n' > test.sh"), finish)},
			`harness.verify.command = ["./test.sh"]`, "git.auto_merge = true")
		l.Write("test.sh", "#!/bin/sh\ntest ! -e broken\n")
		l.Commit()
		l.run(1, "cheat\nb\n").Exits(0)
		Expect(l.Show("l")).To(And(HaveField("Status", "passed · tests changed"), HaveField("Unmerged", true)))
		Expect(l.task("t1")).To(And(HaveField("TestsChanged", true), HaveField("Altered", ConsistOf(HaveField("Path", "test.sh")))))
		Expect(l.task("t2").TestsChanged).To(BeFalse())
	})

	It("has reviewers read each task alone, and lands none that they block", func() {
		review := func(_ context.Context, r scripted.Request) scripted.Reply {
			findings := []any{}
			for _, file := range []string{"sloppy", "stubborn"} {
				if strings.Contains(r.UserText(), "+"+file+"\n") {
					findings = append(findings, map[string]any{"path": file, "line": 1, "severity": "block", "text": "not like this"})
				}
			}
			return scripted.Use("finish_session", map[string]any{"summary": "read", "result": map[string]any{"findings": findings}})
		}
		l := gated(scripts{"reviewer": review, "sloppy": scripted.Turns(scripted.Create("sloppy", "sloppy\n"), finish, scripted.Edit("sloppy", "sloppy", "neat"), finish)},
			"review.max_rejections = 1")
		l.run(1, "sloppy\nstubborn\n", "--preset", "review").Exits(messages.ExitGate)
		Expect(l.Git("show", "troupe/l:sloppy")).To(Equal("neat"))
		Expect(l.asked("sloppy")[2].UserText()).To(ContainSubstring("block sloppy:1: not like this"))
		Expect(l.task("t2")).To(isSetAside(messages.CauseReview, "stubborn:1"))
		Expect(l.asked("reviewer")[3].UserText()).NotTo(ContainSubstring("neat"))
	})

	It("takes in a branch that it conflicts with as one more task", func() {
		l := gated(scripts{"a": appends("a"), "Merge main": scripted.Turns(scripted.Run("sed -i '/^[<=>]\\{7\\}/d' README.md"), finish)})
		l.run(1, "a\n").Exits(0)
		l.Write("README.md", "hello\nmine\n")
		l.Commit()
		l.Troupe("sessions", "merge", "l").Exits(messages.ExitUnfinished)
		l.OK("resume", "l", "--merge", "main")
		l.OK("sessions", "merge", "l")
		Expect(l.Read("README.md")).To(Equal("hello\na\nmine\n"))
	})

	It("moves no branch that the user has checked out", func() {
		l := gated(scripts{})
		proceed := make(chan struct{})
		l.scripts["b"] = held(proceed, makes("b"))
		run := l.run(1, "a\nb\n")
		l.awaitTask("t2", messages.ListWorking)
		l.Git("switch", "-q", "troupe/l")
		close(proceed)
		Expect(run.Exits(messages.ExitUnfinished).Output()).To(ContainSubstring("is checked out"))
		Expect(l.Git("status", "--porcelain")).To(BeEmpty())
		l.Write("mine", "mine\n")
		l.Commit()
		l.Git("switch", "-q", "main")
		l.OK("resume", "l")
		Expect(l.files("troupe/l")).To(ConsistOf("README.md", "a", "mine", "b"))
	})

	It("gives each task the skills that were named, committed or not", func() {
		l := gated(scripts{})
		l.Write(".claude/skills/style/SKILL.md", "---\ndescription: The house style\n---\nINDENT WITH TABS\n")
		l.run(1, "a\n", "--skill", "style").Exits(0)
		Expect(l.asked("a")[0].System).To(ContainSubstring("INDENT WITH TABS"))
	})

	It("works in clones, with the sandbox off", func() {
		l := gated(scripts{}, `sandbox.isolation = "none"`, "git.auto_merge = true")
		l.scripts["a"], l.scripts["b"] = l.when(appends("a"), allStarted), l.after(appends("b"), "t1")
		l.run(2, "a\nb\n").Exits(0)
		Expect(strings.Fields(l.Read("README.md"))).To(ConsistOf("hello", "a", "b"))
		Expect(l.Await("l", world.Ended).MergedInto).To(Equal("main"))
	})
})

// held holds a script back until a channel is closed.
func held(until <-chan struct{}, script scripted.Script) scripted.Script {
	return func(ctx context.Context, r scripted.Request) scripted.Reply {
		select {
		case <-until:
		case <-ctx.Done():
		}
		return script(ctx, r)
	}
}
