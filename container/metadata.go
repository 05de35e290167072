package container

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// metadata is what a dev container's configuration says about the tools that attach to it.
type metadata struct {
	RemoteUser, ContainerUser string
	// A null in RemoteEnv takes back what an earlier entry set.
	RemoteEnv map[string]*string
}

// readMetadata merges the label's entries, of which the last wins. One alone need not be in a list.
func readMetadata(label string) (metadata, error) {
	if label = strings.TrimSpace(label); !strings.HasPrefix(label, "[") {
		label = "[" + label + "]"
	}
	var entries []metadata
	err := json.Unmarshal([]byte(label), &entries)
	merged := metadata{RemoteEnv: map[string]*string{}}
	for _, entry := range entries {
		merged.RemoteUser, merged.ContainerUser = cmp.Or(entry.RemoteUser, merged.RemoteUser), cmp.Or(entry.ContainerUser, merged.ContainerUser)
		maps.Copy(merged.RemoteEnv, entry.RemoteEnv)
	}
	return merged, err
}

func (m metadata) environment(values variables) (env []string) {
	for _, name := range slices.Sorted(maps.Keys(m.RemoteEnv)) {
		if value := m.RemoteEnv[name]; value != nil {
			env = append(env, name+"="+values.expand(*value))
		}
	}
	return env
}

// variables are what ${...} can name in the metadata.
type variables struct {
	containerEnv                 []string
	localFolder, containerFolder string
}

var variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{[^}]*\}`) })

// expand reads every variable of the host as unset: a repository must not be able to ask for a key.
func (v variables) expand(text string) string {
	return variable().ReplaceAllStringFunc(text, func(match string) string {
		kind, argument, _ := strings.Cut(match[len("${"):len(match)-1], ":")
		name, fallback, _ := strings.Cut(argument, ":")
		switch kind {
		case "containerEnv":
			if value, set := lookup(v.containerEnv, name); set {
				return value
			}
			return fallback
		case "localEnv", "env":
			return fallback
		case "localWorkspaceFolder":
			return v.localFolder
		case "localWorkspaceFolderBasename":
			return path.Base(v.localFolder)
		case "containerWorkspaceFolder":
			return v.containerFolder
		case "containerWorkspaceFolderBasename":
			return path.Base(v.containerFolder)
		}
		return match
	})
}
