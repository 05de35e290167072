package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/memory"
	"github.com/troupe-agent/troupe/persistence/skills"
)

func knowledgeVerbs() []verb {
	return []verb{
		{name: "memory", summary: "Keep the facts and decisions that this repository's sessions start with", examples: []string{"troupe memory list"}},
		{name: "memory add", command: &memoryAddCommand{}, summary: "Save a fact, or replace its text", examples: []string{`troupe memory add slow-tests "The e2e suite takes 20 minutes; use -short"`}},
		{name: "memory list", command: &memoryListCommand{}, summary: "List the facts by their first lines", examples: []string{"troupe memory list --json"}},
		{name: "memory show", command: &memoryShowCommand{}, summary: "Print a fact", examples: []string{"troupe memory show slow-tests"}},
		{name: "memory remove", command: &memoryRemoveCommand{}, summary: "Delete a fact", examples: []string{"troupe memory remove slow-tests"}},
		{name: "memory decisions", command: &decisionsCommand{}, summary: "Print your answers to earlier sessions' questions", examples: []string{"troupe memory decisions"}},

		{name: "skills", summary: "Install and switch the instructions that the model can load", examples: []string{"troupe skills list"}},
		{
			name: "skills install", command: &installCommand{}, summary: "Install the skills of a directory, a git repository or a SKILL.md URL",
			examples: []string{"troupe skills install ./my-skill", "troupe skills install https://example.com/team/skills.git"},
		},
		{name: "skills update", command: &updateCommand{}, summary: "Install one skill, or all, again from where they came", examples: []string{"troupe skills update"}},
		{name: "skills list", command: &skillsListCommand{}, summary: "List the installed skills", examples: []string{"troupe skills list --json"}},
		{name: "skills enable", command: &enableCommand{}, summary: "Let the model load a skill, or always give it", examples: []string{"troupe skills enable house-style --always"}},
		{name: "skills disable", command: &disableCommand{}, summary: "Keep a skill from the model", examples: []string{"troupe skills disable house-style"}},
		{name: "skills remove", command: &uninstallCommand{}, summary: "Delete a skill", examples: []string{"troupe skills remove house-style"}},
	}
}

type nameArg struct {
	Args struct {
		Name string `positional-arg-name:"NAME" required:"yes"`
	} `positional-args:"yes"`
}

// done prints what was done, unless it failed.
func done(err error, format string, args ...any) error {
	if err != nil {
		return err
	}
	return say("%s", render.Plain(fmt.Sprintf(format, args...)))
}

func (a *app) withMemory(ctx context.Context, use func(memory.Store) error) error {
	here, err := repository(ctx)
	if err != nil {
		return err
	}
	return use(memory.At(a.dirs.RepoDir(here)))
}

type memoryAddCommand struct {
	Args struct {
		Name string `positional-arg-name:"NAME" required:"yes" description:"Lower-case letters, digits and dashes"`
		Text string `positional-arg-name:"TEXT" required:"yes" description:"The fact, with its gist on the first line; - reads stdin"`
	} `positional-args:"yes"`
}

func (c *memoryAddCommand) run(ctx context.Context, a *app) error {
	fact, err := text(c.Args.Text)
	if err != nil {
		return err
	}
	return a.withMemory(ctx, func(store memory.Store) error {
		return done(store.Write(c.Args.Name, fact, "operator"), "saved %s", c.Args.Name)
	})
}

type memoryListCommand struct {
	JSON bool `long:"json" description:"Print an array of facts, with who wrote and read them"`
}

func (c *memoryListCommand) run(ctx context.Context, a *app) error {
	return a.withMemory(ctx, func(store memory.Store) error {
		facts, warnings := store.List()
		if warn(warnings...); c.JSON {
			return printJSON(facts)
		}
		var lines []string
		for _, fact := range facts {
			lines = append(lines, fact.Name+": "+fact.FirstLine)
		}
		return done(nil, "%s", cmp.Or(strings.Join(lines, "\n"), "there are no facts yet; `troupe memory add NAME TEXT` saves one"))
	})
}

type memoryShowCommand struct {
	JSON bool `long:"json" description:"Print its object from memory list --json"`
	nameArg
}

func (c *memoryShowCommand) run(ctx context.Context, a *app) error {
	return a.withMemory(ctx, func(store memory.Store) error {
		fact, text, err := store.Get(c.Args.Name)
		if err == nil && c.JSON {
			return printJSON(fact)
		}
		return done(err, "%s", strings.TrimSpace(text))
	})
}

type memoryRemoveCommand struct{ nameArg }

func (c *memoryRemoveCommand) run(ctx context.Context, a *app) error {
	return a.withMemory(ctx, func(store memory.Store) error { return done(store.Remove(c.Args.Name), "removed %s", c.Args.Name) })
}

type decisionsCommand struct{}

func (*decisionsCommand) run(ctx context.Context, a *app) error {
	return a.withMemory(ctx, func(store memory.Store) error {
		text, err := store.AllDecisions()
		return done(err, "%s", cmp.Or(strings.TrimSpace(text), "you have answered no questions here yet"))
	})
}

type installCommand struct {
	Force bool `long:"force" description:"Replace a skill of the same name from another source"`
	Args  struct {
		Source string `positional-arg-name:"SOURCE" required:"yes"`
	} `positional-args:"yes"`
}

func (c *installCommand) run(ctx context.Context, a *app) error {
	names, warnings, err := skills.At(a.dirs.Data).Install(ctx, c.Args.Source, c.Force)
	warn(warnings...)
	return done(err, "installed %s", strings.Join(names, ", "))
}

type updateCommand struct {
	Args struct {
		Name string `positional-arg-name:"NAME" description:"By default, every skill that was installed from somewhere"`
	} `positional-args:"yes"`
}

func (c *updateCommand) run(ctx context.Context, a *app) (err error) {
	store := skills.At(a.dirs.Data)
	if c.Args.Name != "" {
		return done(store.Update(ctx, c.Args.Name), "updated %s", c.Args.Name)
	}
	installed, warnings := store.List()
	warn(warnings...)
	for _, skill := range installed {
		if skill.Origin != "" {
			err = errors.Join(err, done(store.Update(ctx, skill.Name), "updated %s", skill.Name))
		}
	}
	return err
}

type skillsListCommand struct {
	JSON bool `long:"json" description:"Print an array of skills"`
}

func (c *skillsListCommand) run(_ context.Context, a *app) error {
	installed, warnings := skills.At(a.dirs.Data).List()
	var lines []string
	for i, skill := range installed {
		installed[i].Origin = skills.Shown(skill.Origin)
		lines = append(lines, fmt.Sprintf("%s (%s): %s", skill.Name, skill.State, messages.Headline(skill.Description, 100)))
	}
	if warn(warnings...); c.JSON {
		return printJSON(installed)
	}
	return done(nil, "%s", cmp.Or(strings.Join(lines, "\n"), "no skills are installed; `troupe skills install SOURCE` adds some"))
}

type enableCommand struct {
	Always bool `long:"always" description:"Put it in every session's prompt"`
	nameArg
}

func (c *enableCommand) run(_ context.Context, a *app) error {
	if c.Always {
		return done(skills.At(a.dirs.Data).Set(c.Args.Name, skills.Always), "every session now gets %s", c.Args.Name)
	}
	return done(skills.At(a.dirs.Data).Set(c.Args.Name, skills.Enabled), "enabled %s", c.Args.Name)
}

type disableCommand struct{ nameArg }

func (c *disableCommand) run(_ context.Context, a *app) error {
	return done(skills.At(a.dirs.Data).Set(c.Args.Name, skills.Disabled), "disabled %s", c.Args.Name)
}

type uninstallCommand struct{ nameArg }

func (c *uninstallCommand) run(_ context.Context, a *app) error {
	return done(skills.At(a.dirs.Data).Remove(c.Args.Name), "removed %s", c.Args.Name)
}
