package upstream

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/troupe-agent/troupe/actors/capabilities/internal/manifest"
	"github.com/troupe-agent/troupe/actors/internal/value"
	"github.com/troupe-agent/troupe/actors/mcp/mcpclient"
	"github.com/troupe-agent/troupe/messages/textform"
)

// startServer starts the executable for one call.
func (c *Call) startServer(ctx context.Context) (*mcpclient.Client, error) {
	server, h, err := c.program(c.manifest.Programs[0])
	if err != nil {
		return nil, err
	}
	server.CallTimeoutS = 300
	client, err := mcpclient.Connect(ctx, h, server)
	if err != nil {
		return nil, fault(TransportError, "the MCP server %s did not start: %v%s", server.Command[0], err, inJail(server))
	}
	return client, nil
}

func (c *Call) listTools(ctx context.Context) (offers []Offer, warnings []string, err error) {
	client, err := c.startServer(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer client.Close()
	tools, warnings, err := client.Tools(ctx)
	for _, tool := range tools {
		offers = append(offers, Offer{Remote: tool.Name, Description: tool.Description, Input: canonical(tool.InputSchema), Output: canonical(tool.OutputSchema)})
	}
	return offers, warnings, err
}

func canonical(schema []byte) []byte {
	if decoded, err := value.Decode(schema); err == nil && decoded != nil {
		return textform.MustJSON(decoded)
	}
	return nil
}

func (c *Call) callTool(ctx context.Context, capability *manifest.Capability, input any) (any, error) {
	client, err := c.startServer(ctx)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	tools, _, err := client.Tools(ctx)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(tools, func(tool mcpclient.Tool) bool {
		schema := canonical(tool.InputSchema)
		return tool.Name == capability.Remote && (schema == nil || bytes.Equal(schema, capability.Input.JSON))
	}) {
		return nil, fault(Changed, "the server no longer offers the tool that was connected")
	}
	result, err := client.Call(ctx, capability.Remote, textform.MustJSON(input))
	c.sent.Store(!errors.Is(err, mcpclient.ErrNotSent))
	switch {
	case errors.Is(err, mcpclient.ErrRefused):
		return nil, fault(UpstreamError, "%v", err)
	case err != nil:
		return nil, err
	case result.IsError:
		return nil, fault(UpstreamError, "the tool failed: %s", result.Text)
	}
	output, err := value.Decode(result.Raw)
	if err != nil {
		return nil, fault(InvalidOutput, "the tool's result cannot be read: %v", err)
	}
	// An MCP tool's output schema describes the structured part of its result.
	if fields, _ := output.(map[string]any); fields["structuredContent"] != nil {
		return output, checkOutput(capability, fields["structuredContent"])
	}
	return output, checkOutput(capability, map[string]any{})
}
