package prompt

import (
	"strings"

	"github.com/troupe-agent/troupe/messages"
)

// WithResult has a prompt ask for a result that fits a schema, in place of any that it asked for. With no schema it asks for none.
func WithResult(system string, mode messages.Mode, schema []byte) string {
	const closing = "\n</result_schema>\n"
	finish := "finish_session"
	switch traits := mode.Traits(); {
	case traits.Plans:
		finish = "finish_planning"
	case traits.Converses:
		finish = "This time, answer by calling finish_session. It"
	}
	opening := "\n" + finish + " must have a result that fits this JSON Schema:\n<result_schema>\n"
	section := ""
	if len(schema) > 0 {
		section = opening + string(schema) + closing
	}
	at := strings.LastIndex(system, opening)
	if at < 0 {
		return system + section
	}
	_, after, closed := strings.Cut(system[at:], closing)
	if !closed {
		return system + section
	}
	return system[:at] + section + after
}
