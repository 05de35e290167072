package main

import (
	"fmt"
	"slices"
	"time"
)

const (
	megabyte = 1 << 20
	// leastReadings gives each third of the calm stretch two.
	leastReadings = 6
	readingHeader = "   time   jobs  kills   daemon: private MB  PSS MB  goroutines  descriptors   launcher: private MB  descriptors"
)

// reading is what the daemon and the watcher's launcher hold at rest. Memory is the part that no file backs.
type reading struct {
	age                                 time.Duration
	jobs, kills, pid                    int
	memory, pss                         int
	goroutines, descriptors             int
	launcherMemory, launcherDescriptors int
}

func (r reading) String() string {
	return fmt.Sprintf("%7v %6d %6d %20.1f %7.1f %11d %12d %22.1f %12d", r.age.Round(time.Second), r.jobs, r.kills,
		float64(r.memory)/megabyte, float64(r.pss)/megabyte, r.goroutines, r.descriptors, float64(r.launcherMemory)/megabyte, r.launcherDescriptors)
}

// growth compares one measure between the middle third of the calm stretch and its last third.
type growth struct {
	name                   string
	before, after, allowed float64
}

func (g growth) flat() bool { return g.after-g.before <= g.allowed }

func (g growth) String() string {
	return fmt.Sprintf("%-28s %6.1f -> %6.1f  (may grow by %g)", g.name, g.before, g.after, g.allowed)
}

// growths leaves out the first third, in which the heap and the pools fill. It takes the lowest
// reading of each other third: the collector and the journal's flushes make a saw-tooth, whose floor only a leak raises.
func growths(calm []reading) []growth {
	third := len(calm) / 3
	middle, last := calm[len(calm)-2*third:len(calm)-third], calm[len(calm)-third:]
	compare := func(name string, allowed, unit float64, of func(reading) int) growth {
		floor := func(readings []reading) float64 {
			return float64(of(slices.MinFunc(readings, func(a, b reading) int { return of(a) - of(b) }))) / unit
		}
		return growth{name, floor(middle), floor(last), allowed}
	}
	daemons := len(slices.CompactFunc(slices.Clone(calm), func(a, b reading) bool { return a.pid == b.pid }))
	return []growth{
		{"daemons in the calm stretch", 1, float64(daemons), 0},
		compare("daemon's private MB", 8, megabyte, func(r reading) int { return r.memory }),
		compare("daemon's goroutines", 2, 1, func(r reading) int { return r.goroutines }),
		compare("daemon's descriptors", 2, 1, func(r reading) int { return r.descriptors }),
		compare("launcher's private MB", 2, megabyte, func(r reading) int { return r.launcherMemory }),
		compare("launcher's descriptors", 0, 1, func(r reading) int { return r.launcherDescriptors }),
	}
}
