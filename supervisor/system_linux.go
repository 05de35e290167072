package supervisor

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// path goes through the open directory, since a socket's path may have only 107 bytes.
func (h home) path(name string) string {
	return fmt.Sprintf("/proc/self/fd/%d/%s", h.dir.Fd(), name)
}

func born(pid int) string {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return ""
	}
	const state, startTime = 0, 19 // counted from after the command's name
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) <= startTime || fields[state] == "Z" {
		return ""
	}
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it the start time still tells
	return fields[startTime] + "@" + strings.TrimSpace(string(boot))
}

func peerOf(socket int) (uid, pid int, err error) {
	who, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	return int(who.Uid), int(who.Pid), nil
}

// self leads this process to the binary that it runs, and image leads any other there.
func self() string { return "/proc/self/exe" }

func image() string { return fmt.Sprintf("/proc/%d/exe", os.Getpid()) }

func keepDescriptors() {
	if unix.CloseRange(3, ^uint(0), unix.CLOSE_RANGE_CLOEXEC) != nil {
		for descriptor := 3; descriptor < 1024; descriptor++ { // before Linux 5.11
			unix.CloseOnExec(descriptor)
		}
	}
}
