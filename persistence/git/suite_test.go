package git_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/persistence/git"
)

const branch = "troupe/run"

var ctx = context.Background()

func TestGit(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "git")
}

// TestMain keeps the developer's own git settings out of the tests.
func TestMain(m *testing.M) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "GIT_") || name == "XDG_CONFIG_HOME" {
			os.Unsetenv(name)
		}
	}
	os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	os.Exit(m.Run())
}

// project is a real repository, with a home directory and one run.
type project struct {
	Gomega
	dir, home string
	// env is the caller's environment, which only troupe's commands get.
	env      []string
	settings git.Settings
	start    git.Start
	repo     *git.Repo
	chain    *git.Chain
}

func projectIn(g Gomega, root string, initOptions ...string) *project {
	root, err := filepath.EvalSymlinks(root)
	g.Expect(err).NotTo(HaveOccurred())
	p := &project{Gomega: g, dir: filepath.Join(root, "checkout"), home: filepath.Join(root, "home")}
	p.start = git.Start{Branch: branch, PrivateDir: filepath.Join(root, "private"), Dirty: git.Include}
	p.Expect(os.Mkdir(p.dir, 0o755)).To(Succeed())
	p.Expect(os.Mkdir(p.home, 0o755)).To(Succeed())
	p.git(append([]string{"init", "-q", "--template=", "-b", "trunk"}, initOptions...)...)
	return p
}

func emptyProject(initOptions ...string) *project {
	p := projectIn(Default, GinkgoT().TempDir(), initOptions...)
	DeferCleanup(p.crash)
	return p
}

const lines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"

func newProject() *project {
	p := emptyProject()
	p.write("a", lines, "b", "b\n", "dir/c", "c\n")
	p.commitAll()
	return p
}

func (p *project) host(ctx context.Context, c git.Command) (int, error) {
	c.Env = append(append([]string{"HOME=" + p.home}, p.env...), c.Env...)
	return git.Local(ctx, c)
}

// homeless stands for the jail, where the user's global configuration is out of sight.
func (p *project) homeless(ctx context.Context, c git.Command) (int, error) {
	c.Env = append([]string{"HOME=" + filepath.Join(p.home, "none")}, c.Env...)
	return p.host(ctx, c)
}

func (p *project) try(argv ...string) (string, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = p.dir
	cmd.Env = append(os.Environ(), "HOME="+p.home, "GIT_OPTIONAL_LOCKS=0", "GIT_AUTHOR_NAME=user",
		"GIT_AUTHOR_EMAIL=user@example.com", "GIT_COMMITTER_NAME=user", "GIT_COMMITTER_EMAIL=user@example.com")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%v: %w: %s", argv, err, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

func (p *project) git(args ...string) string {
	out, err := p.try(append([]string{"git"}, args...)...)
	p.Expect(err).WithOffset(1).NotTo(HaveOccurred())
	return out
}

func (p *project) sh(script string) {
	_, err := p.try("sh", "-ec", script)
	p.Expect(err).WithOffset(1).NotTo(HaveOccurred())
}

func (p *project) commitAll() { p.sh("git add -A; git commit -qm user") }

func (p *project) status() string { return p.git("status", "--porcelain", "-uall", "--no-renames") }

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

// write takes names and contents in turn.
func (p *project) write(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		p.Expect(os.MkdirAll(filepath.Dir(p.path(pairs[i])), 0o755)).To(Succeed())
		p.Expect(os.WriteFile(p.path(pairs[i]), []byte(pairs[i+1]), 0o644)).To(Succeed())
	}
}

func (p *project) read(name string) string {
	data, err := os.ReadFile(p.path(name))
	p.Expect(err).WithOffset(1).NotTo(HaveOccurred())
	return string(data)
}

// userState is what a run must leave alone: HEAD, its commit, and the index's bytes.
func (p *project) userState() []string {
	commit, _ := p.try("git", "rev-parse", "HEAD")
	index, _ := os.ReadFile(p.path(".git/index"))
	return []string{p.read(".git/HEAD"), commit, string(index)}
}

// committed lists the files in the run's branch.
func (p *project) committed() []string {
	return strings.FieldsFunc(p.git("ls-tree", "-r", "-z", "--name-only", branch), func(r rune) bool { return r == 0 })
}

func (p *project) open() *git.Repo {
	at, err := git.Locate(ctx, p.host, p.dir)
	p.Expect(err).NotTo(HaveOccurred())
	p.repo, err = git.Open(ctx, p.host, at, p.settings)
	p.Expect(err).NotTo(HaveOccurred())
	return p.repo
}

func (p *project) begin() git.Begun {
	head, err := p.open().Head(ctx)
	p.Expect(err).NotTo(HaveOccurred())
	if p.start.Base == "" && p.chain == nil {
		p.start.Base = head.Commit
	}
	begun, err := p.repo.Begin(ctx, p.start)
	p.Expect(err).WithOffset(1).NotTo(HaveOccurred())
	p.start.Base = begun.Base
	p.reopenChain()
	return begun
}

func (p *project) reopenChain() {
	p.crash()
	runner := p.homeless
	if p.settings.RunDrivers {
		runner = p.host
	}
	var err error
	p.chain, err = p.repo.Chain(ctx, runner, p.start)
	p.Expect(err).NotTo(HaveOccurred())
}

// crash ends an execution without Finish.
func (p *project) crash() {
	if p.chain != nil {
		p.chain.Close()
	}
}

func (p *project) finish() string {
	p.crash()
	notes, err := p.repo.Finish(ctx, p.start)
	p.Expect(err).WithOffset(1).NotTo(HaveOccurred())
	return strings.Join(notes, "\n")
}

func (p *project) snapshot() git.Snapshot {
	snapshot, err := p.chain.Snapshot(ctx, git.SnapshotOptions{})
	p.Expect(err).WithOffset(1).NotTo(HaveOccurred())
	return snapshot
}

// turn writes files, and commits the working tree.
func (p *project) turn(pairs ...string) git.Commit {
	p.write(pairs...)
	commit, err := p.chain.Commit(ctx, p.snapshot().Tree, "turn")
	p.Expect(err).WithOffset(1).NotTo(HaveOccurred())
	return commit
}

// run is a whole execution of one turn.
func (p *project) run(pairs ...string) {
	p.begin()
	p.turn(pairs...)
	p.finish()
}

func (p *project) tryMerge(into, method string) (git.Merged, error) {
	return p.repo.Merge(ctx, git.MergeOptions{Branch: branch, Base: p.start.Base, Into: into, Method: method, Message: "Land"})
}

func (p *project) merge() git.Merged {
	merged, err := p.tryMerge("trunk", "tasks")
	p.Expect(err).WithOffset(1).NotTo(HaveOccurred())
	return merged
}

// tripwire makes a program that fails, and fails the spec if it ever runs.
func (p *project) tripwire() string {
	program := filepath.Join(p.home, "tripwire")
	p.Expect(os.WriteFile(program, []byte("#!/bin/sh\necho \"$@\" >>'"+program+".ran'\nexit 1\n"), 0o755)).To(Succeed())
	DeferCleanup(func() { Expect(program + ".ran").NotTo(BeAnExistingFile()) })
	return program
}

func edited(from, to string) string { return strings.Replace(lines, from, to, 1) }

func leftOut(path, why string) OmegaMatcher {
	return And(HaveField("Path", path), HaveField("Why", ContainSubstring(why)))
}

func needsMergeTree(p *project) {
	if _, err := p.try("git", "merge-tree", "--write-tree", "HEAD", "HEAD"); err != nil {
		Skip("combining edits within a file takes git 2.38")
	}
}
