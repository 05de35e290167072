package manifest

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpguts"

	"github.com/troupe-agent/troupe/actors/capabilities/internal/template"
)

// Request is an HTTP capability. Query, Headers and Body are JSON values with templates for strings.
type Request struct {
	Method         string
	Base           *url.URL
	Path           template.Template
	Timeout        time.Duration
	Query, Headers map[string]any
	Body           any
	Before, After  []Hook
}

// Step is one call of a workflow.
type Step struct {
	ID    string
	Use   *Capability
	Input any
}

type service struct {
	base    *url.URL
	timeout time.Duration
	headers *field
}

// reader compiles one capability, and notes what its templates read.
type reader struct {
	*Capability
	manifest *Manifest
	// executables says whether the manifest allows executable hooks.
	executables bool
}

func (m *Manifest) readHTTP(root *field) {
	executables := root.get("security").only("allowExecutableHooks").get("allowExecutableHooks").flag()
	services := map[string]service{}
	for f := range root.get("services").entries() {
		f.only("baseURL", "timeout", "headers")
		s := service{base: f.get("baseURL").required().address(), timeout: f.get("timeout").duration(30*time.Second, 5*time.Minute), headers: f.get("headers")}
		reader{Capability: &Capability{}, manifest: m}.headers(s.headers) // also when no capability uses it
		services[f.keyName()], m.Origins = s, append(m.Origins, Origin(s.base))
	}
	if len(services) == 0 {
		root.get("services").fail("an HTTP integration needs at least one")
	}
	begin := func(f *field, own ...string) reader {
		f.only(append(own, "description", "inputSchema", "outputSchema", "requiresApproval")...)
		return reader{manifest: m, executables: executables, Capability: &Capability{
			Name: f.keyName(), Description: f.get("description").text(), Approval: f.get("requiresApproval").flag(),
			Input: f.get("inputSchema").schema(m.trusted), Output: f.get("outputSchema").schema(m.trusted),
		}}
	}
	for f := range root.get("capabilities").entries() {
		r := begin(f, "service", "method", "path", "request", "hooks")
		r.readRequest(f, services)
		m.Capabilities[r.Name] = r.Capability
	}
	if len(m.Capabilities) == 0 {
		root.get("capabilities").fail("an HTTP integration needs at least one")
	}
	for f := range root.get("workflows").entries() {
		r := begin(f, "steps", "output")
		if m.Capabilities[r.Name] != nil {
			f.fail("a capability has this name already")
		}
		r.readWorkflow(f)
		m.Capabilities[r.Name] = r.Capability
	}
}

func (r reader) readRequest(f *field, services map[string]service) {
	s, declared := services[f.get("service").required().text()]
	if !declared {
		f.get("service").fail("it must be one of the services: %s", strings.Join(slices.Sorted(maps.Keys(services)), ", "))
		return
	}
	method := strings.ToUpper(f.get("method").required().text())
	if !slices.Contains([]string{"GET", "POST", "PUT", "PATCH", "DELETE"}, method) {
		f.get("method").fail("it must be GET, POST, PUT, PATCH or DELETE")
	}
	request := f.get("request").only("query", "headers", "body")
	r.Request = &Request{Method: method, Base: s.base, Timeout: s.timeout, Path: r.path(f.get("path").required()), Query: map[string]any{}}
	for parameter := range request.get("query").entries() {
		if strings.Contains(parameter.key, "{{") {
			parameter.fail("a query key cannot be a template")
		}
		r.Request.Query[parameter.key] = r.tree(parameter)
	}
	r.Request.Headers, r.Request.Body = r.headers(s.headers), r.tree(request.get("body"))
	maps.Copy(r.Request.Headers, r.headers(request.get("headers")))
	r.Approval = r.Approval || method != http.MethodGet
	r.Action = method + " " + strings.TrimSuffix(s.base.String(), "/") + r.Request.Path.String()
	hooks := f.get("hooks").only("beforeRequest", "afterResponse")
	r.Request.Before = r.hooks(hooks.get("beforeRequest"), "setHeaders", "removeHeaders", "transform", "exec")
	r.Request.After = r.hooks(hooks.get("afterResponse"), "transform", "exec")
	r.ReadsInput = r.ReadsInput || len(r.Request.Before) > 0
}

// path returns a template whose text is escaped already.
func (r reader) path(f *field) template.Template {
	path, shape := r.template(f, f.text()), ""
	for i, piece := range path {
		if piece.Ref != nil {
			shape += "x"
			continue
		}
		plain, err := url.PathUnescape(piece.Text)
		if err != nil || strings.ContainsAny(piece.Text, "?#\\{}") {
			f.fail("it must have no query, fragment, backslash or stray %%; write {{ input.NAME }} for a parameter, and put the query under request.query")
		}
		shape += plain
		path[i].Text = (&url.URL{Path: plain, RawPath: piece.Text}).EscapedPath()
	}
	if segments := strings.Split(shape, "/"); !strings.HasPrefix(f.text(), "/") || strings.HasPrefix(shape, "//") || slices.Contains(segments, "..") || slices.Contains(segments, ".") {
		f.fail("it must start with one slash, and have no . or .. segment")
	}
	return path
}

// HeaderName returns a header's usual spelling, if a request may set it.
func HeaderName(name string) (string, error) {
	if !httpguts.ValidHeaderFieldName(name) {
		return "", errors.New("it is not a header's name")
	}
	name = http.CanonicalHeaderKey(name)
	if slices.Contains([]string{"Host", "Content-Length", "Transfer-Encoding", "Connection", "Upgrade", "Trailer"}, name) {
		return "", fmt.Errorf("troupe sets %s itself", name)
	}
	return name, nil
}

func (r reader) headers(f *field) map[string]any {
	headers := map[string]any{}
	for header := range f.entries() {
		name, err := HeaderName(header.key)
		if err != nil {
			header.fail("%v", err)
		}
		if _, repeated := headers[name]; repeated {
			header.fail("this header is a duplicate: case makes no difference")
		}
		if !httpguts.ValidHeaderFieldValue(header.required().text()) {
			header.fail("a header's value must be one line")
		}
		headers[name] = r.template(header, header.text())
	}
	return headers
}

func (r reader) tree(f *field) any {
	return f.value(func(text *field) any { return r.template(text, text.node.Value) })
}

func (r reader) template(f *field, text string) template.Template {
	t, err := template.Parse(text)
	if err != nil {
		f.fail("%v", err)
	}
	for _, piece := range t {
		switch ref := piece.Ref; {
		case ref == nil:
		case ref[0] == "input":
			r.ReadsInput = true
		case ref[0] == "steps":
			if !r.hasStep(ref[1]) {
				f.fail("steps.%s is not an earlier step of a workflow", ref[1])
			}
		case r.manifest.Secrets[ref[1]] == "":
			f.fail("secrets.%s is not declared under credentials", ref[1])
		default:
			r.need(ref[1])
		}
	}
	return t
}

func (r reader) need(aliases ...string) {
	r.Aliases = slices.Compact(slices.Sorted(slices.Values(append(r.Aliases, aliases...))))
}

func (r reader) hasStep(id string) bool {
	return slices.ContainsFunc(r.Steps, func(step Step) bool { return step.ID == id })
}

func (r reader) readWorkflow(f *field) {
	const maxSteps = 100
	steps := f.get("steps").items()
	if len(steps) == 0 || len(steps) > maxSteps {
		f.get("steps").fail("a workflow has from 1 to %d steps", maxSteps)
		return
	}
	var actions []string
	for _, item := range steps {
		item.only("id", "use", "input")
		step := Step{ID: item.get("id").required().name(), Use: r.manifest.Capabilities[item.get("use").required().text()], Input: map[string]any{}}
		if r.hasStep(step.ID) {
			item.get("id").fail("an earlier step has this id")
		}
		if step.Use == nil || step.Use.Request == nil {
			item.get("use").fail("it must name one of this manifest's capabilities, and not a workflow")
			return
		}
		if input := item.get("input"); input.given() {
			step.Input = r.tree(input)
		}
		r.need(step.Use.Aliases...)
		r.Programs = append(r.Programs, step.Use.Programs...)
		r.Steps, r.Approval, actions = append(r.Steps, step), r.Approval || step.Use.Approval, append(actions, step.Use.Action)
	}
	if output := f.get("output"); output.is(yaml.MappingNode, "a mapping of language and expression") {
		r.Result = output.transform(r.manifest.trusted)
	}
	r.Action, r.ReadsInput = strings.Join(actions, "; then "), true
}
