package a2a_test

import (
	"encoding/json"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/world"
)

type fetched struct {
	Pin      string
	Verified bool
	Card     struct{ Name string }
}

var _ = Describe("An Agent Card", func() {
	var (
		w    *world.World
		card string
	)
	BeforeEach(func() {
		w = world.New()
		card = w.OK("a2a", "card", "--name", "gateway", "--url", "http://gateway.invalid/")
	})
	stripped := func(card string) string {
		var members object
		Expect(json.Unmarshal([]byte(card), &members)).To(Succeed())
		delete(members, "signatures")
		text, err := json.Marshal(members)
		Expect(err).NotTo(HaveOccurred())
		return string(text)
	}

	It("verifies from a file as from a server, and keeps its pin when it changes", func() {
		served := world.JSON[fetched](w, "a2a", "fetch-card", host(card))
		Expect(served).To(And(HaveField("Verified", true), HaveField("Card.Name", "gateway"), HaveField("Pin", HaveLen(64))))
		w.Write("card.json", "\ufeff"+strings.ReplaceAll(w.OK("a2a", "card", "--name", "<renamed é>"), "\n", "\r\n"))
		Expect(world.JSON[fetched](w, "a2a", "fetch-card", "card.json", "--pin", strings.ToUpper(served.Pin)).Card.Name).To(Equal("<renamed é>"))
	})

	It("is refused under a pin once another key signs it, or none does", func() {
		pin := world.JSON[fetched](w, "a2a", "fetch-card", host(card)).Pin
		w.Start("a2a", "fetch-card", host(world.New().OK("a2a", "card", "--name", "gateway")), "--pin", pin).Refuses("its pin is")
		w.Start("a2a", "fetch-card", host(stripped(card)), "--pin", pin).Refuses("unsigned")
		w.Start("a2a", "fetch-card", host(card), "--pin", "").Refuses("--pin is empty")
	})

	It("is pinned by its content when it is unsigned, with a warning", func() {
		url := host(stripped(card))
		Expect(w.Start("a2a", "fetch-card", url).Exits(0).Stderr()).To(ContainSubstring("unsigned"))
		plain := world.JSON[fetched](w, "a2a", "fetch-card", url)
		Expect(plain.Verified).To(BeFalse())
		w.OK("a2a", "fetch-card", url, "--pin", plain.Pin)
		w.Start("a2a", "fetch-card", host(strings.Replace(stripped(card), "gateway", "other", 1)), "--pin", plain.Pin).Refuses("its pin is")
	})

	It("sends no task to another host than the named one unless it is pinned", func() {
		w.Start("a2a", "delegate", host(card), "scan").Refuses("another host", "--pin")
	})

	DescribeTable("is refused with the reason", func(spoil func(string) string, reason string) {
		w.Start("a2a", "fetch-card", host(spoil(card))).Refuses(reason)
	},
		Entry("when altered", func(card string) string { return strings.Replace(card, `"gateway"`, `"evil"`, 1) }, "altered or forged"),
		Entry("when a member is there twice", func(card string) string { return `{"name":"evil",` + card[1:] }, "malformed"),
		Entry("when cut short", func(card string) string { return card[:len(card)/2] }, "cut short"),
		Entry("when oversized", func(card string) string { return card + strings.Repeat(" ", 1<<20) }, "1 MiB"),
		Entry("when it is something else", func(string) string { return "{}" }, "not an Agent Card"),
	)
})
