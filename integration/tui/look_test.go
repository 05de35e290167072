package tui_test

import (
	"fmt"
	"image/color"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
)

func saying(text string, reply scripted.Reply) scripted.Reply {
	reply.Text = text
	return reply
}

func (t terminal) styleOf(text string) uv.Style {
	cell, _, _ := t.Find(text)
	return cell.Style
}

// brightness is from 0 to 1, and -1 for no colour.
func brightness(c color.Color) float64 {
	if c == nil {
		return -1
	}
	return float64(color.GrayModel.Convert(c).(color.Gray).Y) / 255
}

var _ = Describe("The conversation", func() {
	edit := saying("Use **strong** words:\n\n- `code` first", scripted.Edit("README.md", "hello", "goodbye"))

	It("renders Markdown, and colours diffs to suit a dark and a light terminal", func() {
		w := finished(edit)
		dark := reopen(openOn(w, color.Black, "tui")).sees("Use strong words:", "• code first", "1 - hello", "1 + goodbye")
		light := reopen(openOn(w, color.White, "tui")).sees("1 + goodbye")
		Expect(dark.styleOf("strong").Attrs & uv.AttrBold).NotTo(BeZero())
		Eventually(func() float64 { return brightness(dark.styleOf("goodbye").Bg) }).Should(BeNumerically("~", 0.15, 0.15))
		Eventually(func() float64 { return brightness(light.styleOf("goodbye").Bg) }).Should(BeNumerically(">", 0.8))
		Expect(brightness(dark.styleOf("goodbye").Fg)).To(BeNumerically(">", 0.6))
		Expect(brightness(light.styleOf("goodbye").Fg)).To(BeNumerically("<", 0.4))
		Expect(dark.styleOf("goodbye").Fg).NotTo(Equal(dark.styleOf("hello").Fg))
	})

	It("has no colour under NO_COLOR, whatever its value", func() {
		t := reopen(open(finished(edit).With("NO_COLOR=please"), "tui")).sees("1 - hello", "1 + goodbye")
		for _, row := range t.Cells() {
			Expect(row).To(HaveEach(And(HaveField("Style.Fg", BeNil()), HaveField("Style.Bg", BeNil()))))
		}
	})

	It("folds tool calls, and unfolds one or all by key or click", func() {
		t := reopen(open(finished(scripted.Use("read_file", args{"path": "README.md"}), scripted.Run("seq 101 108")), "tui"))
		t.sees("read_file README.md", "… 5 more lines", "108")
		Expect(t.Text()).NotTo(Or(ContainSubstring("hello"), ContainSubstring("103")))
		t.types(ctrlO).sees("hello", "103").types(ctrlO).loses("hello")
		t.types(ctrlP + ctrlP + ctrlO).sees("103")
		Expect(t.Text()).NotTo(ContainSubstring("hello"))
		_, at, _ := t.Find("read_file")
		t.types(fmt.Sprintf("\x1b[<0;%d;%dM", at.X+1, at.Y+1)).sees("hello")
	})

	It("shows escape sequences as text", func() {
		hostile := "a\x1b]0;owned\x07 b\x1b]52;c;b3duZWQ=\x07 c&#27;[2J d\u202e <script>"
		t := reopen(open(finished(saying(hostile, scripted.Create("x.txt", "e\x1b[31mred\n"))), "tui"))
		t.sees(`a\x1b]0;owned\x07`, `c\x1b[2J`, `d\u202e <script>`, `e\x1b[31mred`).types(tab).sees("1 file changed", `e\x1b[31mred`)
		Expect(t.Raw()).NotTo(Or(ContainSubstring("\x1b]0;"), ContainSubstring("\x1b]52"), ContainSubstring("\u202e")))
	})

	It("lays wide characters out again at each size", func() {
		t := reopen(open(finished(saying(strings.Repeat("日本語の文章", 20)+"終", scripted.Use("list_dir", nil))), "tui")).types("入力 🎭")
		for _, size := range [][2]int{{80, 24}, {131, 40}, {41, 30}} {
			t.resized(size[0], size[1]).until(fmt.Sprint("a whole frame at ", size), func(shown string) bool {
				rows := t.Cells()
				return strings.Count(shown, "語") == 20 && strings.Contains(shown, "終") && strings.Contains(shown, "入力 🎭") &&
					rows[size[1]-3][size[0]-1].Content == "│" && strings.Contains(shown, "sandbox  ") == (size[0] > 110)
			})
		}
		t.resized(20, 5).sees("troupe needs").resized(80, 24).sees("入力 🎭")
	})

	It("shows cost and context against their limits", func() {
		w := world.New()
		reply := finish
		reply.InputTokens, reply.OutputTokens = 49_000, 1000
		w.Serve(scripted.Turns(reply), "providers.mock.models.m = { context_window = 100000, input_usd = 20, output_usd = 20 }")
		open(w, "run", "--tui", "--auto-approve", "--max-usd", "5", "do it").sees("cost $1.00 ━━──────── $5", "context 50% ━━━━━─────")
	})

	It("opens a long session at its end, and scrolls back to its start", func() {
		var replies []scripted.Reply
		for turn := range 70 {
			replies = append(replies, saying(fmt.Sprintf("Turn %d.", turn), scripted.Use("search", args{"pattern": fmt.Sprint("x", turn)})))
		}
		t := reopen(open(finished(replies...), "tui")).sees("Turn 69.")
		t.until("the first turn", func(shown string) bool { return strings.Contains(shown, "Turn 0.") || t.Type(pageUp) != nil })
		t.sees("more below").types(esc).sees("Turn 69.")
	})
})
