package lsp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/mail"
	"github.com/troupe-agent/troupe/actors/internal/tools/diagnostic"
	"github.com/troupe-agent/troupe/persistence/config"
	"github.com/troupe-agent/troupe/supervisor"
)

// maxRecent bounds the files of earlier edits that are checked again with each new one.
const maxRecent = 8

// errAbsent means that there is no server to start, or no slot for one.
var errAbsent = errors.New("no language server")

// checker does the slow work for one actor, a check at a time.
type checker struct {
	mail.Session
	language  language
	workspace *supervisor.Ref
	slots     Slots

	// source names the program that the last check asked.
	source string
	server *server
	recent []string
	// stamps are the files as the last check saw them, edits is how many there had been, and found is what it found.
	stamps stamps
	edits  int
	found  []diagnostic.Error
}

// check returns the errors that the files have now, and lacked with the texts in before. A server that it starts ends with life.
func (c *checker) check(life context.Context, before map[string]string, edits int) ([]diagnostic.Error, error) {
	ctx, cancel := context.WithTimeout(life, max(checkTimeout, host.Seconds(c.Host.Config.LSP.WaitS)))
	defer cancel()
	root, err := supervisor.Insist(ctx, c.workspace, &mail.OpenRoot{})
	if err != nil {
		return nil, err
	}
	defer root.Close()
	argv := c.command(root)
	c.source = c.language.name
	if argv == nil && c.language.name == config.Pyright {
		c.source = "python3"
		return c.askPython(ctx, root, before)
	}
	if argv == nil || c.ruledOut(argv) {
		return nil, errAbsent
	}
	if c.server == nil && len(c.slots) == cap(c.slots) && edits != c.edits {
		return nil, errAbsent
	}
	now, err := scan(ctx, root, c.language)
	if err != nil {
		return nil, c.fail(err)
	}
	changes := now.since(c.stamps)
	if len(changes) == 0 && edits == c.edits {
		return c.found, nil
	}
	err = c.prepare(life, ctx, root, argv, changes)
	var found []diagnostic.Error
	if err == nil {
		found, err = c.compare(ctx, before)
	}
	if err != nil {
		return nil, c.fail(err)
	}
	c.stamps, c.edits, c.found = now, edits, found
	return found, nil
}

// prepare makes sure of a server that knows the files as they are.
func (c *checker) prepare(life, ctx context.Context, root *os.Root, argv []string, changes map[string]change) (err error) {
	if c.server != nil && (c.server.ended() || c.needsRestart(changes)) {
		c.stop()
	}
	if c.server != nil {
		c.server.tellOf(changes)
		return nil
	}
	if c.server, err = c.start(life, argv); err != nil {
		return err
	}
	return c.server.initialize(ctx, c.language.settingsFor(root, c.Host.Workspace()))
}

// needsRestart says whether packages were installed, or files changed below an overlay, which the server's jail does not follow.
func (c *checker) needsRestart(changes map[string]change) bool {
	var lent []string
	if own := c.Host.Tree(); own != nil {
		for _, layer := range own.View().Layers {
			lent = append(lent, strings.TrimSuffix(layer.Path, "/")+"/")
		}
	}
	for path := range changes {
		if isPackages(path) || slices.ContainsFunc(lent, func(folder string) bool { return strings.HasPrefix(path+"/", folder) }) {
			return true
		}
	}
	return false
}

func (c *checker) compare(ctx context.Context, before map[string]string) ([]diagnostic.Error, error) {
	paths := slices.DeleteFunc(c.recent, func(path string) bool { _, edited := before[path]; return edited })
	paths = append(paths, slices.Sorted(maps.Keys(before))...)
	c.recent = paths[max(0, len(paths)-maxRecent):]
	texts, err := supervisor.Insist(ctx, c.workspace, &mail.ReadTexts{Paths: paths})
	if err != nil {
		return nil, err
	}
	was, is := diagnostic.State{Texts: maps.Clone(texts)}, diagnostic.State{Texts: texts}
	maps.Copy(was.Texts, before)
	if was.Errors, err = c.server.errorsWith(ctx, was.Texts); err != nil {
		return nil, err
	}
	if is.Errors, err = c.server.errorsWith(ctx, is.Texts); err != nil {
		return nil, err
	}
	found := diagnostic.Introduced(was, is)
	if c.server.guessed {
		found = diagnostic.OnChangedLines(found, was, is)
	}
	return found, nil
}

// fail stops the server, and adds its last words to the error.
func (c *checker) fail(err error) error {
	failed := c.server
	c.stop()
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("it did not answer in time")
	}
	if failed != nil && failed.lastWords() != "" {
		return fmt.Errorf("%w: %s", err, failed.lastWords())
	}
	return err
}

func (c *checker) stop() {
	if c.server != nil {
		c.server.stop()
		c.server = nil
	}
}
