package manifest

import (
	"strconv"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/actors/capabilities/internal/jq"
	"github.com/troupe-agent/troupe/messages"
)

// Hook changes a request or a response. Exactly one field is set.
type Hook struct {
	Set       map[string]any
	Remove    []string
	Transform *jq.Program
	Exec      *Exec
}

// Exec is a program that reads one JSON value and writes one.
type Exec struct {
	Command []string
	// Env names the only variables that it gets.
	Env       []string
	Timeout   time.Duration
	MaxOutput int
}

func (r reader) hooks(list *field, actions ...string) (hooks []Hook) {
	for _, item := range list.items() {
		if !item.only(actions...).given() || len(item.node.Content) != 2 {
			item.fail("a hook has exactly one action, of %s", strings.Join(actions, ", "))
		}
		for action := range item.entries() {
			hooks = append(hooks, r.hook(action.required()))
		}
	}
	return hooks
}

func (r reader) hook(action *field) (hook Hook) {
	switch action.key {
	case "setHeaders":
		hook.Set = r.headers(action)
	case "removeHeaders":
		for _, header := range action.items() {
			name, err := HeaderName(header.text())
			if err != nil {
				header.fail("%v", err)
			}
			hook.Remove = append(hook.Remove, name)
		}
	case "transform":
		hook.Transform = action.transform(r.manifest.trusted)
	case "exec":
		hook.Exec = r.exec(action)
	}
	return hook
}

func (r reader) exec(f *field) *Exec {
	if !r.executables {
		f.fail("an executable hook needs security.allowExecutableHooks: true")
	}
	f.only("command", "env", "timeout", "maxOutputBytes")
	exec := &Exec{Timeout: f.get("timeout").duration(5*time.Second, 30*time.Second), MaxOutput: 1 << 20}
	for i, word := range f.get("command").items() {
		if i == 0 {
			word.program()
		}
		exec.Command = append(exec.Command, word.text())
	}
	if len(exec.Command) == 0 {
		f.get("command").fail("it must list an absolute path, and then any arguments")
	}
	if !f.get("env").given() {
		f.get("env").fail("it must list the environment variables that the program may have; [] gives it none")
	}
	for _, name := range f.get("env").items() {
		if name.text() == "" || strings.ContainsAny(name.text(), "=$* \t\n") {
			name.fail("it must be a variable's name, with no value")
		}
		exec.Env = append(exec.Env, name.text())
	}
	if limit := f.get("maxOutputBytes"); limit.given() {
		if exec.MaxOutput, _ = strconv.Atoi(limit.text()); exec.MaxOutput < 1 || exec.MaxOutput > messages.MaxDocument {
			limit.fail("it must be from 1 to %d", messages.MaxDocument)
		}
	}
	r.Approval, r.Action = true, r.Action+", with the hook "+strings.Join(exec.Command, " ")
	r.Programs, r.manifest.Programs = append(r.Programs, exec.Command), append(r.manifest.Programs, exec.Command)
	return exec
}
