package landing

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestFencedTextStaysText(t *testing.T) {
	words := []string{
		"`", "``", "```", "\n", "\r", " ", "@", "all", "/merge", "Fixes", "closes:", "issue", "#1", "o/r#2", "https://h/o/r/issues/3",
		"<!--", "[skip ci]", "\x1b", strings.Repeat("x", 95),
	}
	acts := regexp.MustCompile("(?im)```|<!--|(^|\\s)@\\w|^ */\\w|\\b(fixes|closes):? +(issue +)?(#\\d|o/r#|https:)|\\[skip ci|[\r\x1b]")
	shown := strings.NewReplacer(gap, "", " ", "", "\n", "", "\r", "", "\x1b", "")
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var text strings.Builder
		for range random.IntN(20) {
			text.WriteString(words[random.IntN(len(words))] + " "[:random.IntN(2)])
		}
		inside := strings.TrimSuffix(strings.TrimPrefix(fenced(text.String()), "```text\n"), "\n```")
		if acts.MatchString(inside) || shown.Replace(inside) != shown.Replace(text.String()) {
			t.Fatalf("%q became %q", text.String(), inside)
		}
	}
}

func TestOrdinaryMessagesAreUnchanged(t *testing.T) {
	const message = "Fix 3 bugs in a/b.go\n\nSee #12.\n\nSigned-off-by: Me <me@example.com>"
	if got := inert(message); got != message {
		t.Fatalf("got %q", got)
	}
}
