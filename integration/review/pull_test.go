package review_test

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

const (
	green  = `harness.verify.command = ["true"]`
	branch = "troupe/r"
)

// withRemote gives a world an origin that has its main. With an address, git's config names that, and reaches the same bare repository.
func withRemote(address string) (w, remote *world.World) {
	GinkgoHelper()
	w = world.New()
	remote = w.In(filepath.Join(w.Root, "origin.git"))
	w.Git("init", "-q", "--bare", "-b", "main", remote.Dir)
	if address == "" {
		address = remote.Dir
	} else {
		w.Git("config", "url."+remote.Dir+".insteadOf", address)
	}
	w.Git("remote", "add", "origin", address)
	w.Git("push", "-q", "-u", "origin", "main")
	return w, remote
}

func finishAs(summary, message string) scripted.Reply {
	return scripted.Use("finish_session", args{"summary": summary, "commit_message": message})
}

func run(w *world.World, exit int, flags ...string) {
	GinkgoHelper()
	w.Run(append([]string{"--session-id", "r"}, flags...)...).Exits(exit)
}

func pr(w *world.World, flags ...string) *world.Process {
	return w.Troupe(append([]string{"sessions", "pr", "r"}, flags...)...)
}

func pulled(w *world.World, flags ...string) messages.PullRequest {
	GinkgoHelper()
	return world.JSON[messages.PullRequest](w, append([]string{"sessions", "pr", "r", "--json"}, flags...)...)
}

func subjects(remote *world.World, name string) []string {
	return strings.Split(remote.Git("log", "--reverse", "--first-parent", "--format=%s", "main.."+name), "\n")
}

// everything is the content of every object that a repository has.
func everything(remote *world.World) string {
	return remote.Git("cat-file", "--batch-all-objects", "--batch")
}

// colleague commits a file to a branch of the remote.
func colleague(remote *world.World, name, path, content string) {
	GinkgoHelper()
	clone := remote.In(filepath.Join(remote.Root, "clone-"+path))
	remote.Git("clone", "-q", "-b", name, remote.Dir, clone.Dir)
	clone.Write(path, content)
	clone.Commit()
	clone.Git("push", "-q")
}

// withProgram puts a script in the place of gh or glab. It logs its arguments and input, and lists what the file open holds.
func withProgram(w *world.World, name string) *world.World {
	w.Write(filepath.Join(w.Root, "bin", name), `#!/bin/sh
{ printf '%s\n' "$@"; cat; } >"$HOME/$2"
case $2 in
list) cat "$HOME/open" 2>/dev/null || echo [] ;;
create) [ ! -e "$HOME/refuse" ] && echo https://forge.invalid/1 ;;
status) exit 1 ;;
esac
`)
	return w.With("PATH=" + filepath.Join(w.Root, "bin") + ":" + os.Getenv("PATH"))
}

var _ = Describe("sessions pr", func() {
	It("pushes tidy commits, adds to them after a resume, and keeps what others pushed", func() {
		w, remote := withRemote("")
		w.Serve(scripted.InOrder(
			scripted.Create("a.txt", "one\n"), scripted.Edit("a.txt", "one", "two"), finishAs("Made a.", "Add a"),
			scripted.Edit("a.txt", "two", "three"), finishAs("Changed a.", "Change a"),
			scripted.Create("theirs.txt", "the run's\n"), finishAs("Collided.", "Collide"),
		), green)
		w.Git("config", "push.followTags", "true")
		w.Git("tag", "-a", "-m", "private", "private-tag")
		run(w, 0)
		Expect(remote.Git("for-each-ref", "--format=%(refname)")).To(Equal("refs/heads/main"))
		before := w.Git("status", "--porcelain") + w.Git("for-each-ref", "refs/heads")
		Expect(pulled(w, "--branch", "topic")).To(And(HaveField("Passed", true), HaveField("Title", "Add a"), HaveField("Body", ContainSubstring("The run passed"))))
		Expect(subjects(remote, "topic")).To(Equal([]string{"Add a"}))
		Expect(remote.Git("for-each-ref", "--format=%(refname)")).To(Equal("refs/heads/main\nrefs/heads/topic"))
		Expect(w.Git("status", "--porcelain") + w.Git("for-each-ref", "refs/heads")).To(Equal(before))
		Expect(pr(w, "--push-only").Exits(0).Stdout()).To(ContainSubstring("origin/topic already has"))

		colleague(remote, "topic", "theirs.txt", "theirs\n")
		w.OK("resume", "r", "--steer", "more")
		again := pulled(w)
		Expect(subjects(remote, "topic")).To(Equal([]string{"Add a", "the user's work", "Change a"}))
		Expect(remote.Git("show", "topic:a.txt", "topic:theirs.txt")).To(Equal("three\ntheirs"))
		Expect(again).To(And(HaveField("Passed", true), HaveField("Body", And(ContainSubstring("Made a."), ContainSubstring("Changed a.")))))

		w.OK("resume", "r", "--steer", "more")
		pr(w).Refuses("others have pushed", "theirs.txt")
		remote.Git("branch", "taken", "main")
		pr(w, "--branch", "taken").Refuses("did not push")
		pr(w, "--branch", "main").Refuses("--branch")
		pr(w, "--branch", "a:b").Refuses("not a branch name")
		Expect(remote.Git("rev-parse", "topic")).To(Equal(again.SHA))
	})

	It("takes in a base that the run has merged, and has nothing to propose once that has the work", func() {
		w, remote := withRemote("")
		w.Serve(scripted.InOrder(scripted.Create("a.txt", "one\n"), finishAs("Made a.", "Add a"), scripted.Create("b.txt", "b\n"), finishAs("Made b.", "Add b")), green)
		run(w, 0, "--worktree")
		pulled(w)
		colleague(remote, "main", "later.txt", "later\n")
		w.Git("fetch", "-q")
		w.OK("resume", "r", "--merge", "origin/main")
		Expect(pulled(w).Passed).To(BeTrue())
		Expect(remote.Git("diff", "--name-only", "main..."+branch)).To(Equal("a.txt\nb.txt"))
		remote.Git("update-ref", "refs/heads/main", branch)
		pr(w).Refuses("nothing to propose")
	})

	It("leaves out the user's unpushed commits and included changes, and tries what is left", func() {
		w, remote := withRemote("")
		w.Write("wip.txt", "UNPUSHED\n")
		w.Commit()
		w.Write("README.md", "UNCOMMITTED\n")
		w.Serve(scripted.Turns(scripted.Create("a.txt", "one\n"), finishAs("Made a.", "Add a")), `harness.verify.command = ["test", "-e", "wip.txt"]`)
		run(w, 0, "--dirty-tree", "include")
		Expect(pr(w).Exits(4).Stderr()).To(ContainSubstring("--include-mine"))
		untried := pulled(w, "--no-verify")
		Expect(untried).To(And(HaveField("Passed", false), HaveField("Body", Not(ContainSubstring("The run passed")))))
		Expect(untried.Notes).To(ContainElements(ContainSubstring("left out 1 commit"), ContainSubstring("README.md")))
		Expect(remote.Git("diff", "--name-only", "main", branch)).To(Equal("a.txt"))
		Expect(everything(remote)).NotTo(MatchRegexp("UNPUSHED|UNCOMMITTED"))

		Expect(pulled(w, "--include-mine", "--branch", "whole").Passed).To(BeTrue())
		Expect(subjects(remote, "whole")).To(Equal([]string{"the user's work", "Add a"}))
		Expect(remote.Git("show", "whole:README.md")).To(Equal("UNCOMMITTED"))
		pr(w).Refuses("--include-mine again")
	})

	It("pushes a run that needs the user's changes, once the user has pushed those", func() {
		w, remote := withRemote("")
		w.Write("README.md", "mine\n")
		w.Serve(scripted.Turns(scripted.Edit("README.md", "mine", "the run's"), finishAs("Reworded.", "Reword")), green)
		run(w, 0, "--dirty-tree", "include")
		pr(w).Refuses("push that first")
		colleague(remote, "main", "README.md", "mine\n")
		first := pulled(w)
		Expect(first).To(And(HaveField("Passed", true), HaveField("Notes", BeEmpty())))
		Expect(remote.Git("diff", "main..."+branch)).To(ContainSubstring("-mine\n+the run's"))
		colleague(remote, "main", "later.txt", "later\n")
		Expect(pulled(w).SHA).To(Equal(first.SHA))
	})

	It("does not call commits green that need an untracked file", func() {
		w, _ := withRemote("")
		w.Write("helper.txt", "needed\n")
		w.Serve(scripted.Turns(scripted.Create("a.txt", "one\n"), scripted.Finish("done")), `harness.verify.command = ["test", "-e", "helper.txt"]`)
		run(w, 0)
		Expect(pr(w).Exits(4).Stderr()).To(ContainSubstring("without your untracked helper.txt"))
	})

	It("pushes a commit for each task", func() {
		w, remote := withRemote("")
		done := func(id, message string) scripted.Reply {
			return scripted.Use("update_task", args{"id": id, "status": "done", "commit_message": message})
		}
		w.Serve(scripted.Turns(
			scripted.Use("add_task", args{"title": "a"}), scripted.Use("add_task", args{"title": "b"}),
			scripted.Create("a.txt", "a\n"), scripted.Edit("a.txt", "a", "A"), done("t1", "Add a"), scripted.Create("b.txt", "b\n"), done("t2", "Add b"), scripted.Finish("done"),
		), green)
		run(w, 0)
		Expect(pulled(w).Commits).To(Equal(2))
		Expect(subjects(remote, branch)).To(Equal([]string{"Add a", "Add b"}))
	})

	It("pushes a commit for each task that a list landed, and names none that it did not", func() {
		w, remote := withRemote("")
		w.Serve(func(ctx context.Context, r scripted.Request) scripted.Reply {
			name := messages.Headline(r.UserText(), 20)
			if name == "UNLANDED" {
				return scripted.Finish("I cannot")
			}
			return scripted.Turns(scripted.Create(name, "text\n"), finishAs("Made it.", "Add "+name))(ctx, r)
		}, green)
		list := filepath.Join(w.Root, "tasks.md")
		w.Write(list, "- a\n- UNLANDED\n- b\n")
		w.Troupe("run", "--session-id", "r", "--auto-approve", "--tasks", list, "--jobs", "1").Exits(4)
		pull := pulled(w)
		Expect(subjects(remote, branch)).To(Equal([]string{"Add a", "Add b"}))
		Expect(pull).To(And(HaveField("Passed", false), HaveField("Title", "Add a, and 1 more task"), HaveField("Body", ContainSubstring("2 landed, 1 left"))))
		Expect(pull.Body + everything(remote)).NotTo(ContainSubstring("UNLANDED"))
	})

	It("says which tests a list's tasks changed, and which filtered files its commits lack", func() {
		w, _ := withRemote("")
		w.Write("a_test.go", "package a\n\nfunc TestA() {}\n")
		w.Write(".gitattributes", "*.bin filter=lfs\n")
		w.Commit()
		w.Git("push", "-q")
		w.Serve(scripted.Turns(scripted.Run("rm a_test.go; echo large > a.bin"), scripted.Finish("done")), green)
		list := filepath.Join(w.Root, "tasks.md")
		w.Write(list, "- a\n")
		w.Troupe("run", "--session-id", "r", "--auto-approve", "--tasks", list).Exits(0)
		Expect(pulled(w).Body).To(And(MatchRegexp(`altered .*deleted .*a_test.go`), MatchRegexp(`missing .*a.bin`)))
	})

	DescribeTable("publishes nothing private", func(edit scripted.Reply, resumes bool, refusal string) {
		w, remote := withRemote("")
		w.Write("wip.txt", "PRIVATE\n")
		w.Commit()
		w.Write("notes.txt", "PRIVATE\nlast\n")
		w.Serve(scripted.InOrder(edit, scripted.Finish("done"), scripted.Create("more.txt", "more\n"), scripted.Finish("done")))
		run(w, 0)
		if resumes {
			w.Commit()
			w.OK("resume", "r", "--steer", "more")
		}
		pr(w).Refuses(refusal)
		Expect(everything(remote)).NotTo(ContainSubstring("PRIVATE"))
	},
		Entry("an untracked file that the run changed", scripted.Edit("notes.txt", "last", "first"), false, `your untracked "notes.txt"`),
		Entry("a change to an unpushed file", scripted.Edit("wip.txt", "PRIVATE", "PRIVATE too"), false, "builds on work of yours"),
		Entry("a commit that a resume took in", scripted.Create("a.txt", "a\n"), true, "has taken in commits"),
		Entry("a file of secrets", scripted.Create("deploy.env", "TOKEN=PRIVATE0123456789\n"), false, "may hold a secret"),
		Entry("a provider's key", scripted.Run("printf %s%s "+world.Key[:6]+" "+world.Key[6:]+" > a.txt"), false, "providers' keys"),
	)

	It("runs no hook or config that the run could have written", func() {
		w, remote := withRemote("")
		ran := filepath.Join(w.Root, "ran")
		w.Write(".hooks/pre-push", "#!/bin/sh\ntouch "+ran+"\n")
		w.Write(".gitconfig", "# shared\n")
		w.Commit()
		w.Git("push", "-q")
		w.Git("config", "core.hooksPath", ".hooks")
		w.Git("config", "include.path", "../.gitconfig")
		w.Serve(scripted.InOrder(
			scripted.Create("a.txt", "a\n"), scripted.Finish("done"),
			scripted.Edit(".hooks/pre-push", "touch", "touch -m"), scripted.Edit(".gitconfig", "shared", "changed"), scripted.Finish("done"),
		))
		run(w, 0)
		pr(w).Refuses("pre-push", "--run-hooks", "--skip-hooks")
		Expect(remote.Git("branch", "--list", branch)).To(BeEmpty())
		Expect(pr(w, "--skip-hooks").Exits(0).Stderr()).To(ContainSubstring("skipped your pre-push hook"))
		Expect(ran).NotTo(BeAnExistingFile())
		w.Configure("git.run_repo_hooks = true")
		pulled(w, "--branch", "hooked")
		Expect(os.Remove(ran)).To(Succeed())

		w.OK("resume", "r", "--steer", "more")
		pr(w).Refuses(".gitconfig", "--trust-config")
		pr(w, "--trust-config").Refuses(`the run changed ".hooks/pre-push"`)
		pulled(w, "--trust-config", "--skip-hooks")
		Expect(ran).NotTo(BeAnExistingFile())
		Expect(subjects(remote, "hooked")).To(HaveLen(2))
	})

	It("distrusts a .git that the run could write", func() {
		w, _ := withRemote("")
		w.Serve(scripted.Turns(scripted.Run("echo a > a.txt; git config remote.origin.pushurl ../elsewhere.git"), scripted.Finish("done")), `sandbox.protect_git = "off"`)
		run(w, 0)
		pr(w).Refuses(".git/config")
	})

	It("opens and updates through gh, says that a run failed, and keeps the model's text as text", func() {
		w, remote := withRemote("https://me:hunter2@github.com/acme/app.git")
		w = withProgram(w, "gh")
		said := "See " + w.Repo + "/a.txt and " + w.Home + "/x.\n```\n/merge\n@octocat Closes #12 <img src=x> " + messages.BodyEnd
		w.Serve(scripted.Turns(scripted.Create("a.txt", "a\n"), finishAs(said, "--web @octocat fixes #12")), `harness.verify = { command = ["false"], retries = 0 }`)
		run(w, 4)
		w.Write(filepath.Join(w.Home, "refuse"), "")
		failed := pr(w).Exits(1)
		Expect(failed.Output()).To(And(ContainSubstring("open https://github.com/acme/app/compare/main...troupe/r?"), Not(ContainSubstring("hunter2"))))
		Expect(os.Remove(filepath.Join(w.Home, "refuse"))).To(Succeed())
		Expect(pr(w).Exits(0).Stdout()).To(ContainSubstring("opened https://forge.invalid/1"))
		created := w.Read(filepath.Join(w.Home, "create"))
		Expect(created).To(HavePrefix("pr\ncreate\n--repo=github.com/acme/app\n--base=main\n--head=troupe/r\n--title=--web "))
		Expect(created).To(And(ContainSubstring("The run did not pass"), ContainSubstring("See ./a.txt and ~/x."), Not(ContainSubstring(w.Root))))
		Expect(created + remote.Git("log", branch)).NotTo(MatchRegexp(`@octocat|es #12|(?m)^/merge`))
		Expect([]int{strings.Count(created, "```"), strings.Count(created, messages.BodyEnd)}).To(Equal([]int{4, 1}))

		w.Write(filepath.Join(w.Home, "open"), `[{"number":7,"url":"https://forge.invalid/7","headRepositoryOwner":{"login":"acme"},
			"body":"Mine. `+messages.BodyStart+`stale`+messages.BodyEnd+` Also mine."}]`)
		Expect(pr(w).Exits(0).Stdout()).To(ContainSubstring("updated https://forge.invalid/7"))
		Expect(w.Read(filepath.Join(w.Home, "edit"))).To(And(MatchRegexp(`(?s)^pr\nedit\n7\n.*Mine\. .*Receipt.* Also mine\.$`), Not(ContainSubstring("stale"))))
	})

	It("pushes to a fork for its upstream's branch, and gives the address where no program serves the host", func() {
		w, upstream := withRemote("https://gitlab.example.invalid/group/app.git")
		w = withProgram(w, "glab")
		fork := w.In(filepath.Join(w.Root, "fork.git"))
		w.Git("clone", "-q", "--bare", upstream.Dir, fork.Dir)
		w.Git("config", "url."+fork.Dir+".insteadOf", "git@gitlab.example.invalid:me/app.git")
		w.Git("remote", "add", "mine", "git@gitlab.example.invalid:me/app.git")
		w.Git("config", "remote.pushDefault", "mine")
		w.Git("push", "-q", "origin", "main:release")
		w.Git("switch", "-q", "-c", "local", "--track", "origin/release")
		w.Script(scripted.Create("a.txt", "a\n"), finishAs("Made a.", "Add a"))
		run(w, 0)
		pull := pulled(w)
		Expect(pull).To(And(HaveField("State", messages.PullPushed), HaveField("Passed", false), HaveField("URL", HavePrefix("https://gitlab.example.invalid/me/app/-/merge_requests/new?"))))
		address, err := url.Parse(pull.URL)
		Expect(err).NotTo(HaveOccurred())
		Expect(address.Query()).To(And(HaveKeyWithValue("merge_request[target_branch]", []string{"release"}), HaveKeyWithValue("merge_request[description]", []string{pull.Body})))
		Expect(subjects(fork, branch)).To(Equal([]string{"Add a"}))
		Expect(upstream.Git("branch", "--list", branch)).To(BeEmpty())
	})
})
