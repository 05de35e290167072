package identity

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"github.com/gowebpki/jcs"
)

// Why a signed text is refused. Each reads on from the name of what was refused and a colon.
var (
	ErrMalformed = errors.New("it is cut short or malformed")
	ErrUntrusted = errors.New("it is not signed by a trusted key")
	ErrForged    = errors.New("its signature does not match: it was altered or forged")
)

// Canonical returns a value as RFC 8785 canonical JSON, whose numbers are exact up to 2^53.
func Canonical(value any) ([]byte, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return jcs.Transform(encoded)
}

// Sign returns a compact JWS of the payload's canonical JSON. typ names the format, so
// that what was signed as one thing never passes as another.
func (k Key) Sign(typ string, payload any) (string, error) {
	return signWith(jose.SigningKey{Algorithm: jose.EdDSA, Key: jose.JSONWebKey{Key: *k.private, KeyID: k.Public().ID()}}, typ, payload)
}

func signWith(key jose.SigningKey, typ string, payload any) (string, error) {
	canonical, err := Canonical(payload)
	if err != nil {
		return "", err
	}
	signer, err := jose.NewSigner(key, new(jose.SignerOptions).WithType(jose.ContentType(typ)))
	if err != nil {
		return "", err
	}
	signed, err := signer.Sign(canonical)
	if err != nil {
		return "", err
	}
	return signed.CompactSerialize()
}

// Verify checks that a compact JWS is of the format typ and was signed by one of the
// trusted keys, which it returns. Only then does it decode the payload.
func Verify(token, typ string, trusted []Public, payload any) (Public, error) {
	signed, err := parse(token, typ, jose.EdDSA, ed25519.SignatureSize)
	if err != nil {
		return Public{}, err
	}
	kid := signed.Signatures[0].Protected.KeyID
	err = fmt.Errorf("%w, but by %.64q", ErrUntrusted, kid)
	for _, key := range trusted {
		content, failed := signed.Verify(ed25519.PublicKey(key[:]))
		if failed == nil {
			return key, decode(content, payload)
		}
		if key.ID() == kid {
			err = ErrForged
		}
	}
	return Public{}, err
}

// Peek decodes a compact JWS's payload without verifying it: to find a key that it carries, or to name what is refused.
func Peek(token, typ string, payload any) error {
	signed, err := parse(token, typ, jose.EdDSA, ed25519.SignatureSize)
	if err != nil {
		return err
	}
	return decode(signed.UnsafePayloadWithoutVerification(), payload)
}

func parse(token, typ string, algorithm jose.SignatureAlgorithm, size int) (*jose.JSONWebSignature, error) {
	token = strings.TrimSpace(token)
	signed, err := jose.ParseSignedCompact(token, []jose.SignatureAlgorithm{algorithm})
	if err != nil || len(signed.Signatures[0].Signature) != size {
		return nil, fmt.Errorf("%w: not a whole compact JWS signed with %s", ErrMalformed, algorithm)
	}
	// Spare bits would give one signature several spellings.
	for part := range strings.SplitSeq(token, ".") {
		if _, err := base64.RawURLEncoding.Strict().DecodeString(part); err != nil {
			return nil, ErrForged
		}
	}
	if has, _ := signed.Signatures[0].Protected.ExtraHeaders[jose.HeaderType].(string); has != typ {
		return nil, fmt.Errorf("%w: its typ is %.64q, not %q", ErrMalformed, has, typ)
	}
	return signed, nil
}

// decode goes through canonical JSON, which refuses a repeated name that two readers could take differently.
func decode(content []byte, payload any) error {
	canonical, err := jcs.Transform(content)
	if err == nil {
		err = json.Unmarshal(canonical, payload)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return nil
}
