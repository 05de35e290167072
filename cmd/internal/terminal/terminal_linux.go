package terminal

import (
	"time"

	"golang.org/x/sys/unix"
)

const unreadBytes = unix.TIOCINQ

func flushInput() error { return unix.IoctlSetInt(unix.Stdin, unix.TCFLSH, unix.TCIFLUSH) }

func awaitInput(wait time.Duration) (ready int, err error) {
	return unix.Poll([]unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}, int(wait.Milliseconds()))
}
