package program

import (
	"cmp"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/config"
)

var (
	networks = []string{"auto", "host", "session", "none"}
	// overlaid lists what a machine file may set. Whatever is not here, as each key that is added later, is the operator's alone.
	overlaid = []string{
		"models", "budget", "harness", "review", "compaction",
		"git.commit", "git.commit_per_turn", "git.dirty_tree", "git.merge_method", "git.auto_merge",
	}
	knobs = map[string]string{
		"effort": "models.worker.effort", "temperature": "models.worker.temperature",
		"max_usd": "budget.max_usd", "max_tokens_fallback": "budget.max_tokens_fallback",
	}
)

// setting is one key of the config that a machine or a state sets.
type setting struct {
	path  []string
	value config.Value
}

func (s setting) key() string { return strings.Join(s.path, ".") }

func leaves(value config.Value, path []string) (settings []setting) {
	keys, isTable := value.Keys()
	if !isTable || len(keys) == 0 && len(path) > 0 {
		return []setting{{path, value}}
	}
	for _, key := range keys {
		settings = append(settings, leaves(value.Get(key), append(slices.Clip(path), key))...)
	}
	return settings
}

func (l *loader) readConfig(table config.Value) []setting {
	if len(l.keys(table, "config")) == 0 {
		return nil
	}
	return slices.DeleteFunc(leaves(table, nil), func(s setting) bool { return !l.permit(s) })
}

func (l *loader) permit(s setting) bool {
	if !slices.ContainsFunc(overlaid, func(allowed string) bool { return strings.HasPrefix(s.key()+".", allowed+".") }) {
		l.fail(s.value, "config may not set %s; a machine file sets only models, budget, harness, review, compaction and git.commit, and the rest is for your own config", quote(s.key()))
		return false
	}
	var scratch config.Config
	err := scratch.Overlay(s.value, s.path...)
	if err != nil {
		l.fail(s.value, "%v", err)
	}
	return err == nil
}

// readStateConfig also takes sandbox.network, the other spelling of network.
func (l *loader) readStateConfig(s *State, table config.Value) {
	if len(l.keys(table, "config")) == 0 {
		return
	}
	for _, set := range leaves(table, nil) {
		switch {
		case set.key() == "sandbox.network" && s.Network != "":
			l.fail(set.value, "network and config.sandbox.network are one setting; keep one of the two")
		case set.key() == "sandbox.network":
			s.Network = l.choice(set.value, "config.sandbox.network", networks...)
		case l.permit(set):
			s.settings = append(s.settings, set)
		}
	}
}

func (l *loader) readKnobs(s *State, table config.Value) {
	for _, name := range sortedKeys(knobs) {
		set := setting{strings.Split(knobs[name], "."), table.Get(name)}
		switch {
		case !present(set.value):
		case slices.ContainsFunc(s.settings, func(other setting) bool { return other.key() == set.key() }):
			l.fail(set.value, "%s and config.%s are one setting; keep one of the two", name, set.key())
		case l.permit(set):
			s.settings = append(s.settings, set)
		}
	}
}

// Configure returns the operator's config with the machine's overlay on it, and then a state's.
func (m *Machine) Configure(settings config.Config, s *State) config.Config {
	for _, set := range slices.Concat(m.settings, s.settings) {
		_ = settings.Overlay(set.value, set.path...) // each was checked as it was loaded
	}
	if s.Provider != "" {
		_, inherited, _ := strings.Cut(cmp.Or(settings.Models.Worker.Model, settings.Models.Default.Model), "/")
		settings.Models.Worker.Model = s.Provider + "/" + cmp.Or(s.Model, inherited)
	}
	switch jail := &settings.Sandbox; {
	case s.Network == "none":
		jail.Network, jail.AllowedHosts = "session", nil
	case s.Network == "session", s.Network == "auto" && jail.Network == "host":
		jail.Network = s.Network
	}
	return settings
}

// ModelFlag is what stands for --model in an agent state's session.
func (s *State) ModelFlag() string {
	if s.Provider != "" {
		return ""
	}
	return s.Model
}

// CheckGrants reports what a state asks for and the operator's config does not give.
func (m *Machine) CheckGrants(settings *config.Config, report *Findings) {
	for _, s := range m.States {
		if s.Network == "host" && settings.Sandbox.Network != "host" {
			report.Fail(s.Line, s.Name, `it asks for network = "host", which is wider than your sandbox.network = %q; grant it in your config, or in a file for --config`, settings.Sandbox.Network)
		}
		for _, name := range s.PassEnv {
			isKey := slices.ContainsFunc(sortedKeys(settings.Providers), func(provider string) bool { return settings.Providers[provider].APIKeyEnv == name })
			switch {
			case isKey:
				report.Fail(s.Line, s.Name, "pass_env names %s, which holds a provider's key and never reaches a command", quote(name))
			case !slices.Contains(settings.Machine.PassEnv, name):
				report.Warn(s.Line, s.Name, "pass_env names %s; a run is refused until your config lists it in machine.pass_env", quote(name))
			default:
				report.Warn(s.Line, s.Name, "its command receives %s from your environment", name)
			}
		}
		if s.Kind == messages.StateAgent {
			own := m.Configure(*settings, s)
			if _, err := own.Route("worker", s.ModelFlag()); err != nil {
				report.Warn(s.Line, s.Name, "a run would be refused: %v", err)
			}
		}
	}
}
