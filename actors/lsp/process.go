package lsp

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/troupe-agent/troupe/actors/internal/tools"
	"github.com/troupe-agent/troupe/messages/rules"
	"github.com/troupe-agent/troupe/persistence/config"
	"github.com/troupe-agent/troupe/sandbox"
)

// command returns the first of the language's commands whose program the project or PATH has, or nil.
func (c *checker) command(root *os.Root) []string {
	wary := c.wary()
	if wary && c.language.runsProject {
		return nil
	}
	for _, argv := range c.language.commands {
		argv = c.Host.MapPaths(c.Host.ExpandHome(argv))
		if strings.Contains(argv[0], "/") {
			return argv
		}
		for _, folder := range []string{"node_modules/.bin", ".venv/bin", "venv/bin"} {
			if _, err := root.Lstat(filepath.Join(folder, argv[0])); err == nil && !wary {
				return slices.Concat([]string{filepath.Join(c.Host.Workspace(), folder, argv[0])}, argv[1:])
			}
		}
		for _, folder := range c.path(c.Host.Caller.Env) {
			if _, err := exec.LookPath(filepath.Join(folder, argv[0])); err == nil && filepath.IsAbs(folder) {
				return argv
			}
		}
	}
	return nil
}

// wary says that nothing which the model can write may run as a server, or under one. A full jail leaves such code only
// what a read-only command has unasked. At partial it shares the operator's processes and /dev/shm, so it would need approval.
func (c *checker) wary() bool {
	if sandbox.Level(c.Start.Isolation) != sandbox.Partial || !(tools.Policy{Profile: c.Host.Profile}).AsksOfCommands() {
		return false
	}
	return !slices.ContainsFunc(c.language.commands, func(argv []string) bool {
		return c.Host.Rules(&c.Start).Judge(rules.Line(argv)).Outcome == rules.Allowed
	})
}

// path lists the folders of an environment's PATH in which a server may find programs.
func (c *checker) path(env []string) []string {
	folders := filepath.SplitList(config.Variable(env, "PATH"))
	if !c.wary() {
		return folders
	}
	return slices.DeleteFunc(folders, func(folder string) bool {
		return !filepath.IsAbs(folder) || slices.ContainsFunc([]string{c.Host.Workspace(), c.Host.Origin().Location.Checkout}, func(project string) bool {
			return strings.HasPrefix(filepath.Clean(folder)+"/", project+"/")
		})
	})
}

// ruledOut says whether the operator's rules deny a command, or want a question that nobody would be asked.
func (c *checker) ruledOut(argv []string) bool {
	outcome := c.Host.Rules(&c.Start).Judge(rules.Line(argv)).Outcome
	return outcome == rules.Denied || outcome == rules.Asked
}

// policy is that of the session's commands, less all that they may write or reach.
func (c *checker) policy(program string) sandbox.Policy {
	policy := c.Host.Editing(false).CommandPolicy(sandbox.Level(c.Start.Isolation))
	policy.Read, policy.Write = append(policy.Read, policy.Write...), nil
	policy.HostNetwork, policy.Proxied, policy.Devices, policy.Home = false, false, nil, ""
	if c.wary() {
		path := "PATH=" + strings.Join(c.path(policy.Env), ":")
		policy.Env = append(slices.DeleteFunc(slices.Clone(policy.Env), func(entry string) bool { return strings.HasPrefix(entry, "PATH=") }), path)
	}
	if filepath.IsAbs(program) && !strings.HasPrefix(program, c.Host.Workspace()+"/") {
		policy.Read = append(policy.Read, program)
	}
	if limit := c.Host.Config.LSP.MaxMemoryMiB; policy.Limits.MemoryMiB <= 0 || limit < policy.Limits.MemoryMiB {
		policy.Limits.MemoryMiB = limit
	}
	return policy
}

// start runs a server in a jail of its own. It holds a slot until that has ended.
func (c *checker) start(life context.Context, argv []string) (*server, error) {
	select {
	case c.slots <- struct{}{}:
	default:
		return nil, errAbsent
	}
	jail, err := c.Host.OpenJail(life, c.policy(argv[0]), nil)
	if err != nil {
		<-c.slots
		return nil, err
	}
	ctx, cancel := context.WithCancel(life)
	s := newServer(c.language, c.Host.Workspace(), cancel)
	go func() {
		defer close(s.gone)
		code, err := s.conn.serve(ctx, jail, argv, &s.stderr)
		_ = jail.Close() // nothing was written through it
		<-c.slots
		if err == nil {
			err = fmt.Errorf("it exited with %d", code)
		}
		s.conn.end(err)
	}()
	return s, nil
}
