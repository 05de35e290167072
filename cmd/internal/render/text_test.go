package render

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/troupe-agent/troupe/messages"
)

var hostile = rapid.StringOf(rapid.RuneFrom([]rune("ab é\n\r\t\x00\a\b\x1b\x7f\u009b\u202e\u2066\"\\")))

func TestNothingThatIsShownActsOnATerminal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := hostile.Draw(t, "text")
		var encoded strings.Builder
		var decoded string
		if JSON(&encoded, text, false) != nil || json.Unmarshal([]byte(encoded.String()), &decoded) != nil || decoded != text {
			t.Fatalf("JSON changed %q to %q", text, decoded)
		}
		if shown := Plain(text+"\xff") + encoded.String(); strings.ContainsAny(shown, "\r\x00\a\b\x1b\x7f\u009b\u202e\u2066") {
			t.Fatalf("%q", shown)
		}
	})
}

func TestAReplyReadsTheSameHoweverMuchOfItWasStreamed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{"word", " ", "\n", "passed\n", "é"})).Draw(t, "pieces")
		reply := messages.Event{Body: messages.ModelReplied{}, Message: messages.NewText(messages.RoleAssistant, strings.Join(pieces, ""))}
		var whole, streamed Conversation
		for _, piece := range pieces[:rapid.IntRange(0, len(pieces)).Draw(t, "streamed")] {
			streamed.Delta(messages.Delta{Kind: messages.BlockText, Text: piece})
		}
		whole.Event(reply)
		streamed.Event(reply)
		if got := streamed.text.String(); got != whole.text.String() || strings.Contains("\n"+got, "\npassed") {
			t.Fatalf("%q, and not %q", got, whole.text.String())
		}
	})
}
