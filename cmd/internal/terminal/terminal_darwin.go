package terminal

import (
	"time"

	"golang.org/x/sys/unix"
)

const unreadBytes = 0x4004667f // FIONREAD

func flushInput() error {
	const input = 1 // FREAD
	return unix.IoctlSetPointerInt(unix.Stdin, unix.TIOCFLUSH, input)
}

// awaitInput selects, since poll does not work on /dev/tty.
func awaitInput(wait time.Duration) (ready int, err error) {
	var inputs unix.FdSet
	inputs.Set(unix.Stdin)
	return unix.Select(unix.Stdin+1, &inputs, nil, nil, new(unix.NsecToTimeval(wait.Nanoseconds())))
}
