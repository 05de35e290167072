package capabilities

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/capabilities/internal/manifest"
	"github.com/troupe-agent/troupe/actors/internal/value"
	"github.com/troupe-agent/troupe/messages"
)

const maxSecret = 64 << 10

// secrets returns, by alias, the values that a manifest's credentials have now.
func (p place) secrets(m *manifest.Manifest) (map[string]string, error) {
	values := map[string]string{}
	for alias, ref := range m.Secrets {
		secret, err := p.vault().Get(ref)
		if err != nil {
			return nil, fmt.Errorf("cannot read the secret %s: %w", ref, err)
		}
		if secret != "" {
			values[alias] = secret
		}
	}
	return values, nil
}

func (p place) missing(m *manifest.Manifest) []string {
	missing := []string{}
	for _, ref := range slices.Compact(slices.Sorted(maps.Values(m.Secrets))) {
		if secret, _ := p.vault().Get(ref); secret == "" { // one that cannot be read must be set again
			missing = append(missing, ref)
		}
	}
	return missing
}

// declared lists the secrets that an integration's manifest names, or with no name those of all.
func (p place) declared(name string) (refs []string) {
	for _, i := range p.integrations {
		if name != "" && i.Name != name {
			continue
		}
		if m, err := i.manifest(); err == nil {
			refs = slices.AppendSeq(refs, maps.Values(m.Secrets))
		}
	}
	return refs
}

func (Runtime) secret(_ context.Context, p place, command *messages.CapSecret) ([]messages.SecretState, error) {
	ref := strings.TrimSpace(command.Name)
	if command.Action == "list" {
		return p.listSecrets(ref)
	}
	owner, ok := manifest.SecretOwner(ref)
	if !ok { // it is not repeated: it may be the value, typed in the wrong place
		return nil, refuse(codeInvalid, "a secret's name is INTEGRATION.KEY, in lower-case kebab-case").next("see the names with", "troupe cap secret list")
	}
	if command.Action == "unset" {
		return []messages.SecretState{{Ref: ref}}, p.vault().Unset(ref)
	}
	text, err := value.Text(command.Value)
	secret := strings.TrimSpace(string(text))
	if err != nil || secret == "" || len(secret) > maxSecret {
		return nil, refuse(codeInvalid, "a secret must be text, not empty, and within the limit of 64 KiB").next("type it at the prompt of, or pipe it into,", "troupe cap secret set "+ref)
	}
	if !slices.Contains(p.declared(owner), ref) {
		p.warn(fmt.Sprintf("no manifest that is connected in %s names %s", p.dir, ref))
	}
	return []messages.SecretState{{Ref: ref, Present: true}}, p.vault().Set(ref, secret)
}

func (p place) listSecrets(name string) ([]messages.SecretState, error) {
	stored, states := p.vault().List(), []messages.SecretState{}
	for _, ref := range slices.Compact(slices.Sorted(slices.Values(append(p.declared(name), stored...)))) {
		if owner, _ := manifest.SecretOwner(ref); name == "" || owner == name {
			states = append(states, messages.SecretState{Ref: ref, Present: slices.Contains(stored, ref)})
		}
	}
	if name != "" && len(states) == 0 {
		_, err := p.named(name)
		return states, err
	}
	return states, nil
}
