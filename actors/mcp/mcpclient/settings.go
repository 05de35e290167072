package mcpclient

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/persistence/config"
	"github.com/troupe-agent/troupe/persistence/mcpfile"
	"github.com/troupe-agent/troupe/persistence/mcplogin"
)

// shortestSecret keeps a placeholder from garbling ordinary text.
const shortestSecret = 8

// Secrets are those that a server has been given, and so may repeat. The zero value has none, and nil keeps none.
type Secrets struct {
	mu     sync.Mutex
	values []string
}

func (s *Secrets) add(values ...string) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		if len(value) >= shortestSecret && !slices.Contains(s.values, value) {
			s.values = append(s.values, value)
			slices.SortFunc(s.values, func(a, b string) int { return len(b) - len(a) })
		}
	}
}

// Redact takes them out of a text.
func (s *Secrets) Redact(text string) string {
	if s == nil {
		return text
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range s.values {
		text = strings.ReplaceAll(text, value, "[redacted]")
	}
	return text
}

// resolved is a configured server with the references in its settings filled in.
func (s Server) resolved(h *host.Host) (_ Server, err error) {
	for i, word := range s.Command {
		if mcpfile.Unseen(word) {
			s.unseen = append(s.unseen, i)
		}
	}
	var held []string
	s.MCPServer, held, err = s.Resolve(h.Caller.Env, h.Origin().Location.Checkout)
	s.Secrets.add(held...)
	return s, err
}

// takesLogin says that nothing else gives a remote server's Authorization header.
func (s Server) takesLogin(h *host.Host) bool {
	return s.URL != "" && !s.HasToken() && s.bearerToken(h) == ""
}

// LoginToken is the stored access token of a server that takes a login. It changes when the user logs in.
func (s Server) LoginToken(h *host.Host) string {
	if !s.takesLogin(h) {
		return ""
	}
	s, err := s.resolved(h)
	if err != nil {
		return ""
	}
	return mcplogin.For(h.Dirs, s.Name, s.URL).Read().AccessToken
}

func (s Server) bearerToken(h *host.Host) string {
	return strings.TrimSpace(cmp.Or(s.Token, h.Caller.Keys["mcp:"+s.Name], config.Variable(h.Caller.Env, s.TokenEnv)))
}
