// Command bench measures the built binary against its targets, and prints a Markdown table.
//
//	go run ./integration/bench [-scale 0.1] [name...]
//
// It measures $TROUPE_BIN, or else a binary that it builds. It exits with 1 when a benchmark
// cannot run, or at full scale misses a target. To add one, write a file and a row in benchmarks.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
)

type benchmark struct {
	name string
	run  func(*lab) []figure
}

var benchmarks = []benchmark{
	{"start", start},
	{"interrupt", interrupt},
	{"attach", attach},
	{"recovery", recovery},
	{"outage", outage},
	{"store", store},
	{"fleet", fleet},
	{"long", long},
	{"cache", cache},
	{"search", search},
	{"children", children},
	{"tasks", tasks},
	{"jail", jail},
	{"container", inContainer},
	{"mcp", mcpServers},
	{"cap", capabilities},
	{"audit", audit},
	{"inbox", inbox},
	{"machines", machines},
	{"telemetry", telemetry},
	{"tui", tui},
	{"composer", composer},
	{"web", web},
	{"cluster", cluster},
	{"large", large},
	{"tree", tree},
	{"verdict", verdict},
	{"peers", peers},
}

func main() {
	scale := flag.Float64("scale", 1, "multiply every size and count by this")
	flag.Parse()
	if err := measureAll(flag.Args(), *scale); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func choose(names []string) (chosen []benchmark, err error) {
	if len(names) == 0 {
		return benchmarks, nil
	}
	var known []string
	for _, b := range benchmarks {
		known = append(known, b.name)
	}
	for _, name := range names {
		at := slices.Index(known, name)
		if at < 0 {
			return nil, fmt.Errorf("there is no benchmark %q; choose from %v", name, known)
		}
		chosen = append(chosen, benchmarks[at])
	}
	return chosen, nil
}

func measureAll(names []string, scale float64) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "troupe-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	// A binary of our own tells our processes from any other troupe's.
	binary := filepath.Join(dir, "troupe")
	build := exec.Command("go", "build", "-ldflags", "-s -w", "-o", binary, "github.com/troupe-agent/troupe/cmd/troupe")
	if built := os.Getenv("TROUPE_BIN"); built != "" {
		build = exec.Command("cp", built, binary)
	}
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", build, err, output)
	}

	fmt.Printf("%s/%s, %d CPUs, scale %g\n\n| Benchmark | Figure | Measured | Target | |\n|---|---|--:|--:|---|\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), scale)
	var failed []string
	for _, b := range chosen {
		figures, err := measure(b, &lab{root: filepath.Join(dir, b.name), binary: binary, scale: scale})
		if err != nil {
			fmt.Fprintf(os.Stderr, "bench: %s: %v\n", b.name, err)
		}
		for _, f := range figures {
			fmt.Printf("| %s | %s |\n", b.name, f)
		}
		if err != nil || scale == 1 && slices.ContainsFunc(figures, figure.missed) {
			failed = append(failed, b.name)
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("failed or missed a target: %v", failed)
	}
	return nil
}

func measure(b benchmark, l *lab) (figures []figure, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	defer l.close()
	l.open()
	return b.run(l), nil
}
