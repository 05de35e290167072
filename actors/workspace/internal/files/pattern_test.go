package files

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTheShortcutNeverRulesOutAMatch(t *testing.T) {
	words := func(from ...string) *rapid.Generator[[]string] { return rapid.SliceOfN(rapid.SampledFrom(from), 1, 6) }
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			p, err := compile(strings.Join(words("(?i)", "k", "S", "é", "ab", "|", "(k|ab)", "+", "?", "*", ".", "[kK]", "\ufffd").Draw(t, "pattern"), ""))
			line := []byte(strings.Join(words("k", "K", "\u212a", "s", "\u017f", "é", "É", "aB", "ab", "\xff").Draw(t, "line"), ""))
			if err == nil && p.Match(line) && !p.mayMatch(line, new([]byte)) {
				t.Fatalf("%s matches %q, which was ruled out", p, line)
			}
		}
	})
}
