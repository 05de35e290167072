// Package sandbox owns how commands run: the one interface that starts them,
// the jail that confines them, and the probes that say what a host can enforce.
package sandbox

import (
	"context"
	"os"
)

// Command is a program to start.
type Command struct {
	// Argv[0] is looked up on the PATH of the environment that the command gets.
	Argv []string
	Dir  string
	// Env holds NAME=value entries that go over the runner's own environment.
	Env []string
	// A nil stream is the null device. The caller still owns, and closes, the files.
	Stdin, Stdout, Stderr *os.File
	// Terminal makes Stdin, which came from Jail.Terminal, the controlling terminal.
	Terminal bool
}

// Runner is the one interface through which any command runs.
type Runner interface {
	// Start returns once the program runs. The context bounds the start alone.
	// A program that does not exist or cannot be executed yields ErrUnexecutable.
	Start(ctx context.Context, command Command) (Process, error)
}

// Process is a started Command, in a process group of its own.
type Process interface {
	// Wait blocks until the program itself exits, and returns its exit code, or
	// 128 plus the signal. An error means that the runner died and the outcome is unknown.
	Wait() (int, error)
	// Kill ends the program and its descendants. It does not wait.
	Kill()
}

// Box is a place where commands run, and with which they all end: a jail, or a container.
type Box interface {
	Runner
	// Done is closed once the box has ended, by Close or by itself.
	Done() <-chan struct{}
	Close() error
}
