package files

import (
	"errors"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func pathOf(f *os.File) (string, error) {
	var path [unix.PathMax]byte
	if _, _, errno := syscall.Syscall(syscall.SYS_FCNTL, f.Fd(), unix.F_GETPATH, uintptr(unsafe.Pointer(&path))); errno != 0 {
		return "", errno
	}
	return unix.ByteSliceToString(path[:]), nil
}

func permissions(stat *unix.Stat_t) uint32 { return uint32(stat.Mode & 0o7777) }

// macOS has no file without a name, so a replacement has a temporary one and is never linked.
func openNameless(*os.File, int) (int, error) { return -1, errors.ErrUnsupported }

func (w *write) link(string) error { return errors.ErrUnsupported }

// allocate sets disk space aside until a file has that many bytes of it, and leaves its size alone.
func allocate(file *os.File, size int64) error {
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil || stat.Blocks*512 >= size {
		return err
	}
	return unix.FcntlFstore(file.Fd(), unix.F_PREALLOCATE, &unix.Fstore_t{Flags: unix.F_ALLOCATEALL, Posmode: unix.F_PEOFPOSMODE, Length: size - stat.Blocks*512})
}
