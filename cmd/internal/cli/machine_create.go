package cli

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/config"
)

//go:embed machine_guide.txt
var machineGuide string

type machineCreateCommand struct {
	Output      string   `short:"o" long:"output" value-name:"FILE" unquote:"false" description:"Write the machine here, replacing what is there; by default <its id>.asm.toml, which is never replaced"`
	MaxAttempts int      `long:"max-attempts" value-name:"N" default:"3" description:"How many drafts the model may hand in"`
	Model       string   `long:"model" value-name:"[PROVIDER/]MODEL" description:"Use this model, over every config layer"`
	MaxUSD      *float64 `long:"max-usd" value-name:"USD" description:"Stop once this much is spent on all attempts; -1 is unlimited"`
	Args        struct {
		Task *string `positional-arg-name:"TASK" description:"What the machine is to do. With - or none, it is read from stdin"`
	} `positional-args:"yes"`
}

// draft is a scratch repository in which a session with no commands writes a bundle.
type draft struct {
	*app
	caller   messages.Caller
	settings config.Config
	options  messages.Options
	session  messages.View
}

func (c *machineCreateCommand) run(ctx context.Context, a *app) error {
	task, err := readTask(ctx, c.Args.Task)
	switch {
	case err != nil:
		return err
	case strings.TrimSpace(task) == "":
		return messages.Refuse(`the task is empty; say what the machine is to do, as in: troupe machine create "run the tests every hour"`)
	case c.MaxAttempts < 1:
		return messages.Refuse("--max-attempts must be at least 1")
	}
	d, err := a.newDraft(ctx, executionFlags{Model: c.Model, MaxUSD: c.MaxUSD, NoCommands: true}.options(a))
	if err != nil {
		return err
	}
	a.progress = os.Stderr // stdout is for a draft that cannot be written
	words := machineGuide + task
	for attempt := 1; ; attempt++ {
		if err := d.write(ctx, words); err != nil {
			return d.keep(err)
		}
		check, err := d.check(ctx)
		if err != nil {
			return d.keep(err)
		}
		if len(check.Problems) == 0 {
			return d.keep(d.publish(check, c.Output))
		}
		words = "The draft has these faults. Mend them, and finish again:"
		for _, problem := range check.Problems {
			words += "\n" + render.MachineProblem(filepath.Base(check.File), problem)
		}
		if attempt == c.MaxAttempts {
			_ = reportProblems(check, 0) // what follows says it better
			return d.keep(unfinished(fmt.Errorf("the draft is not valid after %s", render.Count(attempt, "attempt"))))
		}
	}
}

// newDraft keeps the config of the current repository, less all that reaches outside the draft.
func (a *app) newDraft(ctx context.Context, options messages.Options) (d *draft, err error) {
	d = &draft{app: a, options: options}
	if d.caller, err = a.machineCaller(ctx, options); err != nil {
		return nil, err
	}
	drafts := filepath.Join(a.dirs.Data, "drafts")
	if err := cmp.Or(json.Unmarshal(d.caller.Config, &d.settings), os.MkdirAll(drafts, 0o700)); err != nil {
		return nil, err
	}
	s := &d.settings
	s.Harness.Verify.Command, s.Harness.Verify.Infer, s.Harness.Metric, s.Harness.Parallel.Tool = nil, false, config.Metric{}, false
	s.Sandbox.FetchApprovedHosts, s.MCP.Servers, s.Notify.OnComplete, s.Review.When = nil, nil, nil, "never"
	s.Git.AutoMerge, s.Git.CommitPerTurn, s.Git.Control, s.Git.DirtyTree = false, true, "troupe", "include"
	if s.Sandbox.Isolation == "container" {
		s.Sandbox.Isolation = "auto"
	}
	dir, err := os.MkdirTemp(drafts, "draft-")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	gitDir := filepath.Join(dir, ".git")
	d.caller.Dir, d.caller.Checkout, d.caller.GitDir, d.caller.CommonDir = dir, dir, gitDir, gitDir
	if out, err := exec.CommandContext(ctx, "git", "-C", dir, "--git-dir=.git", "--work-tree=.", "init", "--quiet", "--template=").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("cannot make a repository for the draft: %w: %s", err, out)
	}
	return d, nil
}

// write has the model work on the draft, within what is left of the one budget.
func (d *draft) write(ctx context.Context, words string) (err error) {
	settings := d.settings
	if budget := &settings.Budget; budget.MaxUSD >= 0 {
		budget.MaxUSD = max(0, budget.MaxUSD-d.session.Usage.CostUSD)
	}
	launcher, err := executionFlags{}.launcher(d.app)
	if err != nil {
		return err
	}
	launcher.Away = cmp.Or(launcher.Away, messages.AwayDeny)
	if d.caller.Config, err = json.Marshal(settings); err != nil {
		return err
	}
	request := launch{Run: &messages.Run{Caller: d.caller, Launcher: launcher, Options: d.options, Mode: messages.ModeRun, Task: words}}
	if d.session.SessionID != "" {
		request = launch{Resume: &messages.Resume{Key: d.session.Key(), Caller: d.caller, Launcher: launcher, Options: d.options, Steer: words}}
	}
	own, err := d.send(ctx, request)
	if err != nil {
		return err
	}
	signalled, stop := signal.NotifyContext(ctx, stopSignals()...)
	defer stop()
	defer context.AfterFunc(signalled, func() {
		_, _ = call(ctx, d.app, &messages.Stop{Key: own.view.Key(), Reason: messages.EndInterrupted}) // a launcher that leaves stops it too
	})()
	if d.session, err = d.showExecution(ctx, own.view, true); err != nil {
		return err
	}
	if err := <-own.ended; err != nil || *d.session.ExitCode == messages.ExitOK {
		return err
	}
	return &messages.Problem{Text: "the drafting session ended: " + cmp.Or(d.session.Detail, d.session.Status), Exit: *d.session.ExitCode}
}

// check tests the draft. What only warns in a finished bundle, a script that is missing, is a fault here.
func (d *draft) check(ctx context.Context) (check messages.MachineCheck, err error) {
	checks, err := call(ctx, d.app, &messages.CheckMachine{Caller: d.caller, Test: true})
	if err != nil {
		return check, err
	}
	if len(checks) != 1 {
		text := fmt.Sprintf("there must be exactly one file named *.asm.toml, and there are %d", len(checks))
		return messages.MachineCheck{File: d.caller.Dir, Problems: []messages.MachineProblem{{Text: text}}}, nil
	}
	check = checks[0]
	for _, warning := range check.Warnings {
		if strings.Contains(warning.Text, "missing from the bundle") {
			check.Problems = append(check.Problems, warning)
		}
	}
	return check, nil
}

// keep removes the draft once it is published, or if nothing was written. Otherwise the error says where it is.
func (d *draft) keep(err error) error {
	if err == nil || d.session.Commits == 0 {
		return cmp.Or(err, os.RemoveAll(d.caller.Dir))
	}
	return fmt.Errorf("%w; the draft is in %s", err, d.caller.Dir)
}

// publish copies the bundle out. It writes nothing if that would replace a file that was not named.
func (d *draft) publish(check messages.MachineCheck, output string) error {
	target := cmp.Or(output, check.ID+".asm.toml")
	from := os.DirFS(filepath.Dir(check.File))
	source, err := fs.ReadFile(from, filepath.Base(check.File))
	files := map[string][]byte{target: source}
	names := []string{target}
	err = cmp.Or(err, fs.WalkDir(from, "scripts", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			names = append(names, filepath.Join(filepath.Dir(target), name))
			files[names[len(names)-1]], err = fs.ReadFile(from, name)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(names, func(name string) bool { return name != output && differs(name, files[name]) }); at >= 0 {
		fmt.Print(render.Plain(string(source)))
		return unfinished(fmt.Errorf("%s exists, so nothing was written; name another place with -o", names[at]))
	}
	for _, name := range names {
		mode := map[bool]fs.FileMode{true: 0o777, false: 0o666}[name != target && bytes.HasPrefix(files[name], []byte("#!"))]
		if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, files[name], mode)); err != nil {
			return unfinished(err)
		}
	}
	return say("wrote %s\nIt has not been run. Review it and commit it, and then: troupe machine run %s", render.Line(strings.Join(names, ", ")), render.Line(target))
}

// differs says whether something other than data is at a path.
func differs(path string, data []byte) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return !errors.Is(err, fs.ErrNotExist)
	}
	there, err := os.ReadFile(path)
	return err != nil || !bytes.Equal(there, data)
}
