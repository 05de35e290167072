package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// floor is the free space that Badger needs to flush and compact. It writes
	// through mapped files, where a full disk is a fatal SIGBUS and not an error.
	floor = 32 << 20
	// headroom is how much of the write-ahead log is kept allocated beyond what is
	// written, so that sessions can record their end on a disk with no room at all.
	headroom = 512 << 10
)

// ErrNoSpace means that a write was refused, whole, for lack of disk space.
var ErrNoSpace = errors.New("the disk is full")

type space struct {
	dir string
	// written is an upper bound on the offset in the write-ahead log; reserved is what is allocated.
	written, reserved int64
}

func (s *space) check(size int64) error {
	var fs unix.Statfs_t
	if err := unix.Statfs(s.dir, &fs); err != nil {
		return fmt.Errorf("the journal in %s is out of reach: %w", s.dir, err)
	}
	free := int64(fs.Bavail * uint64(fs.Bsize))
	if fs.Blocks > 0 && free < floor+size { // some filesystems report no size at all
		return fmt.Errorf("%w: %s has %d MB free and the journal needs %d MB; make room there, or set XDG_STATE_HOME",
			ErrNoSpace, filepath.Dir(s.dir), free>>20, (floor+size)>>20+1)
	}
	return nil
}

// admit accounts for a write. An urgent one may use the headroom of a full disk.
func (s *space) admit(size int64, urgent bool) error {
	err := s.check(size)
	if err == nil {
		s.reserve(size)
	} else if !urgent || size >= largeValue || s.written+size > s.reserved {
		return err
	}
	s.written += size
	return nil
}

func (s *space) reserve(size int64) {
	if s.written+size+headroom/2 <= s.reserved {
		return
	}
	s.reserved = s.written + size + headroom
	entries, _ := os.ReadDir(s.dir) // without a reserve the floor still protects
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".mem") {
			continue
		}
		if file, err := os.OpenFile(filepath.Join(s.dir, entry.Name()), os.O_WRONLY, 0); err == nil {
			if info, err := file.Stat(); err == nil {
				_ = allocate(file, min(s.reserved, info.Size()))
			}
			_ = file.Close()
		}
	}
}

// Room returns ErrNoSpace, with the next step, when the disk is too full to start anything.
func (s *Store) Room() error { return s.space.check(0) }
