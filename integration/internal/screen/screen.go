// Package screen runs a program in a pty whose other end is a terminal emulator, so that
// specs and benchmarks read what a person would see.
package screen

import (
	"bytes"
	"image/color"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// Screen is a terminal with one program in it.
type Screen struct {
	Cmd *exec.Cmd
	// Exited is closed once the program has ended and all its output is on the screen.
	Exited chan struct{}
	pty    *os.File

	mu       sync.Mutex
	emulator *vt.Emulator
	raw      bytes.Buffer
}

// Start runs a command in the foreground of a new terminal, which answers queries as a real one does.
func Start(cmd *exec.Cmd, width, height int, background color.Color) (*Screen, error) {
	s := &Screen{Cmd: cmd, Exited: make(chan struct{}), emulator: vt.NewEmulator(width, height)}
	s.emulator.SetBackgroundColor(background)
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setctty = true, true
	blocking, err := pty.StartWithAttrs(cmd, size(width, height), cmd.SysProcAttr)
	if err != nil {
		return nil, err
	}
	if s.pty, err = interruptible(blocking); err != nil {
		return nil, err
	}
	go func() {
		_, _ = io.Copy(s.pty, s.emulator)
		_, _ = io.Copy(io.Discard, s.emulator) // answers that nobody reads would block the emulator
	}()
	go func() {
		_, _ = io.Copy(s, s.pty) // it ends with EIO once the other side is closed
		_ = cmd.Wait()
		_ = s.emulator.InputPipe().(io.Closer).Close()
		close(s.Exited)
	}()
	return s, nil
}

// interruptible reopens a file so that closing it ends a read, which a hang-up needs.
func interruptible(file *os.File) (*os.File, error) {
	defer file.Close()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Dup(int(file.Fd()))
	if err != nil {
		return nil, err
	}
	syscall.CloseOnExec(fd)
	err = syscall.SetNonblock(fd, true)
	return os.NewFile(uintptr(fd), file.Name()), err
}

func size(width, height int) *pty.Winsize {
	return &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}
}

// Write is the program's output.
func (s *Screen) Write(output []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.raw.Write(output)
	return s.emulator.Write(output)
}

// Text is what the screen shows, a row a line.
func (s *Screen) Text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.emulator.String()
}

// Raw is every byte that the program has written.
func (s *Screen) Raw() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.raw.String()
}

// Full says whether the program has the alternate screen.
func (s *Screen) Full() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.emulator.IsAltScreen()
}

// Cells returns a copy of the rows.
func (s *Screen) Cells() (rows [][]uv.Cell) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for y := range s.emulator.Height() {
		row := make([]uv.Cell, s.emulator.Width())
		for x := range row {
			row[x] = *s.emulator.CellAt(x, y)
		}
		rows = append(rows, row)
	}
	return rows
}

// Find returns the first cell at which a text starts, and whether there is one.
func (s *Screen) Find(text string) (cell uv.Cell, at uv.Position, found bool) {
	for y, row := range s.Cells() {
		var rest string
		for x := len(row) - 1; x >= 0; x-- {
			if rest = row[x].Content + rest; row[x].Content != "" && strings.HasPrefix(rest, text) {
				cell, at, found = row[x], uv.Pos(x, y), true
			}
		}
		if found {
			break
		}
	}
	return cell, at, found
}

// Type sends bytes as the keyboard would.
func (s *Screen) Type(keys string) error {
	_, err := s.pty.WriteString(keys)
	return err
}

// Resize changes the window's size, and tells the program.
func (s *Screen) Resize(width, height int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.emulator.Resize(width, height)
	conn, err := s.pty.SyscallConn()
	if err != nil {
		return err
	}
	if failed := conn.Control(func(fd uintptr) {
		err = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(width), Row: uint16(height)})
	}); failed != nil {
		return failed
	}
	return err
}

// HangUp closes the terminal.
func (s *Screen) HangUp() { _ = s.pty.Close() }
