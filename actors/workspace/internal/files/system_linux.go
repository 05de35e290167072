package files

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

func procPath(f *os.File) string { return "/proc/self/fd/" + strconv.Itoa(descriptor(f)) }

func pathOf(f *os.File) (string, error) { return os.Readlink(procPath(f)) }

func permissions(stat *unix.Stat_t) uint32 { return stat.Mode & 0o7777 }

func openNameless(dir *os.File, flags int) (int, error) {
	return unix.Openat(descriptor(dir), ".", flags|unix.O_TMPFILE, 0o600)
}

func (w *write) link(name string) error {
	return unix.Linkat(unix.AT_FDCWD, procPath(w.file), descriptor(w.dir), name, unix.AT_SYMLINK_FOLLOW)
}

// allocate sets disk space aside for a file's first bytes, and leaves its size alone.
func allocate(file *os.File, size int64) error {
	return unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, size)
}
