package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/troupe-agent/troupe/cmd/internal/render"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/persistence/config"
	"github.com/troupe-agent/troupe/supervisor"
)

type machineRunCommand struct {
	ExitOnWait     bool `long:"exit-on-wait" description:"Exit with 0 at the first wait that is not over, for cron or a timer to run it again"`
	AutoApprove    bool `long:"auto-approve" description:"Let agents run commands without asking; never overrides sandbox.run_commands = deny"`
	NoCommands     bool `long:"no-commands" description:"Let agents run no commands; tool states still run theirs"`
	DisableSandbox bool `long:"disable-sandbox" description:"Run commands unconfined; only for a disposable machine"`
	Dangerously    bool `long:"dangerously-disable-sandbox" hidden:"yes"`
	Fresh          bool `long:"fresh" description:"Begin a new instance, in place of one that has ended or is parked"`
	Detach         bool `long:"detach" description:"Print the machine's id and leave it running in the background"`
	// Behind marks the process that --detach leaves. It reports on descriptor 3.
	Behind bool `long:"left-behind" hidden:"yes"`
	machineFileArg
}

// behindReport is what the process that --detach leaves tells the one that started it.
type behindReport struct {
	View    messages.MachineView
	Problem *messages.Problem
}

func (c *machineRunCommand) run(ctx context.Context, a *app) error {
	if c.Behind {
		nameProcess()
	}
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, stopSignals()...)
	defer signal.Stop(signals)
	request, err := c.request(ctx, a)
	if err == nil && c.Detach && !c.Behind {
		return leaveMachineBehind()
	}
	var view messages.MachineView
	if err == nil {
		view, err = a.launchMachine(ctx, request)
	}
	if c.Behind {
		said, pipe := behindReport{View: view}, os.NewFile(3, "report")
		if err != nil {
			said.Problem = messages.AsProblem(err)
		}
		_ = errors.Join(json.NewEncoder(pipe).Encode(said), pipe.Close()) // the machine runs whether or not anyone is told
	}
	if err != nil {
		return err
	}
	if view.Launcher.ID != request.Launcher.ID {
		warn(fmt.Sprintf("machine %s has already ended; --fresh begins a new instance", view.ID))
		return cmp.Or[error](say("%s", render.MachineEnd(a.style, &view, time.Now())), exit(*view.ExitCode))
	}
	return (&machineViewer{app: a, view: view, own: request, signals: signals}).watch(ctx)
}

func (c *machineRunCommand) request(ctx context.Context, a *app) (*messages.RunMachine, error) {
	flags := executionFlags{
		AutoApprove: c.AutoApprove || !c.NoCommands && switchedOn("AUTO_APPROVE") && !switchedOn("NO_COMMANDS"), NoCommands: c.NoCommands || !c.AutoApprove && switchedOn("NO_COMMANDS"),
		DisableSandbox: c.DisableSandbox || c.Dangerously, Detach: c.Detach,
	}
	request := &messages.RunMachine{Options: flags.options(a), ExitOnWait: c.ExitOnWait, Fresh: c.Fresh}
	var err error
	if request.Launcher, err = flags.launcher(a); err != nil {
		return nil, err
	}
	check, caller, err := a.checkMachine(ctx, request.Options, messages.CheckMachine{File: c.Args.File})
	request.Caller, request.File = caller, check.File
	return request, cmp.Or(err, reportProblems(check, messages.ExitRefused))
}

// launchMachine makes this process the machine's launcher, and from then on restarts the daemon whenever it dies.
func (a *app) launchMachine(ctx context.Context, request *messages.RunMachine) (messages.MachineView, error) {
	view, err := call(ctx, a, request)
	if err != nil {
		return view, err
	}
	adoption := *request
	adoption.Log = view.Log()
	a.client.OnReconnect(func(ctx context.Context, peer *supervisor.Peer) error {
		_, err := supervisor.Send(ctx, peer, &adoption)
		return err
	})
	return view, nil
}

// leaveMachineBehind runs this command line again, in a process that outlives this one and its terminal.
func leaveMachineBehind() error {
	report, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer report.Close()
	args := slices.Insert(slices.Clone(os.Args), slices.Index(os.Args, "--detach")+1, "--left-behind")
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: args, ExtraFiles: []*os.File{theirs}, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	var said behindReport
	if err = errors.Join(cmd.Start(), theirs.Close()); err == nil {
		err = json.NewDecoder(report).Decode(&said)
	}
	switch {
	case err != nil:
		return fmt.Errorf("cannot start a launcher in the background: %v; run in the foreground", err) //nolint:errorlint // its closed pipe is not ours
	case said.Problem != nil:
		return said.Problem
	case said.View.Ended:
		warn(fmt.Sprintf("machine %s has already ended; --fresh begins a new instance", said.View.ID))
	}
	return say("%s", said.View.ID)
}

// onMachineEvent runs machine.notify.on_event. The launcher does, so that the hook has the operator's surroundings.
func (a *app) onMachineEvent(ctx context.Context, caller messages.Caller, id string, body messages.Body) {
	var event map[string]string
	switch body := body.(type) {
	case messages.MachineNotified:
		event = map[string]string{"EVENT": "notify", "STATE": body.State, "LEVEL": body.Level, "MESSAGE": body.Message}
	case messages.MachineEnded:
		event = map[string]string{"EVENT": "end", "STATE": body.State, "LEVEL": body.Status, "MESSAGE": body.Reason}
	default:
		return
	}
	var settings config.Config
	if json.Unmarshal(caller.Config, &settings) != nil || len(settings.Machine.Notify.OnEvent) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, hookTimeout)
	defer cancel()
	argv, keys := settings.Machine.Notify.OnEvent, slices.Collect(maps.Values(caller.Keys))
	hook := exec.CommandContext(ctx, argv[0], argv[1:]...)
	hook.Dir, hook.Stdout, hook.Stderr = caller.Dir, os.Stderr, os.Stderr
	hook.Env = slices.DeleteFunc(slices.Clone(caller.Env), func(entry string) bool {
		_, value, _ := strings.Cut(entry, "=")
		return value != "" && slices.Contains(keys, strings.TrimSpace(value))
	})
	event["ID"] = id
	for name, value := range event {
		value = strings.ToValidUTF8(render.Plain(value[:min(len(value), 32<<10)]), "") // the kernel limits each variable
		hook.Env = append(hook.Env, "TROUPE_MACHINE_"+name+"="+value, "AGENT6_MACHINE_"+name+"="+value)
	}
	if err := hook.Run(); err != nil {
		warn(fmt.Sprintf("machine.notify.on_event failed: %v", err))
	}
}
