package filetools_test

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

func TestFileTools(t *testing.T) { world.RunSuite(t, "file tools") }

type args = map[string]any

var finish = scripted.Finish("done")

func results(w *world.World) []string {
	requests := w.Model.Requests()
	return requests[len(requests)-1].Results()
}

func read(path string) scripted.Reply { return scripted.Use("read_file", args{"path": path}) }

// writesBack reads a file, and overwrites it with what it was shown and one more line.
func writesBack(path string) scripted.Script {
	return func(_ context.Context, request scripted.Request) scripted.Reply {
		switch len(request.Results()) {
		case 0:
			return read(path)
		case 1:
			shown := regexp.MustCompile(`(?m)^\d+\t|^\[.*\n`).ReplaceAllString(request.LastResult(), "")
			return scripted.Use("apply_edit", args{"path": path, "edits": []args{{"kind": "overwrite", "new_string": shown + "more\n"}}})
		}
		return finish
	}
}

var _ = Describe("a model", func() {
	var w *world.World
	BeforeEach(func() { w = world.New() })

	It("may use another harness's arguments, which a hook sees as troupe's, and no others", func() {
		w.Write("data/a.txt", "one\ntwo\ntwo\n")
		w.Commit()
		w.Script(
			scripted.Use("read_file", args{"file_path": "data/a.txt", "offset": 3}),
			scripted.Use("apply_edit", args{"filePath": "data/a.txt", "oldString": "two", "newString": "2", "replaceAll": true}),
			scripted.Use("run_command", args{"command": "rm -r data", "inside": "sub"}),
			scripted.Use("run_command", args{"cmd": []string{"rm", "-r", "data"}}),
			finish)
		w.Write(w.ConfigFile(), w.Read(w.ConfigFile())+`
[[hooks.before_tool]]
tools = ["run_command"]
command = ["sh", "-c", "cat >&2; exit 2"]
`)
		w.Run().Exits(0)
		Expect(results(w)).To(HaveExactElements("3\ttwo\n", ContainSubstring("2 replacements"), ContainSubstring("there is no inside"), ContainSubstring(`{"command":"rm -r data"}`)))
		Expect(w.Read("data/a.txt")).To(Equal("one\n2\n2\n"))
	})

	It("finds files and context, but nothing hidden, ignored or withheld", func() {
		w.Write(".gitignore", "ignored.txt\n")
		for _, name := range []string{"src/a.txt", "private/b.txt", "ignored.txt"} {
			w.Write(name, "above\nneedle\n")
		}
		w.Commit()
		w.Write(".env", "PORT=1\nTOKEN=hunter2hunter2\n")
		w.Serve(scripted.Turns(
			scripted.Use("find_files", args{"pattern": "*.txt"}), scripted.Use("search", args{"pattern": "needle|PORT", "context": 1}),
			scripted.Use("search", args{"pattern": "needle|hunter2", "files_only": true}), scripted.Say("Found."),
		), `sandbox.hide_paths = ["private"]`)
		w.OK("ask", "where?")
		Expect(results(w)).To(HaveExactElements("src/a.txt\n", ".env:1:PORT=1\n.env-2-TOKEN=troupe-withheld\n--\nsrc/a.txt-1-above\nsrc/a.txt:2:needle\n", "src/a.txt\n"))
	})

	It("cannot write back a file that is not UTF-8, by an edit or a command", func() {
		w.Write("menu.txt", "caf\xe9\n")
		w.Commit()
		w.Serve(writesBack("menu.txt"))
		w.Run().Exits(0)
		Expect(results(w)).To(HaveEach(ContainSubstring("not UTF-8")))
		w.Script(scripted.Run("echo caf\ufffd >menu.txt"), finish)
		w.Run().Exits(0)
		Expect(w.Read("menu.txt")).To(Equal("caf\xe9\n"))
	})

	DescribeTable("keeps the provider's key in a file that it writes back", func(key string, shown bool) {
		w.Write("client.py", "key = '"+key+"'\n")
		w.Commit()
		w.Serve(writesBack("client.py"))
		w.With("MOCK_KEY=" + key).Run().Exits(0)
		Expect(w.Read("client.py")).To(Equal("key = '" + key + "'\nmore\n"))
		Expect(strings.Contains(w.OK("attach", "--raw"), key)).To(Equal(shown))
	}, Entry("without seeing a secret one", world.Key, false), Entry("and sees one that is no secret", "lm-studio", true))

	It("may write the mark's text only until it has stood for a key, even after a restart", func() {
		w.Write("client.py", world.Key+"\n")
		w.Commit()
		w.Serve(scripted.InOrder(
			scripted.Create("log.py", "[redacted]\n"), read("log.py"), scripted.Run("echo '[redacted]' >>log.py"), read("client.py"), finish,
			scripted.Run("echo '[redacted]' >client.py"), scripted.Create("copy.py", "[redacted]\n"), finish))
		w.Run().Exits(0)
		w.OK("daemon", "stop")
		w.OK("resume", "--auto-approve", "--steer", "go on")
		all := results(w)
		Expect(all[len(all)-2:]).To(HaveEach(ContainSubstring("stands for a key")))
		Expect([]string{w.Read("log.py"), w.Read("client.py"), w.Read("copy.py")}).To(Equal([]string{"[redacted]\n[redacted]\n", world.Key + "\n", ""}))
	})

	DescribeTable("may not write a mark that stood for a key in an earlier session", func(readsIt bool, command ...string) {
		w.Script(read("README.md"), finish)
		w.OK("run", "--auto-approve", "--session-id", "first", "use the key "+world.Key)
		replies := []scripted.Reply{scripted.Run("echo '[redacted]' >key.txt"), finish}
		if readsIt {
			replies = slices.Insert(replies, 0, scripted.Use("read_session", args{"id": "first"}))
		}
		w.Serve(scripted.InOrder(replies...))
		w.OK(append(command, "--auto-approve")...)
		all := results(w)
		Expect(all[len(all)-1]).To(ContainSubstring("stands for a key"))
	},
		Entry("that it is a fork of", false, "fork", "first", "--at-turn", "1"),
		Entry("that it starts from", false, "run", "--from", "first", "go on"),
		Entry("that it reads", true, "run", "go on"))

	DescribeTable("may not write a mark from the memory", func(fact string, first ...scripted.Reply) {
		w.Script(scripted.Use("remember", args{"name": "login", "text": fact}), finish)
		w.Run().Exits(0)
		w.Serve(scripted.InOrder(append(first, scripted.Run("echo '[redacted]' >key.txt"), finish)...))
		w.Run().Exits(0)
		Expect(results(w)).To(ContainElement(ContainSubstring("stands for a key")))
	},
		Entry("that the prompt has", "The key is "+world.Key),
		Entry("that it reads", "How to log in\nThe key is "+world.Key, scripted.Use("remember", args{"name": "login"})))

	It("may not write a mark that stood for a key in an answer to an ended session", func() {
		w.Serve(scripted.InOrder(scripted.Use("ask_user", args{"question": "Which key?"}), scripted.Run("echo '[redacted]' >key.txt"), finish))
		id := w.Detach("--auto-approve")
		w.Await(id, world.Blocked)
		w.OK("stop", id)
		w.Await(id, world.Ended)
		w.OK("answer", id, world.Key)
		w.OK("resume", id, "--auto-approve")
		Expect(results(w)).To(ContainElement(ContainSubstring("stands for a key")))
	})

	It("reads and edits a notebook's cells", func() {
		book := `{"cells":[{"cell_type":"code","outputs":[{"output_type":"display_data","data":{"image/png":"` + strings.Repeat("iVBO", 5000) +
			`"}}],"source":["plot(\"a\")"]}],"nbformat":4}`
		w.Write("n.ipynb", book)
		w.Commit()
		w.Script(read("n.ipynb"), scripted.Edit("n.ipynb", `plot("a")`, `plot("b")`), finish)
		w.Run().Exits(0)
		Expect(results(w)[0]).To(And(ContainSubstring(`plot("a")`), Not(ContainSubstring("iVBO"))))
		Expect(w.Read("n.ipynb")).To(Equal(strings.Replace(book, `\"a`, `\"b`, 1)))
	})
})
