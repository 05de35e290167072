// Package network owns how a session's commands reach hosts: which of them are told of the jail's
// proxy, and what becomes of a connection to a host that the config does not list.
package network

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/host/outbound"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/shell/job"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/config"
	"github.com/troupe-agent/troupe/sandbox"
)

// maxAdvice bounds the lines that one result gets.
const maxAdvice = 5

// Decider is the session that opens hosts, as a mail.HostDecider finds it.
type Decider interface {
	Ask(ctx context.Context, access messages.HostAccess, by string) mail.Hosts
	Now(ctx context.Context) mail.Hosts
}

// Settled is a Decider that asks nobody.
type Settled messages.Hosts

// Ask implements Decider.
func (s Settled) Ask(ctx context.Context, _ messages.HostAccess, _ string) mail.Hosts {
	return s.Now(ctx)
}

// Now implements Decider.
func (s Settled) Now(context.Context) mail.Hosts { return mail.Hosts{Hosts: messages.Hosts(s)} }

// Way is the way out of one jail at a time. Its methods may be called from any goroutine.
// Until Serve has given it a proxy, it changes nothing.
type Way struct {
	Decider Decider
	// Refusals has what the proxy refused.
	Refusals outbound.Refusals

	mu      sync.Mutex
	opening opening
	errands []*Errand
	advice  []string
}

// opening is what a Way knows of its jail.
type opening struct {
	host  *host.Host
	proxy *outbound.Proxy
	// listed says that the config lists hosts, so that all of the jail's commands have the proxy.
	listed bool
	// online undoes the variables that tell tools to stay offline.
	online []string
}

// Open opens a session's jail, with its proxy. attended says that a host may yet be opened.
func (w *Way) Open(ctx context.Context, h *host.Host, isolation string, attended bool) (*sandbox.Jail, sandbox.Policy, error) {
	wanted := sandbox.Policy{Level: sandbox.Level(isolation), OnRequest: h.ProxiesOnRequest(isolation)}
	if wanted.OnRequest {
		wanted.MayDownload = attended || len(openHosts(h, w.Decider.Now(ctx))) > 0
	}
	jail, policy, err := h.OpenWorkspace(ctx, h.WithSkills(ctx, wanted), &w.Refusals)
	if err == nil {
		err = w.Serve(ctx, h, jail, policy)
	}
	if err != nil {
		return nil, policy, err
	}
	return jail, policy, nil
}

// Serve gives a jail its proxy, if it was opened OnRequest. If that fails, it closes the jail.
func (w *Way) Serve(ctx context.Context, h *host.Host, jail *sandbox.Jail, policy sandbox.Policy) error {
	if !policy.OnRequest {
		return nil
	}
	opened := opening{host: h, listed: policy.Proxied, online: jail.Online()}
	proxy, err := h.ServeProxy(ctx, jail, &w.Refusals, func(ctx context.Context, attempt outbound.Attempt) ([]string, error) {
		return w.permit(ctx, h, attempt)
	})
	switch {
	case err != nil && opened.listed:
		return errors.Join(err, jail.Close())
	case err != nil: // as where commands get no sockets, and most need none
	case opened.listed:
		jail.Setenv(proxy.Env(""))
		opened.proxy = &proxy
	default:
		opened.proxy = &proxy
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.opening = opened
	return nil
}

func (w *Way) current() opening {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.opening
}

// openHosts lists what the operator has opened to commands, for good or in this session.
func openHosts(h *host.Host, hosts mail.Hosts) []string {
	return slices.Concat(h.OpenedHosts().List, messages.HostsOf(hosts.Opened, false))
}

// Errand prepares for a command line of the model's. One that runs the project's tests gets what the gate does.
func (w *Way) Errand(ctx context.Context, line, by string, gate *messages.Gate) *Errand {
	errand, at := newErrand(by), w.current()
	if at.proxy == nil || onlyTests(line, gate) {
		errand.Env = at.shut()
		return errand
	}
	w.mu.Lock()
	w.errands = append(w.errands, errand)
	tag := strconv.Itoa(len(w.errands))
	w.mu.Unlock()

	online := at.online
	if hosts := w.Decider.Now(ctx); !hosts.Asks && len(openHosts(at.host, hosts)) == 0 {
		// Nothing can be downloaded, so tools that would try before they use their caches stay offline. Go tries last.
		online = slices.DeleteFunc(slices.Clone(online), func(entry string) bool { return !strings.HasPrefix(entry, "GOPROXY=") })
	}
	// A refusal is retried only briefly, while a connection that is held has minutes. No tool calls home on the side.
	manners := at.unlessSet("PIP_RETRIES=2", "PIP_TIMEOUT=120", "CARGO_NET_RETRY=1", "CARGO_HTTP_TIMEOUT=120", "UV_HTTP_TIMEOUT=120",
		"PIP_DISABLE_PIP_VERSION_CHECK=1", "npm_config_update_notifier=false", "NO_UPDATE_NOTIFIER=1",
		"DO_NOT_TRACK=1", "NEXT_TELEMETRY_DISABLED=1", "CHECKPOINT_DISABLE=1", "DOTNET_CLI_TELEMETRY_OPTOUT=1")
	errand.Env = slices.Concat(manners, online, at.proxy.Env(tag))
	return errand
}

// shut is the environment of tests and gates. Without the proxy, a download has no reason to be tried again.
func (o opening) shut() []string {
	if o.proxy == nil || o.listed {
		return nil
	}
	return o.unlessSet("npm_config_fetch_retries=0", "PIP_RETRIES=0")
}

func (o opening) unlessSet(entries ...string) []string {
	return slices.DeleteFunc(entries, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		env := o.host.Caller.Env
		return config.Variable(env, name) != "" || config.Variable(env, strings.ToUpper(name)) != ""
	})
}

// GateEnv is what a gate gets beyond the jail's environment.
func (w *Way) GateEnv() []string { return w.current().shut() }

// RetryEnv is the environment for a second run of a gate, if the first lacked a network and the operator has opened hosts.
// So a suite meets the proxy only when it has failed without it.
func (w *Way) RetryEnv(ctx context.Context, first messages.GateFinished) (env []string, due bool) {
	at := w.current()
	if at.proxy == nil || at.listed || first.Word != messages.GateRed || !job.LacksNetwork(first.Output) || len(openHosts(at.host, w.Decider.Now(ctx))) == 0 {
		return nil, false
	}
	return slices.Concat(at.online, at.proxy.Env("")), true
}

// TakeAdvice returns what the model has yet to be told about hosts.
func (w *Way) TakeAdvice() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	advice := w.advice
	w.advice = nil
	return advice
}

func (w *Way) advise(line string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.advice) < maxAdvice && !slices.Contains(w.advice, line) {
		w.advice = append(w.advice, line)
	}
}

func (w *Way) errandOf(tag string) *Errand {
	w.mu.Lock()
	defer w.mu.Unlock()
	if number, err := strconv.Atoi(tag); err == nil && number >= 1 && number <= len(w.errands) {
		return w.errands[number-1]
	}
	return nil
}

// permit has the operator asked only for a connection that comes from an errand.
func (w *Way) permit(ctx context.Context, h *host.Host, attempt outbound.Attempt) ([]string, error) {
	access := messages.HostAccess{Host: attempt.Target}
	if h.Redact(access.Host) != access.Host {
		return nil, outbound.Unlisted("a host with a key in its name", access.Key())
	}
	hosts, errand := w.Decider.Now(ctx), w.errandOf(attempt.Tag)
	switch {
	case h.OpenedHosts().Has(access.Host), hosts.Refusal(access) == nil:
		return openHosts(h, hosts), nil
	case errand == nil || errand.by == "" || !hosts.Asks:
		hosts = w.Decider.Ask(ctx, access, "")
	default:
		held, release := errand.hold(ctx, attempt)
		defer release()
		if hosts = w.Decider.Ask(held, access, errand.by); hosts.Refusal(access) == nil {
			w.advise("The operator opened " + access.Host + ". If the command gave up waiting for that, run it again.")
		} else if held.Err() != nil {
			return nil, held.Err()
		}
	}
	if err := hosts.Refusal(access); err != nil {
		w.advise(hosts.Advice(access))
		w.Refusals.Note(err) // before the errand's wait ends
		return nil, fmt.Errorf("%w%w", err, outbound.ErrTold)
	}
	return openHosts(h, hosts), nil
}
