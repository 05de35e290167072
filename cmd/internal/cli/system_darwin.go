package cli

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// controlPair is a stream, as macOS has no packets between processes. Its one message is small enough to arrive whole.
func controlPair() ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(pair[0])
		unix.CloseOnExec(pair[1])
	}
	return pair, err
}

// peekAtStdin copies the start of what a socket holds, and takes none of it. macOS cannot do so for a pipe.
func peekAtStdin(start []byte) {
	_, _, _ = unix.Recvfrom(unix.Stdin, start, unix.MSG_PEEK|unix.MSG_DONTWAIT)
}

// scratchFile has no name, and is gone once it is closed.
func scratchFile() (*os.File, error) {
	file, err := os.CreateTemp("", "troupe-")
	if err == nil {
		_ = os.Remove(file.Name()) // it works with a name too
	}
	return file, err
}
