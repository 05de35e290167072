package provider

import (
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/messages"
)

var _ = Describe("usage-window headers", func() {
	now := time.Unix(1_800_000_000, 0).UTC()
	read := func(pairs ...string) *messages.PlanUsage {
		header := http.Header{}
		for i := 0; i < len(pairs); i += 2 {
			header.Set(pairs[i], pairs[i+1])
		}
		return planUsage(header, now)
	}

	It("are read as a fraction from Anthropic", func() {
		Expect(read("anthropic-ratelimit-unified-5h-utilization", "0.07", "anthropic-ratelimit-unified-5h-reset", "1800000060",
			"anthropic-ratelimit-unified-7d-utilization", "1", "anthropic-ratelimit-unified-status", "allowed").Windows,
		).To(Equal([]messages.PlanWindow{{Name: "5h", UsedPercent: 7, ResetsAt: now.Add(time.Minute)}, {Name: "7d", UsedPercent: 100}}))
	})

	It("are read as a percent from Codex", func() {
		Expect(read("x-codex-primary-used-percent", "12.5", "x-codex-primary-reset-after-seconds", "60").Windows).
			To(Equal([]messages.PlanWindow{{Name: "primary", UsedPercent: 12.5, ResetsAt: now.Add(time.Minute)}}))
	})

	It("give no time that the journal could not hold", func() {
		Expect(read("x-codex-primary-used-percent", "1", "x-codex-primary-reset-at", "999999999999999").Windows[0].ResetsAt).To(BeZero())
	})

	DescribeTable("are ignored when they hold no percent", func(value string) {
		Expect(read("x-codex-primary-used-percent", value)).To(BeNil())
	}, Entry(nil, ""), Entry(nil, "NaN"), Entry(nil, "Inf"), Entry(nil, "-1"), Entry(nil, "1e300"), Entry(nil, "half"))
})
