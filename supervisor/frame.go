package supervisor

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/troupe-agent/troupe/messages"
)

const (
	maxFrame = 512 << 20
	maxFiles = 8
)

// frame is a request when Op is set, and otherwise the answer to the request with its ID.
// On the wire it is two 32-bit lengths, this header as JSON, and the body.
type frame struct {
	ID      int64             `json:"id"`
	Op      string            `json:"op,omitempty"`
	Files   int               `json:"files,omitempty"`
	Problem *messages.Problem `json:"problem,omitempty"`

	body  []byte
	files []*os.File
}

// wire carries frames, and the descriptors that go with them, over a unix socket.
type wire struct {
	conn    *net.UnixConn
	writing sync.Mutex

	reader   *bufio.Reader
	control  []byte
	received []*os.File
}

func newWire(conn *net.UnixConn) *wire {
	w := &wire{conn: conn, control: make([]byte, unix.CmsgSpace(4*maxFiles))}
	w.reader = bufio.NewReader(w)
	return w
}

func (w *wire) send(f frame) error {
	f.Files = len(f.files)
	header, err := json.Marshal(f)
	if err != nil {
		return err
	}
	data := make([]byte, 0, 8+len(header)+len(f.body))
	data = binary.BigEndian.AppendUint32(data, uint32(len(header)))
	data = binary.BigEndian.AppendUint32(data, uint32(len(f.body)))
	data = append(append(data, header...), f.body...)
	var rights []byte
	if len(f.files) > 0 {
		descriptors := make([]int, len(f.files))
		for i, file := range f.files {
			descriptors[i] = int(file.Fd())
		}
		rights = unix.UnixRights(descriptors...)
	}

	w.writing.Lock()
	defer w.writing.Unlock()
	sent, _, err := w.conn.WriteMsgUnix(data, rights, nil)
	runtime.KeepAlive(f.files)
	if err == nil && sent < len(data) {
		_, err = w.conn.Write(data[sent:])
	}
	return err
}

// Read keeps the descriptors that arrive among the bytes, for receive to hand out.
func (w *wire) Read(p []byte) (int, error) {
	n, controlBytes, _, _, err := w.conn.ReadMsgUnix(p, w.control)
	if err != nil {
		return 0, err
	}
	controls, err := unix.ParseSocketControlMessage(w.control[:controlBytes])
	for _, control := range controls {
		descriptors, _ := unix.ParseUnixRights(&control) // nothing else is ever sent
		for _, descriptor := range descriptors {
			w.received = append(w.received, os.NewFile(uintptr(descriptor), "passed"))
		}
	}
	return n, err
}

func (w *wire) receive() (frame, error) {
	var f frame
	var lengths [8]byte
	if _, err := io.ReadFull(w.reader, lengths[:]); err != nil {
		return f, err
	}
	header, body := int64(binary.BigEndian.Uint32(lengths[:4])), int64(binary.BigEndian.Uint32(lengths[4:]))
	if header+body > maxFrame {
		return f, fmt.Errorf("a frame of %d bytes is past the limit", header+body)
	}
	data := make([]byte, header+body)
	if _, err := io.ReadFull(w.reader, data); err != nil {
		return f, err
	}
	if err := json.Unmarshal(data[:header], &f); err != nil {
		return f, err
	}
	if f.Files < 0 || f.Files > len(w.received) {
		return f, fmt.Errorf("a frame names %d descriptors and %d arrived", f.Files, len(w.received))
	}
	f.body, f.files, w.received = data[header:], w.received[:f.Files:f.Files], w.received[f.Files:]
	return f, nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
