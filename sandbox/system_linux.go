package sandbox

import (
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

const (
	hasJail     = true
	unreadBytes = unix.TIOCINQ
)

func self() string { return "/proc/self/exe" }

func helperAttributes(level Level) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setsid: true}
	if level == Full {
		// The network namespace depends on the policy, so the helper makes it.
		attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
		attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP, unix.CAP_DAC_OVERRIDE, unix.CAP_SYS_PTRACE}
	}
	return attributes
}

func restrictions(mount *mountinfo.Info) (noExec, readOnly bool) {
	options := strings.Split(mount.Options, ",")
	return slices.Contains(options, "noexec"), slices.Contains(options, "ro")
}
