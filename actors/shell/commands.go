package shell

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/host"
	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/actors/shell/job"
	"github.com/troupe-agent/troupe/actors/shell/network"
	"github.com/troupe-agent/troupe/actors/shell/serving"
	"github.com/troupe-agent/troupe/messages"
	"github.com/troupe-agent/troupe/messages/clip"
	"github.com/troupe-agent/troupe/sandbox"
)

const (
	// maxRunning bounds a session's running background jobs.
	maxRunning = 64
	// answerWaitS is how long a job has to answer its input, unless the call says.
	answerWaitS = 3
)

type background struct {
	id, command string
	*job.Job
}

func (b *background) running() bool {
	select {
	case <-b.Done():
		return false
	default:
		return true
	}
}

// outlasted is a command that goes on without its call.
type outlasted struct {
	call   *tools.RunCommand
	job    *job.Job
	errand *network.Errand
	events []messages.Body
	// why is the reason that it is not waited for any longer.
	why string
}

func (s *shell) run(call *tools.RunCommand) {
	argv, err := job.Shell(call.Command)
	if err == nil && call.Background && s.runningJobs() >= maxRunning {
		err = fmt.Errorf("%d background jobs are running, which is the limit; stop one first", maxRunning)
	}
	watch := serving.New(call.Command)
	var command *job.Job
	var errand *network.Errand
	if err == nil {
		command, errand, err = s.startErrand(call, argv, watch)
	}
	if err != nil {
		call.Respond(tools.Result{}, fmt.Errorf("the command did not start: %w", err))
		return
	}
	started := outlasted{call: call, job: command, errand: errand, events: s.replaced}
	s.replaced = nil
	if call.Background {
		call.Respond(s.putInBackground(started), nil)
		return
	}
	var runner sandbox.Runner = s.jail
	if call.ReadOnly {
		runner = s.reader
	}
	s.self.Go(func(context.Context) any {
		hide := s.display.Watch(command)
		how, why := s.follow(started, watch, runner)
		hide()
		if how == job.TimedOut {
			started.why = why
			return started
		}
		undecided := errand.End()
		result := s.finish(command, how == job.Interrupted)
		if undecided != "" {
			result.Text += "\n" + undecided
		}
		if how == job.Interrupted {
			result.Text = "The operator interrupted this command.\n" + result.Text
		}
		result.Events = append(started.events, result.Events...)
		call.Respond(result, nil)
		return nil
	})
}

// follow waits for a command in the foreground. It has TimedOut, and says why, also when that turns out to be a server.
func (s *shell) follow(command outlasted, watch serving.Watch, runner sandbox.Runner) (how job.Waited, why string) {
	seconds := s.Host.Config.Harness.CommandCheckinS
	if command.call.TimeoutS > 0 {
		seconds = min(seconds, command.call.TimeoutS)
	}
	waiting, stop := context.WithCancel(command.call.Interrupt)
	found := make(chan string, 1)
	go func() {
		why := watch.Await(waiting, runner, command.job)
		if why != "" {
			stop()
		}
		found <- why
	}()
	how = command.errand.Wait(waiting, command.job, host.Seconds(seconds))
	stop()
	if why = <-found; why != "" && how != job.Exited && command.call.Interrupt.Err() == nil {
		return job.TimedOut, why
	}
	return how, fmt.Sprintf("Still running after %g s", seconds)
}

// startErrand starts a command of the model's, in the jail that it is for and with that jail's proxy.
func (s *shell) startErrand(call *tools.RunCommand, argv []string, watch serving.Watch) (*job.Job, *network.Errand, error) {
	open, start, way := s.open, s.start, &s.way
	if call.ReadOnly {
		open, start, way = s.openReader, s.startReadOnly, &s.readerWay
	}
	if err := open(); err != nil {
		return nil, nil, err
	}
	errand := way.Errand(s.self.Context(), call.Command, s.asker(call.Command), s.Start.PinnedGate)
	env := append(slices.Clip(errand.Env), watch.Mark)
	if call.Unasked {
		env = append(env, job.WaryGit)
	}
	// Any other gets the end of its input at once, so that it cannot wait for what nobody is there to send.
	begin := job.Start
	if (call.Background || watch.Kind == serving.Serves) && s.Start.Isolation != host.InContainer {
		begin = job.StartWithInput
	}
	command, err := start(begin, sandbox.Command{Argv: argv, Dir: call.Dir, Env: env})
	return command, errand, err
}

// asker names a command to the operator who is asked about a host. Those of judges and reviewers have nobody asked.
func (s *shell) asker(command string) string {
	const shown = 2000
	command = clip.Counted(strings.ToValidUTF8(command, "?"), shown)
	switch {
	case s.Start.Traits().Advises:
		return ""
	case s.Start.ParentID != nil:
		return "for " + s.Start.SessionID + ": " + command
	}
	return "for: " + command
}

// finish waits for a command, killing it first if asked to, and describes its end.
func (s *shell) finish(command *job.Job, kill bool) tools.Result {
	if kill {
		command.Kill()
	}
	code, err := command.Exit()
	if err != nil {
		result := tools.Lost()
		result.Text += " The sandbox died under it. Its output so far:\n" + s.take(command)
		return result
	}
	result := tools.Result{Text: strings.TrimSuffix(fmt.Sprintf("exit code %d\n%s", code, s.output(command, code)), "\n"), ExitCode: &code}
	if met := command.LimitMet(); met != "" {
		result.Events = append(result.Events, messages.Noted{Warning: true, Text: met})
	}
	return s.withNotices(result)
}

// withNotices tells the model and the journal of the notices since the last result.
func (s *shell) withNotices(result tools.Result) tools.Result {
	for _, notice := range s.notices() {
		result.Text += "\n" + notice
		result.Events = append(result.Events, messages.Noted{Warning: true, Text: s.Host.Redact(notice)})
	}
	for _, advice := range slices.Concat(s.way.TakeAdvice(), s.readerWay.TakeAdvice()) {
		result.Text += "\n" + advice
	}
	return result
}

func (s *shell) putInBackground(command outlasted) tools.Result {
	id := fmt.Sprintf("bg%d", len(s.jobs)+1)
	s.jobs = append(s.jobs, &background{id: id, command: command.call.Command, Job: command.job})
	s.self.Go(func(context.Context) any {
		<-command.job.Done()
		command.errand.End()
		return nil
	})
	text := "Running in the background with id: " + id
	if !command.call.Background {
		text = fmt.Sprintf("%s, so it is now a background job with id: %s\n%s", command.why, id, s.take(command.job))
	}
	return s.withNotices(tools.Result{Text: text, Events: command.events})
}

// await gives a background job up to waitS to exit, then reports on it or kills it.
func (s *shell) await(call *tools.Call, id string, waitS float64, kill bool) {
	command := s.find(call, id)
	if command == nil {
		return
	}
	s.self.Go(func(context.Context) any {
		hide := s.display.Watch(command)
		how := command.Wait(call.Interrupt, host.Seconds(min(waitS, s.Host.Config.Harness.CommandCheckinS)))
		hide()
		call.Respond(s.report(command, how, kill), nil)
		return nil
	})
}

// write gives a background job input, and reports on it once it has answered.
func (s *shell) write(call *tools.WriteBackground) {
	command := s.find(&call.Call, call.ID)
	if command == nil {
		return
	}
	if s.Start.Isolation == host.InContainer {
		call.Respond(tools.Failed("a job in a dev container takes no input; pipe it in, or have the job read a named pipe"), nil)
		return
	}
	s.closeReader()
	limit := host.Seconds(min(cmp.Or(call.WaitS, answerWaitS), s.Host.Config.Harness.CommandCheckinS))
	s.self.Go(func(context.Context) any {
		since := command.Written()
		if err := command.Send(call.Lines(), call.EOF); err != nil {
			call.Respond(tools.Failed("%s did not get the input: %v", call.ID, err), nil)
			return nil
		}
		hide := s.display.Watch(command)
		var how job.Waited
		if call.EOF {
			how = command.Wait(call.Interrupt, limit)
		} else {
			how = command.AwaitAnswer(call.Interrupt, since, limit)
		}
		hide()
		call.Respond(s.report(command, how, false), nil)
		return nil
	})
}

// find returns a background job, or answers the call that there is none.
func (s *shell) find(call *tools.Call, id string) *job.Job {
	at := slices.IndexFunc(s.jobs, func(b *background) bool { return b.id == id })
	if at < 0 {
		call.Respond(tools.Failed("no background job has the id %q; jobs do not outlive a restart or a resume", id), nil)
		return nil
	}
	return s.jobs[at].Job
}

func (s *shell) report(command *job.Job, how job.Waited, kill bool) tools.Result {
	if how == job.Exited || kill {
		return s.finish(command, kill)
	}
	return s.withNotices(tools.Result{Text: "still running\n" + s.take(command)})
}

func (s *shell) runningJobs() (count int) {
	for _, b := range s.jobs {
		if b.running() {
			count++
		}
	}
	return count
}

func (s *shell) list() []messages.Shell {
	shells := []messages.Shell{}
	for _, b := range s.jobs {
		shell := messages.Shell{ID: b.id, Command: b.command}
		if !b.running() {
			code, _ := b.Exit() // a job whose jail died has no code of its own
			shell.ExitCode = &code
		}
		shells = append(shells, shell)
	}
	return shells
}
