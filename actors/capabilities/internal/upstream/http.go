package upstream

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/troupe-agent/troupe/actors/capabilities/internal/manifest"
	"github.com/troupe-agent/troupe/actors/capabilities/internal/template"
	"github.com/troupe-agent/troupe/actors/internal/value"
	"github.com/troupe-agent/troupe/messages/textform"
)

// draft is a request as its hooks see it. They can change all but the path.
type draft struct {
	path           string
	query, headers map[string]any
	body           any
}

func (c *Call) draft(spec *manifest.Request, input any) (*draft, error) {
	scope := c.scope(input, nil)
	path, err := spec.Path.Text(scope, url.PathEscape)
	if err != nil {
		return nil, invalid(err)
	}
	if err := keepsSegments(spec.Path, path); err != nil {
		return nil, err
	}
	filled, err := template.Fill([]any{spec.Query, spec.Headers, spec.Body}, scope)
	if err != nil {
		return nil, invalid(err)
	}
	parts := filled.([]any)
	d := &draft{path: strings.TrimSuffix(spec.Base.EscapedPath(), "/") + path, query: parts[0].(map[string]any), headers: parts[1].(map[string]any), body: parts[2]}
	_, err = d.header()
	return d, err
}

// keepsSegments refuses values that escaping cannot make harmless, since servers and proxies fold them away.
func keepsSegments(shape template.Template, path string) error {
	written := strings.Split(shape.String(), "/")
	for i, segment := range strings.Split(path, "/") {
		plain, _ := url.PathUnescape(segment) // it was escaped here
		parts := strings.FieldsFunc(plain, func(r rune) bool { return r == '/' || r == '\\' || r == ';' })
		if strings.Contains(written[i], "{{") && (plain == "" || plain == "." || slices.Contains(parts, "..")) {
			return fault(InvalidRequest, "%s is a segment of the path, so it cannot be empty, . or .., or climb with ../", written[i])
		}
	}
	return nil
}

// spellings are what a query parameter or a header is sent as: nothing for null, and one for each item of a list.
func spellings(v any) (texts []string) {
	items, listed := v.([]any)
	if !listed {
		items = []any{v}
	}
	for _, item := range items {
		if item != nil {
			texts = append(texts, value.Spell(item))
		}
	}
	return texts
}

func (d *draft) header() (http.Header, error) {
	header := http.Header{}
	for written, v := range d.headers {
		name, err := manifest.HeaderName(written)
		if err != nil {
			return nil, fault(InvalidRequest, "the header %q: %v", written, err)
		}
		for _, text := range spellings(v) {
			if !httpguts.ValidHeaderFieldValue(text) {
				return nil, fault(InvalidRequest, "the header %s would hold a line break or a control character", name)
			}
			header.Add(name, text)
		}
	}
	return header, nil
}

func (d *draft) build(ctx context.Context, spec *manifest.Request) (*http.Request, error) {
	header, err := d.header()
	if err != nil {
		return nil, err
	}
	defaults, body := map[string]string{"Accept": "application/json, */*;q=0.5"}, io.Reader(nil)
	if d.body != nil {
		defaults["Content-Type"], body = "application/json", bytes.NewReader(encodeBody(d.body, header.Get("Content-Type")))
	}
	for name, text := range defaults {
		if header[name] == nil {
			header.Set(name, text)
		}
	}
	request, err := http.NewRequestWithContext(ctx, spec.Method, spec.Base.String(), body)
	if err != nil {
		return nil, err
	}
	request.URL.Path, _ = url.PathUnescape(d.path) // it was escaped here
	request.URL.RawPath, request.URL.RawQuery, request.Header = d.path, form(d.query), header
	return request, nil
}

func form(fields map[string]any) string {
	values := url.Values{}
	for key, v := range fields {
		values[key] = spellings(v)
	}
	return values.Encode()
}

// encodeBody writes JSON, unless the manifest asks for a form or for text.
func encodeBody(body any, contentType string) []byte {
	if fields, ok := body.(map[string]any); ok && strings.HasPrefix(contentType, "application/x-www-form-urlencoded") {
		return []byte(form(fields))
	}
	if text, ok := body.(string); ok && strings.HasPrefix(contentType, "text/") {
		return []byte(text)
	}
	return textform.MustJSON(body)
}

func (c *Call) request(ctx context.Context, capability *manifest.Capability, input any) (any, error) {
	spec := capability.Request
	d, err := c.draft(spec, input)
	if err != nil {
		return nil, err
	}
	for i, hook := range spec.Before {
		if err := c.before(ctx, hook, spec, d, input); err != nil {
			return nil, fmt.Errorf("beforeRequest hook %d: %w", i+1, err)
		}
	}
	response, err := c.send(ctx, spec, d)
	if err != nil {
		return nil, err
	}
	// Hooks get it redacted, so that none can pass a secret on in another spelling.
	output := c.Redact(response)
	if body := output.(map[string]any)["body"]; len(spec.After) == 0 && capability.Output.Check(output) != nil && capability.Output.Check(body) == nil {
		return body, nil
	}
	for i, hook := range spec.After {
		if output, err = c.transform(ctx, hook, output); err != nil {
			return nil, fmt.Errorf("afterResponse hook %d: %w", i+1, err)
		}
	}
	return output, nil
}

func (c *Call) send(ctx context.Context, spec *manifest.Request, d *draft) (map[string]any, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, spec.Timeout, fmt.Errorf("the service's timeout of %s ran out", spec.Timeout))
	defer cancel()
	request, err := d.build(ctx, spec)
	if err != nil {
		return nil, err
	}
	response, text, err := c.exchange(request) //nolint:bodyclose // it is read and closed
	if err != nil {
		return nil, err
	}
	body, err := value.Decode(text)
	switch kind, _, _ := strings.Cut(strings.ToLower(response.Header.Get("Content-Type")), ";"); {
	case err == nil || len(bytes.TrimSpace(text)) == 0:
	case strings.HasSuffix(kind, "/json") || strings.HasSuffix(kind, "+json"):
		return nil, fault(InvalidOutput, "the answer is not the JSON that it claims to be: %v", err)
	default:
		body = string(text)
	}
	headers := map[string]any{}
	for name, texts := range response.Header {
		var list []any
		for _, text := range texts {
			list = append(list, text)
		}
		headers[name] = list
	}
	return map[string]any{"status": json.Number(strconv.Itoa(response.StatusCode)), "headers": headers, "body": body}, nil
}
