package presence

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/persistence/identity"
)

// request is the signed payload by which a device asks for a delegation.
type request struct {
	DeviceEntityID string          `json:"device_entity_id"`
	DeviceKey      identity.Public `json:"device_key"`
	PresenceKey    identity.Public `json:"presence_key"`
	CreatedAt      time.Time       `json:"created_at"`
}

// Keys are what a minter holds. MLDSA makes the bundle hybrid.
type Keys struct {
	Release, Agent identity.Key
	MLDSA          *identity.MLDSAKey
}

// Mint answers another device's request with a bundle. With no DeviceEntityID, the terms take the request's.
func (d Device) Mint(requestPath string, terms Terms, keys Keys) (bundle []byte, minted Delegation, err error) {
	sealed, err := readEnvelope(requestPath)
	var asked request
	if err == nil {
		asked, err = openRequest(sealed)
	}
	if err != nil {
		return nil, minted, fmt.Errorf("the request %s is refused: %w", requestPath, err)
	}
	own, err := identity.Device(d.Dirs.State)
	if err != nil {
		return nil, minted, err
	}
	if release := keys.Release.Public(); slices.Contains([]identity.Public{own.Public(), release}, asked.DeviceKey) || release == asked.PresenceKey {
		return nil, minted, errors.New("a device can never mint for itself; carry the request to the workstation that holds the release key")
	}
	terms.DeviceEntityID = cmp.Or(terms.DeviceEntityID, asked.DeviceEntityID)
	terms.Clearance = strings.ToUpper(cmp.Or(terms.Clearance, clearances[0]))
	terms.Compartments, terms.DispatchScopes = set(terms.Compartments), set(terms.DispatchScopes)
	if err := terms.check(); err != nil {
		return nil, minted, fmt.Errorf("cannot mint the delegation: %w", err)
	}
	minted = Delegation{Terms: terms, DeviceKey: asked.DeviceKey, PresenceKey: asked.PresenceKey, AgentKey: keys.Agent.Public(), Hybrid: keys.MLDSA != nil}
	signers := []signer{{keys.Release.Sign, bundleByRelease}, {keys.Agent.Sign, bundleByAgent}}
	if minted.Hybrid {
		signers = append(signers, signer{keys.MLDSA.Sign, bundleByRelease})
	}
	bundle, err = seal(minted, signers...)
	return bundle, minted, err
}

// openRequest makes sure that whoever asks holds both of the keys that they name.
func openRequest(sealed envelope) (asked request, err error) {
	if err := identity.Peek(sealed.token(0), requestByDevice, &asked); err != nil {
		return asked, err
	}
	if _, err := sealed.check(0, requestByDevice, "its device key", asked.DeviceKey); err != nil {
		return asked, err
	}
	_, err = sealed.check(1, requestByPresence, "its presence key", asked.PresenceKey)
	return asked, err
}

func set(names []string) []string {
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(names)))...)
}
