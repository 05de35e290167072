package upstream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"

	"github.com/troupe-agent/troupe/actors/capabilities/internal/manifest"
	"github.com/troupe-agent/troupe/actors/device/a2a/trust"
	"github.com/troupe-agent/troupe/actors/internal/value"
	"github.com/troupe-agent/troupe/persistence/config"
	"github.com/troupe-agent/troupe/supervisor"
)

const (
	cardPath = "/.well-known/agent-card.json"
	// anySkill stands in for the skills of an agent that lists none.
	anySkill = "send"
)

// agentLink carries the A2A library's requests through exchange, and keeps the last answer as it was written.
type agentLink struct {
	*Call
	last   []byte
	failed error
}

func (l *agentLink) RoundTrip(request *http.Request) (response *http.Response, _ error) {
	request = request.Clone(request.Context())
	for _, bearer := range l.secrets {
		request.Header.Set("Authorization", "Bearer "+value.Spell(bearer))
	}
	response, l.last, l.failed = l.exchange(request)
	return response, l.failed
}

// card fetches the agent's card, and keeps only the interfaces that troupe may use. Reading it is no side effect.
// With a pin, the card must have it. signFor is the card's pin if the agent asks for signed tasks.
func (c *Call) card(ctx context.Context, pin string) (_ *a2a.AgentCard, signFor string, err error) {
	defer c.sent.Store(false)
	ctx, cancel := context.WithTimeoutCause(ctx, 30*time.Second, errors.New("its card took over 30 seconds"))
	defer cancel()
	link, base := &agentLink{Call: c}, c.manifest.URL
	places := slices.Compact([]string{strings.TrimSuffix(base.String(), "/") + cardPath, base.Scheme + "://" + base.Host + cardPath})
	if strings.HasSuffix(base.Path, ".json") {
		places = []string{base.String()}
	}
	for _, place := range places {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, place, nil) // the manifest's URL has been checked
		_, err := link.RoundTrip(request)                                         //nolint:bodyclose // it is read and closed
		if refused, _ := errors.AsType[*Fault](err); refused == nil || refused.Status == 0 {
			break
		}
	}
	if link.failed != nil {
		return nil, "", fmt.Errorf("cannot read the agent's card: %w", link.failed)
	}
	var card a2a.AgentCard
	if err := json.Unmarshal(link.last, &card); err != nil {
		return nil, "", fault(UpstreamError, "the agent's card is not one of A2A 1.0: %v", err)
	}
	if pin != "" || trust.WantsSignature(card) {
		if card, signFor, err = c.authenticate(ctx, link.last, pin); err != nil {
			return nil, "", err
		}
	}
	if card.SupportedInterfaces = slices.DeleteFunc(card.SupportedInterfaces, c.unusable); len(card.SupportedInterfaces) == 0 {
		return nil, "", fault(UpstreamError, "the agent's card has no A2A 1.0 interface, over JSON-RPC or HTTP+JSON, at %s", manifest.Origin(base))
	}
	return &card, signFor, nil
}

// unusable keeps a card from sending the input, or the token, to a server that the operator did not name.
func (c *Call) unusable(offered *a2a.AgentInterface) bool {
	if offered == nil || !strings.HasPrefix(string(offered.ProtocolVersion), "1") ||
		offered.ProtocolBinding != a2a.TransportProtocolJSONRPC && offered.ProtocolBinding != a2a.TransportProtocolHTTPJSON {
		return true
	}
	address, err := manifest.Address(offered.URL)
	if err != nil {
		return true
	}
	named := c.manifest.URL
	sameMachine := config.Loopback(address) && config.Loopback(named) && address.Port() == named.Port()
	return !sameMachine && manifest.Origin(address) != manifest.Origin(named)
}

func skills(card *a2a.AgentCard) (offers []Offer) {
	for _, skill := range card.Skills {
		description := cmp.Or(skill.Description, skill.Name)
		if len(skill.Tags) > 0 {
			description += " (" + strings.Join(skill.Tags, ", ") + ")"
		}
		offers = append(offers, Offer{Remote: cmp.Or(skill.ID, skill.Name), Description: description})
	}
	if len(offers) == 0 {
		return []Offer{{Remote: anySkill, Description: cmp.Or(card.Description, "Send the agent a message.")}}
	}
	return offers
}

func (c *Call) listSkills(ctx context.Context) (offers []Offer, warnings []string, err error) {
	card, signFor, err := c.card(ctx, c.manifest.Pin)
	if err != nil {
		return nil, nil, err
	}
	if len(card.SecurityRequirements) > 0 && len(c.manifest.Secrets) == 0 {
		warnings = append(warnings, "the agent asks for authentication; declare its bearer token under credentials, as `troupe cap connect --guide a2a` shows")
	}
	offers = skills(card)
	for i := range offers {
		offers[i].SignedFor = signFor
	}
	return offers, warnings, nil
}

func (c *Call) sendMessage(ctx context.Context, capability *manifest.Capability, input any) (any, error) {
	request, err := readEnvelope(input)
	if err != nil {
		return nil, err
	}
	card, signFor, err := c.card(ctx, cmp.Or(capability.SignedFor, c.manifest.Pin))
	if err != nil {
		return nil, err
	}
	if signFor != capability.SignedFor {
		return nil, fault(Changed, "the agent was connected on other terms of signing than its card now has; connect it again")
	}
	if !slices.ContainsFunc(skills(card), func(offer Offer) bool { return offer.Remote == capability.Remote }) {
		return nil, fault(Changed, "the agent no longer offers the skill that was connected")
	}
	if len(card.Skills) > 0 {
		request.Message.Metadata = map[string]any{"skillId": capability.Remote}
	}
	if signFor != "" {
		if ctx, err = c.sign(ctx, request.Message, signFor); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 5*time.Minute, errors.New("the limit of 5 minutes ran out"))
	defer cancel()
	link := &agentLink{Call: c}
	web := &http.Client{Transport: link}
	client, err := a2aclient.NewFromCard(ctx, card, a2aclient.WithDefaultsDisabled(), a2aclient.WithJSONRPCTransport(web), a2aclient.WithRESTTransport(web))
	if err != nil {
		return nil, err
	}
	result, err := client.SendMessage(ctx, request)
	if err != nil {
		return nil, link.explain(err)
	}
	if task, ok := result.(*a2a.Task); ok {
		if err := link.await(ctx, client, task, request.Config.HistoryLength); err != nil {
			return nil, fmt.Errorf("task %s: %w", task.ID, err)
		}
	}
	return link.result()
}

func (l *agentLink) explain(err error) error {
	return cmp.Or(l.failed, error(fault(UpstreamError, "the agent refused: %v", err)))
}

// await follows a task until it has ended, or needs more than this call can give it.
func (l *agentLink) await(ctx context.Context, client *a2aclient.Client, task *a2a.Task, history *int) (err error) {
	for pause := 50 * time.Millisecond; task.Status.State == a2a.TaskStateSubmitted || task.Status.State == a2a.TaskStateWorking; pause = min(2*pause, 2*time.Second) {
		if supervisor.Sleep(ctx, pause) != nil {
			return context.Cause(ctx)
		}
		if task, err = client.GetTask(ctx, &a2a.GetTaskRequest{ID: task.ID, HistoryLength: history}); err != nil {
			return l.explain(err)
		}
	}
	if state := task.Status.State; state.Terminal() && state != a2a.TaskStateCompleted {
		said, _ := json.Marshal(task.Status.Message) // it was just read from JSON
		return fault(UpstreamError, "it ended as %s: %s", state, said)
	}
	return nil
}

// result is the task or message of the last answer, with every digit.
func (l *agentLink) result() (any, error) {
	result, err := value.Decode(l.last)
	if err != nil {
		return nil, fault(InvalidOutput, "the agent's answer cannot be read: %v", err)
	}
	for _, wrapper := range []string{"result", "task", "message"} {
		if fields, _ := result.(map[string]any); fields[wrapper] != nil {
			result = fields[wrapper]
		}
	}
	return result, nil
}
