package mcpfile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/messages/lazy"
	"github.com/troupe-agent/troupe/persistence/secrets"
)

// The user must see what would run, so a part is hidden only on evidence: its name, its place in a URL, or its look.
// secrets.Shown hides whatever is in doubt, which takes in the names of packages and repositories.
var (
	authority = lazy.Regexp(`://(?:([^/\s:?#]*)(?::([^/\s?#]*|[^/\s?#\d][^/\s]*))?@)?([^/\s?#]*)`)
	named     = lazy.Regexp(`([\w.-]+)["']?(=|: *| +)["']?`)
	given     = lazy.Regexp(`^(?i:(?:bearer|basic|token) +)?([^\s"'&;]*)`)
	token     = lazy.Regexp(`[\w.+-]{20,}=*`)
	unbroken  = lazy.Regexp(`[A-Za-z0-9]{16,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	pathName  = lazy.Regexp(`(?i)(file|path|dir|credentials)$`)
)

// span is a part of a value.
type span struct{ from, to int }

func hiddenNowhere(string) []span { return nil }

func hiddenWhole(value string) []span { return []span{{0, len(value)}} }

func isSecretName(name string) bool {
	return secrets.SecretName(name) || strings.EqualFold(name, "authorization")
}

// isPlain says that a value is no secret, whatever its name. A path is shown because a server that is given one may read it.
func isPlain(name, value string) bool {
	if filepath.IsAbs(value) {
		_, err := os.Stat(value)
		return err == nil || pathName().MatchString(name)
	}
	isRelative := slices.ContainsFunc([]string{"~/", "./", "../"}, func(start string) bool { return strings.HasPrefix(value, start) })
	return isRelative || secrets.IsSwitch(value) || secrets.IsNumber(name, value)
}

// hiddenIn finds the secrets in a word, an address or a script. It never hides where an address leads.
func hiddenIn(text string) (hidden []span) {
	if strings.Contains(text, "PRIVATE KEY") {
		return hiddenWhole(text)
	}
	for _, at := range named().FindAllStringSubmatchIndex(text, -1) {
		name, spaced := text[at[2]:at[3]], text[at[4]] == ' '
		value := given().FindStringSubmatchIndex(text[at[1]:])
		s := span{at[1] + value[2], at[1] + value[3]}
		if word := text[s.from:s.to]; isSecretName(name) && (!spaced || name[0] == '-') && strings.IndexAny(word, "$-") != 0 && !isPlain(name, word) {
			hidden = append(hidden, s)
		}
	}
	for _, at := range token().FindAllStringIndex(text, -1) {
		pinned := at[0] > 0 && strings.ContainsAny(text[at[0]-1:at[0]], "@#") || strings.HasSuffix(text[:at[0]], "sha256:")
		if !pinned && !isPlain("", text) && slices.ContainsFunc(unbroken().FindAllString(text[at[0]:at[1]], -1), looksGenerated) {
			hidden = append(hidden, span{at[0], at[1]})
		}
	}
	for _, at := range authority().FindAllStringSubmatchIndex(text, -1) {
		if at[4] >= 0 && !strings.HasPrefix(text[at[4]:], "$") {
			hidden = append(hidden, span{at[4], at[5]})
		}
	}
	return lessHosts(text, hidden)
}

func looksGenerated(run string) bool {
	return strings.ContainsAny(run, "0123456789") && strings.Trim(run, "0123456789") != ""
}

// lessHosts takes the schemes and hosts of a text's addresses out of some spans, and returns the rest in order and apart.
func lessHosts(text string, hidden []span) (rest []span) {
	covered := make([]bool, len(text))
	mark := func(s span, with bool) {
		for i := s.from; i < s.to; i++ {
			covered[i] = with
		}
	}
	for _, s := range hidden {
		mark(s, true)
	}
	for _, at := range authority().FindAllStringSubmatchIndex(text, -1) {
		mark(span{len(strings.TrimRight(text[:at[0]], "abcdefghijklmnopqrstuvwxyz+")), at[0] + len("://")}, false)
		mark(span{at[6], at[7]}, false)
	}
	for i, is := range covered {
		switch last := len(rest) - 1; {
		case !is:
		case last >= 0 && rest[last].to == i:
			rest[last].to++
		default:
			rest = append(rest, span{i, i + 1})
		}
	}
	return rest
}

// hiddenUnder is for the value of a variable, a header or a flag, whose name may say that it is a secret.
func hiddenUnder(name string, secret bool) func(string) []span {
	return func(value string) []span {
		switch {
		case isPlain(name, value):
			return nil
		case secret || strings.HasPrefix(strings.ToLower(value), "bearer "):
			return lessHosts(value, []span{{given().FindStringSubmatchIndex(value)[2], len(value)}})
		}
		return hiddenIn(value)
	}
}

// hiddenInArgument is for a word of a command, after another.
func hiddenInArgument(before, word string) []span {
	afterFlag := strings.HasPrefix(before, "-") && !strings.Contains(before, "=") && !strings.HasPrefix(word, "-")
	return hiddenUnder(before, afterFlag && isSecretName(before))(word)
}
