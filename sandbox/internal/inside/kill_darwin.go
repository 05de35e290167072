package inside

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/troupe-agent/troupe/sandbox/internal/wire"
)

// Orphans go to launchd, so a command's processes are known by their session or by a tag in
// their environment. One that sheds both, and its parent, is lost.

// sessions maps each session that may still have a process to its command. commands.mu guards it.
var sessions = map[int]uint64{}

// tagPrefix is this helper's alone, even once its pid has been used again.
var tagPrefix = sync.OnceValue(func() string {
	return fmt.Sprintf("TROUPE_COMMAND=%d.%d.", os.Getpid(), time.Now().UnixNano())
})

func markChildren(id uint64, request *wire.Start) {
	request.Env = append(request.Env, wire.Raw(tagPrefix()+strconv.FormatUint(id, 10)))
}

// reapForever also forgets a session within a second of its end, long before another can get its number.
func (c *commands) reapForever() {
	exited := make(chan os.Signal, 1)
	signal.Notify(exited, unix.SIGCHLD)
	var recheck <-chan time.Time
	for {
		c.mu.Lock()
		maps.Copy(sessions, c.running)
		c.reap()
		if recheck == nil && len(sessions) > len(c.running) {
			recheck = time.After(time.Second)
		}
		c.mu.Unlock()
		select {
		case <-exited:
		case <-recheck:
			recheck = nil
			c.forgetEndedSessions()
		}
	}
}

func (c *commands) forgetEndedSessions() {
	c.mu.Lock()
	defer c.mu.Unlock()
	live := map[int]bool{}
	for _, p := range liveProcesses() {
		live[p.session] = true
	}
	maps.DeleteFunc(sessions, func(session int, _ uint64) bool { return !live[session] })
}

// kill ends one command's processes, whether or not its program still runs.
func (c *commands) kill(id uint64) {
	c.killCommands(func(command uint64) bool { return command == id })
}

// killAll returns once no process of any command is left.
func (c *commands) killAll() { c.killCommands(func(uint64) bool { return true }) }

func (c *commands) killCommands(chosen func(id uint64) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.Copy(sessions, c.running)
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		doomed, children := []int(nil), map[int][]int{}
		for _, p := range liveProcesses() {
			if id, ours := p.command(); ours && chosen(id) {
				doomed = append(doomed, p.pid)
			} else {
				children[p.parent] = append(children[p.parent], p.pid)
			}
		}
		for i := 0; i < len(doomed); i++ {
			doomed = append(doomed, children[doomed[i]]...)
			_ = unix.Kill(doomed[i], unix.SIGKILL)
		}
		if len(doomed) == 0 {
			break
		}
	}
	c.reap()
}

type process struct{ pid, parent, session int }

func liveProcesses() (live []process) {
	const zombie = 5
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Geteuid()) // what cannot be listed cannot be killed
	for i := range all {
		pid := int(all[i].Proc.P_pid)
		if session, err := unix.Getsid(pid); err == nil && pid > 1 && all[i].Proc.P_stat != zombie {
			live = append(live, process{pid: pid, parent: int(all[i].Eproc.Ppid), session: session})
		}
	}
	return live
}

func (p process) command() (id uint64, ours bool) {
	if id, ours = sessions[p.session]; ours || p.parent != 1 {
		return id, ours
	}
	started, _ := unix.SysctlRaw("kern.procargs2", p.pid) // its arguments and environment, unless it is a protected program
	_, rest, _ := bytes.Cut(started, []byte("\x00"+tagPrefix()))
	id, err := strconv.ParseUint(unix.ByteSliceToString(rest), 10, 64)
	return id, err == nil
}
