package files_test

import (
	"math/rand/v2"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"

	"github.com/troupe-agent/troupe/actors/workspace/internal/files"
)

func update(hunk string) string {
	return "*** Begin Patch\n*** Update File: f\n" + hunk + "\n*** End Patch"
}

var _ = Describe("replacing every occurrence", func() {
	It("keeps each line's ending, and counts", func() {
		w := newWorkspace(contents{"f": "\ufeffa a\r\nb\na\n"})
		Expect(w.Edit("f", []files.Edit{{Old: "a", New: "aa\nc", All: true}})).To(HaveField("Summary", "Edited f (3 replacements)"))
		Expect(w.contents()).To(Equal(contents{"f": "\ufeffaa\r\nc aa\r\nc\r\nb\naa\nc\n"}))
	})
	It("is refused for none, for another number than expected, and for a result over the limit", func() {
		w := newWorkspace(contents{"f": strings.Repeat("a", 1000)})
		Expect(w.Edit("f", []files.Edit{{Old: "b", New: "c", All: true}})).Error().To(refusal("not found"))
		Expect(w.Edit("f", []files.Edit{{Old: "a", New: "c", Expected: 2}})).Error().To(refusal("the file has 1000"))
		Expect(w.Edit("f", []files.Edit{{Old: "a", New: strings.Repeat("c", 1<<20), All: true}})).Error().To(refusal("32 MiB"))
	})
})

var _ = Describe("a file that is not UTF-8", func() {
	const saved = "# \x95\\\x8e\xa6\nx = 1\n" // the second byte of 表 is a backslash
	It("refuses whatever would damage it", func() {
		w := newWorkspace(contents{"f": saved})
		Expect(w.Edit("f", []files.Edit{{Old: "1", New: "'日本'"}})).Error().To(refusal("line 2 would be in UTF-8"))
		Expect(w.Edit("f", []files.Edit{{Old: `\`, New: "/"}})).Error().To(refusal("cut in two"))
		Expect(w.Edit("f", overwrite("# \ufffd\\\ufffd\nx = 2\n"))).Error().To(refusal("not UTF-8"))
		Expect(w.Edit("f", []files.Edit{{Old: "# 表示", New: "# 日本"}})).Error().To(refusal("not UTF-8"))
		Expect(w.Patch(update("@@\n-# 表示\n+# 日本"))).Error().To(refusal("not UTF-8"))
		Expect(w.Edit("f", overwrite("x = 2\n"))).Error().To(refusal("not UTF-8"))
		Expect(w.Patch(update("@@\n x = 1\n+# 日本"))).Error().To(refusal("not UTF-8"))
		Expect(w.Patch(update("*** Move to: g\n@@\n x = 1\n+# 日本"))).Error().To(refusal("not UTF-8"))
		Expect(w.Patch("*** Begin Patch\n*** Delete File: f\n*** Add File: f\n+x = 2\n*** End Patch")).Error().To(refusal("not UTF-8"))
		Expect(w.contents()).To(Equal(contents{"f": saved}))
	})
	It("takes ASCII, and can be moved", func() {
		w := newWorkspace(contents{"f": saved})
		Expect(w.Edit("f", []files.Edit{{Old: "1", New: "2"}})).Error().NotTo(HaveOccurred())
		Expect(w.Patch(update("*** Move to: g\n@@\n # \ufffd\\\ufffd\n-x = 2\n+x = 3"))).Error().NotTo(HaveOccurred())
		Expect(w.contents()).To(Equal(contents{"g": strings.Replace(saved, "1", "3", 1)}))
	})
	It("is known by what it declares, while it is all ASCII", func() {
		w := newWorkspace(contents{"f": "#!/usr/bin/python\n# -*- coding: latin-1 -*-\nx = 1\n"})
		Expect(w.Edit("f", []files.Edit{{Old: "x", New: "é"}})).Error().To(refusal("says that it is latin-1"))
		Expect(w.Edit("f", []files.Edit{{Old: "latin-1", New: "utf-8"}, {Old: "x", New: "é"}})).Error().NotTo(HaveOccurred())
	})
	DescribeTable("decodes to just the edit that was meant, if it is not refused", func(code encoding.Encoding, letters string) {
		random, w, made := rand.New(rand.NewPCG(21, 4)), newWorkspace(nil), 0
		pick := func(from string, n int) (text string) {
			for runes := []rune(from); n > 0; n-- {
				text += string(runes[random.IntN(len(runes))])
			}
			return text
		}
		const ascii = "A\\|0B \n"
		for range 100 {
			text := string([]rune(letters)[0]) + " " + pick(letters+ascii, 10)
			encoded, err := code.NewEncoder().String(text)
			Expect(err).NotTo(HaveOccurred())
			w.write("f", encoded)
			e := files.Edit{Old: pick("A\\|0B", 1), New: pick("A\\|;é", 2), All: true}
			if _, err := w.Edit("f", []files.Edit{e}); err == nil {
				text, made = strings.ReplaceAll(text, e.Old, e.New), made+1
			}
			Expect(code.NewDecoder().String(w.contents()["f"])).To(Equal(text))
		}
		Expect(made).To(BeNumerically(">", 0))
	},
		Entry("in Shift-JIS", japanese.ShiftJIS, "表アポあ"), Entry("in EUC-JP", japanese.EUCJP, "あ表"), Entry("in ISO-2022-JP", japanese.ISO2022JP, "表ち亜"),
		Entry("in Big5", traditionalchinese.Big5, "功許乙"), Entry("in GB18030", simplifiedchinese.GB18030, "丄乗ß"), Entry("in Latin-1", charmap.ISO8859_1, "éü"),
	)
})

var _ = Describe("a mark in the place of a key", func() {
	keys := files.Keys{Values: []string{"KEY-ONE", "KEY-TWO"}, Redact: strings.NewReplacer("KEY-ONE", "[redacted]", "KEY-TWO", "[redacted]").Replace, Marked: true}
	It("is the key again, by any edit", func() {
		w := newWorkspace(contents{"f": "a = KEY-ONE\nz = KEY-ONE\n"})
		tree := w.Minding(keys)
		Expect(tree.Edit("f", []files.Edit{{Old: "a = [redacted]", New: "b = [redacted]"}})).Error().NotTo(HaveOccurred())
		Expect(tree.Edit("f", overwrite("c = [redacted]\nd = [redacted]\n"))).Error().NotTo(HaveOccurred())
		Expect(tree.Patch(update("*** Move to: g\n@@\n c = [redacted]\n-d = [redacted]\n+e = [redacted]"))).Error().NotTo(HaveOccurred())
		Expect(w.contents()).To(Equal(contents{"g": "c = KEY-ONE\ne = KEY-ONE\n"}))
	})
	It("is never guessed at", func() {
		const saved = "a = KEY-ONE\nb = KEY-TWO\nc = [redacted]\n"
		w := newWorkspace(contents{"f": saved})
		Expect(w.Minding(keys).Edit("f", []files.Edit{{Old: "a = [redacted]", New: "z = [redacted]"}})).Error().To(refusal("more than one thing"))
		Expect(w.Minding(keys).Edit("f", overwrite("new\n"+keys.Redact(saved)))).Error().NotTo(HaveOccurred())
		Expect(w.contents()).To(Equal(contents{"f": "new\n" + saved}))
	})
	It("is plain text for a model that was shown none, unless it displaces a key", func() {
		w, unmarked := newWorkspace(contents{"f": "KEY-ONE\nx\n"}), keys
		unmarked.Marked = false
		Expect(w.Minding(unmarked).Edit("f", overwrite("[redacted]\ny\n"))).Error().To(refusal("would gain"))
		Expect(w.Minding(unmarked).Edit("f", []files.Edit{{Old: "x", New: "[redacted]"}})).Error().NotTo(HaveOccurred())
		Expect(w.contents()).To(Equal(contents{"f": "KEY-ONE\n[redacted]\n"}))
	})
	It("reaches no other place, as itself or as the key", func() {
		w := newWorkspace(contents{"f": "KEY-ONE\n", "g": "x\n"})
		Expect(w.Minding(keys).Edit("f", overwrite("[redacted]\nlog([redacted])"))).Error().To(refusal("would gain"))
		Expect(w.Minding(keys).Edit("g", overwrite("[redacted]"))).Error().To(refusal("would gain"))
		Expect(w.Minding(keys).Patch(update("@@\n [redacted]\n+y\n*** Add File: h\n+[redacted]"))).Error().To(refusal("h would gain"))
		Expect(w.contents()).To(Equal(contents{"f": "KEY-ONE\n", "g": "x\n"}))
	})
})
