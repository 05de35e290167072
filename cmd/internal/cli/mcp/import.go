package mcp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/cmd/internal/cli/setup"
	"github.com/troupe-agent/troupe/cmd/internal/cli/verb"
	"github.com/troupe-agent/troupe/cmd/internal/client"
	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/cmd/internal/terminal"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/transcript"
	"github.com/troupe-agent/troupe/persistence/config"
	"github.com/troupe-agent/troupe/persistence/mcpfile"
)

type importCommand struct {
	Only    []string `long:"only" value-name:"NAME" description:"Import just this server; repeatable"`
	Yes     bool     `short:"y" long:"yes" description:"Import without asking"`
	Network string   `long:"network" choice:"auto" choice:"none" choice:"session" choice:"host" description:"The network of its commands; by default you are asked, and with --yes it is auto"`
	NoProbe bool     `long:"no-probe" description:"Do not try the servers once they are saved"`
	Force   bool     `long:"force" description:"Replace servers of the same names"`
	setup.RepoFlag
	Args struct {
		File string `positional-arg-name:"FILE" description:"A file of Claude Code's, Claude Desktop's, Cursor's or VS Code's; by default this project's .mcp.json"`
	} `positional-args:"yes"`
}

// importing is one file on its way into one layer of the config.
type importing struct {
	*importCommand
	app      *verb.App
	settings *config.Loaded
	layer    config.File
	// from names the file, and project is the directory that it speaks of, within the checkout.
	from, project string
	inCheckout    bool
	// unasked counts the servers that wait for a yes which nobody is there to give.
	unasked int
}

func (c *importCommand) Run(ctx context.Context, a *verb.App) error {
	i := &importing{importCommand: c, app: a, project: "."}
	entries, err := i.read(ctx)
	if err != nil {
		return err
	}
	var saved []string
	var failed error
	for _, entry := range entries {
		switch done, err := i.offer(ctx, entry); {
		case errors.Is(err, terminal.ErrInterrupt) || ctx.Err() != nil:
			return verb.Exit(messages.ExitUnfinished)
		case err != nil:
			verb.Warn(entry.Name + " was not imported: " + err.Error())
			failed = verb.Exit(messages.ExitUnfinished)
		case done:
			saved = append(saved, entry.Name)
		}
	}
	if i.unasked > 0 {
		return messages.Refuse("nothing was imported, as there is no terminal to ask on; if you trust what is shown, pass --yes")
	}
	if len(saved) > 0 && !c.NoProbe {
		if err := try(ctx, a, saved); err != nil {
			return err
		}
	}
	return failed
}

// read finds the file and its layer. A checkout's servers are for that repository alone.
func (i *importing) read(ctx context.Context) (entries []mcpfile.Entry, err error) {
	caller, _, err := i.app.Prober(ctx)
	if err != nil {
		return nil, err
	}
	path := mcpfile.Nearest(caller.Checkout, caller.Dir)
	if i.Args.File != "" {
		path, err = located(i.Args.File)
	}
	if path == "" || err != nil {
		return nil, messages.Refuse("there is no %s here; name a file, as in: troupe mcp import .vscode/mcp.json", cmp.Or(i.Args.File, mcpfile.Name))
	}
	i.from = path
	checkout := ""
	if inside, err := filepath.Rel(caller.Checkout, path); err == nil && filepath.IsLocal(inside) && caller.GitDir != "" {
		checkout, i.from, i.inCheckout, i.project = caller.Checkout, inside, true, projectOf(inside)
	}
	if entries, err = mcpfile.Read(checkout, path); err != nil {
		return nil, messages.Refuse("%s cannot be imported: %v", i.from, err)
	}
	if i.layer, err = (setup.RepoFlag{Repo: i.Repo || i.inCheckout}).File(ctx); err != nil {
		return nil, err
	}
	if i.settings, err = i.app.Settings(ctx); err != nil {
		return nil, err
	}
	return i.choose(entries)
}

// located follows the links above a file, but not the file's own.
func located(file string) (string, error) {
	path, err := filepath.Abs(file)
	if err != nil {
		return "", err
	}
	if _, err := os.Lstat(path); err != nil {
		return "", err
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(path))
	return filepath.Join(dir, filepath.Base(path)), err
}

// projectOf is the directory that a file's relative paths start from: the one above an editor's folder, that of a .mcp.json, or else the root.
func projectOf(file string) string {
	switch dir := filepath.Dir(file); {
	case dir != "." && strings.HasPrefix(filepath.Base(dir), "."):
		return filepath.Dir(dir)
	case filepath.Base(file) == mcpfile.Name:
		return dir
	}
	return "."
}

func (i *importing) choose(entries []mcpfile.Entry) ([]mcpfile.Entry, error) {
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	if len(entries) == 0 {
		return nil, verb.Say("%s", render.Line(i.from+" lists no servers"))
	}
	for _, name := range i.Only {
		if !slices.Contains(names, name) {
			return nil, messages.Refuse("%s has no server named %q; it has %s", i.from, messages.Headline(name, 80), strings.Join(names, ", "))
		}
	}
	return slices.DeleteFunc(entries, func(entry mcpfile.Entry) bool { return len(i.Only) > 0 && !slices.Contains(i.Only, entry.Name) }), nil
}

// offer shows a server, and saves it if the user agrees.
func (i *importing) offer(ctx context.Context, entry mcpfile.Entry) (saved bool, err error) {
	if !entry.Enabled && len(i.Only) == 0 {
		return false, verb.Say("%s is disabled in the file; --only %[1]s imports it", entry.Name)
	}
	if !i.inCheckout {
		entry.Command = client.Anchor(entry.Command, "")
	}
	table, err := secretsTable(ctx, i.app, i.layer, entry.Name)
	if err != nil {
		return false, err
	}
	server, err := entry.Convert(table, i.project)
	if err != nil {
		return false, err
	}
	server.ImportedFrom = i.from
	if len(server.Command) > 0 {
		server.Sandbox.Network = i.Network
	}
	earlier, taken := i.settings.MCP.Servers[entry.Name]
	switch {
	case taken && !i.Force && sameServer(earlier, server.MCPServer) && stored(table, server.Secrets):
		return false, verb.Say("%s is already imported", entry.Name)
	case taken && !i.Force && (i.Yes || earlier.ImportedFrom == ""):
		return false, errors.New("a server of that name exists; pass --force to replace it")
	}
	shown, err := describe(entry, server, i.settings)
	if err != nil {
		return false, err
	}
	fmt.Println(shown)
	if agreed, err := i.agree(ctx, entry.Name, &server, taken); !agreed || err != nil {
		return false, err
	}
	return true, i.save(ctx, entry.Name, table, server)
}

func sameServer(a, b config.MCPServer) bool {
	return a.URL == b.URL && a.Cwd == b.Cwd && slices.Equal(a.Command, b.Command) && maps.Equal(a.Variables, b.Variables) && maps.Equal(a.Headers, b.Headers) &&
		a.OAuth.ClientID == b.OAuth.ClientID && a.OAuth.ClientSecret == b.OAuth.ClientSecret && a.OAuth.RedirectURL == b.OAuth.RedirectURL &&
		slices.Equal(a.OAuth.Scopes, b.OAuth.Scopes)
}

// stored says whether a table of secrets.toml has these values.
func stored(table string, values map[string]string) bool {
	for key, value := range values {
		filled, _, err := config.MCPServer{URL: "${secret:" + table + "." + key + "}"}.Resolve(os.Environ(), "")
		if err != nil || filled.URL != value {
			return false
		}
	}
	return true
}

// agree asks whether to import a server, and then for what the file leaves open.
func (i *importing) agree(ctx context.Context, name string, server *mcpfile.Import, replaces bool) (agreed bool, err error) {
	if i.Yes {
		return true, nil
	}
	if !terminal.Present() {
		i.unasked++
		return false, nil
	}
	question := "Import " + name + "?"
	if replaces {
		question = "Replace the " + name + " that you have with this?"
	}
	if agreed, err = confirm(ctx, question); !agreed {
		return false, err
	}
	if len(server.Command) > 0 && i.Network == "" {
		online, err := confirm(ctx, "Give it this machine's network? It needs that to download itself or call a service, and could send your files away.")
		if err != nil {
			return false, err
		}
		if online {
			server.Sandbox.Network = "host"
		}
	}
	for _, key := range server.Inputs {
		value, err := terminal.Prompt{Text: "Its " + strings.TrimPrefix(key, "input-") + " (not shown): ", Hidden: true}.Read(ctx)
		if err != nil {
			return false, terminal.ErrInterrupt
		}
		server.Secrets[key] = strings.TrimSpace(value)
	}
	return true, nil
}

// confirm takes only a yes that is typed after the question.
func confirm(ctx context.Context, question string) (bool, error) {
	terminal.Discard()
	answer, err := terminal.Prompt{Text: question + " [y/N] "}.Read(ctx)
	if err != nil {
		return false, terminal.ErrInterrupt
	}
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))), nil
}

// save writes the config first, so that a refusal leaves the secrets of a server that it would have replaced.
func (i *importing) save(ctx context.Context, name, table string, server mcpfile.Import) error {
	saved, err := setup.Save(ctx, i.app, i.layer, serverEntry(name, server.MCPServer)...)
	if err != nil {
		return err
	}
	if err := storeSecrets(ctx, i.app, table, server.Secrets); err != nil {
		return fmt.Errorf("it is in the config, but its secrets are not stored; mend this, and import it with --force: %w", err)
	}
	setup.WarnOfOverride(ctx, i.app, saved, config.Key("mcp", "servers", name, "imported_from"))
	return verb.Say("%s", render.Line("saved "+name+" in "+saved.Path))
}

// secretsTable names the table of secrets.toml for a server of one layer, since two repositories may each have one of that name.
func secretsTable(ctx context.Context, a *verb.App, layer config.File, name string) (string, error) {
	if layer != config.Repo {
		return name, nil
	}
	sources, err := a.Sources(ctx)
	sum := sha256.Sum256([]byte(sources.RepoID))
	return fmt.Sprintf("%s__%x", name, sum[:5]), err
}

// storeSecrets replaces a server's table, and makes no file for an empty one.
func storeSecrets(ctx context.Context, a *verb.App, table string, values map[string]string) error {
	if _, err := os.Stat(a.Dirs.Path(config.Secrets, "")); err != nil && len(values) == 0 {
		return nil
	}
	changes := []config.Change{config.Unset(config.Key("mcp", table))}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		changes = append(changes, config.Set(config.Key("mcp", table, key), values[key]))
	}
	_, err := setup.Save(ctx, a, config.Secrets, changes...)
	return err
}

// try starts the servers that have been saved. One that fails stays, as it may only want a login or a variable.
func try(ctx context.Context, a *verb.App, names []string) error {
	caller, servers, err := a.Prober(ctx)
	if err != nil {
		return err
	}
	maps.DeleteFunc(servers, func(name string, _ config.MCPServer) bool { return !slices.Contains(names, name) })
	probes := a.ProbeAll(ctx, caller, servers)
	for _, name := range slices.Sorted(maps.Keys(probes)) {
		if probe := probes[name]; probe.Fault != "" {
			verb.Warn(name + " does not answer yet: " + probe.Fault)
		} else {
			fmt.Println(name + " answers, with " + transcript.Count(len(probe.Tools), "tool"))
		}
	}
	return nil
}
