package web

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/troupe-agent/troupe/messages"
)

func TestWeb(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "what the page is given")
}

// outline writes nodes as tag(children), with a link's target after its tag.
func outline(nodes []node) (text string) {
	for _, n := range nodes {
		if inner := n.Text + outline(n.Children); n.Tag == "" {
			text += inner
		} else {
			text += strings.TrimSpace(n.Tag+" "+n.Href) + "(" + inner + ")"
		}
	}
	return text
}

var _ = DescribeTable("Markdown",
	func(source, want string) { Expect(outline(markdown(source))).To(Equal(want)) },
	Entry("has emphasis, code and lists", "# T\n- *a* **b** ~~c~~\n- [x] `d\\*`", `h3(T)ul(li(em(a) strong(b) del(c))li(☑ code(d\*)))`),
	Entry("has tables", "|a|\n|-|\n|b|", "table(tr(th(a))tr(td(b)))"),
	Entry("resolves escapes and entities once", `\*a\* &lt; \&amp; &amp;lt;`, "p(*a* < &amp; &lt;)"),
	Entry("reads CRLF like LF", "a\r\nb\r\n\r\n```go\r\nc\r\n```\r\n", "p(abr()b)pre(c)"),
	Entry("keeps HTML as text", "<script>x</script>\n\na <b onclick=x>", "pre(<script>x</script>)p(a <b onclick=x>)"),
	Entry("links to the web and to mail", "[a](HTTPS://example.com/?a&amp;b) <me@example.com>", "p(a https://example.com/?a&b(a) a mailto:me@example.com(me@example.com))"),
	Entry("links to nothing else", "[a](java&#115;cript:x) [b](/api/logout) [c](//example.com) [d](http:/api) <data:x>", "p(a (javascript:x) b (/api/logout) c (//example.com) d (http:/api) data:x)"),
	Entry("loads no image", "![a](https://example.com/a.png)", "p(a https://example.com/a.png(image: a))"),
	Entry("is left as it is where it would take long to read", strings.Repeat("[a](", 5000), "pre("+strings.Repeat("[a](", 5000)+")"),
	Entry("bounds its depth", strings.Repeat(">", 1000)+"a", strings.Repeat("blockquote(", maxDepth+1)+"…"+strings.Repeat(")", maxDepth+1)),
)

var _ = It("answers to any address once it is open to other machines, and still to no stranger's name", func() {
	g := newGuard(&net.TCPAddr{IP: net.IPv4zero}, Options{})
	Expect([]bool{g.knows("192.0.2.1:7658"), g.knows("[2001:db8::1]"), g.knows("other.example"), g.knows("")}).To(Equal([]bool{true, true, false, false}))
})

var _ = Describe("a patch", func() {
	It("names files however git writes them", func() {
		files := filesOf("diff --git \"a/\\303\\251\\t\" \"b/\\303\\251\\t\"\nold mode 100644\nnew mode 100755\n" +
			"diff --git a/x b/y b/x b/y\ndeleted file mode 100644\n" +
			"diff --git a/a b b/a b\n--- a/a b\t\n+++ b/a b\t\n@@ -1 +1 @@\n--- a/old\n\\ No newline at end of file\n+++ b/new\n")
		Expect(files).To(HaveExactElements(
			And(HaveField("Path", "é\t"), HaveField("Mode", "100755")),
			And(HaveField("Path", "x b/y"), HaveField("Status", "deleted")),
			And(HaveField("Path", "a b"), HaveField("Lines", ContainElement(diffLine{Kind: "add", New: 1, Text: "++ b/new"}))),
		))
	})

	It("is cut where it is long, says so, and still counts every line", func() {
		parsed, err := parsePatch(strings.NewReader("--- /dev/null\n+++ b/long\n@@ -0,0 +1,5000 @@\n" + strings.Repeat("+x\n", 5000) +
			"--- /dev/null\n+++ b/wide\n@@ -0,0 +1,2 @@\n+" + strings.Repeat("é", 1<<20) + "\n+y\n" + strings.Repeat("diff --git a/f b/f\n", maxFiles)))
		Expect(err).NotTo(HaveOccurred())
		Expect([]int{parsed.Added, parsed.MoreFiles, len(parsed.Files[0].Lines), len(parsed.Files[1].Lines[1].Text)}).
			To(Equal([]int{5002, 2, maxFileLines, maxLineBytes + len("…")}))
		Expect(parsed.Files[:2]).To(HaveEach(HaveField("Cut", true)))
	})
})

func TestEachLineOfAPatchIsThatLineOfItsFile(t *testing.T) {
	lines := rapid.SliceOf(rapid.SampledFrom([]string{"", "a", "b", "-- a/x", "++ b/x", "@@ -1 +1 @@", `\ c`, "diff --git a/x b/x"}))
	rapid.Check(t, func(t *rapid.T) {
		before, after := lines.Draw(t, "before"), lines.Draw(t, "after")
		text := func(lines []string) string { return strings.Join(append(lines, ""), "\n") }
		grown := 0
		for _, file := range filesOf(udiff.Unified("a/f", "b/f", text(before), text(after))) {
			grown += file.Added - file.Deleted
			for _, line := range file.Lines {
				if file.Path != "f" || line.Old > 0 && before[line.Old-1] != line.Text || line.New > 0 && after[line.New-1] != line.Text {
					t.Fatalf("%s has %+v", file.Path, line)
				}
			}
		}
		if grown != len(after)-len(before) {
			t.Fatalf("it grew by %d lines", grown)
		}
	})
}

func TestAConversationIsTheSameHoweverItsEventsArrive(t *testing.T) {
	bodies := rapid.SliceOf(rapid.SampledFrom([]messages.Body{
		messages.TurnStarted{}, messages.ToolStarted{CallID: "a"}, messages.ToolFinished{CallID: "a", OK: true}, messages.ToolFinished{CallID: "b"},
		messages.ApprovalAsked{}, messages.ApprovalAnswered{}, messages.GateStarted{}, messages.GateFinished{}, messages.Noted{Text: "n"},
	}))
	rapid.Check(t, func(t *rapid.T) {
		var events []messages.Event
		for i, body := range append(bodies.Draw(t, "bodies"), messages.Ended{}) {
			events = append(events, messages.Event{Seq: int64(i + 1), Body: body})
		}
		live, drawn := newTranscript(), map[int64]entry{}
		for batch := range slices.Chunk(events, rapid.IntRange(1, 5).Draw(t, "batch")) {
			for _, e := range live.fold(batch) {
				drawn[e.Seq] = e
			}
		}
		got := slices.SortedFunc(maps.Values(drawn), func(a, b entry) int { return cmp.Compare(a.Seq, b.Seq) })
		if want := newTranscript().fold(events); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("live: %v\nat once: %v", got, want)
		}
		if slices.ContainsFunc(got, func(e entry) bool { return e.Tone == toneBusy || e.Tone == toneWaiting }) {
			t.Fatalf("a step outlasts the end: %v", got)
		}
	})
}

func BenchmarkMarkdown(b *testing.B) {
	for _, unit := range []string{"Some *plain* prose.\n", "[", "[a](", "[a](<b", ">", "- ", "*a_ ", "`a``", "<a ", "|a", "|a|\n|-|\n"} {
		b.Run(fmt.Sprintf("%q", unit), func(b *testing.B) {
			source := strings.Repeat(unit, maxMarks/2)
			for b.Loop() {
				markdown(source)
			}
		})
	}
}
