package container

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"pgregory.net/rapid"

	"github.com/troupe-agent/troupe/sandbox"
)

var shells = []struct {
	name string
	bare bool
}{{"dash", false}, {"dash", true}, {"busybox", false}, {"bash", false}, {"bash", true}}

var _ = Describe("a box", func() {
	for _, shell := range shells {
		Describe(fmt.Sprintf("over %s (alone in the image: %t)", shell.name, shell.bare), func() { describeBox(shell.name, shell.bare) })
	}
})

func describeBox(shell string, bare bool) {
	var box sandbox.Box
	BeforeEach(func(ctx context.Context) {
		c, ok := image(GinkgoT().TempDir(), shell, bare)
		if !ok {
			Skip("this machine lacks " + shell + " or user namespaces")
		}
		var err error
		box, err = c.Open(ctx, local{}, "session", []string{"PAGER=cat", "not a name=1"})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(box.Close)
	})
	sh := func(script string) string {
		GinkgoHelper()
		code, stdout, stderr, err := run(box, "sh", "-c", script)
		Expect(err).NotTo(HaveOccurred())
		return fmt.Sprintf("%d|%s|%s", code, stdout, stderr)
	}
	start := func(script string) (sandbox.Process, *gbytes.Buffer) {
		GinkgoHelper()
		r, w, err := os.Pipe()
		Expect(err).NotTo(HaveOccurred())
		defer w.Close()
		process, err := box.Start(context.Background(), sandbox.Command{Argv: []string{"sh", "-c", script}, Stdout: w, Stderr: w})
		Expect(err).NotTo(HaveOccurred())
		output := gbytes.NewBuffer()
		go func() { _, _ = io.Copy(output, r); r.Close(); output.Close() }()
		return process, output
	}
	sleepers := func() string {
		return sh(`/usr/bin/pgrep -r S,R,T -a '^sleep$' | /usr/bin/cut -d' ' -f3 | /usr/bin/sort`)
	}

	It("keeps stdout, stderr and the exit code apart, and gives no input", func() {
		Expect(sh(`printf 'out\n\n'; printf err >&2; read line; exit 7`)).To(Equal("7|out\n\n|err"))
		Expect(sh(`kill -KILL $$`)).To(Equal("137||"))
		Expect(sh(`echo "$PAGER" "$LANG" "${LC_ALL-unset}"; echo /proc/self/fd/[4-9]`)).To(Equal("0|cat C.UTF-8 unset\n/proc/self/fd/[4-9]\n|"))
	})

	It("takes no output for its own", func() {
		Expect(sh(`printf '0+0 records in\n0+0 records out\n'`)).To(Equal("0|0+0 records in\n0+0 records out\n|"))
		Expect(sh(`printf '\000z 2.1 \000\036'; exit 3`)).To(Equal("3|z 2.1 \x1e|"))
	})

	It("runs commands at once, each with its own output", func() {
		var group sync.WaitGroup
		for n := range 6 {
			group.Go(func() {
				defer GinkgoRecover()
				line := strings.Repeat(fmt.Sprint(n), 6000) + "\n"
				Expect(sh(fmt.Sprintf(`for i in 1 2 3 4 5 6 7 8 9 0 1 2; do printf %%s '%s'; done; exit %d`, line, n))).To(Equal(fmt.Sprintf("%d|%s|", n, strings.Repeat(line, 12))))
			})
		}
		group.Wait()
	})

	It("returns when the program exits, and goes on passing its children's output", func() {
		process, output := start(`/bin/mkfifo go; (read x <go; echo late) & echo ok`)
		Expect(process.Wait()).To(Equal(0))
		Expect(sh(`echo >go`)).To(Equal("0||"))
		Eventually(output.Closed).Should(BeTrue())
		Expect(string(output.Contents())).To(Equal("ok\nlate\n"))
	})

	It("kills all of one command's processes, however they hide, and no other's", func() {
		start(`/bin/sleep 600`)
		process, output := start(`trap '' TERM; (/usr/bin/setsid /usr/bin/env -i /bin/sleep 601 >/dev/null 2>&1 &); echo so far; ulimit -S -f unlimited; /bin/sleep 602; :`)
		Eventually(sleepers).Should(Equal("0|600\n601\n602\n|"))
		process.Kill()
		Expect(process.Wait()).To(Equal(137))
		Eventually(output).Should(gbytes.Say("^so far\n$"))
		Eventually(sleepers).Should(Equal("0|600\n|"))
	})

	It("says that a program is missing or cannot be executed", func() {
		Expect(sh(`echo >plain`)).To(Equal("0||"))
		for _, program := range []string{"no-such-program", "./plain", "/", "-x", ""} {
			_, _, _, err := run(box, program)
			Expect(err).To(MatchError(sandbox.ErrUnexecutable), program)
		}
	})

	It("leaves no zombies behind its commands", func() {
		for range 20 {
			sh(":")
		}
		Eventually(func() string { return sh(`/usr/bin/pgrep -c -r Z`) }).Should(MatchRegexp(`^.\|[012]\n`))
	})

	It("ends, with the outcome unknown, when its shell is killed", func() {
		process, _ := start(`kill -KILL -1; /bin/sleep 600`)
		_, err := process.Wait()
		Expect(err).To(HaveOccurred())
		Eventually(box.Done()).Should(BeClosed())
	})

	if !bare {
		It("passes on a line that is not finished", func() {
			_, output := start(`printf waiting; sleep 600`)
			Eventually(output).Should(gbytes.Say("waiting"))
		})

		It("leaves signals as a program expects them, and to the command that sends them", func() {
			start(`/bin/sleep 600`)
			// Signals from 32 up are the C library's: under make, some are inherited as ignored.
			Expect(sh(`/bin/grep SigIgn /proc/self/status`)).To(MatchRegexp(`SigIgn:\s\w{8}[08]0{6}[04]\n`), "busybox's own sh -c ignores SIGQUIT")
			Expect(sh(`kill 0`)).To(Equal("143||"))
			Eventually(sleepers).Should(Equal("0|600\n|"))
		})
	}
}

func TestAnyBytesMakeTheRoundTrip(t *testing.T) {
	for _, shell := range shells {
		t.Run(fmt.Sprint(shell), func(t *testing.T) {
			c, ok := image(t.TempDir(), shell.name, shell.bare)
			if !ok {
				t.Skip("this machine lacks the shell, or user namespaces")
			}
			box, err := c.Open(t.Context(), local{}, "session", nil)
			if err != nil {
				t.Fatal(err)
			}
			defer box.Close()
			piece := rapid.OneOf(
				rapid.Map(rapid.ByteRange(1, 255), func(b byte) string { return string([]byte{b}) }),
				rapid.SampledFrom([]string{"'", "\n", `\`, "$(", "\x1e", "\x01", "\x7f", "\x81", "\x88", "\xe2", "é", "*", "0+0 records in\n"}),
			)
			words := rapid.Map(rapid.SliceOfN(piece, 0, 40), func(pieces []string) string { return strings.Join(pieces, "") })
			for seed := range 60 {
				text := words.Example(seed)
				code, stdout, _, err := run(box, "sh", "-c", `printf %s "$1"`, "sh", text)
				if code != 0 || err != nil || stdout != text {
					t.Fatalf("sent %q, got %q, exit code %d, error %v", text, stdout, code, err)
				}
			}
		})
	}
}

func TestTheMarkIsFoundHoweverOutputIsCut(t *testing.T) {
	file, err := os.CreateTemp(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	rapid.Check(t, func(t *rapid.T) {
		noise := rapid.StringOf(rapid.SampledFrom([]rune("\x1eMA0\n")))
		before, after := noise.Draw(t, "before"), noise.Draw(t, "after")
		from, _ := file.Seek(0, io.SeekEnd)
		s := &stream{file: file, mark: []byte("\x1eMARK")}
		var codes []int
		for rest := before + "\x1eMARK042\n" + after; rest != ""; {
			size := rapid.IntRange(1, len(rest)).Draw(t, "size")
			if code, exited := s.write([]byte(rest[:size])); exited {
				codes = append(codes, code)
			}
			rest = rest[size:]
		}
		passed, _ := io.ReadAll(io.NewSectionReader(file, from, 1<<20))
		if string(passed) != before+after || fmt.Sprint(codes) != "[42]" {
			t.Fatalf("passed %q with the codes %v", passed, codes)
		}
	})
}
