package supervisor

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// path names the directory by its volume and inode when the usual way is too long for a socket.
func (h home) path(name string) string {
	path := filepath.Join(h.dir.Name(), name)
	var dir unix.Stat_t
	if len(path) < len(unix.RawSockaddrUnix{}.Path) || unix.Fstat(int(h.dir.Fd()), &dir) != nil {
		return path
	}
	return fmt.Sprintf("/.vol/%d/%d/%s", dir.Dev, dir.Ino, name)
}

// born is a time of day, so it needs no name for the boot.
func born(pid int) string {
	const zombie = 5
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || info.Proc.P_stat == zombie {
		return ""
	}
	return strconv.FormatInt(info.Proc.P_starttime.Nano(), 10)
}

func peerOf(socket int) (uid, pid int, err error) {
	who, err := unix.GetsockoptXucred(socket, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	pid, err = unix.GetsockoptInt(socket, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
	return int(who.Uid), pid, err
}

func self() string {
	path, _ := os.Executable() // starting an empty path fails, and says so
	return path
}

// image has only the binary's path to give: nothing leads to one that was deleted.
func image() string { return self() }

func keepDescriptors() {
	dir, _ := os.Open("/dev/fd") // a nil file lists nothing
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	for _, name := range names {
		if descriptor, _ := strconv.Atoi(name); descriptor > unix.Stderr {
			unix.CloseOnExec(descriptor)
		}
	}
}
