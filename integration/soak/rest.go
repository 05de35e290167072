package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/troupe-agent/troupe/integration/internal/procs"
	"github.com/troupe-agent/troupe/messages"
)

// rest waits until only the daemon and the watcher are left, and weighs them.
func (s *soak) rest(ctx context.Context) reading {
	s.awaitProcesses(ctx, s.strays)
	pause(ctx, time.Second) // for the goroutines of the last session to end
	var status messages.DaemonStatus
	r := reading{age: time.Since(s.started), kills: s.kills}
	for _, n := range s.done {
		r.jobs += n
	}
	if !settle(ctx, patience, func() bool {
		return s.user.Troupe(ctx, "daemon", "status", "--json").Decode(&status) == nil && status.Running
	}) {
		s.fault(errors.New("the watcher's launcher did not bring the daemon back"))
		return r
	}
	r.pid, r.goroutines, r.descriptors = *status.PID, status.Goroutines, procs.Descriptors(*status.PID)
	r.pss, r.memory = procs.Memory(r.pid)
	_, r.launcherMemory = procs.Memory(s.watcher.launcher)
	r.launcherDescriptors = procs.Descriptors(s.watcher.launcher)
	return r
}

func (s *soak) strays() []procs.Process {
	return slices.DeleteFunc(s.user.Processes(), func(p procs.Process) bool { return p.IsDaemon() || p.PID == s.watcher.launcher })
}

func (s *soak) awaitProcesses(ctx context.Context, list func() []procs.Process) {
	var left []procs.Process
	if !settle(ctx, 30*time.Second, func() bool { left = list(); return len(left) == 0 }) && ctx.Err() == nil {
		s.fault(fmt.Errorf("processes are left: %v", left))
	}
}

// account stops the daemon, and has a new one show that the store holds everything that was done, once.
func (s *soak) account(ctx context.Context) {
	s.fault(s.user.Troupe(ctx, "daemon", "stop").Exited(0))
	s.awaitProcesses(ctx, s.user.Processes)
	s.fault(s.user.Troupe(ctx, "audit", "verify").Exited(0))
	s.fault(s.watcher.repo.Troupe(ctx, "machine", "replay", "watcher").Exited(0))
	for _, w := range s.workers {
		var views []messages.View
		s.fault(w.repo.Troupe(ctx, "sessions", "list", "--json", "--children").Decode(&views))
		stored := map[string]int{}
		for _, view := range views {
			named := jobName.FindStringSubmatch(view.Task)
			if named == nil || view.ParentID != nil && view.Machine == nil {
				continue
			}
			stored[named[1]]++
			if _, well := w.sessions[named[1]]; well && (view.ExitCode == nil || *view.ExitCode != 0) {
				s.fault(fmt.Errorf("%s ended well, and now reads %s", named[1], view.Status))
			}
		}
		for name, want := range w.sessions {
			if stored[name] != want {
				s.fault(fmt.Errorf("the history has %d sessions of %s, not %d", stored[name], name, want))
			}
		}
	}
}
