package capabilities

import (
	"strings"

	"github.com/troupe-agent/troupe/actors/capabilities/internal/gateway"
	"github.com/troupe-agent/troupe/actors/capabilities/internal/manifest"
)

// Guide returns the page on writing a manifest of a type (http, mcp or a2a), and the example in it. It needs no daemon.
func Guide(kind string) (page, example string) {
	page = string(gateway.Page("references/integrations.md"))
	if kind == manifest.HTTP {
		page = string(gateway.Page("references/manifest.md"))
	}
	for block := range strings.SplitSeq(page, "```") {
		if example, isYAML := strings.CutPrefix(block, "yaml\n"); isYAML && strings.Contains(example, "\ntype: "+kind+"\n") {
			return page, example
		}
	}
	return "", ""
}
