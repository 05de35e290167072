package manifest_test

import (
	"fmt"
	"runtime"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/actors/capabilities/internal/manifest"
)

var _ = It("keeps little memory for a capability that has not been called", func() {
	const count = 500
	var source strings.Builder
	source.WriteString("version: 1\nname: big\ntype: http\nservices: {api: {baseURL: 'https://example.com'}}\ncapabilities:\n")
	for i := range count {
		fmt.Fprintf(&source, "  get-%d: {service: api, method: GET, path: /, inputSchema: {type: object}, outputSchema: {},\n", i)
		source.WriteString("    hooks: {afterResponse: [{transform: {language: jq, expression: '.body | map(select(.open) | {id, name})'}}]}}\n")
	}
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := live()
	m, err := manifest.Parse(source.String())
	Expect(err).NotTo(HaveOccurred())
	each := (live() - before) / count
	Expect(m.Capabilities).To(HaveLen(count))
	Expect(each).To(BeNumerically("<", 2000))
})
