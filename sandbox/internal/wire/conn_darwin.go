package wire

import (
	"syscall"

	"golang.org/x/sys/unix"
)

const receiveFlags = 0

func keepFromChildren(fds []int) {
	for _, fd := range fds {
		unix.CloseOnExec(fd)
	}
}

// Pair makes the two close-on-exec ends of a connection.
func Pair() ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		keepFromChildren(pair[:])
	}
	return pair, err
}
