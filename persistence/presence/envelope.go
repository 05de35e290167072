package presence

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/troupe-agent/troupe/persistence/identity"
)

// The typ of each signature.
const (
	requestByDevice   = "troupe-presence-request+jws"
	requestByPresence = "troupe-presence-proof+jws"
	bundleByRelease   = "troupe-presence-delegation+jws"
	bundleByAgent     = "troupe-presence-agent+jws"
)

const maxFile = 256 << 10

// envelope is a request or a bundle: one payload with several signatures, in the general JSON form of a JWS.
type envelope struct {
	Payload    string      `json:"payload"`
	Signatures []signature `json:"signatures"`
}

type signature struct {
	Protected string `json:"protected"`
	Signature string `json:"signature"`
}

type signer struct {
	sign func(typ string, payload any) (string, error)
	typ  string
}

func seal(payload any, signers ...signer) ([]byte, error) {
	var sealed envelope
	for _, by := range signers {
		token, err := by.sign(by.typ, payload)
		if err != nil {
			return nil, err
		}
		parts := strings.Split(token, ".")
		sealed.Payload, sealed.Signatures = parts[1], append(sealed.Signatures, signature{Protected: parts[0], Signature: parts[2]})
	}
	return sealed.encode()
}

func (e envelope) encode() ([]byte, error) {
	text, err := json.MarshalIndent(e, "", "  ")
	return append(text, '\n'), err
}

func readEnvelope(path string) (envelope, error) {
	text, err := identity.ReadText(path, maxFile)
	if err != nil {
		return envelope{}, fmt.Errorf("%w; check its path", err)
	}
	return parseEnvelope(text)
}

func parseEnvelope(text string) (e envelope, err error) {
	if err := json.Unmarshal([]byte(text), &e); err != nil {
		return e, fmt.Errorf("%w (%w); copy the file again", identity.ErrMalformed, err)
	}
	if e.Payload == "" || len(e.Signatures) == 0 {
		return e, errors.New("it has no payload or no signatures, so `troupe presence` did not write it")
	}
	return e, nil
}

// token returns one of the signatures as a compact JWS.
func (e envelope) token(at int) string {
	return e.Signatures[at].Protected + "." + e.Payload + "." + e.Signatures[at].Signature
}

// check verifies an Ed25519 signature. whose names it in the error.
func (e envelope) check(at int, typ, whose string, keys ...identity.Public) (identity.Public, error) {
	if at >= len(e.Signatures) {
		return identity.Public{}, fmt.Errorf("it lacks the signature of %s", whose)
	}
	key, err := identity.Verify(e.token(at), typ, keys, new(json.RawMessage))
	if err != nil {
		return key, fmt.Errorf("%w (checked against %s)", err, whose)
	}
	return key, nil
}
