// Package procs finds troupe's processes and what they cost, through /proc, without talking to any of them.
package procs

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Process is a live process.
type Process struct {
	PID, Parent int
	Args        []string
}

func read(pid int, name string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name)) // it may have exited
	return string(content)
}

// number reads the field of a /proc file whose lines are "Name: value".
func number(text, name string) int {
	var value int
	_, rest, _ := strings.Cut(text, "\n"+name+":")
	_, _ = fmt.Sscan(rest, &value) // a process that has exited has none
	return value
}

func matching(match func(pid int) bool) (found []Process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || !match(pid) {
			continue
		}
		if args := read(pid, "cmdline"); args != "" {
			found = append(found, Process{PID: pid, Parent: number(read(pid, "status"), "PPid"), Args: strings.Split(strings.TrimSuffix(args, "\x00"), "\x00")})
		}
	}
	return found
}

// Of lists the processes that run a binary: clients, launchers, daemons and jails.
func Of(binary string) []Process {
	want, err := os.Stat(binary)
	return matching(func(pid int) bool {
		image, failed := os.Stat(fmt.Sprintf("/proc/%d/exe", pid))
		return err == nil && failed == nil && os.SameFile(image, want)
	})
}

// Family lists the processes that run a binary, and all their descendants.
func Family(binary string) []Process {
	family, all := Of(binary), matching(func(int) bool { return true })
	for i := 0; i < len(family); i++ {
		for _, p := range all {
			if p.Parent == family[i].PID && !slices.ContainsFunc(family, func(known Process) bool { return known.PID == p.PID }) {
				family = append(family, p)
			}
		}
	}
	return family
}

// IsDaemon says whether the process is a daemon, even one that does not listen yet.
func (p Process) IsDaemon() bool {
	return len(p.Args) > 2 && p.Args[1] == "daemon" && p.Args[2] == "run"
}

// Daemon returns the pid of the daemon that runs a binary, or 0. It never starts one.
func Daemon(binary string) int {
	for _, p := range Of(binary) {
		if p.IsDaemon() {
			return p.PID
		}
	}
	return 0
}

// Memory returns a process's proportional set size, and the part that no file backs, in bytes.
func Memory(pid int) (pss, anonymous int) {
	rollup := read(pid, "smaps_rollup")
	return number(rollup, "Pss") << 10, number(rollup, "Pss_Anon") << 10
}

// Descriptors counts a process's open descriptors.
func Descriptors(pid int) int {
	entries, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	return len(entries)
}
