package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/moby/sys/mountinfo"
)

func denied(level Level, refusal string) error {
	if level == Full {
		return unavailable(os.DirFS("/"), refusal)
	}
	return fmt.Errorf("partial %w: it needs Linux 5.13 or later, with seccomp, and with landlock in the lsm= boot option (%s)", ErrUnavailable, refusal)
}

// unavailable names the likely cause of a refusal, from the files of the host.
func unavailable(host fs.FS, refusal string) error {
	setting := func(name string) string {
		value, _ := fs.ReadFile(host, "proc/sys/"+name)
		return strings.TrimSpace(string(value))
	}
	cause := "the kernel or a security policy denies namespaces or mounts; allow unprivileged user namespaces"
	switch {
	case setting("user/max_user_namespaces") == "0" || strings.Contains(refusal, syscall.ENOSPC.Error()):
		cause = "the limit on namespaces is reached; raise it with `sysctl user.max_user_namespaces=15000`"
	case inContainer(host):
		cause = "this container denies namespaces, as Docker does by default; start it with " +
			"`--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`"
	case setting("kernel/apparmor_restrict_unprivileged_userns") == "1":
		cause = "AppArmor restricts user namespaces, as on Ubuntu 24.04; run `troupe system apparmor install` as root"
	case setting("kernel/unprivileged_userns_clone") == "0":
		cause = "user namespaces are turned off; run `sysctl kernel.unprivileged_userns_clone=1`"
	case strings.Contains(refusal, syscall.ENOSYS.Error()):
		cause = "the kernel lacks a system call; use Linux 5.12 or later"
	}
	return fmt.Errorf("full %w: %s (%s)", ErrUnavailable, cause, refusal)
}

// inContainer looks for the read-only /proc/sys that container runtimes mount. The kernel
// gives no fresh /proc to a process whose own is partly covered.
func inContainer(host fs.FS) bool {
	table, err := host.Open("proc/self/mountinfo")
	if err != nil {
		return false
	}
	defer table.Close()
	covers, _ := mountinfo.GetMountsFromReader(table, mountinfo.SingleEntryFilter("/proc/sys"))
	return len(covers) > 0
}
