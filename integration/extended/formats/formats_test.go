package formats_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

var update = flag.Bool("update", false, "replace the fixtures with what this build writes")

func TestFormats(t *testing.T) { world.RunSuite(t, "signed formats") }

const verified = "trail: 13 records\nqueue: 2 records\ndelegation: cell:alpha\n"

func node(args ...string) (string, error) {
	_, missing := exec.LookPath("node")
	_, uninstalled := os.Stat("node_modules")
	world.Need(missing == nil && uninstalled == nil, "Node, and `npm ci` in integration/extended/formats")
	output, err := exec.Command("node", args...).CombinedOutput()
	return string(output), err
}

func fixture(name string) string {
	GinkgoHelper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	Expect(err).NotTo(HaveOccurred())
	return string(content)
}

// signedFiles has a device and a minter write one of each format.
func signedFiles() map[string]string {
	device, minter := world.New(), world.New()
	report := scripted.Create("report.md", "Sensor 7 reads < 0 °C & drifts. 温度 🌡\u2028\n")
	report.Thinking = "A \"report\" is wanted."
	device.Script(report, scripted.Finish("Filed."))
	device.Troupe("do", "--hitl", "--session-id", "triage", "--workspace-id", "ws-acme", "--cleanroom", "cr-1", "file a report").Exits(1)
	device.OK("hitl", "approve", world.JSON[[]messages.AuditRow](device, "hitl", "list", "--json")[0].ID)
	device.OK("resume", "triage")

	minter.Write("request.json", device.OK("presence", "request"))
	for _, args := range []string{"release.key", "agent.key", "mldsa.key --mldsa"} {
		minter.OK(strings.Fields("device keygen --out " + args)...)
	}
	return map[string]string{
		"device.jwks":  device.OK("device", "show", "--jwks"),
		"trail.jsonl":  device.OK("audit", "export"),
		"queue.jsonl":  device.OK("audit", "export", "--queue"),
		"request.json": minter.Read("request.json"),
		"release.jwks": minter.OK("device", "show", "--jwks", "--key", "release.pub"),
		"mldsa.jwks":   minter.OK("device", "show", "--jwks", "--mldsa", "--key", "mldsa.pub"),
		"device.pdbundle": minter.OK(strings.Fields("presence mint --request request.json --agent-id agent:7f3a --agent-key agent.key --entity-id entity:acme --cell-id cell:alpha " +
			"--key release.key --key-id release-1 --mldsa-key mldsa.key --clearance SECRET --compartment sensors --dispatch-scope cell:edge-*")...),
	}
}

var _ = Describe("An independent implementation", Ordered, func() {
	It("verifies what this build writes", func() {
		dir := GinkgoT().TempDir()
		if *update {
			dir = "testdata"
		}
		for name, content := range signedFiles() {
			Expect(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644)).To(Succeed())
		}
		Expect(node("verify.mjs", dir)).To(Equal(verified))
	})

	It("verifies the fixtures", func() {
		Expect(node("verify.mjs", "testdata")).To(Equal(verified))
	})

	It("refuses a fixture that was edited", func() {
		dir := GinkgoT().TempDir()
		Expect(os.CopyFS(dir, os.DirFS("testdata"))).To(Succeed())
		Expect(os.WriteFile(filepath.Join(dir, "queue.jsonl"), []byte(strings.Replace(fixture("queue.jsonl"), "Sensor 7", "Sensor 8", 1)), 0o644)).To(Succeed())
		output, err := node("verify.mjs", dir)
		Expect(err).To(HaveOccurred())
		Expect(output).To(ContainSubstring("signature verification failed"))
	})

	It("mints a bundle that a device applies", func() {
		w := world.New()
		w.OK("presence", "request", "--out", "request.json")
		output, err := node("mint.mjs", w.Path("request.json"))
		Expect(err).NotTo(HaveOccurred(), output)
		var minted struct {
			Bundle     json.RawMessage
			Key, MLDSA string
		}
		Expect(json.Unmarshal([]byte(output), &minted)).To(Succeed())
		w.Write("bundle", string(minted.Bundle))
		w.Configure(fmt.Sprintf("presence.release_keys.outside = { key = %q, mldsa_key = %q }", minted.Key, minted.MLDSA))
		Expect(w.OK("presence", "apply", "--bundle-path", "bundle")).To(ContainSubstring("cell:beta"))
	})
})

var _ = It("still reads the fixtures, which an earlier build wrote", func() {
	w := world.New()
	for _, name := range []string{"device.jwks", "trail.jsonl", "queue.jsonl", "request.json"} {
		w.Write(name, fixture(name))
	}
	w.OK("audit", "verify", "trail.jsonl", "--jwks", "device.jwks")
	w.OK("audit", "verify", "queue.jsonl", "--jwks", "device.jwks")
	w.OK("device", "keygen", "--out", "k.key")
	w.OK(strings.Fields("presence mint --request request.json --agent-id a --agent-key k.key --entity-id e --cell-id c --key k.key --key-id k")...)
})
