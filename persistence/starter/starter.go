// Package starter owns what `troupe init` adds to a checkout: lines for .gitignore,
// and instructions for the model. It only ever appends, and stays inside the checkout.
package starter

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

const maxFileBytes = 8 << 20

// Addition is text for the end of a file. Text is empty when the file needs none.
type Addition struct {
	Name, Text string

	checkout, target, before string
}

// Ignores returns the lines that .gitignore lacks. A pattern that the user has re-included is left out.
func Ignores(checkout, ecosystem string) (Addition, error) {
	addition, err := read(checkout, ".gitignore")
	if err != nil {
		return addition, err
	}
	core := func(line string) string {
		return strings.TrimPrefix(strings.Trim(line, "\ufeff \t\r\n!/"), "**/")
	}
	present := map[string]bool{}
	for line := range strings.Lines(addition.before) {
		present[core(line)] = true
	}
	patterns := []string{".env"}
	for _, e := range ecosystemsOf(checkout, ecosystem) {
		patterns = append(patterns, e.ignores...)
	}
	for _, pattern := range patterns {
		if !present[core(pattern)] {
			addition.Text += pattern + "\n"
		}
	}
	return addition, nil
}

// Instructions returns a new AGENTS.md, or the section on the gate for one that lacks it.
// Where there is only a CLAUDE.md it goes there, as a new AGENTS.md would hide that file.
func Instructions(checkout, ecosystem string, gate []string) (Addition, error) {
	name := "AGENTS.md"
	if !exists(checkout, name) && exists(checkout, "CLAUDE.md") {
		name = "CLAUDE.md"
	}
	addition, err := read(checkout, name)
	if err != nil {
		return addition, err
	}
	heading := regexp.MustCompile(`(?im)^[^\pL\n]*verify[^\pL\n]+commands?[^\pL\n]*$`)
	switch {
	case strings.TrimSpace(addition.before) == "":
		addition.Text = "# Working in this repository\n\n- Keep a change to what was asked, in the style of the code around it.\n- Add a test for what you change, and never weaken one to make it pass.\n"
		for _, e := range ecosystemsOf(checkout, ecosystem) {
			addition.Text += "- " + e.advice + "\n"
		}
		if len(gate) > 0 {
			addition.Text += "\n" + verifySection(gate)
		}
	case len(gate) > 0 && !heading.MatchString(addition.before):
		addition.Text = verifySection(gate)
	}
	return addition, nil
}

func verifySection(gate []string) string {
	script, fence := Script(gate), "```"
	for strings.Contains(script, fence) {
		fence += "`"
	}
	return fmt.Sprintf("## Verify command\n\n%ssh\n%s\n%[1]s\n", fence, script)
}

// Script writes an argument list as it would be typed at a shell.
func Script(argv []string) string {
	if len(argv) == 3 && argv[0] == "sh" && argv[1] == "-ec" {
		return argv[2]
	}
	words := slices.Clone(argv)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\r\n|&;<>()$`\\\"'*?[{#~!") {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

func exists(checkout, name string) bool {
	_, err := os.Lstat(filepath.Join(checkout, name))
	return err == nil
}

func read(checkout, name string) (Addition, error) {
	addition := Addition{Name: name, checkout: checkout, target: name}
	if !exists(checkout, name) {
		return addition, nil
	}
	target, err := filepath.EvalSymlinks(filepath.Join(checkout, name))
	if err == nil {
		addition.target, err = filepath.Rel(checkout, target)
	}
	if err != nil || !filepath.IsLocal(addition.target) || strings.Contains("/"+strings.ToLower(addition.target)+"/", "/.git/") {
		return addition, fmt.Errorf("%s is a link that leads out of the checkout, into .git or nowhere", name)
	}
	file, err := addition.open(os.O_RDONLY)
	if err != nil {
		return addition, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	switch {
	case len(data) > maxFileBytes:
		err = fmt.Errorf("%s is larger than %d MiB", name, maxFileBytes>>20)
	case slices.Contains(data, 0):
		err = fmt.Errorf("%s is not saved as UTF-8", name)
	}
	addition.before = string(data)
	return addition, err
}

func (a Addition) open(flag int) (*os.File, error) {
	root, err := os.OpenRoot(a.checkout)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if info, err := root.Stat(a.target); !errors.Is(err, fs.ErrNotExist) && (err != nil || !info.Mode().IsRegular()) {
		return nil, fmt.Errorf("%s is not a regular file in the checkout", a.Name)
	}
	return root.OpenFile(a.target, flag|syscall.O_NONBLOCK, 0o666)
}

// Append writes the text after a blank line, with the file's own line ending.
func (a Addition) Append() error {
	text, before := a.Text, strings.ReplaceAll(a.before, "\r\n", "\n")
	switch {
	case before == "" || strings.HasSuffix(before, "\n\n"):
	case strings.HasSuffix(before, "\n"):
		text = "\n" + text
	default:
		text = "\n\n" + text
	}
	if first, _, _ := strings.Cut(a.before, "\n"); strings.HasSuffix(first, "\r") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	file, err := a.open(os.O_WRONLY | os.O_APPEND | os.O_CREATE)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
