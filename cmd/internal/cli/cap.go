package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/git"
	"github.com/troupe-agent/troupe/supervisor"
)

func capVerbs() []verb {
	return []verb{
		{name: "cap", summary: "Connect HTTP APIs, MCP servers and A2A agents, and call them", examples: []string{"troupe cap connect weather.yaml", "troupe cap search forecast", `troupe cap run weather/city-weather --input '{"city":"Oslo"}'`}},
		{
			name: "cap connect", command: &capConnectCommand{}, summary: "Connect or update an integration in this workspace",
			about: "The manifest is kept in .troupe/integrations, where an edit has no effect until you connect it again.",
			examples: []string{
				"troupe cap connect weather.yaml", "troupe cap connect --guide http", "troupe cap connect mcp --name files -- /usr/local/bin/files-server",
				"troupe cap connect a2a --name research https://agent.example.com",
			},
		},
		{
			name: "cap search", command: &capSearchCommand{}, summary: "Find capabilities, the best match first",
			about:    "An integration's name lists all that it has. A full name shows that capability's contract.",
			examples: []string{"troupe cap search current temperature", "troupe cap search weather --json", "troupe cap search weather/city-weather --json"},
		},
		{
			name: "cap run", command: &capRunCommand{}, summary: "Call a capability, and print its output",
			about:    "A call that needs approval sends nothing, and fails with a token. The token is good once, for ten minutes, for the same input.",
			examples: []string{`troupe cap run weather/city-weather --input '{"city":"Oslo"}'`, "troupe cap run shop/place-order --input @order.json --approve TOKEN --json"},
		},
		{name: "cap status", command: &capStatusCommand{}, summary: "Show whether each integration is ready, needs a secret, or is broken", examples: []string{"troupe cap status", "troupe cap status weather --json"}},
		{name: "cap disconnect", command: &capDisconnectCommand{}, summary: "Take an integration out of use, keeping its manifest and secrets", examples: []string{"troupe cap disconnect weather"}},
		{
			name: "cap doctor", command: &capDoctorCommand{}, summary: "Find what is wrong with this workspace's integrations",
			about: "It exits with 1 while a problem remains.", examples: []string{"troupe cap doctor", "troupe cap doctor --fix"},
		},
		{
			name: "cap secret", command: &capSecretCommand{}, summary: "Set, list or unset this workspace's secrets",
			about:    "A value comes from a hidden prompt or from stdin, and is never shown.",
			examples: []string{"troupe cap secret set shop.token", "troupe cap secret list shop", "troupe cap secret unset shop.token"},
		},
		{name: "cap calls", command: &capCallsCommand{}, summary: "List this workspace's latest calls, and how each ended", examples: []string{"troupe cap calls", "troupe cap calls --limit 100 --json"}},
	}
}

// capFlags are the flags of every `cap` verb.
type capFlags struct {
	JSON      bool   `long:"json" description:"Print one object, also on failure"`
	Workspace string `long:"workspace" value-name:"DIR" unquote:"false" description:"Work in the workspace that holds this directory"`
}

// caller has no config and no keys: integrations use neither.
func (f capFlags) caller(ctx context.Context) (messages.Caller, error) {
	dir, err := workingDir()
	if err == nil && f.Workspace != "" {
		if filepath.IsAbs(f.Workspace) {
			dir = ""
		}
		dir, err = filepath.EvalSymlinks(filepath.Join(dir, f.Workspace))
		if info, _ := os.Stat(dir); err != nil || info == nil || !info.IsDir() {
			err = messages.Refuse("--workspace must name a directory, and %q is none", f.Workspace)
		}
	}
	if err != nil {
		return messages.Caller{}, err
	}
	at, err := checkoutOf(ctx, dir)
	umask := syscall.Umask(0o077)
	syscall.Umask(umask)
	return messages.Caller{Dir: dir, Env: os.Environ(), Umask: uint32(umask), Checkout: at.Checkout, GitDir: at.GitDir, CommonDir: at.CommonDir, Config: []byte("{}")}, err
}

// checkoutOf asks git only about an unusual layout, since starting it takes longer than the rest of a call.
func checkoutOf(ctx context.Context, dir string) (git.Location, error) {
	for top := dir; ; top = filepath.Dir(top) {
		gitDir := filepath.Join(top, ".git")
		info, err := os.Lstat(gitDir)
		if err != nil && top == "/" {
			return git.Location{Checkout: dir}, nil
		} else if err != nil {
			continue
		}
		if _, err := os.Stat(filepath.Join(gitDir, "HEAD")); err == nil && info.IsDir() && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() {
			return git.Location{Checkout: top, GitDir: gitDir, CommonDir: gitDir}, nil
		}
		at, err := git.Locate(ctx, git.Local, dir)
		if errors.Is(err, git.ErrNoRepository) {
			return git.Location{Checkout: dir}, nil
		}
		return at, err
	}
}

// show prints a value as JSON, or else the text.
func (f capFlags) show(value any, text string) error {
	if f.JSON {
		return printJSON(value)
	}
	return say("%s", render.Plain(text))
}

// askCap fills in a command's caller and sends it, once. Ctrl-C asks the daemon to stop, and waits for
// its answer, since only the daemon knows what was sent and which processes it started.
func askCap[V any](ctx context.Context, a *app, flags capFlags, caller *messages.Caller, command messages.Request[messages.CapAnswer[V]]) (value V, err error) {
	if caller.Dir == "" {
		if *caller, err = flags.caller(ctx); err != nil {
			return value, err
		}
	}
	if _, err := call(ctx, a, &messages.Status{}); err != nil {
		return value, daemonFailure(err, false)
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return value, err
	}
	defer theirs.Close()
	interrupted, stop := signal.NotifyContext(ctx, stopSignals()...)
	defer stop()
	context.AfterFunc(interrupted, func() { stop(); ours.Close() })
	answer, err := supervisor.Pass(ctx, a.client, command, theirs)
	if errors.Is(err, supervisor.ErrDisconnected) {
		_, _ = call(ctx, a, &messages.Status{}) // reconnecting ends the processes that the daemon left
	}
	if err != nil {
		_, runs := any(command).(*messages.CapRun)
		return value, daemonFailure(err, runs)
	}
	if warn(answer.Warnings...); answer.Failure != nil {
		return value, capError{answer.Failure}
	}
	return answer.Value, nil
}

func daemonFailure(err error, running bool) error {
	failure := &messages.CapFailure{Code: "transport_error", Text: fmt.Sprintf("no answer from troupe's daemon: %v", err)}
	failure.Data = messages.CapFailureData{SideEffect: "none", Retryable: true, NextAction: messages.NextAction{Instruction: "run the command again"}}
	if running {
		failure.Data = messages.CapFailureData{SideEffect: "possible", NextAction: messages.NextAction{
			Instruction: "the call may have taken effect, so check `troupe cap calls` and the upstream system before you decide to run it again", Command: "troupe cap calls",
		}}
	}
	return capError{failure}
}

// capError is a failure as an error: one line that ends with the next step.
type capError struct{ *messages.CapFailure }

func (e capError) Error() string { return e.Text + "; " + e.Data.NextAction.Instruction }

// Unwrap gives the exit code: a refusal, unless a call was tried.
func (e capError) Unwrap() error {
	problem := &messages.Problem{Exit: messages.ExitRefused}
	if e.Code == "interrupted" {
		problem.Exit = messages.ExitStopped
	} else if e.Data.CallID != "" || e.Code == "transport_error" {
		problem.Exit = messages.ExitUnfinished
	}
	return problem
}

// printedCapFailure prints the error of a `cap … --json` command line as JSON, even one that did not parse.
func printedCapFailure(args []string, err error) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	if !slices.Contains(args, "--json") || verbOf(args) != "cap" {
		return false
	}
	failed, known := errors.AsType[capError](err)
	if !known {
		failed.CapFailure = &messages.CapFailure{Code: "invalid_request", Text: err.Error(), Data: messages.CapFailureData{
			SideEffect: "none", NextAction: messages.NextAction{Instruction: "correct the command; see `troupe cap --help`", Command: "troupe cap --help"},
		}}
	}
	return printJSON(failed.CapFailure) == nil
}

// verbOf returns the first word that is neither a flag nor the value of a global one.
func verbOf(args []string) string {
	for i, arg := range args {
		if arg != "" && arg[0] != '-' && (i == 0 || args[i-1] != "--config") {
			return arg
		}
	}
	return ""
}
