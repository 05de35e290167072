package supervisor_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/supervisor"
)

// Script asks the daemon to run a shell script through the caller's launcher, and for what it prints.
type Script struct {
	messages.Reply[string]
	Text, Input string
}

func runScript(ctx context.Context, from supervisor.Incoming, script *Script) (string, error) {
	stdin, feed, _ := os.Pipe()
	output, stdout, _ := os.Pipe()
	defer output.Close()
	spawn := &messages.Spawn{Argv: []string{"sh", "-c", script.Text}, Env: os.Environ()}
	process, err := supervisor.Send(ctx, from.Peer, spawn, stdin, stdout, stdout)
	_, _ = stdin.Close(), stdout.Close()
	go func() { _, _ = feed.WriteString(script.Input); _ = feed.Close() }()
	if err != nil {
		return "", err
	}
	printed, _ := io.ReadAll(output)
	code, err := supervisor.Send(ctx, from.Peer, &messages.Reap{Process: process})
	if err == nil && code != 0 {
		err = messages.Refuse("exit code %d", code)
	}
	return string(printed), err
}

var _ = Describe("the daemon's socket", func() {
	var (
		client *supervisor.Client
		starts atomic.Int64
		// die ends the daemon that is up.
		die atomic.Pointer[func()]
	)
	call := func(script *Script) (string, error) { return supervisor.Call(context.Background(), client, script) }
	BeforeEach(func() {
		starts.Store(0)
		routes := supervisor.Routes{}
		supervisor.Handle(routes, runScript)
		supervisor.Handle(routes, func(context.Context, supervisor.Incoming, *messages.Status) (messages.DaemonStatus, error) {
			panic("boom")
		})
		client = &supervisor.Client{
			StateDir: filepath.Join(GinkgoT().TempDir(), strings.Repeat("longer than a socket's path ", 5)),
			Launcher: &supervisor.Launcher{},
			Start: func(_ context.Context, lock *os.File) error {
				server, err := supervisor.Listen(lock, messages.Build{})
				if err == nil {
					starts.Add(1)
					die.Store(new(sync.OnceFunc(func() { server.Close(); _ = lock.Close() })))
					go server.Serve(routes)
				}
				return err
			},
		}
		Expect(call(&Script{Text: "echo up"})).To(Equal("up\n"))
		DeferCleanup(func() { client.Close(); (*die.Load())() })
	})

	It("passes each request its own descriptors, however many and however large", func() {
		var calls sync.WaitGroup
		for n := range 24 {
			calls.Go(func() {
				defer GinkgoRecover()
				input := strings.Repeat(string(rune('a'+n)), 1+n*n*1000)
				Expect(call(&Script{Text: "cat", Input: input})).To(Equal(input))
			})
		}
		calls.Wait()
	})

	It("carries back a problem, a handler's panic and an unknown request, and stays open", func() {
		Expect(call(&Script{Text: "kill -9 $$"})).Error().To(MatchError("exit code 137"))
		Expect(supervisor.Call(context.Background(), client, &messages.Status{})).Error().To(MatchError(ContainSubstring("internal error in Status")))
		Expect(supervisor.Call(context.Background(), client, &messages.Backup{})).Error().To(MatchError(ContainSubstring("too old")))
		Expect(starts.Load()).To(BeEquivalentTo(1))
	})

	It("is opened again when it dies: what it left running is ended, the launcher rejoins, and the call is repeated", func() {
		var rejoined atomic.Int64
		client.OnReconnect(func(context.Context, *supervisor.Peer) error { rejoined.Add(1); return nil })
		mark, answered := filepath.Join(GinkgoT().TempDir(), "pid"), make(chan string, 1)
		go func() {
			printed, _ := call(&Script{Input: mark, Text: `mark=$(cat)
				if [ -e "$mark" ]; then kill -0 "$(cat "$mark")" 2>/dev/null || echo alone; else echo $$ > "$mark"; exec sleep 600; fi`})
			answered <- printed
		}()
		Eventually(mark).Should(BeAnExistingFile())
		(*die.Load())()
		Eventually(answered).Should(Receive(Equal("alone\n")))
		Expect([]int64{starts.Load(), rejoined.Load()}).To(Equal([]int64{2, 1}))
	})

	It("belongs to one daemon at a time", func() {
		Expect(supervisor.Lock(client.StateDir)).Error().To(MatchError(supervisor.ErrLocked))
	})
})
