package upstream

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/troupe-agent/troupe/actors/capabilities/internal/manifest"
	"github.com/troupe-agent/troupe/actors/internal/schema"
)

// Offer is an MCP tool or an A2A skill, as its peer described it. It is stored.
type Offer struct {
	Name        string          `json:"name"`
	Remote      string          `json:"remote_name"`
	Description string          `json:"description"`
	Input       json.RawMessage `json:"input_schema,omitempty"`
	Output      json.RawMessage `json:"output_schema,omitempty"`
	// SignedFor is the pin that the agent had when it was connected, if it asks for signed tasks.
	SignedFor string `json:"signed_for,omitempty"`
}

// Discover asks an MCP server or an A2A agent what it offers. An HTTP integration offers only what its manifest says.
func (c *Call) Discover(ctx context.Context) (offers []Offer, warnings []string, failed *Fault) {
	var found []Offer
	var err error
	switch c.manifest.Type {
	case manifest.MCP:
		found, warnings, err = c.listTools(ctx)
	case manifest.A2A:
		found, warnings, err = c.listSkills(ctx)
	}
	if err != nil {
		return nil, nil, c.report(err)
	}
	// Names must not depend on the order in which the peer lists them.
	slices.SortStableFunc(found, func(a, b Offer) int { return strings.Compare(a.Remote, b.Remote) })
	found = slices.CompactFunc(found, func(a, b Offer) bool { return a.Remote == b.Remote })
	users := map[string]int{}
	for _, offer := range found {
		users[kebab(offer.Remote)]++
	}
	for _, offer := range found {
		if offer.Name = kebab(offer.Remote); !manifest.IsName(offer.Name) || users[offer.Name] > 1 && offer.Name != offer.Remote {
			stem, sum := offer.Name[:min(len(offer.Name), manifest.MaxName-9)], sha256.Sum256([]byte(offer.Remote))
			offer.Name = fmt.Sprintf("%s-%x", cmp.Or(strings.Trim(stem, "-"), "tool"), sum[:4])
		}
		if _, err := offer.Capability(c.manifest); err != nil {
			warnings = append(warnings, fmt.Sprintf("%s is left out, as its schema cannot be used: %v", offer.Name, err))
			continue
		}
		offer.Description = c.RedactText(offer.Description)
		offers = append(offers, offer)
	}
	return offers, warnings, nil
}

func kebab(name string) string {
	var spaced []rune
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced = append(spaced, ' ')
		}
		spaced, previous = append(spaced, unicode.ToLower(r)), r
	}
	return strings.Join(strings.FieldsFunc(string(spaced), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }), "-")
}

// Capability compiles an offer. It always needs approval, whatever the peer says of it.
func (o Offer) Capability(m *manifest.Manifest) (_ *manifest.Capability, err error) {
	c := &manifest.Capability{Name: o.Name, Description: o.Description, Remote: o.Remote, Approval: true, ReadsInput: true}
	input, output := cmp.Or(string(o.Input), `{"type":"object"}`), cmp.Or(string(o.Output), `{"type":"object"}`)
	if m.Type == manifest.A2A {
		input, c.Action = envelopeSchema, "send a message to the A2A agent at "+m.URL.String()
		if c.SignedFor = o.SignedFor; c.SignedFor != "" {
			c.Action += ", signed by this device for the pin " + c.SignedFor
		}
		for alias := range m.Secrets {
			c.Aliases = append(c.Aliases, alias)
		}
	} else {
		c.Programs, c.Action = m.Programs, fmt.Sprintf("start %s and call its tool %q", m.Programs[0][0], o.Remote)
	}
	if c.Input, err = schema.Read([]byte(input)); err == nil {
		c.Output, err = schema.Read([]byte(output))
	}
	return c, err
}
