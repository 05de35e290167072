package capabilities

import (
	"crypto/rand"
	"maps"
	"time"
)

const (
	tokenLife = 10 * time.Minute
	maxTokens = 10_000
)

// grant is the one call that an approval is for.
type grant struct {
	dir, integration, capability, revision string
	// input is the digest of the canonical input.
	input string
}

func (g grant) ref() string { return g.integration + "/" + g.capability }

type issued struct {
	grant
	expires time.Time
}

// tokens are never stored.
type tokens map[string]issued

func (t tokens) issue(g grant, now time.Time) string {
	if t.outstanding(now) && len(t) >= maxTokens {
		var oldest string
		for token, one := range t {
			if oldest == "" || one.expires.Before(t[oldest].expires) {
				oldest = token
			}
		}
		delete(t, oldest)
	}
	token := "v1." + rand.Text()
	// By the wall clock, which goes on while the machine sleeps.
	t[token] = issued{g, now.Round(0).Add(tokenLife)}
	return token
}

// outstanding forgets the tokens that have expired, and says whether any are left.
func (t tokens) outstanding(now time.Time) bool {
	maps.DeleteFunc(t, func(_ string, one issued) bool { return !now.Before(one.expires) })
	return len(t) > 0
}

// check leaves a token good for its own call when it is shown for another.
func (t tokens) check(token string, g grant, now time.Time) error {
	mismatch := func(why string) error {
		return refuse(codeApprovalMismatch, "the approval token %s", why).next("run again without --approve, and get approval for what that reports", "")
	}
	switch one, known := t[token]; {
	case !known || !now.Before(one.expires):
		return mismatch("is unknown: it has been used, has expired, or is from before the daemon restarted")
	case one.dir != g.dir || one.ref() != g.ref():
		return mismatch("is for another capability or workspace")
	case one.revision != g.revision:
		delete(t, token)
		return changed(g.ref())
	case one.input != g.input:
		return mismatch("is for another input")
	}
	return nil
}

func (t tokens) revoke(dir, integration string) {
	maps.DeleteFunc(t, func(_ string, one issued) bool { return one.dir == dir && one.integration == integration })
}
