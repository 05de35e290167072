package upstream

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/value"
	"github.com/troupe-agent/troupe/messages/textform"
)

const redacted = "[redacted]"

// redactor takes secrets out of what a peer sends back, in the spellings that a request could have given them.
type redactor struct {
	secrets  []string
	replacer *strings.Replacer
}

func newRedactor(secrets []string) redactor {
	// A secret shorter than this would garble ordinary words, so only a value that is exactly it is hidden.
	const shortest = 4
	var spellings, pairs []string
	for _, secret := range secrets {
		if len(secret) < shortest {
			continue
		}
		htmlSafe, _ := json.Marshal(secret) // any string can be written
		for _, quoted := range [][]byte{textform.MustJSON(secret), htmlSafe} {
			inner := string(quoted[1 : len(quoted)-1])
			spellings = append(spellings, inner, strings.ReplaceAll(inner, "/", `\/`))
		}
		spellings = append(spellings, secret, url.QueryEscape(secret), url.PathEscape(secret), strings.ReplaceAll(url.QueryEscape(secret), "+", "%20"))
		spellings = append(spellings, inBase64(secret)...)
	}
	slices.SortFunc(spellings, func(a, b string) int { return len(b) - len(a) })
	for _, spelling := range spellings {
		pairs = append(pairs, spelling, redacted)
	}
	return redactor{secrets, strings.NewReplacer(pairs...)}
}

// inBase64 gives the characters that a secret alone decides, wherever it starts in a longer text such as user:secret.
func inBase64(secret string) (spellings []string) {
	const distinct = 8
	for offset := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), secret...))
		if own := encoded[(offset*8+5)/6 : (offset+len(secret))*8/6]; len(own) >= distinct {
			spellings = append(spellings, own, strings.NewReplacer("+", "-", "/", "_").Replace(own))
		}
	}
	return spellings
}

// RedactText hides the secrets in text.
func (r redactor) RedactText(text string) string {
	if text != "" && slices.Contains(r.secrets, text) {
		return redacted
	}
	return r.replacer.Replace(text)
}

// Redact hides the secrets in a value's keys, strings and numbers.
func (r redactor) Redact(v any) any {
	if len(r.secrets) == 0 {
		return v
	}
	return value.MapKeys(v, r.replacer.Replace, func(leaf any) any {
		switch leaf := leaf.(type) {
		case string:
			return r.RedactText(leaf)
		case json.Number:
			if slices.Contains(r.secrets, string(leaf)) {
				return redacted
			}
		}
		return leaf
	})
}
