package inside

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/troupe-agent/troupe/sandbox/internal/wire"
)

// markChildren tags the processes forked from now on with their command. The tag is the
// soft limit on file locks: the kernel has ignored it since 2.4, and unlike a parent,
// a session or a variable it survives a double fork, setsid and `env -i`.
func markChildren(id uint64, _ *wire.Start) {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &limit) == nil {
		limit.Cur = mark(id)
		_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &limit)
	}
}

func mark(id uint64) uint64 {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_LOCKS, &limit)
	return min(limit.Max, 1<<31) - id
}

// kill ends one command's processes, whether or not its program still runs.
func (c *commands) kill(id uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	tag := mark(id)
	killTrees(func(child process) bool {
		var limit unix.Rlimit
		return c.running[child.session] == id || unix.Prlimit(child.pid, unix.RLIMIT_LOCKS, nil, &limit) == nil && limit.Cur == tag
	})
}

// killAll returns once no descendant is left.
func (c *commands) killAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for deadline := time.Now().Add(patience); c.reap() && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		killTrees(func(process) bool { return true })
	}
}

// killTrees kills the chosen children of the helper with all below them, and looks
// again until it finds none that was forked in the meantime.
func killTrees(chosen func(child process) bool) {
	killed := map[int]bool{}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		before := len(killed)
		var children map[int][]process
		unconfined(func() { children = childrenByParent() }) // /proc shows this thread only what it may trace
		var doomed []process
		for _, child := range children[os.Getpid()] {
			if chosen(child) {
				doomed = append(doomed, child)
			}
		}
		for i := 0; i < len(doomed); i++ {
			victim := doomed[i]
			doomed = append(doomed, children[victim.pid]...)
			// A group lies within one command's session, and no fork outruns a signal to it.
			if victim.group > 1 {
				_ = unix.Kill(-victim.group, unix.SIGKILL)
			}
			_ = unix.Kill(victim.pid, unix.SIGKILL)
			killed[victim.pid] = true
		}
		if len(killed) == before {
			return
		}
	}
}

type process struct{ pid, parent, group, session int }

func childrenByParent() map[int][]process {
	children := map[int][]process{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		afterName := string(stat[bytes.LastIndexByte(stat, ')')+1:])
		p, state := process{pid: pid}, ""
		if _, err := fmt.Sscan(afterName, &state, &p.parent, &p.group, &p.session); err == nil {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	return children
}
