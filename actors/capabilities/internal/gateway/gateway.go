// Package gateway owns the skill that teaches other agents to use `troupe cap`,
// and its copy in a workspace.
package gateway

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"path"

	"github.com/troupe-agent/troupe/actors/capabilities/internal/files"
)

// Dir is where a workspace has the skill.
const Dir = ".agents/skills/using-troupe"

// receipt lists the digest of each page as troupe wrote it. A directory without one is the user's.
const receipt = Dir + "/.troupe-gateway"

//go:embed skill
var skill embed.FS

var pages = []string{".gitignore", "SKILL.md", "references/manifest.md", "references/integrations.md", "references/troubleshooting.md"}

// Page returns a page of the skill.
func Page(name string) []byte {
	if name == ".gitignore" { // the copy is made afresh in each clone
		return []byte("*\n")
	}
	page, err := skill.ReadFile("skill/" + name)
	if err != nil {
		panic(err) // the names are our own
	}
	return page
}

// Stale lists the pages that a workspace lacks, or has otherwise.
func Stale(tree files.Tree) (stale []string) {
	for _, name := range pages {
		if present, err := tree.Read(path.Join(Dir, name)); err != nil || !bytes.Equal(present, Page(name)) {
			stale = append(stale, name)
		}
	}
	return stale
}

// Foreign says why the skill's place is not troupe's to write in, if it is not.
func Foreign(tree files.Tree) error {
	if len(tree.List(Dir)) > 0 && !tree.Has(receipt) {
		return fmt.Errorf("%s holds files that troupe did not write", Dir)
	}
	return nil
}

// Project brings a workspace's copy up to date. A page that someone has edited is
// left as it is, or with force is set aside; either way there is a warning.
func Project(tree files.Tree, force bool) (warnings []string, err error) {
	stale := Stale(tree)
	if len(stale) == 0 {
		return nil, nil
	}
	if err := Foreign(tree); err != nil {
		return nil, err
	}
	written := map[string]string{}
	if text, err := tree.Read(receipt); err == nil {
		_ = json.Unmarshal(text, &written) // with a damaged one, every page counts as edited
	}
	digests := map[string]string{}
	for _, name := range pages {
		digests[name] = digest(Page(name))
	}
	text, _ := json.Marshal(digests) // strings can always be written
	if err := tree.Write(receipt, text); err != nil {
		return nil, err
	}
	for _, name := range stale {
		file := path.Join(Dir, name)
		if present, err := tree.Read(file); tree.Has(file) && (err != nil || digest(present) != written[name]) {
			if !force {
				warnings = append(warnings, file+" was edited, and is left as it is; `troupe cap doctor --fix` restores it")
				continue
			}
			aside, err := tree.SetAside(file)
			if err != nil {
				return warnings, err
			}
			warnings = append(warnings, fmt.Sprintf("%s was edited; that version is now %s", file, aside))
		}
		if err := tree.Write(file, Page(name)); err != nil {
			return warnings, err
		}
	}
	return warnings, nil
}

func digest(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }
