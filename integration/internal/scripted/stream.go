package scripted

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
)

// stream writes server-sent events. A write fails only when the client has left.
type stream struct{ out io.Writer }

func (s *stream) data(payload object) { _, _ = fmt.Fprintf(s.out, "data: %s\n\n", marshal(payload)) }

func (s *stream) event(name string, payload object) {
	payload["type"] = name
	_, _ = fmt.Fprintf(s.out, "event: %s\n", name)
	s.data(payload)
}

// pieces cuts text into about three chunks of whole characters, or more if it is long.
func pieces(text string) []string {
	const longest = 16 << 10
	runes := []rune(text)
	var chunks []string
	for chunk := range slices.Chunk(runes, min(len(runes)/3+1, longest)) {
		chunks = append(chunks, string(chunk))
	}
	return chunks
}

// sign binds thinking to the model that wrote it, with no state to lose between servers.
func sign(model, thinking string) string {
	sum := sha256.Sum256([]byte(model + "\x00" + thinking))
	return hex.EncodeToString(sum[:16])
}
