package review_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

func TestReview(t *testing.T) { world.RunSuite(t, "reviews and pull requests") }

type args = map[string]any

func finding(path string, line int, severity string) args {
	return args{"path": path, "line": line, "severity": severity, "text": "OBJECTION"}
}

func finds(findings ...args) scripted.Reply {
	return scripted.Use("finish_session", args{"summary": "read", "result": args{"findings": append([]args{}, findings...)}})
}

func reviewed(w *world.World, exit int, flags ...string) (report messages.ReviewReport) {
	GinkgoHelper()
	out := w.Troupe(append([]string{"review", "--json"}, flags...)...).Exits(exit).Stdout()
	Expect(json.Unmarshal([]byte(out), &report)).To(Succeed(), out)
	Expect(report.ExitCode).To(Equal(exit))
	return report
}

func sent(w *world.World) (all string) {
	for _, request := range w.Model.Requests() {
		all += request.System + request.UserText() + strings.Join(request.Results(), "\n")
	}
	return all
}

var _ = Describe("troupe review", func() {
	It("reads staged, unstaged and untracked changes, withholds secrets, and changes nothing", func() {
		w := world.New()
		w.Script(scripted.Use("read_file", args{"path": "new.txt"}), scripted.Use("read_file", args{"path": ".env"}), finds(finding("new.txt", 1, "block")))
		w.Write("staged.txt", "STAGED "+world.Key+"\n")
		w.Git("add", "staged.txt")
		w.Write("README.md", "UNSTAGED\n")
		w.Write("new.txt", "UNTRACKED\n")
		w.Write(".env", "TOKEN=hunter2hunter2\n")
		state := func() string {
			return w.Read(".git/index") + w.Git("for-each-ref") + w.Git("--no-optional-locks", "status", "--porcelain")
		}
		before := state()
		shown := w.Troupe("review").Exits(4)
		Expect(shown.Stdout()).To(And(ContainSubstring("block new.txt:1: OBJECTION"), Not(ContainSubstring("troupe resume"))))
		Expect(shown.Stderr()).To(ContainSubstring(`not reviewed: ".env"`))
		Expect(sent(w)).To(And(ContainSubstring("+STAGED"), ContainSubstring("+UNSTAGED"), ContainSubstring("+UNTRACKED")))
		Expect(sent(w)).NotTo(Or(ContainSubstring("hunter2"), ContainSubstring(world.Key)))
		Expect(w.Model.Requests()[1].LastResult()).To(ContainSubstring("UNTRACKED"))
		Expect(state()).To(Equal(before))
		Expect(w.OK("sessions", "findings")).To(ContainSubstring("OBJECTION"))
		w.Troupe("resume").Refuses("troupe review")
	})

	It("reads a branch from its merge base, without hidden files, whatever its attributes say", func() {
		w := world.New()
		w.Serve(scripted.Turns(finds(finding("feature.txt", 1, "warn"))), fmt.Sprintf("sandbox.hide_paths = [%q]", w.Path("private")))
		w.Git("branch", "feature")
		w.Write("later.txt", "LATER\n")
		w.Commit()
		w.Git("switch", "-q", "feature")
		w.Write("feature.txt", "FEATURE\n")
		w.Write(".gitattributes", "* -diff\n")
		w.Write("private/plan.txt", "PRIVATE\n")
		w.Commit()
		w.Write("README.md", "UNCOMMITTED\n")
		report := reviewed(w, 0, "--base", "main")
		Expect(report).To(And(HaveField("Verdict", messages.ReviewApproved), HaveField("Findings", HaveLen(1)), HaveField("Unread", HaveLen(2))))
		Expect(sent(w)).To(And(ContainSubstring("+FEATURE"), Not(MatchRegexp("LATER|PRIVATE|UNCOMMITTED"))))
		w.Troupe("review", "--base", "nowhere").Refuses("nowhere")
		w.Troupe("review", "--base", "").Refuses("--base is empty")
	})

	It("passes no change of which nothing was read, and reads a script that git takes for binary", func() {
		w := world.New()
		w.Script(finds(finding("install.sh", 2, "block")))
		w.Write("logo.png", "\x89PNG\x00\x00\x01\xff")
		w.Write(".env", "TOKEN=hunter2hunter2\n")
		Expect(reviewed(w, 1)).To(And(HaveField("Verdict", messages.ReviewIncomplete), HaveField("Unread", HaveLen(2))))
		Expect(w.Model.Requests()).To(BeEmpty())
		w.Write("install.sh", "# a comment with \x00 in it\necho UNSEEN\n")
		Expect(reviewed(w, 4).Unread).To(HaveLen(2))
		Expect(sent(w)).To(And(ContainSubstring("+echo UNSEEN"), Not(ContainSubstring("\x00"))))
	})

	It("needs no model for nothing, or for too much", func() {
		w := world.New()
		Expect(reviewed(w, 0).Verdict).To(Equal(messages.ReviewEmpty))
		Expect(w.OK("review", "--base", "main")).To(ContainSubstring("nothing to review"))
		w.Write("huge.txt", strings.Repeat("a line of generated text\n", 200_000))
		w.Troupe("review").Refuses("too large")
		Expect(world.JSON[[]args](w, "sessions", "list", "--json")).To(BeEmpty())
	})

	It("shows all of a large diff, in parts, and lets a block count after many warnings", func() {
		w := world.New()
		var text strings.Builder
		for line := range 9000 {
			fmt.Fprintf(&text, "this is line number %d\n", line+1)
		}
		w.Write("large.txt", text.String())
		w.Serve(func(_ context.Context, r scripted.Request) scripted.Reply {
			var findings []args
			if strings.Contains(r.UserText(), "number 9000\n") {
				for range 60 {
					findings = append(findings, finding("large.txt", 1, "warn"))
				}
				findings = append(findings, finding("large.txt", 9000, "block"))
			}
			return finds(findings...)
		})
		Expect(reviewed(w, 4).Findings[0].Line).To(Equal(9000))
		Expect(w.Model.Requests()).To(HaveLen(2))
		Expect(strings.Count(sent(w), "+this is line")).To(Equal(9000))
	})

	DescribeTable("never approves without every reviewer's verdict", func(second scripted.Reply, exit int, flags ...string) {
		w := world.New()
		w.Serve(func(_ context.Context, r scripted.Request) scripted.Reply {
			if strings.Contains(r.UserText(), "Your focus: second") {
				return second
			}
			return finds()
		}, `review = { concurrency = 1, reviewers = [{ focus = "first" }, { focus = "second" }] }`)
		w.Write("new.txt", "new\n")
		Expect(reviewed(w, exit, flags...)).To(And(HaveField("Verdict", messages.ReviewIncomplete), HaveField("Abstained", HaveLen(1))))
	},
		Entry("one that fails", scripted.Reply{Status: 400, Text: "no"}, 1),
		Entry("one that only talks", scripted.Say("looks fine"), 1),
		Entry("one that the budget ends", finds(), 3, "--max-tokens-fallback", "1"),
	)

	It("reads a shallow clone's changes with the sandbox off", func() {
		w := world.New()
		w.Script(finds())
		w.Commit()
		w.Git("clone", "-q", "--depth=1", "file://"+w.Repo, "../shallow")
		w = w.In("../shallow").With("TROUPE_DISABLE_SANDBOX=1")
		w.Write("new.txt", "new\n")
		Expect(reviewed(w, 0).Verdict).To(Equal(messages.ReviewApproved))
	})

	It("goes on when the daemon is killed, in a repository with no commit", func() {
		w := world.New()
		w.Git("update-ref", "-d", "refs/heads/main")
		killed := make(chan struct{})
		w.Serve(func(ctx context.Context, _ scripted.Request) scripted.Reply {
			select {
			case <-killed:
			case <-ctx.Done():
			}
			return finds(finding("README.md", 1, "block"))
		})
		review := w.Start("review")
		Eventually(w.Model.Requests).Should(HaveLen(1))
		Expect(syscall.Kill(*w.Daemon().PID, syscall.SIGKILL)).To(Succeed())
		close(killed)
		Expect(review.Exits(4).Stdout()).To(ContainSubstring("OBJECTION"))
	})
})
