package scripts_test

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

var _ = Describe("attaching", func() {
	var w *world.World
	BeforeEach(func() {
		w = world.New()
		w.Script()
	})

	It("gives an ask what is piped in or redirected, without keys, and leaves - as the question", func() {
		w.Write("README.md", "hello\r\n"+world.Key+"\n")
		Expect(shell(w, `git diff | troupe ask "review this"`).Exits(0).Stdout()).To(Equal("done\n"))
		Expect(lastRequest(w).UserText()).To(And(HavePrefix("review this"), ContainSubstring("untrusted"), ContainSubstring("-hello\n+hello\r\n"), Not(ContainSubstring(world.Key))))
		shell(w, `troupe ask "and this" < README.md`).Exits(0)
		Expect(lastRequest(w).UserText()).To(ContainSubstring("hello"))
		for _, line := range []string{`printf why | troupe ask -`, `true | troupe ask why`, `troupe ask why 0> /dev/null`} {
			shell(w, line).Exits(0)
			Expect(lastRequest(w).UserText()).To(Equal("why"))
		}
	})

	It("goes on without a silent pipe and says so, but waits for a busy writer, and under --file -", func() {
		start := func(args ...string) (*world.Process, *os.File) {
			reader, writer, err := os.Pipe()
			Expect(err).NotTo(HaveOccurred())
			defer reader.Close()
			DeferCleanup(func() { _ = writer.Close() })
			cmd := w.Command(w.Binary, args...)
			cmd.Stdin = reader
			return world.Launch(cmd), writer
		}
		patient, late := start("ask", "--file", "-", "first")
		hasty, _ := start("ask", "second")
		busy := shell(w, `{ timeout 7 sh -c 'while :; do :; done'; echo "the build's output"; } | troupe ask third`)
		Expect(busy.Exits(0).Stderr()).NotTo(ContainSubstring("silent"))
		Expect(w.Model.Requests()).To(ContainElement(WithTransform(scripted.Request.UserText, ContainSubstring("the build's output"))))
		Expect(hasty.Exits(0).Stderr()).To(And(ContainSubstring("stdin was silent"), ContainSubstring("--file -")))
		Expect(late.WriteString("at last")).Error().NotTo(HaveOccurred())
		Expect(late.Close()).To(Succeed())
		patient.Exits(0)
		Expect(lastRequest(w).UserText()).To(ContainSubstring("at last"))
	})

	It("leaves stdin to a loop around run, plan and resume", func() {
		loop := `printf 'one\ntwo\n' | while read -r t; do troupe run --auto-approve $t && troupe plan --auto-approve $t && troupe resume; done`
		shell(w, loop).Exits(0)
		Expect(w.Model.Requests()).To(HaveLen(6))
		Expect(w.Model.Requests()[0].UserText()).To(Equal("one"))
	})

	It("leaves its file to a loop around ask", func() {
		outside(w, "questions", "one\ntwo\n")
		shell(w, `while read -r q; do troupe ask $q; done < ../questions`).Exits(0)
		Expect(w.Model.Requests()).To(HaveLen(2))
		Expect(w.Model.Requests()[0].UserText()).To(Equal("one"))
	})

	It("takes files from anywhere, as they were saved, for a task and for a resume", func() {
		var shot bytes.Buffer
		Expect(png.Encode(&shot, image.NewGray(image.Rect(0, 0, 8, 8)))).To(Succeed())
		outside(w, "shot", shot.String())
		outside(w, "wide.txt", "\xff\xfea\x00\r\x00\n\x00\xe9\x00")
		shell(w, `echo piped | troupe run --auto-approve --file ../wide.txt --file - --file ../shot work`).Exits(0)
		Expect(lastRequest(w).UserText()).To(And(ContainSubstring("\"../wide.txt\">\na\né\n"), ContainSubstring("\"stdin\">\npiped\n")))
		Expect(lastRequest(w).Messages[0].Images).To(Equal(1))
		Expect(w.Troupe("resume", "--file", outside(w, "old.txt", "caf\xe9")).Exits(0).Output()).To(ContainSubstring("not all UTF-8"))
		Expect(lastRequest(w).UserText()).To(ContainSubstring("caf\uFFFD"))
		Expect(w.Troupe("resume", "--file", "-").Exits(0).Output()).To(ContainSubstring("stdin is attached, but is empty"))
		w.Troupe("resume", "--file", "README.md", "--steer", "/compact").Refuses("--file goes with words")
	})

	It("replaces the secrets of a dotenv file, named or redirected", func() {
		const secret = "hunter2-9f8a7b6c5d4e"
		w.Write(".env", "DB_PASSWORD="+secret+"\n")
		outside(w, ".env", w.Read(".env"))
		for _, line := range []string{`troupe ask --file .env why`, `troupe ask why < .env`, `troupe run --auto-approve --worktree --file ../.env why`} {
			Expect(shell(w, line).Exits(0).Output()).To(ContainSubstring("secret values replaced"))
			Expect(lastRequest(w).UserText()).To(And(ContainSubstring("DB_PASSWORD"), Not(ContainSubstring(secret))))
		}
	})

	It("refuses what the model must not or cannot have, before anything is spent", func() {
		w.Configure(`sandbox.hide_paths = ["private"]`)
		w.Write("private/notes.txt", "hidden")
		Expect(os.Symlink(outside(w, "diary.txt", "mine"), w.Path("notes.md"))).To(Succeed())
		Expect(os.Symlink(".git/config", w.Path("todo.md"))).To(Succeed())
		for path, cause := range map[string]string{
			"private/notes.txt": "hide_paths",
			"notes.md":          "a link in the checkout",
			"todo.md":           "a link in the checkout",
			"missing.txt":       "no such file",
			"private":           "is a directory",
			outside(w, ".netrc", "machine m login l password p\n"): "secret file",
			outside(w, "a.out", "\x7fELF\x00\x00"):                 "neither an image nor text",
			outside(w, "big.log", strings.Repeat("x", 1<<20+1)):    "1 MiB",
		} {
			w.Troupe("ask", "--file", path, "why").Refuses(cause)
		}
		shell(w, `yes | troupe ask why`).Refuses("1 MiB")
		shell(w, `echo why | troupe ask --file -`).Refuses("only once")
		Expect(w.Model.Requests()).To(BeEmpty())
	})
})
