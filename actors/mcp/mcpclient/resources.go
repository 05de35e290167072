package mcpclient

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/troupe-agent/troupe/messages"
)

const (
	methodList = "resources/list"
	methodRead = "resources/read"
	// maxListed is how much of a list of resources the model gets at once, and maxRead how much of one's text.
	maxListed = 20_000
	maxRead   = 50_000
)

// withResourceTools adds the two tools that reach a server's resources. As they are the server's, its approvals, labels and hooks hold for them.
func withResourceTools(server string, tools []messages.RemoteTool) []messages.RemoteTool {
	for _, tool := range []messages.RemoteTool{
		{
			Remote: "list_resources", Method: methodList, Description: "List this server's resources, and its templates for their URIs.",
			Schema: json.RawMessage(`{"type":"object","properties":{"query":{"type":"string","description":"only those with all these words"}}}`),
		},
		{
			Remote: "read_resource", Method: methodRead, Description: "Read a resource of this server: one that is listed or linked, or a template filled in.",
			Schema: json.RawMessage(`{"type":"object","properties":{"uri":{"type":"string"},"offset":{"type":"integer","description":"in bytes"}},"required":["uri"]}`),
		},
	} {
		tool.Server, tool.Name = server, toolName(server, tool.Remote)
		if slices.ContainsFunc(tools, func(own messages.RemoteTool) bool { return own.Name == tool.Name }) {
			tool.Name = toolName(server, tool.Method)
		}
		tools = append(tools, tool)
	}
	return tools
}

// Use carries out a call of a tool that Offer gave.
func (c *Client) Use(ctx context.Context, tool messages.RemoteTool, arguments json.RawMessage) (Result, error) {
	if tool.Method == "" {
		return c.Call(ctx, tool.Remote, arguments)
	}
	ctx, cancel := c.forCall(ctx)
	defer cancel()
	var call struct {
		Query, URI string
		Offset     json.Number
	}
	decoder := json.NewDecoder(strings.NewReader(string(arguments)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&call); err != nil {
		return Result{}, fmt.Errorf("%w: bad arguments: %w", ErrNotSent, err)
	}
	if tool.Method == methodList {
		return c.listResources(ctx, call.Query)
	}
	offset, err := cmp.Or(call.Offset, "0").Int64()
	if call.URI == "" || err != nil || offset < 0 {
		return Result{}, fmt.Errorf("%w: it takes a uri, and perhaps an offset from 0 up", ErrNotSent)
	}
	return c.readResource(ctx, call.URI, offset)
}

// pages gathers the items under a key from each page of a list, within the bounds on a list of tools. whole is false if it met one.
func pages[T any](ctx context.Context, c *Client, key string, ask func(ctx context.Context, cursor string) error) (items []T, whole bool, err error) {
	seen, size := map[string]bool{}, 0
	for cursor := ""; !seen[cursor] && len(seen) < maxPages && size < maxList; {
		seen[cursor] = true
		raw, err := c.request(ctx, func(ctx context.Context) error { return ask(ctx, cursor) })
		if err != nil {
			return nil, false, err
		}
		size += len(raw)
		for _, written := range gjson.GetBytes(raw, key).Array() {
			var item T
			_ = json.Unmarshal([]byte(written.Raw), &item) // a field of the wrong type is left empty
			items = append(items, item)
		}
		if cursor = gjson.GetBytes(raw, "nextCursor").String(); cursor == "" {
			return items, true, nil
		}
	}
	return items, false, nil
}

type resource struct{ URI, URITemplate, Name, Title, Description, MimeType string }

func (c *Client) listResources(ctx context.Context, query string) (Result, error) {
	listed, whole, err := pages[resource](ctx, c, "resources", func(ctx context.Context, cursor string) error {
		_, err := c.session.ListResources(ctx, &mcp.ListResourcesParams{Cursor: cursor})
		return err
	})
	// Many a server has only one of the two lists, and refuses a request for the other.
	if err != nil && (!errors.Is(err, ErrRefused) || c.Ended()) {
		return Result{}, err
	}
	templates, _, noTemplates := pages[resource](ctx, c, "resourceTemplates", func(ctx context.Context, cursor string) error {
		_, err := c.session.ListResourceTemplates(ctx, &mcp.ListResourceTemplatesParams{Cursor: cursor})
		return err
	})
	if err != nil && noTemplates != nil {
		return Result{}, err
	}
	var text strings.Builder
	words, more := strings.Fields(strings.ToLower(query)), 0
	for _, r := range slices.Concat(templates, listed) {
		r.Description = c.redact(r.Description) // before it is cut
		line := c.redact(r.line())
		switch lower := strings.ToLower(line + " " + r.Description); {
		case slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(lower, word) }):
		case text.Len() > maxListed:
			more++
		default:
			text.WriteString(line + "\n")
		}
	}
	switch {
	case more > 0:
		fmt.Fprintf(&text, "[%d more; narrow the list with query]", more)
	case err == nil && !whole:
		text.WriteString("[the server's list goes on, and was followed no further]")
	}
	return Result{Text: cmp.Or(strings.TrimSpace(text.String()), "No resources were found.")}, nil
}

func (r resource) line() string {
	line := r.URI
	if r.URITemplate != "" {
		line = "template " + r.URITemplate
	}
	line += " - " + cmp.Or(r.Title, r.Name)
	if r.MimeType != "" {
		line += " (" + r.MimeType + ")"
	}
	if r.Description != "" {
		line += ": " + messages.Headline(r.Description, 200)
	}
	return strings.TrimSpace(line)
}

func (c *Client) readResource(ctx context.Context, uri string, offset int64) (Result, error) {
	raw, err := c.request(ctx, func(ctx context.Context) error {
		_, err := c.session.ReadResource(ctx, &mcp.ReadResourceParams{URI: uri})
		return err
	})
	if err != nil {
		return Result{}, err
	}
	var wire struct {
		Contents   []part
		ResultType string
	}
	_ = json.Unmarshal(raw, &wire) // what can be read of an odd answer is still worth showing
	if wire.ResultType == "input_required" {
		return Result{}, wantsInput()
	}
	var result Result
	var texts []string
	for _, content := range wire.Contents {
		if len(wire.Contents) > 1 {
			texts = append(texts, "[the resource "+content.URI+"]")
		}
		texts = append(texts, result.content(content))
	}
	// A secret that a page's end cut in two would no longer be found.
	result.Text = pageOf(c.redact(strings.Join(texts, "\n")), offset)
	return result, nil
}

// content reads a resource. Servers send a file as a blob even when it is text.
func (r *Result) content(p part) string {
	data, err := base64.StdEncoding.DecodeString(p.Blob)
	switch {
	case p.Blob == "":
		return p.Text
	case err == nil && utf8.Valid(data) && !slices.Contains(data, 0):
		return string(data)
	case strings.HasPrefix(p.MimeType, "image/"):
		return r.describe(part{Type: "image", Data: p.Blob, MimeType: p.MimeType})
	}
	return fmt.Sprintf("[%d bytes of %s, not shown]", len(data), cmp.Or(p.MimeType, "binary content"))
}

func pageOf(text string, offset int64) string {
	if offset > int64(len(text)) {
		return fmt.Sprintf("[the resource has only %d bytes]", len(text))
	}
	start := int(offset)
	end := min(start+maxRead, len(text))
	if end == len(text) {
		return text[start:]
	}
	for end > start+1 && !utf8.RuneStart(text[end]) {
		end--
	}
	return fmt.Sprintf("%s\n[%d more bytes; read on with offset %d]", text[start:end], len(text)-end, end)
}
