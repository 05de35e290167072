package landing

import (
	"regexp"
	"strings"
	"unicode"
)

// gap is a zero-width space, which keeps a forge from acting on a word and leaves it readable.
const gap = "\u200b"

// inert breaks what GitHub or GitLab acts on even in plain text or a block of code: mentions, closing keywords,
// quick actions, and the marks that skip CI. It also drops control characters.
func inert(text string) string {
	text = strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, text)
	const (
		closes = `\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?)\b`
		issue  = `[\s:]*(?:issues?\s+)?(?:[^\s\x{200b}]*#\d|https?://|g[hl]-\d|\[issue:|\[work_item:|(?-i:[A-Z][A-Z0-9_]+-\d))`
	)
	for _, pattern := range []string{
		`((?:^|[^[:alnum:]])@)(\w)`,
		`(?i)(` + closes + `)(` + issue + `)`,
		`(?m)^([ \t]*)(/\w)`,
		`(?i)(\[)((?:skip[ _-]ci|ci[ _-]skip|no ci|skip actions|actions skip)\])`,
		`(?im)^(skip-checks)(:)`,
	} {
		// One match can hide the start of the next. No pattern matches across a gap, so this ends.
		for acts := regexp.MustCompile(pattern); acts.MatchString(text); {
			text = acts.ReplaceAllString(text, "${1}"+gap+"${2}")
		}
	}
	return text
}

// fenced sets a text as a block of code that it cannot end, where HTML, images and links are text.
func fenced(text string) string {
	text = inert(wrapped(strings.TrimSpace(text)))
	for strings.Contains(text, "```") {
		text = strings.ReplaceAll(text, "```", "``"+gap+"`")
	}
	return "```text\n" + strings.ReplaceAll(text, "<!--", "<"+gap+"!--") + "\n```"
}

// wrapped breaks long lines between words, as a block of code does not.
func wrapped(text string) string {
	const width = 100
	var out strings.Builder
	for line := range strings.Lines(text) {
		for len(line) > width {
			at := strings.LastIndexByte(line[:width], ' ')
			if at <= 0 {
				at = strings.IndexByte(line[1:], ' ') + 1
			}
			if at <= 0 {
				break
			}
			out.WriteString(line[:at] + "\n")
			line = line[at+1:]
		}
		out.WriteString(line)
	}
	return out.String()
}

// withoutDir puts a short name in the place of a directory, wherever a path starts with it.
func withoutDir(text, dir, name string) string {
	if len(dir) < 2 {
		return text
	}
	return regexp.MustCompile(`(^|[^\w.-])`+regexp.QuoteMeta(strings.ToValidUTF8(dir, "\uFFFD"))+`([^\w-]|$)`).ReplaceAllString(text, "${1}"+name+"${2}")
}
