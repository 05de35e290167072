package inside

import (
	"errors"

	"golang.org/x/sys/unix"
)

const (
	descriptorDir = "/proc/self/fd"
	streamSocket  = unix.SOCK_STREAM | unix.SOCK_CLOEXEC
	anyChild      = unix.WALL
)

func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// openTerminal is unconfined because Landlock cannot grant one terminal of the host's without the operator's.
func openTerminal() (master, slave int, err error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	unconfined(func() {
		if master, err = unix.Open("/dev/ptmx", flags, 0); err != nil {
			return
		}
		if err = unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0); err == nil {
			peer, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, flags)
			if slave = int(peer); errno == 0 {
				return
			}
			err = errno
		}
		unix.Close(master)
	})
	return master, slave, err
}

func (c *commands) reapForever() {
	for {
		var info unix.Siginfo
		if err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOWAIT|unix.WALL, nil); errors.Is(err, unix.ECHILD) {
			<-c.forked
			continue
		}
		c.mu.Lock()
		c.reap()
		c.mu.Unlock()
	}
}
