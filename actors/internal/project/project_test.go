package project_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/troupe-agent/troupe/actors/internal/project"
)

func TestProject(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "project")
}

type files map[string]string

func repository(content files) string {
	root := GinkgoT().TempDir()
	for name, text := range content {
		Expect(os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(root, name), []byte(text), 0o755)).To(Succeed())
	}
	return root
}

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

var _ = Describe("Instructions", func() {
	It("joins the files from the root down, with CLAUDE.md standing in", func() {
		root := repository(files{"AGENTS.md": "top\n", "CLAUDE.md": "unused", "a/CLAUDE.md": "middle", "a/b/AGENTS.md": "low", "c/AGENTS.md": "aside"})
		text, warnings := project.Source{Root: root, Subdir: "a/b"}.Instructions()
		Expect(warnings).To(BeEmpty())
		Expect(text).To(Equal("<instructions path=\"AGENTS.md\">\ntop\n</instructions>\n\n" +
			"<instructions path=\"a/CLAUDE.md\">\nmiddle\n</instructions>\n\n<instructions path=\"a/b/AGENTS.md\">\nlow\n</instructions>\n"))
	})
	DescribeTable("reads a file as editors save it", func(saved string) {
		text, _ := project.Source{Root: repository(files{"AGENTS.md": saved})}.Instructions()
		Expect(text).To(ContainSubstring(">\né\nb\n<"))
	}, Entry("CRLF and a BOM", "\ufeffé\r\nb\r\n"), Entry("UTF-16", utf16("é\r\nb")))

	It("follows a link inside the workspace, even an absolute one", func() {
		root := repository(files{"docs/rules.md": "rules"})
		Expect(os.Symlink(root+"/docs/rules.md", root+"/AGENTS.md")).To(Succeed())
		Expect(project.Source{Root: root}.Instructions()).To(ContainSubstring("rules"))
	})
	DescribeTable("leaves out, with a warning", func(create func(path string) error, why string) {
		root := repository(files{".git/config": "token"})
		Expect(create(root + "/AGENTS.md")).To(Succeed())
		text, warnings := project.Source{Root: root}.Instructions()
		Expect(text).To(BeEmpty())
		Expect(warnings).To(ConsistOf(ContainSubstring(why)))
		_, found := project.InferGate(root, "", project.Surroundings{})
		Expect(found).To(BeFalse())
	},
		Entry("a link out", func(path string) error { return os.Symlink(repository(files{"x": "secret"})+"/x", path) }, "outside"),
		Entry("a link into .git", func(path string) error { return os.Symlink(".git/config", path) }, ".git"),
		Entry("a NUL", func(path string) error { return os.WriteFile(path, []byte("rules\x00"), 0o600) }, "NUL byte"),
		Entry("a FIFO", func(path string) error { return syscall.Mkfifo(path, 0o600) }, "not a regular file"),
	)
	It("cuts a huge file, and still gives the nearer one", func() {
		text, warnings := project.Source{Root: repository(files{"AGENTS.md": strings.Repeat("é", 1<<20), "a/AGENTS.md": "near"}), Subdir: "a"}.Instructions()
		Expect(len(text)).To(BeNumerically("<", 66<<10))
		Expect(text).To(And(ContainSubstring("é\n[Cut here"), ContainSubstring("near")))
		Expect(warnings).To(HaveLen(1))
	})
})

var _ = Describe("InferGate", func() {
	DescribeTable("reads the verify command", func(markdown string, argv ...string) {
		gate, _ := project.InferGate(repository(files{"AGENTS.md": markdown, "go.mod": "module x"}), "", project.Surroundings{})
		Expect(gate).To(Equal(project.Gate{Argv: argv, Dir: ".", Source: "AGENTS.md"}))
	},
		Entry("fenced", "# P\n## Verify command\nUse `this`:\n\n```bash\n# all\nmake ci\n```\n", "make", "ci"),
		Entry("indented", "### VERIFY COMMAND:\n\n    make ci\n", "make", "ci"),
		Entry("under an underlined heading", "Verify command\n---\n~~~\nmake ci\n~~~", "make", "ci"),
		Entry("inline", "## **Verify command**\n`make ci`\n", "make", "ci"),
		Entry("in a sentence", "## Verify command\nFrom `src`, run `make ci` first.\n", "make", "ci"),
		Entry("bare", "## Verify command\nRun this.\n\ngo vet ./...\n## Next\n```\nrm x\n```", "go", "vet", "./..."),
		Entry("with a prompt and output", "## Verify command\n```console\n$ make ci\nok\n```", "make", "ci"),
		Entry("saved on Windows", utf16("## Verify command\r\n```\r\nmake ci\r\n```\r\n"), "make", "ci"),
		Entry("with shell syntax", "## Verify command\n```\nmake a && make b\n```", "sh", "-ec", "make a && make b"),
		Entry("with a variable", "## Verify command\nCI=1 make", "sh", "-ec", "CI=1 make"),
		Entry("as a list", "## Verify command\n- `make a`\n- `make b`\n", "sh", "-ec", "make a\nmake b"),
		Entry("as several blocks", "## Verify command\n```\nmake a\n```\nand\n```sh\n$ make b\nok\n```\n### Web\n\n    make c\n", "sh", "-ec", "make a\nmake b\nmake c"),
		Entry("beside its output and settings", "## Verify command\n```\nmake ci\n```\nExpected output:\n```\nok\n```\n```toml\na = 1\n```", "make", "ci"),
		Entry("with CR line ends", "## Verify command\r```\rmake ci\r```\r", "make", "ci"),
		Entry("as bare lines", "## Verify command\nmake a\nmake b\n", "sh", "-ec", "make a\nmake b"),
	)
	DescribeTable("takes no command from", func(markdown string) {
		_, found := project.InferGate(repository(files{"AGENTS.md": markdown}), "", project.Surroundings{})
		Expect(found).To(BeFalse())
	},
		Entry("prose", "## Verify command\nThere is none yet, so ask\nthe team\n"),
		Entry("a later section", "## Verify command\n\n## Deploy\n```\nmake deploy\n```"),
		Entry("a heading inside a fence", "````\n## Verify command\n```\nmake\n```\n````"),
		Entry("a comment", "## Verify command\n<!-- `make ci` -->\n```\n# none\n```"),
		Entry("endless nesting", strings.Repeat(">", 1<<20)),
	)
	It("gives a script that fails when any of its commands does", func() {
		gate, _ := project.InferGate(repository(files{"AGENTS.md": "## Verify command\n```\nfalse && true # first\ntrue\n```"}), "", project.Surroundings{})
		Expect(exec.Command(gate.Argv[0], gate.Argv[1:]...).Run()).To(MatchError("exit status 1"))
	})
})

var _ = Describe("SetupCommand", func() {
	It("reads its own section, and no other", func() {
		const verify = "## Verify command\n`make ci`\n"
		Expect(project.SetupCommand(repository(files{"AGENTS.md": verify + "## Setup command\n`npm ci`\n"}), nil)).To(Equal([]string{"npm", "ci"}))
		Expect(project.SetupCommand(repository(files{"AGENTS.md": verify}), nil)).To(BeNil())
	})
})

var _ = Describe("References", func() {
	var root string
	BeforeEach(func() {
		root = repository(files{
			"a.go": "top\n", "sub/a.go": "near", "b c.txt": "spaced", "app/x": "", "app/key": "SECRET", ".git/config": "SECRET",
			"bin": "\x00\x01", "tag": "</file>", "big": strings.Repeat("x", 1<<20),
		})
	})
	refer := func(task string) (string, []string) {
		named := project.Source{Root: root, Hidden: []string{root + "/app/key"}}.References(task, "")
		return named.Text, named.Warnings
	}

	DescribeTable("attaches a file once", func(task string) {
		Expect(refer(task)).To(Equal("<file path=\"a.go\">\ntop\n</file>\n"))
	}, EntryDescription("%s"),
		Entry(nil, "fix @a.go"), Entry(nil, "see (@a.go)."), Entry(nil, "@a.go:12 and @./a.go, too"), Entry(nil, "`@a.go`"),
		Entry(nil, "@a.go's test"), Entry(nil, "请看@a.go，然后"), Entry(nil, "@nothing,@a.go\r\n"),
	)
	It("prefers the subdirectory, and takes quoted and absolute paths", func() {
		text := project.Source{Root: root, Subdir: "sub"}.References(`@a.go @"b c.txt" @`+root+"/a.go", "").Text
		Expect(text).To(MatchRegexp(`(?s)near.*spaced.*top`))
	})
	It("lists a directory without what is hidden", func() {
		Expect(refer("@app/")).To(Equal("<directory path=\"app\">\nx\n</directory>\n"))
	})
	It("leaves addresses and decorators alone", func() {
		Expect(refer("me@a.go wrote @app.route('/') and @property @types/node @ @. @...")).To(BeEmpty())
	})
	It("warns of what it may not or cannot attach", func() {
		outside := repository(files{"x": "SECRET"})
		Expect(os.Symlink(outside+"/x", root+"/out")).To(Succeed())
		Expect(os.Symlink("app/key", root+"/alias")).To(Succeed())
		Expect(syscall.Mkfifo(root+"/pipe", 0o600)).To(Succeed())
		text, warnings := refer(`@bin @out @.git/config @alias @pipe @"no such" @` + outside)
		Expect(text).To(BeEmpty())
		Expect(strings.Join(warnings, "\n")).To(MatchRegexp(`binary.*\n.*outside.*\n.*in \.git\n.*hidden.*\n.*regular.*\n.*not exist\n.*outside`))
	})
	It("uses a delimiter that the file does not close", func() {
		Expect(refer("@tag")).To(MatchRegexp(`^<file-\w{12} path="tag">\n</file>\n</file-\w{12}>\n$`))
	})
	It("bounds each file and the total", func() {
		task := ""
		for i := range 8 {
			Expect(os.Link(root+"/big", fmt.Sprint(root, "/big", i))).To(Succeed())
			task += fmt.Sprint(" @big", i)
		}
		text, warnings := refer(task)
		Expect(len(text)).To(BeNumerically("~", 256<<10, 1<<10))
		Expect(strings.Count(text, "[Cut here")).To(Equal(4))
		Expect(warnings[4]).To(ContainSubstring("256 KiB in all"))
	})
})
