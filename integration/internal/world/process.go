package world

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/creack/pty"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
)

// Process is a command that a spec started.
type Process struct {
	Cmd *exec.Cmd
	// Out and Err fill as it writes. On a terminal, all goes to Out.
	Out, Err *gbytes.Buffer
	terminal *os.File
	exited   chan struct{}
}

// Launch starts a prepared command. Streams that it has not set are captured.
func Launch(cmd *exec.Cmd) *Process {
	GinkgoHelper()
	p := &Process{Cmd: cmd, Out: gbytes.NewBuffer(), Err: gbytes.NewBuffer(), exited: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = p.Out
	}
	if cmd.Stderr == nil {
		cmd.Stderr = p.Err
	}
	Expect(cmd.Start()).To(Succeed())
	go func() { _ = cmd.Wait(); close(p.exited) }()
	return p
}

// Start starts troupe with no terminal and no input.
func (w *World) Start(args ...string) *Process {
	GinkgoHelper()
	return Launch(w.Command(w.Binary, args...))
}

// StartOnTerminal starts troupe in the foreground of a terminal of its own.
func (w *World) StartOnTerminal(args ...string) *Process {
	GinkgoHelper()
	p := &Process{Cmd: w.Command(w.Binary, args...), Out: gbytes.NewBuffer(), Err: gbytes.NewBuffer(), exited: make(chan struct{})}
	p.Cmd.SysProcAttr.Setctty = true
	var err error
	p.terminal, err = pty.StartWithAttrs(p.Cmd, &pty.Winsize{Rows: 40, Cols: 120}, p.Cmd.SysProcAttr)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(p.HangUp)
	go func() {
		_, _ = io.Copy(p.Out, p.terminal) // it ends with EIO once the other side is closed
		_ = p.Cmd.Wait()
		close(p.exited)
	}()
	return p
}

// Troupe runs troupe to its end.
func (w *World) Troupe(args ...string) *Process {
	GinkgoHelper()
	p := w.Start(args...)
	p.Wait()
	return p
}

// OK runs troupe, which must exit with 0, and returns its stdout.
func (w *World) OK(args ...string) string {
	GinkgoHelper()
	return w.Start(args...).Exits(0).Stdout()
}

// Run runs a task with commands approved, to its end.
func (w *World) Run(args ...string) *Process {
	GinkgoHelper()
	return w.Troupe(append([]string{"run", "--auto-approve", "do the task"}, args...)...)
}

// Detach starts a task in the background, and returns its session's id.
func (w *World) Detach(args ...string) string {
	GinkgoHelper()
	return strings.TrimSpace(w.OK(append([]string{"run", "--detach", "do the task"}, args...)...))
}

// Wait returns the exit code, or 128 plus the signal.
func (p *Process) Wait() int {
	GinkgoHelper()
	Eventually(p.exited).Should(BeClosed(), func() string { return "still running:\n" + p.Output() })
	if status := p.Cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return p.Cmd.ProcessState.ExitCode()
}

// Exits waits for the process, which must exit with code.
func (p *Process) Exits(code int) *Process {
	GinkgoHelper()
	Expect(p.Wait()).To(Equal(code), p.Output)
	return p
}

// Refuses waits for the process, which must exit with 2 and one line on stderr that holds each of the texts.
func (p *Process) Refuses(texts ...string) {
	GinkgoHelper()
	Expect(p.Exits(2).Stderr()).To(MatchRegexp(`^troupe: [^\n]+\n$`))
	for _, text := range texts {
		Expect(p.Stderr()).To(ContainSubstring(text))
	}
}

// Stdout is what it has written there so far.
func (p *Process) Stdout() string { return string(p.Out.Contents()) }

// Stderr is what it has written there so far.
func (p *Process) Stderr() string { return string(p.Err.Contents()) }

// Output is Stdout and then Stderr.
func (p *Process) Output() string { return p.Stdout() + p.Stderr() }

// Sees waits until the output after the last match matches a regular expression.
func (p *Process) Sees(pattern string) *Process {
	GinkgoHelper()
	Eventually(p.Out).Should(gbytes.Say("%s", pattern))
	return p
}

// Type presses keys on its terminal.
func (p *Process) Type(keys string) *Process {
	GinkgoHelper()
	_, err := p.terminal.WriteString(keys)
	Expect(err).NotTo(HaveOccurred())
	return p
}

// HangUp closes its terminal.
func (p *Process) HangUp() { _ = p.terminal.Close() }

// Signal signals the process alone.
func (p *Process) Signal(signal syscall.Signal) {
	GinkgoHelper()
	Expect(p.Cmd.Process.Signal(signal)).To(Succeed())
}
