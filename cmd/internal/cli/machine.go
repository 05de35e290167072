package cli

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/messages"
)

func machineVerbs() []verb {
	return []verb{
		{name: "machine", command: &machineListCommand{}, summary: "Run state machines of agents, tools and waits", examples: []string{"troupe machine", "troupe machine run fix.asm.toml --auto-approve"}},
		{name: "machine list", command: &machineListCommand{}, summary: "List this repository's machines, and the files that none has run", examples: []string{"troupe machine list --json"}},
		{
			name: "machine check", command: &machineCheckCommand{}, summary: "Report every fault of a machine file",
			about: "It runs nothing. Each fault has its line and its state, and any gives exit 1.", examples: []string{"troupe machine check fix.asm.toml"},
		},
		{
			name: "machine test", command: &machineTestCommand{}, summary: "Check a machine, and try each state in a dry run",
			about:    "No model is called and no state's command runs. The bundle's own tests, named *_test.py or *_test.sh, run in a jail with no network.",
			examples: []string{"troupe machine test fix.asm.toml", "troupe machine test fix.asm.toml --blackboard red.toml"},
		},
		{name: "machine graph", command: &machineGraphCommand{}, summary: "Print a machine as a diagram", examples: []string{"troupe machine graph fix.asm.toml", "troupe machine graph fix.asm.toml --format dot | dot -Tsvg > fix.svg"}},
		{
			name: "machine run", command: &machineRunCommand{}, summary: "Start a machine, or continue it",
			about:    "The bundle must be committed, and as it was when the instance began. Ctrl-C parks the machine.",
			examples: []string{"troupe machine run fix.asm.toml --auto-approve", "troupe machine run poll.asm.toml --exit-on-wait", "troupe machine run poll --fresh --detach"},
		},
		{name: "machine status", command: &machineStatusCommand{}, summary: "Show a machine's state, blackboard, spend and next wake", examples: []string{"troupe machine status poll --json"}},
		{
			name: "machine poke", command: &machinePokeCommand{}, summary: "Wake a machine from its present wait, or its next",
			about:    "Its tools find the payload in $TROUPE_MACHINE_DATA_DIR/poke.json.",
			examples: []string{"troupe machine poke poll", `troupe machine poke poll --data '{"ticket": 42}'`},
		},
		{name: "machine stop", command: &machineStopCommand{}, summary: "Park a machine once its present state is done", examples: []string{"troupe machine stop poll", "troupe machine stop fix --now"}},
		{name: "machine replay", command: &machineReplayCommand{}, summary: "Work a machine's path out again from its journal, touching nothing", examples: []string{"troupe machine replay fix"}},
		{
			name: "machine create", command: &machineCreateCommand{}, summary: "Have the model draft a machine",
			about:    "The draft is checked and never run. Review it and commit it, and then run it.",
			examples: []string{`troupe machine create "every hour, run the tests and tell me when they turn red"`},
		},
	}
}

type machineArg struct {
	Args struct {
		ID string `positional-arg-name:"ID" description:"A machine's id, an unambiguous prefix, or its file; by default the most recent"`
	} `positional-args:"yes"`
}

type machineFileArg struct {
	Args struct {
		File string `positional-arg-name:"FILE" required:"yes" description:"A machine file, or the name that machine list gives it"`
	} `positional-args:"yes"`
}

func (a *app) findMachine(ctx context.Context, id string) (view messages.MachineView, err error) {
	repo, err := repoID(ctx)
	if err != nil {
		return view, err
	}
	if strings.HasSuffix(id, ".toml") {
		check, _, err := a.checkMachine(ctx, messages.Options{ConfigFiles: a.Config}, messages.CheckMachine{File: id})
		if err != nil {
			return view, err
		}
		id = cmp.Or(check.ID, id)
	}
	if id != "" {
		return call(ctx, a, &messages.ShowMachine{ID: id, RepoID: repo})
	}
	views, err := call(ctx, a, &messages.ListMachines{RepoID: repo})
	if err != nil || len(views) == 0 {
		return view, cmp.Or[error](err, messages.Refuse("no machine has been run here; start one with `troupe machine run FILE`"))
	}
	return views[max(0, slices.IndexFunc(views, func(view messages.MachineView) bool { return view.Live }))], nil
}

func (a *app) machineCaller(ctx context.Context, options messages.Options) (messages.Caller, error) {
	dir, err := workingDir()
	if err != nil {
		return messages.Caller{}, err
	}
	return a.callerIn(ctx, dir, messages.ModeReadOnly, options)
}

// checkMachine checks one file, and returns the caller that it was checked for.
func (a *app) checkMachine(ctx context.Context, options messages.Options, command messages.CheckMachine) (check messages.MachineCheck, _ messages.Caller, err error) {
	if command.File == "" {
		return check, command.Caller, messages.Refuse("the machine's name is empty; give its file")
	}
	if command.Caller, err = a.machineCaller(ctx, options); err != nil {
		return check, command.Caller, err
	}
	checks, err := call(ctx, a, &command)
	if err != nil {
		return check, command.Caller, err
	}
	return checks[0], command.Caller, nil
}

// nearby names a file from the current directory, if it is below that.
func nearby(file string) string {
	dir, _ := workingDir() // with none the name stays whole
	if relative, err := filepath.Rel(dir, file); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return file
}

// reportProblems prints a file's faults, and if it has any returns a problem with that exit code.
func reportProblems(check messages.MachineCheck, code int) error {
	file, out := nearby(check.File), bufio.NewWriter(os.Stderr)
	for _, problem := range check.Problems {
		fmt.Fprintln(out, render.MachineProblem(file, problem))
	}
	if err := out.Flush(); err != nil || len(check.Problems) == 0 {
		return err
	}
	return &messages.Problem{Text: fmt.Sprintf("%s has %s; mend the file and try again", file, render.Count(len(check.Problems), "problem")), Exit: code}
}

type machineCheckCommand struct {
	JSON bool `long:"json" description:"Print one object, with the problems, the warnings and the graph"`
	machineFileArg
}

func (c *machineCheckCommand) run(ctx context.Context, a *app) error {
	return c.report(ctx, a, messages.CheckMachine{File: c.Args.File})
}

func (c *machineCheckCommand) report(ctx context.Context, a *app, command messages.CheckMachine) error {
	check, _, err := a.checkMachine(ctx, messages.Options{ConfigFiles: a.Config}, command)
	if err != nil {
		return err
	}
	if c.JSON {
		if err := printJSON(check); err != nil || len(check.Problems) == 0 {
			return err
		}
		return exit(messages.ExitUnfinished)
	}
	for _, warning := range check.Warnings {
		warn(render.MachineProblem(nearby(check.File), warning))
	}
	var lines []string
	for _, move := range check.DryRun {
		lines = append(lines, render.MachineMove(a.style, move))
	}
	for _, test := range check.Tests {
		lines = append(lines, "  "+render.Line(test.Label+": "+test.Value))
	}
	if len(check.Problems) == 0 {
		lines = append(lines, fmt.Sprintf("%s: machine %s is valid, with %s", a.style.Good("ok"), check.ID, render.Count(len(check.States), "state")))
	}
	return cmp.Or(say("%s", strings.Join(lines, "\n")), reportProblems(check, messages.ExitUnfinished))
}

type machineTestCommand struct {
	Blackboard string `long:"blackboard" value-name:"FILE" unquote:"false" description:"A TOML file of variables, to go over the initial ones"`
	machineCheckCommand
}

func (c *machineTestCommand) run(ctx context.Context, a *app) error {
	return c.report(ctx, a, messages.CheckMachine{File: c.Args.File, Test: true, Blackboard: c.Blackboard})
}

type machineGraphCommand struct {
	Format string `long:"format" choice:"mermaid" choice:"dot" default:"mermaid" description:"The diagram's language"`
	machineFileArg
}

func (c *machineGraphCommand) run(ctx context.Context, a *app) error {
	check, _, err := a.checkMachine(ctx, messages.Options{ConfigFiles: a.Config}, messages.CheckMachine{File: c.Args.File})
	if err = cmp.Or(err, reportProblems(check, messages.ExitRefused)); err != nil {
		return err
	}
	if c.Format == "dot" {
		return say("%s", render.DOT(check.ID, check.Initial, check.States))
	}
	return say("%s", render.Mermaid(check.Initial, check.States))
}

type machineListCommand struct {
	JSON bool `long:"json" description:"Print an array of machines"`
}

func (c *machineListCommand) run(ctx context.Context, a *app) error {
	caller, err := a.machineCaller(ctx, messages.Options{ConfigFiles: a.Config})
	if err != nil {
		return err
	}
	repo, unknown := repoID(ctx)
	views, unlisted := call(ctx, a, &messages.ListMachines{RepoID: repo})
	checks, err := call(ctx, a, &messages.CheckMachine{Caller: caller})
	if err = cmp.Or(unknown, unlisted, err); err != nil {
		return err
	}
	for _, check := range checks {
		if slices.ContainsFunc(views, func(view messages.MachineView) bool { return view.ID == check.ID && view.File == check.File }) && len(check.Problems) == 0 {
			continue
		}
		view := messages.MachineView{
			ID: check.ID, RepoID: repo, File: check.File, Status: "not run", Initial: check.Initial, States: check.States,
			Sessions: []messages.MachineDelegated{}, Recent: []messages.MachineMove{}, Blackboard: map[string]json.RawMessage{},
		}
		if len(check.Problems) > 0 {
			view.Status, view.Reason = "invalid", check.Problems[0].Text
		}
		views = append(views, view)
	}
	switch {
	case c.JSON:
		return printJSON(views)
	case len(views) == 0:
		return say("there are no machines here; write a *.asm.toml file, or have one drafted with `troupe machine create TASK`")
	}
	for i := range views {
		views[i].File = nearby(views[i].File)
	}
	return render.Machines(os.Stdout, views, time.Now())
}

type machineStatusCommand struct {
	JSON bool `long:"json" description:"Print one object"`
	machineArg
}

func (c *machineStatusCommand) run(ctx context.Context, a *app) error {
	view, err := a.findMachine(ctx, c.Args.ID)
	if err != nil {
		return err
	}
	return (&attachCommand{JSON: c.JSON}).showMachine(ctx, a, view)
}

type machinePokeCommand struct {
	Data    *string `long:"data" value-name:"JSON" unquote:"false" description:"A payload; - reads stdin"`
	Message *string `long:"message" value-name:"TEXT" unquote:"false" description:"A payload that is this text, as a JSON string; - reads stdin"`
	machineArg
}

func (c *machinePokeCommand) payload() (json.RawMessage, error) {
	given := cmp.Or(c.Data, c.Message)
	if given == nil {
		return nil, nil
	}
	payload, err := text(*given)
	switch {
	case err != nil:
		return nil, err
	case c.Data != nil && c.Message != nil:
		return nil, messages.Refuse("pass either --data or --message")
	case len(payload) > messages.MaxText:
		return nil, messages.Refuse("the payload is over the limit of 1 MiB; put it in a file, and name that")
	case c.Message != nil:
		return json.Marshal(payload)
	case !json.Valid([]byte(payload)):
		return nil, messages.Refuse("--data is not JSON; quote it for your shell, or pass text with --message")
	}
	return json.RawMessage(payload), nil
}

func (c *machinePokeCommand) run(ctx context.Context, a *app) error {
	payload, err := c.payload()
	if err != nil {
		return err
	}
	view, err := a.findMachine(ctx, c.Args.ID)
	if err != nil {
		return err
	}
	if _, err = call(ctx, a, &messages.PokeMachine{Log: view.Log(), RequestID: rand.Text(), Payload: payload}); err != nil {
		return err
	}
	if !view.Live {
		return say("poked %s, which will wake on `troupe machine run %[1]s`", view.ID)
	}
	return say("poked %s", view.ID)
}

type machineStopCommand struct {
	Now bool `long:"now" description:"Cut the present state short; a tool then runs again, and an agent resumes"`
	machineArg
}

func (c *machineStopCommand) run(ctx context.Context, a *app) error {
	view, err := a.findMachine(ctx, c.Args.ID)
	if err != nil {
		return err
	}
	return a.stopMachine(ctx, view, c.Now)
}

func (a *app) stopMachine(ctx context.Context, before messages.MachineView, now bool) error {
	view, err := call(ctx, a, &messages.StopMachine{Log: before.Log(), Now: now})
	for err == nil && now && view.Live && view.Launcher.ID == before.Launcher.ID {
		if _, err = call(ctx, a, &messages.ReadLog{Log: view.Log(), After: view.Seq, Wait: true}); err == nil {
			view, err = call(ctx, a, &messages.ShowMachine{ID: view.Log()})
		}
	}
	switch {
	case err != nil:
		return err
	case view.Ended:
		return say("%s has already ended", view.ID)
	case !before.Live:
		return say("%s is not running", view.ID)
	case view.Live:
		return say("%s will stop once its state %s is done", view.ID, view.State)
	}
	return say("stopped %s; `troupe machine run %[1]s` continues it", view.ID)
}

type machineReplayCommand struct {
	JSON bool `long:"json" description:"Print one object, with the path"`
	machineArg
}

func (c *machineReplayCommand) run(ctx context.Context, a *app) error {
	view, err := a.findMachine(ctx, c.Args.ID)
	if err != nil {
		return err
	}
	replay, err := call(ctx, a, &messages.ReplayMachine{Log: view.Log()})
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(replay)
	}
	var lines []string
	for _, move := range replay.Path {
		lines = append(lines, render.MachineMove(a.style, move))
	}
	return say("%s", strings.Join(append(lines, render.MachineEnd(a.style, &replay.MachineView, time.Now())), "\n"))
}
