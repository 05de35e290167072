package a2a_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/persistence/identity"
)

func TestA2A(t *testing.T) { world.RunSuite(t, "A2A and sealed jobs, against JavaScript") }

func node(args ...string) *world.Process {
	GinkgoHelper()
	_, noNode := exec.LookPath("node")
	_, noModules := os.Stat("node_modules/@a2a-js/sdk")
	world.Need(noNode == nil && noModules == nil, "Node, and `npm ci` in integration/extended/a2a")
	p := world.Launch(exec.Command("node", args...))
	DeferCleanup(func() { _ = p.Cmd.Process.Kill() })
	return p
}

var _ = Describe("The official JavaScript SDK", func() {
	DescribeTable("serves a card that troupe verifies, and takes troupe's signed task", func(binding, algorithm string) {
		w := world.New()
		w.Write("troupe.jwks", w.OK("a2a", "card", "--jwks"))
		said := strings.Fields(node("server.mjs", binding, algorithm, w.Path("troupe.jwks")).Sees("ready").Stdout())
		url, pin := said[0], said[1]
		Expect(w.OK("a2a", "fetch-card", url)).To(And(ContainSubstring(pin), ContainSubstring(`"verified": true`)))
		Expect(w.OK("a2a", "delegate", url, "scan <é>", "--pin", pin)).To(Equal("the SDK did: scan <é>\n"))
		Expect(world.New().Start("a2a", "delegate", url+"/a2a", "scan").Exits(1).Stderr()).To(ContainSubstring("rejected"))
	},
		Entry("over JSON-RPC, with Ed25519", "JSONRPC", "EdDSA"),
		Entry("over HTTP+JSON, with P-256", "HTTP+JSON", "ES256"),
		Entry("over JSON-RPC, with RSA", "JSONRPC", "RS256"),
	)

	It("verifies troupe's card, and has a task run once it is signed", func() {
		w, key := world.New(), identity.Generate()
		w.Script(scripted.Finish("all clear"))
		Expect(key.Create(filepath.Join(w.Root, "caller.key"))).To(Succeed())
		server := w.Start("a2a", "serve", "--bind", "127.0.0.1:0", "--trusted-jwks", key.Public().String()).Sees("workspace")
		found := regexp.MustCompile(`(?s)at (\S+).* pin (\w+)`).FindStringSubmatch(server.Stdout())
		Expect(node("client.mjs", found[1], filepath.Join(w.Root, "caller.key")).Exits(0).Stdout()).To(
			And(HavePrefix(found[2]), ContainSubstring("TASK_STATE_COMPLETED"), ContainSubstring("all clear")))
		Expect(w.Model.Requests()).To(HaveLen(1))
	})
})

var _ = Describe("jose and canonicalize", func() {
	It("verify the committed fixtures", func() {
		Expect(node("formats.mjs", "testdata").Exits(0).Stdout()).To(Equal("card\ntask\nrequest\nresult\n"))
	})

	It("verify what the binary makes now", func() {
		device, issuer := world.New(), world.New()
		device.Script(scripted.Use("finish_session", `{"summary":"fertig <é>","result":{"b":1e21,"a":0.10}}`))
		device.Write("card.json", device.OK("a2a", "card"))
		device.Write("device.jwks", device.OK("a2a", "card", "--jwks"))
		device.Write("issuer.jwks", issuer.OK("a2a", "card", "--jwks"))
		device.Write("request.jws", issuer.OK("scheduled-jobs", "seal", "prüfe <alles>", "--to", device.Path("device.jwks"), "--request-id", "one"))
		device.Write("in/one", device.Read("request.jws"))
		device.OK("scheduled-jobs", "consume", "--issuer-key", "issuer.jwks", "--inbox", "in", "--outbound", "out")
		device.Write("result.jws", device.Read("out/one.result.jws"))
		Expect(node("formats.mjs", device.Dir).Exits(0).Stdout()).To(Equal("card\nrequest\nresult\n"))
	})
})
