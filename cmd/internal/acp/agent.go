// Package acp owns the Agent Client Protocol: it shows an editor a session's events, and
// turns the editor's prompts and choices into commands. An editor's thread is a conversation,
// and each prompt lasts until the turn is handed back.
package acp

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	protocol "github.com/coder/acp-go-sdk"

	"github.com/troupe-agent/troupe/cmd/internal/client"
	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/messages"
)

// JSON-RPC's error codes.
const (
	codeParse          = -32700
	codeInvalidRequest = -32600
	codeInvalidParams  = -32602
	codeInternal       = -32603
)

type agent struct {
	Client *client.Connection
	// Options are those of every execution.
	Options messages.Options
	// editor may be used once ready is closed.
	editor *protocol.AgentSideConnection
	ready  chan struct{}

	mu      sync.Mutex
	forms   bool
	threads map[protocol.SessionId]*thread
	// launched has this process's latest execution of each session, by key.
	launched map[string]*client.Launched
}

// Serve speaks to an editor until it hangs up or ctx ends. The runs that it started then end, resumably.
func Serve(ctx context.Context, c *client.Connection, options messages.Options, from io.Reader, to io.Writer) {
	a := &agent{Client: c, Options: options, ready: make(chan struct{}), threads: map[protocol.SessionId]*thread{}, launched: map[string]*client.Launched{}}
	to, from = newWire(from, to, a.opened)
	a.editor = protocol.NewAgentSideConnection(a, to, from)
	close(a.ready)
	select {
	case <-ctx.Done():
	case <-a.editor.Done():
	}
	a.mu.Lock()
	keys := slices.Collect(maps.Keys(a.launched))
	a.mu.Unlock()
	var leaving sync.WaitGroup
	for _, key := range keys {
		leaving.Go(func() { a.endOwn(context.WithoutCancel(ctx), key, messages.EndInterrupted) })
	}
	leaving.Wait()
}

// endOwn stops a session if this process is its launcher, and waits for its end.
func (a *agent) endOwn(ctx context.Context, key string, reason messages.EndReason) {
	a.mu.Lock()
	own := a.launched[key]
	a.mu.Unlock()
	if own != nil && !closed(own.Over) {
		_ = a.Client.StopAs(ctx, key, reason) // Over is closed also if it had ended, or the daemon is out of reach
		<-own.Over
	}
}

func closed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

// failure puts troupe's one line where an editor shows it: in the message.
func failure(code int, err error) error {
	if err == nil {
		return nil
	}
	problem := messages.AsProblem(err)
	problem.Text = render.Line(problem.Text)
	data, _ := json.Marshal(problem) // a struct of strings and a number always encodes
	return &protocol.RequestError{Code: code, Message: problem.Text, Data: data}
}

func (a *agent) thread(id protocol.SessionId) (*thread, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if t := a.threads[id]; t != nil {
		return t, nil
	}
	return nil, failure(codeInvalidParams, messages.Refuse("session %q is not open here; open it with session/load, or make one with session/new", messages.Headline(string(id), 80)))
}

func (a *agent) Initialize(_ context.Context, request protocol.InitializeRequest) (protocol.InitializeResponse, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.forms = request.ClientCapabilities.Elicitation != nil && request.ClientCapabilities.Elicitation.Form != nil
	return protocol.InitializeResponse{
		ProtocolVersion: protocol.ProtocolVersionNumber,
		AgentInfo:       &protocol.Implementation{Name: "troupe", Version: a.Client.Build.Version},
		AuthMethods:     []protocol.AuthMethod{},
		AgentCapabilities: protocol.AgentCapabilities{
			LoadSession:        true,
			PromptCapabilities: protocol.PromptCapabilities{EmbeddedContext: true, Image: true},
			McpCapabilities:    protocol.McpCapabilities{Http: true},
			SessionCapabilities: protocol.SessionCapabilities{
				List: &protocol.SessionListCapabilities{}, Resume: &protocol.SessionResumeCapabilities{}, Close: &protocol.SessionCloseCapabilities{},
			},
		},
	}, nil
}

// NewSession only chooses an id. The session is journaled with its first prompt, which is its task.
func (a *agent) NewSession(ctx context.Context, request protocol.NewSessionRequest) (protocol.NewSessionResponse, error) {
	t, err := a.newThread(ctx, protocol.SessionId("acp-"+strings.ToLower(rand.Text()[:8])), request.Cwd, request.McpServers)
	if err != nil {
		return protocol.NewSessionResponse{}, failure(codeInvalidParams, err)
	}
	a.keep(t)
	return protocol.NewSessionResponse{SessionId: t.id, Modes: t.modes()}, nil
}

func (a *agent) keep(t *thread) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.threads[t.id] = t
}

func (a *agent) LoadSession(ctx context.Context, request protocol.LoadSessionRequest) (protocol.LoadSessionResponse, error) {
	modes, err := a.reopen(ctx, request.SessionId, request.Cwd, request.McpServers, true)
	return protocol.LoadSessionResponse{Modes: modes}, failure(codeInvalidParams, err)
}

func (a *agent) ResumeSession(ctx context.Context, request protocol.ResumeSessionRequest) (protocol.ResumeSessionResponse, error) {
	modes, err := a.reopen(ctx, request.SessionId, request.Cwd, request.McpServers, false)
	return protocol.ResumeSessionResponse{Modes: modes}, failure(codeInvalidParams, err)
}

func (a *agent) ListSessions(ctx context.Context, request protocol.ListSessionsRequest) (protocol.ListSessionsResponse, error) {
	listed, repoID := protocol.ListSessionsResponse{Sessions: []protocol.SessionInfo{}}, a.Client.RepoID
	if request.Cwd != nil {
		at, err := locate(ctx, *request.Cwd)
		repoID = at.repoID
		if err != nil {
			return listed, failure(codeInvalidParams, err)
		}
	}
	views, err := client.Call(ctx, a.Client, &messages.List{RepoID: repoID})
	for _, view := range views {
		if view.ParentID == nil && !view.Traits().Advises && !view.Traits().Convenes {
			listed.Sessions = append(listed.Sessions, protocol.SessionInfo{
				SessionId: protocol.SessionId(view.SessionID), Cwd: *cmp.Or(request.Cwd, new(view.Checkout())),
				Title: new(title(view.Task)), UpdatedAt: new(view.UpdatedAt.Format(time.RFC3339)),
			})
		}
	}
	return listed, failure(codeInternal, err)
}

func (a *agent) Prompt(ctx context.Context, request protocol.PromptRequest) (protocol.PromptResponse, error) {
	t, err := a.thread(request.SessionId)
	if err != nil {
		return protocol.PromptResponse{}, err
	}
	reason, err := t.prompt(ctx, request.Prompt)
	return protocol.PromptResponse{StopReason: reason}, failure(codeInternal, err)
}

// Cancel has only a run that waits between prompts to stop. The SDK ends the context of a prompt in flight.
func (a *agent) Cancel(ctx context.Context, request protocol.CancelNotification) error {
	t, err := a.thread(request.SessionId)
	if err == nil && t.busy.TryLock() {
		defer t.busy.Unlock()
		if t.shown.view.Conversation && t.launchedHere() {
			return a.Client.Interrupt(ctx, t.key())
		}
		a.endOwn(ctx, t.key(), messages.EndSteerAbort)
	}
	return err
}

func (a *agent) CloseSession(ctx context.Context, request protocol.CloseSessionRequest) (protocol.CloseSessionResponse, error) {
	t, err := a.thread(request.SessionId)
	if err == nil {
		t.close()
		t.busy.Lock()
		defer t.busy.Unlock()
		reason := messages.EndSteerAbort
		if t.shown.view.Conversation {
			reason = messages.EndLeft
		}
		a.endOwn(ctx, t.key(), reason)
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.threads, t.id)
	}
	return protocol.CloseSessionResponse{}, err
}

func (a *agent) SetSessionMode(_ context.Context, request protocol.SetSessionModeRequest) (protocol.SetSessionModeResponse, error) {
	t, err := a.thread(request.SessionId)
	if err == nil {
		err = failure(codeInvalidParams, t.setMode(request.ModeId))
	}
	return protocol.SetSessionModeResponse{}, err
}

// The rest of the interface is not advertised.

func (*agent) Authenticate(context.Context, protocol.AuthenticateRequest) (protocol.AuthenticateResponse, error) {
	return protocol.AuthenticateResponse{}, protocol.NewMethodNotFound(protocol.AgentMethodAuthenticate)
}

func (*agent) Logout(context.Context, protocol.LogoutRequest) (protocol.LogoutResponse, error) {
	return protocol.LogoutResponse{}, protocol.NewMethodNotFound(protocol.AgentMethodLogout)
}

func (*agent) DeleteSession(context.Context, protocol.DeleteSessionRequest) (protocol.DeleteSessionResponse, error) {
	return protocol.DeleteSessionResponse{}, protocol.NewMethodNotFound(protocol.AgentMethodSessionDelete)
}

func (*agent) SetSessionConfigOption(context.Context, protocol.SetSessionConfigOptionRequest) (protocol.SetSessionConfigOptionResponse, error) {
	return protocol.SetSessionConfigOptionResponse{}, protocol.NewMethodNotFound(protocol.AgentMethodSessionSetConfigOption)
}
