package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

func controlPair() ([2]int, error) {
	return unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
}

// peekAtStdin copies the start of what a pipe holds, and takes none of it.
func peekAtStdin(start []byte) {
	if copied, copies, err := os.Pipe(); err == nil {
		defer copied.Close()
		_, _ = unix.Tee(unix.Stdin, int(copies.Fd()), len(start), unix.SPLICE_F_NONBLOCK) // it fails on all but a pipe with something in it
		copies.Close()
		_, _ = copied.Read(start)
	}
}

// scratchFile has no name, and is gone once it is closed.
func scratchFile() (*os.File, error) {
	memory, err := unix.MemfdCreate("scratch", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(memory), "scratch"), nil
}
