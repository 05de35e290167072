package cli

func setupVerbs() []verb {
	return []verb{
		{
			name: "connect", command: &connectCommand{}, summary: "Set up a model provider",
			about: "It takes a key, tries it by listing the provider's models, and lets you pick one. Nothing is saved if that fails.",
			examples: []string{
				"troupe connect", "troupe connect anthropic", "troupe connect openrouter --key-stdin --model org/model < key.txt",
				"troupe connect lab --base-url http://127.0.0.1:8000/v1 --key-env LAB_KEY",
			},
		},
		{
			name: "model", command: &modelCommand{}, summary: "Show or choose the model of each role",
			about:    "A provider in place of a model offers that provider's list, or with no terminal prints it.",
			examples: []string{"troupe model", "troupe model planner anthropic/MODEL --effort high", "troupe model worker ollama --repo"},
		},
		{
			name: "init", command: &initCommand{}, summary: "Prepare this repository: verify command, .gitignore and AGENTS.md",
			about:    "It is optional, only adds to what is there, and can be run again.",
			examples: []string{"troupe init", "troupe init --yes --ecosystem py"},
		},
		{
			name: "check", command: &checkCommand{}, summary: "Check that a run could work here",
			about:    "It exits with 1 if a check fails.",
			examples: []string{"troupe check", "troupe check config --online"},
		},

		{name: "config", command: &configCommand{}, summary: "Show and change the settings", examples: []string{"troupe config show", "troupe config set sandbox.home cache"}},
		{name: "config show", command: &configShowCommand{}, summary: "Show each setting and where its value came from", examples: []string{"troupe config show", "troupe config show sandbox --descriptions"}},
		{name: "config get", command: &configGetCommand{}, summary: "Print one setting's value", examples: []string{"troupe config get budget.max_usd"}},
		{
			name: "config set", command: &configSetCommand{}, summary: "Save a setting",
			about: "The rest of the file stays as it is, and a value that would break the config is refused.",
			examples: []string{
				"troupe config set sandbox.home cache", `troupe config set --repo harness.verify.command '["go", "test", "./..."]'`,
				"troupe config set --secret providers.lab.api_key",
			},
		},
		{name: "config unset", command: &configUnsetCommand{}, summary: "Remove a saved setting or table", examples: []string{"troupe config unset --repo budget.max_usd"}},
		{name: "config fill", command: &configFillCommand{}, summary: "Write the defaults out into the global config", examples: []string{"troupe config fill --force"}},
		{name: "config path", command: &configPathCommand{}, summary: "Show where troupe keeps its files", examples: []string{"troupe config path"}},

		{
			name: "completions", command: &completionsCommand{}, summary: "Install tab completion for bash, zsh, fish or xonsh",
			examples: []string{"troupe completions", `eval "$(troupe completions bash --print)"`},
		},
		{name: "__complete", command: &completeCommand{}, hidden: true, summary: "Print what may complete the last word", examples: []string{"troupe __complete -- sessions d"}},
		{name: "__manual", command: &manualCommand{}, hidden: true, summary: "Print the man page", examples: []string{"troupe __manual | man -l -"}},
	}
}
