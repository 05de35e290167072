package client

import (
	"os"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/config"
)

// Flags are what the operator may choose for an execution, on any surface. The tags
// declare each one to the command line's parser and to the web hub's API.
type Flags struct {
	Model             string   `long:"model" json:"model" value-name:"[PROVIDER/]MODEL" description:"Use this model, over every config layer"`
	Preset            string   `long:"preset" json:"preset" value-name:"NAME" description:"Use a preset; none selects no preset"`
	MaxUSD            *float64 `long:"max-usd" json:"max_usd" value-name:"USD" description:"Stop once this much is spent; -1 is unlimited"`
	MaxTokensFallback *int64   `long:"max-tokens-fallback" json:"max_tokens_fallback" value-name:"N" description:"Stop after this many tokens on a model with no known price; -1 is unlimited"`
	AutoApprove       bool     `long:"auto-approve" json:"auto_approve" description:"Run commands without asking; never overrides sandbox.run_commands = deny"`
	NoCommands        bool     `long:"no-commands" json:"no_commands" description:"Run no commands at all, not even the gate"`
}

// Options are the flags as a request carries them.
func (f Flags) Options() messages.Options {
	return messages.Options{
		Model: strings.TrimSpace(f.Model), Preset: f.Preset, MaxUSD: f.MaxUSD, MaxTokensFallback: f.MaxTokensFallback,
		AutoApprove: f.AutoApprove, NoCommands: f.NoCommands,
	}
}

// flagLayer is the table of the flags that only set a config key. It returns those that were given.
func flagLayer(o messages.Options) []config.Setting {
	return slices.DeleteFunc([]config.Setting{
		{Flag: "--max-usd", Key: "budget.max_usd", Value: pointedAt(o.MaxUSD)},
		{Flag: "--max-tokens-fallback", Key: "budget.max_tokens_fallback", Value: pointedAt(o.MaxTokensFallback)},
		{Flag: "--max-turns", Key: "harness.max_turns", Value: when(o.MaxTurns != 0, int64(o.MaxTurns))},
		{Flag: "--disable-sandbox", Key: "sandbox.isolation", Value: when(o.DisableSandbox, "none")},
		{Flag: "--disable-sandbox", Key: "sandbox.network", Value: when(o.DisableSandbox, "auto")},
		{Flag: "--disable-sandbox", Key: "sandbox.protect_git", Value: when(o.DisableSandbox, "auto")},
	}, func(setting config.Setting) bool { return setting.Value == nil })
}

func pointedAt[T any](value *T) any {
	if value == nil {
		return nil
	}
	return *value
}

func when(given bool, value any) any {
	if !given {
		return nil
	}
	return value
}

// Options adds what --config and the environment give every execution.
func (c *Client) Options(chosen messages.Options) messages.Options {
	chosen.ConfigFiles, chosen.DisableSandbox = c.ConfigFiles, chosen.DisableSandbox || SwitchedOn("DISABLE_SANDBOX")
	return chosen
}

// CheckOptions refuses flags that contradict each other.
func CheckOptions(options messages.Options) error {
	if options.AutoApprove && options.NoCommands {
		return messages.Refuse("--auto-approve and --no-commands contradict each other; pass one")
	}
	return nil
}

// SwitchedOn reads one of troupe's variables that stands for a flag.
func SwitchedOn(variable string) bool {
	return slices.Contains([]string{"1", "true", "yes"}, config.Getenv(os.Environ(), variable))
}
