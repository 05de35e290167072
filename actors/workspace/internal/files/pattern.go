package files

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// pattern is a regular expression, with a way to rule out most text far faster than running it.
type pattern struct {
	*regexp.Regexp
	needs []literal // every match holds one of these; none if that is not known
}

type literal struct {
	text    []byte
	anyCase bool // text is then in lower case
}

func compile(expression string) (*pattern, error) {
	if expression == "" {
		return nil, errors.New("the pattern is empty; give a regular expression")
	}
	re, err := regexp.Compile(expression)
	if err != nil {
		return nil, fmt.Errorf(`%.300w; the syntax is Go's (RE2), with no lookaround, and \ makes a symbol literal`, err)
	}
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil, err
	}
	return &pattern{re, required(parsed)}, nil
}

func required(re *syntax.Regexp) []literal {
	switch re.Op {
	case syntax.OpLiteral:
		text, anyCase := string(re.Rune), re.Flags&syntax.FoldCase != 0
		if strings.ContainsRune(text, utf8.RuneError) || anyCase && len(text) != len(re.Rune) {
			return nil
		}
		if anyCase {
			text = strings.ToLower(text)
		}
		return []literal{{[]byte(text), anyCase}}
	case syntax.OpCapture, syntax.OpPlus:
		return required(re.Sub[0])
	case syntax.OpConcat:
		var best []literal
		for _, sub := range re.Sub {
			if needs := required(sub); shortest(needs) > shortest(best) {
				best = needs
			}
		}
		return best
	case syntax.OpAlternate:
		var all []literal
		for _, sub := range re.Sub {
			needs := required(sub)
			if needs == nil {
				return nil
			}
			all = append(all, needs...)
		}
		return all
	}
	return nil
}

func shortest(needs []literal) int {
	if needs == nil {
		return 0
	}
	return len(slices.MinFunc(needs, func(a, b literal) int { return len(a.text) - len(b.text) }).text)
}

// mayMatch is false only for text that cannot match. It keeps its working space in scratch.
func (p *pattern) mayMatch(text []byte, scratch *[]byte) bool {
	folded := false
	for _, need := range p.needs {
		haystack := text
		if need.anyCase {
			if !folded {
				// The only other letters that are a case of an ASCII one: the Kelvin sign and the long s.
				if bytes.Contains(text, []byte("\u212a")) || bytes.Contains(text, []byte("\u017f")) {
					return true
				}
				*scratch, folded = lowerASCII(append((*scratch)[:0], text...)), true
			}
			haystack = *scratch
		}
		if bytes.Contains(haystack, need.text) {
			return true
		}
	}
	return p.needs == nil
}

func lowerASCII(text []byte) []byte {
	for i, c := range text {
		if c-'A' < 26 {
			text[i] = c | 0x20
		}
	}
	return text
}
