// Package manifest owns the YAML file that describes an integration: reading it
// strictly, and compiling its schemas, templates and transforms.
package manifest

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/troupe-agent/troupe/actors/capabilities/internal/jq"
	"github.com/troupe-agent/troupe/actors/device/a2a/trust"
	"github.com/troupe-agent/troupe/actors/internal/schema"
	"github.com/troupe-agent/troupe/actors/internal/value"
	"github.com/troupe-agent/troupe/persistence/config"
	"github.com/troupe-agent/troupe/persistence/textfile"
)

// The types of integration.
const (
	HTTP = "http"
	MCP  = "mcp"
	A2A  = "a2a"
)

// MaxName is the longest name of anything in a manifest.
const MaxName = 64

// Manifest is a compiled manifest.
type Manifest struct {
	Name, Description, Type string
	// Secrets maps each alias to its <integration>.<key>.
	Secrets map[string]string
	// Capabilities has the workflows too. It is empty for MCP and A2A, whose peers list their own.
	Capabilities map[string]*Capability
	// Origins are the servers that it names.
	Origins []string
	// Programs are the command lines that it can start.
	Programs [][]string
	// URL is the A2A agent's, and Pin, if set, the only pin that its card may have.
	URL *url.URL
	Pin string

	trusted bool
}

// Capability is one action: a Request, Steps, or what an MCP or A2A peer knows as Remote.
type Capability struct {
	Name, Description string
	Input, Output     *schema.Schema
	Approval          bool
	// Action says what a call does, for the person who approves it.
	Action string
	// Aliases are the credentials that a call needs.
	Aliases    []string
	ReadsInput bool
	// Programs are the command lines that a call starts.
	Programs [][]string

	Request *Request
	Steps   []Step
	Result  *jq.Program
	Remote  string
	// SignedFor is the pin of the A2A agent for which the device signs each call, if it does.
	SignedFor string
}

// Source returns a saved manifest as text, the same however an editor wrote it.
func Source(saved []byte) (string, error) {
	text, err := value.Text(saved)
	return textfile.WithLF(string(text)), err
}

// Shortcut writes the manifest of an MCP executable or an A2A address. pin may be nil.
func Shortcut(kind, name, target string, pin *string) []byte {
	key := map[string]string{MCP: "executable", A2A: "url"}[kind]
	quote := func(text string) []byte {
		quoted, _ := yaml.Marshal(text) // any string can be written
		return quoted
	}
	text := fmt.Appendf(nil, "version: 1\nname: %stype: %s\n%s: %s", quote(name), kind, key, quote(target))
	if pin != nil {
		text = fmt.Appendf(text, "pin: %s", quote(*pin))
	}
	return text
}

// Parse compiles a Source. Its error is a *Fault.
func Parse(source string) (*Manifest, error) { return parse(source, false) }

// Reload is a quicker Parse, for a Source that has passed it before.
func Reload(source string) (*Manifest, error) { return parse(source, true) }

func parse(source string, trusted bool) (*Manifest, error) {
	root, err := parseYAML([]byte(source))
	if err != nil {
		return nil, err
	}
	if root.node.Kind != yaml.MappingNode {
		return nil, &Fault{Line: root.line, Text: "a manifest is a mapping that starts with version, name and type"}
	}
	m := &Manifest{trusted: trusted, Type: root.get("type").text(), Secrets: map[string]string{}, Capabilities: map[string]*Capability{}}
	own := map[string][]string{HTTP: {"credentials", "security", "services", "capabilities", "workflows"}, MCP: {"executable"}, A2A: {"url", "pin", "credentials"}}
	known, typed := own[m.Type]
	if !typed {
		known = slices.Concat(own[HTTP], own[MCP], own[A2A][:2])
	}
	root.only(append([]string{"version", "name", "description", "type"}, known...)...)
	if version := root.get("version").required(); version.text() != "1" {
		version.fail("it must be 1")
	}
	m.Name, m.Description = root.get("name").required().name(), root.get("description").text()
	m.readCredentials(root.get("credentials"))
	switch m.Type {
	case HTTP:
		m.readHTTP(root)
	case MCP:
		m.Programs = [][]string{{root.get("executable").required().program()}}
	case A2A:
		m.URL = root.get("url").required().address()
		m.Pin = root.get("pin").pin()
		if len(m.Secrets) > 1 {
			root.get("credentials").fail("an A2A integration takes one credential, its bearer token")
		}
		m.Origins = []string{Origin(m.URL)}
	default:
		root.get("type").fail("it must be http, mcp or a2a")
	}
	return m, *root.fault
}

func (m *Manifest) readCredentials(credentials *field) {
	for credential := range credentials.entries() {
		secret := credential.only("secret").get("secret").required()
		if owner, ok := SecretOwner(secret.text()); !ok || owner != m.Name {
			secret.fail("it must name the secret as %s.KEY, in lower-case kebab-case; the value is set with `troupe cap secret set`", m.Name)
		}
		m.Secrets[credential.keyName()] = secret.text()
	}
}

// SecretOwner returns the integration of a well-formed <integration>.<key>.
func SecretOwner(ref string) (string, bool) {
	owner, key, _ := strings.Cut(ref, ".")
	return owner, IsName(owner) && IsName(key)
}

// IsName says whether a name is lower-case kebab-case.
func IsName(name string) bool {
	return len(name) <= MaxName && !slices.ContainsFunc(strings.Split(name, "-"), func(word string) bool {
		return word == "" || strings.Trim(word, "abcdefghijklmnopqrstuvwxyz0123456789") != ""
	})
}

func (f *field) checkName(name string) string {
	if !IsName(name) {
		f.fail("a name must be lower-case kebab-case, such as my-api, of at most %d characters", MaxName)
	}
	return name
}

func (f *field) name() string    { return f.checkName(f.text()) }
func (f *field) keyName() string { return f.checkName(f.key) }

func (f *field) program() string {
	if !filepath.IsAbs(f.text()) {
		f.fail("it must be an absolute path")
	}
	return f.text()
}

func (f *field) pin() string {
	if !f.given() {
		return ""
	}
	pin := strings.ToLower(strings.TrimSpace(f.text()))
	if !trust.IsPin(pin) {
		f.fail("it must be the pin that `troupe a2a serve` or `troupe a2a fetch-card` prints")
	}
	return pin
}

func (f *field) address() *url.URL {
	address, err := Address(f.text())
	if err != nil {
		f.fail("%v", err)
		return &url.URL{}
	}
	return address
}

// Address reads a URL that a request may go to. The error never repeats it, as it may hold a password.
func Address(text string) (*url.URL, error) {
	address := config.WebAddress(text)
	if address == nil {
		return nil, errors.New("it must be a URL that starts with https://, and has no template")
	}
	switch port, _ := strconv.Atoi(address.Port()); {
	case address.Scheme == "http" && !config.Loopback(address):
		return nil, errors.New("it must use HTTPS: plain HTTP is for loopback addresses only")
	case address.User != nil || strings.ContainsAny(text, "?#") || strings.Contains(text, "{{"):
		return nil, errors.New("it must have no user, password, query, fragment or template")
	case port > 65535:
		return nil, errors.New("its port is over 65535")
	}
	return address, nil
}

// Origin is an address without its path.
func Origin(address *url.URL) string {
	usual := map[string]string{"http": ":80", "https": ":443"}[address.Scheme]
	return address.Scheme + "://" + strings.TrimSuffix(strings.ToLower(address.Host), usual)
}

func (f *field) schema(trusted bool) *schema.Schema {
	if !f.given() {
		f.fail("it is required; {} accepts anything")
	}
	written := f.value(func(text *field) any { return text.node.Value })
	if trusted {
		return schema.Trust(written)
	}
	compiled, fault := schema.Compile(written)
	if fault != nil {
		f.at(fault.Path).fail("%s", fault.Text)
	}
	return compiled
}

func (f *field) transform(trusted bool) *jq.Program {
	if language := f.only("language", "expression").get("language").required(); language.text() != "jq" {
		language.fail("it must be jq")
	}
	expression := f.get("expression").required()
	if trusted {
		return jq.Trust(expression.text())
	}
	program, err := jq.Compile(expression.text())
	if err != nil {
		expression.fail("it is not a jq expression: %v", err)
	}
	return program
}
