// Package journal owns the sessions' events on disk: the Badger store, its
// format version, and the readable export from which it can be rebuilt.
package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"go.uber.org/zap"
)

// format is the version of the keys and values below. A change that an older
// troupe would misread raises it, and comes with a migration in Open.
const format = 1

// Keys. A session's key is messages.SessionKey; a seq is eight big-endian bytes.
const (
	formatKey        = "format"
	eventPrefix      = "e/" // <key>/<seq>: an event without its message
	transcriptPrefix = "t/" // <key>/<seq>: that message
	objectPrefix     = "o/" // <key>/<seq>: or, when it is large, here
	checkpointPrefix = "c/" // <key>/: the session actor's latest snapshot
	viewPrefix       = "v/" // <key>: the view as of some recent event
	livePrefix       = "l/" // <key>: present while the session has no end
	recentPrefix     = "r/" // <repo>/<time><key>: one for each execution
	recordPrefix     = "g/" // <log>\0<seq>: a record
	logPrefix        = "n/" // <log>: present once the log has a record
)

// largeValue is where Badger moves a value to its value log. It is above any tool result,
// since pruning gives space in the value log back only later.
const largeValue = 128 << 10

// Store is the journal. Any goroutine may read; one alone may write.
type Store struct {
	db    *badger.DB
	dir   string
	id    os.FileInfo
	space space
	// mirror is opened by the first record, unless the store is being filled from it.
	mirror     *os.File
	unmirrored bool
}

// Dir is where a state directory keeps its journal.
func Dir(stateDir string) string { return filepath.Join(stateDir, "journal") }

// Open opens or creates the store in dir. The caller holds the daemon's lock.
func Open(dir string, log *zap.Logger) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the journal: %w; make room, or set XDG_STATE_HOME", err)
	}
	s := &Store{dir: dir, space: space{dir: dir}}
	if err := s.space.check(0); err != nil {
		return nil, err
	}
	s.removeStubs()
	var err error
	if s.id, err = os.Stat(dir); err != nil {
		return nil, err
	}
	if s.db, err = openBadger(dir, log); err != nil {
		return nil, notOpened(dir, err)
	}
	if err := s.checkFormat(); err != nil {
		_ = s.db.Close()
		return nil, err
	}
	s.space.reserve(0)
	return s, nil
}

// notOpened gives the next step. Badger keeps only the text of the errors that it wraps.
func notOpened(dir string, err error) error {
	cause, _, _ := strings.Cut(err.Error(), "\n")
	for _, denial := range []error{syscall.EACCES, syscall.EPERM, syscall.EROFS} {
		if strings.Contains(err.Error(), denial.Error()) {
			return fmt.Errorf("the journal in %s cannot be used: %w; make %s and all in it writable, or set XDG_STATE_HOME", dir, denial, filepath.Dir(dir))
		}
	}
	return fmt.Errorf("the journal in %s does not open: %s; `troupe daemon rebuild` restores it from the sessions' exports", dir, cause)
}

func openBadger(dir string, log *zap.Logger) (db *badger.DB, err error) {
	defer func() {
		if cause := recover(); cause != nil { // Badger panics on some damaged files
			err = fmt.Errorf("%v", cause)
		}
	}()
	// The defaults preallocate 2.2 GB and take far longer to open.
	settings := badger.DefaultOptions(dir).
		WithLogger(badgerLog{log.Sugar()}).WithMetricsEnabled(false).
		WithSyncWrites(true).WithDetectConflicts(false).
		WithMemTableSize(8 << 20).WithNumMemtables(2).WithNumCompactors(2).
		WithValueLogFileSize(64 << 20).WithValueThreshold(largeValue).
		WithCompression(options.None).WithBlockCacheSize(0).WithIndexCacheSize(0)
	if err := checkTables(settings); err != nil {
		return nil, err
	}
	return badger.Open(settings)
}

// removeStubs clears the empty files that a kill during open or close leaves, on which Badger fails.
func (s *Store) removeStubs() {
	entries, _ := os.ReadDir(s.dir) // Badger reports an unreadable directory
	for _, entry := range entries {
		if kind := filepath.Ext(entry.Name()); kind == ".mem" || kind == ".vlog" {
			if info, err := entry.Info(); err == nil && info.Size() == 0 {
				_ = os.Remove(filepath.Join(s.dir, entry.Name()))
			}
		}
	}
}

func (s *Store) checkFormat() error {
	var stored []byte
	if err := s.db.View(func(txn *badger.Txn) (err error) {
		stored, err = get(txn, []byte(formatKey))
		return err
	}); err != nil {
		return err
	}
	if stored == nil {
		return s.db.Update(func(txn *badger.Txn) error { return txn.Set([]byte(formatKey), []byte(strconv.Itoa(format))) })
	}
	if string(stored) != strconv.Itoa(format) {
		return fmt.Errorf("the journal in %s has format %s and this troupe reads format %d; install a newer troupe", s.dir, stored, format)
	}
	return nil
}

// Close releases the store. Every write is already synced, so it skips Badger's
// final flush when that would not fit, or would land in a directory that replaced ours.
func (s *Store) Close() error {
	_ = s.mirror.Close() // it may never have been opened
	if now, err := os.Stat(s.dir); err == nil && os.SameFile(now, s.id) && s.space.check(0) == nil {
		return s.db.Close()
	}
	return nil
}

// get returns nil for a key that is not there.
func get(txn *badger.Txn, key []byte) ([]byte, error) {
	item, err := txn.Get(key)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return item.ValueCopy([]byte{})
}

func seqKey(prefix, key string, seq int64) []byte {
	return binary.BigEndian.AppendUint64([]byte(prefix+key+"/"), uint64(seq))
}

type badgerLog struct{ *zap.SugaredLogger }

func (l badgerLog) Warningf(format string, args ...any) { l.Warnf(format, args...) }
func (l badgerLog) Infof(format string, args ...any)    { l.Debugf(format, args...) }
