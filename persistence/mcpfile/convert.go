package mcpfile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/lazy"
	"github.com/troupe-agent/troupe/messages/textform"
	"github.com/troupe-agent/troupe/persistence/config"
	"github.com/troupe-agent/troupe/persistence/secrets"
)

var (
	placeholder = lazy.Regexp(`\$\{([^}]*)\}`)
	// webAddress is for a flattened url, which may start with a reference.
	webAddress = lazy.Regexp(`^(?i:https?://)|^x($|/[^/]|/$|:\d|\?)`)
	variable   = lazy.Regexp(`^(?s)(?:env:)?([A-Za-z_]\w*)(:-.*)?$`)
)

// Import is an entry as troupe would keep it.
type Import struct {
	// MCPServer holds no secret, only references to them.
	config.MCPServer
	// Secrets has the values for its table of secrets.toml, by key. Inputs has the keys whose values the user is to give.
	Secrets map[string]string
	Inputs  []string
	// Uses names the user's variables that it reads.
	Uses []string
}

// Convert moves an entry's secrets to a table of secrets.toml, and rewrites its placeholders as references.
// project is the directory of the file's project within the workspace.
func (e Entry) Convert(table, project string) (Import, error) {
	if e.Problem != nil {
		return Import{}, e.Problem
	}
	c := converter{Import: Import{MCPServer: e.MCPServer, Secrets: map[string]string{}}, table: table, project: project, defaults: e.defaults}
	c.own = e.Variables
	c.Command = c.command(e.Command)
	c.own = nil
	c.URL = c.value("url", e.URL, hiddenIn)
	c.Cwd = c.value("cwd", e.Cwd, hiddenNowhere)
	c.OAuth.ClientID = c.value("client_id", e.OAuth.ClientID, hiddenNowhere)
	c.OAuth.ClientSecret = c.value("client_secret", e.OAuth.ClientSecret, hiddenWhole)
	c.Variables, c.Headers = map[string]string{}, map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(e.Variables)) {
		c.require(name != "" && textform.IsPrintable(name) && !strings.ContainsAny(name, "= "), `a name in its "env" cannot be a variable's`)
		c.Variables[name] = c.value(name, e.Variables[name], hiddenUnder(name, isSecretName(name)))
	}
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		c.require(httpguts.ValidHeaderFieldName(name), `a name in its "headers" cannot be a header's`)
		c.Headers[name] = c.value(name, e.Headers[name], hiddenUnder(name, secrets.SecretHeader(name)))
	}
	c.require(e.URL == "" || webAddress().MatchString(flatten(c.split(e.URL))), "its url must start with http:// or https://")
	if len(c.Command) > 0 && project != "." && !path.IsAbs(c.Cwd) && !strings.HasPrefix(c.Cwd, "${") {
		c.Cwd = path.Join(project, c.Cwd)
	}
	// Only what was written here may be a reference: no entry reads another's secrets, or a variable that Uses does not name.
	c.require(!strings.Contains(project, "${"), "its directory's name would be read as a reference")
	slices.Sort(c.Uses)
	c.Uses = slices.Compact(c.Uses)
	return c.Import, c.err
}

type converter struct {
	Import
	table, project string
	defaults       map[string]string
	// own has the entry's variables while its command is read. A program such as mcp-remote fills those in itself.
	own map[string]string
	// err is the first.
	err error
}

func (c *converter) require(holds bool, problem string) {
	if !holds {
		c.err = cmp.Or(c.err, errors.New(problem))
	}
}

// piece is a stretch of a value: plain text, a reference, or a variable's reference with text as its default.
type piece struct {
	text, open, close string
}

func (p piece) isBare() bool { return p.open != "" && p.text == "" }

// flatten is a value as it might come out, in which secrets can be looked for.
func flatten(pieces []piece) string {
	var flat strings.Builder
	for _, p := range pieces {
		if p.isBare() {
			flat.WriteByte('x')
		}
		flat.WriteString(p.text)
	}
	return flat.String()
}

func (c *converter) split(value string) (pieces []piece) {
	c.require(!strings.Contains(value, "\x00"), "it holds a NUL character")
	for {
		at := placeholder().FindStringSubmatchIndex(value)
		if at == nil {
			c.require(!strings.Contains(value, "${"), "it has a ${ with no }")
			return append(pieces, piece{text: value})
		}
		pieces = append(pieces, piece{text: value[:at[0]]})
		pieces = append(pieces, c.fill(value[at[2]:at[3]])...)
		value = value[at[1]:]
	}
}

// fill gives the pieces that stand for what is between a placeholder's braces.
func (c *converter) fill(inner string) []piece {
	parts := variable().FindStringSubmatch(inner)
	input, isInput := strings.CutPrefix(inner, "input:")
	switch {
	case strings.Contains(inner, "${"):
		c.require(false, "it has one ${...} inside another")
	case inner == "/" || inner == "pathSeparator":
		return []piece{{text: "/"}}
	case inner == "userHome":
		return c.fill("HOME")
	case isInput && c.defaults[input] != "":
		return []piece{{text: c.defaults[input]}}
	case isInput:
		key := "input-" + textform.Name(messages.Headline(input, 60))
		if !slices.Contains(c.Inputs, key) {
			c.Inputs = append(c.Inputs, key)
		}
		return []piece{{open: c.reference(key)}}
	case parts == nil || inner == "workspaceFolderBasename" || inner == "CLAUDE_PLUGIN_ROOT":
		c.require(false, "it has a ${...} that only the tool it was written for can fill in; use ${VARIABLE} or ${workspaceFolder}")
	case slices.Contains([]string{"workspaceFolder", "workspaceRoot", "cwd", "PWD", "CLAUDE_PROJECT_DIR"}, parts[1]):
		return []piece{{open: "${workspaceFolder}" + strings.TrimSuffix("/"+c.project, "/.")}}
	case inner == parts[1] && c.own[inner] != "" && !strings.Contains(c.own[inner], "${"+inner):
		return []piece{{open: "${" + inner + "}"}}
	default:
		c.Uses = append(c.Uses, parts[1])
		fallback, has := strings.CutPrefix(parts[2], ":-")
		if has {
			return []piece{{open: "${env:" + parts[1] + ":-", text: fallback, close: "}"}}
		}
		return []piece{{open: "${env:" + parts[1] + "}"}}
	}
	return nil
}

func (c *converter) reference(key string) string { return "${secret:" + c.table + "." + key + "}" }

func (c *converter) value(label, value string, hidden func(flat string) []span) string {
	pieces := c.split(value)
	return c.join(label, pieces, hidden(flatten(pieces)))
}

// command hides from the user neither the program nor what could be a script.
func (c *converter) command(words []string) (converted []string) {
	before := ""
	for i, word := range words {
		pieces := c.split(word)
		flat := flatten(pieces)
		var hidden []span
		if i > 0 && !leadsFromReference(pieces) {
			hidden = hiddenInArgument(before, flat)
		}
		for _, s := range hidden {
			secret := flat[s.from:s.to]
			c.require(!strings.ContainsAny(secret, " \t\r\n;|`") && !strings.Contains(secret, "$("),
				fmt.Sprintf("its argument %d looks like a secret but could be a script, so it can be neither shown nor hidden; give the secret as ${VARIABLE}", i))
		}
		converted, before = append(converted, c.join(argumentKey+strconv.Itoa(i), pieces, hidden)), flat
	}
	return converted
}

// leadsFromReference says that a word is a path from the home or the workspace, perhaps as a flag's value.
func leadsFromReference(pieces []piece) bool {
	if len(pieces) < 3 || pieces[1].open != "${env:HOME}" && !strings.HasPrefix(pieces[1].open, "${workspaceFolder}") {
		return false
	}
	flag, rest := pieces[0].text, flatten(pieces[2:])
	isValue := flag == "" || strings.HasPrefix(flag, "-") && strings.Index(flag, "=") == len(flag)-1
	return isValue && strings.HasPrefix(rest, "/") && !strings.ContainsAny(rest, "?=: ")
}

// argumentKey starts the key of a secret that was taken from a command.
const argumentKey = "argument-"

// Unseen says that a word of an imported command has a part that the user was not shown.
func Unseen(word string) bool {
	return strings.Contains(word, "${secret:") && strings.Contains(word, "."+argumentKey)
}

// join writes pieces as a setting, with a reference in the place of whatever of their text is hidden.
func (c *converter) join(label string, pieces []piece, hidden []span) string {
	var setting, literal strings.Builder
	at := 0
	for _, p := range pieces {
		setting.WriteString(p.open)
		done := 0
		for _, s := range hidden {
			from, to := max(s.from-at, 0), min(s.to-at, len(p.text))
			if from < to {
				setting.WriteString(p.text[done:from] + c.store(label, p.text[from:to]))
				done = to
			}
		}
		setting.WriteString(p.text[done:] + p.close)
		literal.WriteString(p.text)
		at += len(flatten([]piece{p}))
	}
	c.require(!strings.Contains(literal.String(), "${"), "it has one ${...} inside another")
	return setting.String()
}

func (c *converter) store(label, secret string) string {
	key := textform.Name(label)
	for n := 2; c.Secrets[key] != "" || slices.Contains(c.Inputs, key); n++ {
		key = textform.Name(label) + "-" + strconv.Itoa(n)
	}
	c.Secrets[key] = secret
	return c.reference(key)
}
