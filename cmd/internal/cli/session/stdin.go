package session

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/troupe-agent/troupe/cmd/internal/cli/verb"
	"github.com/troupe-agent/troupe/cmd/internal/client"
	"github.com/troupe-agent/troupe/messages"
)

// How long a pipe that nobody named may be silent: before its first byte, and after that.
// Many programs start others with a pipe that they never write to or close.
const (
	patienceAtFirst = 5 * time.Second
	patienceLater   = 15 * time.Second
	// A writer that takes this share of a CPU is at work, as a compiler or a test is, and may be silent for longer.
	busyShare      = 0.02
	patienceIfBusy = 10 * time.Minute
)

// readStdin reads stdin, by way of from.
func readStdin(from io.Reader) (*messages.File, error) {
	data, err := client.ReadAll(from)
	file := &messages.File{Name: "stdin", Data: data}
	if info, failed := os.Stdin.Stat(); failed == nil && info.Mode().IsRegular() {
		file.Real, _ = os.Readlink("/proc/self/fd/0") // where the system does not say, it is judged as a pipe is
		file.Path = file.Real
	}
	return file, err
}

// readPiped returns what is piped in or redirected, or nil if that is nothing.
func readPiped() (*messages.File, error) {
	if !mayBringInput(os.Stdin) {
		return nil, nil
	}
	if isPartlyRead(os.Stdin) {
		verb.Warn("stdin is a file that something else is reading, as a loop does, so it is not attached; pass `--file -` to attach the rest")
		return nil, nil
	}
	pipe := &impatient{file: os.Stdin, patience: patienceAtFirst, later: patienceLater}
	slow := time.AfterFunc(patienceAtFirst+time.Second, func() { fmt.Fprintln(os.Stderr, "reading stdin…") })
	file, err := readStdin(pipe)
	slow.Stop()
	switch {
	case err != nil:
		return nil, err
	case pipe.gaveUp && len(file.Data) == 0:
		verb.Warn(fmt.Sprintf("stdin was silent for %v, so nothing from it is attached; pass `--file -` to wait for it, or `< /dev/null` not to wait at all", pipe.patience))
	case pipe.gaveUp:
		verb.Warn(fmt.Sprintf("stdin has been silent for %v, so only its first %d bytes are attached; pass `--file -` to wait for its end", pipe.patience, len(file.Data)))
		file.Name = "stdin (only its start)"
	}
	if len(file.Data) == 0 {
		return nil, nil
	}
	return file, nil
}

// mayBringInput is false for a terminal and /dev/null, and for the stdin that nohup leaves, which cannot be read.
func mayBringInput(file *os.File) bool {
	info, err := file.Stat()
	if err != nil || info.Mode()&(os.ModeDevice|os.ModeDir) != 0 {
		return false
	}
	flags, err := unix.FcntlInt(file.Fd(), unix.F_GETFL, 0)
	return err == nil && flags&unix.O_ACCMODE != unix.O_WRONLY
}

// isPartlyRead tells the file of a `while read` loop, whose other lines are not for this command.
func isPartlyRead(file *os.File) bool {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	at, err := file.Seek(0, io.SeekCurrent)
	return err == nil && at > 0 && at < info.Size()
}

// impatient ends a file that has been silent for too long. It leaves no read pending, to take what comes later from another.
type impatient struct {
	file            *os.File
	patience, later time.Duration
	gaveUp          bool
	// cpu is what its writers had used when it was last found silent.
	cpu float64
}

func (p *impatient) Read(into []byte) (int, error) {
	for began := time.Now(); time.Since(began) < patienceIfBusy; {
		ready, err := p.await(p.patience)
		if err != nil {
			return 0, err
		}
		if ready {
			p.patience = p.later
			return p.file.Read(into)
		}
		before := p.cpu
		p.cpu = writersCPU(p.file)
		if math.Abs(p.cpu-before) < busyShare*p.patience.Seconds() {
			break
		}
	}
	p.gaveUp = true
	return 0, io.EOF
}

func (p *impatient) await(limit time.Duration) (bool, error) {
	for deadline := time.Now().Add(limit); ; {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(p.file.Fd()), Events: unix.POLLIN}}, int(max(0, time.Until(deadline).Milliseconds())))
		if !errors.Is(err, unix.EINTR) {
			return ready > 0, err
		}
	}
}
