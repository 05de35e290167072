package files

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	encodingNote = "[The file is not UTF-8: \ufffd stands for bytes in another encoding. Edits can only write ASCII, away from them; iconv reads and writes the rest.]\n"
	useIconv     = "Keep to ASCII, away from the other characters, or change the file with a command, through iconv"
	// shiftOut starts the Japanese in ISO-2022-JP, whose bytes are all below 128.
	shiftOut = "\x1b$B"
)

// declaration finds the encoding that a Python, Ruby or XML file gives itself.
var declaration = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:#.*\n)?(?:#|<\?xml).*?coding[:=] *["']?((?i:latin|iso|cp|windows|euc|shift|sjis|gb|big5|koi)[-\w]*)`)
})

// checkEncoding refuses a change that would damage a file that is not UTF-8. It need not know the encoding: every
// stretch of other characters that the file will have must be one that it had, byte for byte.
func (f *planned) checkEncoding() error {
	source, text := strings.TrimPrefix(f.source(), "\ufeff"), strings.TrimPrefix(f.after.text, "\ufeff")
	if source == text || source == "" {
		return nil
	}
	cause := "is not UTF-8"
	switch {
	case utf8.ValidString(source) && !strings.Contains(source, shiftOut):
		declared := declaration().FindStringSubmatch(text[:min(len(text), 512)])
		if declared == nil || utf8.RuneCountInString(source) < len(source) {
			return nil
		}
		cause = "says that it is " + declared[1]
	case strings.ContainsRune(source, 0):
		return errors.New("is binary or UTF-16, which the edit tools do not write; change it with a command")
	case f.overwritten || f.after.stat == nil:
		return errors.New("is not UTF-8, so writing all of it would destroy the characters that you cannot see. Edit its parts. " + useIconv)
	}
	had := map[string]int{}
	for _, stretch := range beyondASCII(source) {
		had[stretch]++
	}
	for at, stretch := range beyondASCII(text) {
		if had[stretch]--; had[stretch] >= 0 {
			continue
		}
		harm := "might have a character cut in two"
		if utf8.ValidString(stretch) && stretch[0] != shiftOut[0] {
			harm = "would be in UTF-8, a second encoding"
		}
		return fmt.Errorf("%s, and line %d %s. %s", cause, strings.Count(text[:at], "\n")+1, harm, useIconv)
	}
	return nil
}

// withEncodingAsCause adds to an edit's failure that the text cannot be quoted as it is.
func withEncodingAsCause(err error, text string) error {
	if err == nil || errors.Is(err, errHalfCharacter) || utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return err
	}
	return fmt.Errorf("%w\n(The file is not UTF-8, so only its ASCII can be quoted. %s.)", err, useIconv)
}

// beyondASCII yields each stretch of text that is not ASCII, with its offset. In Shift-JIS, Big5 and GB18030
// the second byte of a character may look like a letter, a digit or a backslash, so such a byte counts too.
func beyondASCII(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at := 0; at < len(text); {
			end := stretchEnd(text, at)
			if end > at && !yield(at, text[at:end]) {
				return
			}
			at = max(end, at+1)
		}
	}
}

func stretchEnd(text string, at int) int {
	if strings.HasPrefix(text[at:], shiftOut) {
		japanese, _, _ := strings.Cut(text[at:], "\x1b(")
		return min(at+len(japanese)+len("\x1b(B"), len(text))
	}
	if text[at] == shiftOut[0] { // what an edit has left of one
		return at + 1
	}
	for at < len(text) && text[at] >= utf8.RuneSelf {
		at++
		if at < len(text) && mayBeSecondByte(text[at]) {
			at++
		}
	}
	return at
}

func mayBeSecondByte(b byte) bool { return b >= '@' && b <= '~' || b >= '0' && b <= '9' }

var errHalfCharacter = errors.New("the file is not UTF-8, and old_string occurs where it might have a character cut in two. " + useIconv)

// startsInCharacter says whether some occurrence of old might start at the second byte of another encoding's character.
func startsInCharacter(text, old string) bool {
	if old == "" || !mayBeSecondByte(old[0]) || utf8.ValidString(text) || strings.ContainsRune(text, 0) { // the last is refused as UTF-16
		return false
	}
	for before := range strings.SplitSeq(text[:max(strings.LastIndex(text, old), 0)], old) {
		if before != "" && before[len(before)-1] >= utf8.RuneSelf && !strings.HasSuffix(before, "\ufeff") {
			return true
		}
	}
	return false
}
