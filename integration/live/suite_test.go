// Package live_test drives troupe against a real inference server with a real, tiny model.
package live_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/world"
)

const model = "HuggingFaceTB/SmolLM2-135M-Instruct"

// program is llama-server, and weights the model as GGUF.
var program, weights string

func TestLive(t *testing.T) { world.RunSuite(t, "Live") }

var _ = BeforeSuite(func() {
	SetDefaultEventuallyTimeout(15 * time.Minute) // one thread reads a prompt slowly
	SetDefaultEventuallyPollingInterval(200 * time.Millisecond)
	cache, err := os.UserCacheDir()
	Expect(err).NotTo(HaveOccurred())
	cache = filepath.Join(cache, "troupe-live")
	Expect(os.MkdirAll(cache, 0o755)).To(Succeed())
	program, weights = installServer(cache), convertModel(cache)
})

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func execute(name string, args ...string) {
	GinkgoHelper()
	cmd := exec.Command(name, args...)
	cmd.Stdout, cmd.Stderr = GinkgoWriter, GinkgoWriter
	Expect(cmd.Run()).To(Succeed(), cmd.String())
}

func installServer(cache string) string {
	if path, err := exec.LookPath("llama-server"); err == nil {
		return path
	}
	prefix := filepath.Join(cache, "llama.cpp")
	path := filepath.Join(prefix, "bin/llama-server")
	if !exists(path) {
		Expect(exec.LookPath("micromamba")).Error().NotTo(HaveOccurred(), "put llama-server on PATH, or micromamba to install it")
		execute("micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", "llama.cpp=*=cpu*")
	}
	return path
}

// convertModel makes the GGUF from the publisher's own weights.
func convertModel(cache string) string {
	path := filepath.Join(cache, filepath.Base(model)+".gguf")
	if !exists(path) {
		venv := GinkgoT().TempDir()
		execute("python3", "-m", "venv", venv)
		execute(venv+"/bin/pip", "install", "--quiet", "--requirement", "testdata/requirements.txt")
		execute(venv+"/bin/python", "testdata/to_gguf.py", model, path+".part")
		Expect(os.Rename(path+".part", path)).To(Succeed())
	}
	return path
}
