package capabilities

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestCapabilities(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "capabilities")
}

var _ = Describe("a token", func() {
	call, issued := grant{dir: "/w", integration: "shop", capability: "order", revision: "r", input: "i"}, time.Unix(1e9, 0)

	It("is good for ten minutes, and keeps the daemon only that long", func() {
		all := tokens{}
		token, end := all.issue(call, issued), issued.Add(10*time.Minute)
		Expect(all.check(token, call, end.Add(-time.Second))).To(Succeed())
		Expect(all.outstanding(end.Add(-time.Second))).To(BeTrue())
		Expect(asFailure(all.check(token, call, end)).Code).To(Equal(codeApprovalMismatch))
		Expect(all.outstanding(end)).To(BeFalse())
	})
})
