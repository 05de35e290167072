package world

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var binary string

// RunSuite runs a package's specs against the binary at $TROUPE_BIN, or else one that it builds.
func RunSuite(t *testing.T, name string) {
	// The binary goes where an ordinary user can reach it too.
	dir, err := os.MkdirTemp("", "troupe-bin-")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "troupe")
	build := exec.Command("go", "build", "-ldflags", "-s -w", "-o", binary, "github.com/troupe-agent/troupe/cmd/troupe")
	if built := os.Getenv("TROUPE_BIN"); built != "" {
		build = exec.Command("cp", built, binary)
	}
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil || os.Chmod(dir, 0o755) != nil {
		t.Fatalf("%v: %v\n%s", build, err, output)
	}
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(90 * time.Second)
	SetDefaultEventuallyPollingInterval(10 * time.Millisecond)
	RunSpecs(t, name)
}

// Need skips a spec when something that it needs is missing, and says why. In CI that is a failure.
func Need(present bool, what string) {
	GinkgoHelper()
	if present {
		return
	}
	if os.Getenv("CI") != "" {
		Fail("CI must provide " + what)
	}
	Skip("this machine lacks " + what)
}
