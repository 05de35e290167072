package container

import (
	"bytes"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	// markStart opens the mark that ends a command's output. Three digits and a newline close it.
	markStart = "\x1e"
	markTail  = len("000\n")
)

// stream is one output of a command, on its way to the caller's file.
type stream struct {
	process *process
	// file is nil for the null device.
	file *os.File
	// mark is nil once it has been seen: what follows comes from children that the command left.
	mark []byte
	// held is the end of the output, while it could be the start of the mark.
	held []byte
}

// write passes output on. exited is true for the one call that completes the mark.
func (s *stream) write(output []byte) (code int, exited bool) {
	if s.mark == nil {
		s.pass(output)
		return 0, false
	}
	output = append(s.held, output...)
	at := bytes.Index(output, s.mark)
	if end := at + len(s.mark) + markTail; at >= 0 && end <= len(output) {
		code, err := strconv.Atoi(string(output[end-markTail : end-1]))
		if err != nil {
			code = 255
		}
		s.pass(output[:at])
		s.pass(output[end:])
		s.mark, s.held = nil, nil
		return code, true
	}
	if at < 0 {
		if at = bytes.LastIndex(output, []byte(markStart)); at < 0 || !bytes.HasPrefix(s.mark, output[at:]) {
			at = len(output)
		}
	}
	s.pass(output[:at])
	s.held = bytes.Clone(output[at:])
	return 0, false
}

func (s *stream) pass(output []byte) {
	if s.file != nil && len(output) > 0 {
		_, _ = s.file.Write(output) // a reader that has left wants no more
	}
}

// duplicate returns a file of our own, as the caller closes its one once the command has started.
// It is opened through no method that would change the file's blocking mode.
func duplicate(file *os.File) (own *os.File, err error) {
	if file == nil {
		return nil, nil
	}
	raw, err := file.SyscallConn()
	if err != nil {
		return nil, err
	}
	controlErr := raw.Control(func(fd uintptr) {
		var copied int
		if copied, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0); err == nil {
			own = os.NewFile(uintptr(copied), file.Name())
		}
	})
	if controlErr != nil {
		return nil, controlErr
	}
	return own, err
}
