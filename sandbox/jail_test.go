//go:build linux

package sandbox_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing/iotest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/troupe-agent/troupe/sandbox"
)

// family is a command whose processes all hold one pipe, which so tells whether any is alive.
type family struct {
	sandbox.Process
	pipe *os.File
}

func startFamily(jail *sandbox.Jail, script string) family {
	GinkgoHelper()
	pipe, theirs, err := os.Pipe()
	Expect(err).NotTo(HaveOccurred())
	defer theirs.Close()
	DeferCleanup(pipe.Close)
	process := must(jail.Start(context.Background(), sandbox.Command{Argv: []string{"sh", "-c", script}, Stdout: theirs}))
	theirs.Close()
	Expect(bufio.NewReader(pipe).ReadString('\n')).To(Equal("up\n"))
	return family{process, pipe}
}

func (f family) alive() bool {
	polled := []unix.PollFd{{Fd: int32(f.pipe.Fd())}}
	for {
		if _, err := unix.Poll(polled, 0); err == nil {
			return polled[0].Revents&unix.POLLHUP == 0
		}
	}
}

// stray leaves its parent, session and environment, and ignores SIGTERM.
const stray = `(env -i setsid sh -c 'trap "" TERM; echo up; exec sleep 600' &)`

var _ = DescribeTableSubtree("A jail", func(level sandbox.Level) {
	var policy sandbox.Policy
	ctx := context.Background()
	BeforeEach(func() { policy, _ = newPolicy(level) })

	It("reports exit codes, and 128 plus a signal", func() {
		jail := open(policy)
		for script, want := range map[string]int{"true": 0, "exit 7": 7, "kill -TERM $$": 143, "kill -SEGV $$": 139} {
			_, code := run(jail, "sh", "-c", "ulimit -c 0; "+script)
			Expect(code).To(Equal(want), script)
		}
	})

	It("passes directory, arguments and environment byte for byte", func() {
		write(policy.Dir+"/caf\xe9/file", "")
		policy.Env = append(policy.Env, "KEPT=base", "OVER=base")
		long := strings.Repeat("x", 100_000)
		var output bytes.Buffer
		Expect(sandbox.Run(ctx, open(policy), sandbox.Command{
			Argv: []string{"sh", "-c", `echo "$(pwd) $KEPT $OVER $0 ${#3}"`, "\xff", long, long, long},
			Dir:  "caf\xe9", Env: []string{"OVER=\xfe"},
		}, nil, &output, nil)).To(BeZero())
		Expect(output.String()).To(Equal(policy.Dir + "/caf\xe9 base \xfe \xff 100000\n"))
	})

	It("tells a program that cannot be executed from other failures", func() {
		jail := open(policy)
		write(policy.Dir+"/garbage", "\x00\x01")
		for _, program := range []string{"no-such-program", "./missing", "./garbage", "/etc/passwd", "/usr", ""} {
			Expect(jail.Start(ctx, sandbox.Command{Argv: []string{program}})).Error().To(MatchError(sandbox.ErrUnexecutable), program)
		}
		Expect(jail.Start(ctx, sandbox.Command{Argv: []string{"true"}, Dir: "gone"})).Error().To(
			And(MatchError(ContainSubstring("cannot enter")), Not(MatchError(sandbox.ErrUnexecutable))))
		Expect(jail.Start(ctx, sandbox.Command{Argv: []string{"true", strings.Repeat("x", 200_000)}})).Error().To(
			MatchError(ContainSubstring("argument list too long")))
		succeeds(jail, "true")
	})

	It("keeps concurrent commands apart", func() {
		jail := open(policy)
		var group sync.WaitGroup
		for i := range 40 {
			group.Go(func() {
				defer GinkgoRecover()
				output, code := run(jail, "sh", "-c", fmt.Sprintf("echo %d; exit %d", i, i))
				Expect([]any{output, code}).To(Equal([]any{fmt.Sprintln(i), i}))
			})
		}
		group.Wait()
	})

	It("kills one command's whole tree, and no other's", func() {
		jail := open(policy)
		other, doomed := startFamily(jail, stray), startFamily(jail, stray+"; sleep 600")
		doomed.Kill()
		Expect(doomed.Wait()).To(Equal(137))
		Eventually(doomed.alive).Should(BeFalse())
		Expect(other.Wait()).To(BeZero())
		Expect(other.alive()).To(BeTrue())
		other.Kill()
		Eventually(other.alive).Should(BeFalse())
	})

	It("kills a command that keeps forking", func() {
		forking := startFamily(open(policy), "echo up; for i in $(seq 300); do setsid sleep 600 & done; wait")
		forking.Kill()
		Eventually(forking.alive).Should(BeFalse())
	})

	It("leaves no process once Close returns", func() {
		jail := open(policy)
		left, running := startFamily(jail, stray), startFamily(jail, "echo up; sleep 600")
		Expect(jail.Close()).To(Succeed())
		Expect([]bool{left.alive(), running.alive()}).To(HaveEach(BeFalse()))
		Expect(running.Wait()).To(Equal(137))
		Expect(jail.Done()).To(BeClosed())
		Expect(jail.Start(ctx, sandbox.Command{Argv: []string{"true"}})).Error().To(MatchError(ContainSubstring("has ended")))
	})

	It("reports an unknown outcome when its helper dies", func() {
		open(policy)
		var helper *exec.Cmd
		jail := must(sandbox.Open(ctx, policy, func(_ context.Context, level sandbox.Level, socket *os.File) error {
			helper = sandbox.Helper(level)
			helper.ExtraFiles = []*os.File{socket}
			return helper.Start()
		}))
		stdin, keep, _ := os.Pipe()
		defer stdin.Close()
		defer keep.Close()
		process := must(jail.Start(ctx, sandbox.Command{Argv: []string{"cat"}, Stdin: stdin}))
		Expect(helper.Process.Kill()).To(Succeed())
		Expect(helper.Wait()).NotTo(Succeed())
		_, err := process.Wait()
		Expect(err).To(MatchError(ContainSubstring("has ended")))
		Expect(jail.Done()).To(BeClosed())
	})

	It("leaks none of the launcher's descriptors or variables", func() {
		GinkgoT().Setenv("LAUNCHER_CANARY", "1")
		leak := must(unix.Open("/", unix.O_RDONLY, 0))
		defer unix.Close(leak)
		jail := open(policy)
		Expect(strings.Fields(succeeds(jail, "ls /proc/$$/fd; true"))).To(ConsistOf("0", "1", "2"))
		Expect(succeeds(jail, "env; cat /proc/$PPID/environ || true")).NotTo(ContainSubstring("CANARY"))
	})

	It("gives a temporary HOME, or a lasting one", func() {
		jail := open(policy)
		home := succeeds(jail, `mkdir -p ~/a/b; chmod 555 ~/a; printf %s ~`)
		Expect(jail.Close()).To(Succeed())
		Expect(home).NotTo(BeADirectory())
		policy.Home = tempDir() + "/new"
		succeeds(open(policy), "echo kept > ~/note")
		Expect(succeeds(open(policy), "cat ~/note")).To(Equal("kept\n"))
	})

	It("limits memory", func() {
		policy.MemoryLimitMiB = 32
		jail := open(policy)
		succeeds(jail, "dd if=/dev/zero of=/dev/null bs=1M count=1")
		fails(jail, "dd if=/dev/zero of=/dev/null bs=64M count=1")
	})

	Describe("through Run", func() {
		It("copies all three streams", func() {
			input := strings.Repeat("line\n", 100_000)
			var stdout, stderr bytes.Buffer
			command := sandbox.Command{Argv: []string{"sh", "-c", "cat; echo oops >&2"}}
			Expect(sandbox.Run(ctx, open(policy), command, strings.NewReader(input), &stdout, &stderr)).To(BeZero())
			Expect(stdout.String()).To(Equal(input))
			Expect(stderr.String()).To(Equal("oops\n"))
		})

		It("waits for neither a leftover child nor a silent stdin", func() {
			silent, keep := io.Pipe()
			defer keep.Close()
			var stdout bytes.Buffer
			command := sandbox.Command{Argv: []string{"sh", "-c", "sleep 600 & head -c 300000 /dev/zero"}}
			Expect(sandbox.Run(ctx, open(policy), command, silent, &stdout, nil)).To(BeZero())
			Expect(stdout.Len()).To(Equal(300_000))
		})

		It("does not pass a failed read off as the end of input", func() {
			broken := errors.New("broken")
			_, err := sandbox.Run(ctx, open(policy), sandbox.Command{Argv: []string{"cat"}}, iotest.ErrReader(broken), nil, nil)
			Expect(err).To(MatchError(broken))
		})

		It("kills the command when the context ends", func() {
			jail := open(policy)
			ctx, cancel := context.WithCancel(ctx)
			started, stdout := io.Pipe()
			go func() {
				_, _ = started.Read(make([]byte, 8))
				cancel()
			}()
			_, err := sandbox.Run(ctx, jail, sandbox.Command{Argv: []string{"sh", "-c", "echo up; sleep 600"}}, nil, stdout, nil)
			Expect(err).To(MatchError(context.Canceled))
		})
	})
}, Entry("at full", sandbox.Full), Entry("at partial", sandbox.Partial), Entry("at none", sandbox.None))

var _ = Describe("Open", func() {
	It("refuses a policy that it cannot follow, and says why", func() {
		policy, home := newPolicy(sandbox.Full)
		open(policy)
		for path, reason := range map[string]string{"relative": "not an absolute path", home + "/gone": "no such file"} {
			policy.Write = []string{path}
			Expect(sandbox.Open(context.Background(), policy, sandbox.LaunchHere)).Error().To(
				And(MatchError(ContainSubstring(reason)), Not(MatchError(sandbox.ErrUnavailable))))
		}
	})

	It("never settles for a helper of a weaker level", func() {
		policy, _ := newPolicy(sandbox.Full)
		Expect(sandbox.Open(context.Background(), policy, func(ctx context.Context, _ sandbox.Level, socket *os.File) error {
			return sandbox.LaunchHere(ctx, sandbox.None, socket)
		})).Error().To(MatchError(ContainSubstring("cannot enforce")))
	})

	It("gives up on a silent helper when the context ends", func() {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		Expect(sandbox.Open(ctx, sandbox.Policy{Level: sandbox.None}, func(_ context.Context, _ sandbox.Level, socket *os.File) error {
			DeferCleanup(unix.Close, must(unix.FcntlInt(socket.Fd(), unix.F_DUPFD_CLOEXEC, 0)))
			cancel()
			return nil
		})).Error().To(MatchError(context.Canceled))
	})

	It("says that isolation is unavailable where namespaces are denied", func() {
		policy, _ := newPolicy(sandbox.Full)
		Expect(attempted(open(policy), "open")).To(HavePrefix("full " + sandbox.ErrUnavailable.Error()))
	})
})
