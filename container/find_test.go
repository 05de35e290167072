package container

import (
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("the engines to ask",
	func(runtime, env, files string, want ...Engine) {
		exists := func(path string) bool { return slices.Contains(strings.Fields(files), path) }
		Expect(Engines(strings.Fields(runtime), strings.Fields(env+" HOME=/h XDG_RUNTIME_DIR=/r PATH=.:/bin"), exists)).To(HaveExactElements(want))
	},
	Entry("are the runtime alone", "sudo -n docker", "DOCKER_HOST=unix:///a", "", Engine{Command: []string{"sudo", "-n", "docker"}}),
	Entry("are DOCKER_HOST alone", "", "DOCKER_HOST=unix:///a DOCKER_TLS_VERIFY=1", "/var/run/docker.sock", Engine{Host: "unix:///a"}),
	Entry("use the caller's certificates", "", "DOCKER_HOST=tcp://a:1 DOCKER_TLS_VERIFY=1", "", Engine{Host: "tcp://a:1", CertDir: "/h/.docker"}),
	Entry("leave ssh to docker", "", "DOCKER_HOST=ssh://a", "", Engine{Command: []string{"docker"}}),
	Entry("leave a context to docker", "", "DOCKER_CONTEXT=a", "/var/run/docker.sock", Engine{Command: []string{"docker"}}),
	Entry("leave CONTAINER_HOST to podman", "", "CONTAINER_HOST=unix:///a", "/var/run/docker.sock", Engine{Command: []string{"podman"}}),
	Entry("are the usual sockets that exist", "", "", "/var/run/docker.sock /r/podman/podman.sock /bin/podman",
		Engine{Host: "unix:///var/run/docker.sock"}, Engine{Host: "unix:///r/podman/podman.sock"}),
	Entry("include a podman with no service", "", "", "/r/docker.sock /bin/podman", Engine{Host: "unix:///r/docker.sock"}, Engine{Command: []string{"podman"}}),
	Entry("may be none", "", "", "podman"),
)

var _ = Describe("the folder that a container was opened on", func() {
	rank := func(label string) int {
		var described inspection
		described.Config.Labels = map[string]string{folderLabel: label}
		return fit(described.folder(), "/p/repo", "/p/repo/api/src")
	}

	It("fits better the closer it is around the caller", func() {
		var ranks []int
		for _, label := range []string{"/p/repo-other", "/", "/p", "/p/repo/web", "/p/repo/", "/p/repo/api"} {
			ranks = append(ranks, rank(label))
		}
		Expect(ranks[0]).To(BeZero())
		Expect(slices.Compact(slices.Sorted(slices.Values(ranks)))).To(Equal(ranks))
	})

	It("may be named from Windows, if it is in WSL", func() {
		Expect(rank(`\\wsl.localhost\Ubuntu\p\repo`)).To(Equal(rank("/p/repo")))
		Expect(rank(`\\wsl$\Ubuntu\p\repo`)).To(Equal(rank("/p/repo")))
		Expect(rank(`c:\p\repo`)).To(BeZero())
		Expect(rank("")).To(BeZero())
	})
})

var _ = DescribeTable("a path of the host",
	func(host, want string) {
		setup := Setup{Mounts: []Mount{
			{"/p", "/all", false}, {"/p/repo", "/src", true}, {"/p/repo/.git", "/src/.git", false},
			{"/volumes/deps", "/src/deps", true}, {"/q", "/q", true}, {"", "/q/masked", true},
		}}
		inside, _ := setup.Path(host)
		shown, writable := setup.Exposes(host)
		Expect(fmt.Sprint(inside, " ", shown, writable)).To(Equal(want))
	},
	Entry("maps through the closest mount", "/p/repo/.troupe/worktrees/a", "/src/.troupe/worktrees/a true true"),
	Entry("is not taken for one that it starts like", "/p/repo2", "/all/repo2 true false"),
	Entry("is read-only under a read-only mount", "/p/repo/.git", "/src/.git true false"),
	Entry("maps through another mount where a volume covers it", "/p/repo/deps", "/all/repo/deps true false"),
	Entry("is hidden where every mount of it is covered", "/q/masked/a", " false false"),
	Entry("is exposed in part by a mount below it", "/volumes", " true true"),
	Entry("is otherwise not there", "/home", " false false"),
)

var _ = DescribeTable("a dev container's metadata",
	func(label, want string) {
		read, err := readMetadata(label)
		Expect(err).NotTo(HaveOccurred())
		env := read.environment(variables{containerEnv: []string{"PATH=/bin"}, localFolder: "/p/repo", containerFolder: "/src"})
		Expect(fmt.Sprint(read.RemoteUser, "|", read.ContainerUser, "|", env)).To(Equal(want))
	},
	Entry("may be absent", "", "||[]"),
	Entry("may be one entry", ` {"remoteUser": "a"}`, "a||[]"),
	Entry("takes the last of each", `[{"remoteUser": "a", "containerUser": "b", "remoteEnv": {"X": "1", "Y": "1"}}, {"remoteUser": "c", "remoteEnv": {"X": "2", "Y": null}}, {}]`, "c|b|[X=2]"),
	Entry("names the container's variables and folders", `{"remoteEnv": {"X": "${containerEnv:PATH}:${containerWorkspaceFolder}/${localWorkspaceFolderBasename}:${containerEnv:NO:a:b}"}}`, "||[X=/bin:/src/repo:a:b]"),
	Entry("reads none of the host's", `{"remoteEnv": {"X": "${localEnv:PATH}${env:PATH}", "Y": "${localEnv:PATH:else}"}}`, "||[X= Y=else]"),
)
