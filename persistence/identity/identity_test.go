package identity_test

import (
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/persistence/identity"
)

func TestIdentity(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "identity")
}

// The key of RFC 8037, appendix A.
const (
	seed       = "9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60"
	public     = "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a"
	publicJWK  = `{"kty":"OKP","crv":"Ed25519","x":"11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo"}`
	privateJWK = `{"kty":"OKP","crv":"Ed25519","d":"nWGxne_9WmC6hEr0kuwsxERJxWl7MmkZcDusAxyuf2A","x":"11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo"}`
	publicPEM  = "-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA11qYAYKxCrfVS/7TyWQHOg7hcvPapiMlrwIaaPcHURo=\n-----END PUBLIC KEY-----\n"
)

func file(content string) string {
	path := filepath.Join(GinkgoT().TempDir(), "key")
	Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

var _ = Describe("The device's key", func() {
	It("is the same for all who race to make it, and private", func() {
		state := GinkgoT().TempDir()
		keys := make([]identity.Public, 16)
		var makers sync.WaitGroup
		for i := range keys {
			makers.Go(func() {
				defer GinkgoRecover()
				key, err := identity.Device(state)
				Expect(err).NotTo(HaveOccurred())
				keys[i] = key.Public()
			})
		}
		makers.Wait()
		Expect(keys).To(HaveEach(keys[0]))
		Expect(os.Stat(filepath.Join(state, "device", "identity.key"))).To(HaveField("Mode()", fs.FileMode(0o600)))
	})

	It("is never replaced when it is damaged", func() {
		state := GinkgoT().TempDir()
		Expect(identity.Device(state)).Error().NotTo(HaveOccurred())
		Expect(os.Truncate(filepath.Join(state, "device", "identity.key"), 50)).To(Succeed())
		Expect(identity.Device(state)).Error().To(MatchError(ContainSubstring("cut short")))
	})
})

var _ = Describe("A key file", func() {
	DescribeTable("gives its public key", func(content string) {
		keys, err := identity.ReadPublic(file(content))
		Expect(err).NotTo(HaveOccurred())
		Expect(keys).To(ConsistOf(WithTransform(identity.Public.String, Equal(public))))
		Expect(keys[0].ID()).To(Equal("kPrK_qmxVWaYVA9wwBF6Iuo3vVzz7TxHCTwXBygrS4k"))
	},
		Entry("as hex with a comment", "# alpha\n"+strings.ToUpper(public)+"  \n"),
		Entry("as PEM with a BOM, CRLF and indentation", "\ufeff"+strings.ReplaceAll(publicPEM, "\n", "\r\n  ")),
		Entry("as a JWK", publicJWK),
		Entry("as a JWKS that has other kinds too", `{"keys":[{"kty":"AKP"},`+publicJWK+`]}`),
	)

	DescribeTable("gives its private key", func(content string) {
		key, err := identity.ReadKey(file(content))
		Expect(err).NotTo(HaveOccurred())
		Expect(key.Public().String()).To(Equal(public))
	}, Entry("as a seed", seed), Entry("as a seed and its public half", seed+public), Entry("as a JWK", privateJWK))

	It("says when it holds the wrong half", func() {
		Expect(identity.ReadKey(file(publicPEM))).Error().To(MatchError(ContainSubstring("it is a public key")))
		Expect(identity.ReadPublic(file(privateJWK))).Error().To(MatchError(ContainSubstring("it is a private key")))
	})

	It("does not repeat a mistyped secret", func() {
		Expect(identity.ReadKey(seed[1:])).Error().To(MatchError(And(ContainSubstring("63 hex digits"), Not(ContainSubstring(seed[1:20])))))
	})
})

var _ = Describe("A signed text", func() {
	type note struct {
		Text string `json:"text"`
	}
	key := identity.Generate()
	trusted := []identity.Public{identity.Generate().Public(), key.Public()}
	var token string
	BeforeEach(func() {
		var err error
		token, err = key.Sign("note", note{"<é>"})
		Expect(err).NotTo(HaveOccurred())
	})

	It("verifies under its signer's key, as its own format only", func() {
		var got note
		Expect(identity.Verify(token+"\r\n", "note", trusted, &got)).To(Equal(key.Public()))
		Expect(got.Text).To(Equal("<é>"))
		Expect(identity.Verify(token, "job", trusted, &got)).Error().To(MatchError(identity.ErrMalformed))
		Expect(identity.Verify(token, "note", trusted[:1], &got)).Error().To(MatchError(identity.ErrUntrusted))
	})

	It("is refused when any character is changed, or it is cut anywhere", func() {
		for i := range token {
			changed := []byte(token)
			changed[i]++
			Expect(identity.Verify(string(changed), "note", trusted, new(note))).Error().To(HaveOccurred())
			Expect(identity.Verify(token[:i], "note", trusted, new(note))).Error().To(MatchError(identity.ErrMalformed))
		}
	})
})

func FuzzParsePublic(f *testing.F) {
	for _, text := range []string{public, publicJWK, privateJWK, publicPEM, `{"keys":[` + publicJWK + `]}`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if keys, err := identity.ParsePublic(text); (err == nil) == (len(keys) == 0) {
			t.Fatalf("%d keys, with the error %v", len(keys), err)
		}
	})
}

func FuzzVerify(f *testing.F) {
	raw, _ := hex.DecodeString(seed)
	key, err := identity.ReadKey(hex.EncodeToString(ed25519.NewKeyFromSeed(raw)))
	token, failed := key.Sign("note", "signed")
	if err = errors.Join(err, failed); err != nil {
		f.Fatal(err)
	}
	f.Add(token)
	f.Fuzz(func(t *testing.T, token string) {
		var payload string
		if _, err := identity.Verify(token, "note", []identity.Public{key.Public()}, &payload); err == nil && payload != "signed" {
			t.Fatalf("accepted %q", payload)
		}
	})
}
