package presence_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/persistence/presence"
)

func TestPresence(t *testing.T) { world.RunSuite(t, "troupe presence") }

type report struct {
	Valid  bool
	Status string
	presence.Terms
}

// bundle is the general JSON form of a JWS.
type bundle struct {
	Payload    string              `json:"payload"`
	Signatures []map[string]string `json:"signatures"`
}

var device, minter *world.World

var _ = BeforeEach(func() {
	device, minter = world.New(), world.New()
	minter.OK("device", "keygen", "--out", "release.key")
	minter.OK("device", "keygen", "--out", "agent.key")
	request(device)
})

func request(from *world.World, args ...string) {
	GinkgoHelper()
	from.OK(append([]string{"presence", "request", "--out", "request.json"}, args...)...)
	minter.Write("request.json", from.Read("request.json"))
}

func tryMint(args ...string) *world.Process {
	return minter.Troupe(append(strings.Fields("presence mint --request request.json --agent-id agent:7f3a --agent-key agent.key --entity-id entity:acme "+
		"--device-entity-id entity:dev-1 --cell-id cell:alpha --key release.key --key-id fleet --out dev.pdbundle"), args...)...)
}

func mint(args ...string) string {
	GinkgoHelper()
	tryMint(args...).Exits(0)
	return minter.Read("dev.pdbundle")
}

func pin() {
	device.Write(filepath.Join(filepath.Dir(device.ConfigFile()), "release.pub"), minter.Read("release.pub"))
	device.Configure(`presence.release_keys.fleet.key = "release.pub"`)
}

func apply(text string, args ...string) *world.Process {
	device.Write("dev.pdbundle", text)
	return device.Troupe(append([]string{"presence", "apply", "--bundle-path", "dev.pdbundle"}, args...)...)
}

func status() report { return world.JSON[report](device, "presence", "status", "--json") }

func altered(text string, change func(*bundle)) string {
	var b bundle
	Expect(json.Unmarshal([]byte(text), &b)).To(Succeed())
	change(&b)
	changed, err := json.Marshal(b)
	Expect(err).NotTo(HaveOccurred())
	return string(changed)
}

func reword(from, to string) func(*bundle) {
	return func(b *bundle) {
		payload, err := base64.RawURLEncoding.DecodeString(b.Payload)
		Expect(err).NotTo(HaveOccurred())
		Expect(string(payload)).To(ContainSubstring(from))
		b.Payload = base64.RawURLEncoding.EncodeToString([]byte(strings.Replace(string(payload), from, to, 1)))
	}
}

var _ = Describe("A delegation", func() {
	It("goes from request to mint to apply, with its terms", func() {
		pin()
		minted := mint("--clearance", "secret", "--compartment", "b", "--compartment", "a", "--dispatch-scope", "cell:beta", "--dispatch-scope", "cell:edge-*", "--ttl-days", "7")
		apply(minted, "--dry-run").Exits(0)
		Expect(status().Status).To(Equal("none"))
		apply("\ufeff" + strings.ReplaceAll(minted, "\n", "\r\n")).Exits(0)

		got := status()
		Expect(got.Valid).To(BeTrue())
		Expect(got.Terms).To(Equal(presence.Terms{
			KeyID: "fleet", AgentID: "agent:7f3a", EntityID: "entity:acme", DeviceEntityID: "entity:dev-1", CellID: "cell:alpha", Clearance: "SECRET",
			Compartments: []string{"a", "b"}, DispatchScopes: []string{"cell:beta", "cell:edge-*"}, IssuedAt: got.IssuedAt, ExpiresAt: got.IssuedAt.AddDate(0, 0, 7),
		}))
		for asked, code := range map[string]int{"cell:beta": 0, "cell:edge-9": 1, "cell:edge-9 --authenticated": 0, "cell:gamma --authenticated": 1} {
			device.Troupe(strings.Fields("presence status --dispatch-to " + asked)...).Exits(code)
		}
	})

	It("needs its key pinned, now and later", func() {
		minted := mint()
		apply(minted).Refuses("not pinned")
		pin()
		minter.OK("device", "keygen", "--out", "rogue.key")
		apply(mint("--key", "rogue.key")).Refuses("not signed by a trusted key")
		apply(minted).Exits(0)
		device.Write(device.ConfigFile(), "")
		Expect(status().Status).To(Equal("invalid"))
	})

	It("stays in force when a bad bundle is refused", func() {
		pin()
		older, minted := mint("--clearance", "TOP_SECRET"), mint()
		apply(minted).Exits(0)
		apply(older).Refuses("older than the delegation in force")
		apply(altered(minted, reword("PUBLIC", "SECRET"))).Refuses("altered or forged")
		apply(altered(minted, func(b *bundle) { b.Signatures = b.Signatures[:1] })).Refuses("agent key")
		apply(minted[:len(minted)/2]).Refuses("cut short")
		apply(minted + strings.Repeat(" ", 1<<20)).Refuses("over the limit")
		apply(device.Read("request.json")).Refuses("typ")
		apply(mint("--ttl-days", "0.00000002")).Refuses("expired")
		request(world.New())
		apply(mint()).Refuses("for another device")
		Expect(status()).To(And(HaveField("Valid", true), HaveField("Terms.Clearance", "PUBLIC")))
	})

	DescribeTable("must be bound to what the config names", func(key string) {
		pin()
		device.Configure("presence." + key + ` = "other"`)
		apply(mint()).Refuses("presence." + key)
	}, Entry(nil, "agent_id"), Entry(nil, "entity_id"), Entry(nil, "device_entity_id"), Entry(nil, "cell_id"))

	It("survives a new request, and a rotation that fails, but not one that succeeds", func() {
		pin()
		minted := mint()
		apply(minted).Exits(0)
		request(device)
		device.Troupe("presence", "request", "--rotate", "--out", "no/such/dir").Refuses("cannot write")
		Expect(status().Valid).To(BeTrue())
		request(device, "--rotate")
		Expect(status().Valid).To(BeFalse())
		apply(minted).Refuses("rotated")
		apply(mint()).Exits(0)
	})

	It("needs both signatures when it is hybrid", func() {
		pin()
		minter.OK("device", "keygen", "--mldsa", "--out", "pq.key")
		minter.OK("device", "keygen", "--mldsa", "--out", "rogue.key")
		minted := mint("--mldsa-key", "pq.key")
		stripped := altered(minted, func(b *bundle) { b.Signatures = b.Signatures[:2] })
		apply(minted).Refuses("mldsa_key")
		apply(stripped).Refuses("mldsa_key")
		device.Write(filepath.Join(device.Home, "pq.pub"), minter.Read("pq.pub"))
		device.Configure(`presence.release_keys.fleet.mldsa_key = "~/pq.pub"`)
		apply(stripped).Refuses("lacks the ML-DSA signature")
		apply(mint()).Refuses("lacks the ML-DSA signature")
		apply(mint("--mldsa-key", "rogue.key")).Refuses("not signed by a trusted key", "ML-DSA")
		for _, at := range []int{0, 2} {
			apply(altered(minted, func(b *bundle) {
				signature := b.Signatures[at]["signature"]
				b.Signatures[at]["signature"] = signature[4:8] + signature[:4] + signature[8:]
			})).Refuses("altered or forged")
		}
		Expect(apply(minted).Exits(0).Stdout()).To(ContainSubstring("hybrid"))
	})

	It("decides whether a mission has the parallel tool", func() {
		parallel := scripted.Use("parallel", map[string]string{"task": "look around"})
		device.Serve(func(_ context.Context, request scripted.Request) scripted.Reply {
			if strings.Contains(string(request.Body), "fan out") && len(request.Results()) == 0 {
				return parallel
			}
			return scripted.Finish("seen")
		})
		pin()
		children := func() []string {
			device.OK("do", "fan out")
			return device.Show().Children
		}
		Expect(children()).To(BeEmpty())
		Expect(device.Model.Requests()[0].Tools).NotTo(ContainElement("parallel"))
		apply(mint()).Exits(0)
		Expect(children()).To(HaveLen(2))
		Expect(device.OK("audit", "show")).To(ContainSubstring(device.Show().Children[0]))
		request(device, "--rotate")
		Expect(children()).To(BeEmpty())
	})
})

var _ = Describe("Minting", func() {
	It("is never for the minter's own device, or with the device's own key", func() {
		minter.Write("stolen.key", device.Read(filepath.Join(device.StateDir(), "device/identity.key")))
		tryMint("--key", "stolen.key").Refuses("never mint for itself")
		request(minter)
		tryMint().Refuses("never mint for itself")
		Expect(minter.Path("dev.pdbundle")).NotTo(BeAnExistingFile())
	})

	It("refuses bad terms, keys and requests, and says why", func() {
		tryMint("--clearance", "COSMIC").Refuses("TOP_SECRET")
		tryMint("--dispatch-scope", "cell:*:x").Refuses("may only end")
		tryMint("--cell-id", "").Refuses("cell id")
		tryMint("--ttl-days", "0").Refuses("--ttl-days")
		tryMint("--ttl-days", "NaN").Refuses("--ttl-days")
		tryMint("--key", "release.pub").Refuses("public key")
		tryMint("--mldsa-key", "release.key").Refuses("no ML-DSA key")
		tryMint("--out", "release.key").Refuses("holds a key")
		minter.Write("request.json", altered(minter.Read("request.json"), reword("entity:", "entity:x")))
		tryMint().Refuses("altered or forged")
	})
})

var _ = It("makes a private key that it never replaces, and shows the same public key from either half", func() {
	Expect(os.Stat(minter.Path("release.key"))).To(HaveField("Mode()", fs.FileMode(0o600)))
	shown := minter.OK("device", "show", "--key", "release.key")
	minter.Troupe("device", "keygen", "--out", "release.key").Refuses("never replaced")
	minter.Troupe("device", "keygen", "--out", "release").Refuses("release.pub")
	Expect(minter.Path("release")).NotTo(BeAnExistingFile())
	Expect(minter.OK("device", "show", "--key", "release.pub")).To(Equal(shown))
})
