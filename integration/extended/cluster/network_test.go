package cluster_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/troupe-agent/troupe/integration/internal/scripted"
	"github.com/troupe-agent/troupe/integration/internal/world"
	"github.com/troupe-agent/troupe/messages"
)

func TestCluster(t *testing.T) { world.RunSuite(t, "the cluster") }

// namespace is a network of the spec's own, with no way out. It lasts as long as its descriptor.
type namespace struct{ file *os.File }

// enter runs work on this goroutine in the network that change picks, and comes back.
func enter(change func() error, work func()) {
	GinkgoHelper()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	Expect(err).NotTo(HaveOccurred())
	defer home.Close()
	Expect(change()).To(Succeed())
	defer func() { Expect(unix.Setns(int(home.Fd()), unix.CLONE_NEWNET)).To(Succeed()) }()
	work()
}

func newNamespace() (n namespace) {
	enter(func() error { return unix.Unshare(unix.CLONE_NEWNET) }, func() {
		var err error
		n.file, err = os.Open("/proc/thread-self/ns/net")
		Expect(err).NotTo(HaveOccurred())
	})
	DeferCleanup(n.file.Close)
	n.ip("link set lo up")
	return n
}

func (n namespace) path() string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), n.file.Fd()) }

func (n namespace) inside(work func()) {
	GinkgoHelper()
	enter(func() error { return unix.Setns(int(n.file.Fd()), unix.CLONE_NEWNET) }, work)
}

func (n namespace) ip(format string, args ...any) {
	GinkgoHelper()
	output, err := exec.Command("nsenter", append([]string{"--net=" + n.path(), "ip"}, strings.Fields(fmt.Sprintf(format, args...))...)...).CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), string(output))
}

const etcdHost = "10.77.0.1"

// network is a switch with Debian's etcd on it, and a certificate authority.
type network struct {
	namespace
	admin    *world.World
	machines int
}

func newNetwork() *network {
	_, missing := exec.LookPath("etcd")
	world.Need(missing == nil && os.Geteuid() == 0, "etcd, and root to make network namespaces")
	n := &network{namespace: newNamespace(), admin: world.New()}
	n.ip("link add switch type bridge")
	n.ip("addr add %s/24 dev switch", etcdHost)
	n.ip("link set switch up")
	dir := n.certify("ca", "etcd", "--host", etcdHost)
	url := "https://" + etcdHost + ":2379"
	etcd := world.Launch(n.admin.Command("nsenter", "--net="+n.path(), "etcd", "--data-dir", n.admin.Root+"/etcd",
		"--listen-client-urls", url, "--advertise-client-urls", url, "--heartbeat-interval", "20", "--election-timeout", "200", "--client-cert-auth",
		"--cert-file", dir+"/node.crt", "--key-file", dir+"/node.key", "--trusted-ca-file", dir+"/ca.crt"))
	Eventually(etcd.Output).Should(ContainSubstring("serving client"))
	return n
}

// certify returns the directory of a new node of an authority.
func (n *network) certify(authority string, args ...string) string {
	return strings.TrimSpace(n.admin.OK(append([]string{"cluster", "init", "--dir", filepath.Join(n.admin.Root, authority)}, args...)...))
}

// machine is a user on a host of the network. Its model is on its own loopback, which no partition cuts.
type machine struct {
	*world.World
	namespace
	network             *network
	name, address, link string
	serving             *world.Process
}

func (n *network) machine(name string, script scripted.Script, settings ...string) *machine {
	n.machines++
	m := &machine{World: world.New(), namespace: newNamespace(), network: n, name: name, address: fmt.Sprint("10.77.0.", n.machines+1), link: fmt.Sprint("port", n.machines)}
	n.ip("link add %s type veth peer name eth0 netns %s", m.link, m.path())
	n.ip("link set %s master switch up", m.link)
	m.ip("addr add %s/24 dev eth0", m.address)
	m.ip("link set eth0 up")
	m.Write(m.Root+"/troupe", fmt.Sprintf("#!/bin/sh\nexec nsenter --net=%s %s \"$@\"\n", m.path(), m.Binary))
	m.Binary, m.Env = m.Root+"/troupe", append(m.Env, "MOCK_KEY=sk-key-of-"+name)
	m.inside(func() {
		m.Serve(script, append(settings, fmt.Sprintf(`cluster.etcd = ["https://%s:2379"]`, etcdHost), fmt.Sprintf("cluster.certificates = %q", n.certify("ca", name)))...)
	})
	return m
}

func (n *network) worker(name string, script scripted.Script, settings ...string) *machine {
	m := n.machine(name, script, append(settings, "cluster.port = 7659")...)
	m.serving = m.In(m.Home).Start("cluster", "serve")
	return m
}

// ready waits until the workers have joined.
func ready(workers ...*machine) {
	for _, w := range workers {
		w.serving.Sees(w.name + " serves")
	}
}

func (m *machine) unplug() { m.network.ip("link set %s down", m.link) }
func (m *machine) plug()   { m.network.ip("link set %s up", m.link) }

func (m *machine) powerOff() {
	daemon := *m.Daemon().PID
	m.serving.Signal(syscall.SIGKILL)
	Expect(syscall.Kill(daemon, syscall.SIGKILL)).To(Succeed())
}

func (m *machine) workers() []messages.Worker {
	return world.JSON[[]messages.Worker](m.World, "cluster", "status", "--json")
}

func (m *machine) live() []messages.View {
	return world.JSON[[]messages.View](m.World, "ps", "--children", "--json")
}
