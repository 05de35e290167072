package files_test

import (
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/troupe-agent/troupe/actors/workspace/internal/files"
)

// withFileSizeLimit makes writes past a size fail, as they do on a full disk.
func withFileSizeLimit(size uint64, write func() (files.Change, error)) (files.Change, error) {
	var usual unix.Rlimit
	Expect(unix.Getrlimit(unix.RLIMIT_FSIZE, &usual)).To(Succeed())
	Expect(unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: usual.Max})).To(Succeed())
	defer func() { Expect(unix.Setrlimit(unix.RLIMIT_FSIZE, &usual)).To(Succeed()) }()
	return write()
}

var _ = Describe("Edit", func() {
	DescribeTable("replaces", func(saved, before, after, want string) {
		w := newWorkspace(contents{"f": saved})
		Expect(w.Edit("f", []files.Edit{{Old: before, New: after}})).Error().NotTo(HaveOccurred())
		Expect(w.contents()).To(Equal(contents{"f": want}))
	},
		Entry("LF text in a CRLF file", "a\r\nb\r\nc\r\n", "a\nb", "a\nx\ny", "a\r\nx\r\ny\r\nc\r\n"),
		Entry("one line with two in a CRLF file", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
		Entry("lines of a mixed file", "a\nb\r\nc\nd\r\n", "a\nb\nc\nd\n", "b\nC\nd\n", "b\r\nC\nd\r\n"),
		Entry("an ending, when that is the edit", "a\r\nb\n", "a\r\n", "a\n", "a\nb\n"),
		Entry("among a BOM and invalid bytes", "\ufeffa\n\xe9\x80\nb", "a", "x", "\ufeffx\n\xe9\x80\nb"),
		Entry("round a line with invalid bytes", "caf\xe9\nb\n", "caf\ufffd\nb", "caf\ufffd\nc", "caf\xe9\nc\n"),
		Entry("spaces in a file of tabs", "{\n\tif a {\n\t\tb\n\t}\n}", "    if a {\n        b\n    }", "    if a {\n        for {\n            b\n        }\n    }",
			"{\n\tif a {\n\t\tfor {\n\t\t\tb\n\t\t}\n\t}\n}"),
		Entry("tabs in a file of two spaces", "a:\n  b:\n    c\n", "\tb:\n\t\tc\n", "\tb:\n\t\tc:\n\t\t\td\n", "a:\n  b:\n    c:\n      d\n"),
		Entry("dedented text", "class A:\n    def f():\n        x\n", "def f():\n    x", "def f():\n    if y:\n        x", "class A:\n    def f():\n        if y:\n            x\n"),
		Entry("despite trailing spaces, which stay", "a  \r\nb \r\nc", "a\nb\nc", "a\nB\nc", "a  \r\nB\r\nc"),
		Entry("a loosely matched line with nothing", "a\n\tb\nc\n", "  b\n", "", "a\nc\n"),
	)
	DescribeTable("refuses, changing nothing,", func(saved string, e files.Edit, why string) {
		w := newWorkspace(contents{"f": saved})
		Expect(w.Edit("f", []files.Edit{e})).Error().To(refusal(why))
		Expect(w.contents()).To(Equal(contents{"f": saved}))
	},
		Entry("two matches", "a\nx\n\nx\n", files.Edit{Old: "x", New: "y"}, "at lines 2, 4"),
		Entry("overlapping matches", "x\nx\nx\n", files.Edit{Old: "x\nx", New: "y"}, "at lines 1, 2"),
		Entry("two loose matches", "\tx\n\t\tx\n", files.Edit{Old: "  x", New: "y"}, "at lines 1, 2"),
		Entry("a miss in one line", "a\nb\nc\ntotal := price * 2\nd\n", files.Edit{Old: "total = price*2", New: "y"}, "3\tc\n4\ttotal := price * 2\n5\td"),
		Entry("a miss in a block", "a\nb\nfunc f() {\n\tone()\n}\n", files.Edit{Old: "func f() {\n\ttwo()\n}", New: "y"}, "3\tfunc f() {\n4\t\tone()"),
		Entry("to destroy invalid bytes", "caf\xe9 a\n", files.Edit{Old: "caf\ufffd a", New: "caf\ufffd b"}, "not UTF-8"),
		Entry("UTF-16", "\xff\xfea\x00", files.Edit{Old: "a", New: "bb"}, "UTF-16"),
		Entry("UTF-16 with no mark", "a\x00b\x00", files.Edit{Old: "a", New: "bb"}, "UTF-16"),
		Entry("an empty old_string", "a", files.Edit{New: "b"}, "overwrite"),
		Entry("to create what exists", "a", files.Edit{New: "b", Kind: "create"}, "already exists"),
		Entry("an unknown kind", "a", files.Edit{Kind: "append"}, "replace, create or overwrite"),
	)
	It("applies a batch in order, whole or not at all", func() {
		w := newWorkspace(contents{"f": "a\n"})
		Expect(w.Edit("f", []files.Edit{{Old: "a", New: "b"}, {Old: "a", New: "c"}})).Error().To(refusal("edit 2 of 2"))
		Expect(w.Edit("f", []files.Edit{{Old: "a", New: "b"}, {Old: "b", New: "c"}})).To(Equal(
			files.Change{Summary: "Edited f", Diff: "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+c\n", Paths: []string{"f"}, Before: contents{"f": "a\n"}}))
	})
	It("overwrites in the file's own endings", func() {
		w := newWorkspace(contents{"f": "\ufeffa\r\n"})
		Expect(w.Edit("f", overwrite("b\nc\n"))).Error().NotTo(HaveOccurred())
		Expect(w.contents()).To(Equal(contents{"f": "\ufeffb\r\nc\r\n"}))
	})
	It("creates with the policy's umask, not the process's", func() {
		w := newWorkspace(nil)
		defer unix.Umask(unix.Umask(0o077))
		Expect(w.Edit("a/b/f", []files.Edit{{New: "x", Kind: "create"}})).To(HaveField("Summary", "Created a/b/f"))
		Expect([]any{w.stat("a").Mode & 0o777, w.stat("a/b").Mode & 0o777, w.stat("a/b/f").Mode & 0o777}).To(HaveExactElements(BeEquivalentTo(0o775), BeEquivalentTo(0o775), BeEquivalentTo(0o664)))
	})
	DescribeTable("keeps mode, owner and attributes", func(linked bool) {
		w := newWorkspace(contents{"f": "long text"})
		path := w.dir + "/f"
		if linked {
			Expect(os.Link(path, w.dir+"/twin")).To(Succeed())
		}
		if os.Getuid() == 0 {
			Expect(os.Chown(path, 1234, 5678)).To(Succeed())
		}
		Expect(unix.Chmod(path, 0o4750)).To(Succeed())
		hasAttributes, before := unix.Setxattr(path, "user.tag", []byte("v"), 0) == nil, w.stat("f")
		Expect(w.Edit("f", overwrite("new"))).Error().NotTo(HaveOccurred())
		Expect(w.contents()).To(HaveEach("new"))
		Expect(w.stat("f")).To(And(HaveField("Mode", before.Mode), HaveField("Uid", before.Uid), HaveField("Gid", before.Gid), HaveField("Nlink", before.Nlink)))
		if hasAttributes {
			Expect(unix.Getxattr(path, "user.tag", nil)).To(Equal(1))
		}
	}, Entry("of a plain file", false), Entry("and the links of a hard-linked one", true))

	It("leaves everything as it was when a write fails", func() {
		w := newWorkspace(contents{"plain": "old", "linked": "old"})
		Expect(os.Link(w.dir+"/linked", w.dir+"/twin")).To(Succeed())
		before := w.contents()
		for _, path := range []string{"plain", "linked", "new/dir/f"} {
			Expect(withFileSizeLimit(1<<20, func() (files.Change, error) {
				return w.Edit(path, overwrite(strings.Repeat("x", 2<<20)))
			})).Error().To(refusal("file too large; no file was changed"))
			Expect(w.contents()).To(Equal(before))
		}
	})
	It("refuses a file over the limit", func() {
		w := newWorkspace(contents{"f": ""})
		Expect(os.Truncate(w.dir+"/f", 32<<20+1)).To(Succeed())
		Expect(w.Edit("f", overwrite("x"))).Error().To(refusal("32 MiB"))
	})
	It("numbers a diff deep in a file, and cuts a long one", func() {
		w := newWorkspace(contents{"f": strings.Repeat("a\n", 5000) + "b\n" + strings.Repeat("a\n", 5000)})
		Expect(w.Edit("f", []files.Edit{{Old: "b", New: "c"}})).To(HaveField("Diff", "--- a/f\n+++ b/f\n@@ -4998,7 +4998,7 @@\n a\n a\n a\n-b\n+c\n a\n a\n a\n"))
		change, _ := w.Edit("f", overwrite("z\n"))
		Expect(len(change.Diff)).To(BeNumerically("<", 8100))
		Expect(change.Diff).To(HaveSuffix("is cut.]\n"))
	})
})
