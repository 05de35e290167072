// Package identity owns the device's Ed25519 key, the key files that users hold,
// and signing: a JWS over RFC 8785 canonical JSON, with a typ for each format.
package identity

import (
	"crypto"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-jose/go-jose/v4"
)

// Key is an Ed25519 private key. Printing or encoding it shows nothing secret.
type Key struct{ private *ed25519.PrivateKey }

// Public is an Ed25519 public key. As text and in JSON it is 64 hex digits.
type Public [ed25519.PublicKeySize]byte

// Device returns the key of the device that keeps its state in stateDir, and makes it
// on first use. Processes that race to make it all get the same key.
func Device(stateDir string) (Key, error) {
	path := filepath.Join(stateDir, "device", "identity.key")
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
			err = Generate().Create(path)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return Key{}, fmt.Errorf("cannot make the device's key: %w", err)
		}
	}
	key, err := ReadKey(path)
	if err != nil {
		return Key{}, fmt.Errorf("%w; restore the device's key from a copy, or remove it to become a new device", err)
	}
	return key, nil
}

// Generate returns a new key.
func Generate() Key {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		panic(err) // the system's randomness does not fail
	}
	return Key{&private}
}

// Create writes the key as PKCS #8 PEM that only its owner can read. The file appears
// whole, and never replaces another: the error is then fs.ErrExist.
func (k Key) Create(path string) error {
	der, err := x509.MarshalPKCS8PrivateKey(*k.private)
	if err != nil {
		return err
	}
	return create(path, pem.EncodeToMemory(&pem.Block{Type: privateBlock, Bytes: der}), 0o600)
}

// Public returns the half that others verify with.
func (k Key) Public() Public { return Public(k.private.Public().(ed25519.PublicKey)) }

// Signer returns the key as an ed25519.PrivateKey, for a library that does its own signing.
func (k Key) Signer() crypto.Signer { return *k.private }

// ID is the key's RFC 7638 thumbprint, which its signatures carry as kid.
func (p Public) ID() string {
	thumbprint, err := (&jose.JSONWebKey{Key: ed25519.PublicKey(p[:])}).Thumbprint(crypto.SHA256)
	if err != nil {
		panic(err) // the key has the right size
	}
	return base64.RawURLEncoding.EncodeToString(thumbprint)
}

// Entity is the entity id of the device that has this key.
func (p Public) Entity() string {
	sum := sha256.Sum256(p[:])
	return fmt.Sprintf("entity:device-%x", sum[:10])
}

func (p Public) String() string { return hex.EncodeToString(p[:]) }

// MarshalText implements encoding.TextMarshaler.
func (p Public) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Public) UnmarshalText(text []byte) error {
	raw, err := hex.DecodeString(string(text))
	if err != nil || len(raw) != len(p) {
		return errors.New("an Ed25519 public key is 64 hex digits")
	}
	*p = Public(raw)
	return nil
}

// JWKS returns the JSON Web Key Set that holds just this key.
func (p Public) JWKS() json.RawMessage {
	key := jose.JSONWebKey{Key: ed25519.PublicKey(p[:]), KeyID: p.ID(), Algorithm: string(jose.EdDSA), Use: "sig"}
	set, err := json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{key}})
	if err != nil {
		panic(err) // the key has the right size
	}
	return set
}

// Create writes the key as SubjectPublicKeyInfo PEM. It never replaces a file.
func (p Public) Create(path string) error {
	der, err := x509.MarshalPKIXPublicKey(ed25519.PublicKey(p[:]))
	if err != nil {
		return err
	}
	return create(path, pem.EncodeToMemory(&pem.Block{Type: publicBlock, Bytes: der}), 0o644)
}
