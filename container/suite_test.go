package container

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/sandbox"
)

func TestContainer(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(60 * time.Second)
	RunSpecs(t, "container")
}

// local starts commands as children of the test.
type local struct{}

type child struct{ *exec.Cmd }

func (local) Start(_ context.Context, command sandbox.Command) (sandbox.Process, error) {
	cmd := exec.Command(command.Argv[0], command.Argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = command.Stdin, command.Stdout, command.Stderr
	return child{cmd}, cmd.Start()
}

func (c child) Wait() (int, error) { _ = c.Cmd.Wait(); return c.ProcessState.ExitCode(), nil }
func (c child) Kill()              { _ = c.Process.Kill() }

// isolated is a prefix that runs programs among processes of their own, as a container does.
var isolated = []string{"unshare", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc"}

// image is a container whose sh is the given shell. A bare one has no other program on its PATH.
// ok is false when this machine cannot provide it.
func image(dir, shell string, bare bool) (c Container, ok bool) {
	program, err := exec.LookPath(shell)
	if err != nil || exec.Command(isolated[0], append(isolated[1:], "true")...).Run() != nil || os.Symlink(program, filepath.Join(dir, "sh")) != nil {
		return c, false
	}
	path := dir
	if !bare {
		path += ":/usr/bin:/bin"
	}
	c = Named(append(append([]string{}, isolated...), "env", "-i", "LANG=C.UTF-8", "PATH="+path))
	c.Workspace = dir
	return c, true
}

func run(box sandbox.Box, argv ...string) (code int, stdout, stderr string, err error) {
	var out, errs bytes.Buffer
	code, err = sandbox.Run(context.Background(), box, sandbox.Command{Argv: argv}, nil, &out, &errs)
	return code, out.String(), errs.String(), err
}
