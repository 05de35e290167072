package session

import (
	"os"
	"strconv"

	"github.com/prometheus/procfs"
)

// writersCPU is the CPU time, in seconds, of the programs that print to a pipe and of all that they started.
// It is 0 where the system does not say.
func writersCPU(pipe *os.File) float64 {
	name, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(pipe.Fd())))
	all, _ := procfs.AllProcs()
	if err != nil {
		return 0
	}
	children := map[int][]procfs.ProcStat{}
	var waiting []procfs.ProcStat
	for _, process := range all {
		stat, err := process.Stat()
		if err != nil || process.PID == os.Getpid() {
			continue
		}
		if stdout, _ := os.Readlink("/proc/" + strconv.Itoa(process.PID) + "/fd/1"); stdout == name {
			waiting = append(waiting, stat)
		} else {
			children[stat.PPID] = append(children[stat.PPID], stat)
		}
	}
	var seconds float64
	for len(waiting) > 0 {
		stat := waiting[0]
		stat.UTime += uint(stat.CUTime + stat.CSTime) // that of its children which have ended
		seconds += stat.CPUTime()
		waiting = append(waiting[1:], children[stat.PID]...)
	}
	return seconds
}
