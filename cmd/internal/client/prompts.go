package client

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/textform"
	"github.com/troupe-agent/troupe/persistence/config"
)

// PromptMenu lists the MCP servers' prompts for a session's menu. It starts the servers, so it is for when a menu is wanted.
// A server that fails is left out, as is one under a label that the session has not been cleared for.
func (c *Client) PromptMenu(ctx context.Context, view *messages.View, options messages.Options) (menu []messages.Directive) {
	dir, err := WorkingDir()
	if err != nil {
		return nil
	}
	caller, _, err := Caller(ctx, cmp.Or(view.Checkout(), dir), messages.ModeAsk, options)
	var settings config.Config
	if err != nil || json.Unmarshal(caller.Config, &settings) != nil {
		return nil
	}
	servers := settings.MCP.Servers
	maps.DeleteFunc(servers, func(_ string, server config.MCPServer) bool { return !server.Enabled })
	for name, label := range settings.Labels {
		if !slices.Contains(view.Labels, name) {
			maps.DeleteFunc(servers, func(server string, _ config.MCPServer) bool { return slices.Contains(label.MCPServers, server) })
		}
	}
	probes := c.ProbeEach(ctx, messages.ProbeServer{Caller: caller, Prompts: true}, servers)
	for _, name := range slices.Sorted(maps.Keys(probes)) {
		for _, prompt := range probes[name].Prompts {
			menu = append(menu, messages.Directive{
				Name:  strings.TrimPrefix(prompt.Command, "/"),
				Takes: strings.TrimSpace(strings.TrimPrefix(prompt.Usage(), prompt.Command)),
				Help:  textform.Printable(messages.Headline(prompt.Description, 200)),
			})
		}
	}
	return menu
}
