package job

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/messages/lazy"
	"github.com/troupe-agent/troupe/sandbox"
)

// What programs print, in lower case, when they meet each of the jail's limits.
var (
	outOfMemory = []string{
		"out of memory", "cannot allocate", "memoryerror", "bad_alloc", "memory allocation of", "memory exhausted",
		"allocation failed", "failed to allocate",
	}
	noNetwork = []string{
		"network is unreachable", "temporary failure in name resolution", "temporary failure resolving", "could not resolve host",
		"couldn't resolve host", "unable to resolve host", "name or service not known", "eai_again", "getaddrinfo enotfound", "enetunreach",
		":53: read: connection refused", "unknownhostexception", "dns error", "goproxy=off", "offline mode", "--offline was specified",
		"network was disabled", "network connectivity is disabled",
	}
	noThreads   = []string{"fork: retry", "cannot fork", "can't fork", "fork: resource temporarily", "pthread_create failed", "new os thread", "create native thread", "start new thread"}
	noSpace     = []string{"no space left on device", "enospc"}
	noSockets   = []string{"address family not supported", "eafnosupport"}
	readOnly    = []string{"read-only file system", "erofs"}
	crossDevice = []string{"cross-device link", "exdev"}
	mountPoint  = []string{"device or resource busy"}
	unreachable = []string{"no such file", "not found", "enoent", "cannot open", "can't open", "can't cd", "permission denied"}
)

var absolutePath = lazy.Regexp("(?:^|[\\s'\"`‘(=])(/[^\\s'\"`’:,;()]+)")

// Hint returns one line for a failed command whose likely cause is the jail, and otherwise nothing.
func Hint(output string, exit int, policy sandbox.Policy) string {
	if exit == 0 || policy.Level == "" {
		return ""
	}
	if hint := limitHint(output, policy); hint != "" {
		return hint
	}
	switch {
	case policy.Level == sandbox.None:
		return ""
	case policy.OnRequest && mentions(output, noNetwork):
		return proxyHint(output, policy)
	case policy.Proxied && mentions(output, noNetwork):
		return "The sandbox reaches only the hosts in sandbox.allowed_hosts, and only through the proxy that HTTP_PROXY and HTTPS_PROXY name."
	case !policy.HostNetwork && mentions(output, noNetwork):
		return `The sandbox has no network; the operator can name hosts in sandbox.allowed_hosts, or allow all with sandbox.network = "host".`
	case policy.Level == sandbox.Partial && !policy.HostNetwork && mentions(output, noSockets):
		return `On this machine the sandbox gives commands no IP sockets; the operator can allow the network with sandbox.network = "host".`
	case policy.Level == sandbox.Partial && policy.Withhold != nil && mentions(output, crossDevice):
		return "The sandbox cannot rename a file into or out of a directory above a secret file; use mv, which copies it."
	case policy.Level == sandbox.Partial:
		return partialHint(output, policy)
	}
	for line := range strings.Lines(output) {
		if hint := fileHint(line, policy); hint != "" {
			return hint
		}
	}
	return ""
}

// LacksNetwork says whether a command's output tells of a host that it had no way to reach.
func LacksNetwork(output string) bool { return mentions(output, noNetwork) }

func proxyHint(output string, policy sandbox.Policy) string {
	hint := "The sandbox's only way out is the proxy that HTTP_PROXY and HTTPS_PROXY name. "
	if !policy.Proxied {
		hint += "Tests and the gate run without it, so download in a command of its own. "
	}
	if !policy.Proxied && mentions(output, []string{"offline", "disabled"}) && !mentions(output, []string{"goproxy"}) {
		hint += "Cargo and uv stay offline while no host can be opened; tell the operator which hosts their registries need. "
	}
	return hint + `The operator can name hosts in sandbox.allowed_hosts, or allow all with sandbox.network = "host".`
}

// limitHint is for what the kernel refused without the jail's helper seeing it.
func limitHint(output string, policy sandbox.Policy) string {
	switch {
	case policy.MemoryLimitMiB > 0 && mentions(output, outOfMemory):
		return fmt.Sprintf("The sandbox limits each process to %d MiB; the operator can raise sandbox.memory_limit_mib.", policy.MemoryLimitMiB)
	case policy.Limits.Processes != 0 && mentions(output, noThreads):
		return "The sandbox limits the number of processes and threads; run fewer at once, or the operator can raise sandbox.max_processes."
	case policy.Level == sandbox.Full && policy.Limits.TmpMiB != 0 && mentions(output, noSpace):
		return "The sandbox keeps /tmp, /var/tmp, /dev/shm and a temporary HOME in memory, with one limit on their size; the operator can raise sandbox.max_tmp_mib."
	}
	return ""
}

// partialHint goes by the one error with which Landlock refuses both reading and writing.
func partialHint(output string, policy sandbox.Policy) string {
	for line := range strings.Lines(output) {
		if !mentions(line, []string{"permission denied", "eacces"}) {
			continue
		}
		for _, match := range absolutePath().FindAllStringSubmatch(line, 8) {
			if path := filepath.Clean(match[1]); under(path, policy.Hide) && !under(path, policy.Write) {
				return "The sandbox hides this path. The project's files are in the workspace, " + policy.Dir + "; use relative paths."
			}
			if !strings.HasPrefix(line, match[1]+":") && !under(filepath.Clean(match[1]), append([]string{policy.Home}, policy.Write...)) {
				return "The sandbox lets commands write only to the workspace, HOME and $TMPDIR (not /tmp), and read little else; " +
					"the operator can add to sandbox.extra_read_paths or sandbox.extra_write_paths."
			}
		}
	}
	return ""
}

func fileHint(line string, policy sandbox.Policy) string {
	gitProtected := slices.ContainsFunc(policy.Read, func(path string) bool { return filepath.Base(path) == ".git" })
	namesGit := strings.Contains(line, ".git") || strings.Contains(line, "FETCH_HEAD")
	switch {
	case gitProtected && namesGit && (mentions(line, readOnly) || mentions(line, mountPoint)):
		return "The sandbox keeps .git read-only, because troupe commits each turn itself; the operator can change that with sandbox.protect_git."
	case mentions(line, mountPoint) && slices.ContainsFunc(policy.Grafts, func(g sandbox.Graft) bool { return g.Upper != "" }):
		return "A large file or directory that git does not track is a mount point here: it can be changed or emptied, but not removed or renamed."
	case mentions(line, readOnly) && slices.Contains(policy.Read, policy.Dir):
		return "The workspace is read-only in this session; commands can write to HOME and /tmp."
	case mentions(line, readOnly):
		return "The sandbox lets commands write only to HOME, /tmp and, except while you plan, the workspace; the operator can add to sandbox.extra_write_paths."
	case !mentions(line, unreachable):
		return ""
	}
	for _, match := range absolutePath().FindAllStringSubmatch(line, 8) {
		path := filepath.Clean(match[1])
		if under(path, policy.Hide) && !under(policy.Dir, policy.Hide) {
			return "The sandbox hides this path, as it does troupe's own files and those in sandbox.hide_paths."
		}
		if !strings.HasPrefix(line, match[1]+":") && leftOut(path, policy) {
			return "The sandbox does not show this path; the operator can add it to sandbox.extra_read_paths, or to sandbox.extra_write_paths."
		}
	}
	return ""
}

// leftOut reports whether the host has a file that the jail does not show. Under
// HOME it cannot tell a toolchain from the rest, and goes by the failure to open it.
func leftOut(path string, policy sandbox.Policy) bool {
	system := []string{"/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/opt", "/proc", "/dev"}
	_, err := os.Lstat(path)
	return err == nil && path != "/tmp" && !under(path, slices.Concat(system, policy.Read, policy.Write, []string{policy.Home}))
}

func under(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return dir != "" && strings.HasPrefix(path+"/", filepath.Clean(dir)+"/") })
}

func mentions(text string, phrases []string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
