package identity

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cloudflare/circl/pki"
	"github.com/cloudflare/circl/sign"
	"github.com/cloudflare/circl/sign/mldsa/mldsa44"
	"github.com/cloudflare/circl/sign/mldsa/mldsa65"
	"github.com/cloudflare/circl/sign/mldsa/mldsa87"
	"github.com/go-jose/go-jose/v4"
)

// MLDSAKey is a private key of ML-DSA (FIPS 204), the post-quantum half of a hybrid release key.
type MLDSAKey struct{ private sign.PrivateKey }

// MLDSAPublic is the public half of an MLDSAKey.
type MLDSAPublic struct{ public sign.PublicKey }

var errNoMLDSA = errors.New("it holds no ML-DSA key as PEM or hex; `troupe device keygen --mldsa` makes one")

func mldsaSchemes() []sign.Scheme {
	return []sign.Scheme{mldsa44.Scheme(), mldsa65.Scheme(), mldsa87.Scheme()}
}

// GenerateMLDSA returns a new ML-DSA-65 key.
func GenerateMLDSA() MLDSAKey {
	_, private, err := mldsa65.Scheme().GenerateKey()
	if err != nil {
		panic(err) // the system's randomness does not fail
	}
	return MLDSAKey{private}
}

// ReadMLDSAKey reads a private key: PKCS #8 PEM that has its seed, or the hex of an ML-DSA-65 seed.
func ReadMLDSAKey(hexOrPath string) (MLDSAKey, error) {
	return read(hexOrPath, func(text string) (MLDSAKey, error) {
		private, public, err := parseMLDSA(text)
		if public != nil {
			err = errIsPublic
		}
		return MLDSAKey{private}, err
	})
}

// ReadMLDSAPublic reads a public key: SubjectPublicKeyInfo PEM, or hex.
func ReadMLDSAPublic(hexOrPath string) (MLDSAPublic, error) {
	return read(hexOrPath, func(text string) (MLDSAPublic, error) {
		private, public, err := parseMLDSA(text)
		if private != nil {
			err = errors.New("it is a private key, or a key of Ed25519; give the ML-DSA key's public half")
		}
		return MLDSAPublic{public}, err
	})
}

// parseMLDSA returns one half of a key, or an error.
func parseMLDSA(text string) (sign.PrivateKey, sign.PublicKey, error) {
	found, err := blocks(text)
	if err != nil {
		return nil, nil, err
	}
	for _, block := range found {
		if key, err := pki.UnmarshalPKIXPrivateKey(block.Bytes); err == nil && slices.Contains(mldsaSchemes(), key.Scheme()) {
			return key, nil, nil
		}
		if key, err := pki.UnmarshalPKIXPublicKey(block.Bytes); err == nil && slices.Contains(mldsaSchemes(), key.Scheme()) {
			return nil, key, nil
		}
	}
	raw, err := hex.DecodeString(strings.TrimPrefix(strings.Join(strings.Fields(text), ""), "0x"))
	if err == nil && len(raw) == mldsa65.SeedSize {
		_, key := mldsa65.Scheme().DeriveKey(raw)
		return key, nil, nil
	}
	for _, scheme := range mldsaSchemes() {
		if err == nil && len(raw) == scheme.PublicKeySize() {
			key, err := scheme.UnmarshalBinaryPublicKey(raw)
			return nil, key, err
		}
	}
	return nil, nil, errNoMLDSA
}

// Create is Key.Create.
func (k MLDSAKey) Create(path string) error {
	text, err := pki.MarshalPEMPrivateKey(k.private)
	if err != nil {
		return err
	}
	// circl names the algorithm in the label, where PKCS #8 and other tools do not.
	return create(path, []byte(strings.ReplaceAll(string(text), k.private.Scheme().Name()+" ", "")), 0o600)
}

// Public returns the half that others verify with.
func (k MLDSAKey) Public() MLDSAPublic { return MLDSAPublic{k.private.Public().(sign.PublicKey)} }

// Sign is Key.Sign, with the key's parameter set as alg and an empty context.
func (k MLDSAKey) Sign(typ string, payload any) (string, error) {
	return signWith(jose.SigningKey{Algorithm: k.Public().algorithm(), Key: mldsaSigner{k}}, typ, payload)
}

// Create is Public.Create.
func (p MLDSAPublic) Create(path string) error {
	text, err := pki.MarshalPEMPublicKey(p.public)
	if err != nil {
		return err
	}
	return create(path, text, 0o644)
}

func (p MLDSAPublic) algorithm() jose.SignatureAlgorithm {
	return jose.SignatureAlgorithm(p.public.Scheme().Name())
}

func (p MLDSAPublic) bytes() []byte {
	raw, _ := p.public.MarshalBinary() // it only packs the key
	return raw
}

func (p MLDSAPublic) String() string { return hex.EncodeToString(p.bytes()) }

// ID is the thumbprint of the key's JWK, whose members are alg, kty and pub.
func (p MLDSAPublic) ID() string {
	sum := sha256.Sum256(fmt.Appendf(nil, `{"alg":%q,"kty":"AKP","pub":%q}`, p.algorithm(), base64.RawURLEncoding.EncodeToString(p.bytes())))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// JWKS returns the JSON Web Key Set that holds just this key.
func (p MLDSAPublic) JWKS() json.RawMessage {
	return fmt.Appendf(nil, `{"keys":[{"kty":"AKP","kid":%q,"alg":%q,"pub":%q}]}`, p.ID(), p.algorithm(), base64.RawURLEncoding.EncodeToString(p.bytes()))
}

// Verify checks that a compact JWS is of the format typ and was signed by this key.
func (p MLDSAPublic) Verify(token, typ string) error {
	signed, err := parse(token, typ, p.algorithm(), p.public.Scheme().SignatureSize())
	if err != nil {
		return err
	}
	if _, err = signed.Verify(mldsaVerifier(p)); err == nil {
		return nil
	}
	if kid := signed.Signatures[0].Protected.KeyID; kid != p.ID() {
		return fmt.Errorf("%w, but by %.64q", ErrUntrusted, kid)
	}
	return ErrForged
}

// mldsaSigner and mldsaVerifier teach go-jose an algorithm that it lacks.
type (
	mldsaSigner   struct{ key MLDSAKey }
	mldsaVerifier MLDSAPublic
)

func (s mldsaSigner) Public() *jose.JSONWebKey { return &jose.JSONWebKey{KeyID: s.key.Public().ID()} }

func (s mldsaSigner) Algs() []jose.SignatureAlgorithm {
	return []jose.SignatureAlgorithm{s.key.Public().algorithm()}
}

func (s mldsaSigner) SignPayload(payload []byte, _ jose.SignatureAlgorithm) ([]byte, error) {
	return s.key.private.Scheme().Sign(s.key.private, payload, nil), nil
}

func (v mldsaVerifier) VerifyPayload(payload, signature []byte, _ jose.SignatureAlgorithm) error {
	if !v.public.Scheme().Verify(v.public, payload, signature, nil) {
		return ErrForged
	}
	return nil
}
