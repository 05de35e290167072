package project

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/troupe-agent/troupe/actors/internal/picture"
)

const (
	maxReferenceBytes    = 64 << 10 // of one file
	maxAllReferenceBytes = 256 << 10
	maxMentions          = 1000 // distinct ones that are looked up
	maxListedEntries     = 500
	maxPathBytes         = 1024
)

// Source is a project's files as the model may see them: where its instructions, and the paths that a message names, are looked for.
type Source struct {
	// A path is relative to Subdir or else to Root, and Home stands for ~.
	Root, Subdir, Home string
	Hidden             []string
	// KindOf, if set, says which files are secret.
	KindOf KindOf
}

// Named is what a message names.
type Named struct {
	// Text has a block for each file and directory.
	Text     string
	Images   []Image
	Warnings []string
}

// References returns what a task names as @path or @"a path". An @word that names nothing is left alone.
// typed is the operator's own part of the task, which alone may name an image outside the workspace.
func (s Source) References(task, typed string) (named Named) {
	all := mentions(task)
	if len(all) == 0 {
		return named
	}
	w, err := open(s.Root, s.Hidden)
	if err != nil {
		return Named{Warnings: []string{fmt.Sprintf("cannot look for the task's @paths: %v", err)}}
	}
	defer w.Close()
	w.kindOf = s.KindOf
	if len(all) > maxMentions {
		all, named.Warnings = all[:maxMentions], []string{fmt.Sprintf("only the task's first %d @words are looked up", maxMentions)}
	}
	own := s.outsideNames(w, typed)
	var blocks []string
	seen, room := map[string]bool{}, maxAllReferenceBytes
	for _, m := range all {
		name, rel, err := s.locate(w, m)
		outside := errors.Is(err, errOutside) && own[name]
		if outside {
			rel, err = name, nil
		}
		if errors.Is(err, fs.ErrNotExist) && !m.quoted && m.text != m.image || err == nil && seen[rel] {
			continue
		}
		if err == nil && room < 1<<10 {
			named.Warnings = append(named.Warnings, fmt.Sprintf("@%q and later paths are not attached: the limit is %d KiB in all", name, maxAllReferenceBytes>>10))
			break
		}
		text, cut := "", false
		if seen[rel] = true; outside {
			err = named.addImage(name, func() (picture.Fitted, error) { return s.outsideImage(w, name) })
		} else if err == nil {
			text, cut, err = w.attach(rel, min(maxReferenceBytes, room))
		}
		if errors.Is(err, errBinary) {
			text, err = "", named.addImage(rel, func() (picture.Fitted, error) { return w.image(rel) })
		}
		switch {
		case err != nil:
			named.Warnings = append(named.Warnings, fmt.Sprintf("@%q is not attached: %v", name, err))
		case text != "":
			blocks, room = append(blocks, text), room-len(text)
		}
		if cut && err == nil {
			named.Warnings = append(named.Warnings, fmt.Sprintf("@%q is long: only its start is attached", name))
		}
	}
	named.Text = strings.Join(blocks, "\n")
	return named
}

// outsideNames has the paths outside the workspace that some text names.
func (s Source) outsideNames(w *workspace, text string) map[string]bool {
	names := map[string]bool{}
	for _, m := range mentions(text) {
		if name, _, err := s.locate(w, m); errors.Is(err, errOutside) {
			names[name] = true
		}
	}
	return names
}

func (n *Named) addImage(name string, read func() (picture.Fitted, error)) error {
	if len(n.Images) == MaxImages {
		return errManyImages
	}
	fitted, err := read()
	if err == nil {
		n.Images = append(n.Images, Image{Name: name, Fitted: fitted})
	}
	return err
}

type mention struct {
	text   string
	quoted bool
	// image is its line as far as an image's extension, if there is one.
	image string
}

// mentions returns what follows each @ that starts a word, once each.
func mentions(task string) []mention {
	closers := map[rune]string{'"': `"`, '\'': `'`, '`': "`", '“': "”", '‘': "’"}
	var all []mention
	seen := map[mention]bool{}
	for at := 0; at < len(task) && len(all) <= maxMentions; at++ {
		if task[at] != '@' || at > 0 && continuesWord(task[at-1]) {
			continue
		}
		rest, _, _ := strings.Cut(task[at+1:min(at+1+maxPathBytes, len(task))], "\n")
		m := mention{text: rest}
		if opener, size := utf8.DecodeRuneInString(rest); closers[opener] != "" {
			m.text, _, m.quoted = strings.Cut(rest[size:], closers[opener])
		}
		if end := strings.IndexFunc(rest, unicode.IsSpace); !m.quoted && end >= 0 {
			m.text = rest[:end]
		}
		if m.image = upToImage().FindString(rest); m.quoted {
			m.image = upToImage().FindString(m.text)
		}
		if m.text != "" && !seen[m] {
			all, seen[m] = append(all, m), true
		}
	}
	return all
}

// continuesWord is false beyond ASCII, as some scripts put no space before a word.
func continuesWord(c byte) bool {
	return c < utf8.RuneSelf && (unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c)) || strings.IndexByte(`./\@+-_`, c) >= 0)
}

// spellings lists the paths that m may mean, longest first: a sentence's
// punctuation, a :line or the next word of an unspaced script may follow one.
func (m mention) spellings() []string {
	all := []string{m.text}
	if m.quoted {
		return all
	}
	const closing = ".,:;!?)]}>'\"`*"
	for text := m.text; len(text) > 1 && len(all) < 5 && strings.Contains(closing, text[len(text)-1:]); {
		text = text[:len(text)-1]
		all = append(all, text)
	}
	for _, ends := range []func(rune) bool{
		func(r rune) bool {
			return strings.ContainsRune(",:;!?'\"`#", r) || r >= utf8.RuneSelf && unicode.IsPunct(r)
		},
		func(r rune) bool { return r == ')' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Hangul) },
	} {
		if end := strings.IndexFunc(m.text, ends); end > 0 {
			all = append(all, m.text[:end])
		}
	}
	return all
}

// candidates has an image whose name goes on past a blank before the word that it starts with, which may be a folder.
func (m mention) candidates() []string {
	if len(m.image) > len(m.text) {
		return append(m.imageSpellings(), m.spellings()...)
	}
	return append(m.spellings(), m.imageSpellings()...)
}

func (s Source) locate(w *workspace, m mention) (name, rel string, err error) {
	for _, name = range m.candidates() {
		if !strings.Contains(name, "/") && strings.Trim(name, ".") == "" {
			continue
		}
		paths := []string{filepath.Join(s.Subdir, name), s.fromHome(name)}
		if filepath.IsAbs(paths[1]) {
			paths = paths[1:]
		}
		for _, path := range paths {
			if rel, err = w.resolve(path); !errors.Is(err, fs.ErrNotExist) {
				return name, rel, err
			}
		}
	}
	return m.text, "", fs.ErrNotExist
}

func (w *workspace) attach(rel string, limit int) (string, bool, error) {
	if info, err := w.Stat(rel); err != nil || !info.IsDir() {
		text, cut, err := w.read(rel, limit)
		if cut {
			text += "\n" + cutMark
		}
		return block("file", rel, text), cut, err
	}
	entries, cut, err := w.list(rel, maxListedEntries)
	var b strings.Builder
	for _, entry := range entries {
		name := entry.Name()
		if w.permit(filepath.Join(w.dir, rel, name)) != nil {
			continue
		}
		if b.Len() > limit {
			cut = true
			break
		}
		if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
			name = strconv.Quote(name)
		}
		if entry.IsDir() {
			name += "/"
		}
		b.WriteString(name + "\n")
	}
	if cut {
		b.WriteString("[Cut here. List the directory for the rest.]")
	}
	return block("directory", rel, b.String()), cut, err
}
