package procs

import (
	"fmt"
	"os"
	"strings"
)

// WorkingIn lists the processes whose working directory is below dir. It finds those that have lost their parents.
func WorkingIn(dir string) []Process {
	return matching(func(pid int) bool {
		cwd, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid)) // it may have exited
		return strings.HasPrefix(cwd, dir+"/")
	})
}
