package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jessevdk/go-flags"
	. "github.com/onsi/gomega"
)

const (
	manual = "../../../docs/cli.md"
	marker = "<!-- Below is generated from the table of verbs: run `make docs`. -->\n"
)

func flagTable(group *flags.Group) (table string) {
	cell := strings.NewReplacer("|", `\|`).Replace
	for _, option := range shownOptions(group) {
		table += fmt.Sprintf("| `%s` | %s |\n", cell(spelling(option)), cell(option.Description))
	}
	return table
}

func reference(line commandLine, command *flags.Command) (text string) {
	v := line.verbs[command]
	if v.command != nil || command == line.Command {
		text = fmt.Sprintf("\n### `%s`\n\n%s\n", synopsis(v, command), command.LongDescription)
		if table := flagTable(command.Group); table != "" {
			text += "\n| Flag | Meaning |\n|---|---|\n" + table
		}
	}
	for _, below := range command.Commands() {
		if !below.Hidden {
			text += reference(line, below)
		}
	}
	return text
}

func TestTheManualListsEveryVerbAndFlag(t *testing.T) {
	g := NewWithT(t)
	page, err := os.ReadFile(manual)
	g.Expect(err).NotTo(HaveOccurred())
	head, _, found := strings.Cut(string(page), marker)
	g.Expect(found).To(BeTrue())
	line := newCommandLine(&globals{}, everyVerb)
	want := head + marker + strings.ReplaceAll(reference(line, line.Command), "<id>", "ID")
	if os.Getenv("TROUPE_UPDATE_DOCS") != "" {
		g.Expect(os.WriteFile(manual, []byte(want), 0o644)).To(Succeed())
		return
	}
	g.Expect(string(page)).To(Equal(want), "docs/cli.md has drifted: run `make docs`")
}
