package wire

import "golang.org/x/sys/unix"

const receiveFlags = unix.MSG_CMSG_CLOEXEC

// keepFromChildren has nothing left to do after receiveFlags.
func keepFromChildren([]int) {}

// Pair makes the two close-on-exec ends of a connection.
func Pair() ([2]int, error) {
	return unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
}
