package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/troupe-agent/troupe/integration/internal/procs"
	"github.com/troupe-agent/troupe/integration/internal/scripted"
)

// showing is one agent's figures.
type showing struct{ launch, warm, gap, early, late, peak, parked, kept, first figure }

func (s showing) all() []figure {
	return []figure{s.launch, s.gap, s.early, s.late, s.peak, s.parked, s.kept, s.first}
}

func wordsServer(l *lab) *scripted.Server {
	l.model = scripted.Start(func(_ context.Context, r scripted.Request) scripted.Reply { return echo(r) }, scripted.ForgetBodies())
	return l.model
}

// peers gives troupe, Codex CLI and pi the same work, in a network with only a loopback. $PEERS_BIN holds the other two.
func peers(l *lab) []figure {
	if os.Getenv("PEERS_BIN") == "" {
		panic("set PEERS_BIN to a directory with codex and pi, as `make bench` does")
	}
	words, shown := wordsServer(l), map[string]showing{}
	offline(l, func() {
		for _, name := range []string{"troupe", "codex", "pi"} {
			program := must(filepath.Abs(filepath.Join(os.Getenv("PEERS_BIN"), name)))
			if name == "troupe" {
				program = l.binary
			}
			shown[name] = show(l.in(l.repoOf(name, 1000)), name, program, words)
		}
	})
	ours, codex := shown["troupe"], shown["codex"]
	ours.kept, ours.first = ours.kept.atMost(3), ours.first.atMost(10)
	return append(append(append(ours.all(), codex.all()...), shown["pi"].all()...), ours.warm,
		ratio("launch against codex's", ours.launch, codex.launch).atMost(0.5),
		ratio("launch with a daemon up, against codex's", ours.warm, codex.launch).atMost(0.25),
		ratio("gap against codex's", ours.gap, codex.gap).atMost(0.2),
		figure{what: "growth of troupe's gap", unit: "ms", value: ours.late.value - ours.early.value}.atMost(10),
		ratio("peak memory against codex's", ours.peak, codex.peak).atMost(0.5),
		ratio("waiting sessions against codex's", ours.parked, codex.parked).atMost(0.5))
}

// offline runs work on a thread in a new network, and keeps what it starts among this process's descendants.
func offline(l *lab, work func()) {
	check(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	defer func() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0) }()
	defer endDescendants()
	failed := make(chan any)
	go func() {
		defer func() { failed <- recover() }()
		runtime.LockOSThread() // for good, so that the thread ends with the work
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			panic(fmt.Errorf("a network of its own needs root: %w", err))
		}
		l.run("ip", "link", "set", "lo", "up")
		work()
	}()
	if cause := <-failed; cause != nil {
		panic(cause)
	}
}

func descendants() (pids []int) {
	for _, p := range procs.Family(must(os.Executable())) {
		if p.PID != os.Getpid() {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

func endDescendants() {
	settle(patience, func() bool {
		pids := descendants()
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may just have ended
			_, _ = syscall.Wait4(pid, nil, 0, nil)
		}
		return len(pids) == 0
	})
}

func descendantsMemory() (total int) {
	for _, pid := range descendants() {
		pss, _ := procs.Memory(pid)
		total += pss
	}
	return total
}

func show(l *lab, name, program string, words *scripted.Server) (shown showing) {
	const window, waiting = 50, 8
	s := newStopwatch(l, name, program, words)
	defer s.front.Close()
	defer endDescendants()
	launch := func() time.Duration { took, _ := s.run(0); return took }
	launch()
	shown.warm = millis(name+": launch to first request, with a daemon up", median(11, launch))
	shown.launch = millis(name+": launch to first request", median(11, func() time.Duration { endDescendants(); return launch() }))
	shown.first = figure{what: name + ": first request", unit: "KB", value: float64(s.firstBytes) / 1e3}
	_, gaps := s.run(window)
	shown.gap = millis(fmt.Sprintf("%s: median gap over %d turns", name, window), percentile(gaps, 50))

	endDescendants()
	before, turns, peak := diskUse(s.home), max(l.size(500), window), 0
	sampling, stop := context.WithCancel(context.Background())
	defer stop()
	sampled := make(chan int)
	go func() {
		for sampling.Err() == nil {
			peak = max(peak, descendantsMemory())
			time.Sleep(200 * time.Millisecond)
		}
		sampled <- peak
	}()
	_, gaps = s.run(turns)
	stop()
	shown.peak = megabytes(fmt.Sprintf("%s: peak PSS over %d turns", name, turns), <-sampled)
	shown.early, shown.late = millis(name+": median gap in the first 50", percentile(gaps[:window], 50)), millis(name+": in the last 50", percentile(gaps[turns-window:], 50))
	endDescendants()
	shown.kept = megabytes(name+": state kept from them", max(0, diskUse(s.home)-before))

	s.reset(-1)
	for i := range waiting {
		startWaiting(s, s.command(l.repoOf(fmt.Sprint(name, "-waiting-", i), 1000)), i+1)
	}
	time.Sleep(5 * time.Second)
	shown.parked = megabytes(fmt.Sprintf("%s: %d sessions waiting on the model", name, waiting), descendantsMemory())
	return shown
}

func startWaiting(s *stopwatch, cmd *exec.Cmd, nth int) {
	check(cmd.Start())
	if !settle(patience, func() bool { return s.requests() >= nth }) {
		panic(s.program + " never asked the model")
	}
}

// large holds a turn in a repository of 50,000 files against one `git status` there.
func large(l *lab) []figure {
	files := l.size(50_000)
	in := l.in(l.repoOf("large", files))
	time.Sleep(2 * time.Second) // git reads again the files that are as new as its index
	in.run("git", "status")
	status := millis(fmt.Sprintf("`git status` among %d files, median", files), median(15, func() time.Duration { return timed(func() { in.run("git", "status") }) }))
	s := newStopwatch(in, "troupe", l.binary, wordsServer(l))
	defer s.front.Close()
	launch, gaps := s.run(30)
	gap := millis("a turn whose command changes one file, median gap", percentile(gaps, 50))
	return []figure{status, millis("launch to first request", launch), gap, figure{what: "the turn, less `git status`", unit: "ms", value: gap.value - status.value}.atMost(120)}
}
