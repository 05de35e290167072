// Package journal owns the sessions' events on disk: the Badger store, its
// format version, the checks that notice damage, and the readable copies from which it is then restored.
package journal

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"go.uber.org/zap"
)

// format is the version of the keys and values below. A change that an older
// troupe would misread raises it, and comes with a migration in Open.
const (
	format = 1
	// formatWithCuts is that of a store in which a log has been pruned.
	formatWithCuts = 2
)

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
	logPrefix        = "n/" // <log>: present once the log has a record; the seq of its first, if it was pruned
	droppedPrefix    = "d/" // <key>: the seq up to which a session's messages were pruned; empty while it is being removed
	pruningPrefix    = "p/" // <key> or <log>: present until its prune is finished; the seq that a session had
	commitPrefix     = "q/" // <two bytes>: the number of one of the latest commits
)

// largeValue is where Badger moves a value to its value log. It is above any tool result,
// since pruning gives space in the value log back only later.
const largeValue = 128 << 10

// Store is the journal. Any goroutine may read; one alone may write.
type Store struct {
	db            *badger.DB
	dir, stateDir string
	id            os.FileInfo
	space         space
	// scratch marks a store that is being filled or salvaged. It keeps no copies.
	scratch bool

	// writing keeps Close from a write that is under way, as a stopped actor may still be in one.
	writing sync.Mutex
	closed  bool
	// mirror and witnessFile are opened by the first write that needs them.
	mirror      *os.File
	witnessFile witnessFile
	latest      witness
	tails       tails
	// powerCut says that the store was open when the machine stopped, and inUse that Open has dealt with that.
	powerCut, inUse bool

	// found is the manifest as the store was opened.
	found       badger.Manifest
	tables      tables
	compactions compactions
	damage      atomic.Pointer[Damage]
	halt        atomic.Pointer[func(*Damage)]
	// life bounds the scrubber.
	life     context.Context
	end      context.CancelFunc
	scrubber sync.WaitGroup
}

// Dir is where a state directory keeps its journal.
func Dir(stateDir string) string { return filepath.Join(stateDir, "journal") }

func newStore(dir string) *Store {
	s := &Store{dir: dir, stateDir: filepath.Dir(dir), space: space{dir: dir}}
	s.tails.last, s.tails.ahead, s.tails.open = map[string]int64{}, map[string]int64{}, map[string]*os.File{}
	s.latest.seqs = map[string]int64{}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// Open opens or creates the store in dir, and first restores one that is damaged. The caller holds the daemon's lock.
func Open(dir string, log *zap.Logger) (*Store, error) {
	s := newStore(dir)
	err := s.start(log)
	if damage, damaged := errors.AsType[*Damage](err); damaged {
		_ = s.damaged(damage.Cause) // so that a repair that is cut short is done again
		if err = repair(s.stateDir, damage, log); err == nil {
			powerCut := s.powerCut
			s = newStore(dir)
			s.powerCut = powerCut
			err = s.start(log)
		}
	}
	if err != nil {
		return nil, notOpened(dir, err)
	}
	s.copyLive()
	if err := s.finishPrunes(); err != nil {
		log.Error("a prune that was cut short could not be finished", zap.Error(err))
	}
	s.scrubber.Go(s.keepScrubbing)
	return s, nil
}

func (s *Store) start(log *zap.Logger) error {
	if err := s.open(log); err != nil {
		return err
	}
	if s.powerCut {
		log.Warn("the machine stopped while the journal was open")
		if err := s.afterPowerCut(); err != nil {
			return errors.Join(err, s.Close())
		}
	}
	markBoot(s.stateDir, "")
	s.inUse = true
	return nil
}

func (s *Store) open(log *zap.Logger) (err error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return fmt.Errorf("cannot make the journal: %w; make room, or set XDG_STATE_HOME", err)
	}
	if err := errors.Join(s.space.check(0), s.checkMark()); err != nil {
		return err
	}
	if s.id, err = os.Stat(s.dir); err != nil {
		return err
	}
	settings, stubs := s.settings(log).WithSyncWrites(!s.scratch), removeStubs(s.dir)
	var leftovers []string
	s.found, leftovers, err = survey(settings)
	if err != nil {
		return err
	}
	killed := stubs || len(leftovers) > 0
	var used lastUse
	if !s.scratch {
		s.latest, used = readWitness(s.stateDir), readLastUse(s.stateDir)
		s.powerCut = s.powerCut || used.powerCut(s.latest, killed)
	}
	if err := s.latest.values.check(s.dir); err != nil {
		return err
	}
	if s.latest.values.holds > 0 {
		leftovers = append(leftovers, s.latest.values.name())
	}
	if err := keepAsFound(s.dir, leftovers); err != nil {
		return err
	}
	s.compactions.mu.Lock()
	s.db, err = openBadger(settings)
	s.compactions.mu.Unlock()
	if err != nil {
		return err
	}
	if err := s.check(killed, used); err != nil {
		s.tables.replace(nil)
		_ = s.db.Close()
		return err
	}
	s.space.reserve(0)
	return os.RemoveAll(filepath.Join(s.dir, asFoundDir))
}

// check makes sure of a store that has just been opened, and gives a new one its format and a first commit.
func (s *Store) check(killed bool, used lastUse) error {
	if err := cmp.Or(s.scrub(scrubbedAtOpen), s.latest.values.check(s.dir)); err != nil {
		return err
	}
	var stored []byte
	err := s.read(func(r reader) (err error) {
		stored, err = r.get([]byte(formatKey))
		return err
	})
	if err == nil && stored != nil {
		err = checkFormat(s.dir, string(stored))
	}
	if err == nil && !s.scratch && !s.latest.whole && (killed || used.known || stored == nil) {
		err = s.checkCopies()
	} else if err == nil && s.powerCut {
		err = s.checkSessions(s.Live())
	}
	if err == nil {
		err = s.checkCommits(killed)
	}
	if err != nil {
		return err
	}
	s.latest.values = newestValueLog(s.dir)
	if !s.scratch && !s.latest.whole {
		s.recallSeqs()
	}
	if stored == nil {
		stored = []byte(strconv.Itoa(format))
	} else if s.latest.commit > 0 {
		s.testify(nil)
		return nil
	}
	return s.commit([]entry{{key: []byte(formatKey), value: stored}})
}

func checkFormat(dir, stored string) error {
	if stored != strconv.Itoa(format) && stored != strconv.Itoa(formatWithCuts) {
		return fmt.Errorf("the journal in %s has format %s and this troupe reads up to format %d; install a newer troupe", dir, stored, formatWithCuts)
	}
	return nil
}

// notOpened gives the next step. Badger keeps only the text of the errors that it wraps.
func notOpened(dir string, err error) error {
	if denial := among(err, syscall.EACCES, syscall.EPERM, syscall.EROFS); denial != nil {
		return fmt.Errorf("the journal in %s cannot be used: %w; make %s and all in it writable, or set XDG_STATE_HOME", dir, denial, filepath.Dir(dir))
	}
	return err
}

func among(err error, kinds ...error) error {
	for _, kind := range kinds {
		if strings.Contains(err.Error(), kind.Error()) {
			return kind
		}
	}
	return nil
}

// settings are lean. The defaults preallocate 2.2 GB and take far longer to open.
func (s *Store) settings(log *zap.Logger) badger.Options {
	return badger.DefaultOptions(s.dir).
		WithLogger(badgerLog{log.Sugar(), s}).WithMetricsEnabled(false).WithDetectConflicts(false).
		WithChecksumVerificationMode(options.OnBlockRead).WithVerifyValueChecksum(true).
		WithMemTableSize(8 << 20).WithNumMemtables(2).WithNumCompactors(2).
		WithValueLogFileSize(64 << 20).WithValueThreshold(largeValue).
		WithCompression(options.None).WithBlockCacheSize(0).WithIndexCacheSize(0)
}

// openBadger takes for damage every failure that is not the machine's.
func openBadger(settings badger.Options) (db *badger.DB, err error) {
	defer func() {
		if cause := recover(); cause != nil { // Badger panics on some damaged files
			err = &Damage{Cause: fmt.Sprintf("it did not open: %v", cause)}
		}
	}()
	if db, err = badger.Open(settings); err == nil {
		return db, nil
	}
	cause, _, _ := strings.Cut(err.Error(), "\n")
	if kind := among(err, syscall.EACCES, syscall.EPERM, syscall.EROFS, syscall.ENOSPC, syscall.EDQUOT, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.EWOULDBLOCK); kind != nil {
		return nil, fmt.Errorf("the journal in %s does not open: %w", settings.Dir, kind)
	}
	return nil, &Damage{Cause: "it did not open: " + cause}
}

// Close releases the store. Every write is already synced, so it skips Badger's
// final flush when that would not fit, or would land in a directory that replaced ours.
func (s *Store) Close() error {
	s.end()
	s.scrubber.Wait()
	s.writing.Lock()
	defer s.writing.Unlock()
	s.closed = true
	now, err := os.Stat(s.dir)
	ours := err == nil && os.SameFile(now, s.id)
	if ours && s.inUse && s.damage.Load() == nil && s.rewriteWitness() == nil && s.syncCopies() == nil {
		markBoot(s.stateDir, closedWord)
	}
	s.inUse = false
	s.tables.replace(nil)
	s.tails.closeAll()
	_, _ = s.mirror.Close(), s.witnessFile.Close() // they may never have been opened
	if ours && s.space.check(0) == nil {
		return s.db.Close()
	}
	return nil
}

func seqKey(prefix, key string, seq int64) []byte {
	return binary.BigEndian.AppendUint64([]byte(prefix+key+"/"), uint64(seq))
}

type badgerLog struct {
	*zap.SugaredLogger
	store *Store
}

// Debugf is also the only call that Badger makes during a compaction.
func (l badgerLog) Debugf(format string, args ...any) {
	if strings.HasPrefix(format, compactedLog) && !l.store.scratch {
		l.store.beforeReplacing()
	}
	l.SugaredLogger.Debugf(format, args...)
}

func (l badgerLog) Warningf(format string, args ...any) { l.Warnf(format, args...) }
func (l badgerLog) Infof(format string, args ...any)    { l.Debugf(format, args...) }
