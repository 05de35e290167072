package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/troupe-agent/troupe/integration/internal/procs"
	"github.com/troupe-agent/troupe/messages"
)

const (
	machineHeader = "machine = %q\nversion = 1\ninitial = \"first\"\nbudget.max_transitions = %d\nstates.done = { kind = \"terminal\", status = \"ok\" }\n"
	// spinning goes round until max_transitions ends it.
	spinning = `vars.code.items = { type = "list[str]", default = ["a", "b"] }
states.first = { kind = "branch", when = [{ if = "len(items) > 2 or 'c' in items", goto = "done" }, { else = true, goto = "first" }] }`
	// ticking does too, but sleeps in each wait, so that no two of its transitions share a sync.
	ticking  = `states.first = { kind = "wait", every_secs = 0.0001, on = { tick = "first", signal = "done" } }`
	sleeping = `states.first = { kind = "wait", every_secs = %d, on = { tick = "done", signal = "done" } }`
)

// machines measures transitions across ten machines that start no process, and what a waiting one costs.
func machines(l *lab) []figure {
	const waiting = 10
	l.troupe("machine", "list")
	bare := millis("CPU a second of the daemon with no machine", l.cpuRate())
	for n := range waiting {
		l.commitMachine(fmt.Sprint("idle", n), fmt.Sprintf(sleeping, 3600), 1)
		l.troupe("machine", "run", fmt.Sprint("idle", n), "--detach")
	}
	idle := millis(fmt.Sprintf("what each of %d waiting machines adds to that, with its launcher", waiting), l.cpuRate()).atMost(0.2)
	idle.value = max(0, idle.value-bare.value) / waiting
	jails := count("processes that they hold besides their launchers", len(procs.Family(l.binary))-1-waiting).atMost(0)
	l.troupe("stop", "--all")
	rates := []figure{l.transitions("branch", spinning, l.size(20000)), l.transitions("wait", ticking, l.size(1000))}

	l.commitMachine("alarm", fmt.Sprintf(sleeping, 2), 1)
	l.troupe("machine", "run", "alarm", "--detach")
	var armed messages.MachineView
	settle(patience, func() bool { armed = l.machine("alarm"); return armed.WakeAt != nil })
	check(syscall.Kill(*l.daemon().PID, syscall.SIGKILL))
	time.Sleep(time.Until(*armed.WakeAt) + time.Second) // so that only its launcher can have started the next daemon
	settle(patience, func() bool { return l.machine("alarm").Ended })
	late := millis("lateness of a wait, with the daemon killed under it", l.machine("alarm").EnteredAt.Sub(*armed.WakeAt)).atMost(100)
	return append(rates, bare, idle, jails, late)
}

func (l *lab) commitMachine(id, states string, transitions int) {
	write(filepath.Join(l.repo, id+".asm.toml"), fmt.Sprintf(machineHeader, id, transitions)+states)
	l.run("sh", "-c", "git add . && git -c user.name=Bench -c user.email=bench@example.invalid commit -qm machine")
}

func (l *lab) machine(id string) (view messages.MachineView) {
	check(json.Unmarshal([]byte(l.troupe("machine", "status", id, "--json")), &view))
	return view
}

// transitions times ten `machine run` commands from their start to their exit, which follows the last sync.
func (l *lab) transitions(kind, states string, each int) figure {
	var ids []string
	for n := range 10 {
		ids = append(ids, fmt.Sprint(kind, n))
		l.commitMachine(ids[n], states, each)
	}
	var group errgroup.Group
	took := timed(func() {
		for _, id := range ids {
			group.Go(l.command(l.binary, "machine", "run", id+".asm.toml").Run)
		}
		_ = group.Wait() // each fails, at its max_transitions
	})
	if slices.ContainsFunc(ids, func(id string) bool { return l.machine(id).Transitions != each }) {
		panic("a machine ended early")
	}
	what := fmt.Sprintf("1,000 synced transitions of %s states, across %d machines that take %d each", kind, len(ids), each)
	return millis(what, took*1000/time.Duration(len(ids)*each)).atMost(1000)
}

// cpuRate is how much of a second the binary's processes run for, once they have settled.
func (l *lab) cpuRate() time.Duration {
	const watched = 5
	time.Sleep(time.Second)
	before := l.cpu()
	time.Sleep(watched * time.Second)
	return (l.cpu() - before) / watched
}

// cpu is the time that every thread of the binary's processes has run for.
func (l *lab) cpu() (total time.Duration) {
	for _, p := range procs.Family(l.binary) {
		for _, file := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.PID))) {
			ran, _, _ := strings.Cut(string(must(os.ReadFile(file))), " ")
			total += time.Duration(must(strconv.ParseInt(ran, 10, 64)))
		}
	}
	return total
}
