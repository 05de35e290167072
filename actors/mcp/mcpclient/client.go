// Package mcpclient owns a connection to one MCP server: how it is started or
// dialled, what its tools are called, and what is known of each call's outcome.
package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/textform"
	"github.com/troupe-agent/troupe/persistence/config"
	"github.com/troupe-agent/troupe/sandbox"
)

const (
	defaultStartup = 30 * time.Second
	defaultCall    = 60 * time.Second
	// maxMessage bounds what a server may send at once.
	maxMessage = 16 << 20
	// handshake is tried first: many servers hang or exit on a request that precedes initialize, as later versions send.
	handshake = "2025-11-25"
)

// Every error of Call is one of these three.
var (
	// ErrNotSent means that no byte of the call left troupe.
	ErrNotSent = errors.New("the call was not sent")
	// ErrRefused means that the server answered with a protocol error, or an HTTP status from 300 to 499.
	ErrRefused = errors.New("the server refused the call")
	// ErrUnknown means that the call was sent and has no answer. It may have taken effect.
	ErrUnknown = errors.New("the outcome is unknown")
)

// Server says how to reach a server. Only Name, and Command or URL, are needed.
type Server struct {
	config.MCPServer
	Name string
	// Token goes over the caller's key "mcp:<Name>", which goes over TokenEnv.
	Token string
	// Header goes with every request to a remote server, and Env, as NAME=value, to a local one.
	Header http.Header
	Env    []string
	// Fixed says that no config describes the server, so no error should name a key for its jail.
	Fixed bool
	// Dir is where a local server starts, if not in the workspace.
	Dir string
	// Edits lets a local server write the workspace, as its session's commands can.
	Edits bool
	// Isolation is the session's. Without one the caller's config decides.
	Isolation sandbox.Level
	// Secrets, if set, gathers those that the server is given.
	Secrets *Secrets
	// Watch has the client listen for changes to the list of tools.
	Watch bool

	// unseen are the places of the command's words that an import did not show whole.
	unseen []int
}

// StartupTimeout bounds Connect, and Tools.
func (s Server) StartupTimeout() time.Duration {
	return cmp.Or(host.Seconds(s.StartupTimeoutS), defaultStartup)
}

// link is a way to a server, which may carry more than one handshake.
type link interface {
	mcp.Transport
	// explain returns what is known of why a request failed, or else err.
	explain(err error, x *exchange) error
	close()
}

// Client is a connected server. Its methods may be called from any goroutine.
type Client struct {
	// Warnings say what is weaker about the connection than the operator may think.
	Warnings []string

	server Server
	// redact takes out the secrets of the server and of its caller.
	redact  func(string) string
	session *mcp.ClientSession
	link    link
	done    chan struct{}
	ended   atomic.Bool
	// stale is set when the list of tools may have changed.
	stale   atomic.Bool
	closing sync.Once
}

// Connect starts or dials a server. The context bounds the connecting alone, so the caller must Close.
// No tool has been called when it fails.
func Connect(ctx context.Context, h *host.Host, server Server) (*Client, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, server.StartupTimeout(), tooSlow(server.StartupTimeout(), "startup_timeout_s"))
	defer cancel()
	err := server.Check()
	if err == nil && !server.Fixed {
		server, err = server.resolved(h)
	}
	if err != nil {
		return nil, err
	}
	c := &Client{server: server, done: make(chan struct{})}
	c.redact = func(text string) string { return h.Redact(server.Secrets.Redact(text)) }
	if server.URL != "" {
		c.link, c.Warnings, err = dial(h, server)
	} else {
		c.link, c.Warnings, err = start(ctx, h, server)
	}
	if err != nil {
		return nil, err
	}
	if err := c.greet(ctx); err != nil {
		c.link.close()
		return nil, err
	}
	go func() {
		_ = c.session.Wait() // each call reports its own failure
		c.Close()
	}()
	return c, nil
}

func (c *Client) greet(ctx context.Context) (err error) {
	options := &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}, MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true}}
	if c.server.Watch {
		options.ToolListChangedHandler = func(context.Context, *mcp.ToolListChangedRequest) { c.stale.Store(true) }
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "troupe", Version: "1"}, options)
	var first error
	for _, version := range []string{handshake, ""} {
		x := new(exchange)
		connection := &tap{link: c.link, stale: &c.stale}
		if c.session, err = client.Connect(x.in(ctx), connection, &mcp.ClientSessionOptions{ProtocolVersion: version}); err == nil {
			// Later versions have no such stream, and the SDK subscribes. A server with no session has nobody to tell.
			if web, ok := c.link.(*remote); ok && c.server.Watch && c.announcesChanges() && connection.SessionID() != "" {
				go web.listen(connection)
			}
			return nil
		}
		first = cmp.Or(first, c.link.explain(cmp.Or(context.Cause(ctx), err), x))
		if x.answer.Load() == nil && x.status.Load() != http.StatusBadRequest {
			break
		}
	}
	return first
}

func (c *Client) offers() mcp.ServerCapabilities {
	return *cmp.Or(c.session.InitializeResult().Capabilities, new(mcp.ServerCapabilities))
}

func (c *Client) announcesChanges() bool {
	return c.offers().Tools != nil && c.offers().Tools.ListChanged
}

// TakeStale says whether the list of tools may have changed since it was last asked.
func (c *Client) TakeStale() bool { return c.stale.Swap(false) }

// forCall bounds a request by the server's call timeout.
func (c *Client) forCall(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := cmp.Or(host.Seconds(c.server.CallTimeoutS), defaultCall)
	return context.WithTimeoutCause(ctx, limit, tooSlow(limit, "call_timeout_s"))
}

func tooSlow(limit time.Duration, key string) error {
	return &timeout{fmt.Sprintf("no answer within %v; %s allows longer", limit, key)}
}

type timeout struct{ text string }

func (t *timeout) Error() string { return t.text }
func (t *timeout) Unwrap() error { return context.DeadlineExceeded }

// Done is closed once the connection has ended, by Close or by itself, and a local server's processes are gone.
func (c *Client) Done() <-chan struct{} { return c.done }

// Ended says whether a call is known to be in vain, which may be a little before Done.
func (c *Client) Ended() bool { return c.ended.Load() }

// Close ends the connection, and returns once a local server's processes are gone.
func (c *Client) Close() {
	c.closing.Do(func() {
		c.ended.Store(true)
		polite := make(chan struct{})
		go func() {
			_ = c.session.Close() // it waits for calls in flight, which closing the link ends
			close(polite)
		}()
		select {
		case <-polite:
		case <-time.After(grace):
		}
		c.link.close()
		close(c.done)
	})
}

// Call calls a tool by the server's own name for it, once, within the server's call timeout.
// An error is also context.DeadlineExceeded when that ran out.
func (c *Client) Call(ctx context.Context, name string, arguments json.RawMessage) (Result, error) {
	ctx, cancel := c.forCall(ctx)
	defer cancel()
	if text := strings.TrimSpace(string(arguments)); text == "" || text == "null" {
		arguments = json.RawMessage("{}")
	}
	raw, err := c.request(ctx, func(ctx context.Context) error {
		_, err := c.session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments})
		return err
	})
	if err != nil {
		return Result{}, err
	}
	if c.announcesChanges() { // word of a change that this call made may come after its result, or have no way to come
		c.stale.Store(true)
	}
	return readResult(raw)
}

// request returns the result as the server wrote it: the SDK's own reading rounds large numbers, and fails whole on one odd part.
func (c *Client) request(ctx context.Context, send func(context.Context) error) (json.RawMessage, error) {
	x := new(exchange)
	err := ctx.Err()
	if err == nil {
		err = send(x.in(ctx))
	}
	answer := x.answer.Load()
	if answer != nil && answer.Error == nil {
		return answer.Result, nil
	}
	if refusal := new(jsonrpc.Error); answer != nil && errors.As(answer.Error, &refusal) {
		return nil, fmt.Errorf("%w: %s (%d)", ErrRefused, messages.Headline(textform.Line(c.server.Secrets.Redact(refusal.Message)), 2000), refusal.Code)
	}
	// Short of a timeout or an interrupt, a request with no answer leaves the connection in doubt.
	if ctx.Err() == nil && x.status.Load() != http.StatusTooManyRequests {
		c.ended.Store(true)
		defer func() { go c.Close() }()
	}
	err = c.link.explain(cmp.Or(context.Cause(ctx), err, errors.New("no answer")), x)
	switch status := x.status.Load(); {
	case !x.sent.Load():
		return nil, fmt.Errorf("%w: %w", ErrNotSent, err)
	case status >= 300 && status < 500:
		return nil, fmt.Errorf("%w: %w", ErrRefused, err)
	}
	return nil, fmt.Errorf("%w: %w", ErrUnknown, err)
}
