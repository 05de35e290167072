package wire

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	headerBytes = 4
	maxBytes    = 16 << 20
	maxFiles    = 3
)

// ErrTooLarge refuses a message, and leaves the connection usable.
var ErrTooLarge = errors.New("the message is larger than 16 MiB")

// Conn frames messages on a stream socket. Any goroutine may send; one receives.
// It is not built on package net, whose start-up the helper would have to wait for.
type Conn struct {
	file    *os.File
	raw     syscall.RawConn
	sending sync.Mutex
}

// NewConn takes over a socket, blocking or not.
func NewConn(fd int) *Conn {
	file := os.NewFile(uintptr(fd), "jail socket")
	raw, _ := file.SyscallConn() // fails for a nil file only
	return &Conn{file: file, raw: raw}
}

// Send writes one message, and copies of the descriptors with it.
func (c *Conn) Send(message any, fds ...int) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	if len(body) > maxBytes {
		return ErrTooLarge
	}
	frame := append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	var sent int
	err = retry(c.raw.Write, func(fd int) (err error) {
		sent, err = unix.SendmsgN(fd, frame, rights, nil, unix.MSG_NOSIGNAL)
		return err
	})
	if err == nil && sent < len(frame) {
		_, err = c.file.Write(frame[sent:])
	}
	return err
}

// Receive reads one message. The caller closes the descriptors, which are close-on-exec.
func (c *Conn) Receive(message any) ([]int, error) {
	header, rights := make([]byte, headerBytes), make([]byte, unix.CmsgSpace(maxFiles*4))
	var read, rightsRead int
	err := retry(c.raw.Read, func(fd int) (err error) {
		read, rightsRead, _, _, err = unix.Recvmsg(fd, header, rights, receiveFlags)
		return err
	})
	if err != nil {
		return nil, err
	}
	var fds []int
	if controls, _ := unix.ParseSocketControlMessage(rights[:rightsRead]); len(controls) > 0 {
		fds, _ = unix.ParseUnixRights(&controls[0])
	}
	keepFromChildren(fds)
	if _, err := io.ReadFull(c.file, header[read:]); err != nil {
		return fds, err
	}
	size := binary.BigEndian.Uint32(header)
	if size > maxBytes {
		return fds, ErrTooLarge
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(c.file, body); err != nil {
		return fds, err
	}
	return fds, json.Unmarshal(body, message)
}

// CloseWrite gives the peer an end of file, while its replies can still be read.
func (c *Conn) CloseWrite() {
	_ = c.raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_WR) })
}

// Close releases the socket.
func (c *Conn) Close() error { return c.file.Close() }

func retry(whenReady func(func(uintptr) bool) error, call func(fd int) error) error {
	var err error
	pollErr := whenReady(func(fd uintptr) bool {
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			err = call(int(fd))
		}
		return !errors.Is(err, unix.EAGAIN)
	})
	return cmp.Or(pollErr, err)
}
