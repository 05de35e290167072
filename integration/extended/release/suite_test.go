package release_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/world"
)

func TestRelease(t *testing.T) { world.RunSuite(t, "release") }

// release is what a fresh clone of this repository's HEAD gave, for this machine's target alone.
// The clone is gone before any spec runs.
var release struct {
	commit string
	// dist is the output of `make dist`, and prefix that of `make install`.
	dist, prefix string
	// edited is the binary once a file had been changed.
	edited string
}

var _ = BeforeSuite(func() {
	need("make", "dpkg-deb", "sha256sum")
	source, err := filepath.Abs("../../..")
	Expect(err).NotTo(HaveOccurred())
	_, err = os.Stat(source + "/.git")
	world.Need(err == nil, "a clone to build from")
	root := GinkgoT().TempDir()
	Expect(os.Chmod(root, 0o755)).To(Succeed())
	clone := root + "/clone"
	release.dist, release.prefix, release.edited = root+"/dist", root+"/my prefix", root+"/edited"

	do(root, "git", "clone", "-q", "--depth=1", "file://"+source, clone)
	release.commit = do(clone, "git", "rev-parse", "HEAD")[:12]
	do(clone, "make", "install", "dist", "PREFIX="+release.prefix, "DIST="+release.dist, "TARGETS=linux/"+runtime.GOARCH)
	Expect(os.WriteFile(clone+"/README.md", []byte("edited\n"), 0o644)).To(Succeed())
	do(clone, "make", "install", "PREFIX="+release.edited)
	release.edited += "/bin/troupe"
	Expect(os.RemoveAll(clone)).To(Succeed())
})

func need(programs ...string) {
	GinkgoHelper()
	for _, program := range programs {
		_, err := exec.LookPath(program)
		world.Need(err == nil, program)
	}
}

// do runs a program with the suite's own environment, and so its Go caches.
func do(dir, program string, args ...string) string {
	GinkgoHelper()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = dir, GinkgoWriter
	output, err := cmd.Output()
	Expect(err).NotTo(HaveOccurred(), "%v: %s", cmd, output)
	return strings.TrimSpace(string(output))
}

func built(pattern string) string {
	GinkgoHelper()
	files, err := filepath.Glob(filepath.Join(release.dist, pattern))
	Expect(err).NotTo(HaveOccurred())
	Expect(files).To(HaveLen(1), pattern)
	return files[0]
}

// An installer puts troupe in a world, and returns the prefix.
type installer func(w *world.World) (prefix string)

func fromArchive(w *world.World) string {
	prefix := w.Home + "/.local"
	w.Write(prefix+"/bin/other", "")
	world.Launch(w.Command("tar", "-xzf", built("troupe_*_linux_"+runtime.GOARCH+".tar.gz"), "-C", prefix, "--strip-components=1")).Exits(0)
	return prefix
}

func fromPackage(w *world.World) string {
	world.Launch(w.Command("dpkg", "--extract", built("troupe_*_"+runtime.GOARCH+".deb"), w.Root+"/system")).Exits(0)
	return w.Root + "/system/usr"
}

func fromClone(*world.World) string { return release.prefix }

// installed is an ordinary user's world, with troupe on the PATH.
func installed(install installer) (w *world.World, prefix string) {
	w = world.New(world.AsOrdinaryUser)
	prefix = install(w)
	w.Binary, w.Env = prefix+"/bin/troupe", append(w.Env, "PATH="+prefix+"/bin:"+os.Getenv("PATH"))
	return w, prefix
}
