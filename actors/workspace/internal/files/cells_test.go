package files_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/troupe-agent/troupe/actors/workspace/internal/files"
	"github.com/troupe-agent/troupe/actors/workspace/internal/notebook"
)

const book = `{
 "cells": [
  {
   "cell_type": "markdown",
   "id": "a",
   "metadata": {},
   "source": "# Caf\u00e9"
  },
  {
   "cell_type": "code",
   "execution_count": 1,
   "id": "b",
   "metadata": {"scale": 1.0},
   "outputs": [
    {"output_type": "stream", "name": "stdout", "text": ["total 3\n"]},
    {"output_type": "display_data", "data": {"image/png": "iVBORtotalAAAA", "text/plain": ["<Figure>"]}},
    {"output_type": "error", "ename": "E", "evalue": "v", "traceback": ["\u001b[31mE\u001b[0m: v"]}
   ],
   "source": [
    "total = 1 + 2\n",
    "print(\"total\", total)"
   ]
  }
 ],
 "metadata": {"kernelspec": {"name": "python3"}},
 "nbformat": 4,
 "nbformat_minor": 5
}
`

var _ = Describe("a notebook", func() {
	var w workspace
	BeforeEach(func() { w = newWorkspace(contents{"n.ipynb": book}) })
	saved := func() string { return w.contents()["n.ipynb"] }
	replace := func(before, after string) (files.Change, error) {
		return w.Edit("n.ipynb", []files.Edit{{Old: before, New: after}})
	}

	It("is read and searched as cells and text", func() {
		Expect(w.text("n.ipynb", 0, 0)).To(HavePrefix("1\t<<< cell 1: markdown >>>\n2\t# Café\n3\t<<< cell 2: code >>>\n4\ttotal = 1 + 2\n5\tprint(\"total\", total)\n" +
			"6\t<<< output >>>\n7\ttotal 3\n8\t<Figure>\n9\t[image/png: not shown]\n10\tE: v\n[A notebook."))
		Expect(w.search("iVBOR|Café", "", "")).To(Equal("n.ipynb:2:# Café\n"))
	})
	DescribeTable("changes in its cell's text alone", func(as func(string) string) {
		w.write("n.ipynb", as(book))
		Expect(w.Edit("n.ipynb", []files.Edit{{Old: "total", New: "sum", All: true}})).Error().NotTo(HaveOccurred())
		Expect(w.Patch("--- a/n.ipynb\n+++ b/n.ipynb\n@@ -4 +4 @@\n-sum = 1 + 2\n+sum = 1 < 2\n")).Error().NotTo(HaveOccurred())
		Expect(saved()).To(Equal(as(strings.NewReplacer("total = 1 +", "sum = 1 <", `total\", total`, `sum\", sum`).Replace(book))))
	},
		Entry("as Jupyter saves it", func(text string) string { return text }),
		Entry("with a BOM and CRLF", func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }),
		Entry("on one line", func(text string) string { return gjson.Get(text, "@ugly").Raw }),
	)
	It("keeps its headings out of a replacement of every occurrence", func() {
		Expect(w.Edit("n.ipynb", []files.Edit{{Old: "2", New: "1", All: true}})).Error().NotTo(HaveOccurred())
		Expect(saved()).To(Equal(strings.Replace(book, "1 + 2", "1 + 1", 1)))
	})
	It("gains and loses cells", func() {
		Expect(replace("<<< cell 2: code >>>", "<<< cell: code >>>\nimport os\n<<< cell 2: code >>>")).To(HaveField("Summary", ContainSubstring("new numbers")))
		Expect(gjson.Get(saved(), "cells.1").Raw).To(MatchRegexp(`(?s)"execution_count": null,\n   "id": "\w{8}".*"outputs": \[\].*"import os"\n   \]\n  }$`))
		Expect(replace("<<< cell 2: code >>>\nimport os\n", "")).Error().NotTo(HaveOccurred())
		Expect(saved()).To(Equal(book))
	})
	It("keeps a cell's outputs with its text when the edit numbers the cells anew", func() {
		Expect(replace("<<< cell 2: code >>>", "<<< cell 2: code >>>\nimport os\n<<< cell 3: code >>>")).Error().NotTo(HaveOccurred())
		Expect(gjson.Get(saved(), "cells.#.outputs.#").Raw).To(Equal("[0,3]"))
		Expect(replace("<<< cell 2: code >>>\nimport os\n<<< cell 3: code >>>", "<<< cell 2: code >>>")).Error().NotTo(HaveOccurred())
		Expect(saved()).To(Equal(book))
	})
	It("does not look in its JSON for text that its cells have twice", func() {
		Expect(replace("1 + 2", `row["scale"] * row["scale"]`)).Error().NotTo(HaveOccurred())
		Expect(replace(`"scale"`, `"size"`)).Error().To(refusal("replace_all"))
	})
	It("takes an edit of its JSON that leaves it a notebook", func() {
		Expect(replace(`"name": "python3"`, `"name": "ir"`)).Error().NotTo(HaveOccurred())
		Expect(saved()).To(Equal(strings.Replace(book, "python3", "ir", 1)))
	})
	It("refuses what would break it", func() {
		Expect(replace(`"nbformat": 4,`, `"nbformat": 4`)).Error().To(HaveOccurred())
		Expect(replace("Café\n", "Tea")).Error().To(refusal("must start its line"))
		Expect(replace("total 3", "total 4")).Error().To(refusal("without their outputs"))
		Expect(w.Edit("n.ipynb", overwrite("print(1)\n"))).Error().To(refusal("must start with a cell's heading"))
		Expect(w.Edit("n.ipynb", overwrite("<<< cell 1: code >>>\n1\n<<< output >>>\n1\n"))).Error().To(refusal("outputs cannot be written"))
		Expect(saved()).To(Equal(book))
	})
	It("is created from cells", func() {
		Expect(w.Edit("new.ipynb", overwrite("<<< cell: markdown >>>\n# Hi\n<<< cell: code >>>\n1\n"))).Error().NotTo(HaveOccurred())
		Expect(gjson.Get(w.contents()["new.ipynb"], "cells.#.source|@ugly").Raw).To(Equal(`[["# Hi"],["1"]]`))
	})
	It("is saved as it was, whatever its cells hold", func() {
		random := rand.New(rand.NewPCG(21, 5))
		pieces := []string{"\n", "\r\n", "\r", "a", "<", "<<< cell 1: code >>>", "<<< output >>>", `"`, "é", "{", "}"}
		for range 300 {
			cells := []any{}
			for range random.IntN(4) {
				source := []string{}
				for range random.IntN(6) {
					source = append(source, pieces[random.IntN(len(pieces))])
				}
				cells = append(cells, map[string]any{"cell_type": "raw", "source": source})
			}
			text, err := json.MarshalIndent(map[string]any{"cells": cells, "nbformat": 4}, "", strings.Repeat(" ", random.IntN(3)))
			Expect(err).NotTo(HaveOccurred())
			parsed := notebook.Parse(string(text))
			Expect(parsed.Save(parsed.Sources())).To(Equal(string(text)))
		}
	})
})
