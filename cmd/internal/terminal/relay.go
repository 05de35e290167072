package terminal

import (
	"io"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// Foreground says whether the terminal on stdin can be read without this process being stopped.
func Foreground() bool {
	group, err := unix.IoctlGetInt(unix.Stdin, unix.TIOCGPGRP)
	return err != nil || group == unix.Getpgrp()
}

// Size is that of the terminal on stdout, or zero.
func Size() (rows, columns uint16) {
	width, height, _ := term.GetSize(unix.Stdout)
	return uint16(height), uint16(width)
}

// Relay joins the operator's terminal to the non-blocking master of another, which it closes:
// keys, output and size. It returns once ended is closed and the last output is shown.
func Relay(master *os.File, ended <-chan struct{}) error {
	defer master.Close()
	raw, err := master.SyscallConn()
	if err != nil {
		return err
	}
	cooked, err := term.MakeRaw(unix.Stdin)
	if err != nil {
		return err
	}
	defer func() { _ = term.Restore(unix.Stdin, cooked) }() // the terminal may be gone
	resized := make(chan os.Signal, 1)
	resized <- unix.SIGWINCH // it may have been, since the command started
	signal.Notify(resized, unix.SIGWINCH)
	defer signal.Stop(resized)
	go func() { _, _ = io.Copy(master, os.Stdin) }()
	shown := make(chan struct{})
	go func() {
		defer close(shown)
		_, _ = io.Copy(os.Stdout, master) // it ends with EIO or the deadline
	}()
	for {
		select {
		case <-resized:
			rows, columns := Size()
			_ = raw.Control(func(fd uintptr) {
				_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: columns})
			})
		case <-ended:
			_ = master.SetReadDeadline(time.Now())
			<-shown
			return raw.Control(drain)
		}
	}
}

// drain shows what a terminal still holds. It is bounded, as a process left behind may write for ever.
func drain(master uintptr) {
	held := make([]byte, 4096)
	for range 64 {
		n, _ := unix.Read(int(master), held)
		if n <= 0 {
			return
		}
		_, _ = os.Stdout.Write(held[:n])
	}
}
