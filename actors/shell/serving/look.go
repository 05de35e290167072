package serving

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-agent/troupe/sandbox"
)

// Variable marks the environment of a command's processes.
const Variable = "TROUPE_JOB"

// survey runs where the command does, which may be a container. It prints the descriptors and the
// state of each process whose environment has $1, and then the TCP sockets. BusyBox's grep reads no further than a NUL.
const survey = `marked() { for p in /proc/[0-9]*/environ; do [ -r "$p" ] && case $(tr '\000' ' ' <"$p") in *"$1"*) echo "$p" ;; esac; done; }
found=$(grep -lsF "$1" /proc/[0-9]*/environ)
for p in ${found:-$(marked "$1")}; do p=${p%environ}; ls -l "${p}fd"; read -r s <"${p}stat" && echo "stat ${s##*) }"; done
cat /proc/net/tcp /proc/net/tcp6`

// sight is what a command's processes were seen to do.
type sight struct {
	// addresses are those that they listen on.
	addresses []string
	// ticks is the CPU time that they have had, in hundredths of a second.
	ticks int
}

// look sees nothing where there is no /proc.
func look(ctx context.Context, runner sandbox.Runner, mark string) sight {
	const limit = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var report strings.Builder
	_, _ = sandbox.Run(ctx, runner, sandbox.Command{Argv: []string{"sh", "-c", survey, "sh", mark}}, nil, &report, nil) // processes come and go under it
	return readSight(report.String())
}

func readSight(report string) (seen sight) {
	const listening = "0A"
	for line := range strings.Lines(report) {
		switch fields := strings.Fields(line); {
		case len(fields) > 15 && fields[0] == "stat":
			for _, field := range fields[12:16] { // its own time and its reaped children's
				ticks, _ := strconv.Atoi(field)
				seen.ticks += ticks
			}
		case len(fields) > 9 && fields[3] == listening && strings.Contains(report, "socket:["+fields[9]+"]"):
			seen.addresses = append(seen.addresses, address(fields[1]))
		}
	}
	slices.Sort(seen.addresses)
	seen.addresses = slices.Compact(seen.addresses)
	return seen
}

// address is the way to a socket that /proc/net/tcp lists.
func address(listed string) string {
	ip, hex, _ := strings.Cut(listed, ":")
	port, _ := strconv.ParseUint(hex, 16, 16)
	if ip == "00000000000000000000000001000000" {
		return fmt.Sprint("[::1]:", port)
	}
	return fmt.Sprint("127.0.0.1:", port)
}
