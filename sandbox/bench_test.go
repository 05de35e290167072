//go:build linux

package sandbox_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/troupe-agent/troupe/sandbox"
)

func openForBenchmark(b *testing.B, level sandbox.Level, dir string) *sandbox.Jail {
	policy := sandbox.Policy{Level: level, Dir: dir, Write: []string{dir}, Env: os.Environ(), Toolchains: true}
	jail, err := sandbox.Open(b.Context(), policy, sandbox.LaunchHere)
	if err != nil {
		b.Fatal(err)
	}
	return jail
}

func BenchmarkOpen(b *testing.B) {
	for _, level := range []sandbox.Level{sandbox.Full, sandbox.Partial, sandbox.None} {
		b.Run(string(level), func(b *testing.B) {
			dir := b.TempDir()
			for b.Loop() {
				jail := openForBenchmark(b, level, dir)
				b.StopTimer()
				jail.Close()
				b.StartTimer()
			}
		})
	}
}

func BenchmarkTrue(b *testing.B) {
	b.Run("unjailed", func(b *testing.B) {
		for b.Loop() {
			if err := exec.Command("true").Run(); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("jailed", func(b *testing.B) {
		jail := openForBenchmark(b, sandbox.Full, b.TempDir())
		defer jail.Close()
		for b.Loop() {
			if code, err := sandbox.Run(b.Context(), jail, sandbox.Command{Argv: []string{"true"}}, nil, nil, nil); code != 0 || err != nil {
				b.Fatal(code, err)
			}
		}
	})
}
