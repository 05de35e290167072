package journal

import (
	"os"

	"golang.org/x/sys/unix"
)

// allocate sets disk space aside for a file's first bytes, and leaves its size alone.
func allocate(file *os.File, size int64) error {
	return unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, size)
}
