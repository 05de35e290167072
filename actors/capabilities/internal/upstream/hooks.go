package upstream

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/capabilities/internal/manifest"
	"github.com/troupe-agent/troupe/actors/capabilities/internal/template"
	"github.com/troupe-agent/troupe/actors/internal/value"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/clip"
	"github.com/troupe-agent/troupe/messages/textform"
	"github.com/troupe-agent/troupe/sandbox"
)

func (c *Call) before(ctx context.Context, hook manifest.Hook, spec *manifest.Request, d *draft, input any) error {
	if hook.Transform == nil && hook.Exec == nil {
		set, err := template.Fill(hook.Set, c.scope(input, nil))
		if err != nil {
			return invalid(err)
		}
		maps.DeleteFunc(d.headers, func(name string, _ any) bool {
			name = http.CanonicalHeaderKey(name)
			return hook.Set[name] != nil || slices.Contains(hook.Remove, name)
		})
		maps.Copy(d.headers, set.(map[string]any))
		return nil
	}
	changed, err := c.transform(ctx, hook, map[string]any{"input": input, "method": spec.Method, "path": d.path, "query": d.query, "headers": d.headers, "body": d.body})
	if err != nil {
		return err
	}
	request, ok := changed.(map[string]any)
	part := func(name string) map[string]any {
		fields, isObject := request[name].(map[string]any)
		ok = ok && (isObject || request[name] == nil)
		if !isObject {
			return map[string]any{}
		}
		return fields
	}
	d.query, d.headers, d.body = part("query"), part("headers"), request["body"]
	if !ok {
		return fault(HookFailed, "it must give the request back as an object, whose query and headers are objects")
	}
	return nil
}

func (c *Call) transform(ctx context.Context, hook manifest.Hook, given any) (output any, err error) {
	if hook.Exec != nil {
		output, err = c.execute(ctx, hook.Exec, given)
	} else if output, err = hook.Transform.Run(ctx, given); err != nil && len(c.secrets) > 0 {
		// jq's errors quote the start of a value, which redaction would not know for a secret.
		_, err = hook.Transform.Run(ctx, c.Redact(given))
		err = cmp.Or(err, errors.New("it failed on a secret's value"))
	}
	if err != nil {
		return nil, fault(HookFailed, "%v", err)
	}
	return output, nil
}

func (c *Call) execute(ctx context.Context, exec *manifest.Exec, given any) (any, error) {
	server, h, err := c.program(exec.Command)
	if err != nil {
		return nil, err
	}
	bare := *h
	bare.Caller.Env = []string{} // nil would mean the launcher's own
	runner, command := sandbox.Runner(&bare), sandbox.Command{Argv: exec.Command, Dir: server.Dir}
	if !server.Sandbox.Unconfined {
		jail, err := server.OpenJail(ctx, h)
		if err != nil {
			return nil, fmt.Errorf("%s: %w%s", exec.Command[0], err, inJail(server))
		}
		defer jail.Close()
		runner = jail
	}
	ctx, cancel := context.WithTimeoutCause(ctx, exec.Timeout, fmt.Errorf("it ran past its timeout of %s", exec.Timeout))
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	var passed []string
	for _, entry := range h.Caller.Env {
		if name, text, _ := strings.Cut(entry, "="); slices.Contains(exec.Env, name) {
			command.Env, passed = append(command.Env, entry), append(passed, text)
		}
	}
	stdout := &clip.HeadWriter{Size: exec.MaxOutput, Full: func() { abort(fmt.Errorf("it wrote more than its maxOutputBytes of %d", exec.MaxOutput)) }}
	stderr := &clip.HeadWriter{Size: 128 << 10}
	code, err := sandbox.Run(ctx, runner, command, bytes.NewReader(append(textform.MustJSON(given), '\n')), stdout, stderr)
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return nil, fmt.Errorf("%s: %w", exec.Command[0], err)
	}
	if code != 0 {
		said := newRedactor(passed).RedactText(c.RedactText(string(stderr.Kept)))
		return nil, fmt.Errorf("%s exited with %d: %s%s", exec.Command[0], code, cmp.Or(messages.Headline(textform.Line(said), 500), "it said nothing"), inJail(server))
	}
	output, err := value.Decode(stdout.Kept)
	if err != nil {
		return nil, fmt.Errorf("%s must write one JSON value: %w", exec.Command[0], err)
	}
	return output, nil
}
